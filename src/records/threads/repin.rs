//! Pins what version 1 did not: further system turns at a thread's start, and LangChain's turns.

use std::sync::LazyLock;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::Order;
use super::batch::{self, Preview};
use super::history::parse;
use super::place::{Place, ROUNDS, contended};
use super::record::{Kind, Record};
use super::walk::{Kept, walk};
use crate::Result;
use crate::base::json::Object;
use crate::storage::store::shared::MOST_LEADING;
use crate::storage::store::{Script, Word, script};

static REPIN: LazyLock<Script> = script!("repin", Maintains, "records/threads": "thread" "repin");

/// How far back a question is looked for.
const RECENT_TURNS: usize = 1_000;

/// For a hot thread. It is no use of it.
pub(super) fn repin(place: Place<'_>) -> BoxFuture<'_, Result<()>> {
    async move {
        for _ in 0..ROUNDS {
            if attempt(place).await? {
                return Ok(());
            }
        }
        Err(contended())
    }
    .boxed()
}

/// False if the thread has been edited meanwhile.
async fn attempt(place: Place<'_>) -> Result<bool> {
    let mut walk = walk(place.keep, place.scope, place.id, false).await?;
    let (state, mut pins, mut preview) =
        (walk.description.state.clone(), Vec::new(), Preview::default());
    for seq in state.lead + 1..=MOST_LEADING.min(state.last) {
        let Some(Kept(turn)) = walk.at(seq).await? else { break };
        let Some(pin) = as_kind(&turn, Kind::System, &mut Preview::default())? else { break };
        pins.push(pin);
    }
    walk.restart(Order::NewestFirst, None);
    for _ in 0..if state.human == 0 { RECENT_TURNS } else { 0 } {
        let Some(Kept(turn)) = walk.next().await? else { break };
        if let Some(question) = as_kind(&turn, Kind::Human, &mut preview)? {
            pins.push(question);
            break;
        }
    }
    if pins.is_empty() {
        return Ok(true);
    }
    let call = place.call(&REPIN).number(state.edits).number(state.removals).arg(preview.encode());
    Ok(place.run(&call.args(pins)).await?.word != Word::Stale)
}

/// The turn as it would be stored today, if it is of that kind.
fn as_kind(turn: &Record, kind: Kind, preview: &mut Preview) -> Result<Option<bytes::Bytes>> {
    let json = turn.json()?;
    let fields = Object::parse(&json).unwrap_or_default();
    let messages = parse::messages(&fields, turn.header.dialect).unwrap_or_default();
    if turn.is_deleted() || batch::kind(&messages) != kind {
        return Ok(None);
    }
    preview.consider(&messages);
    let mut bytes = turn.packed().to_vec();
    bytes[1] = kind as u8;
    Ok(Some(bytes.into()))
}
