//! ChatGPT's exports: each conversation is a tree, of which the branch that was last shown counts.

use std::collections::{HashMap, HashSet};
use std::io;

use serde_json::value::RawValue;

use super::{Conversation, Desk, Format, conversation, dates};
use crate::base::json::{self, Object};
use crate::records::model_records;
use crate::records::threads::Dialect;

const NAME: &str = "chatgpt";

pub(super) fn knows(entry: &Object<'_>) -> bool {
    entry.has("mapping")
        || entry.has("current_node")
        || (entry.has("create_time")
            && !entry.has("role")
            && !entry.has("messages")
            && entry.has("title"))
}

pub(super) struct ChatGpt;

type Nodes<'a> = HashMap<&'a str, Object<'a>>;

/// The ids from the root to `current` or, if that is no node, to the newest leaf.
fn branch<'a>(nodes: &Nodes<'a>, current: Option<&str>) -> Vec<&'a str> {
    let parents: HashSet<_> = nodes.values().filter_map(|node| node.string("parent")).collect();
    let time = |id: &&str| {
        nodes[id].object("message").and_then(|message| dates::read(message.get("create_time")?))
    };
    let newest = || {
        nodes.keys().copied().filter(|id| !parents.contains(*id)).max_by_key(|id| (time(id), *id))
    };
    let known = |id: &str| nodes.get_key_value(id).map(|(id, _)| *id);
    let mut seen = HashSet::new();
    let upward = std::iter::successors(current.and_then(known).or_else(newest), |id| {
        known(&nodes[id].string("parent")?)
    });
    let mut ids: Vec<_> = upward.take_while(|id| seen.insert(*id)).collect();
    ids.reverse();
    ids
}

fn part_text(part: &RawValue) -> Option<String> {
    let Some(object) = Object::of(part) else { return json::string(part) };
    let is_image = object.string("content_type").is_some_and(|kind| kind.starts_with("image"));
    object.string("text").or_else(|| is_image.then(|| "[image left out]".into()))
}

fn say(
    conversation: &mut Conversation,
    message: &Object<'_>,
    desk: &mut Desk<'_>,
) -> io::Result<()> {
    let [author, content, metadata] =
        ["author", "content", "metadata"].map(|name| message.object(name).unwrap_or_default());
    if metadata
        .get("is_visually_hidden_from_conversation")
        .is_some_and(|flag| flag.get().trim_matches('"').eq_ignore_ascii_case("true"))
    {
        return desk.pass("is hidden in ChatGPT");
    }
    let parts = content.array("parts").unwrap_or_default().into_iter().filter_map(part_text);
    let texts: Vec<_> = parts
        .chain(["text", "result"].iter().filter_map(|name| content.string(name)))
        .filter(|text| !text.trim().is_empty())
        .collect();
    if texts.is_empty() {
        return desk.pass("has no text");
    }
    let role = conversation::role(&author.string("role").unwrap_or_default());
    let model = metadata
        .string("model_slug")
        .as_deref()
        .and_then(model_records::model_name)
        .filter(|_| role == "assistant");
    let turn = Object::default().with("role", &role).with("content", &texts.join("\n"));
    let turn = turn
        .with_some("tool_name", author.string("name").filter(|_| role == "tool"))
        .with_some("model_name", model);
    conversation.say(turn, message.get("create_time"), None, desk)
}

impl Format for ChatGpt {
    fn name(&self) -> &'static str {
        NAME
    }

    fn take(&mut self, value: &str, _: u64, desk: &mut Desk<'_>) -> io::Result<()> {
        let entry = Object::parse(value).unwrap_or_default();
        let Some(mapping) = entry.object("mapping") else {
            return desk.skip("is a conversation without a `mapping`");
        };
        let nodes: Nodes<'_> =
            mapping.iter().filter_map(|(id, node)| Some((id, Object::of(node)?))).collect();
        let mut conversation = Conversation::new(NAME, Some(Dialect::OpenaiChat));
        conversation.has_branches = true;
        conversation.entitle(entry.string("title"));
        conversation.at(entry.get("create_time"), desk);
        let mut others = nodes.values().filter(|node| node.has("message")).count() as u64;
        for message in branch(&nodes, entry.string("current_node").as_deref())
            .iter()
            .filter_map(|id| nodes[id].object("message"))
        {
            say(&mut conversation, &message, desk)?;
            others -= 1;
        }
        desk.skips.add(
            "is on a branch that was edited or answered again",
            desk.line,
            others,
            false,
        );
        match entry
            .string("id")
            .or_else(|| entry.string("conversation_id"))
            .filter(|id| !id.trim().is_empty())
        {
            _ if conversation.entries == 0 => {
                return desk.pass("is a conversation with no messages");
            }
            Some(id) => conversation.name(&id),
            None => conversation
                .name_by_place(desk, conversation.began.map_or(0, |time| time.timestamp() as u64)),
        }
        desk.finish(conversation)
    }
}
