//! A session's log of tool calls and delegations.

use std::sync::LazyLock;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Place, SessionId, accepted};
use crate::base::{limits, time};
use crate::storage::backend::Backend;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Call, Reader, Script, codec, reader, script};
use crate::{Caller, Origin, Page, RawJson, Result};

static LOG: LazyLock<Script> = script!("log", Grows, "storage/operation": "replay", "records/sessions": "session" "writing" "log");
pub(super) static EVENTS: Reader = reader!("events", "records/sessions": "session" "events");

/// The newest events that a session keeps. Scripts check the list's length against it, so it is
/// part of the stored format.
pub(super) const CAP: u32 = 10_000;
const DEFAULT_LIMIT: u32 = 100;
/// Events that one script reads, so that the largest make 16 MiB.
pub(super) const STEP: usize = 128;

/// Logs one call of a tool.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LogToolCall {
    /// The session.
    pub session_id: SessionId,
    /// The tool that was called.
    pub tool_name: String,
    /// Its arguments, in short.
    pub params_summary: Option<String>,
    /// Whether it worked; if omitted, true unless there is an error_message.
    pub success: Option<bool>,
    /// Why it failed.
    pub error_message: Option<String>,
    /// How long it took.
    pub duration_ms: Option<u64>,
    /// Where it comes from, if not from where the session does.
    #[schemars(extend("x-folded" = true))]
    pub origin: Option<Origin>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

impl LogToolCall {
    /// A call of `tool_name` that worked.
    pub fn new(session_id: SessionId, tool_name: impl Into<String>) -> Self {
        Self {
            session_id,
            tool_name: tool_name.into(),
            params_summary: None,
            success: None,
            error_message: None,
            duration_ms: None,
            origin: None,
            user_id: None,
            idempotency_key: None,
        }
    }
}

/// Logs work that a session handed to another.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LogDelegation {
    /// The session that handed the work over.
    pub session_id: SessionId,
    /// The session that did it, here or in another system.
    pub child_session_id: String,
    /// What it was asked.
    pub prompt: Option<String>,
    /// What it answered.
    pub result: Option<String>,
    /// Whether it worked; true if omitted.
    pub success: Option<bool>,
    /// How long it took.
    pub duration_ms: Option<u64>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

impl LogDelegation {
    /// Work that `child_session_id` did well.
    pub fn new(session_id: SessionId, child_session_id: impl ToString) -> Self {
        Self {
            session_id,
            child_session_id: child_session_id.to_string(),
            prompt: None,
            result: None,
            success: None,
            duration_ms: None,
            user_id: None,
            idempotency_key: None,
        }
    }
}

/// An event that was logged.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Logged {
    /// The event's id.
    pub event_id: String,
}

/// Reads a session's log.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ListEvents {
    /// The session.
    pub session_id: SessionId,
    /// At most this many: 100 if omitted, 1,000 at most.
    pub limit: Option<u32>,
    /// The next_cursor of the page before.
    pub cursor: Option<String>,
    /// Do not renew the session.
    #[serde(default)]
    pub peek: bool,
    /// The user to act for.
    pub user_id: Option<String>,
}

impl ListEvents {
    /// Reads the first page.
    pub fn new(session_id: SessionId) -> Self {
        Self { session_id, limit: None, cursor: None, peek: false, user_id: None }
    }
}

/// One entry of a session's log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Event {
    /// The event's id.
    pub event_id: String,
    /// Its place in the log, from 1.
    pub seq: u64,
    /// When it was logged.
    #[serde(serialize_with = "time::write_time")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub timestamp: DateTime<Utc>,
    /// What happened.
    #[serde(flatten)]
    pub kind: EventKind,
    /// Whether it worked.
    pub success: bool,
    /// How long it took.
    pub duration_ms: Option<u64>,
}

/// What an event tells of.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EventKind {
    /// A tool was called.
    #[non_exhaustive]
    ToolCall {
        /// The tool.
        tool_name: String,
        /// Its arguments, in short.
        params_summary: Option<String>,
        /// Why it failed.
        error_message: Option<String>,
        /// Where it comes from, as far as the call said.
        origin: Option<Box<Origin>>,
    },
    /// Work was handed to another session.
    #[non_exhaustive]
    Delegation {
        /// That session.
        child_session_id: String,
        /// What it was asked.
        prompt: Option<String>,
        /// What it answered.
        result: Option<String>,
    },
}

