//! The kinds of record. Export, import, erasure, quotas and recovery each match on this one list, so a
//! new kind does not compile until every one of them says what it does with it.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Records {
    Threads,
    Sessions,
    Memories,
    /// Books, each of which has many pages.
    Docs,
    /// Which model an editor has lately used.
    Models,
    Tasks,
    Notifications,
}

impl Records {
    /// In the order of an export.
    pub const ALL: [Self; 7] = [
        Self::Threads,
        Self::Sessions,
        Self::Memories,
        Self::Docs,
        Self::Models,
        Self::Tasks,
        Self::Notifications,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Threads => "threads",
            Self::Sessions => "sessions",
            Self::Memories => "memories",
            Self::Docs => "docs",
            Self::Models => "models",
            Self::Tasks => "tasks",
            Self::Notifications => "notifications",
        }
    }
}
