//! What narrows a list of memories, or a search.

use chrono::{DateTime, Utc};

use super::record::tidy_tags;
use super::{Memory, MemoryType};
use crate::Result;
use crate::base::limits;

/// Each part that is given must match.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Filter {
    /// All of these.
    pub tags: Vec<String>,
    /// Any of these.
    pub memory_types: Vec<MemoryType>,
    pub session_id: Option<String>,
    pub since: Option<DateTime<Utc>>,
}

impl Filter {
    /// Checks what the caller gave, and brings it to the form in which memories hold it.
    pub fn tidied(self) -> Result<Self> {
        limits::check_names([("session_id", &self.session_id)])?;
        let session_id = self.session_id.map(|id| id.trim().to_owned());
        Ok(Self { tags: tidy_tags(&self.tags)?, session_id, ..self })
    }

    pub fn passes(&self, memory: &Memory) -> bool {
        self.tags.iter().all(|tag| memory.tags.contains(tag))
            && (self.memory_types.is_empty() || self.memory_types.contains(&memory.memory_type))
            && (self.session_id.is_none() || self.session_id == memory.origin.session_id)
            && !self.is_too_old(memory.created_at.timestamp_millis())
    }

    pub fn is_too_old(&self, millis: i64) -> bool {
        self.since.is_some_and(|since| millis < since.timestamp_millis())
    }
}
