//! Anthropic messages.

use super::{Content, content};
use crate::RawJson;
use crate::base::json::Object;
use crate::records::threads::history::message::{Message, Part, Role};

fn typed(kind: &str) -> Object<'static> {
    Object::default().with("type", kind)
}

/// Anthropic takes instructions beside the messages, wherever they stood.
pub(super) fn system<'a>(messages: impl Iterator<Item = &'a Message>) -> Option<String> {
    let instructions = messages.filter(|message| message.role.instructs());
    let texts: Vec<&str> = instructions.flat_map(Message::texts).collect();
    (!texts.is_empty()).then(|| texts.join("\n\n"))
}

/// Joins neighbours of one side, so that roles alternate and all results open one message.
pub(super) fn messages<'a>(messages: impl Iterator<Item = &'a Message>) -> Vec<RawJson> {
    let spoken: Vec<&Message> = messages.filter(|message| !message.role.instructs()).collect();
    let side =
        |message: &Message| if message.role == Role::Assistant { "assistant" } else { "user" };
    let joined = spoken.chunk_by(|a, b| side(a) == side(b)).map(|neighbours| {
        let content = match neighbours {
            [only] if only.role != Role::Tool && only.calls().next().is_none() => {
                content(only, block)
            }
            _ => Some(Content::Parts(joined_blocks(neighbours))),
        };
        Object::default().with("role", side(neighbours[0])).with("content", &content).to_json()
    });
    joined.collect()
}

/// A message that holds thinking has to open with it, so it goes before a neighbour's text.
fn joined_blocks(neighbours: &[&Message]) -> Vec<RawJson> {
    let mut joined: Vec<_> = neighbours.iter().flat_map(|message| blocks(message)).collect();
    let thinks = |part: &Part| matches!(part, Part::Reasoning(_));
    let opener = neighbours.iter().position(|message| message.parts.first().is_some_and(thinks));
    if let Some(opener) = opener {
        let before: usize = neighbours[..opener].iter().map(|message| message.parts.len()).sum();
        let thinking = neighbours[opener].parts.iter().take_while(|part| thinks(part)).count();
        joined[..before + thinking].rotate_right(thinking);
    }
    joined
}

fn blocks(message: &Message) -> Vec<RawJson> {
    if message.role != Role::Tool {
        return message.parts.iter().filter_map(block).collect();
    }
    let result = typed("tool_result")
        .with("tool_use_id", &message.answer.call_id)
        .with_some("content", content(message, block))
        .with_some("is_error", message.answer.is_error.then_some(true));
    vec![result.to_json()]
}

fn block(part: &Part) -> Option<RawJson> {
    let block = match part {
        Part::Text(text) => typed("text").with("text", text),
        Part::Image { url, .. } => {
            let inline = url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
            let source = match inline {
                Some((kind, data)) => typed("base64").with("media_type", kind).with("data", data),
                None => typed("url").with("url", url),
            };
            typed("image").with("source", &source)
        }
        Part::Call(call) => {
            let input = Object::parse(&call.arguments).unwrap_or_default();
            typed("tool_use")
                .with("id", &call.id)
                .with("name", &call.name)
                .with("input", &input)
                .with_some("caller", call.native.as_ref())
        }
        Part::Reasoning(opaque) | Part::Native(opaque) => return Some(opaque.json.clone()),
    };
    Some(block.to_json())
}
