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

/// ChatGPT marks citations and widgets with private-use characters, and says beside the text how to show them.
fn unmarked(text: &str, metadata: &Object<'_>) -> String {
    const START: char = '\u{e200}';
    const END: char = '\u{e201}';
    let references = metadata.array("content_references").unwrap_or_default().into_iter();
    let shown: HashMap<_, _> = references
        .filter_map(Object::of)
        .filter_map(|reference| reference.string("matched_text").zip(reference.string("alt")))
        .collect();
    let mut pieces = text.split(START);
    let mut plain = String::from(pieces.next().unwrap_or_default());
    for (marker, rest) in pieces.map(|piece| piece.split_once(END).unwrap_or(("", piece))) {
        let name = || {
            let fields = marker.split_once("entity\u{e202}")?.1;
            json::string(serde_json::from_str::<Vec<&RawValue>>(fields).ok()?.get(1)?)
        };
        plain.extend(shown.get(&format!("{START}{marker}{END}")).cloned().or_else(name));
        plain += rest;
    }
    plain.retain(|c| !(START..='\u{e20f}').contains(&c));
    if plain == text { plain } else { plain.trim_end().into() }
}

/// The tool that a message is addressed to.
fn recipient(message: &Object<'_>) -> Option<String> {
    let is_models = message
        .object("author")?
        .string("role")
        .is_some_and(|role| conversation::role(&role) == "assistant");
    message
        .string("recipient")
        .filter(|name| is_models && !["", "all", "assistant"].contains(&name.as_str()))
}

fn say(
    conversation: &mut Conversation,
    nodes: &Nodes<'_>,
    id: &str,
    desk: &mut Desk<'_>,
) -> io::Result<()> {
    let Some(message) = nodes[id].object("message") else { return Ok(()) };
    let [author, content, metadata] =
        ["author", "content", "metadata"].map(|name| message.object(name).unwrap_or_default());
    let (role, time) = (
        conversation::role(&author.string("role").unwrap_or_default()),
        message.get("create_time"),
    );
    let call = nodes[id].string("parent").filter(|parent| {
        let asked = nodes.get(parent.as_str()).and_then(|node| node.object("message"));
        role == "tool" && asked.is_some_and(|asked| recipient(&asked).is_some())
    });
    let is_hidden = metadata
        .get("is_visually_hidden_from_conversation")
        .is_some_and(|flag| flag.get().trim_matches('"').eq_ignore_ascii_case("true"));
    let parts = content.array("parts").unwrap_or_default().into_iter().filter_map(part_text);
    let texts = parts.chain(["text", "result"].iter().filter_map(|name| content.string(name)));
    let text = Vec::from_iter(texts.filter(|text| !text.trim().is_empty())).join("\n");
    let text = if role == "user" { text } else { unmarked(&text, &metadata) };
    if let Some(tool) = recipient(&message) {
        let is_object = Object::parse(&text).is_ok();
        let arguments =
            if is_object { text } else { Object::default().with("input", &text).to_json().into() };
        return conversation.call([id, &tool, &arguments], time, desk);
    }
    let name = author.string("name").unwrap_or_else(|| "tool".into());
    match call {
        Some(call) => conversation.answer(&call, &text, time, desk),
        None if is_hidden => desk.pass("is hidden in ChatGPT"),
        None if text.is_empty() => desk.pass("has no text"),
        None if role == "tool" && (name == "a8km123" || metadata.has("finished_text")) => {
            desk.pass("is a model's thinking")
        }
        // A tool may speak unasked, or several times.
        None if role == "tool" => {
            conversation.call([id, &name, "{}"], time, desk)?;
            conversation.answer(id, &text, time, desk)
        }
        None => {
            let model = metadata.string("model_slug").filter(|_| role == "assistant");
            let turn = Object::default().with("role", &role).with("content", &text);
            let turn =
                turn.with_some("model_name", model.as_deref().and_then(model_records::model_name));
            conversation.say(turn, time, None, desk)
        }
    }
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
        conversation.entitle(entry.string("title"));
        conversation.at(entry.get("create_time"), desk);
        let live = branch(&nodes, entry.string("current_node").as_deref());
        live.iter().try_for_each(|id| say(&mut conversation, &nodes, id, desk))?;
        let live: HashSet<_> = live.into_iter().collect();
        conversation.tree().grow(0);
        for (id, _) in mapping.iter().filter(|(id, _)| nodes.contains_key(id) && !live.contains(id))
        {
            say(&mut conversation, &nodes, id, desk)?;
        }
        conversation.tree().undo(1);
        desk.finish_named(
            conversation,
            entry.string("id").or_else(|| entry.string("conversation_id")),
        )
    }
}
