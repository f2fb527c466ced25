//! Hashes by which a turn is known again.

use crate::base::hash::digest;
use crate::records::threads::Gist;

/// Of a text from a hook, this many characters count. Hooks shorten long ones.
const CHARS: usize = 1_000;

/// Stands for a text, a call or a result. Its lowest bit says that it is of an id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Mark(u64);

impl Mark {
    pub(super) fn new(parts: &[&str], of_id: bool) -> Self {
        let parts: Vec<_> = parts.iter().map(|part| part.as_bytes()).collect();
        Self(u64::from_be_bytes(digest(&parts)) << 1 | u64::from(of_id))
    }

    pub fn is_of_id(self) -> bool {
        self.0 & 1 == 1
    }
}

/// A hash of an entry's exact marks and of all that `before` is a hash of. Threads store it.
pub(crate) fn chain(before: u64, marks: &[Mark]) -> u64 {
    let bytes: Vec<_> = marks.iter().flat_map(|mark| mark.0.to_be_bytes()).collect();
    // It travels as a JSON number, which some readers hold as a double.
    u64::from_be_bytes(digest(&[&before.to_be_bytes(), &bytes])) >> 11
}

/// One for each text, call and result of a turn. Instructions have none, since a program may write
/// them anew each time that it saves a conversation.
pub(crate) fn exact(gists: &[Gist]) -> Vec<Mark> {
    let mut marks = Vec::new();
    for gist in gists.iter().filter(|gist| !["system", "developer"].contains(&gist.role)) {
        match &gist.answers {
            Some(id) => marks.push(Mark::new(&["result", id, &gist.texts.concat()], false)),
            None => {
                marks.extend(gist.texts.iter().map(|text| Mark::new(&[gist.role, text], false)))
            }
        }
        marks.extend(
            gist.calls.iter().map(|[id, name, input]| Mark::new(&["call", id, name, input], false)),
        );
    }
    marks
}

/// Those that are the same from a hook and from a transcript: ids, and the start of each text and of
/// all texts together.
pub(crate) fn loose(gists: &[Gist]) -> Vec<Mark> {
    let mut marks = Vec::new();
    for gist in gists {
        if let Some(id) = &gist.answers {
            marks.push(Mark::new(&["result", id], true));
            continue;
        }
        let whole = (gist.texts.len() > 1).then(|| gist.texts.concat());
        let start = |text: &String| {
            text.chars().filter(|c| !c.is_whitespace()).take(CHARS).collect::<String>()
        };
        let texts = gist.texts.iter().chain(&whole).map(start).filter(|text| !text.is_empty());
        marks.extend(texts.map(|text| Mark::new(&[gist.role, &text], false)));
        marks.extend(gist.calls.iter().map(|[id, ..]| Mark::new(&["call", id], true)));
    }
    marks
}
