//! Listing threads by last activity, across all partitions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::context::Context;
use super::place::Place;
use super::{ThreadContext, ThreadId, peek};
use crate::base::caller::Whose;
use crate::base::limits;
use crate::storage::backend::Backend;
use crate::storage::index::{self, Listing, Spread};
use crate::{Caller, Page, Result};

/// Lists threads. Each filter that is given must match.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ListThreads {
    /// Only this project's. The current project if omitted; * for every project.
    pub project_id: Option<String>,
    /// Only this session's.
    pub session_id: Option<String>,
    /// Only this thread's forks, and those that follow it.
    pub parent_thread_id: Option<ThreadId>,
    /// Only those that this tool started.
    pub tool_name: Option<String>,
    /// Only this user's.
    pub user_id: Option<String>,
    /// Every user's, and not only those that have no user.
    pub all_users: bool,
    /// Only the one that was created with this key.
    pub key: Option<String>,
    /// At most this many: 20 if omitted, 1,000 at most.
    pub limit: Option<u32>,
    /// The next_cursor of the page before.
    pub cursor: Option<String>,
}

/// A thread in a listing.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ListedThread {
    /// The thread.
    #[serde(flatten)]
    pub thread: ThreadContext,
    /// The start of its latest human turn or, if it has none, of its latest text.
    pub preview: String,
}

/// The facet of the threads that have a user, or of those that have none.
pub(crate) fn class(has_user: bool) -> index::Facet {
    Context::class(has_user)
}

pub(crate) async fn list_threads(
    keep: &Backend,
    caller: &Caller,
    request: ListThreads,
) -> Result<Page<ListedThread>> {
    let scope = caller.listing(&request.user_id, request.all_users)?;
    limits::check_names([
        ("project_id", &request.project_id),
        ("session_id", &request.session_id),
        ("tool_name", &request.tool_name),
        ("key", &request.key),
    ])?;
    let pinpointed =
        request.key.is_some() || request.session_id.is_some() || request.parent_thread_id.is_some();
    let filter = &Context {
        project_id: index::project_filter(request.project_id, caller, pinpointed),
        session_id: request.session_id,
        parent_thread_id: request.parent_thread_id,
        tool_name: request.tool_name,
        key: request.key,
        user_id: scope.user.map(str::to_owned),
        ..Context::default()
    };
    let facets = filter.facets();
    let any_of = match scope.whose() {
        Whose::Nobody => vec![[vec![Context::class(false)], facets].concat()],
        _ if facets.is_empty() => vec![vec![Context::class(false)], vec![Context::class(true)]],
        _ => vec![facets],
    };
    let (store, tenant) = (keep.store(), scope.tenant);
    let listing = Listing { store, tenant, any_of, spread: Spread::Even, id_bytes: 16 };
    let listed = |id: bytes::Bytes| async move {
        let (found, preview) =
            peek::listed(Place::new(keep, scope, ThreadId::from_bytes(&id)?)).await?;
        let matches = [
            (&filter.project_id, &found.context.project_id),
            (&filter.session_id, &found.context.session_id),
            (&filter.tool_name, &found.context.tool_name),
            (&filter.key, &found.context.key),
        ]
        .iter()
        .all(|(wanted, actual)| wanted.is_none() || wanted == actual)
            && scope.lists(found.context.user_id.as_deref())
            && filter.parent_thread_id.is_none_or(|id| Some(id) == found.context.parent_thread_id);
        let size = found.length;
        Ok(matches.then(|| (ListedThread { thread: found.into(), preview }, size)))
    };
    Ok(listing.page(request.limit, request.cursor.as_deref(), listed).await?.of(scope))
}
