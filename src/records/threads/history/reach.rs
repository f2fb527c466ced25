//! Lengthens a window with turns from the archive.

use super::Window;
use crate::base::limits;
use crate::records::threads::archive::{Folder, Head};
use crate::records::threads::place::Place;
use crate::records::threads::record::{self, Kind, Record};
use crate::{ErrorCode, Result};

impl Window {
    /// Of a cold thread, with no turns yet.
    pub(super) fn of(head: Head) -> Result<Self> {
        Ok(Self {
            pins: head.pins()?,
            state: head.state,
            exhausted: true,
            summary: head.summary,
            files: Vec::new(),
            turns: Vec::new(),
            manifest: Some(head.manifest),
            cut_short: false,
        })
    }

    /// For a read with no budget, which goes further back by as many turns as were ever deleted.
    pub(super) fn keep_to_cap(&mut self) {
        let mut live = self.turns.iter().enumerate().rev().filter(|(_, turn)| !turn.is_deleted());
        let Some((excess, _)) = live.nth(self.state.cap as usize) else { return };
        let is_pinned = |turn: &Record| self.state.is_pinned(turn.seq);
        self.pins.extend(self.turns.drain(..=excess).filter(is_pinned));
    }

    /// Goes on from where `tail` in `lua/read.lua` ran out of turns, by the same rules.
    pub(super) async fn reach_back(&mut self, place: Place<'_>, budget: Option<u64>) -> Result<()> {
        let (Some(manifest), state) = (self.manifest.take(), &self.state) else { return Ok(()) };
        let by_cap = if budget.is_some() {
            0
        } else {
            (state.last + 1).saturating_sub(state.cap + state.removals)
        };
        let floor = state.oldest.max(by_cap).max(state.summary.saturating_sub(31));
        let (mut spent, mut past, mut bytes) = (0, 0, 0);
        let mut enough = |turn: &Record| {
            (spent, bytes) = (spent + turn.header.tokens as u64, bytes + turn.length);
            past +=
                usize::from(budget.is_some_and(|budget| spent > budget) && !turn.is(Kind::Result));
            past == 2 || bytes > limits::HISTORY_BYTES
        };
        let mut older = Vec::new();
        if !self.turns.iter().rev().any(&mut enough) {
            let reading = async {
                let folder = Folder::open(place, state.incarnation()).await?;
                manifest.newest(folder, floor..=state.first - 1, &mut enough).await
            };
            match reading.await {
                Ok(turns) => older = turns,
                // The conversation can go on with what Redis has.
                Err(error) if error.code() == ErrorCode::Unavailable && !self.turns.is_empty() => {
                    self.cut_short = true
                }
                Err(error) => return Err(error),
            }
        }
        self.turns.splice(0..0, older);
        let start = self.turns.first().map_or(state.last + 1, |turn| turn.seq);
        self.pins.retain(|pin| pin.seq < start);
        self.exhausted = self.cut_short
            || start <= floor
            || record::total_length(&self.turns) > limits::HISTORY_BYTES;
        Ok(())
    }
}
