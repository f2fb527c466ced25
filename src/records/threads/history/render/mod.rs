//! Writes units out in a format.

mod anthropic;
mod chat;
pub(super) mod responses;
mod text;

use serde::Serialize;

use super::group::Unit;
use super::message::{Message, Part};
use super::text::Text;
use super::{History, HistoryFormat};
use crate::RawJson;
use crate::base::tokens;

/// What a unit adds to a history's `tokens`.
pub(super) fn cost(unit: &Unit, format: HistoryFormat) -> usize {
    let cost = |message: &Message| match format {
        HistoryFormat::Text => tokens::count(&text::block(message)),
        _ => message.count(),
    };
    unit.messages.iter().map(cost).sum()
}

pub(super) fn into(history: &mut History, units: &[Unit], format: HistoryFormat) {
    let messages = units.iter().flat_map(|unit| &unit.messages);
    match format {
        HistoryFormat::OpenaiChat => history.messages = Some(messages.map(chat::message).collect()),
        HistoryFormat::OpenaiResponses => {
            history.messages = Some(messages.flat_map(responses::items).collect());
        }
        HistoryFormat::Anthropic => {
            history.system = anthropic::system(messages.clone());
            history.messages = Some(anthropic::messages(messages));
        }
        HistoryFormat::Text => history.text = Some(messages.map(text::block).collect()),
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(&'a Text),
    Parts(Vec<RawJson>),
    Fixed(&'static str),
}

/// A message's content: a string if it is one text that was not stored as a list, and otherwise
/// the parts for which `write` has a form. `None` if there are none.
fn content(message: &Message, write: impl Fn(&Part) -> Option<RawJson>) -> Option<Content<'_>> {
    let mut parts = message.parts.iter().filter(|part| !matches!(part, Part::Call(_)));
    if let (Some(Part::Text(text)), None, false) = (parts.next(), parts.next(), message.listed) {
        return Some(Content::Text(text));
    }
    let list: Vec<_> = message.parts.iter().filter_map(write).collect();
    (!list.is_empty()).then_some(Content::Parts(list))
}
