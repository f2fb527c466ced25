//! Tells which of a file's entries a thread already has.
//!
//! Equal content alone drops nothing: entries are matched with turns one to one, and in order.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};

use super::formats::{Body, Entry};
use super::marks::{self, Mark};
use crate::RawJson;
use crate::base::json::Object;
use crate::records::threads::{Dialect, Gist};

/// A transcript's line may be this much older than the hook's event for it.
const SKEW_MILLIS: i64 = 5_000;

/// How a thread may differ from its file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Drift {
    /// Hooks have written it, and have seen only part.
    Hooked,
    /// The file is a tree, of which another branch may be live now.
    Branched,
    /// The file has been changed in any way.
    Edited,
}

/// What is compared of a turn, or of an entry.
#[derive(Default)]
pub(crate) struct Likeness {
    pub(super) marks: Vec<Mark>,
    /// The marks of its calls' results, and of the results that it is.
    awaits: Vec<Mark>,
    answers: Vec<Mark>,
    pub(super) millis: Option<i64>,
    /// How many texts, calls and results it has.
    pub(super) size: usize,
    /// An entry is a later part of the message before it.
    pub(super) joins: bool,
}

impl Likeness {
    pub fn of(turn: &RawJson, dialect: Option<Dialect>, drift: Drift) -> Self {
        let (gists, result) =
            (Gist::of(turn, dialect).unwrap_or_default(), |id: &String| Mark::new(&[id], true));
        let time = Object::of(turn.raw())
            .and_then(|turn| turn.string("timestamp")?.parse::<DateTime<Utc>>().ok());
        let exact = marks::exact(&gists);
        Self {
            size: exact.len(),
            marks: if drift == Drift::Edited { exact } else { marks::loose(&gists) },
            awaits: gists.iter().flat_map(|gist| &gist.calls).map(|[id, ..]| result(id)).collect(),
            answers: gists.iter().flat_map(|gist| &gist.answers).map(result).collect(),
            millis: time.map(|time| time.timestamp_millis()),
            joins: false,
        }
    }
}

/// The likenesses of a file's entries, in turn.
#[derive(Default)]
pub(crate) struct Likenesses {
    pub all: Vec<Likeness>,
    message: Option<String>,
    /// The texts of that message so far.
    texts: Vec<String>,
}

impl Likenesses {
    pub fn add(&mut self, entry: Entry, dialect: Option<Dialect>, drift: Drift) {
        let joins = entry.message.is_some() && entry.message == self.message;
        self.texts.truncate(if joins { usize::MAX } else { 0 });
        self.message = entry.message;
        let Body::Turn(turn) = entry.body else { return self.all.push(Likeness::default()) };
        let mut likeness = Likeness { joins, ..Likeness::of(&turn, dialect, drift) };
        // A hook has an answer as one text.
        if drift == Drift::Hooked && self.message.is_some() {
            for mut gist in Gist::of(&turn, dialect).unwrap_or_default() {
                let is_later = !self.texts.is_empty() && !gist.texts.is_empty();
                self.texts.append(&mut gist.texts);
                (gist.texts, gist.calls) = (vec![self.texts.concat()], Vec::new());
                likeness.marks.extend(marks::loose(&[gist]).into_iter().filter(|_| is_later));
            }
        }
        self.all.push(likeness);
    }
}

/// Entries are counted from 0.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Alignment {
    /// The first that is to be added.
    pub start: usize,
    /// Earlier ones that are to be added too: calls whose results are.
    pub calls: Vec<usize>,
    /// Other earlier ones that the thread lacks. Turns can only be added at its end.
    pub lacking: Vec<usize>,
}

/// `known` tells the entries that turns are known to be made from.
pub(crate) fn align(
    entries: &[Likeness],
    thread: &[Likeness],
    drift: Drift,
    known: &[bool],
) -> Alignment {
    let held: Vec<_> = thread.iter().flat_map(|turn| turn.marks.iter().copied()).collect();
    let marks: Vec<_> = entries.iter().map(|entry| &entry.marks[..]).collect();
    let (before, start) = match drift {
        Drift::Hooked => {
            // What was said before hooks were set up matches none of theirs, however alike it is.
            let began =
                thread.first().and_then(|turn| turn.millis).map(|millis| millis - SKEW_MILLIS);
            let before = entries.iter().position(|entry| entry.millis >= began).unwrap_or(0);
            let before = if entries[..before].iter().all(|entry| entry.millis.is_none()) {
                0
            } else {
                before
            };
            (before, before + covered(marks[before..].iter(), &held))
        }
        Drift::Branched => (0, 0),
        Drift::Edited => (0, shared_start(&marks, &held).max(mended(&marks, &held).unwrap_or(0))),
    };
    let start = start.max(known.iter().rposition(|known| *known).map_or(0, |last| last + 1));
    let held: HashSet<_> = held.into_iter().collect();
    let is_lacking = |index: &usize| {
        !marks[*index].is_empty()
            && known.get(*index) != Some(&true)
            && (*index < before || !marks[*index].iter().any(|mark| held.contains(mark)))
    };
    let coming: HashSet<_> = entries[start..].iter().flat_map(|entry| &entry.answers).collect();
    let (calls, lacking) = (0..start)
        .filter(is_lacking)
        .partition(|index| entries[*index].awaits.iter().any(|mark| coming.contains(mark)));
    // Reasoning and summaries have no marks. They come with the next entry that has.
    let start =
        if marks[start..].iter().all(|entry| entry.is_empty()) { entries.len() } else { start };
    Alignment { start, calls, lacking }
}

