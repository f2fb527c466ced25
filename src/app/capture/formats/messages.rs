//! Plain lists of OpenAI's or Anthropic's messages.
//!
//! An array is a conversation, and so is an object with `messages`, and a run of lines with one each.

use std::collections::HashMap;
use std::io;

use serde_json::value::RawValue;

use super::{Conversation, Desk, Format};
use crate::RawJson;
use crate::base::json::Object;

const NAME: &str = "messages";
const LISTS: [&str; 4] = ["messages", "input", "items", "turns"];
const TIMES: [&str; 3] = ["timestamp", "created_at", "create_time"];

/// With `Role` and the like in lower case.
fn message(value: &str) -> Object<'_> {
    let fields = Object::parse(value).unwrap_or_default();
    let is_misspelt = |name: &str| {
        ["role", "content", "timestamp", "messages"]
            .iter()
            .any(|known| name != *known && name.trim().eq_ignore_ascii_case(known))
    };
    if !fields.iter().any(|(name, _)| is_misspelt(name)) {
        return fields;
    }
    let respell =
        |name: &str| if is_misspelt(name) { name.trim().to_lowercase() } else { name.into() };
    fields.iter().fold(Object::default(), |all, (name, value)| all.with(&respell(name), value))
}

fn is_message(fields: &Object<'_>) -> bool {
    fields.has("role")
        || fields.has("call_id")
        || fields.string("type").as_deref() == Some("reasoning")
}

/// The messages of a value that is a whole conversation.
fn list<'a>(value: &'a str, fields: &'a Object<'_>) -> Option<Vec<&'a RawValue>> {
    match value.starts_with('[') {
        true => serde_json::from_str(value).ok(),
        false => LISTS.iter().find_map(|name| fields.array(name)).filter(|_| !is_message(fields)),
    }
}

pub(super) fn knows(value: &str) -> bool {
    let fields = message(value);
    is_message(&fields)
        || list(value, &fields)
            .is_some_and(|list| list.iter().any(|item| is_message(&message(item.get()))))
}

#[derive(Default)]
pub(super) struct Messages {
    /// The conversation that single messages go to, and their group.
    open: Option<(Conversation, u64)>,
    /// How many conversations have started alike.
    openings: HashMap<u64, u64>,
}

fn say(
    conversation: &mut Conversation,
    fields: &Object<'_>,
    desk: &mut Desk<'_>,
) -> io::Result<()> {
    conversation.say(fields.clone(), TIMES.iter().find_map(|name| fields.get(name)), None, desk)
}

impl Messages {
    fn finish(&mut self, mut conversation: Conversation, desk: &mut Desk<'_>) -> io::Result<()> {
        let repeat =
            self.openings.entry(conversation.start()).and_modify(|count| *count += 1).or_default();
        conversation.name_by_place(desk, *repeat);
        desk.finish(conversation)
    }

    fn close(&mut self, desk: &mut Desk<'_>) -> io::Result<()> {
        self.open.take().map_or(Ok(()), |(conversation, _)| self.finish(conversation, desk))
    }
}

impl Format for Messages {
    fn name(&self) -> &'static str {
        NAME
    }

    fn take(&mut self, value: &str, group: u64, desk: &mut Desk<'_>) -> io::Result<()> {
        let fields = message(value);
        let Some(list) = list(value, &fields) else {
            if self.open.as_ref().is_some_and(|(_, open)| *open != group) {
                self.close(desk)?;
            }
            return say(
                &mut self.open.get_or_insert_with(|| (Conversation::new(NAME, None), group)).0,
                &fields,
                desk,
            );
        };
        self.close(desk)?;
        let mut conversation = Conversation::new(NAME, None);
        conversation.entitle(fields.string("title"));
        conversation.metadata =
            Conversation::own_data(fields.get("metadata"), desk).filter(RawJson::is_object);
        conversation.at(TIMES.iter().find_map(|name| fields.get(name)), desk);
        if let Some(system) = fields.get("system").or_else(|| fields.get("instructions")) {
            say(
                &mut conversation,
                &Object::default().with("role", "system").with("content", system),
                desk,
            )?;
        }
        for item in list {
            say(&mut conversation, &message(item.get()), desk)?;
        }
        self.finish(conversation, desk)
    }

    fn end(mut self: Box<Self>, desk: &mut Desk<'_>) -> io::Result<()> {
        self.close(desk)
    }
}
