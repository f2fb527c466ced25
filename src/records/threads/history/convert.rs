//! Keeps of a message what a format can hold, so that it costs exactly what will be shown.

use super::HistoryFormat::{self, Anthropic, OpenaiChat, OpenaiResponses, Text};
use super::Plan;
use super::blocks::IMAGE_LEFT_OUT;
use super::group::Unit;
use super::message::{Call, Item, Message, Part, Role};
use crate::RawJson;
use crate::base::json::Object;

/// The longest name of a tool or a speaker that every provider takes.
const NAME_CHARS: usize = 64;

/// `None` if nothing of the message can be shown.
pub(super) fn message(mut message: Message, plan: Plan) -> Option<Message> {
    let format = plan.format;
    if plan.reply_limit.is_some() {
        leave_out_inline_media(&mut message);
    }
    let own = format.speaks(message.dialect);
    if !own {
        message.listed = false;
        message.item = Item::default();
        message.answer.native = None;
    }
    let name = match format {
        OpenaiChat => message.name.as_deref().filter(|name| !name.is_empty()).map(identifier),
        Text => message.name.clone(),
        OpenaiResponses | Anthropic => None,
    };
    let mut changed = name != message.name;
    message.name = name;

    let role = message.role;
    for mut part in std::mem::take(&mut message.parts) {
        match &mut part {
            Part::Text(text) if format == Anthropic && text.is_blank() => changed = true,
            Part::Image { url, .. } if !shows_image(url, role, format) => {
                message.parts.push(Part::text(IMAGE_LEFT_OUT));
                changed = true;
            }
            Part::Reasoning(_) if !own || format == OpenaiChat => changed = true,
            Part::Native(native)
                if !own || !shows_native(role, format, native.stand_in.is_none()) =>
            {
                message.parts.extend(native.stand_in.take().map(Part::text));
                changed = true;
            }
            Part::Call(call) => {
                changed |= convert_call(call, format);
                call.native.take_if(|_| !own);
                message.parts.push(part);
            }
            _ => message.parts.push(part),
        }
    }
    // Outside the user's own messages, lists of text are not taken everywhere.
    let keeps_list =
        message.listed && (role == Role::User || role == Role::Tool || format == OpenaiChat);
    if !keeps_list && (format != Anthropic || role != Role::Assistant) {
        changed |= join_texts(&mut message.parts);
    }
    if changed {
        message.counted = None;
    }
    (role == Role::Tool || !message.parts.is_empty()).then_some(message)
}

/// In a reply that a model reads as JSON, an inline image or file is a wall of base64.
fn leave_out_inline_media(message: &mut Message) {
    const SMALL_BYTES: usize = 1_024;
    const NOTE: &str = "[inline image or file left out; pass max_tokens to get it]";
    let bulky = |part: &Part| match part {
        Part::Image { url, .. } => url.len() > SMALL_BYTES,
        Part::Native(native) => native.text.is_empty() && native.json.as_str().len() > SMALL_BYTES,
        _ => false,
    };
    if message.parts.iter().any(bulky) {
        let parts = message.edit().iter_mut().filter(|part| bulky(part));
        parts.for_each(|part| *part = Part::text(NOTE));
    }
}

fn shows_image(url: &str, role: Role, format: HistoryFormat) -> bool {
    let inline = |kind: &&str| {
        url.strip_prefix("data:image/")
            .and_then(|rest| rest.strip_prefix(*kind))
            .is_some_and(|rest| rest.starts_with(";base64,"))
    };
    let readable = !url.starts_with("data:") || ["png", "jpeg", "gif", "webp"].iter().any(inline);
    format != Text && matches!(role, Role::User | Role::Tool) && readable
}

/// Whether a provider takes one of its own parts back in this kind of message.
fn shows_native(role: Role, format: HistoryFormat, is_item: bool) -> bool {
    match role {
        Role::System | Role::Developer => false,
        Role::User => true,
        Role::Tool => format != OpenaiChat,
        Role::Assistant => format == Anthropic || (format == OpenaiResponses && is_item),
    }
}

/// Says whether it changed anything that is counted.
fn convert_call(call: &mut Call, format: HistoryFormat) -> bool {
    if format == Text {
        return false;
    }
    let name = identifier(&call.name);
    let mut changed = name != call.name;
    call.name = name;
    if format == Anthropic {
        let input = match call.arguments.parse::<RawJson>() {
            Ok(json) if json.is_object() => json,
            _ if call.arguments.trim().is_empty() => Object::default().to_json(),
            _ => Object::default().with("arguments", &call.arguments).to_json(),
        };
        changed |= input.as_str() != call.arguments;
        call.arguments = input.to_string();
    }
    changed
}

pub(super) fn is_identifier_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn identifier(name: &str) -> String {
    let allowed = |c| if is_identifier_char(c) { c } else { '_' };
    name.chars().take(NAME_CHARS).map(allowed).collect()
}

/// Joins texts that have at most calls between them, and says whether there were any.
pub(super) fn join_texts(parts: &mut Vec<Part>) -> bool {
    let before = parts.len();
    if before < 2 {
        return false;
    }
    let mut open: Option<usize> = None;
    for part in std::mem::take(parts) {
        match (&part, open.and_then(|at| parts.get_mut(at))) {
            (Part::Text(more), Some(Part::Text(text))) => {
                text.edit(|text| text.extend(["\n\n", more]));
                continue;
            }
            (Part::Text(_), _) => open = Some(parts.len()),
            (Part::Call(_), _) => {}
            _ => open = None,
        }
        parts.push(part);
    }
    parts.len() != before
}

/// OpenAI Chat has one assistant message for all the calls that are answered together, and takes
/// images only from the user.
pub(super) fn unit_for_chat(unit: &mut Unit) {
    let messages = &mut unit.messages;
    let speakers = messages.iter().take_while(|message| message.role == Role::Assistant).count();
    if speakers > 1 {
        let later: Vec<_> = messages.drain(1..speakers).flat_map(|message| message.parts).collect();
        messages[0].edit().extend(later);
        messages[0].listed = false;
        join_texts(&mut messages[0].parts);
    }
    let is_image = |part: &Part| matches!(part, Part::Image { .. });
    // Nothing may stand between results, so their images wait until all have come.
    let complete = unit.pending.is_empty();
    let note = if complete { "[The image follows.]" } else { IMAGE_LEFT_OUT };
    let mut images = Vec::new();
    for result in messages.iter_mut().filter(|message| message.role == Role::Tool) {
        if result.parts.iter().any(is_image) {
            images.extend(result.edit().extract_if(.., |part| is_image(part)));
            result.parts.push(Part::text(note));
            join_texts(&mut result.parts);
        }
    }
    if complete && !images.is_empty() {
        let mut carrier = Message::made_up(Role::User, "[Images from the tool results above]");
        carrier.parts.extend(images);
        messages.push(carrier);
    }
}
