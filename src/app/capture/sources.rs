//! Finds the entries of a branching file that a thread's turns were made from.
//!
//! An imported turn has its entry's time, by which it is known even if an earlier release read the entry
//! differently. A hook's turn is known by its content, and is of the entry that is nearest in time.

use std::collections::HashMap;

use super::Likeness;

/// A hook's turn that is this near to an entry with its content is surely of that entry.
const NEAR_MILLIS: u64 = 5_000;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Sources {
    /// For each live entry, whether a turn surely has it.
    pub known: Vec<bool>,
    /// For each turn, whether its entry has been undone.
    pub undone: Vec<bool>,
}

/// Of the `entries`, the first `live` are those of the live branch.
pub(crate) fn sources(
    entries: &[Likeness],
    live: usize,
    thread: &[Likeness],
    hooked: bool,
) -> Sources {
    let (mut by_time, mut by_mark) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
    for (index, entry) in entries.iter().enumerate() {
        entry.millis.inspect(|millis| by_time.entry(*millis).or_default().push(index));
        for mark in entry.marks.iter().filter(|_| hooked || entry.millis.is_none()) {
            by_mark.entry(mark).or_default().push(index);
        }
    }
    let distance = |turn: &Likeness, index: usize| {
        turn.millis.zip(entries[index].millis).map_or(u64::MAX, |(a, b)| a.abs_diff(b))
    };
    let (mut taken, mut found) = (vec![None; entries.len()], vec![None; thread.len()]);
    // Entries may share a time, so those whose content agrees too are paired first.
    for needs_content in [true, false] {
        // While the turns follow the live branch: the entry that is due.
        let mut due = Some(0);
        for (turn, found) in thread.iter().zip(&mut found) {
            let timed = turn.millis.and_then(|millis| by_time.get(&millis));
            let marked = turn.marks.first().and_then(|mark| by_mark.get(mark));
            let agrees = |index: usize| {
                let mut later = entries[index + 1..].iter().take_while(|part| part.joins);
                let first = entries[index]
                    .marks
                    .first()
                    .or_else(|| later.find_map(|part| part.marks.first()));
                first == turn.marks.first()
            };
            let timed =
                timed.into_iter().flatten().filter(|index| !needs_content || agrees(**index));
            let best = timed
                .chain(marked.into_iter().flatten())
                .filter(|index| found.is_none() && taken[**index].is_none())
                .min_by_key(|index| {
                    (distance(turn, **index), Some(**index) != due, **index < live)
                });
            if let Some(&first) = best {
                let (mut size, mut next) = (0, first);
                while next == first
                    || (size < turn.size && entries.get(next).is_some_and(|part| part.joins))
                {
                    taken[next] = Some(!hooked || distance(turn, first) < NEAR_MILLIS);
                    (size, next) = (size + entries[next].size, next + 1);
                }
                (*found, due) =
                    (Some(first), due.and(Some(next)).filter(|next| first < live && *next < live));
            }
        }
    }
    // A hook may be ahead of its transcript, with a new turn that only repeats an undone one.
    let last_live = found.iter().rposition(|index| index.is_some_and(|index| index < live));
    let is_undone = |(at, (turn, index)): (usize, (&Likeness, &Option<usize>))| {
        index.is_some_and(|index| {
            index >= live
                && (!hooked
                    || Some(at) < last_live
                    || turn.marks.iter().any(|mark| mark.is_of_id())
                    || distance(turn, index) < NEAR_MILLIS)
        })
    };
    Sources {
        known: taken[..live].iter().map(|is_sure| *is_sure == Some(true)).collect(),
        undone: thread.iter().zip(&found).enumerate().map(is_undone).collect(),
    }
}
