//! Starting a thread, or finding the one that a key already names.

use std::time::Duration;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::batch::{self, Batch, Given};
use super::context::Context;
use super::creation::{Creation, Draft, Published};
use super::place::contended;
use super::retention::{default_retention, retention_millis};
use super::state::{Keeping, State};
use super::{Dialect, Retention, ThreadContext, ThreadId};
use crate::base::{cpu, limits, time};
use crate::storage::backend::Backend;
use crate::storage::kinds::Records;
use crate::storage::operation::{Fingerprint, Operation};
use crate::{Caller, Error, ErrorCode, RawJson, Result};

/// Starts a thread.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CreateThread {
    /// The tool that starts the thread.
    pub tool_name: Option<String>,
    /// A short title.
    pub title: Option<String>,
    /// What the thread starts from. It is stored, and is no part of the history.
    #[schemars(extend("x-also" = "any"))]
    pub initial_context: Option<RawJson>,
    /// Your own data about the thread.
    pub metadata: Option<RawJson>,
    /// Your own name for the conversation. While it lives, the same key returns the same thread
    /// and adds no turns.
    pub key: Option<String>,
    /// The project to list it under.
    pub project_id: Option<String>,
    /// The session to list it under.
    pub session_id: Option<String>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A thread that this one follows. No turns are copied.
    pub parent_thread_id: Option<ThreadId>,
    /// End it this long after its last use, such as 90m or 30d.
    #[serde(deserialize_with = "time::read_duration")]
    #[schemars(with = "Option<String>", extend("x-also" = "number"))]
    pub ttl: Option<Duration>,
    /// Keep only this many of its newest turns.
    pub max_turns: Option<u32>,
    /// Keep every turn, and for this long after the last use: such as 90d, forever or off.
    #[schemars(with = "Option<String>", extend("x-also" = "number"))]
    pub archive_for: Option<Retention>,
    /// The first turns, as add_turn takes them.
    pub turns: Vec<RawJson>,
    /// The turns' format. It is detected if omitted.
    pub dialect: Option<Dialect>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
    #[serde(skip)]
    pub(crate) terms: Terms,
}

/// What a thread may have that holds a conversation from elsewhere.
#[derive(Debug, Clone, Default)]
pub(crate) struct Terms {
    /// Its id elsewhere. If that is taken here, the create is a conflict.
    pub id: Option<ThreadId>,
    /// When it began elsewhere.
    pub began: Option<DateTime<Utc>>,
    /// Appends are refused at its cap.
    pub whole: bool,
    /// Its first turns are called items.
    pub of_items: bool,
}

/// A thread that was started, or found by its key.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct CreatedThread {
    /// The thread.
    #[serde(flatten)]
    pub thread: ThreadContext,
    /// False if the key already named a thread, to which no turns were added.
    pub created: bool,
}

pub(crate) async fn create_thread(
    keep: &Backend,
    caller: &Caller,
    request: CreateThread,
) -> Result<CreatedThread> {
    let scope = caller.writing(&request.user_id)?;
    let (policy, Terms { id, began, whole, of_items }) = (keep.policy(), request.terms);
    let began = began.filter(|time| time.timestamp() > 0 && *time < keep.now());
    let is_limited = request.ttl.is_some() || request.max_turns.is_some();
    let (retention, keeping) = match (request.archive_for, default_retention(keep)) {
        (None, Some(retention)) if !is_limited => (retention, Keeping::ByDefault),
        (asked, _) => (
            asked.or(policy.archive_for).unwrap_or_default(),
            if whole { Keeping::Whole } else { Keeping::AsSet },
        ),
    };
    let mut state = State {
        first: 1,
        oldest: 1,
        revision: 1,
        cap: match request.max_turns {
            Some(cap) => limits::check_count("max_turns", cap, limits::MAX_TURNS)?.into(),
            None => policy.max_turns.into(),
        },
        ttl_millis: time::ttl_millis("ttl", request.ttl.unwrap_or(policy.thread_ttl))?,
        keep_millis: retention_millis(keep, retention)?,
        keeping,
        unlimited: !is_limited,
        activity_micros: began.map_or(0, |time| time.timestamp_micros() as u64),
        ..State::default()
    };
    state.limit(policy.max_retention);
    state.begin_archive();
    let now = keep.now().timestamp_millis();
    let context = Context {
        created_millis: began.map_or(now, |time| time.timestamp_millis()),
        tool_name: request.tool_name,
        title: request.title,
        key: request.key,
        initial_context: request.initial_context,
        metadata: request.metadata,
        parent_thread_id: request.parent_thread_id,
        forked_at_seq: None,
        root: None,
        project_id: request.project_id.as_deref().or(caller.project()).map(|id| id.trim().into()),
        session_id: request.session_id,
        user_id: scope.user.map(str::to_owned),
        source: None,
    };
    context.check()?;
    let fingerprint = fingerprint(&context)
        .value("ttl", request.ttl.map(|ttl| ttl.as_millis()))
        .value("max_turns", request.max_turns)
        .value("archive_for", request.archive_for);
    let (turns, dialect) = (request.turns, request.dialect);
    let given = if of_items { Given::InItems } else { Given::InTurns };
    let (batch, fingerprint) = cpu::run(batch::size(&turns), move || {
        let batch = Batch::new(&turns, given, dialect, now, policy.batch)?;
        Ok((batch, fingerprint.json("turns", &turns)))
    })
    .await?;

    let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
    let mut creation = Creation::new(keep, scope, context.key.as_deref(), operation);
    let mut draft = Draft::new(state, context, batch)?;
    draft.born_millis = id.map(|_| now);
    // A key usually names a thread already, and a full Redis can still say which.
    if creation.has_key()
        && let Some(existing) = creation.find().await?
    {
        return Ok(existing);
    }
    let room = match keep.room(scope.tenant, Records::Threads).await? {
        Ok(room) => room,
        Err(used_up) => return creation.find().await?.ok_or(used_up),
    };
    let made = match creation.publish(id.unwrap_or_else(|| creation.draw()), draft).await? {
        Published::Thread(made) => made,
        Published::Exists => {
            let problem = "is that of a thread of another user, or of one that has just ended";
            return Err(Error::about(ErrorCode::Conflict, "continuation_id", problem));
        }
        Published::Lost => return Err(contended()),
    };
    room.settle(made.created);
    Ok(*made)
}

fn fingerprint(context: &Context) -> Fingerprint {
    Fingerprint::of("create")
        .text("tool_name", context.tool_name.as_ref())
        .text("title", context.title.as_ref())
        .text("key", context.key.as_ref())
        .json("initial_context", &context.initial_context)
        .json("metadata", &context.metadata)
        .value("parent_thread_id", context.parent_thread_id)
        .text("project_id", context.project_id.as_ref())
        .text("session_id", context.session_id.as_ref())
}
