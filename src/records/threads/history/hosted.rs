//! Tools that Anthropic runs itself. A use and its result are both in the assistant's messages, and
//! are usually in the same one; a paused turn puts them in two.

use std::collections::{HashMap, HashSet};

use super::group::Unit;
use super::message::{Link, Message, Opaque, Part};
use super::{Repair, RepairKind};

fn link(part: &Part) -> Option<&Link> {
    match part {
        Part::Native(Opaque { link, .. }) => link.as_ref(),
        _ => None,
    }
}

/// Removes each result whose use is not in the same answer to a human turn.
pub(super) fn drop_orphans(messages: &mut Vec<Message>, left_out: &mut Vec<Repair>) {
    let mut used = HashSet::new();
    messages.retain_mut(|message| {
        if message.human {
            used.clear();
        }
        let (seq, before) = (message.seq, message.parts.len());
        message.parts.retain(|part| match link(part) {
            Some(Link::Answers(id)) if !used.contains(id) => {
                left_out.push(Repair::new(RepairKind::OrphanedResult, seq, Some(id)));
                false
            }
            Some(Link::Uses(id)) => {
                used.insert(id.clone());
                true
            }
            _ => true,
        });
        message.counted.take_if(|_| message.parts.len() < before);
        before == 0 || !message.parts.is_empty()
    });
}

/// Makes one unit of everything from a use to its result.
pub(super) fn join(units: Vec<Unit>) -> Vec<Unit> {
    let mut used = HashMap::new();
    let mut joined: Vec<Unit> = Vec::new();
    for unit in units {
        let mut since = u64::MAX;
        for message in &unit.messages {
            for link in message.parts.iter().filter_map(link) {
                match link {
                    Link::Uses(id) => drop(used.insert(id.clone(), message.seq)),
                    Link::Answers(id) => since = since.min(used.get(id).copied().unwrap_or(since)),
                }
            }
        }
        joined.push(unit);
        let first = joined.partition_point(|unit| unit.start() <= since).saturating_sub(1);
        for later in joined.split_off(first + 1) {
            joined[first].absorb(later);
        }
    }
    joined
}

/// A finished answer without the provider's own tool items, which cannot be cut and are often far
/// larger than the text. `None` if it has none, or cannot do without them.
pub(super) fn without_items(unit: &Unit) -> Option<Unit> {
    let is_item = |part: &Part| matches!(part, Part::Native(native) if native.stand_in.is_none());
    let parts = || unit.messages.iter().flat_map(|message| &message.parts);
    let finished = matches!(parts().last(), Some(Part::Text(_)))
        && !parts().any(|part| matches!(part, Part::Call(_)));
    // OpenAI's reasoning must be followed by the very item that followed it.
    let tied = unit.messages.iter().any(Message::ends_in_reasoning);
    if !finished || tied || !parts().any(is_item) {
        return None;
    }
    let mut unit = unit.clone();
    for message in unit.messages.iter_mut().filter(|message| message.parts.iter().any(is_item)) {
        message.edit().retain(|part| !is_item(part));
        unit.repairs.push(Repair::new(RepairKind::Shortened, message.seq, None));
    }
    unit.messages.retain(|message| !message.parts.is_empty());
    Some(unit)
}
