//! Forms the units that stay or go together, and makes calls and results match.

use std::collections::{HashMap, HashSet};

use super::message::{Message, Part, Role};
use super::{HistoryFormat, Repair, RepairKind, convert};
use crate::operation::digest;
use crate::threads::Dialect;

const NO_RESULT: &str = "Error: no result was recorded for this call.";

/// One message, or a model's reasoning and calls with their results.
#[derive(Debug, Clone, Default)]
pub(super) struct Unit {
    pub messages: Vec<Message>,
    /// The turns that it shows, in the order in which they were added.
    pub seqs: Vec<u64>,
    pub repairs: Vec<Repair>,
    /// The ids of its calls that have no result yet.
    pub pending: Vec<String>,
}

impl Unit {
    pub fn of(message: Message) -> Self {
        let mut unit = Self::default();
        unit.add(message);
        unit
    }

    fn add(&mut self, message: Message) {
        self.seqs.extend((message.seq > 0).then_some(message.seq));
        self.pending.extend(message.calls().map(|call| call.id.clone()));
        self.messages.push(message);
    }

    /// The first turn that it shows; 0 if it was made up.
    pub fn start(&self) -> u64 {
        self.seqs.first().copied().unwrap_or(0)
    }

    pub fn role(&self) -> Role {
        self.messages.first().map_or(Role::User, |message| message.role)
    }

    fn has_reasoning(&self) -> bool {
        self.messages.iter().any(Message::has_reasoning)
    }

    fn has_calls(&self) -> bool {
        self.messages.iter().any(|message| message.calls().next().is_some())
    }

    /// Writes every call and result as a function's. Other kinds cannot be edited or made up.
    pub fn lower(&mut self) {
        for message in &mut self.messages {
            let mut lowered = message.answer.native.take().is_some();
            for call in message.calls_mut() {
                lowered |= call.native.take().is_some();
            }
            message.item.id.take_if(|_| lowered);
        }
    }
}

/// Groups messages, which are in the order of their turns. Also returns the repairs that left
/// something out, and so belong to no unit.
pub(super) fn units(messages: Vec<Message>, format: HistoryFormat) -> (Vec<Unit>, Vec<Repair>) {
    let mut left_out = Vec::new();
    let mut units = pair(steps(messages, &mut left_out), &mut left_out);
    let count = units.len();
    let mut used = HashSet::new();
    // From the newest, so that a call which is still to be answered keeps its id.
    for (index, unit) in units.iter_mut().enumerate().rev() {
        if index + 1 < count {
            answer_pending(unit);
        }
        if format != HistoryFormat::Text {
            rename_calls(unit, format, &mut used);
        }
        if format == HistoryFormat::OpenaiChat {
            convert::unit_for_chat(unit);
        }
    }
    (units, left_out)
}

/// Joins reasoning to the output that follows it, and drops reasoning that nothing follows.
fn steps(messages: Vec<Message>, left_out: &mut Vec<Repair>) -> Vec<Unit> {
    let mut steps: Vec<Unit> = Vec::new();
    for message in messages {
        let joins = |step: &Unit| {
            let Some(last) = step.messages.last() else { return false };
            // Anthropic's reasoning is inside its message; OpenAI's covers the items after it.
            let same_response = message.dialect == Dialect::OpenaiResponses
                && step.has_reasoning()
                && !message.has_reasoning()
                && (!step.has_calls() || message.calls().next().is_some());
            message.role == Role::Assistant
                && last.seq + 1 == message.seq
                && (last.ends_in_reasoning() || same_response)
        };
        match steps.last_mut() {
            Some(step) if joins(step) => step.add(message),
            _ => steps.push(Unit::of(message)),
        }
    }
    for step in &mut steps {
        while let Some(last) = step.messages.last_mut().filter(|last| last.ends_in_reasoning()) {
            left_out.push(Repair::new(RepairKind::OrphanedReasoning, last.seq, None));
            last.edit().pop();
            if last.parts.is_empty() {
                step.messages.pop();
                step.seqs.pop();
            }
        }
        // OpenAI refuses an item that has its id but not its reasoning.
        if !step.has_reasoning() {
            step.messages.iter_mut().for_each(|message| message.item.id = None);
        }
    }
    steps.retain(|step| !step.messages.is_empty());
    steps
}

