//! Closing a session.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Place, Session, SessionId, Status, accepted};
use crate::base::limits;
use crate::storage::backend::Backend;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Call, Script, Word, codec, script};
use crate::{Caller, Error, ErrorCode, Result};

static CLOSE: LazyLock<Script> = script!("close", Maintains, "storage/operation": "replay", "records/sessions": "session" "writing" "forget" "close");

/// How a session's work went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It succeeded.
    Completed,
    /// It did not.
    Failed,
}

/// Closes a session.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CloseSession {
    /// The session.
    pub session_id: SessionId,
    /// How it went; completed if omitted.
    pub status: Option<Outcome>,
    /// What came of it.
    pub result_summary: Option<String>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

impl CloseSession {
    /// Closes this session as completed.
    pub fn new(session_id: SessionId) -> Self {
        Self {
            session_id,
            status: None,
            result_summary: None,
            user_id: None,
            idempotency_key: None,
        }
    }
}

pub(crate) async fn close_session(
    keep: &Backend,
    caller: &Caller,
    request: CloseSession,
) -> Result<Session> {
    let place = Place { keep, scope: caller.writing(&request.user_id)?, id: request.session_id };
    limits::check_size("result_summary", request.result_summary.as_deref(), limits::NOTE_BYTES)?;
    let status = match request.status {
        Some(Outcome::Failed) => Status::Failed,
        Some(Outcome::Completed) | None => Status::Completed,
    } as u8;
    let fingerprint = Fingerprint::of("close")
        .value("status", Some(status))
        .text("result_summary", request.result_summary.as_ref());
    let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
    let result = request.result_summary.as_ref().map(codec::pack_json).unwrap_or_default();
    let arguments = |call: Call| call.number(status).flag(request.status.is_some()).arg(result);
    let answer = place.write(&CLOSE, &operation, arguments).await?;
    if answer.word == Word::Closed {
        let problem = "differs from the one that the session was already closed with; omit it";
        return Err(Error::about(ErrorCode::Conflict, "status", problem));
    }
    let mut values = accepted(answer)?.values;
    if values.next_is_nil() {
        let message = "The session's record was lost. What was left of it is now removed.";
        return Err(Error::new(ErrorCode::NotFound, message).with_field("session_id"));
    }
    Session::read(place.id, &mut values)
}
