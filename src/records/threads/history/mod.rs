//! Builds a history that a provider accepts, from whatever a thread holds.
//!
//! Stored turns pass through these steps, and storage is never changed:
//!
//! 1. [`reading`] gets the turns that are not [`known`], and has [`parse`] read each, in any of the [`dialects`], as [`Message`]s.
//! 2. [`convert`] keeps of each what the wanted format can hold.
//! 3. [`group`] forms units that stay or go together, and [`calls`] repairs them.
//! 4. [`select`] takes the units from the [`start`] that fits the budget, with the [`thinking`] that
//!    is good there, or has [`shorten`] cut those that must stay.
//! 5. The format's writer writes them out, and adds no tokens in doing so.

mod call_ids;
mod calls;
mod convert;
mod dialects;
mod extra;
mod gather;
mod group;
mod hosted;
mod known;
mod message;
mod omitted;
pub(super) mod parse;
mod plan;
mod reading;
mod select;
mod shorten;
mod start;
mod text;
mod thinking;
mod transcript;
mod turn;
mod types;
mod window;

pub(super) use self::dialects::ALL as DIALECTS;
pub(crate) use self::dialects::responses::{id_prefix, is_linked_by_id};
pub use self::dialects::{Dialect, HistoryFormat};
pub(super) use self::message::{Message, Role};
pub(super) use self::plan::Plan;
pub(super) use self::reading::{Fetched, Reading};
pub(crate) use self::transcript::get_transcript;
pub use self::types::{BuildHistory, History, HistoryOptions, Omitted, Repair, RepairKind};
use super::place::Place;
use crate::storage::backend::Backend;
use crate::{Caller, Result};

pub(crate) async fn build_conversation_history(
    keep: &Backend,
    caller: &Caller,
    request: BuildHistory,
) -> Result<History> {
    history_within(keep, caller, request, None).await
}

/// As `build_conversation_history`. Unless the request names a budget, the whole reply as JSON
/// is kept within `reply_limit` tokens.
pub(crate) async fn history_within(
    keep: &Backend,
    caller: &Caller,
    request: BuildHistory,
    reply_limit: Option<usize>,
) -> Result<History> {
    let place = Place::new(keep, caller.reading(&request.user_id)?, request.continuation_id);
    let options = HistoryOptions {
        max_tokens: request.max_tokens,
        format: request.format,
        from_seq: request.from_seq,
    };
    let reading = Reading::new(place, Plan::new(options, reply_limit, "max_tokens")?);
    let fetched = reading.fetch(place, !request.peek).await?;
    reading.complete(place, fetched).await
}

/// One turn by itself, with no repairs.
pub(super) fn responses_items(turn: &super::record::Record) -> Result<Vec<crate::RawJson>> {
    let format = Some(HistoryFormat::OpenaiResponses);
    let plan = Plan::new(HistoryOptions { format, ..HistoryOptions::default() }, None, "")?;
    let mut messages = turn::Turn::read(turn)?.messages;
    call_ids::supply(&mut messages);
    convert::messages(&mut messages, plan, &mut Vec::new());
    Ok(messages.iter().flat_map(dialects::responses::items).collect())
}
