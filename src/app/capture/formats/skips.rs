//! Counts what an import leaves out, by reason.

use serde::Serialize;

/// Reasons may quote a file, so there could be any number of them.
const MOST_REASONS: usize = 50;

#[derive(Debug, Clone, Serialize)]
pub(crate) struct Skip {
    /// Continues a sentence about a line or a message.
    pub reason: String,
    pub count: u64,
    /// Where the first starts.
    pub line: u64,
    /// It is a flaw of the file, and not something that such files always hold.
    pub flaw: bool,
}

#[derive(Debug, Clone, Default, Serialize)]
#[serde(transparent)]
pub(crate) struct Skips(pub Vec<Skip>);

impl Skips {
    pub fn add(&mut self, reason: &str, line: u64, count: u64, flaw: bool) {
        let is_new = self.0.iter().all(|skip| skip.reason != reason);
        let reason =
            if is_new && self.0.len() >= MOST_REASONS { "has some other flaw" } else { reason };
        match self.0.iter_mut().find(|skip| skip.reason == reason) {
            Some(skip) => (skip.count, skip.line) = (skip.count + count, skip.line.min(line)),
            None if count > 0 => self.0.push(Skip { reason: reason.into(), count, line, flaw }),
            None => {}
        }
    }

    pub fn absorb(&mut self, other: Self) {
        other.0.iter().for_each(|skip| self.add(&skip.reason, skip.line, skip.count, skip.flaw));
    }
}
