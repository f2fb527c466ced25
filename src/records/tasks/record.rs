//! A task, and the fields of its hash.
//!
//! `state` is the codec byte, four bytes and six doubles in the order of [`State`]'s fields, and then the
//! digests. `owner` is as a thread's. `about`, `input` and `outcome` are JSON, and `message` is text.

use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::input::Input;
use crate::base::hash::digest;
use crate::base::hex_id::hex_id;
use crate::base::time;
use crate::records::threads::ThreadId;
use crate::storage::index::{Facet, kind};
use crate::storage::store::{Values, codec, shared};
use crate::{Error, RawJson, Result};

const STATE_BYTES: usize = 5 + 6 * 8 + 16 + 8;
const LAPSED: &str = "The worker stopped before it finished: its lease lapsed.";
/// JSON-RPC's code for an internal error.
const INTERNAL_ERROR: i32 = -32_603;

/// The id of a task. It is random.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TaskId(pub(super) [u8; 16]);

hex_id!(TaskId, "task_id", "must be the 32 hex digits of a task's id");

/// How a task stands, in the words of MCP's tasks extension.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum TaskStatus {
    /// Its worker is at it.
    #[default]
    Working = 0,
    /// Its worker waits for answers to its `input_requests`.
    InputRequired = 1,
    /// It has a `result`, which may be a tool's error.
    Completed = shared::TASK_COMPLETED,
    /// It has an `error`.
    Failed = shared::TASK_FAILED,
    /// It was stopped.
    Cancelled = shared::TASK_CANCELLED,
}

impl TaskStatus {
    /// Whether it can change no more.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Working | Self::InputRequired)
    }

    pub(super) fn facet(self) -> Facet {
        [kind::TASK_STATUS, 0, 0, 0, 0, 0, 0, 0, self as u8]
    }
}

/// A tool call that outlives its request.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Task {
    /// Its id.
    pub task_id: TaskId,
    /// What it does, such as a tool's name.
    pub name: Option<String>,
    /// The thread that it is for.
    pub continuation_id: Option<ThreadId>,
    /// The user who owns it.
    pub user_id: Option<String>,
    /// The caller's own data.
    pub metadata: Option<RawJson>,
    /// How it stands.
    pub status: TaskStatus,
    /// The same for people.
    pub status_message: Option<String>,
    /// Grows with every change, and not with a renewal alone.
    pub revision: u64,
    /// Someone has asked its worker to stop.
    pub cancel_requested: bool,
    /// What the worker still waits for, by key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_requests: Option<RawJson>,
    /// All answers so far, by key.
    pub input_responses: RawJson,
    /// Of a completed task: any JSON value. Lists leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "serde_json::Value")]
    pub result: Option<RawJson>,
    /// Of a failed task: a JSON-RPC error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<RawJson>,
    /// When it was made.
    #[serde(serialize_with = "time::write_time")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub created_at: DateTime<Utc>,
    /// When it last changed.
    #[serde(serialize_with = "time::write_time")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub updated_at: DateTime<Utc>,
    /// When it is removed, however it stands.
    #[serde(serialize_with = "time::write_time")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub expires_at: DateTime<Utc>,
    /// How long it lives, from when it was made.
    #[serde(serialize_with = "time::write_duration")]
    #[schemars(with = "String")]
    pub ttl: Duration,
    /// How long its worker may stay silent.
    #[serde(serialize_with = "time::write_duration")]
    #[schemars(with = "String")]
    pub lease: Duration,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct State {
    pub status: TaskStatus,
    pub cancel_requested: bool,
    pub has_lapsed: bool,
    // Here comes whether it may have an object.
    pub revision: i64,
    pub created_millis: i64,
    pub updated_millis: i64,
    pub expires_millis: i64,
    pub deadline_millis: i64,
    pub lease_millis: i64,
    pub token: [u8; 16],
    /// Of the request that made it.
    pub fingerprint: [u8; 8],
}

pub(super) fn token_digest(token: &str) -> [u8; 16] {
    digest(&[token.as_bytes()])
}

impl State {
    pub fn encode(&self) -> Vec<u8> {
        let flags = [self.cancel_requested.into(), self.has_lapsed.into(), 0];
        let mut bytes = [&[codec::PLAIN, self.status as u8][..], &flags].concat();
        for number in [
            self.revision,
            self.created_millis,
            self.updated_millis,
            self.expires_millis,
            self.deadline_millis,
            self.lease_millis,
        ] {
            bytes.put_f64(number as f64);
        }
        [&bytes[..], &self.token, &self.fingerprint].concat()
    }

