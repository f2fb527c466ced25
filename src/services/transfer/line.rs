//! The lines of the stream. `docs/transfer.md` describes them.

use serde::{Deserialize, Serialize};

use crate::RawJson;
use crate::records::docs::DocLine;
use crate::records::memory::MemoryLine;
use crate::records::sessions::{EventLine, SessionLine, StateLine};
use crate::records::threads::{ThreadLine, TurnLine};
use crate::records::workspace::ArtifactLine;
use crate::storage::kinds::Records;

pub(super) const VERSION: u32 = 2;

/// An object with one field, whose name says what it is.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Line {
    ThreadkeepExport {
        version: u32,
    },
    Thread(Box<ThreadLine>),
    Turn(TurnLine),
    Session(Box<SessionLine>),
    Event(EventLine),
    State(StateLine),
    Artifact(ArtifactLine),
    /// The next piece of the artifact, in base64.
    Bytes(String),
    Memory(Box<MemoryLine>),
    Doc(Box<DocLine>),
    /// The record above changed or ended while it was read, and does not count.
    Cancel {},
    /// The export could not go on. It holds the error.
    Error(RawJson),
    End(Totals),
}

impl Line {
    /// Whether it is the first line of a record of this kind.
    pub(super) fn begins(&self, records: Records) -> bool {
        match records {
            Records::Threads => matches!(self, Self::Thread(_)),
            Records::Sessions => matches!(self, Self::Session(_)),
            Records::Memories => matches!(self, Self::Memory(_)),
            Records::Docs => matches!(self, Self::Doc(_)),
            Records::Models | Records::Tasks | Records::Notifications => false,
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub threads: u64,
    pub sessions: u64,
    #[serde(default)]
    pub memories: u64,
    #[serde(default)]
    pub docs: u64,
    /// The ids of the records that are left out for being damaged.
    pub damaged: Vec<String>,
}
