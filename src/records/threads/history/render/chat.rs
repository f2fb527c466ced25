//! OpenAI Chat Completions messages.

use serde::Serialize;

use super::{Content, content};
use crate::RawJson;
use crate::base::json::Object;
use crate::records::threads::history::message::{Call, Message, Part, Role};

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

pub(super) fn message(message: &Message) -> RawJson {
    let is_result = message.role == Role::Tool;
    RawJson::encode(&Written {
        role: message.role.as_str(),
        tool_call_id: is_result.then_some(&message.answer.call_id),
        content: content(message, part).or(is_result.then_some(Content::Fixed(""))),
        name: message.name.as_deref(),
        tool_calls: message.calls().map(call).collect(),
    })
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
