//! The threads of Zen and PAL, whose ids callers still hold.

use std::io;

use super::{Conversation, Desk, Format};
use crate::base::json::Object;
use crate::records::threads::Dialect;

const NAME: &str = "zen";

/// Whether it is a thread, or threads under their Redis keys.
pub(super) fn knows(fields: &Object<'_>) -> bool {
    let is_own =
        ["last_updated_at", "tool_name", "initial_context"].iter().any(|field| fields.has(field));
    (fields.has("thread_id") && (is_own || fields.has("turns"))) || is_keyed(fields)
}

fn is_keyed(fields: &Object<'_>) -> bool {
    fields.iter().next().is_some_and(|(name, _)| name.starts_with("thread:"))
}

/// A dump of Redis may hold a thread's JSON as a string.
pub(super) fn unquoted(value: &str) -> Option<String> {
    let text: String = value.starts_with('"').then(|| serde_json::from_str(value).ok())??;
    Some(crate::base::json::mend_surrogates(&text).into_owned())
}

pub(super) struct Zen;

fn thread(value: &str, desk: &mut Desk<'_>) -> io::Result<()> {
    let inner = unquoted(value);
    let fields = Object::parse(inner.as_deref().unwrap_or(value)).unwrap_or_default();
    let id = |name| fields.string(name).and_then(|id| id.parse().ok());
    let mut conversation = Conversation::new(NAME, Some(Dialect::OpenaiChat));
    (conversation.id, conversation.parent) = (id("thread_id"), id("parent_thread_id"));
    if conversation.id.is_none() {
        return desk.skip("is a thread whose `thread_id` is no UUID");
    }
    conversation.tool_name = fields.string("tool_name").filter(|name| !name.trim().is_empty());
    if fields.array("turns").is_none() {
        return desk.skip("is a thread without a list of `turns`");
    }
    conversation.initial_context = Conversation::own_data(fields.get("initial_context"), desk);
    for field in ["created_at", "last_updated_at"] {
        conversation.at(fields.get(field), desk);
    }
    for given in fields.array("turns").unwrap_or_default() {
        let given = Object::of(given).unwrap_or_default();
        let mut turn = given.clone();
        turn.retain(|_, value| value.get() != "null");
        conversation.say(turn, given.get("timestamp"), None, desk)?;
    }
    desk.finish(conversation)
}

impl Format for Zen {
    fn name(&self) -> &'static str {
        NAME
    }

    fn take(&mut self, value: &str, _: u64, desk: &mut Desk<'_>) -> io::Result<()> {
        match Object::parse(value).ok().filter(is_keyed) {
            Some(threads) => threads.iter().try_for_each(|(_, value)| thread(value.get(), desk)),
            None => thread(value, desk),
        }
    }
}
