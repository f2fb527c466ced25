//! A live session's state: small JSON values with versions.

use std::sync::LazyLock;

use bytes::Buf;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Place, SessionId, accepted};
use crate::base::{buffers, limits};
use crate::storage::backend::Backend;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Answer, Call, Reader, Script, Word, codec, reader, script};
use crate::{Caller, Deleted, Error, ErrorCode, RawJson, Result};

static GET: Reader = reader!("get_state", "records/sessions": "session" "get_state");
static SET: LazyLock<Script> = script!("set_state", Grows, "storage/operation": "replay", "records/sessions": "session" "writing" "versions" "results" "set_state");
/// The same script, as a full Redis still runs it.
static DELETE: LazyLock<Script> = script!("delete_state", Maintains, "storage/operation": "replay", "records/sessions": "session" "writing" "versions" "results" "set_state");

/// Sets one value of a session's state.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SetState {
    /// The session.
    pub session_id: SessionId,
    /// The value's name.
    pub key: String,
    /// Any JSON value, of up to 1 MiB.
    #[schemars(extend("x-also" = "any", "x-clearable" = true, "x-may-be-empty" = true))]
    pub value: RawJson,
    /// Set it only if this is still its version; 0 if it must not exist.
    pub expected_version: Option<u64>,
    /// The value was computed from the old one. A repeat under the same idempotency_key may then
    /// have another value and expected_version, and is answered with the first's.
    #[serde(default)]
    #[schemars(extend("x-for-programs" = true))]
    pub computed: bool,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

impl SetState {
    /// Sets `key` whatever its version.
    pub fn new(session_id: SessionId, key: impl Into<String>, value: RawJson) -> Self {
        Self {
            session_id,
            key: key.into(),
            value,
            expected_version: None,
            computed: false,
            user_id: None,
            idempotency_key: None,
        }
    }
}

/// Reads one value of a session's state.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct GetState {
    /// The session.
    pub session_id: SessionId,
    /// The value's name.
    pub key: String,
    /// Do not renew the session.
    #[serde(default)]
    pub peek: bool,
    /// The user to act for.
    pub user_id: Option<String>,
}

impl GetState {
    /// Reads `key`.
    pub fn new(session_id: SessionId, key: impl Into<String>) -> Self {
        Self { session_id, key: key.into(), peek: false, user_id: None }
    }
}

/// Deletes one value of a session's state.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DeleteState {
    /// The session.
    pub session_id: SessionId,
    /// The value's name.
    pub key: String,
    /// Delete it only if this is still its version.
    pub expected_version: Option<u64>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry succeed again.
    pub idempotency_key: Option<String>,
}

impl DeleteState {
    /// Deletes `key` whatever its version.
    pub fn new(session_id: SessionId, key: impl Into<String>) -> Self {
        Self {
            session_id,
            key: key.into(),
            expected_version: None,
            user_id: None,
            idempotency_key: None,
        }
    }
}

/// One value of a session's state.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct StateValue {
    /// The value, as it was given.
    #[schemars(with = "serde_json::Value")]
    pub value: RawJson,
    /// Grows by 1 with each write. A key never has the same version twice, even if it is deleted.
    pub version: u64,
}

pub(crate) async fn set_state(
    keep: &Backend,
    caller: &Caller,
    request: SetState,
) -> Result<StateValue> {
    let place = Place { keep, scope: caller.writing(&request.user_id)?, id: request.session_id };
    limits::check_size("value", Some(request.value.as_str()), limits::VALUE_BYTES)?;
    let change = Change {
        key: request.key,
        expected: request.expected_version,
        value: Some(&request.value),
        is_computed: request.computed,
    };
    let mut answer = change.apply(place, request.idempotency_key).await?;
    let version = answer.values.count()?;
    if answer.word == Word::Ok || !request.computed {
        return Ok(StateValue { value: request.value, version });
    }
    let problem = "belongs to an update that has applied, but whose value is no longer kept";
    let first = answer.values.optional()?;
    let first =
        first.ok_or_else(|| Error::about(ErrorCode::Conflict, "idempotency_key", problem))?;
    Ok(StateValue { value: codec::unpack_json(&first, "state")?, version })
}

pub(crate) async fn get_state(
    keep: &Backend,
    caller: &Caller,
    request: GetState,
) -> Result<StateValue> {
    let place = Place { keep, scope: caller.reading(&request.user_id)?, id: request.session_id };
    limits::check_name("key", &request.key)?;
    buffers::before_read(limits::VALUE_BYTES).await?;
    let mut answer = place.read(&GET, request.peek, &|call| call.arg(request.key.clone())).await?;
    let mut entry = answer.values.optional()?.ok_or_else(absent)?;
    let version = entry.try_get_u8().and_then(|_| entry.try_get_f64());
    let version = version.map_err(|_| Error::unreadable("state"))? as u64;
    Ok(StateValue { value: codec::unpack_json(&entry, "state")?, version })
}

pub(crate) async fn delete_state(
    keep: &Backend,
    caller: &Caller,
    request: DeleteState,
) -> Result<Deleted> {
    let place = Place { keep, scope: caller.writing(&request.user_id)?, id: request.session_id };
    let change = Change {
        key: request.key,
        expected: request.expected_version,
        value: None,
        is_computed: false,
    };
    change.apply(place, request.idempotency_key).await.map(|_| Deleted::YES)
}

fn absent() -> Error {
    Error::about(ErrorCode::NotFound, "key", "is not set in this session")
}

struct Change<'a> {
    key: String,
    expected: Option<u64>,
    /// `None` deletes.
    value: Option<&'a RawJson>,
    is_computed: bool,
}

impl Change<'_> {
    async fn apply(self, place: Place<'_>, idempotency_key: Option<String>) -> Result<Answer> {
        limits::check_name("key", &self.key)?;
        let fingerprint = Fingerprint::of("state").text("key", Some(&self.key));
        let fingerprint = match self.is_computed {
            true => fingerprint.text("computed", Some("")),
            false => fingerprint.value("expected_version", self.expected).json("value", self.value),
        };
        let operation = Operation::new(idempotency_key.as_deref(), fingerprint)?;
        let script = if self.value.is_some() { &SET } else { &DELETE };
        let arguments = |call: Call| {
            let call = call.arg(self.key).optional(self.expected);
            let call = call.arg(self.value.map(codec::pack_json).unwrap_or_default());
            call.number(limits::STATE_KEYS).number(limits::STATE_BYTES).flag(self.is_computed)
        };
        let answer = place.write(script, &operation, arguments).await?;
        match answer.word {
            Word::Absent => Err(absent()),
            Word::Full => Err(Error::too_large(
                "value",
                "takes the session's state past 10,000 keys or 16 MiB; delete some, or write an artifact",
            )),
            _ => accepted(answer),
        }
    }
}
