//! The bounds on what a caller may send or ask for that several records share. `docs/api.md` lists them for users.

use crate::{Error, Result};

const MIB: usize = 1 << 20;

/// The `project_id` that lifts a caller's default project, and so is no project's name.
pub(crate) const EVERY_PROJECT: &str = "*";

/// Bytes of a thread's summary.
pub(crate) const SUMMARY_BYTES: usize = 4 * MIB;
/// Bytes of one stored value, of the turns in one call, and of one page of a reply.
pub(crate) const BODY_BYTES: usize = 16 * MIB;
/// Bytes of turns that one history is built from.
pub(crate) const HISTORY_BYTES: usize = 64 * MIB;
/// Bytes of a thread's title, initial context and metadata together.
pub(crate) const CONTEXT_BYTES: usize = MIB;
/// Levels of nesting in one of the caller's JSON values.
pub(crate) const DEPTH: usize = 64;
/// Items in one page.
pub(crate) const PAGE_ITEMS: u32 = 1_000;
/// The highest cap that a thread may have.
pub(crate) const MAX_TURNS: u32 = 1_000_000;
/// The cap of a thread from hooks, imports or the Conversations API where there is no archive.
pub(crate) const CAPTURED_TURNS: u32 = 10_000;
/// Paths in one turn's `files`. The index of paths has room for 1,024.
pub(crate) const TURN_FILES: usize = 1_000;
/// Paths in one call.
pub(crate) const FILES: usize = 10_000;
/// Bytes of the id of an item of OpenAI's Conversations API.
pub(crate) const ITEM_ID_BYTES: usize = 64;
/// Bytes of a title or a path.
pub(crate) const LINE_BYTES: usize = 4_096;
/// Bytes of a name: a key, a user, a project and the like.
pub(crate) const NAME_BYTES: usize = 1_024;
/// Bytes of a memory, of a query, of a session's metadata, and of each text or list in a session's
/// record and log.
pub(crate) const NOTE_BYTES: usize = 64 * 1_024;
/// Tags of one memory, and the bytes of each.
pub(crate) const TAGS: usize = 100;
pub(crate) const TAG_BYTES: usize = 256;
/// Bytes of one value of a session's state.
pub(crate) const VALUE_BYTES: usize = MIB;
/// Keys of a session's state, and their values' bytes as stored.
pub(crate) const STATE_KEYS: usize = 10_000;
pub(crate) const STATE_BYTES: usize = 16 * MIB;
/// Pages of documentation that one owner has in one project, and the bytes of each.
pub(crate) const DOCS: usize = 5_000;
pub(crate) const DOC_BYTES: usize = 4 * MIB;
/// Components of one analysis.
pub(crate) const COMPONENTS: usize = 250_000;
/// Bytes of an artifact in one JSON reply.
pub(crate) const ARTIFACT_PAGE_BYTES: u32 = 4 * MIB as u32;

/// The bounds on one call's turns that are settings.
#[derive(Debug, Clone, Copy)]
pub(crate) struct BatchLimits {
    pub turns: u32,
    /// Of one turn's JSON.
    pub turn_bytes: usize,
}

impl Default for BatchLimits {
    fn default() -> Self {
        Self { turns: 1_000, turn_bytes: 4 * MIB }
    }
}

impl BatchLimits {
    pub fn check(&self) -> Result<()> {
        check_count("max_batch_turns", self.turns, Self::default().turns)?;
        if !(1..=BODY_BYTES).contains(&self.turn_bytes) {
            return Err(Error::invalid("max_turn_bytes", "must be from 1 byte to 16MiB"));
        }
        Ok(())
    }
}

/// A size for a message, in the largest unit that holds it exactly.
pub(crate) fn format_size(bytes: usize) -> String {
    match [(MIB, "MiB"), (1_024, "KiB")].into_iter().find(|(unit, _)| bytes.is_multiple_of(*unit)) {
        Some((unit, name)) => format!("{} {name}", bytes / unit),
        None => format!("{bytes} bytes"),
    }
}

/// Checks a name that the caller chose. It is stored as given, so distinct names stay distinct.
pub(crate) fn check_name(field: &str, name: &str) -> Result<()> {
    if name.trim().is_empty() {
        return Err(Error::invalid(field, "is blank; give a name or omit it"));
    }
    if name.len() > NAME_BYTES {
        let problem = format!("is longer than {NAME_BYTES} bytes; use a shorter name");
        return Err(Error::invalid(field, problem));
    }
    Ok(())
}

/// Checks each of the names that is given.
pub(crate) fn check_names<const N: usize>(names: [(&str, &Option<String>); N]) -> Result<()> {
    names
        .into_iter()
        .try_for_each(|(field, name)| name.as_ref().map_or(Ok(()), |name| check_name(field, name)))
}

/// Checks a count that must be at least 1.
pub(crate) fn check_count(field: &str, count: u32, most: u32) -> Result<u32> {
    if (1..=most).contains(&count) {
        Ok(count)
    } else {
        Err(Error::invalid(field, format!("must be from 1 to {most}")))
    }
}

/// Checks the project of a new record.
pub(crate) fn check_project(project: Option<&str>) -> Result<()> {
    if project == Some(EVERY_PROJECT) {
        return Err(Error::invalid("project_id", "cannot be *, which stands for every project"));
    }
    Ok(())
}

/// Checks that a text, if given, is at most `most` bytes long.
pub(crate) fn check_size(field: &str, text: Option<&str>, most: usize) -> Result<()> {
    if text.is_some_and(|text| text.len() > most) {
        return Err(Error::too_large(field, format!("is larger than {most} bytes; shorten it")));
    }
    Ok(())
}
