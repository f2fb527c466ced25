//! Makes of a window's turns the units that a history chooses from.

use std::sync::Arc;

use indexmap::IndexSet;

use super::group::{self, Unit};
use super::message::{Link, Message, Role};
use super::omitted::Bounds;
use super::select::Candidates;
use super::thinking::Past;
use super::turn::Turn;
use super::window::Window;
use super::{Plan, Repair, RepairKind, call_ids, convert};

const SUMMARY_HEADING: &str = "Summary of the conversation so far:\n";

pub(super) struct Gathered {
    pub candidates: Candidates,
    /// The repairs that left something out, and so belong to no unit.
    pub left_out: Vec<Repair>,
    pub bounds: Bounds,
}

impl Window {
    /// Also adds to `files` the paths of the turns that the cap has passed.
    pub(super) fn gather(&self, plan: Plan, files: &mut IndexSet<String>) -> Gathered {
        let (state, writer) = (&self.state, plan.format.writer());
        let mut messages = self.messages(files);
        // Version 1 took a framework's human turn for something else.
        let human = messages
            .iter()
            .rfind(|message| message.human)
            .map_or(0, |message| message.seq)
            .max(state.human);
        let is_own = |message: &Message, link| writer.speaks(message.dialect) && message.has(link);
        let first_signed = |from| {
            let signed = messages
                .iter()
                .find(|message| message.seq >= from && is_own(message, &Link::Signed));
            signed.map(|message| message.seq)
        };
        let (floor, mut edge_since) = self.floor(plan, human, first_signed);
        // A call that the summary covers is shown with a result that it does not, while it is in reach.
        let (covered, rest) =
            messages.split_at(messages.partition_point(|message| message.seq <= state.summary));
        let lacks_call = state.summary > 0
            && rest.first().is_some_and(|message| message.role == Role::Tool)
            && covered.iter().all(|message| message.role != Role::Assistant);
        edge_since.take_if(|since| *since == 0 && lacks_call);
        let mut bounds = Bounds { summarised: state.summary, floor };
        let edited_at = if plan.keeps_thinking { self.edited_at() } else { u64::MAX };
        let mut past = Past { edited_at, edge_since, has_fixed_budget: plan.reply_limit.is_none() };

        // Output whose reasoning is out of reach goes with it.
        let is_cut_off =
            |turn: &&Arc<Turn>| turn.follows_reasoning && writer.speaks(turn.header.dialect);
        let within = &self.turns[self.turns.partition_point(|turn| turn.seq < floor)..];
        let cut_off = within.iter().take_while(is_cut_off);
        let mut left_out: Vec<_> = cut_off
            .map(|turn| Repair::new(RepairKind::OrphanedReasoning, turn.seq, None))
            .collect();
        let mut start = within.get(left_out.len()).map_or(state.last + 1, |turn| turn.seq);

        let opens = |message: &&mut Message| {
            message.seq >= start.max(state.summary + 1) && is_own(message, &Link::Opens)
        };
        let compacted = messages.iter_mut().rfind(opens).map(|message| {
            let block = message.parts.iter().rposition(|part| part.link() == Some(&Link::Opens));
            if message.edit().drain(..block.unwrap_or(0)).count() > 0 {
                message.losses.push(RepairKind::LeftOut);
            }
            message.seq
        });
        if let Some(seq) = compacted {
            (start, bounds.summarised) = (seq, seq - 1);
            (past.edited_at, past.edge_since) = (past.edited_at.max(seq), Some(0));
        }

        // The calls that a question's turn also answered are out of reach.
        let mut pinned: Vec<_> =
            messages.drain(..messages.partition_point(|message| message.seq < start)).collect();
        pinned.retain(|message| {
            (message.seq <= state.lead || message.seq == human) && message.role != Role::Tool
        });
        call_ids::supply(&mut messages);
        convert::messages(&mut pinned, plan, &mut left_out);
        convert::messages(&mut messages, plan, &mut left_out);
        let grouped = group::units(messages, writer, &mut left_out);

        // Where the thread has earlier turns, a result at the edge has not lost its call: the cap takes both.
        if floor > state.oldest().max(state.summary + 1)
            && within.first().is_some_and(|turn| turn.seq == floor)
        {
            bounds.floor = grouped.first().map_or(floor, Unit::start);
            left_out.retain(|repair| {
                repair.seq > bounds.floor || repair.kind != RepairKind::OrphanedResult
            });
        }
        let candidates = self.arrange(pinned, grouped, human, past, plan);
        Gathered { candidates, left_out, bounds }
    }

    fn messages(&self, files: &mut IndexSet<String>) -> Vec<Message> {
        let (mut messages, mut paths) = (Vec::with_capacity(self.turns.len() + 1), Vec::new());
        let (mut millis, mut asked_at) = (0, None);
        for turn in self.pins.iter().chain(&self.turns) {
            let own = &turn.messages;
            paths.extend(
                (turn.seq < self.state.first && !turn.paths.is_empty()).then_some(&turn.paths),
            );
            // A framework that loops by itself adds all its steps at once, and read one history for them.
            let is_new = turn.header.millis != millis
                || own.iter().any(|message| message.human || message.role.instructs());
            asked_at.take_if(|_| is_new);
            millis = turn.header.millis;
            for mut message in own.iter().cloned() {
                if message.role == Role::Assistant {
                    message.asked_at = *asked_at.get_or_insert(turn.seq - 1);
                }
                messages.push(message);
            }
        }
        files.extend(paths.into_iter().rev().flatten().cloned());
        messages
    }

