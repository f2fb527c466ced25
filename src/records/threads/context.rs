//! A thread without its turns.

use std::time::Duration;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::runs::{RunId, RunRecord};
use super::state::State;
use super::{Retention, ThreadId};
use crate::base::{limits, time};
use crate::storage::index::{self, Facet, kind};
use crate::storage::store::{Values, codec};
use crate::{Error, RawJson, Result};

/// A thread without its turns.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ThreadContext {
    /// The thread's id.
    pub thread_id: ThreadId,
    /// The same value as `thread_id`. Pass it to any replica to continue.
    pub continuation_id: ThreadId,
    /// The tool that started the thread.
    pub tool_name: Option<String>,
    /// A title for people.
    pub title: Option<String>,
    /// The owner's own name for the conversation.
    pub key: Option<String>,
    /// When the thread was made.
    #[serde(serialize_with = "time::write_time")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub created_at: DateTime<Utc>,
    /// When it was last written or read, peeks aside.
    #[serde(serialize_with = "time::write_time")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_activity: DateTime<Utc>,
    /// When it ends, unless it is used before.
    #[serde(serialize_with = "time::write_time")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub expires_at: DateTime<Utc>,
    /// How long it lives after each use.
    #[serde(serialize_with = "time::write_duration")]
    #[schemars(with = "String")]
    pub ttl: Duration,
    /// The cap on its turns.
    pub max_turns: u32,
    /// How long it is archived after each use, or null if it is not.
    #[schemars(with = "Option<String>")]
    pub archive_for: Option<Retention>,
    /// What the thread was started with: any JSON value.
    #[schemars(with = "serde_json::Value")]
    pub initial_context: Option<RawJson>,
    /// The caller's own data.
    pub metadata: Option<RawJson>,
    /// The thread that this one was forked from or follows.
    pub parent_thread_id: Option<ThreadId>,
    /// For a fork: the last turn that it has from its parent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forked_at_seq: Option<u64>,
    /// The project that it belongs to.
    pub project_id: Option<String>,
    /// The session that it belongs to.
    pub session_id: Option<String>,
    /// The user who owns it.
    pub user_id: Option<String>,
    /// Every turn from this one to `last_seq` is kept. Before it only pinned turns are.
    pub first_seq: u64,
    /// The newest turn, or 0.
    pub last_seq: u64,
    /// The last turn that the summary covers, if there is one.
    pub summary_through_seq: Option<u64>,
    /// The run that holds it, if there is one.
    pub run_id: Option<RunId>,
    /// Grows with every change.
    pub revision: u64,
    /// How far hooks and imports have come. It is theirs, and means nothing here.
    #[serde(skip)]
    pub(crate) source: Option<RawJson>,
    /// What an append of nothing would report as `remaining_turns`.
    #[serde(skip)]
    pub(crate) room: u64,
}

/// The `context` field of a thread's hash: all that scripts never look into.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Context {
    #[serde(skip_serializing_if = "is_zero")]
    pub created_millis: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initial_context: Option<RawJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<RawJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent_thread_id: Option<ThreadId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forked_at_seq: Option<u64>,
    /// For a fork: the first of its ancestors that has no root itself. It outlives the forks between.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<ThreadId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<RawJson>,
}

fn is_zero(number: &i64) -> bool {
    *number == 0
}

impl Context {
    /// What a thread, or a filter, is listed by. The user's facet comes first.
    pub fn facets(&self) -> Vec<Facet> {
        let parent = self.parent_thread_id.map(|id| id.to_string());
        let root =
            self.root.filter(|_| self.root != self.parent_thread_id).map(|id| id.to_string());
        index::facets([
            (kind::THREAD_USER, self.user_id.as_deref()),
            (kind::THREAD_KEY, self.key.as_deref()),
            (kind::THREAD_PARENT, parent.as_deref()),
            (kind::THREAD_PARENT, root.as_deref()),
            (kind::THREAD_SESSION, self.session_id.as_deref()),
            (kind::THREAD_PROJECT, self.project_id.as_deref()),
            (kind::THREAD_TOOL, self.tool_name.as_deref()),
        ])
    }

    /// Every thread has one of two facets, by whether it has a user. Version 1 gave the one for no user
    /// to all threads, and they keep it until their `review`.
    pub fn class(has_user: bool) -> Facet {
        index::facet(kind::THREAD_CLASS, if has_user { "owned" } else { "" })
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        self.check().map(|()| codec::pack_json(self))
    }

    /// Checks what the caller gave.
    pub fn check(&self) -> Result<()> {
        limits::check_names([
            ("tool_name", &self.tool_name),
            ("key", &self.key),
            ("project_id", &self.project_id),
            ("session_id", &self.session_id),
        ])?;
        limits::check_project(self.project_id.as_deref())?;
        limits::check_size(
            "source",
            self.source.as_ref().map(RawJson::as_str),
            limits::LINE_BYTES,
        )?;
        limits::check_size("title", self.title.as_deref(), limits::LINE_BYTES)?;
        if self.metadata.as_ref().is_some_and(|metadata| !metadata.is_object()) {
            return Err(Error::invalid("metadata", "must be an object"));
        }
        let size = |value: &Option<RawJson>| value.as_ref().map_or(0, |json| json.as_str().len());
        let (initial, metadata) = (size(&self.initial_context), size(&self.metadata));
        if initial + metadata > limits::CONTEXT_BYTES {
            return Err(Error::too_large(
                if initial > metadata { "initial_context" } else { "metadata" },
                "takes initial_context and metadata past 1 MiB; put large content in a turn",
            ));
        }
        Ok(())
    }
}

/// What `describe` in `lua/thread.lua` returns.
#[derive(Debug, Clone)]
pub(super) struct Description {
    pub id: ThreadId,
    pub state: State,
    pub expires_millis: i64,
    pub context: Context,
    /// The length of the context's JSON.
    pub length: usize,
    pub run_id: Option<RunId>,
}

impl Description {
    pub fn read(id: ThreadId, values: &mut Values) -> Result<Self> {
        let mut values = values.list()?;
        let (state, expires_millis) = (State::decode(values.bytes()?)?, values.int()?);
        let json = codec::unpack(&values.bytes()?).unwrap_or_default();
        Ok(Self {
            id,
            state,
            expires_millis,
            context: serde_json::from_str(&json).map_err(|_| Error::unreadable("thread"))?,
            length: json.len(),
            run_id: RunRecord::optional(&mut values)?.map(|run| run.id),
        })
    }
}

impl From<Description> for ThreadContext {
    fn from(found: Description) -> Self {
        let Description { id, state, context, .. } = found;
        Self {
            thread_id: id,
            continuation_id: id,
            tool_name: context.tool_name,
            title: context.title,
            key: context.key,
            created_at: time::from_millis(context.created_millis),
            last_activity: time::from_millis((state.activity_micros / 1_000) as i64),
            expires_at: time::from_millis(found.expires_millis),
            ttl: Duration::from_millis(state.ttl_millis),
            max_turns: state.cap as u32,
            archive_for: Retention::stored(state.keep_millis),
            initial_context: context.initial_context,
            metadata: context.metadata,
            parent_thread_id: context.parent_thread_id,
            forked_at_seq: context.forked_at_seq,
            project_id: context.project_id,
            session_id: context.session_id,
            user_id: context.user_id,
            first_seq: state.oldest(),
            last_seq: state.last,
            summary_through_seq: (state.summary > 0).then_some(state.summary),
            run_id: found.run_id,
            revision: state.revision,
            source: context.source,
            room: state.room(),
        }
    }
}