/// Joins calls that were made together, and puts each result with the latest call that it answers.
fn pair(steps: Vec<Unit>, left_out: &mut Vec<Repair>) -> Vec<Unit> {
    let mut units: Vec<Unit> = Vec::new();
    // For each id that a result may give: the units that wait for it, and the call's own id.
    let mut waiting: HashMap<String, Vec<(usize, String)>> = HashMap::new();
    for mut step in steps {
        if step.role() == Role::Tool {
            let Some(mut result) = step.messages.pop() else { continue };
            let named = result.answer.call_id.clone();
            let mut callers = std::iter::from_fn(|| waiting.get_mut(&named)?.pop());
            let Some((index, id)) = callers.find(|(index, id)| units[*index].pending.contains(id))
            else {
                left_out.push(Repair::new(RepairKind::OrphanedResult, result.seq, Some(&named)));
                continue;
            };
            let moved = index + 1 < units.len();
            let unit = &mut units[index];
            unit.repairs
                .extend(moved.then(|| Repair::new(RepairKind::MovedResult, result.seq, Some(&id))));
            result.answer.call_id = id;
            settle(unit, result);
            continue;
        }
        // Outside Chat, one response may be stored as several turns with a call each.
        let split = |unit: &Unit| {
            unit.messages.last().is_some_and(|last| {
                last.role == Role::Assistant && last.dialect != Dialect::OpenaiChat
            }) && unit.has_calls()
        };
        let joins = split(&step) && units.last().is_some_and(split);
        let index = units.len() - usize::from(joins);
        for message in &step.messages {
            for call in message.calls() {
                // A caller may answer under the id that a history showed in place of the stored one.
                let unusual = !acceptable(&call.id, HistoryFormat::OpenaiChat)
                    || !acceptable(&call.id, HistoryFormat::Anthropic);
                let alias = unusual.then(|| alias(&call.id, message.seq, 0));
                for id in alias.into_iter().chain([call.id.clone()]) {
                    waiting.entry(id).or_default().push((index, call.id.clone()));
                }
            }
        }
        match units.last_mut() {
            Some(unit) if joins => step.messages.into_iter().for_each(|message| unit.add(message)),
            _ => units.push(step),
        }
    }
    units
}

fn settle(unit: &mut Unit, result: Message) {
    let id = &result.answer.call_id;
    if let Some(at) = unit.pending.iter().position(|pending| pending == id) {
        unit.pending.remove(at);
    }
    let native_call = unit
        .messages
        .iter()
        .flat_map(Message::calls)
        .any(|call| call.id == *id && call.native.is_some());
    let mismatched = native_call != result.answer.native.is_some();
    unit.add(result);
    if mismatched {
        unit.lower();
    }
}

/// Gives an error result to each call that the conversation has moved past.
fn answer_pending(unit: &mut Unit) {
    for id in unit.pending.clone() {
        let caller = unit.messages.iter().find(|message| message.calls().any(|call| call.id == id));
        let seq = caller.map_or(0, |message| message.seq);
        unit.repairs.push(Repair::new(RepairKind::SyntheticResult, seq, Some(&id)));
        let mut result = Message::made_up(Role::Tool, NO_RESULT);
        result.answer.call_id = id;
        result.answer.is_error = true;
        settle(unit, result);
    }
}

fn acceptable(id: &str, format: HistoryFormat) -> bool {
    match format {
        HistoryFormat::OpenaiChat => id.len() <= 40,
        HistoryFormat::OpenaiResponses => id.len() <= 64,
        HistoryFormat::Anthropic => id.chars().all(convert::is_identifier_char),
        HistoryFormat::Text => true,
    }
}

/// An id that every provider takes, and that is the same in every history of the thread.
fn alias(id: &str, seq: u64, attempt: u64) -> String {
    let hash = digest(&[id.as_bytes(), &seq.to_be_bytes(), &attempt.to_be_bytes()]);
    format!("call_{:032x}", u128::from_be_bytes(hash))
}

/// Replaces ids that are in `used` already, or that the provider would refuse.
fn rename_calls(unit: &mut Unit, format: HistoryFormat, used: &mut HashSet<String>) {
    // For each stored id, the ids that its calls are shown under, last call first.
    let mut shown: HashMap<String, Vec<String>> = HashMap::new();
    let mut renamed = Vec::new();
    for message in unit.messages.iter_mut().rev() {
        let seq = message.seq;
        for call in message.calls_mut().rev() {
            let stored = call.id.clone();
            let earlier = shown.entry(stored.clone()).or_default();
            let mut attempt = earlier.len() as u64;
            while !acceptable(&call.id, format) || !used.insert(call.id.clone()) {
                call.id = alias(&stored, seq, attempt);
                attempt += 1;
            }
            earlier.push(call.id.clone());
            renamed.extend(
                (call.id != stored)
                    .then(|| Repair::new(RepairKind::RenamedCall, seq, Some(&stored))),
            );
        }
    }
    if renamed.is_empty() {
        return;
    }
    let results = unit.messages.iter_mut().filter(|message| message.role == Role::Tool);
    for id in results.map(|result| &mut result.answer.call_id).chain(&mut unit.pending) {
        if let Some(new) = shown.get_mut(id).and_then(Vec::pop) {
            *id = new;
        }
    }
    unit.repairs.extend(renamed.into_iter().rev());
    unit.lower();
}

/// Anthropic refuses a request whose last message is the assistant's and ends in white space.
pub(super) fn trim_final_text(units: &mut [Unit]) {
    let last = units.iter_mut().rev().find(|unit| !unit.role().instructs());
    let last = last.and_then(|unit| unit.messages.last_mut());
    if let Some(message) = last.filter(|message| message.role == Role::Assistant)
        && let Some(Part::Text(text)) = message.parts.last_mut()
        && text.ends_with(char::is_whitespace)
    {
        text.truncate(text.trim_end().len());
        message.counted = None;
    }
}
