//! Conversations that come from an editor's hooks or from files, each turn once.
//!
//! Their senders come back much later than an idempotency key lasts. So a thread carries a trail,
//! which moves in the same step as its turns. Where hooks and a transcript tell of one conversation,
//! `align` finds what both have.

mod align;
mod digest;
mod event;
pub mod formats;
mod intake;
pub(crate) mod marks;
mod overtaken;
mod record;
mod secrets;
mod sources;
mod trail;
mod words;

pub(crate) use self::align::{Alignment, Drift, Likeness, Likenesses, align};
pub(crate) use self::event::{Event, Happening, ToolUse};
pub(crate) use self::intake::{
    CaptureTurns, FindCapture, Standing, UNDONE_TURNS, capture_turns, find_capture,
};
pub(crate) use self::record::{RecordEvents, Recorded, record_events};
pub(crate) use self::secrets::{redact, redact_json};
pub(crate) use self::sources::sources;
pub(crate) use self::trail::Position;
use self::trail::Trail;
pub(crate) use self::words::persons_words;

/// The `key` of a conversation's thread and session. `program` is an editor, or a file's format.
pub(crate) fn key(program: &str, conversation: &str) -> String {
    format!("{program}:{conversation}")
}

/// The start of a text, on one line.
pub(crate) fn headline(text: &str, most: usize) -> String {
    let mut chars =
        text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(most).collect();
    line.extend(chars.next().map(|_| '…'));
    line
}

/// Characters of a title that is made from a conversation's first words.
pub(crate) const TITLE_CHARS: usize = 80;
