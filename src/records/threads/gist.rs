//! What a turn says, whatever its dialect, for code that compares or shows turns.

use super::history::Role;
use super::{Dialect, batch};
use crate::{Error, RawJson, Result};

/// A turn is one of these, or one for each result that it carries and one for the rest.
pub(crate) struct Gist {
    pub role: &'static str,
    /// A user's own words, as opposed to a tool's.
    pub human: bool,
    pub texts: Vec<String>,
    /// The id, the name and the arguments of each.
    pub calls: Vec<[String; 3]>,
    /// The id of the call whose result it is.
    pub answers: Option<String>,
}

impl Gist {
    /// Fails as an append of this turn would.
    pub fn of(turn: &RawJson, dialect: Option<Dialect>) -> Result<Vec<Self>> {
        let (.., messages) = batch::read(turn, dialect).map_err(|flaw| {
            Error::invalid(if flaw.field.is_empty() { "turn" } else { &flaw.field }, flaw.problem)
        })?;
        let gists = messages.iter().map(|message| Self {
            role: message.role.as_str(),
            human: message.human,
            texts: message.texts().map(String::from).collect(),
            calls: message
                .calls()
                .map(|call| [&call.id, &call.name, &call.arguments].map(String::clone))
                .collect(),
            answers: (message.role == Role::Tool).then(|| message.answer.call_id.clone()),
        });
        Ok(gists.collect())
    }
}
