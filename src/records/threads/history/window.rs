//! The turns that a script read for a history, and the way from them to the result.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::group::{self, Unit};
use super::message::{Message, Role};
use super::select::Candidates;
use super::{History, HistoryFormat, Plan, Repair, RepairKind, convert, parse, render};
use crate::base::json::Object;
use crate::base::limits;
use crate::records::threads::archive::Manifest;
use crate::records::threads::get::read_summary;
use crate::records::threads::record::{self, Record};
use crate::records::threads::state::State;
use crate::storage::store::{Call, Values};
use crate::{Error, Result};

const SUMMARY_HEADING: &str = "Summary of the conversation so far:\n";

/// What `window` in `lua/read.lua` returns.
#[derive(Debug)]
pub(in crate::records::threads) struct Window {
    pub(super) state: State,
    /// A larger budget would read no more.
    pub(super) exhausted: bool,
    pub(super) summary: Option<String>,
    pub(super) files: Vec<String>,
    /// The pinned turns before `turns`.
    pub(super) pins: Vec<Record>,
    /// The newest turns, oldest first.
    pub(super) turns: Vec<Record>,
    /// If older turns are wanted, and are in the archive.
    pub(super) manifest: Option<Manifest>,
    /// Those could not be read.
    pub(super) cut_short: bool,
}

pub(super) struct Built {
    pub history: History,
    /// Older turns than those in the window might have fitted.
    pub wants_more: bool,
}

impl Window {
    /// Adds the arguments of the script's `window`.
    pub fn ask(call: Call, budget: Option<u64>) -> Call {
        call.optional(budget).number(limits::HISTORY_BYTES).number(limits::FILES)
    }

    pub fn read(values: &mut Values) -> Result<Self> {
        let mut values = values.list()?;
        let text = |path: bytes::Bytes| String::from_utf8_lossy(&path).into_owned();
        let mut window = Self {
            state: State::decode(values.bytes()?)?,
            exhausted: values.int()? == 1,
            summary: read_summary(values.optional()?)?,
            files: values.strings()?.into_iter().map(text).collect(),
            pins: Record::decode_all(values.strings()?)?,
            turns: Record::decode_all(values.strings()?)?,
            manifest: Manifest::read(&mut values)?,
            cut_short: false,
        };
        window.turns.reverse();
        Ok(window)
    }

    pub(super) fn length(&self) -> usize {
        let summary = self.summary.as_ref().map_or(0, String::len);
        record::total_length(&self.pins) + record::total_length(&self.turns) + summary
    }

    pub(super) fn tokens(&self) -> u64 {
        self.turns.iter().map(|turn| turn.header.tokens as u64).sum()
    }

    pub(super) fn build(&self, plan: Plan) -> Result<Built> {
        let mut files = self.files.iter().cloned().collect();
        let (candidates, left_out) = self.candidates(plan, &mut files)?;
        let budget = plan.budget.and_then(|budget| budget.try_into().ok());
        let choice = candidates.choose(budget.unwrap_or(usize::MAX), plan.from_seq);

        let from_seq = choice.from_seq.unwrap_or(self.state.last + 1);
        // What was left out just before the run counts too, if the budget is not the reason.
        let since = if choice.reached_edge { self.state.summary + 1 } else { from_seq };
        let mut repairs: Vec<Repair> =
            left_out.into_iter().filter(|repair| repair.seq >= since).collect();
        repairs.extend(choice.units.iter().flat_map(|unit| unit.repairs.iter().cloned()));
        let squeezed_out = choice.squeezed_out.iter();
        repairs.extend(squeezed_out.map(|seq| Repair::new(RepairKind::Shortened, *seq, None)));
        let starved = self.cut_short && choice.reached_edge;
        repairs
            .extend(starved.then(|| Repair::new(RepairKind::ArchiveUnavailable, from_seq, None)));
        repairs.sort_by_key(|repair| (repair.seq, repair.kind as u8));
        repairs.dedup();
        let shown: HashSet<_> = choice.units.iter().flat_map(|unit| &unit.seqs).collect();
        let mut history = History {
            tokens: choice.tokens as u64,
            from_seq,
            last_seq: self.state.last,
            omitted_turns: self.state.last.saturating_sub(self.state.removals + shown.len() as u64),
            files: files.into_iter().take(limits::FILES).collect(),
            repairs,
            pending_tool_calls: choice.units.iter().flat_map(|unit| unit.pending.clone()).collect(),
            ..History::default()
        };
        render::into(&mut history, &choice.units, plan.format);
        Ok(Built { history, wants_more: choice.reached_edge })
    }

