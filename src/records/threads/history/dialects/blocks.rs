//! Reads a message of a `role` and a `content`. OpenAI and Anthropic share that form, and gateways
//! mix their parts, so each of their dialects reads the parts of all three.

use serde_json::value::RawValue;

use super::{anthropic, chat, responses, strangers};
use crate::base::error::excerpt;
use crate::base::json::{self, Object};
use crate::records::threads::Dialect;
use crate::records::threads::history::RepairKind;
use crate::records::threads::history::extra::{Extra, as_request, opaque_tokens};
use crate::records::threads::history::message::{
    FILE_LEFT_OUT, IMAGE_LEFT_OUT, Image, Link, MEDIA_TOKENS, Message, Opaque, Part, Role,
};
use crate::records::threads::history::parse::{self, Parsed, arguments, flaw, required};
use crate::records::threads::history::text::Text;

pub(super) fn role(turn: &Object<'_>) -> Parsed<Role> {
    Ok(match turn.string("role").as_deref() {
        Some("system") => Role::System,
        Some("developer") => Role::Developer,
        Some("user") => Role::User,
        Some("assistant") => Role::Assistant,
        Some("tool" | "function") => Role::Tool,
        None if turn.has("type") => {
            let problem = "is missing, and the turn is no item of a known type either";
            return Err(flaw(
                "role",
                &format!("{problem}; name its dialect, or {}", strangers::ACCEPTED),
            ));
        }
        _ => return Err(flaw("role", "must be user, assistant, system, developer or tool")),
    })
}

pub(super) fn spoken(turn: &Object<'_>, dialect: Dialect) -> Parsed<Vec<Message>> {
    if let Some(kind) = responses::item_kind(turn, dialect) {
        return Ok(vec![responses::item(turn, &kind)?]);
    }
    let mut message = Message::new(role(turn)?, dialect, Vec::new());
    let mut results = Vec::new();
    match turn.get("content").map(|content| (Text::of(content), content.get())) {
        Some((Some(text), _)) => message.parts = vec![Part::Text(text, Extra::default())],
        Some((None, list)) if list.starts_with('[') => {
            message.listed = true;
            parse::each_object(turn, "content", |block| read(block, &mut message, &mut results))?;
        }
        Some(_) => return Err(flaw("content", "must be a string or a list of parts")),
        None if message.role == Role::Assistant && chat::stands_for_content(turn) => {}
        None if message.role.instructs() && turn.has("output_config") => {}
        None => return Err(flaw("content", "is missing; give the turn's text")),
    }
    chat::add_fields(turn, &mut message)?;
    Ok(parse::assemble(turn, results, message))
}

/// The dialect that has parts of this type, if only one does.
fn owner(kind: &str) -> Option<Dialect> {
    let owners = [
        (chat::has_part(kind), Dialect::OpenaiChat),
        (responses::has_part(kind), Dialect::OpenaiResponses),
        (anthropic::has_part(kind), Dialect::Anthropic),
    ];
    owners.into_iter().find(|(has, _)| *has).map(|(_, dialect)| dialect)
}

/// Providers add kinds of part often, and take back what they have written. But Chat is also the
/// dialect of every turn that gives no other away.
fn is_own(kind: &str, dialect: Dialect) -> bool {
    match kind {
        "input_audio" | "refusal" => dialect != Dialect::Anthropic,
        _ => owner(kind).map_or(dialect != Dialect::OpenaiChat, |owner| owner == dialect),
    }
}

/// Adds one part to `message`, or to `results` if it is a call's result.
pub(super) fn read(
    block: &Object<'_>,
    message: &mut Message,
    results: &mut Vec<Message>,
) -> Parsed<()> {
    let kind = required(block, "type")?;
    match kind.as_str() {
        "tool_use" | "thinking" | "redacted_thinking" if message.role != Role::Assistant => {
            return Err(flaw("", "belongs in a turn whose role is assistant"));
        }
        "tool_result" if !matches!(message.role, Role::User | Role::Tool) => {
            return Err(flaw("", "belongs in a turn whose role is user"));
        }
        "tool_result" => results.push(anthropic::result(block, message.dialect)?),
        "tool_use" => message.parts.push(anthropic::call(block, message.dialect)?),
        "text" | "input_text" | "output_text" if block.get("text").and_then(Text::of).is_none() => {
            return Err(flaw("text", "must be a string"));
        }
        _ => add_content(block, &kind, message),
    }
    Ok(())
}

/// Reads what a tool returned: text, a list of parts, or any other JSON, which is shown as text.
pub(super) fn read_output(output: Option<&RawValue>, result: &mut Message) {
    let Some(output) = output else {
        return;
    };
    let list = json::array(output);
    result.listed = list.is_some();
    // Elsewhere an object of an unknown type is the tool's own data.
    let has_parts = matches!(result.dialect, Dialect::Anthropic | Dialect::OpenaiResponses);
    for raw in list.unwrap_or_else(|| vec![output]) {
        let known = |(block, kind): &(Object<'_>, String)| {
            let is_text = matches!(kind.as_str(), "text" | "input_text" | "output_text");
            match is_text {
                true => block.get("text").and_then(Text::of).is_some(),
                false => {
                    owner(kind).is_some()
                        || block.has("image_url")
                        || ((has_parts || kind == "resource") && !readable(block, 4).is_empty())
                }
            }
        };
        let typed =
            Object::of(raw).and_then(|block| block.string("type").map(|kind| (block, kind)));
        match (Text::of(raw), typed.filter(known)) {
            (Some(text), _) => result.parts.push(Part::Text(text, Extra::default())),
            (_, Some((block, kind))) => add_content(&block, &kind, result),
            _ => result.parts.push(Part::text(arguments(Some(raw)))),
        }
    }
}

