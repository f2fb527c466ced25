//! The turns that were read for a history, and the way from them to the result.

use std::sync::Arc;

use super::gather::Gathered;
use super::turn::Turn;
use super::{History, Omitted, Plan, Repair, RepairKind, group};
use crate::records::threads::state::State;
use crate::storage::store::shared::HISTORY_FILES;

#[derive(Debug)]
pub(super) struct Window {
    pub state: State,
    /// A larger budget would read no more.
    pub exhausted: bool,
    pub summary: Option<String>,
    pub files: Vec<String>,
    /// The pinned turns before `turns`.
    pub pins: Vec<Arc<Turn>>,
    /// The newest turns, oldest first.
    pub turns: Vec<Arc<Turn>>,
    /// Older turns are in the archive, and could not be read.
    pub cut_short: bool,
}

pub(super) struct Built {
    pub history: History,
    /// Older turns than those in the window might have fitted.
    pub wants_more: bool,
}

impl Window {
    /// Those that are pinned stay as pins.
    pub fn drop_first(&mut self, count: usize) {
        self.pins.extend(self.turns.drain(..count).filter(|turn| self.state.is_pinned(turn.seq)));
    }

    /// For a read with no budget, which goes further back by as many turns as were ever deleted.
    pub fn keep_to_cap(&mut self) {
        let mut live = self.turns.iter().enumerate().rev().filter(|(_, turn)| !turn.is_deleted());
        if let Some((excess, _)) = live.nth(self.state.cap as usize) {
            self.drop_first(excess + 1);
        }
    }

    pub fn length(&self) -> usize {
        let turns = self.pins.iter().chain(&self.turns).map(|turn| turn.measure.length);
        turns.sum::<usize>() + self.summary.as_ref().map_or(0, String::len)
    }

    pub fn tokens(&self) -> u64 {
        self.turns.iter().map(|turn| turn.measure.tokens).sum()
    }

    pub fn build(&self, plan: Plan) -> Built {
        let mut files = self.files.iter().cloned().collect();
        let Gathered { candidates, left_out, bounds } = self.gather(plan, &mut files);
        let budget = plan.budget.and_then(|budget| budget.try_into().ok());
        let choice = candidates.choose(budget.unwrap_or(usize::MAX), plan.from_seq);

        let from_seq = choice.from_seq.unwrap_or(self.state.last + 1);
        // What was left out just before the run counts too, if the budget is not the reason.
        let since =
            if choice.is_whole { bounds.floor.max(bounds.summarised + 1) } else { from_seq };
        let ahead = || choice.units.iter().take_while(|unit| unit.start() < since);
        let concerns = |repair: &Repair| {
            let is_loss = matches!(repair.kind, RepairKind::LeftOut | RepairKind::DroppedReasoning);
            repair.seq >= since || (is_loss && ahead().any(|unit| unit.seqs.contains(&repair.seq)))
        };
        let mut repairs: Vec<Repair> = left_out.into_iter().filter(concerns).collect();
        repairs.extend(choice.units.iter().flat_map(|unit| unit.repairs.iter().cloned()));
        let squeezed_out = choice.squeezed_out.iter();
        repairs.extend(squeezed_out.map(|seq| Repair::new(RepairKind::Shortened, *seq, None)));
        let starved = self.cut_short && choice.is_whole;
        repairs
            .extend(starved.then(|| Repair::new(RepairKind::ArchiveUnavailable, from_seq, None)));
        repairs.sort_by_key(|repair| (repair.seq, repair.kind as u8));
        repairs.dedup();
        let omitted = Omitted::count(self, bounds, since, &choice);
        let mut history = History {
            tokens: choice.tokens as u64,
            from_seq,
            last_seq: self.state.last,
            omitted_turns: omitted.total(),
            omitted,
            files: files.into_iter().take(HISTORY_FILES).collect(),
            repairs,
            pending_tool_calls: choice.units.iter().flat_map(|unit| unit.pending.clone()).collect(),
            ..History::default()
        };
        (plan.format.writer().write)(&group::in_order(&choice.units), &mut history);
        Built { history, wants_more: choice.wants_more }
    }
}
