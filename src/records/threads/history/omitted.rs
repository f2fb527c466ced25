//! Says why each turn that a history does not show is missing.

use std::collections::BTreeSet;

use super::Omitted;
use super::select::Choice;
use super::window::Window;

/// The turns at which the reasons change.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    /// The last turn that a summary stands for.
    pub summarised: u64,
    /// The first turn that the cap allows.
    pub floor: u64,
}

impl Omitted {
    /// The budget had room for all turns from `since` on.
    pub(super) fn count(window: &Window, bounds: Bounds, since: u64, choice: &Choice) -> Self {
        let Bounds { summarised, floor } = bounds;
        let by_either = summarised.max(floor - 1);
        let mut counts =
            [summarised, by_either - summarised, window.state.last.saturating_sub(by_either)];
        let mut strike = |seq: u64| {
            let count = &mut counts[usize::from(seq > summarised) + usize::from(seq > by_either)];
            *count = count.saturating_sub(1);
        };
        let shown: BTreeSet<u64> =
            choice.units.iter().flat_map(|unit| &unit.seqs).copied().collect();
        let passed: BTreeSet<u64> =
            choice.passed.iter().copied().filter(|seq| *seq >= since).collect();
        shown.iter().copied().for_each(&mut strike);
        let (mut unseen_removals, mut unconvertible) = (window.state.removals, 0);
        for turn in window.turns.iter().filter(|turn| !shown.contains(&turn.seq)) {
            if turn.is_deleted() {
                unseen_removals = unseen_removals.saturating_sub(1);
                strike(turn.seq);
            } else if turn.seq >= since && turn.seq > by_either && !passed.contains(&turn.seq) {
                unconvertible += 1;
                strike(turn.seq);
            }
        }
        // Which of the turns that were not read have been deleted is not known.
        for count in &mut counts {
            let struck = unseen_removals.min(*count);
            (*count, unseen_removals) = (*count - struck, unseen_removals - struck);
        }
        let [summary, cap, budget] = counts;
        Self { budget, cap, summary, unconvertible }
    }

    pub(super) fn total(self) -> u64 {
        self.budget + self.cap + self.summary + self.unconvertible
    }
}
