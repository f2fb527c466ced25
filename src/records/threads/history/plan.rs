//! A request for a history, checked, and the limit on the reply that carries it.

use super::message::MESSAGE_TOKENS;
use super::window::{Built, Window};
use super::{History, HistoryFormat, HistoryOptions, RepairKind};
use crate::base::tokens;
use crate::{Error, RawJson, Result};

/// One message of one token.
const SMALLEST_BUDGET: u64 = MESSAGE_TOKENS as u64 + 1;
const HINT: &str = "This reply is limited in size and does not show everything. For more, pass \
                    max_tokens, or read the stored turns with get_thread.";

#[derive(Debug, Clone, Copy)]
pub(in crate::records::threads) struct Plan {
    pub budget: Option<u64>,
    pub(super) format: HistoryFormat,
    pub(super) from_seq: Option<u64>,
    /// Tokens that the whole reply may take as JSON. A caller's own budget lifts it.
    pub(super) reply_limit: Option<usize>,
    /// False once that limit has asked for a smaller history, which no earlier request can have had.
    pub(super) keeps_thinking: bool,
}

impl Plan {
    pub fn new(options: HistoryOptions, reply_limit: Option<usize>, field: &str) -> Result<Self> {
        if options.max_tokens.is_some_and(|budget| budget < SMALLEST_BUDGET) {
            let problem =
                format!("must be at least {SMALLEST_BUDGET}, the cost of the shortest message");
            return Err(Error::invalid(field, problem));
        }
        let reply_limit = reply_limit.filter(|_| options.max_tokens.is_none());
        Ok(Self {
            budget: options.max_tokens.or(reply_limit.map(|limit| limit as u64)),
            format: options.format.unwrap_or_default(),
            from_seq: options.from_seq,
            reply_limit,
            keeps_thinking: true,
        })
    }

    pub(super) fn build(mut self, window: &Window) -> Built {
        loop {
            let mut built = window.build(self);
            let Some(limit) = self.reply_limit else {
                return built;
            };
            trim(&mut built.history, limit / 8);
            // JSON's own quotes, names and escapes count here too, so the budget has to give way.
            let size = tokens::count(RawJson::encode(&built.history).as_str()) as u64;
            let smaller = built.history.tokens * (limit as u64 * 19 / 20) / size.max(1);
            if size <= limit as u64 || self.budget <= Some(SMALLEST_BUDGET) {
                return built;
            }
            self.keeps_thinking = false;
            self.budget = Some(smaller.max(SMALLEST_BUDGET));
        }
    }
}

/// Keeps each list beside the messages within `share` tokens, and says if anything is missing.
fn trim(history: &mut History, share: usize) {
    let shortened = history.repairs.iter().any(|repair| repair.kind == RepairKind::Shortened);
    let lists = history.files.len() + history.repairs.len();
    history.files.truncate(tokens::how_many_fit(&history.files, share));
    history.repairs.truncate(tokens::how_many_fit(&history.repairs, share));
    let trimmed = history.files.len() + history.repairs.len() < lists;
    history.hint = (shortened || trimmed || history.omitted_turns > 0).then(|| HINT.to_owned());
}
