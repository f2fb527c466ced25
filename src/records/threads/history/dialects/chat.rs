//! OpenAI Chat Completions messages, which many other servers speak too.

use serde::Serialize;

use super::writer::{self, Content, Opening, Writer, content};
use super::{Evidence, Reader, any_kind, blocks, responses, typed};
use crate::RawJson;
use crate::base::json::Object;
use crate::records::threads::Dialect;
use crate::records::threads::history::extra::{Extra, as_request, opaque_tokens};
use crate::records::threads::history::message::{Call, Link, Message, Opaque, Part, Role};
use crate::records::threads::history::parse::{self, Parsed, arguments, flaw, required};

pub(super) static READER: Reader = Reader {
    evidence,
    read: |turn| blocks::spoken(turn, Dialect::OpenaiChat),
    splits: false,
    shares_reasoning: false,
};

pub(super) static WRITER: Writer = Writer {
    own: Some(Dialect::OpenaiChat),
    takes_call_id: |id| id.len() <= 40,
    names_speakers: true,
    shows_native: |role| matches!(role, Role::User | Role::Assistant),
    // Gemini speaks Chat too, and refuses a history that opens on a call.
    opening: Opening::UserBeforeCalls,
    arrange: |units| {
        for unit in units {
            writer::merge_speakers(unit);
            writer::move_images_to_user(unit);
        }
    },
    write: |messages, history| {
        history.messages = Some(messages.iter().copied().map(write).collect())
    },
    ..Writer::USUAL
};

/// The fields of an assistant's message that servers want back, each with the first character of its
/// value. Users put fields of their own on messages, so no others are kept.
const REASONING: [(&str, char); 5] = [
    ("reasoning_content", '"'),
    ("reasoning", '"'),
    ("reasoning_details", '['),
    ("thinking_blocks", '['),
    ("extra_content", '{'),
];

fn reasoning_fields<'a>(turn: &'a Object<'_>) -> impl Iterator<Item = &'static str> + 'a {
    let is_there = |(name, start): &(&str, char)| {
        turn.get(name).is_some_and(|value| value.get().starts_with(*start))
    };
    REASONING.into_iter().filter(is_there).map(|(name, _)| name)
}

pub(super) fn has_part(kind: &str) -> bool {
    matches!(kind, "image_url" | "input_audio" | "file" | "audio_url" | "video_url")
}

fn evidence(turn: &Object<'_>, blocks: &[Object<'_>]) -> Evidence {
    let has_fields = turn.has("tool_calls") || turn.has("tool_call_id");
    // Responses has `input_audio` too.
    let has_parts = any_kind(blocks, has_part) && !any_kind(blocks, responses::has_part);
    let reasons = blocks.is_empty() && reasoning_fields(turn).next().is_some();
    Evidence::Plain.when(turn.has("role") && (has_fields || has_parts || reasons))
}

/// Whether an assistant's message says something without any `content`.
pub(super) fn stands_for_content(turn: &Object<'_>) -> bool {
    ["tool_calls", "function_call", "refusal", "audio"].iter().any(|field| turn.has(field))
        || reasoning_fields(turn).next().is_some()
}

/// Adds what Chat keeps beside the content.
pub(super) fn add_fields(turn: &Object<'_>, message: &mut Message) -> Parsed<()> {
    let own = message.dialect == Dialect::OpenaiChat;
    if message.role == Role::Tool {
        message.answer.call_id = turn.string("tool_call_id").unwrap_or_default();
    }
    if message.role == Role::Assistant {
        message.parts.splice(0..0, reasoning_fields(turn).map(|name| reasoning(turn, name, own)));
        let transcript = turn.object("audio").and_then(|audio| audio.string("transcript"));
        let legacy = turn.object("function_call").map(|call| {
            let name = call.string("name").unwrap_or_default();
            format!("[Called {name} with {}]", arguments(call.get("arguments")))
        });
        let texts = [turn.string("refusal"), transcript, legacy];
        message.parts.extend(texts.into_iter().flatten().map(Part::text));
    }
    if message.role != Role::Assistant
        && turn.array("tool_calls").is_some_and(|calls| !calls.is_empty())
    {
        return Err(flaw("tool_calls", "belongs in a turn whose role is assistant"));
    }
    parse::each_object(turn, "tool_calls", |call| {
        message.parts.push(Part::Call(read_call(call, own)?));
        Ok(())
    })
}

