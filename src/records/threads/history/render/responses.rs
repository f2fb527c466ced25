//! OpenAI Responses items.

use super::{Content, content};
use crate::RawJson;
use crate::base::json::Object;
use crate::records::threads::history::message::{Call, Message, Part, Role};

fn typed(kind: &str) -> Object<'static> {
    Object::default().with("type", kind)
}

pub(in crate::records::threads::history) fn items(message: &Message) -> Vec<RawJson> {
    let input = || content(message, input_part).unwrap_or(Content::Fixed(""));
    match (message.role, &message.answer.native) {
        (Role::Assistant, _) => {
            message.parts.iter().filter_map(|part| output(part, message)).collect()
        }
        (Role::Tool, Some(native)) => vec![native.clone()],
        (Role::Tool, None) => {
            let result = typed("function_call_output").with("call_id", &message.answer.call_id);
            vec![result.with("output", &input()).to_json()]
        }
        _ => vec![spoken(message).with("content", &input()).to_json()],
    }
}

fn spoken(message: &Message) -> Object<'static> {
    let kind = message.item.typed.then_some("message");
    Object::default().with_some("type", kind).with("role", message.role.as_str())
}

fn input_part(part: &Part) -> Option<RawJson> {
    match part {
        Part::Text(text) => Some(typed("input_text").with("text", text).to_json()),
        Part::Image { url, detail } => {
            let known = |detail: &&str| ["low", "high", "original"].contains(detail);
            let detail = detail.as_deref().filter(known).unwrap_or("auto");
            Some(typed("input_image").with("image_url", url).with("detail", detail).to_json())
        }
        Part::Native(native) => Some(native.json.clone()),
        Part::Call(_) | Part::Reasoning(_) => None,
    }
}

/// Each part of a model's output is an item of its own.
fn output(part: &Part, message: &Message) -> Option<RawJson> {
    // The id is the item's, and a message that became several items has no one item.
    let id = message.item.id.as_ref().filter(|_| message.parts.len() == 1);
    match part {
        Part::Text(text) => {
            let item = match id {
                Some(id) => {
                    let part =
                        typed("output_text").with("text", text).with("annotations", &[(); 0]);
                    let item = typed("message").with("id", id).with("role", "assistant");
                    item.with("status", "completed").with("content", &[part])
                }
                None => spoken(message).with("content", text),
            };
            Some(item.with_some("phase", message.item.phase.as_ref()).to_json())
        }
        Part::Call(call) => Some(function_call(call, id, message.item.namespace.as_ref())),
        Part::Reasoning(opaque) | Part::Native(opaque) => Some(opaque.json.clone()),
        Part::Image { .. } => None,
    }
}

fn function_call(call: &Call, item_id: Option<&String>, namespace: Option<&String>) -> RawJson {
    call.native.clone().unwrap_or_else(|| {
        let item = typed("function_call").with_some("id", item_id).with("call_id", &call.id);
        let item = item.with_some("namespace", namespace);
        item.with("name", &call.name).with("arguments", &call.arguments).to_json()
    })
}