/// Adds a part that is neither a call nor a result.
fn add_content(block: &Object<'_>, kind: &str, message: &mut Message) {
    let own = is_own(kind, message.dialect);
    let part = match kind {
        _ if block.get("thought").is_some_and(|flag| flag.get() == "true") => {
            reasoning(block, false)
        }
        "text" | "input_text" | "output_text" => {
            let text = block.get("text").and_then(Text::of).unwrap_or_else(|| "".into());
            Part::Text(text, Extra::besides(block, &["type", "text"]))
        }
        _ if ["reasoning", "thinking", "thought"].iter().any(|word| kind.contains(word)) => {
            reasoning(block, own && anthropic::has_part(kind))
        }
        "image_url" | "input_image" | "image" | "computer_screenshot" => match image(block) {
            Some(image) => Part::Image(Image {
                exact: is_well_formed(block, own).then(|| as_request(block)),
                ..image
            }),
            None if block.has("file_id")
                || block.object("source").is_some_and(|source| source.has("file_id")) =>
            {
                Part::media(as_request(block), IMAGE_LEFT_OUT)
            }
            None => {
                message.losses.push(RepairKind::LeftOut);
                Part::text(IMAGE_LEFT_OUT)
            }
        },
        _ => native(block, kind),
    };
    match part {
        Part::Native(native) if !own => message.demote(native),
        part => message.parts.push(part),
    }
}

/// MCP's images have Anthropic's type and other fields.
fn is_well_formed(image: &Object<'_>, own: bool) -> bool {
    let flat = image.string("type").as_deref() == Some("input_image");
    own && if flat {
        image.string("image_url").is_some() && image.has("detail")
    } else {
        image.has("source") || image.object("image_url").is_some()
    }
}

fn native(block: &Object<'_>, kind: &str) -> Part {
    let json = as_request(block);
    let link = match kind {
        _ if kind.ends_with("_tool_use") => block.string("id").map(Link::Uses),
        _ if kind.ends_with("_tool_result") => block.string("tool_use_id").map(Link::Answers),
        _ => None,
    };
    if link.is_some() || anthropic::says_nothing(kind) {
        return Part::item(json, link);
    }
    // A document or a search result of plain text converts, and costs what it says.
    let plain = block.string("refusal").unwrap_or_else(|| readable(block, 4));
    if !plain.trim().is_empty() {
        let images = json.as_str().matches(r#""type":"image""#).count();
        let hidden_tokens = images * MEDIA_TOKENS + opaque_tokens(block.get("encrypted_content"));
        let link = (kind == "compaction" && block.has("signature")).then_some(Link::Opens);
        let opaque = Opaque::new(json, plain.clone(), hidden_tokens);
        return Part::Native(Opaque { stand_in: Some(plain), link, ..opaque });
    }
    match kind {
        "input_audio" | "audio" | "audio_url" => Part::media(json, "[audio left out]"),
        "file" | "input_file" | "document" | "video" | "video_url" => {
            Part::media(json, FILE_LEFT_OUT)
        }
        _ => {
            let stand_in = Some(format!("[{} left out]", excerpt(kind)));
            Part::Native(Opaque { stand_in, ..Opaque::new(json.clone(), json.into(), 0) })
        }
    }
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
        texts.splice(
            0..0,
            ["title", "source", "url", "context"].into_iter().filter_map(|name| block.string(name)),
        );
    }
    texts.join("\n")
}

fn image(block: &Object<'_>) -> Option<Image> {
    let inner = block.object("image_url").or_else(|| block.object("source"));
    let fields = inner.as_ref().unwrap_or(block);
    let first = |names: &[&str]| names.iter().find_map(|name| fields.string(name));
    let inline = || {
        Some(Image::inline(
            &first(&["media_type", "mimeType", "mime_type"])?,
            &first(&["data", "base64"])?,
        ))
    };
    let url = first(&["url", "image_url"]).or_else(inline)?;
    Image::is_url(&url).then(|| Image { url, detail: fields.string("detail"), exact: None })
}

/// The words of a block of reasoning, under whichever name its provider has for them.
pub(super) fn thought(block: &Object<'_>) -> String {
    let words = ["thinking", "reasoning", "text", "summary"]
        .into_iter()
        .find_map(|name| block.string(name));
    words.unwrap_or_default()
}

/// Anthropic refuses thinking without its signature, and nobody takes another's back as a part.
fn reasoning(block: &Object<'_>, is_anthropics: bool) -> Part {
    let signed = block.string("signature").is_some_and(|signature| !signature.is_empty());
    let goes_back = is_anthropics && (signed || block.has("data"));
    Part::Reasoning(Opaque {
        json: goes_back.then(|| as_request(block)),
        text: thought(block),
        hidden_tokens: opaque_tokens(block.get("data")),
        stand_in: None,
        link: goes_back.then_some(Link::Signed),
    })
}
