//! Fits a page of turns into a number of tokens, going on inside a turn that is too large.

use serde::Serialize;

use super::ConversationTurn;
use super::record::Record;
use crate::base::json::Object;
use crate::base::tokens;
use crate::{Error, RawJson, Result};

/// Enough for a stand-in's own fields and some text.
const SMALLEST: u64 = 200;

#[derive(Debug, Clone, Copy)]
pub(super) struct Budget {
    tokens: Option<usize>,
    /// Characters of the first turn that the caller has already read.
    offset: usize,
}

pub(super) struct Cut {
    pub turns: Vec<ConversationTurn>,
    /// Set if the last turn is an excerpt that stops short of its end.
    pub next_offset: Option<usize>,
}

/// Says which part of a turn a stand-in's `content` is. Offsets count characters.
#[derive(Serialize)]
struct Excerpt {
    /// `content` for the turn's text, or `turn` for the JSON of all of it.
    of: &'static str,
    offset: usize,
    next_offset: Option<usize>,
    length: usize,
}

impl Budget {
    pub fn new(tokens: Option<u64>, offset: Option<u64>) -> Result<Self> {
        if tokens.is_some_and(|tokens| tokens < SMALLEST) {
            return Err(Error::invalid("max_tokens", format!("must be at least {SMALLEST}")));
        }
        let size = |number: u64| usize::try_from(number).unwrap_or(usize::MAX);
        Ok(Self { tokens: tokens.map(size), offset: offset.map_or(0, size) })
    }

    pub fn take(self, records: &[Record]) -> Result<Cut> {
        let mut turns = Vec::new();
        let mut left = self.tokens;
        for record in records {
            let turn = ConversationTurn::read(record)?;
            let json = turn.json.as_str();
            let fits = left.is_none_or(|left| tokens::fits(json, left));
            if turns.is_empty() && (!fits || self.offset > 0) {
                return self.excerpt(&turn);
            }
            if !fits {
                break;
            }
            left = left.map(|left| left.saturating_sub(tokens::count(json) + 1));
            turns.push(turn);
        }
        Ok(Cut { turns, next_offset: None })
    }

    fn excerpt(self, turn: &ConversationTurn) -> Result<Cut> {
        let mut frame = Object::of(turn.json.raw()).unwrap_or_default();
        let content = frame.string("content");
        frame.set("content", "");
        // The choice must not depend on the budget, or offsets would change their meaning.
        let small = tokens::fits(frame.to_json().as_str(), SMALLEST as usize / 2);
        let (of, text) = match &content {
            Some(content) if small => ("content", content.as_str()),
            _ => {
                frame.retain(|name, _| matches!(name, "role" | "seq" | "content"));
                ("turn", turn.json.as_str())
            }
        };
        let length = text.chars().count();
        if self.offset > length {
            let problem = format!("is past the end of turn {}, which is {length}", turn.seq);
            return Err(Error::invalid("offset", problem));
        }
        let rest = text.char_indices().nth(self.offset).map_or("", |(at, _)| &text[at..]);
        let next =
            |shown: &str| Some(self.offset + shown.chars().count()).filter(|end| *end < length);
        let stand_in = |shown: &str| -> RawJson {
            let excerpt = Excerpt { of, offset: self.offset, next_offset: next(shown), length };
            frame.clone().with("content", shown).with("excerpt", &excerpt).to_json()
        };
        let shown = match self.tokens {
            Some(budget) => {
                tokens::longest_start(rest, budget, |shown| stand_in(shown).to_string())
            }
            None => Some(rest),
        };
        let shown = shown.unwrap_or_default();
        Ok(Cut {
            turns: vec![ConversationTurn { json: stand_in(shown), ..*turn }],
            next_offset: next(shown),
        })
    }
}
