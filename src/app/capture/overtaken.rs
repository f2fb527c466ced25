//! Events that an import of their transcript has overtaken, while they waited or while their tool ran.

use super::marks::{self, Mark};
use super::trail::FileTrail;
use super::{Event, Happening};
use crate::base::caller::Scope;
use crate::records::threads::{Gist, Order, ThreadContext, walk};
use crate::{RawJson, Result, Threadkeep};

/// A call that was under way is among this many of the last imported turns, and ends within as many.
const RECENT_TURNS: u64 = 100;

fn marks_of(turn: &RawJson) -> Vec<Mark> {
    marks::loose(&Gist::of(turn, None).unwrap_or_default())
}

fn is_command(prompt: &str) -> bool {
    prompt
        .split_whitespace()
        .next()
        .and_then(|word| word.strip_prefix('/'))
        .is_some_and(|name| !name.contains(['/', '.']))
}

/// The events' turns that the thread lacks. It moves `file.matched` past those that it has.
pub(super) async fn unimported(
    keep: &Threadkeep,
    scope: Scope<'_>,
    thread: &ThreadContext,
    file: &mut FileTrail,
    events: &[Event],
) -> Result<Vec<RawJson>> {
    let is_recent = thread.last_seq < file.seq + RECENT_TURNS;
    let recent = file.seq.saturating_sub(RECENT_TURNS);
    let after = |event: &Event| match event.happening {
        _ if file.is_after(event) => Some(file.matched.min(recent)),
        Happening::Tool(_) | Happening::Answer(_) if is_recent => Some(recent),
        _ => None,
    };
    let mut imported = Vec::new();
    if let Some(after) = events.iter().filter_map(after).min() {
        let mut walk = walk(keep.backend(), scope, thread.thread_id, false).await?;
        walk.restart(Order::OldestFirst, Some(after + 1));
        while let Some(turn) = walk.next().await?.filter(|turn| turn.seq() <= file.seq) {
            imported.extend(marks_of(&turn.json()?).into_iter().map(|mark| (turn.seq(), mark)));
        }
    }
    let mut turns = Vec::new();
    for event in events {
        let is_late = file.is_after(event);
        // An import leaves some of the editor's commands out, and their place has passed.
        let is_command = matches!(&event.happening, Happening::Prompt(text) if is_command(text));
        if is_late && is_command && file.matched < file.seq {
            continue;
        }
        // An answer is in the transcript a moment before its hook runs.
        let is_last = |seq| {
            seq == thread.last_seq
                && turns.is_empty()
                && matches!(event.happening, Happening::Answer(_))
        };
        let just_written = imported.last().map(|(seq, _)| *seq).filter(|seq| is_last(*seq));
        for turn in event.turns() {
            let mark = marks_of(&turn).first().copied();
            let is_it = |(seq, known): &&(u64, Mark)| {
                Some(*known) == mark
                    && (known.is_of_id()
                        || (*seq > file.matched && (is_late || Some(*seq) == just_written)))
            };
            match imported.iter().find(is_it) {
                Some((seq, _)) => file.matched = file.matched.max(*seq),
                None => turns.push(turn),
            }
        }
    }
    Ok(turns)
}