/// An event as it is stored. Its place in the list gives its `seq`.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    pub millis: i64,
    pub kind: EventKind,
    pub success: bool,
    pub duration_ms: Option<u64>,
}

fn event_id(session: SessionId, seq: u64) -> String {
    format!("{session}-{seq}")
}

pub(crate) async fn log_tool_call(
    keep: &Backend,
    caller: &Caller,
    request: LogToolCall,
) -> Result<Logged> {
    let LogToolCall { session_id, tool_name, params_summary, error_message, .. } = request;
    let place = Place { keep, scope: caller.writing(&request.user_id)?, id: session_id };
    let tool_name = tool_name.trim().to_owned();
    limits::check_name("tool_name", &tool_name)?;
    limits::check_size("params_summary", params_summary.as_deref(), limits::NOTE_BYTES)?;
    limits::check_size("error_message", error_message.as_deref(), limits::NOTE_BYTES)?;
    let named = Origin {
        session_id: Some(session_id.to_string()),
        tool_name: Some(tool_name.clone()),
        ..Origin::default()
    };
    let origin =
        request.origin.map(|given| named.stated(Some(given), caller).map(Box::new)).transpose()?;
    let success = request.success.unwrap_or(error_message.is_none());
    let kind = EventKind::ToolCall { tool_name, params_summary, error_message, origin };
    let event = Stored { millis: 0, kind, success, duration_ms: request.duration_ms };
    log(place, "calls", event, request.idempotency_key).await
}

pub(crate) async fn log_delegation(
    keep: &Backend,
    caller: &Caller,
    request: LogDelegation,
) -> Result<Logged> {
    let LogDelegation { session_id, child_session_id, prompt, result, .. } = request;
    let place = Place { keep, scope: caller.writing(&request.user_id)?, id: session_id };
    limits::check_name("child_session_id", &child_session_id)?;
    limits::check_size("prompt", prompt.as_deref(), limits::NOTE_BYTES)?;
    limits::check_size("result", result.as_deref(), limits::NOTE_BYTES)?;
    let kind = EventKind::Delegation { child_session_id, prompt, result };
    let event = Stored {
        millis: 0,
        kind,
        success: request.success.unwrap_or(true),
        duration_ms: request.duration_ms,
    };
    log(place, "delegations", event, request.idempotency_key).await
}

pub(crate) async fn list_events(
    keep: &Backend,
    caller: &Caller,
    request: ListEvents,
) -> Result<Page<Event>> {
    let place = Place { keep, scope: caller.reading(&request.user_id)?, id: request.session_id };
    let limit = Page::<Event>::limit(request.limit, DEFAULT_LIMIT)?;
    let position =
        Page::<Event>::position(request.cursor.as_deref(), |position| position.len() == 8)?;
    let mut after =
        position.and_then(|position| position.try_into().ok()).map_or(0, u64::from_be_bytes);
    let (mut page, mut bytes) = (Page::empty(), 0);
    loop {
        let count = STEP.min(limit - page.items.len());
        let arguments = |call: Call| call.number(after).number(count);
        let mut values =
            place.read(&EVENTS, request.peek || !page.items.is_empty(), &arguments).await?.values;
        let (first, newest) = (values.count()?, values.count()?);
        for (seq, packed) in (first..).zip(values.strings()?) {
            let Stored { millis, kind, success, duration_ms } =
                codec::unpack_json(&packed, "event")?;
            bytes += RawJson::encode(&kind).as_str().len();
            let (event_id, timestamp) = (event_id(place.id, seq), time::from_millis(millis));
            page.push(
                Event { event_id, seq, timestamp, kind, success, duration_ms },
                &seq.to_be_bytes(),
            );
            after = seq;
        }
        if after >= newest {
            return Ok(page);
        }
        if page.items.len() == limit || bytes > limits::BODY_BYTES {
            return Ok(page.continued());
        }
    }
}

async fn log(
    place: Place<'_>,
    counter: &'static str,
    mut event: Stored,
    key: Option<String>,
) -> Result<Logged> {
    let fingerprint = Fingerprint::of("log").json("event", [&RawJson::encode(&event)]);
    let operation = Operation::new(key.as_deref(), fingerprint)?;
    event.millis = place.keep.now().timestamp_millis();
    let arguments = |call: Call| call.arg(counter).number(CAP).arg(codec::pack_json(&event));
    let seq = accepted(place.write(&LOG, &operation, arguments).await?)?.values.count()?;
    Ok(Logged { event_id: event_id(place.id, seq) })
}
