//! A memory, a component, a summary, a title or a turn, in the one form that search takes.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use super::Kind;
use crate::base::time;
use crate::records::docs::{BookId, Excerpt};
use crate::records::memory::{Memory, MemoryId, MemoryType};
use crate::records::sessions::{SessionId, Summary};
use crate::records::threads::{Outline, Prose, ThreadId};
use crate::storage::index::{self, NameHash};

/// The record that a passage is of. In its order, a thread's turns are next to each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Source {
    Memory(MemoryId),
    /// With the hash of the component's id.
    Code(BookId, u64),
    Summary(SessionId),
    Title(ThreadId),
    Turn(ThreadId, u64),
}

impl Source {
    pub fn kind(self) -> Kind {
        match self {
            Self::Memory(_) => Kind::Memory,
            Self::Code(..) => Kind::Code,
            Self::Summary(_) => Kind::Summary,
            Self::Title(_) => Kind::Thread,
            Self::Turn(..) => Kind::Turn,
        }
    }

    pub fn thread(self) -> Option<ThreadId> {
        match self {
            Self::Title(id) | Self::Turn(id, _) => Some(id),
            _ => None,
        }
    }

    pub fn turns(thread: ThreadId) -> std::ops::RangeInclusive<Self> {
        Self::Turn(thread, 0)..=Self::Turn(thread, u64::MAX)
    }
}

/// A name, as this process compares it. 0 is no name.
pub(super) type Name = u64;

pub(super) fn name(name: Option<&str>) -> Name {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    name.map_or(0, |name| HASHER.hash_one(name) | 1)
}

/// What filters and the ranking look at.
#[derive(Debug, Clone, Default)]
pub(super) struct Traits {
    /// A memory's.
    pub project: NameHash,
    pub session: Name,
    pub millis: i64,
    /// A turn's.
    pub role: Option<&'static str>,
    pub memory_type: Option<MemoryType>,
    pub tags: Box<[Name]>,
    /// The first word of a turn's `name`, as a term.
    pub speaker: Name,
    /// Where a component starts.
    pub line: u32,
}

pub(super) struct Passage {
    pub source: Source,
    pub traits: Traits,
    /// What is shown and embedded.
    pub text: String,
    /// More words by which it is found.
    pub labels: Vec<String>,
}

impl Passage {
    pub fn of_memory(memory: Memory) -> Self {
        let traits = Traits {
            project: index::hash(&memory.project_id),
            session: name(memory.origin.session_id.as_deref()),
            millis: memory.created_at.timestamp_millis(),
            memory_type: Some(memory.memory_type),
            tags: memory.tags.iter().map(|tag| name(Some(tag))).collect(),
            ..Traits::default()
        };
        let labels = memory.tags.into_iter().chain(memory.origin.file_path).collect();
        Self { source: Source::Memory(memory.memory_id), traits, text: memory.content, labels }
    }

    pub fn of_summary(summary: &Summary) -> Self {
        let traits = Traits {
            session: name(Some(&summary.session_id.to_string())),
            millis: summary.updated_at.timestamp_millis(),
            ..Traits::default()
        };
        let lists = [&summary.topics, &summary.decisions, &summary.next_steps, &summary.key_files];
        let text = lists.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("; ");
        Self { source: Source::Summary(summary.session_id), traits, text, labels: Vec::new() }
    }

    /// Its text's first line is the component's id.
    pub fn of_code(book: BookId, traits: &Traits, excerpt: &Excerpt) -> Self {
        let traits = Traits { line: excerpt.start_line, ..traits.clone() };
        let text = format!("{}\n{}", excerpt.id, excerpt.text);
        // A component's own name counts for more than a mention of it.
        let name = excerpt.id.rsplit("::").next().unwrap_or_default();
        Self {
            source: Source::Code(book, excerpt.hash()),
            traits,
            text,
            labels: vec![name.into(); 2],
        }
    }

    pub fn of_title(thread: &Outline) -> Option<Self> {
        let session = name(thread.session_id.as_deref().map(str::trim));
        let traits = Traits { session, millis: thread.identity.0, ..Traits::default() };
        Some(Self {
            source: Source::Title(thread.id),
            traits,
            text: thread.title.clone()?,
            labels: Vec::new(),
        })
    }

    /// `None` for a turn without words.
    pub fn of_turn(thread: &Outline, turn: Prose) -> Option<Self> {
        let Prose { seq, millis, role, speaker, text, files } = turn;
        if text.trim().is_empty() && files.is_empty() {
            return None;
        }
        let first_term =
            speaker.as_deref().and_then(|name| super::words::query_terms(name).into_iter().next());
        let traits = Traits {
            session: name(thread.session_id.as_deref().map(str::trim)),
            millis,
            role: Some(role),
            speaker: name(first_term.as_deref()),
            ..Traits::default()
        };
        let (text, labels) =
            if text.trim().is_empty() { (files.join(" "), Vec::new()) } else { (text, files) };
        let text = speaker.map(|speaker| format!("{speaker}: {text}")).unwrap_or(text);
        Some(Self { source: Source::Turn(thread.id, seq), traits, text, labels })
    }

    /// Its text, its labels and, if it is a turn, its date in words.
    pub fn words(&self) -> String {
        let is_turn = self.source.kind() == Kind::Turn;
        let date = is_turn.then(|| super::words::date(time::from_millis(self.traits.millis)));
        let parts = [&self.text].into_iter().chain(&self.labels).chain(&date);
        parts.map(String::as_str).collect::<Vec<_>>().join("\n")
    }
}
