//! Listing sessions.

use schemars::JsonSchema;
use serde::Deserialize;

use super::record::Context;
use super::tend::tend_due_sessions;
use super::{Place, Session, SessionId, Status, get};
use crate::base::limits;
use crate::storage::backend::Backend;
use crate::storage::index::{self, Listing, Spread};
use crate::{Caller, Origin, Page, RawJson, Result};

/// Lists sessions. Each filter that is given must match.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ListSessions {
    /// Only those with this status.
    pub status: Option<Status>,
    /// Only this project's. The current project if omitted; * for every project.
    pub project_id: Option<String>,
    /// Only this kind of agent's.
    pub agent_type: Option<String>,
    /// Only this session's children.
    pub parent_session_id: Option<SessionId>,
    /// Only the one with this key.
    pub key: Option<String>,
    /// Only this user's.
    pub user_id: Option<String>,
    /// Every user's, and not only those that have no user.
    pub all_users: bool,
    /// At most this many: 20 if omitted.
    pub limit: Option<u32>,
    /// The next_cursor of the page before.
    pub cursor: Option<String>,
}

pub(crate) async fn list_sessions(
    keep: &Backend,
    caller: &Caller,
    request: ListSessions,
) -> Result<Page<Session>> {
    let scope = caller.listing(&request.user_id, request.all_users)?;
    limits::check_names([
        ("project_id", &request.project_id),
        ("agent_type", &request.agent_type),
        ("key", &request.key),
    ])?;
    let pinpointed = request.key.is_some() || request.parent_session_id.is_some();
    let project = index::project_filter(request.project_id, caller, pinpointed);
    let origin = Origin {
        project_id: project,
        parent_session_id: request.parent_session_id.map(|id| id.to_string()),
        ..Origin::default()
    };
    let filter =
        &Context { origin, agent_type: request.agent_type, key: request.key, ..Context::default() };
    let status = request.status;
    // The index learns of these ends from a job.
    let is_behind = matches!(status, Some(Status::Expired | Status::Evicted))
        && tend_due_sessions(keep).await.is_err();

    let owner = (!scope.all_users).then(|| Context::owner(scope.user));
    let mut facets: Vec<_> =
        owner.into_iter().chain(filter.facets()).chain(status.map(Status::facet)).collect();
    facets.extend(facets.is_empty().then(Context::everything));
    let (store, tenant) = (keep.store(), scope.tenant);
    let listing =
        Listing { store, tenant, any_of: vec![facets], spread: Spread::ByOwner, id_bytes: 6 };
    let listed = |id: bytes::Bytes| async move {
        let session =
            get::fetch(Place { keep, scope, id: SessionId::from_bytes(&id)? }, true).await?;
        let matches = [
            (&filter.origin.project_id, &session.project_id),
            (&filter.origin.parent_session_id, &session.origin.parent_session_id),
            (&filter.agent_type, &session.agent_type),
            (&filter.key, &session.key),
        ]
        .iter()
        .all(|(wanted, actual)| wanted.is_none() || wanted == actual)
            && scope.lists(session.user_id.as_deref());
        let size = RawJson::encode(&session).as_str().len();
        Ok((matches && status.is_none_or(|status| status == session.status))
            .then_some((session, size)))
    };
    let mut page = listing.page(request.limit, request.cursor.as_deref(), listed).await?;
    if is_behind {
        let hint =
            "The store did not take a write, so sessions that have just ended may be missing.";
        page.hint = Some(hint.into());
    }
    Ok(page.of(scope))
}
