//! Cursor's transcripts: one conversation to a file, which has its id for a name.

use std::io;

use serde_json::value::RawValue;

use super::{Conversation, Desk, Format, content, conversation};
use crate::RawJson;
use crate::base::json::{self, Object};
use crate::records::threads::{Dialect, ThreadId};

pub(super) fn knows(line: &Object<'_>) -> bool {
    line.has("role")
        && !line.has("content")
        && !line.has("type")
        && line.object("message").is_some_and(|message| message.has("content"))
}

pub(super) struct Cursor(Conversation);

impl Default for Cursor {
    fn default() -> Self {
        Self(Conversation::new("cursor", Some(Dialect::Anthropic)).redacting())
    }
}

impl Format for Cursor {
    fn name(&self) -> &'static str {
        self.0.format
    }

    fn take(&mut self, value: &str, _: u64, desk: &mut Desk<'_>) -> io::Result<()> {
        let line = Object::parse(value).unwrap_or_default();
        let Some(role) = line.string("role").map(|role| conversation::role(&role)) else {
            return desk.pass("holds no conversation");
        };
        let message = line.object("message").unwrap_or_default();
        let Some(content) = message.get("content") else { return desk.skip("has no message") };
        let said = match json::array(content) {
            _ if role == "user" => match content::persons_own(content) {
                None => return desk.pass("is the editor's own"),
                own => own,
            },
            Some(mut blocks) => {
                let is_bare = |block: &mut &RawValue| {
                    content::is_of_kind(block, "tool_use")
                        && Object::of(block).is_some_and(|call| !call.has("id"))
                };
                let bare = blocks.extract_if(.., is_bare).count() as u64;
                desk.skips.add(
                    "is a tool's call whose result Cursor does not keep",
                    desk.line,
                    bare,
                    false,
                );
                (!blocks.is_empty()).then(|| RawJson::encode(&blocks))
            }
            None => Some(RawJson::encode(content)),
        };
        let Some(said) = said else { return Ok(()) };
        let turn = Object::default().with("role", &role).with("content", &said);
        self.0.say(turn, line.get("timestamp"), None, desk)
    }

    fn end(mut self: Box<Self>, desk: &mut Desk<'_>) -> io::Result<()> {
        let folders =
            Vec::from_iter(desk.path.into_iter().flat_map(|path| path.iter().rev().skip(1)));
        let is_in_place = folders.iter().any(|name| *name == "agent-transcripts");
        match desk.stem().filter(|name| is_in_place || name.parse::<ThreadId>().is_ok()) {
            Some(id) => self.0.name(id),
            None => self.0.name_by_place(desk, 0),
        }
        if let [folder, parent, ..] = folders[..]
            && folder == "subagents"
        {
            self.0.mark_as_subagents(parent.to_str());
        }
        desk.finish(self.0)
    }
}
