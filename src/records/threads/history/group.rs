//! Forms the units that stay or go together.

use super::message::{Message, Part, Role};
use super::{HistoryFormat, Repair, RepairKind, calls, convert, hosted};
use crate::records::threads::Dialect;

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

    pub fn add(&mut self, message: Message) {
        self.seqs.extend((message.seq > 0).then_some(message.seq));
        self.messages.push(message);
    }

    /// Adds a unit that follows this one.
    pub fn absorb(&mut self, later: Self) {
        later.messages.into_iter().for_each(|message| self.add(message));
        self.repairs.extend(later.repairs);
        self.pending.extend(later.pending);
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

    /// Writes OpenAI's other kinds of call and result, which cannot be edited, as a function's.
    pub fn lower(&mut self) {
        for message in
            self.messages.iter_mut().filter(|message| message.dialect != Dialect::Anthropic)
        {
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
pub(super) fn units(mut messages: Vec<Message>, format: HistoryFormat) -> (Vec<Unit>, Vec<Repair>) {
    let mut left_out = Vec::new();
    hosted::drop_orphans(&mut messages, &mut left_out);
    let steps = steps(messages, &mut left_out);
    let mut units = hosted::join(calls::pair(steps, format, &mut left_out));
    if format == HistoryFormat::OpenaiChat {
        units.iter_mut().for_each(convert::unit_for_chat);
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
                && !message.has_reasoning();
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

/// Anthropic refuses a request whose last message is the assistant's and ends in white space.
pub(super) fn trim_final_text(units: &mut [Unit]) {
    let last = units.iter_mut().rev().find(|unit| !unit.role().instructs());
    let last = last.and_then(|unit| unit.messages.last_mut());
    if let Some(message) = last.filter(|message| message.role == Role::Assistant)
        && let Some(Part::Text(text)) = message.parts.last_mut()
        && text.ends_with(char::is_whitespace)
    {
        text.edit(|text| text.truncate(text.trim_end().len()));
        message.counted = None;
    }
}
