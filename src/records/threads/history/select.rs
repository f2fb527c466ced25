//! Chooses the units that a budget has room for.

use super::dialects::writer::Writer;
use super::group::Unit;
use super::message::{Link, Part};
use super::start::{self, Scale};
use super::thinking::{self, Past};
use super::{Repair, RepairKind, shorten};

/// The units to choose from, in the order in which they would be shown.
pub(super) struct Candidates {
    pub units: Vec<Unit>,
    pub writer: &'static Writer,
    /// How many of them, from the first, are the system turns that the thread starts with.
    pub lead: usize,
    /// The places in `units` of the summary and the latest human turn.
    pub summary: Option<usize>,
    pub question: Option<usize>,
    /// The place from which `units` run unbroken to the thread's end.
    pub tail: usize,
    /// Those of the two that a history does without if it has that whole run.
    pub spare: Vec<usize>,
    pub past: Past,
}

#[derive(Default)]
pub(super) struct Choice {
    pub units: Vec<Unit>,
    pub tokens: usize,
    /// The first turn of the unbroken run at the end, if there is one.
    pub from_seq: Option<u64>,
    /// That run starts with the oldest candidate.
    pub is_whole: bool,
    /// Older turns than the candidates might change the choice.
    pub wants_more: bool,
    /// The turns of the units that were not taken.
    pub passed: Vec<u64>,
    /// Turns that ought to stay, and for which there was no room at all.
    pub squeezed_out: Vec<u64>,
}

impl Candidates {
    pub fn choose(self, budget: usize, from_seq: Option<u64>) -> Choice {
        let scale = Scale::new(&self, budget);
        let Some(fit) = scale.now().fit(from_seq) else {
            return self.squeeze(budget);
        };
        let kept = thinking::kept(&scale, fit, from_seq);
        // The leading turns may have been read as pins, and still be part of the run.
        let is_all = fit.start == self.tail
            && self.past.edge_since == Some(0)
            && self.summary.is_none()
            && self.units.get(fit.start).is_some_and(|first| !first.has(&Link::Opens));
        let first = if is_all { 0 } else { fit.start };
        let mut choice = Choice {
            tokens: scale.now().cost(fit.start) + kept.tokens,
            from_seq: self.units.get(first).map(Unit::start),
            is_whole: fit.start == self.tail,
            wants_more: (fit.is_provisional || kept.wants_more) && self.past.edge_since.is_none(),
            units: Vec::with_capacity(self.units.len()),
            ..Choice::default()
        };
        let ahead: Vec<usize> =
            scale.now().shown(fit.start).take_while(|place| *place < fit.start).collect();
        for (place, mut unit) in self.units.into_iter().enumerate() {
            if place < fit.start && !ahead.contains(&place) {
                choice.passed.append(&mut unit.seqs);
                continue;
            }
            if place < kept.from {
                thinking::remove(&mut unit);
            }
            choice.units.push(unit);
        }
        add_placeholder(&mut choice.units, self.writer);
        choice
    }

    /// For a budget that cannot hold the pinned units and the newest one whole.
    fn squeeze(mut self, budget: usize) -> Choice {
        let last = self.units.len().checked_sub(1).filter(|last| *last >= self.tail);
        if let Some(unit) = last.map(|last| &mut self.units[last]) {
            thinking::remove(unit);
            summary_as_text(unit);
        }
        let hard: Vec<usize> = (0..self.lead).chain(self.question).collect();
        let newest = last.filter(|newest| !hard.contains(newest));
        let hard_cost: usize =
            hard.iter().map(|place| self.writer.cost_of(&self.units[*place])).sum();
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
            Some((self.cut(&places, whole, budget, flatten)?, places))
        });
        let (mut units, places) = attempts.next().unwrap_or_default();
        add_placeholder(&mut units, self.writer);
        let missing =
            hard.iter().chain(&newest).chain(&self.summary).filter(|place| !places.contains(place));
        let passed = self.units.iter().enumerate().filter(|(place, _)| !places.contains(place));
        let is_whole = last.is_none_or(|last| last == self.tail);
        Choice {
            squeezed_out: missing.map(|place| self.units[*place].start()).collect(),
            passed: passed.flat_map(|(_, unit)| unit.seqs.clone()).collect(),
            tokens: units.iter().map(|unit| self.writer.cost_of(unit)).sum(),
            from_seq: last
                .filter(|last| places.contains(last))
                .map(|last| self.units[last].start()),
            is_whole,
            wants_more: is_whole && self.past.edge_since.is_none(),
            units,
        }
    }

    /// The units at `places`, all but those in `whole` cut so that together they fit.
    fn cut(
        &self,
        places: &[usize],
        whole: &[usize],
        budget: usize,
        flatten: bool,
    ) -> Option<Vec<Unit>> {
        let placeholder =
            start::placeholder(places.iter().map(|place| &self.units[*place]), self.writer.opening);
        let kept = places.iter().filter(|place| whole.contains(place));
        let spent: usize = kept.map(|place| self.writer.cost_of(&self.units[*place])).sum();
        let room =
            budget.checked_sub(spent + placeholder.map_or(0, |(message, _)| message.count()))?;
        let loose = places.iter().filter(|place| !whole.contains(place));
        let loose: Vec<&Unit> = loose.map(|place| &self.units[*place]).collect();
        let flat: Vec<Unit> =
            loose.iter().filter(|_| flatten).map(|unit| shorten::flattened(unit)).collect();
        let loose = if flatten { flat.iter().collect() } else { loose };
        let mut cut = shorten::to_fit(&loose, room, self.writer)?.into_iter();
        let unit = |place: &usize| {
            if whole.contains(place) { Some(self.units[*place].clone()) } else { cut.next() }
        };
        places.iter().map(unit).collect()
    }
}

/// A provider's own summary can neither be cut nor follow the question, but its text can.
fn summary_as_text(unit: &mut Unit) {
    for message in unit.messages.iter_mut().filter(|message| message.has(&Link::Opens)) {
        if let Some(Part::Native(summary)) = message.parts.first() {
            message.edit()[0] = Part::text(&summary.text);
            unit.repairs.push(Repair::new(RepairKind::Shortened, message.seq, None));
        }
    }
}

fn add_placeholder(units: &mut Vec<Unit>, writer: &Writer) {
    if let Some((message, seq)) = start::placeholder(units.iter(), writer.opening) {
        let mut placeholder = Unit::of(message);
        placeholder.repairs.push(Repair::new(RepairKind::PlaceholderUser, seq, None));
        units.insert(units.iter().take_while(|unit| unit.role().instructs()).count(), placeholder);
    }
}