/// Its JSON is an object of that one field.
fn reasoning(turn: &Object<'_>, name: &str, own: bool) -> Part {
    let details = parse::objects(turn, name);
    let words = || details.iter().map(blocks::thought).collect::<Vec<_>>().join("\n");
    let encrypted = details.iter().map(|detail| opaque_tokens(detail.get("data"))).sum::<usize>();
    // Gateways pass Claude's thinking on, signature and all.
    let is_claudes = |detail: &Object<'_>| {
        let format = detail.string("format").unwrap_or_default();
        let is_signed = detail.has("signature") || detail.has("data");
        is_signed && (name == "thinking_blocks" || format.starts_with("anthropic"))
    };
    Part::Reasoning(Opaque {
        json: own.then(|| Object::default().with_some(name, turn.get(name)).to_json()),
        text: turn.string(name).unwrap_or_else(words),
        hidden_tokens: encrypted + turn.object(name).map_or(0, |_| opaque_tokens(turn.get(name))),
        stand_in: None,
        link: details.iter().any(is_claudes).then_some(Link::Signed),
    })
}

fn read_call(call: &Object<'_>, own: bool) -> Parsed<Call> {
    if call.has("id") && call.string("id").is_none() {
        return Err(flaw("id", "must be a string"));
    }
    let nested = call.object("function").or_else(|| call.object("custom"));
    let inner = nested.as_ref().unwrap_or(call);
    let name =
        required(inner, "name").map_err(|no_name| flaw("function.name", &no_name.problem))?;
    let is_custom = !call.has("function") && call.has("custom") && inner.string("input").is_some();
    let has_more = inner.string("arguments").is_some()
        && !Extra::besides(inner, &["name", "arguments"]).is_empty();
    let own = own && nested.is_some();
    Ok(Call {
        id: call.string("id").unwrap_or_default(),
        name,
        arguments: responses::call_input(inner),
        extra: if own {
            Extra::besides(call, &["id", "type", "function", "custom"])
        } else {
            Extra::default()
        },
        exact: (own && call.has("type") && (is_custom || has_more)).then(|| as_request(call)),
        ..Call::default()
    })
}

#[derive(Serialize)]
struct Written<'a> {
    role: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    content: Option<Content<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<RawJson>,
}

fn write(message: &Message) -> RawJson {
    if let ([Part::Text(text, _)], false, None) =
        (&message.parts[..], message.listed, &message.name)
        && let Some(written) = text.as_message(message.role)
    {
        return written.clone();
    }
    let is_result = message.role == Role::Tool;
    let written = RawJson::encode(&Written {
        role: message.role.as_str(),
        tool_call_id: is_result.then_some(&message.answer.call_id),
        content: content(message, part).or(is_result.then_some(Content::Fixed(""))),
        name: message.name.as_deref(),
        tool_calls: message.calls().map(call).collect(),
    });
    if !message.has_reasoning() {
        return written;
    }
    let mut fields = Object::of(written.raw()).unwrap_or_default();
    for part in &message.parts {
        if let Part::Reasoning(Opaque { json: Some(field), .. }) = part {
            Object::of(field.raw())
                .unwrap_or_default()
                .iter()
                .for_each(|(name, value)| fields.set(name, value));
        }
    }
    fields.to_json()
}

fn part(part: &Part) -> Option<RawJson> {
    match part {
        Part::Text(text, extra) => Some(extra.onto(typed("text").with("text", text))),
        Part::Image(image) => image.exact.clone().or_else(|| {
            let detail =
                image.detail.as_deref().filter(|detail| ["auto", "low", "high"].contains(detail));
            let inner = Object::default().with("url", &image.url).with_some("detail", detail);
            Some(typed("image_url").with("image_url", &inner).to_json())
        }),
        Part::Native(native) => native.json.clone(),
        Part::Call(_) | Part::Reasoning(_) => None,
    }
}

fn call(call: &Call) -> RawJson {
    if let Some(exact) = &call.exact {
        return writer::with_id(exact, "id", &call.id);
    }
    let function = Object::default().with("name", &call.name).with("arguments", &call.arguments);
    call.extra.onto(
        Object::default().with("id", &call.id).with("type", "function").with("function", &function),
    )
}
