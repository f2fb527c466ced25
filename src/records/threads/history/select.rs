//! Chooses the units that a budget has room for.

use super::group::Unit;
use super::message::{Message, Role};
use super::{HistoryFormat, Repair, RepairKind, render, shorten};

const PLACEHOLDER: &str = "(continued)";

/// The units to choose from, in the order in which they would be shown.
pub(super) struct Candidates {
    pub units: Vec<Unit>,
    pub format: HistoryFormat,
    /// How many of them, from the first, are the system turns that the thread starts with.
    pub lead: usize,
    /// The places in `units` of the summary and the latest human turn.
    pub summary: Option<usize>,
    pub question: Option<usize>,
    /// The place from which `units` run unbroken to the thread's end.
    pub tail: usize,
}

pub(super) struct Choice {
    pub units: Vec<Unit>,
    pub tokens: usize,
    /// The first turn of the unbroken run at the end, if there is one.
    pub from_seq: Option<u64>,
    /// The run reaches the oldest candidate, so older turns might have been taken too.
    pub reached_edge: bool,
    /// Turns that ought to stay, and for which there was no room at all.
    pub squeezed_out: Vec<u64>,
}

impl Candidates {
    pub fn choose(self, budget: usize, from_seq: Option<u64>) -> Choice {
        let costs: Vec<usize> =
            self.units.iter().map(|unit| render::cost(unit, self.format)).collect();
        let Some(longest) = self.longest_run(&costs, budget) else {
            return self.squeeze(&costs, budget);
        };
        let asked = from_seq.map(|seq| {
            let skipped = self.units[self.tail..].iter().take_while(|unit| unit.start() < seq);
            (self.tail + skipped.count()).min(self.newest().unwrap_or(self.tail))
        });
        let start = match asked {
            None => self.opening_with_user(longest),
            Some(asked) if self.cost_from(&costs, asked) <= budget => asked,
            // Cutting deeper than needed lets the new start last for many turns.
            Some(_) => {
                let cut = self.longest_run(&costs, budget - budget.div_ceil(4));
                let newest =
                    self.newest().filter(|newest| self.cost_from(&costs, *newest) <= budget);
                let cut = self.opening_with_user(cut.or(newest).unwrap_or(longest));
                if self.cost_from(&costs, cut) <= budget { cut } else { longest }
            }
        };
        let tokens = self.cost_from(&costs, start);
        let from_seq = self.units.get(start).map(Unit::start);
        let reached_edge = longest == self.tail && asked.is_none_or(|asked| asked == self.tail);
        let pinned = self.pinned();
        let taken = self.units.into_iter().enumerate();
        let taken = taken.filter(|(place, _)| *place >= start || pinned.contains(place));
        let units = with_placeholder(taken.map(|(_, unit)| unit).collect(), self.format);
        Choice { units, tokens, from_seq, reached_edge, squeezed_out: Vec::new() }
    }

    fn newest(&self) -> Option<usize> {
        self.units.len().checked_sub(1).filter(|newest| *newest >= self.tail)
    }

    fn pinned(&self) -> Vec<usize> {
        (0..self.lead).chain(self.summary).chain(self.question).collect()
    }

    /// The cost of the pinned units and the run from `start`.
    fn cost_from(&self, costs: &[usize], start: usize) -> usize {
        let before = self.pinned().into_iter().filter(|place| *place < start);
        let places = before.chain(start..self.units.len());
        let units = places.clone().map(|place| &self.units[place]);
        places.map(|place| costs[place]).sum::<usize>() + placeholder_cost(units, self.format)
    }

    /// The start of the longest run that fits; `None` if not even the newest unit does.
    fn longest_run(&self, costs: &[usize], budget: usize) -> Option<usize> {
        let newest = self.newest().unwrap_or(self.units.len());
        let pinned = self.pinned();
        let mut spent: usize = pinned.iter().map(|place| costs[*place]).sum();
        let mut start = self.units.len();
        while start > self.tail {
            spent += if pinned.contains(&(start - 1)) { 0 } else { costs[start - 1] };
            if spent > budget {
                break;
            }
            start -= 1;
        }
        // A start that needs a placeholder may not have room for it.
        (start..=newest).find(|start| self.cost_from(costs, *start) <= budget)
    }

    /// Where the budget cuts off a question, leaves out its answer too rather than make one up.
    fn opening_with_user(&self, start: usize) -> usize {
        let opens = self.pinned().iter().all(|place| *place >= start || *place < self.lead);
        match &self.units[start..] {
            [answer, next, ..]
                if self.format == HistoryFormat::Anthropic
                    && opens
                    && start > self.tail
                    && (answer.role(), next.role()) == (Role::Assistant, Role::User) =>
            {
                start + 1
            }
            _ => start,
        }
    }

