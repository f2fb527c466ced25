//! OpenAI Chat Completions messages.

use super::content;
use crate::RawJson;
use crate::json::Object;
use crate::threads::history::message::{Call, Message, Part, Role};

pub(super) fn message(message: &Message) -> RawJson {
    let is_result = message.role == Role::Tool;
    let content = content(message, part).or_else(|| is_result.then(|| RawJson::encode("")));
    let calls: Vec<_> = message.calls().map(call).collect();
    Object::default()
        .with("role", message.role.as_str())
        .with_some("tool_call_id", is_result.then_some(&message.answer.call_id))
        .with("content", &content)
        .with_some("name", message.name.as_ref())
        .with_some("tool_calls", (!calls.is_empty()).then_some(calls))
        .to_json()
}

fn part(part: &Part) -> Option<RawJson> {
    let typed = |kind: &str| Object::default().with("type", kind);
    match part {
        Part::Text(text) => Some(typed("text").with("text", text).to_json()),
        Part::Image { url, detail } => {
            let detail =
                detail.as_deref().filter(|detail| ["auto", "low", "high"].contains(detail));
            let image = Object::default().with("url", url).with_some("detail", detail);
            Some(typed("image_url").with("image_url", &image).to_json())
        }
        Part::Native(native) => Some(native.json.clone()),
        Part::Call(_) | Part::Reasoning(_) => None,
    }
}

fn call(call: &Call) -> RawJson {
    let named = Object::default().with("name", &call.name);
    let (kind, inner) = match &call.native {
        Some(input) => ("custom", named.with("input", input)),
        None => ("function", named.with("arguments", &call.arguments)),
    };
    Object::default().with("id", &call.id).with("type", kind).with(kind, &inner).to_json()
}
