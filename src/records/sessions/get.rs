//! Reading a session's record.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Place, Session, SessionId};
use crate::base::caller::Scope;
use crate::storage::backend::Backend;
use crate::storage::store::{Reader, reader};
use crate::{Caller, ErrorCode, Origin, Result};

static GET: Reader = reader!("get_session", "records/sessions": "session" "get");

/// Reads a session's record.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct GetSession {
    /// The session.
    pub session_id: SessionId,
    /// Do not renew it.
    #[serde(default)]
    pub peek: bool,
    /// The user to act for.
    pub user_id: Option<String>,
}

impl GetSession {
    /// Reads this session.
    pub fn new(session_id: SessionId) -> Self {
        Self { session_id, peek: false, user_id: None }
    }
}

pub(crate) async fn get_session(
    keep: &Backend,
    caller: &Caller,
    request: GetSession,
) -> Result<Session> {
    let scope = caller.reading(&request.user_id)?;
    fetch(Place { keep, scope, id: request.session_id }, request.peek).await
}

pub(crate) async fn peek_session(
    keep: &Backend,
    scope: Scope<'_>,
    id: SessionId,
) -> Result<Session> {
    fetch(Place { keep, scope, id }, true).await
}

/// What a record inherits from the session that it names. The link is weak: a session that is
/// gone, or that only the caller's own program knows, gives nothing.
pub(crate) async fn session_origin(
    keep: &Backend,
    scope: Scope<'_>,
    session_id: Option<&str>,
) -> Result<Origin> {
    let Some(id) = session_id.and_then(|id| id.parse().ok()) else {
        return Ok(Origin::default());
    };
    match peek_session(keep, scope, id).await {
        Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::Damaged) => {
            Ok(Origin::default())
        }
        outcome => Ok(outcome?.origin),
    }
}

pub(super) async fn fetch(place: Place<'_>, peek: bool) -> Result<Session> {
    Session::read(place.id, &mut place.read(&GET, peek, &|call| call).await?.values)
}
