//! The turns of a thread that this process has read before.
//!
//! Each append gives its thread a new random *mark*, and the thread keeps the last few. An edit drops them
//! all. So a thread that still has the mark under which turns were read has only been added to since,
//! whatever was deleted, made again or rolled back.

use std::sync::Arc;

use super::turn::Turn;
use crate::records::threads::place::Place;

pub(super) type Mark = [u8; 8];

pub(super) struct Known {
    pub mark: Mark,
    /// The thread's last turn at that mark.
    pub last: u64,
    /// The turns are all that a read with this budget took.
    pub budget: Option<u64>,
    pub turns: Vec<Arc<Turn>>,
}

impl Known {
    /// Appends only move a window's start forward, so what was enough for a budget still is.
    pub fn find(place: Place<'_>, budget: Option<u64>) -> Option<Arc<Self>> {
        let known: Arc<Self> = place.keep.cache().get(place.id.as_bytes())?;
        (known.budget.is_some() == budget.is_some() && known.budget >= budget).then_some(known)
    }

    pub fn keep(self: Arc<Self>, place: Place<'_>) {
        let weight =
            2 * size_of::<Self>() + self.turns.iter().map(|turn| turn.weight()).sum::<usize>();
        place.keep.cache().put(*place.id.as_bytes(), self, weight);
    }

    /// As `window` in `lua/read.lua` takes it.
    pub fn encode(&self) -> Vec<u8> {
        let first = self.last + 1 - self.turns.len() as u64;
        [self.mark, (first as f64).to_be_bytes(), (self.last as f64).to_be_bytes()].concat()
    }
}
