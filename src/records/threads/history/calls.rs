//! Makes calls and results match: gives calls ids that a provider takes, and each call one result.

use std::collections::{HashMap, HashSet};

use super::group::Unit;
use super::message::{Message, Role};
use super::{HistoryFormat, Repair, RepairKind, convert};
use crate::base::hash::digest;
use crate::records::threads::Dialect;

const NO_RESULT: &str = "Error: no result was recorded for this call.";

/// One call, while results are being matched to it.
struct Made {
    seq: u64,
    stored: String,
    /// An id that every provider takes, and that is the same in every history of the thread.
    alias: String,
    shown: String,
    native: bool,
    unit: usize,
    answered: bool,
}

/// Joins calls that were made together, and puts each result with the latest call that it answers.
pub(super) fn pair(
    mut steps: Vec<Unit>,
    format: HistoryFormat,
    left_out: &mut Vec<Repair>,
) -> Vec<Unit> {
    let mut made = name(&mut steps, format);
    let mut units: Vec<Unit> = Vec::new();
    // For each id that a result may give, the calls that it could answer.
    let mut waiting: HashMap<String, Vec<usize>> = HashMap::new();
    let mut lowered = HashSet::new();
    let (mut seen, mut open) = (0, false);
    for mut step in steps {
        if step.role() == Role::Tool {
            let Some(mut result) = step.messages.pop() else { continue };
            let named = std::mem::take(&mut result.answer.call_id);
            let mut callers = std::iter::from_fn(|| waiting.get_mut(&named)?.pop());
            let Some(index) = callers.find(|index| !made[*index].answered) else {
                left_out.push(Repair::new(RepairKind::OrphanedResult, result.seq, Some(&named)));
                continue;
            };
            let call = &mut made[index];
            let moved = call.unit + 1 < units.len();
            let repair = Repair::new(RepairKind::MovedResult, result.seq, Some(&call.stored));
            units[call.unit].repairs.extend(moved.then_some(repair));
            lowered.extend((call.native != result.answer.native.is_some()).then_some(call.unit));
            result.answer.call_id.clone_from(&call.shown);
            units[call.unit].add(result);
            (call.answered, open) = (true, open && moved);
            continue;
        }
        // Outside Chat, one response may be stored as several turns with a call each.
        let count = step.messages.iter().flat_map(Message::calls).count();
        let splits =
            count > 0 && step.messages.iter().all(|message| message.dialect != Dialect::OpenaiChat);
        match units.last_mut() {
            Some(unit) if open && splits => unit.absorb(step),
            _ => units.push(step),
        }
        open = splits;
        for (index, call) in made.iter_mut().enumerate().skip(seen).take(count) {
            call.unit = units.len() - 1;
            // A caller may answer under the id that a history showed in place of the stored one.
            for id in [&call.alias, &call.stored] {
                waiting.entry(id.clone()).or_default().push(index);
            }
        }
        seen += count;
    }

    let count = units.len();
    for call in made {
        let (unit, repair) =
            (&mut units[call.unit], |kind| Repair::new(kind, call.seq, Some(&call.stored)));
        let renamed = call.shown != call.stored;
        let moved_past = !call.answered && call.unit + 1 < count;
        unit.repairs.extend(renamed.then(|| repair(RepairKind::RenamedCall)));
        lowered.extend((renamed || (moved_past && call.native)).then_some(call.unit));
        if moved_past {
            unit.repairs.push(repair(RepairKind::SyntheticResult));
            let mut result = Message::made_up(Role::Tool, NO_RESULT);
            (result.answer.call_id, result.answer.is_error) = (call.shown, true);
            unit.add(result);
        } else if !call.answered {
            unit.pending.push(call.shown);
        }
    }
    // Only Responses has kinds of call that need their own kind of result, and hold their own id.
    if format == HistoryFormat::OpenaiResponses {
        lowered.into_iter().for_each(|unit| units[unit].lower());
    }
    units
}

/// Lists the calls in order, and replaces ids that are repeated or that the provider would refuse.
fn name(steps: &mut [Unit], format: HistoryFormat) -> Vec<Made> {
    let (mut made, mut used) = (Vec::new(), HashSet::new());
    // From the newest, so that a call which is still to be answered keeps its id.
    for message in steps.iter_mut().flat_map(|step| &mut step.messages).rev() {
        let seq = message.seq;
        for (place, call) in (0_u64..).zip(message.calls_mut().rev()) {
            let stored = call.id.clone();
            let alias_of = |id: &str| {
                let hash = digest(&[id.as_bytes(), &seq.to_be_bytes(), &place.to_be_bytes()]);
                format!("call_{:032x}", u128::from_be_bytes(hash))
            };
            while format != HistoryFormat::Text
                && !(acceptable(&call.id, format) && used.insert(call.id.clone()))
            {
                call.id = alias_of(&call.id);
            }
            let (alias, shown, native) =
                (alias_of(&stored), call.id.clone(), call.native.is_some());
            made.push(Made { seq, stored, alias, shown, native, unit: 0, answered: false });
        }
    }
    made.reverse();
    made
}

fn acceptable(id: &str, format: HistoryFormat) -> bool {
    match format {
        HistoryFormat::OpenaiChat => id.len() <= 40,
        HistoryFormat::OpenaiResponses => id.len() <= 64,
        _ => id.chars().all(convert::is_identifier_char),
    }
}