    /// The thread's last turn when a summary, a deletion or a new cap last changed its earlier ones.
    fn edited_at(&self) -> u64 {
        let marked = self.turns.iter().rfind(|turn| turn.follows_edit);
        if self.state.is_edited() { self.state.last } else { marked.map_or(0, |turn| turn.seq - 1) }
    }

    /// The first turn that the cap lets a history have, and [`Past::edge_since`].
    ///
    /// A start that slid with every turn would cost signed thinking its prefix every time. So where there
    /// is some, each question leaves a quarter of the cap free, and so does each move after that.
    fn floor(
        &self,
        plan: Plan,
        human: u64,
        first_signed: impl Fn(u64) -> Option<u64>,
    ) -> (u64, Option<u64>) {
        let state = &self.state;
        let first_read = self.turns.first().map_or(state.last + 1, |turn| turn.seq);
        let mut needless = state.summary.max(state.lead);
        needless += u64::from(human == needless + 1);
        let full_at = state.cap + state.removals + needless;
        if (plan.budget.is_none() || !state.drops_none()) && state.last > full_at {
            // Most steps are a call and a result, so both numbers are even.
            let (kept, step) = ((state.cap - state.cap / 4) & !1, (state.cap / 4 + 2) & !1);
            // Deleted turns take no room.
            let live: Vec<u64> = self
                .turns
                .iter()
                .rev()
                .filter(|turn| !turn.is_deleted())
                .map(|turn| turn.seq)
                .collect();
            let from_end = |n: u64| match live.get(n as usize) {
                Some(seq) => *seq,
                None => first_read.saturating_sub(n + 1 - live.len() as u64),
            };
            let answers = live.partition_point(|seq| *seq > human) as u64
                + first_read.saturating_sub(human + 1);
            let excess = answers.saturating_sub(state.cap - kept);
            let moved_at = if excess == 0 { human } else { from_end((excess - 1) % step) };
            let count = (answers + kept).saturating_sub(excess.next_multiple_of(step));
            let floor = count.checked_sub(1).map_or(state.last + 1, from_end);
            if let Some(signed) = first_signed(floor) {
                let since = moved_at.max(full_at + 1).max(signed);
                return (floor.max(state.oldest()), (floor >= first_read).then_some(since));
            }
        }
        let floor = if plan.budget.is_none() { first_read } else { state.oldest() };
        (floor, (first_read <= needless + 1).then_some(0))
    }

    /// Puts the pinned units and the summary before the run.
    fn arrange(
        &self,
        pinned: Vec<Message>,
        grouped: Vec<Unit>,
        human: u64,
        past: Past,
        plan: Plan,
    ) -> Candidates {
        let (state, writer) = (&self.state, plan.format.writer());
        let mut units: Vec<Unit> = pinned.into_iter().map(Unit::of).collect();
        let is_lead = |unit: &Unit| (1..=state.lead).contains(&unit.start());
        let is_question = |unit: &Unit| {
            unit.start() == human && unit.messages.iter().any(|message| message.human)
        };
        let summarised = |unit: &Unit| {
            unit.pending.is_empty() && unit.seqs.iter().all(|seq| *seq <= state.summary)
        };
        let mut run = Vec::with_capacity(grouped.len());
        for unit in grouped {
            let pinned = is_lead(&unit) || is_question(&unit);
            // A summary stands after all the leading turns, even those that it does not cover.
            let is_ahead = summarised(&unit) || (self.summary.is_some() && is_lead(&unit));
            match (is_ahead, pinned) {
                (true, false) => {}
                (true, true) if run.is_empty() => units.push(unit),
                _ => run.push(unit),
            }
        }
        // A question that the summary covers stays only while the work on it goes on. Shown last,
        // it would look unanswered.
        if run.is_empty() && human <= state.summary {
            units.retain(|unit| !is_question(unit));
        }
        let summary = self.summary.as_ref().map(|summary| {
            let place = units.iter().take_while(|unit| is_lead(unit)).count();
            let message = Message::made_up(Role::User, [SUMMARY_HEADING, summary].concat());
            units.insert(place, Unit::of(message));
            place
        });
        let (tail, asked) = (units.len(), units.iter().position(is_question));
        // Thinking that was made under the summary alone keeps that prefix.
        let saw_only_summary = |unit: &Unit| {
            summary.is_some()
                && past.edited_at == state.summary
                && unit.messages[0].asked_at == state.summary
        };
        let spare = match run.first() {
            Some(first) if first.has(&Link::Opens) => summary.into_iter().chain(asked).collect(),
            Some(first) if first.has(&Link::Signed) && saw_only_summary(first) => {
                asked.into_iter().collect()
            }
            _ => Vec::new(),
        };
        units.extend(run);
        (writer.arrange)(&mut units);
        let lead = units.iter().take_while(|unit| is_lead(unit)).count();
        let question = units.iter().position(is_question);
        Candidates { units, writer, lead, summary, question, tail, spare, past }
    }
}
