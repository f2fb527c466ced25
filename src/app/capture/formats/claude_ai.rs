//! The Claude apps' exports: a list of messages for each conversation, which may name their parents.

use std::collections::HashMap;
use std::io;

use super::{Conversation, Desk, Format, content, conversation};
use crate::RawJson;
use crate::base::json::Object;
use crate::records::threads::Dialect;

const NAME: &str = "claude-ai";

pub(super) fn knows(entry: &Object<'_>) -> bool {
    entry.has("chat_messages")
}

pub(super) struct ClaudeAi;

fn say(
    conversation: &mut Conversation,
    message: &Object<'_>,
    desk: &mut Desk<'_>,
) -> io::Result<()> {
    let (role, time) = (
        conversation::role(&message.string("sender").unwrap_or_default()),
        message.get("created_at"),
    );
    let list = |name| message.array(name).unwrap_or_default().into_iter().filter_map(Object::of);
    let mut texts = Vec::new();
    let flush = |texts: &mut Vec<String>, conversation: &mut Conversation, desk: &mut Desk<'_>| {
        let text = std::mem::take(texts).join("\n\n");
        let turn = Object::default().with("role", &role).with("content", &text);
        if text.trim().is_empty() { Ok(()) } else { conversation.say(turn, time, None, desk) }
    };
    // Where there are blocks, `text` repeats theirs with placeholders for the others.
    texts.extend(message.string("text").filter(|_| list("content").next().is_none()));
    let mut call = String::new();
    for block in list("content") {
        match block.string("type").unwrap_or_default().as_str() {
            "text" | "voice_note" => texts.extend(block.string("text")),
            "tool_use" => {
                flush(&mut texts, conversation, desk)?;
                call =
                    block.string("id").unwrap_or_else(|| format!("call_{}", conversation.entries));
                let name = block.string("name").unwrap_or_default();
                let input = block.get("input").and_then(|input| RawJson::new(input).ok());
                conversation.call(
                    [&call, &name, input.as_ref().map_or("{}", RawJson::as_str)],
                    time,
                    desk,
                )?;
            }
            "tool_result" => {
                let id = block.string("tool_use_id").unwrap_or_else(|| call.clone());
                conversation.answer(
                    &id,
                    &block.get("content").map(content::text).unwrap_or_default(),
                    time,
                    desk,
                )?;
            }
            "thinking" => desk.pass("is a model's thinking")?,
            _ => desk.pass("has a part with no text")?,
        }
    }
    texts.extend(list("attachments").filter_map(|file| file.string("extracted_content")));
    texts.extend(list("files").map(|_| "[file left out]".into()));
    flush(&mut texts, conversation, desk)
}

impl Format for ClaudeAi {
    fn name(&self) -> &'static str {
        NAME
    }

    fn take(&mut self, value: &str, _: u64, desk: &mut Desk<'_>) -> io::Result<()> {
        let entry = Object::parse(value).unwrap_or_default();
        let Some(messages) = entry.array("chat_messages") else {
            return desk.skip("is a conversation without `chat_messages`");
        };
        let (mut conversation, mut nodes) =
            (Conversation::new(NAME, Some(Dialect::OpenaiChat)), HashMap::new());
        conversation.entitle(entry.string("name"));
        conversation.at(entry.get("created_at"), desk);
        for message in messages.into_iter().map(|message| Object::of(message).unwrap_or_default()) {
            let tree = conversation.tree();
            tree.grow(match message.string("parent_message_uuid") {
                // The root has an id of zeros.
                Some(id) if id.starts_with("00000000-") => 0,
                id => id.and_then(|id| nodes.get(&id).copied()).unwrap_or(tree.leaf),
            });
            nodes.extend(message.string("uuid").zip(Some(tree.leaf)));
            say(&mut conversation, &message, desk)?;
        }
        if let Some(leaf) = entry.string("current_leaf_message_uuid").and_then(|id| nodes.get(&id))
        {
            conversation.tree().leaf = *leaf;
        }
        desk.finish_named(conversation, entry.string("uuid"))
    }
}
