//! What a person types while Claude Code works waits in a queue. A prompt that is taken from there in the
//! middle of an answer may get no line of its own.

use std::collections::VecDeque;

use crate::base::json::Object;

#[derive(Default)]
pub(super) struct Queue {
    waiting: VecDeque<String>,
    /// Those that have had their own line while they waited.
    written: Vec<String>,
    /// Those that have been taken and have had none so far, each with its time.
    pub taken: Vec<(String, Option<String>)>,
}

fn take(list: &mut Vec<String>, text: &str) -> bool {
    list.iter().position(|own| own == text).map(|at| list.remove(at)).is_some()
}

impl Queue {
    pub fn operate(&mut self, line: &Object<'_>) {
        let text = line.get("content").map(super::content::text);
        match line.string("operation").unwrap_or_default().as_str() {
            "enqueue" => self.waiting.push_back(text.unwrap_or_default()),
            "dequeue" => drop(self.waiting.pop_front()),
            "popAll" => self.waiting.clear(),
            "remove" => {
                let at = self
                    .waiting
                    .iter()
                    .position(|own| text.as_ref().is_none_or(|text| text == own));
                let text = at.and_then(|at| self.waiting.remove(at)).or(text);
                let was_read = line.string("reason").is_none_or(|why| why.starts_with("absorbed"));
                let text = text.filter(|text| !take(&mut self.written, text) && was_read);
                self.taken.extend(text.map(|text| (text, line.string("timestamp"))));
            }
            _ => {}
        }
    }

    /// Notes a prompt's own line.
    pub fn note(&mut self, text: String, is_from_queue: bool) {
        match self.taken.iter().position(|(own, _)| *own == text) {
            Some(at) => drop(self.taken.remove(at)),
            None => self.written.extend(is_from_queue.then_some(text)),
        }
    }
}
