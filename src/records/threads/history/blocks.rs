//! Reads the parts of a turn's content, in all three dialects.

use serde_json::value::RawValue;

use super::message::{Call, Link, MEDIA_TOKENS, Message, Opaque, Part, Role};
use super::parse::{Parsed, arguments, flaw, required};
use super::text::Text;
use crate::RawJson;
use crate::base::error::excerpt;
use crate::base::json::{self, Object};
use crate::records::threads::Dialect;

pub(super) const IMAGE_LEFT_OUT: &str = "[image left out]";

/// Encrypted reasoning is base64 of text at about four characters a token.
const ENCRYPTED_CHARS_PER_TOKEN: usize = 5;

/// The dialect that a part gives away, if only one has it.
pub(super) fn dialect(block: &Object<'_>) -> Option<Dialect> {
    match block.string("type")?.as_str() {
        "image_url" | "input_audio" | "file" => Some(Dialect::OpenaiChat),
        "input_text" | "output_text" | "input_image" | "input_file" => {
            Some(Dialect::OpenaiResponses)
        }
        "image" | "document" | "search_result" | "thinking" | "redacted_thinking"
        | "container_upload" | "compaction" => Some(Dialect::Anthropic),
        kind if kind.ends_with("tool_use") || kind.ends_with("tool_result") => {
            Some(Dialect::Anthropic)
        }
        _ => None,
    }
}

/// Adds one part to `message`, or to `results` if it is a call's result.
pub(super) fn read(
    raw: &RawValue,
    message: &mut Message,
    results: &mut Vec<Message>,
) -> Parsed<()> {
    let block = Object::of(raw).ok_or_else(|| flaw("", "must be an object with a type"))?;
    let kind = required(&block, "type")?;
    let by_assistant = message.role == Role::Assistant;
    let part = match kind.as_str() {
        "tool_use" | "thinking" | "redacted_thinking" if !by_assistant => {
            return Err(flaw("", "belongs in a turn whose role is assistant"));
        }
        "tool_result" if !matches!(message.role, Role::User | Role::Tool) => {
            return Err(flaw("", "belongs in a turn whose role is user"));
        }
        "tool_result" => {
            let mut result = Message::new(Role::Tool, message.dialect, Vec::new());
            result.answer.call_id = required(&block, "tool_use_id")?;
            result.answer.is_error = block.get("is_error").is_some_and(|flag| flag.get() == "true");
            read_output(block.get("content"), &mut result);
            results.push(result);
            return Ok(());
        }
        "tool_use" => Some(Part::Call(Call {
            id: required(&block, "id")?,
            name: required(&block, "name")?,
            arguments: arguments(block.get("input")),
            native: block.get("caller").map(RawJson::encode),
        })),
        "thinking" | "redacted_thinking" => thinking(&block),
        "text" | "input_text" | "output_text" if block.string("text").is_none() => {
            return Err(flaw("text", "must be a string"));
        }
        _ => content(&block, message.dialect),
    };
    message.parts.extend(part);
    Ok(())
}

/// Reads what a tool returned: text, a list of parts, or any other JSON, which is shown as text.
pub(super) fn read_output(output: Option<&RawValue>, result: &mut Message) {
    let Some(output) = output else {
        return;
    };
    let list = json::array(output);
    result.listed = list.is_some();
    for raw in list.unwrap_or_else(|| vec![output]) {
        let known = |block: &Object<'_>| {
            dialect(block).is_some()
                || !readable(block, 4).is_empty()
                || block.has("image_url")
                || block
                    .string("type")
                    .is_some_and(|kind| kind == "text" || kind == "tool_reference")
        };
        let part = Object::of(raw).filter(known).and_then(|block| content(&block, result.dialect));
        result.parts.push(part.unwrap_or_else(|| Part::text(arguments(Some(raw)))));
    }
}

