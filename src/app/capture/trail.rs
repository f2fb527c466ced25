//! How far hooks and imports have brought a thread. It is the thread's `source`, and is stored.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Event;
use crate::records::threads::ThreadContext;
use crate::{Error, Result};

const MOST_SPOOLS: usize = 16;

/// A place in a file's conversation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Position {
    /// How many of its entries come before it.
    pub entries: u64,
    /// A hash of those, which tells whether a later file starts with the same.
    pub digest: u64,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Trail {
    /// The last event that each spool has delivered.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub spools: BTreeMap<String, u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<FileTrail>,
    /// A hash of the title that they gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    titled: Option<u32>,
}

/// Of the last import.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct FileTrail {
    pub position: Position,
    /// The thread's last turn after it.
    pub seq: u64,
    /// When it had read the file, by the clock that hooks on that machine use.
    pub read_millis: i64,
    /// Imported turns after this one may still come from a spool.
    pub matched: u64,
    /// The file's latest time, by which an older copy is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended_millis: Option<i64>,
}

impl FileTrail {
    pub fn is_after(&self, event: &Event) -> bool {
        event.timestamp.timestamp_millis() <= self.read_millis
    }
}

fn hash(title: &str) -> u32 {
    u32::from_be_bytes(crate::base::hash::digest(&[title.as_bytes()]))
}

impl Trail {
    /// One that cannot be read is not an empty one, or all that it has had would be taken again.
    pub fn of(thread: Option<&ThreadContext>) -> Result<Self> {
        match thread.and_then(|thread| thread.source.as_ref()) {
            Some(source) => source.decode().map_err(|_| Error::unreadable("thread")),
            None => Ok(Self::default()),
        }
    }

    /// Whether the thread's title is none that somebody has chosen.
    pub fn owns_title(&self, thread: &ThreadContext) -> bool {
        thread.title.as_deref().is_none_or(|title| Some(hash(title)) == self.titled)
    }

    /// Gives the title back if it may be set.
    pub fn entitle(&mut self, thread: &ThreadContext, title: Option<String>) -> Option<String> {
        title.filter(|_| self.owns_title(thread)).inspect(|title| self.titled = Some(hash(title)))
    }

    /// Positions follow the clock, so the lowest is that of the spool that has been silent longest.
    pub fn advance(&mut self, spool: &str, position: u64) {
        let silent =
            self.spools.iter().min_by_key(|(_, position)| **position).map(|(name, _)| name.clone());
        if self.spools.insert(spool.into(), position).is_none() && self.spools.len() > MOST_SPOOLS {
            self.spools.remove(&silent.unwrap_or_default());
        }
    }
}