    /// For a budget that cannot hold the pinned units and the newest one whole.
    fn squeeze(self, costs: &[usize], budget: usize) -> Choice {
        let hard: Vec<usize> = (0..self.lead).chain(self.question).collect();
        let newest = self.newest().filter(|newest| !hard.contains(newest));
        let hard_cost: usize = hard.iter().map(|place| costs[*place]).sum();
        // The pinned turns come first: if they fit whole, only the rest is cut.
        let whole = if hard_cost <= budget { &hard[..] } else { &[] };
        // Each has so many of the leading turns, and these others.
        let first = self.lead.min(1);
        let last_resort =
            (if self.question.is_some() { 0 } else { first }, [self.question, None, None]);
        let plans = [
            (self.lead, [self.question, newest, self.summary]),
            (self.lead, [self.question, newest, None]),
            (self.lead, [self.question, None, self.summary]),
            (self.lead, [self.question, None, None]),
            (first, [self.question, None, None]),
            last_resort,
        ];
        let attempts = plans.into_iter().map(|plan| (plan, false)).chain([(last_resort, true)]);
        let mut attempts = attempts.filter_map(|((lead, others), flatten)| {
            let mut places: Vec<usize> = (0..lead).chain(others.into_iter().flatten()).collect();
            places.sort_unstable();
            Some((self.cut(&places, whole, costs, budget, flatten)?, places))
        });
        let (units, places) = attempts.next().unwrap_or_default();
        let units = with_placeholder(units, self.format);
        let shown = self.newest().filter(|newest| places.contains(newest));
        let missing =
            hard.iter().chain(&newest).chain(&self.summary).filter(|place| !places.contains(place));
        Choice {
            squeezed_out: missing.map(|place| self.units[*place].start()).collect(),
            tokens: units.iter().map(|unit| render::cost(unit, self.format)).sum(),
            from_seq: shown.map(|newest| self.units[newest].start()),
            reached_edge: self.newest().is_none_or(|newest| newest == self.tail),
            units,
        }
    }

    /// The units at `places`, all but those in `whole` cut so that together they fit.
    fn cut(
        &self,
        places: &[usize],
        whole: &[usize],
        costs: &[usize],
        budget: usize,
        flatten: bool,
    ) -> Option<Vec<Unit>> {
        let units = places.iter().map(|place| &self.units[*place]);
        let kept = places.iter().filter(|place| whole.contains(place)).map(|place| costs[*place]);
        let room =
            budget.checked_sub(kept.sum::<usize>() + placeholder_cost(units, self.format))?;
        let loose = places.iter().filter(|place| !whole.contains(place));
        let loose: Vec<&Unit> = loose.map(|place| &self.units[*place]).collect();
        let flat: Vec<Unit> =
            loose.iter().filter(|_| flatten).map(|unit| shorten::flattened(unit)).collect();
        let loose = if flatten { flat.iter().collect() } else { loose };
        let mut cut = shorten::to_fit(&loose, room, self.format)?.into_iter();
        let unit = |place: &usize| {
            if whole.contains(place) { Some(self.units[*place].clone()) } else { cut.next() }
        };
        places.iter().map(unit).collect()
    }
}

/// The turn before which a placeholder must stand: Anthropic needs the user to speak first.
fn needs_placeholder<'a>(
    mut units: impl Iterator<Item = &'a Unit>,
    format: HistoryFormat,
) -> Option<u64> {
    let first = units.find(|unit| !unit.role().instructs())?;
    (format == HistoryFormat::Anthropic && first.role() == Role::Assistant).then(|| first.start())
}

fn placeholder_cost<'a>(units: impl Iterator<Item = &'a Unit>, format: HistoryFormat) -> usize {
    needs_placeholder(units, format)
        .map_or(0, |_| Message::made_up(Role::User, PLACEHOLDER).count())
}

fn with_placeholder(mut units: Vec<Unit>, format: HistoryFormat) -> Vec<Unit> {
    if let Some(seq) = needs_placeholder(units.iter(), format) {
        let mut placeholder = Unit::of(Message::made_up(Role::User, PLACEHOLDER));
        placeholder.repairs.push(Repair::new(RepairKind::PlaceholderUser, seq, None));
        units.insert(0, placeholder);
    }
    units
}