/// A part that says something. `None` for another provider's own tool item.
fn content(block: &Object<'_>, spoken: Dialect) -> Option<Part> {
    let kind = block.string("type")?;
    let stand_in = match kind.as_str() {
        "text" | "input_text" | "output_text" => {
            return block.get("text").and_then(Text::of).map(Part::Text);
        }
        "refusal" => return block.string("refusal").map(Part::text),
        "image_url" | "input_image" | "image" | "computer_screenshot" => match image(block) {
            Some(image) => return Some(image),
            None if !block.has("file_id")
                && !block.object("source").is_some_and(|s| s.has("file_id")) =>
            {
                return Some(Part::text(IMAGE_LEFT_OUT));
            }
            None => Some(IMAGE_LEFT_OUT.to_owned()),
        },
        "input_audio" => Some("[audio left out]".to_owned()),
        "file" | "input_file" | "document" => Some("[file left out]".to_owned()),
        _ => None,
    };
    let link = match kind {
        _ if kind.ends_with("_tool_use") => block.string("id").map(Link::Uses),
        _ if kind.ends_with("_tool_result") => block.string("tool_use_id").map(Link::Answers),
        _ => None,
    };
    // A document or a search result of plain text converts, and costs what it says.
    let plain = Some(readable(block, 4)).filter(|text| link.is_none() && !text.trim().is_empty());
    let unknown = || link.is_none().then(|| format!("[{} left out]", excerpt(&kind)));
    // Anthropic adds kinds of block often, and takes back what it has written.
    if dialect(block).unwrap_or(Dialect::Anthropic) != spoken {
        return plain.or(stand_in).or_else(unknown).map(Part::text);
    }
    let json = as_request(block);
    let text = json.to_string();
    let native = match (plain, stand_in) {
        (Some(plain), _) => {
            let images = text.matches(r#""type":"image""#).count();
            Opaque {
                stand_in: Some(plain.clone()),
                ..Opaque::new(json, plain, images * MEDIA_TOKENS)
            }
        }
        (None, Some(note)) => {
            Opaque { stand_in: Some(note), ..Opaque::new(json, String::new(), MEDIA_TOKENS) }
        }
        (None, None) => Opaque { stand_in: unknown(), link, ..Opaque::new(json, text, 0) },
    };
    Some(Part::Native(native))
}

/// The text inside a part, down to `depth` levels, wherever providers and MCP put it.
fn readable(block: &Object<'_>, depth: usize) -> String {
    let is_text = block.string("type").as_deref() == Some("text");
    let mut texts = vec![block.string("text").or_else(|| block.string("data").filter(|_| is_text))];
    for name in ["content", "source", "resource"].into_iter().filter(|_| depth > 0) {
        let inner = block.array(name).unwrap_or_else(|| block.get(name).into_iter().collect());
        texts.extend(inner.into_iter().map(|raw| match Object::of(raw) {
            Some(inner) => Some(readable(&inner, depth - 1)),
            None => json::string(raw).filter(|_| name == "content"),
        }));
    }
    let mut texts: Vec<String> =
        texts.into_iter().flatten().filter(|text| !text.is_empty()).collect();
    if !texts.is_empty() {
        texts.splice(0..0, ["title", "context"].into_iter().filter_map(|name| block.string(name)));
    }
    texts.join("\n")
}

pub(super) fn is_image_url(text: &str) -> bool {
    ["https://", "http://", "data:image/"].iter().any(|scheme| text.starts_with(scheme))
}

fn image(block: &Object<'_>) -> Option<Part> {
    let inner = block.object("image_url").or_else(|| block.object("source"));
    let fields = inner.as_ref().unwrap_or(block);
    let inline = || {
        let media_type = fields.string("media_type").or_else(|| fields.string("mimeType"))?;
        Some(format!("data:{media_type};base64,{}", fields.string("data")?))
    };
    let url = fields.string("url").or_else(|| fields.string("image_url")).or_else(inline)?;
    let detail = fields.string("detail");
    is_image_url(&url).then_some(Part::Image { url, detail })
}

/// Anthropic's thinking. It refuses a block without its signature, so such a block is dropped.
fn thinking(block: &Object<'_>) -> Option<Part> {
    let signed = block.string("signature").is_some_and(|signature| !signature.is_empty());
    let mut kept = block.clone();
    kept.retain(|name, _| matches!(name, "type" | "thinking" | "signature" | "data"));
    (signed || block.has("data")).then(|| {
        Part::Reasoning(Opaque::new(
            kept.to_json(),
            block.string("thinking").unwrap_or_default(),
            encrypted_tokens(block.get("data")),
        ))
    })
}

pub(super) fn responses_reasoning(item: &Object<'_>) -> Part {
    let mut kept = item.clone();
    kept.retain(|name, value| {
        matches!(name, "type" | "id" | "summary" | "content" | "encrypted_content")
            && value.get() != "null"
    });
    if !kept.has("summary") {
        kept.set("summary", &[(); 0]);
    }
    let parts =
        ["summary", "content"].into_iter().flat_map(|name| item.array(name).unwrap_or_default());
    let texts: Vec<_> = parts.filter_map(|part| Object::of(part)?.string("text")).collect();
    Part::Reasoning(Opaque::new(
        kept.to_json(),
        texts.join("\n"),
        // Each text is also read on its own, which can cost a token more than reading them joined.
        encrypted_tokens(item.get("encrypted_content")) + texts.len(),
    ))
}

/// A Responses item that the provider ran or wrote itself, such as a web search.
pub(super) fn hosted_item(item: &Object<'_>) -> Part {
    let mut visible = item.clone();
    let encrypted = visible.remove("encrypted_content");
    let drew = item.string("type").as_deref() == Some("image_generation_call")
        && visible.remove("result").is_some();
    Part::Native(Opaque::new(
        without_own_fields(item),
        without_own_fields(&visible).to_string(),
        encrypted_tokens(encrypted.as_deref()) + usize::from(drew) * MEDIA_TOKENS,
    ))
}

fn encrypted_tokens(data: Option<&RawValue>) -> usize {
    data.map_or(0, |data| data.get().len() / ENCRYPTED_CHARS_PER_TOKEN)
}

/// A Responses item without the fields that Threadkeep's turns may add to it.
pub(super) fn without_own_fields(item: &Object<'_>) -> RawJson {
    let own =
        ["files", "images", "model_name", "model_provider", "tool_name", "metadata", "timestamp"];
    let mut kept = item.clone();
    kept.retain(|name, _| !own.contains(&name));
    as_request(&kept)
}

/// A provider's own part as it takes it back. A stored cache marker is stale by now, and an SDK's
/// dump of a response has a null for each unset field, where requests want it absent.
fn as_request(block: &Object<'_>) -> RawJson {
    let mut kept = block.clone();
    let required = ["code", "content", "outputs", "result", "caption"];
    kept.retain(|name, value| {
        name != "cache_control" && (value.get() != "null" || required.contains(&name))
    });
    for name in ["content", "source", "action"] {
        let clean = |raw: &RawValue| {
            Object::of(raw).map_or_else(|| RawJson::encode(raw), |inner| as_request(&inner))
        };
        match (block.array(name), block.get(name)) {
            (Some(list), _) => kept.set(name, &list.into_iter().map(clean).collect::<Vec<_>>()),
            (None, Some(inner)) => kept.set(name, &clean(inner)),
            (None, None) => {}
        }
    }
    kept.to_json()
}