/// For a file that has all of the thread and more between, as where a broken line has been mended:
/// how many entries that takes.
fn mended(entries: &[&[Mark]], thread: &[Mark]) -> Option<usize> {
    let mut marks = entries
        .iter()
        .zip(1..)
        .flat_map(|(entry, count)| entry.iter().map(move |mark| (mark, count)));
    thread
        .iter()
        .try_fold(0, |_, wanted| marks.find(|(mark, _)| *mark == wanted).map(|(_, count)| count))
}

/// How many entries a file starts with that the thread has in that order. The thread may have older
/// versions between them, but one equal turn after such a gap is no sign of that.
fn shared_start(entries: &[&[Mark]], mut thread: &[Mark]) -> usize {
    let file = entries.concat();
    let mut rest = &file[..];
    while !rest.is_empty() {
        let gap = if thread.first() == rest.first() {
            Some(0)
        } else {
            thread.windows(rest.len().min(2)).position(|run| rest.starts_with(run))
        };
        let Some(gap) = gap else { break };
        (rest, thread) = (&rest[1..], &thread[gap + 1..]);
    }
    let ends = entries.iter().scan(0, |end, entry| {
        *end += entry.len();
        Some((*end, entry.is_empty()))
    });
    let shared = ends.zip(1..).take_while(|((end, _), _)| *end <= file.len() - rest.len());
    shared.filter(|((_, is_empty), _)| !is_empty).last().map_or(0, |(_, count)| count)
}

/// For a thread that hooks wrote, and that so lacks some entries: how many there are up to the last
/// that it has. That is where their longest common subsequence ends, at the earliest.
fn covered(entries: impl Iterator<Item: AsRef<[Mark]>>, thread: &[Mark]) -> usize {
    let mut places = HashMap::<_, Vec<_>>::new();
    for (place, mark) in thread.iter().enumerate() {
        places.entry(mark).or_default().push(place);
    }
    // For each length, the earliest place in the thread at which a subsequence of it ends.
    let (mut ends, mut covered) = (Vec::<usize>::new(), 0);
    for (index, entry) in entries.enumerate() {
        let entry = entry.as_ref();
        let mut matches: Vec<_> =
            entry.iter().filter_map(|mark| places.get(mark)).flatten().copied().collect();
        matches.sort_unstable_by(|a, b| b.cmp(a));
        let before = ends.len();
        for place in matches {
            let length = ends.partition_point(|end| *end < place);
            match ends.get_mut(length) {
                Some(end) => *end = place,
                None => ends.push(place),
            }
        }
        // Parallel calls end in any order, and an id comes only once.
        if ends.len() > before
            || entry.iter().any(|mark| mark.is_of_id() && places.contains_key(mark))
        {
            covered = index + 1;
        }
    }
    covered
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Drift::{Edited, Hooked};
    use super::{Alignment, Likeness, Mark, align, covered, shared_start};

    fn marks(words: &str) -> Vec<Mark> {
        words.split_whitespace().map(|word| Mark::new(&[word], word.starts_with('#'))).collect()
    }

    #[test]
    fn a_file_is_covered_up_to_the_last_entry_that_hooks_saw() {
        for (file, thread, expected) in [
            ("ask think #c #r answer ask2", "ask #c #r answer", 5),
            ("yes done yes done yes done", "yes done yes done", 4),
            ("early done ask done later", "ask done", 4),
            ("ask #c1 #c2 #r1 #r2 next", "ask #c2 #r2 #c1 #r1", 5),
            ("ask answer", "/command", 0),
        ] {
            assert_eq!(covered(marks(file).chunks(1), &marks(thread)), expected, "{file}");
        }
    }

    /// `_` is an entry with no marks, `c1` a call and `r1` its result. A time may follow an `@`.
    fn likenesses(words: &str) -> Vec<Likeness> {
        let likeness = |word: &str| {
            let (word, seconds) = word
                .split_once('@')
                .map_or((word, None), |(word, time)| (word, time.parse::<i64>().ok()));
            let id = |kind: &str| word.strip_prefix(kind).map(marks).unwrap_or_default();
            Likeness {
                marks: marks(word.trim_matches('_')),
                awaits: id("c"),
                answers: id("r"),
                millis: seconds.map(|seconds| seconds * 1_000),
                ..Likeness::default()
            }
        };
        words.split(' ').map(likeness).collect()
    }

    #[test]
    fn what_is_added_follows_on_from_the_thread() {
        for (drift, file, thread, start, calls, lacking) in [
            (Edited, "q a yes new", "q a explain e yes old", 2, vec![], vec![]),
            (Edited, "q a y z new", "q a x w y z old", 4, vec![], vec![]),
            (Edited, "q again", "q a again", 2, vec![], vec![]),
            (Edited, "q1 a1 q2 a2 q3", "q1 q2 a2", 4, vec![], vec![1]),
            (Edited, "q1 a1 _", "q1 a1 q2", 3, vec![], vec![]),
            (Hooked, "q c1 c2 r1 r2 a", "q c1 r1", 4, vec![2], vec![]),
            (Hooked, "yes@1 done@2 go@3 yes@60 done@61", "yes@61", 4, vec![], vec![0, 1, 2]),
        ] {
            assert_eq!(
                align(&likenesses(file), &likenesses(thread), drift, &[]),
                Alignment { start, calls, lacking },
                "{file}"
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn what_follows_a_threads_own_turns_is_new_however_much_it_repeats(file in "([abc] ){0,30}", part in 0.0..=1.0) {
            let file = marks(&file);
            let known = (file.len() as f64 * part) as usize;
            prop_assert_eq!(covered(file.chunks(1), &file[..known]), known);
            prop_assert_eq!(shared_start(&file.chunks(1).collect::<Vec<_>>(), &file[..known]), known);
        }
    }
}
