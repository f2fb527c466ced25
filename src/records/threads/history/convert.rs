//! Keeps of a message what a format can hold, so that it costs exactly what will be shown.

use super::dialects::writer::Writer;
use super::extra::Extra;
use super::message::{Call, IMAGE_LEFT_OUT, Message, Opaque, Part, Role, Stage};
use super::{Plan, Repair, RepairKind};
use crate::RawJson;
use crate::base::json::Object;

/// The longest name of a speaker that providers take.
const SPEAKER_CHARS: usize = 64;

/// Also removes the messages of which nothing can be shown.
pub(super) fn messages(messages: &mut Vec<Message>, plan: Plan, left_out: &mut Vec<Repair>) {
    messages.retain_mut(|message| {
        if plan.reply_limit.is_some() {
            leave_out_inline_media(message);
        }
        convert(message, plan.format.writer());
        left_out.extend(message.losses.drain(..).map(|kind| Repair::new(kind, message.seq, None)));
        !message.parts.is_empty()
            || (message.role == Role::Tool && message.answer.stage != Stage::Aside)
            || (message.role.instructs() && message.is_directive())
    });
}

fn convert(message: &mut Message, writer: &Writer) {
    let (own, role) = (writer.speaks(message.dialect), message.role);
    if !own {
        keep_only_meaning(message);
    } else if message.answer.exact.is_some() {
        return;
    }
    let name =
        match message.name.as_deref().filter(|name| writer.names_speakers && !name.is_empty()) {
            Some(name) if !writer.verbatim => Some(identifier(name, SPEAKER_CHARS)),
            name => name.map(String::from),
        };
    let mut changed = name != message.name;
    message.name = name;

    let room = Vec::with_capacity(message.parts.len());
    for mut part in std::mem::replace(&mut message.parts, room) {
        match part {
            Part::Text(ref text, ref extra) if !(writer.takes_text)(text) && !extra.is_sealed() => {
            }
            Part::Image(ref image) if !(writer.shows_image)(image, role) => {
                message.losses.push(RepairKind::LeftOut);
                message.parts.push(Part::text(IMAGE_LEFT_OUT));
            }
            Part::Reasoning(Opaque { ref json, .. }) if !own || json.is_none() => {
                message.losses.push(RepairKind::DroppedReasoning);
            }
            Part::Native(native) if !own || !(writer.shows_native)(role) => message.demote(native),
            _ => {
                if let Part::Call(call @ Call { exact: None, .. }) = &mut part {
                    changed |= !writer.verbatim && convert_call(call, writer);
                }
                message.parts.push(part);
                continue;
            }
        }
        changed = true;
    }
    // Lists of text are not taken everywhere.
    if !message.listed || (writer.plain_instructions && role.instructs() && !message.is_directive())
    {
        changed |= join_texts(&mut message.parts);
    }
    message.counted.take_if(|_| changed);
}

/// Takes from a message all that only its own dialect understands about the parts that convert.
fn keep_only_meaning(message: &mut Message) {
    (message.listed, message.answer.exact) = (false, None);
    let mut is_sealed = false;
    let mut clear = |extra: &mut Extra| is_sealed |= std::mem::take(extra).is_sealed();
    clear(&mut message.extra);
    for part in &mut message.parts {
        match part {
            Part::Text(_, extra) => clear(extra),
            Part::Image(image) => image.exact = None,
            Part::Call(call) => {
                clear(&mut call.extra);
                call.exact = None;
            }
            Part::Reasoning(_) | Part::Native(_) => {}
        }
    }
    message.losses.extend(is_sealed.then_some(RepairKind::DroppedReasoning));
}

/// In a reply that a model reads as JSON, an inline image or file is a wall of base64.
fn leave_out_inline_media(message: &mut Message) {
    const SMALL_BYTES: usize = 1_024;
    const NOTE: &str = "[inline image or file left out; pass max_tokens to get it]";
    let bulky = |part: &Part| match part {
        Part::Image(image) => image.url.len() > SMALL_BYTES,
        Part::Native(Opaque { json: Some(json), text, .. }) => {
            text.is_empty() && json.as_str().len() > SMALL_BYTES
        }
        _ => false,
    };
    if message.parts.iter().any(bulky) {
        let parts = message.edit().iter_mut().filter(|part| bulky(part));
        parts.for_each(|part| *part = Part::text(NOTE));
        message.losses.push(RepairKind::LeftOut);
    }
}

/// Says whether it changed anything that is counted.
fn convert_call(call: &mut Call, writer: &Writer) -> bool {
    let name = identifier(&call.name, writer.tool_name_chars);
    let mut changed = name != call.name;
    call.name = name;
    if writer.object_arguments {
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

fn identifier(name: &str, longest: usize) -> String {
    let allowed = |c| if is_identifier_char(c) { c } else { '_' };
    name.chars().take(longest).map(allowed).collect()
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
            (Part::Text(more, _), Some(Part::Text(text, _))) => {
                text.edit(|text| text.extend(["\n\n", more]));
                continue;
            }
            (Part::Text(..), _) => open = Some(parts.len()),
            (Part::Call(_), _) => {}
            _ => open = None,
        }
        parts.push(part);
    }
    parts.len() != before
}
