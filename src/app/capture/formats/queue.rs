//! What a person types while Claude Code works waits in a queue. A prompt that is taken from there in the
//! middle of an answer may get no line of its own.

use std::collections::VecDeque;

use super::content;
use crate::app::capture::persons_words;
use crate::base::json::Object;

/// A person's words, which are empty for what the editor has queued, and when they were typed.
pub(super) type Prompt = (String, Option<String>);

#[derive(Default)]
pub(super) struct Queue {
    waiting: VecDeque<Prompt>,
    /// Those that have had their own line while they waited.
    written: Vec<String>,
    /// Those that have been taken and have had none so far.
    taken: Vec<Prompt>,
    /// Those that `unwritten` has given in this exchange.
    given: Vec<String>,
}

fn take(list: &mut Vec<String>, words: &str) -> bool {
    list.iter().position(|own| own == words).map(|at| list.remove(at)).is_some()
}

impl Queue {
    pub fn operate(&mut self, line: &Object<'_>) {
        let words =
            line.get("content").map(|text| persons_words(&content::text(text)).unwrap_or_default());
        let time = line.string("timestamp");
        match line.string("operation").unwrap_or_default().as_str() {
            "enqueue" => self.waiting.push_back((words.unwrap_or_default(), time)),
            "dequeue" => drop(self.waiting.pop_front()),
            "popAll" => self.waiting.clear(),
            "remove" => {
                let at = self
                    .waiting
                    .iter()
                    .position(|(own, _)| words.as_ref().is_none_or(|words| words == own));
                let prompt =
                    at.and_then(|at| self.waiting.remove(at)).or(words.map(|words| (words, time)));
                let was_read = line.string("reason").is_none_or(|why| why.starts_with("absorbed"));
                self.taken.extend(prompt.filter(|(words, _)| {
                    !take(&mut self.written, words) && was_read && !words.is_empty()
                }));
            }
            _ => {}
        }
    }

    /// Notes a prompt's own line. False if it comes after `unwritten` has given that prompt.
    pub fn note(&mut self, words: String, is_from_queue: bool) -> bool {
        match self.taken.iter().position(|(own, _)| *own == words) {
            Some(at) => drop(self.taken.remove(at)),
            None if !is_from_queue => self.given.clear(),
            None if take(&mut self.given, &words) => return false,
            None => self.written.push(words),
        }
        true
    }

    /// The prompts that the model has read, and that have had no line.
    pub fn unwritten(&mut self) -> Vec<Prompt> {
        self.given.extend(self.taken.iter().map(|(words, _)| words.clone()));
        std::mem::take(&mut self.taken)
    }
}
