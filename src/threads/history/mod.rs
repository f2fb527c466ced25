//! Builds a history that a provider accepts, from whatever a thread holds.
//!
//! Stored turns pass through these steps, and storage is never changed:
//!
//! 1. [`parse`] reads each turn, in any dialect, as [`Message`]s.
//! 2. [`convert`] keeps of each what the wanted format can hold.
//! 3. [`group`] forms units that stay or go together, and [`calls`] repairs them.
//! 4. [`select`] takes the units that fit the budget, and has [`shorten`] cut those that must stay.
//! 5. [`render`] writes them out, and adds no tokens in doing so.

mod blocks;
mod calls;
mod convert;
mod group;
mod hosted;
mod message;
pub(super) mod parse;
mod plan;
mod render;
mod select;
mod shorten;
mod types;
mod window;

use std::sync::Arc;

pub(super) use self::message::{Message, Role};
pub(super) use self::plan::Plan;
pub use self::types::{BuildHistory, History, HistoryFormat, HistoryOptions, Repair, RepairKind};
pub(super) use self::window::Window;
use super::place::{Place, accepted};
use crate::store::{Reader, reader};
use crate::{Caller, Result, Threadkeep, cpu};

static HISTORY: Reader = reader!("history", threads: "thread" "read" "history");

impl Threadkeep {
    /// Gives the newest turns that fit a budget, ready to send to a model, and renews the thread.
    pub async fn build_conversation_history(
        &self,
        caller: &Caller,
        request: BuildHistory,
    ) -> Result<History> {
        self.history_within(caller, request, None).await
    }

    /// As `build_conversation_history`. Unless the request names a budget, the whole reply as JSON
    /// is kept within `reply_limit` tokens.
    pub(crate) async fn history_within(
        &self,
        caller: &Caller,
        request: BuildHistory,
        reply_limit: Option<usize>,
    ) -> Result<History> {
        let place = Place::new(self, caller.reading(&request.user_id)?, request.continuation_id);
        let options = HistoryOptions {
            max_tokens: request.max_tokens,
            format: request.format,
            from_seq: request.from_seq,
        };
        let plan = Plan::new(options, reply_limit, "max_tokens")?;
        let window = read(place, plan.budget, !request.peek).await?;
        complete(place, window, plan).await
    }
}

async fn read(place: Place<'_>, budget: Option<u64>, renew: bool) -> Result<Window> {
    let answer = place.read(&HISTORY, renew, |call| Window::ask(call, budget)).await?;
    Window::read(&mut accepted(answer)?.values)
}

/// Builds a history from `window`. The script stops by each turn's stored count, so a format that
/// leaves much out can have room for more than was read; then this reads further back.
pub(super) async fn complete(place: Place<'_>, window: Window, plan: Plan) -> Result<History> {
    let mut window = Arc::new(window);
    loop {
        let source = window.clone();
        let built = cpu::run(window.length(), move || plan.build(&source)).await?;
        if !built.wants_more || window.exhausted {
            return Ok(built.history);
        }
        match read(place, Some(window.tokens().saturating_mul(2)), false).await {
            Ok(longer) => window = Arc::new(longer),
            // A shorter history is still valid, and an append before this has already applied.
            Err(_) => return Ok(built.history),
        }
    }
}
