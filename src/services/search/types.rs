//! A search and its results.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::time;
use crate::records::memory::MemoryType;
use crate::records::threads::ThreadId;

/// What a search can find.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// A memory.
    Memory,
    /// A session's summary.
    Summary,
    /// A turn of a thread.
    Turn,
    /// A component of an analysed repository.
    Code,
    /// A thread, by its title.
    Thread,
}

/// How a search went about it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// By words alone: there is no embedding model, or it is unavailable.
    Keyword,
    /// By words and by meaning.
    Hybrid,
}

/// Searches one project or all. Each filter that is given must match.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SearchMemory {
    /// A question or some words, as plain text.
    pub query: String,
    /// The project, or * for all; the current one if omitted.
    pub project_id: Option<String>,
    /// Only these kinds.
    #[serde(default)]
    pub kinds: Vec<Kind>,
    /// Only memories with all of these tags.
    #[serde(default)]
    pub tags: Vec<String>,
    /// Only memories of these types.
    #[serde(default)]
    pub memory_types: Vec<MemoryType>,
    /// Only this session's.
    pub session_id: Option<String>,
    /// Only from this time on, such as 2030-01-31T09:00:00Z.
    #[serde(default, deserialize_with = "time::read_since")]
    #[schemars(with = "Option<String>")]
    pub since: Option<DateTime<Utc>>,
    /// Only before this time.
    #[serde(default, deserialize_with = "time::read_since")]
    #[schemars(with = "Option<String>")]
    pub until: Option<DateTime<Utc>>,
    /// Only this thread.
    pub continuation_id: Option<ThreadId>,
    /// The next_cursor of the page before.
    pub cursor: Option<String>,
    /// At most this many: 10 if omitted, 100 at most.
    pub limit: Option<u32>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// Every user's, and not only those that have no user.
    #[serde(default)]
    pub all_users: bool,
}

impl SearchMemory {
    /// Searches everything in the caller's project.
    pub fn new(query: impl Into<String>) -> Self {
        Self {
            query: query.into(),
            project_id: None,
            kinds: Vec::new(),
            tags: Vec::new(),
            memory_types: Vec::new(),
            session_id: None,
            since: None,
            until: None,
            continuation_id: None,
            cursor: None,
            limit: None,
            user_id: None,
            all_users: false,
        }
    }
}

/// What a search has found.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SearchResults {
    /// How it searched.
    pub mode: Mode,
    /// Turns that are not yet indexed, and texts that are not yet embedded.
    pub pending: u64,
    /// Best first.
    pub items: Vec<Hit>,
    /// Present if there are more: pass it as `cursor`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    /// Says why it may lack what you expect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

/// One thing that a search has found.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Hit {
    /// What it is.
    pub kind: Kind,
    /// A `memory_id`, a summary's `session_id`, a component's id, a `continuation_id`, or a turn's `continuation_id` and `seq` with a colon.
    pub id: String,
    /// From 0 to 1. It compares only with others of the same search.
    pub score: f64,
    /// The part of its text that matches best, on one line.
    pub preview: String,
    /// When it was written; for a turn, its `timestamp`.
    #[serde(serialize_with = "time::write_time")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub created_at: DateTime<Utc>,
    /// The user whose record it is of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    /// Its record's project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_id: Option<String>,
    /// A memory's type.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_type: Option<MemoryType>,
    /// A turn's thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continuation_id: Option<ThreadId>,
    /// A turn's place in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
    /// A turn's: user, assistant, system, developer or tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// Its thread's title.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// A component's first line in its file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_line: Option<u32>,
}
