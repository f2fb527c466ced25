//! Listing tasks, the newest first.

use schemars::JsonSchema;
use serde::Deserialize;

use super::place::Place;
use super::{Task, TaskId, TaskStatus};
use crate::base::caller::Whose;
use crate::records::threads::ThreadId;
use crate::storage::backend::Backend;
use crate::storage::index::{self, Facet, Listing, Spread, kind};
use crate::{Caller, Page, RawJson, Result};

/// Lists tasks. Each filter that is given must match.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ListTasks {
    /// Only those that stand so.
    pub status: Option<TaskStatus>,
    /// Only those for this thread.
    pub continuation_id: Option<ThreadId>,
    /// Only this user's.
    pub user_id: Option<String>,
    /// Every user's, and not only those that have no user.
    pub all_users: bool,
    /// At most this many: 20 if omitted, 1,000 at most.
    pub limit: Option<u32>,
    /// The next_cursor of the page before.
    pub cursor: Option<String>,
}

/// The facet that all tasks have.
pub(super) fn every() -> Facet {
    index::facet(kind::TASK_ANY, "")
}

/// The owner's comes first, and the status last. An owner of `Some(None)` is no user.
pub(super) fn facets(
    status: Option<TaskStatus>,
    owner: Option<Option<&str>>,
    thread: Option<ThreadId>,
) -> Vec<Facet> {
    let (owner, thread) = (owner.map(Option::unwrap_or_default), thread.map(|id| id.to_string()));
    let mut facets =
        index::facets([(kind::TASK_OWNER, owner), (kind::TASK_THREAD, thread.as_deref())]);
    facets.extend(status.map(TaskStatus::facet));
    facets
}

pub(crate) async fn list_tasks(
    keep: &Backend,
    caller: &Caller,
    request: ListTasks,
) -> Result<Page<Task>> {
    let scope = caller.listing(&request.user_id, request.all_users)?;
    let ListTasks { status, continuation_id: thread, .. } = request;
    let wanted = facets(status, (scope.whose() != Whose::Everybody).then_some(scope.user), thread);
    let any_of = vec![if wanted.is_empty() { vec![every()] } else { wanted }];
    let listing = Listing {
        store: keep.store(),
        tenant: scope.tenant,
        any_of,
        spread: Spread::Even,
        id_bytes: 16,
    };
    let listed = |id: bytes::Bytes| async move {
        let task =
            Task::from(Place { keep, scope, id: TaskId::from_bytes(&id)? }.read(false).await?);
        let matches = scope.lists(task.user_id.as_deref())
            && status.is_none_or(|status| status == task.status)
            && (thread.is_none() || thread == task.continuation_id);
        let size = RawJson::text(&task).len();
        Ok(matches.then_some((task, size)))
    };
    Ok(listing.page(request.limit, request.cursor.as_deref(), listed).await?.of(scope))
}
