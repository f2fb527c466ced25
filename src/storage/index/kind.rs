//! The first bytes of index entries. They are stored, and never change.
//!
//! Scripts alone write and read `c` (claims, of every record) and, of sessions, `L`, `X`, `W` and `E`,
//! by which `sessions/lua/session.lua` evicts and expires them. Memories have digits, and books `#`, `$` and `%`.

use crate::storage::kinds::Records;

pub(crate) const THREAD_ROW: u8 = b'i';
pub(crate) const THREAD_CLASS: u8 = b'a';
pub(crate) const THREAD_USER: u8 = b'u';
pub(crate) const THREAD_KEY: u8 = b'k';
pub(crate) const THREAD_PARENT: u8 = b'f';
pub(crate) const THREAD_SESSION: u8 = b's';
pub(crate) const THREAD_PROJECT: u8 = b'p';
pub(crate) const THREAD_TOOL: u8 = b't';

pub(crate) const SESSION_ROW: u8 = b'I';
pub(crate) const SESSION_ANY: u8 = b'A';
pub(crate) const SESSION_USER: u8 = b'U';
pub(crate) const SESSION_KEY: u8 = b'K';
pub(crate) const SESSION_PARENT: u8 = b'R';
pub(crate) const SESSION_PROJECT: u8 = b'P';
pub(crate) const SESSION_AGENT: u8 = b'G';
pub(crate) const SESSION_REPOSITORY: u8 = b'D';
pub(crate) const SESSION_STATUS: u8 = b'S';
pub(crate) const SUMMARY_PROJECT: u8 = b'Q';
/// By when the summary was written, and not by when its session began.
pub(crate) const SUMMARY_WRITTEN: u8 = b'M';
/// The same by its owner, and among all. Scripts derive it, and format version 1 has none.
pub(crate) const SUMMARY_OWNER: u8 = b'N';

pub(crate) const TASK_ROW: u8 = b'j';
pub(crate) const TASK_ANY: u8 = b'n';
pub(crate) const TASK_OWNER: u8 = b'o';
pub(crate) const TASK_THREAD: u8 = b'h';
pub(crate) const TASK_STATUS: u8 = b'v';

pub(crate) const MEMORY_ROW: u8 = b'0';
pub(crate) const BOOK_ROW: u8 = b'#';

impl Records {
    /// The letter of its rows in the index, and the length of the ids in them.
    pub fn rows(self) -> Option<(u8, usize)> {
        match self {
            Self::Threads => Some((THREAD_ROW, 16)),
            Self::Sessions => Some((SESSION_ROW, 6)),
            Self::Memories => Some((MEMORY_ROW, 8)),
            Self::Docs => Some((BOOK_ROW, 8)),
            Self::Tasks => Some((TASK_ROW, 16)),
            Self::Models | Self::Notifications => None,
        }
    }
}