    fn decode(mut bytes: Bytes) -> Result<Self> {
        use TaskStatus::{Cancelled, Completed, Failed, InputRequired, Working};
        let status = [Working, InputRequired, Completed, Failed, Cancelled]
            .into_iter()
            .find(|status| bytes.len() == STATE_BYTES && *status as u8 == bytes[1]);
        let status = status.ok_or_else(|| Error::unreadable("task"))?;
        let flags = bytes.split_to(5);
        Ok(Self {
            status,
            cancel_requested: flags[2] == 1,
            has_lapsed: flags[3] == 1,
            revision: bytes.get_f64() as i64,
            created_millis: bytes.get_f64() as i64,
            updated_millis: bytes.get_f64() as i64,
            expires_millis: bytes.get_f64() as i64,
            deadline_millis: bytes.get_f64() as i64,
            lease_millis: bytes.get_f64() as i64,
            token: bytes.get_u128().to_be_bytes(),
            fingerprint: bytes.get_u64().to_be_bytes(),
        })
    }
}

/// What never changes.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct About {
    pub name: Option<String>,
    pub continuation_id: Option<ThreadId>,
    pub user_id: Option<String>,
    pub metadata: Option<RawJson>,
}

/// How a worker has ended its task.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Outcome {
    Result(RawJson),
    /// The name of the object that holds the result.
    Object(String),
    Error(RawJson),
    Cancelled,
}

/// What `describe` in `lua/task.lua` returns.
pub(super) struct Stored {
    pub id: TaskId,
    pub state: State,
    pub about: About,
    pub message: Option<String>,
    pub input: Input,
    pub outcome: Option<Outcome>,
}

impl Stored {
    pub fn read(id: TaskId, values: &mut Values) -> Result<Self> {
        let mut values = values.list()?;
        let state = State::decode(values.bytes()?)?;
        let about = codec::unpack_json(&values.bytes()?, "task")?;
        let message = values.optional()?.and_then(|text| codec::unpack(&text));
        let input = values.optional()?.map(|json| codec::unpack_json(&json, "task")).transpose()?;
        let outcome = values.optional()?.map(|json| codec::unpack_json(&json, "task"));
        Ok(Self {
            id,
            state,
            about,
            message,
            input: input.unwrap_or_default(),
            outcome: outcome.transpose()?,
        })
    }
}

/// Without a result that is in object storage.
impl From<Stored> for Task {
    fn from(stored: Stored) -> Self {
        let Stored { id, state, about, message, input, outcome } = stored;
        let lapse =
            || RawJson::encode(&serde_json::json!({"code": INTERNAL_ERROR, "message": LAPSED}));
        let (result, error) = match outcome {
            Some(Outcome::Result(result)) => (Some(result), None),
            Some(Outcome::Error(error)) => (None, Some(error)),
            _ => (None, (state.status == TaskStatus::Failed).then(lapse)),
        };
        let span = |millis: i64| Duration::from_millis(millis as u64);
        Self {
            task_id: id,
            name: about.name,
            continuation_id: about.continuation_id,
            user_id: about.user_id,
            metadata: about.metadata,
            status: state.status,
            status_message: if state.has_lapsed { Some(LAPSED.into()) } else { message },
            revision: state.revision as u64,
            cancel_requested: state.cancel_requested,
            input_requests: (state.status == TaskStatus::InputRequired).then(|| input.requests()),
            input_responses: input.responses(),
            result,
            error,
            created_at: time::from_millis(state.created_millis),
            updated_at: time::from_millis(state.updated_millis),
            expires_at: time::from_millis(state.expires_millis),
            ttl: span(state.expires_millis - state.created_millis),
            lease: span(state.lease_millis),
        }
    }
}

#[cfg(all(test, feature = "embedded"))]
mod layout {
    use super::{State, TaskStatus};
    use crate::storage::store::trial::run_lua;

    #[tokio::test]
    async fn lua_reads_each_field_under_its_name_and_writes_the_same_bytes() {
        let state = State {
            status: TaskStatus::Failed,
            cancel_requested: true,
            has_lapsed: false,
            revision: 5,
            created_millis: 6,
            updated_millis: 7,
            expires_millis: 1 << 50,
            deadline_millis: 9,
            lease_millis: 10,
            token: [b't'; 16],
            fingerprint: [b'f'; 8],
        };
        let action = "local t = decode(ARGV[6])
            local fields = { t.status, t.cancel, t.lapsed, t.revision, t.created, t.updated, int(t.expires),
              t.deadline, t.lease, t.token, t.fingerprint }
            return { 'ok', { table.concat(fields, ' '), encode(t) } }";
        let read = run_lua(&[include_str!("lua/task.lua")], action, &[&state.encode()]).await;
        assert_eq!(read[0], "3 1 0 5 6 7 1125899906842624 9 10 tttttttttttttttt ffffffff");
        assert_eq!(State::decode(read[1].clone()).unwrap(), state);
    }
}