    /// Also adds to `files` the paths of the turns that the cap has passed.
    fn candidates(
        &self,
        plan: Plan,
        files: &mut IndexSet<String>,
    ) -> Result<(Candidates, Vec<Repair>)> {
        let (state, format) = (&self.state, plan.format);
        let (mut units, mut pinned_paths) = (Vec::new(), Vec::new());
        for pin in self.pins.iter().rev() {
            let (messages, paths) = read_turn(pin, plan)?;
            // The calls that a question's turn also answered are out of reach.
            let own_words = messages.into_iter().filter(|message| message.role != Role::Tool);
            units.splice(0..0, own_words.map(Unit::of));
            pinned_paths.extend(paths.into_iter().filter(|_| pin.seq < state.first));
        }

        // Output whose reasoning is out of reach goes with it.
        let cut_off = |turn: &&Record| turn.follows_reasoning && format.speaks(turn.header.dialect);
        let cut_off = self.turns.iter().take_while(cut_off);
        let mut left_out: Vec<_> = cut_off
            .map(|turn| Repair::new(RepairKind::OrphanedReasoning, turn.seq, None))
            .collect();
        let (mut messages, mut archived_paths) = (Vec::new(), Vec::new());
        for turn in &self.turns[left_out.len()..] {
            let (own, paths) = read_turn(turn, plan)?;
            messages.extend(own);
            archived_paths.extend((turn.seq < state.first).then_some(paths));
        }
        files.extend(archived_paths.into_iter().rev().flatten().chain(pinned_paths));
        let (grouped, orphans) = group::units(messages, format);
        left_out.extend(orphans);

        let is_lead = |unit: &Unit| (1..=state.lead).contains(&unit.start());
        let is_question = |unit: &Unit| {
            unit.start() == state.human && unit.messages.iter().any(|message| message.human)
        };
        let summarised = |unit: &Unit| {
            unit.pending.is_empty() && unit.seqs.iter().all(|seq| *seq <= state.summary)
        };
        let mut run = Vec::new();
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
        if run.is_empty() && state.human <= state.summary {
            units.retain(|unit| !is_question(unit));
        }
        let summary = self.summary.as_ref().map(|summary| {
            let place = units.iter().take_while(|unit| is_lead(unit)).count();
            let message = Message::made_up(Role::User, [SUMMARY_HEADING, summary].concat());
            units.insert(place, Unit::of(message));
            place
        });
        let tail = units.len();
        units.extend(run);
        if format == HistoryFormat::Anthropic {
            group::trim_final_text(&mut units);
        }
        let lead = units.iter().take_while(|unit| is_lead(unit)).count();
        let question = units.iter().position(is_question);
        Ok((Candidates { units, format, lead, summary, question, tail }, left_out))
    }
}

/// What the plan can show of a turn, and the turn's paths.
pub(super) fn read_turn(record: &Record, plan: Plan) -> Result<(Vec<Message>, Vec<String>)> {
    if record.is_deleted() {
        return Ok(Default::default());
    }
    let json = record.json()?;
    let fields = Object::parse(&json).map_err(|_| Error::unreadable("turn"))?;
    let parsed = parse::messages(&fields, record.header.dialect);
    let messages = parsed.map_err(|_| Error::unreadable("turn"))?;
    let counted = (messages.len() == 1 && !record.header.estimated).then_some(record.header.tokens);
    let stamped =
        messages.into_iter().map(|message| Message { seq: record.seq, counted, ..message });
    let converted = stamped.filter_map(|message| convert::message(message, plan));
    Ok((converted.collect(), fields.strings("files").unwrap_or_default()))
}
