//! The kinds of record. Export, import, erasure, quotas and recovery each match on this one list, so a
//! new kind does not compile until every one of them says what it does with it.

use crate::index::kind;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Records {
    Threads,
    Sessions,
    Memories,
    /// Books, each of which has many pages.
    Docs,
    /// Which model an editor has lately used.
    Models,
}

impl Records {
    /// In the order of an export.
    pub const ALL: [Self; 5] =
        [Self::Threads, Self::Sessions, Self::Memories, Self::Docs, Self::Models];

    pub fn name(self) -> &'static str {
        match self {
            Self::Threads => "threads",
            Self::Sessions => "sessions",
            Self::Memories => "memories",
            Self::Docs => "docs",
            Self::Models => "models",
        }
    }

    /// The letter of its rows in the index, and the length of the ids in them.
    pub fn rows(self) -> Option<(u8, usize)> {
        match self {
            Self::Threads => Some((kind::THREAD_ROW, 16)),
            Self::Sessions => Some((kind::SESSION_ROW, 6)),
            Self::Memories => Some((kind::MEMORY_ROW, 8)),
            Self::Docs => Some((kind::BOOK_ROW, 8)),
            Self::Models => None,
        }
    }
}
