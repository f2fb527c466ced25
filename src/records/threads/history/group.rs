//! Forms the units that stay or go together.

use super::dialects::writer::Writer;
use super::message::{Link, Message, Role};
use super::{Repair, RepairKind, calls, hosted};

/// One message, or a model's reasoning and calls with their results.
#[derive(Debug, Clone, Default)]
pub(super) struct Unit {
    pub messages: Vec<Message>,
    /// The turns that it shows, in the order in which they were added.
    pub seqs: Vec<u64>,
    pub repairs: Vec<Repair>,
    /// The ids of its calls that have no result yet.
    pub pending: Vec<String>,
    /// The latest turn after it that has changed how it is shown, or 0.
    pub changed_at: u64,
}

impl Unit {
    pub fn of(message: Message) -> Self {
        let seqs = Vec::from_iter((message.seq > 0).then_some(message.seq));
        Self { messages: vec![message], seqs, ..Self::default() }
    }

    pub fn add(&mut self, message: Message) {
        self.seqs.extend((message.seq > 0).then_some(message.seq));
        self.messages.push(message);
    }

    pub fn remove(&mut self, at: usize) -> Message {
        let message = self.messages.remove(at);
        if let Some(at) = self.seqs.iter().position(|seq| *seq == message.seq) {
            self.seqs.remove(at);
        }
        message
    }

    /// Adds a unit that follows this one.
    pub fn absorb(&mut self, later: Self) {
        later.messages.into_iter().for_each(|message| self.add(message));
        self.repairs.extend(later.repairs);
        self.pending.extend(later.pending);
        self.changed_at = self.changed_at.max(later.changed_at);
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

    pub fn has(&self, link: &Link) -> bool {
        self.messages.iter().any(|message| message.has(link))
    }

    /// Has its calls and results written from their names and texts, which can be edited.
    pub fn lower(&mut self) {
        for message in &mut self.messages {
            message.answer.exact = None;
            message.calls_mut().for_each(|call| call.exact = None);
        }
    }
}

/// Groups messages, which are in the order of their turns.
pub(super) fn units(
    mut messages: Vec<Message>,
    writer: &Writer,
    left_out: &mut Vec<Repair>,
) -> Vec<Unit> {
    (writer.prepare)(&mut messages, left_out);
    hosted::drop_orphans(&mut messages, left_out);
    let steps = steps(messages, left_out);
    hosted::join(calls::pair(steps, writer, left_out))
}

/// The messages as they are shown: unit by unit, but a late result where it was added.
pub(super) fn in_order(units: &[Unit]) -> Vec<&Message> {
    let all = units.iter().flat_map(|unit| &unit.messages);
    let (late, mut shown): (Vec<&Message>, Vec<&Message>) =
        all.partition(|message| message.answer.late);
    for result in late {
        let is_later =
            |message: &&Message| (message.seq, message.place) > (result.seq, result.place);
        shown.insert(shown.iter().position(is_later).unwrap_or(shown.len()), result);
    }
    shown
}

/// Joins reasoning to the output that follows it, and drops reasoning that nothing follows.
fn steps(messages: Vec<Message>, left_out: &mut Vec<Repair>) -> Vec<Unit> {
    let mut steps: Vec<Unit> = Vec::with_capacity(messages.len());
    for message in messages {
        let joins = |step: &Unit| {
            let Some(last) = step.messages.last() else { return false };
            // Anthropic's reasoning is inside its message; OpenAI's covers the items after it.
            let same_response = message.dialect.reader().shares_reasoning
                && step.has_reasoning()
                && !message.has_reasoning();
            message.role == Role::Assistant
                && message.seq - last.seq <= 1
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
        let reasoned = step.has_reasoning();
        step.messages.iter_mut().for_each(|message| message.reasoned = reasoned);
    }
    steps.retain(|step| !step.messages.is_empty());
    steps
}
