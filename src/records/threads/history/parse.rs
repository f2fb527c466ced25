//! Reads a turn as messages. An append runs this too, and so stores nothing that it cannot read.
//!
//! A later release may accept more here, but never less: stored turns must stay readable.

use serde_json::value::RawValue;

use super::blocks;
use super::message::{Answer, Call, Item, Label, Message, Part, Role};
use super::text::Text;
use crate::RawJson;
use crate::base::error::excerpt;
use crate::base::json::{self, Object};
use crate::records::threads::Dialect;

const ROLES: &str = "must be user, assistant, system, developer or tool";

/// What is wrong with a turn: the path of a field inside it, and the rest of a sentence.
#[derive(Debug)]
pub(in crate::records::threads) struct Flaw {
    pub field: String,
    pub problem: &'static str,
}

pub(in crate::records::threads) type Parsed<T> = Result<T, Flaw>;

pub(in crate::records::threads) fn flaw(field: &str, problem: &'static str) -> Flaw {
    Flaw { field: field.to_owned(), problem }
}

impl Flaw {
    /// Says that the flaw is in item `index` of the list `list`.
    pub(super) fn within(mut self, list: &str, index: usize) -> Self {
        let dot = if self.field.is_empty() { "" } else { "." };
        self.field = format!("{list}[{index}]{dot}{}", self.field);
        self
    }
}

/// A string that must be there and not be empty.
pub(super) fn required(fields: &Object<'_>, name: &str) -> Parsed<String> {
    let text = fields.string(name).filter(|text| !text.is_empty());
    text.ok_or_else(|| flaw(name, "must be a string that is not empty"))
}

/// Works out a turn's dialect. A turn that is valid in several is OpenAI Chat.
pub(in crate::records::threads) fn detect(turn: &Object<'_>) -> Parsed<Dialect> {
    if !turn.has("role") {
        // Anything else is taken for an item only if the caller names the dialect.
        let marks = ["id", "call_id", "approval_request_id", "encrypted_content"];
        return match turn.string("type") {
            None => Err(flaw("role", ROLES)),
            Some(kind) if kind == "function_call_output" => {
                required(turn, "call_id").map(|_| Dialect::OpenaiResponses)
            }
            Some(kind)
                if kind == "reasoning"
                    || kind.contains("_call")
                    || marks.iter().any(|field| turn.has(field)) =>
            {
                Ok(Dialect::OpenaiResponses)
            }
            Some(_) => {
                Err(flaw("role", "is missing, and the turn is no OpenAI Responses item either"))
            }
        };
    }
    let blocks = turn.array("content").unwrap_or_default();
    let blocks: Vec<_> = blocks.into_iter().filter_map(Object::of).collect();
    let mut told = blocks.iter().filter_map(blocks::dialect);
    let marked = |block: &Object<'_>| block.has("cache_control") || block.has("citations");
    Ok(if turn.has("tool_calls") || turn.has("tool_call_id") {
        Dialect::OpenaiChat
    } else if let Some(dialect) = told.next() {
        dialect
    } else if turn.has("stop_reason") || blocks.iter().any(marked) {
        Dialect::Anthropic
    } else if turn.string("type").as_deref() == Some("message") {
        Dialect::OpenaiResponses
    } else {
        Dialect::OpenaiChat
    })
}

/// The type of a Responses item that is no message.
pub(in crate::records::threads) fn item_kind(
    turn: &Object<'_>,
    dialect: Dialect,
) -> Option<String> {
    let is_reference =
        turn.has("id") && turn.iter().all(|(name, _)| name == "id" || !turn.has(name));
    let kind = turn.string("type").or_else(|| is_reference.then(|| "item_reference".into()))?;
    let is_spoken = kind == "message" || (turn.has("content") && role(turn).is_some());
    (kind == "reasoning" || (dialect == Dialect::OpenaiResponses && !is_spoken)).then_some(kind)
}

fn role(turn: &Object<'_>) -> Option<Role> {
    Some(match turn.string("role")?.as_str() {
        "system" => Role::System,
        "developer" => Role::Developer,
        "user" => Role::User,
        "assistant" => Role::Assistant,
        "tool" | "function" => Role::Tool,
        _ => return None,
    })
}

/// The messages of one turn, in order. There is always at least one.
pub(in crate::records::threads) fn messages(
    turn: &Object<'_>,
    dialect: Dialect,
) -> Parsed<Vec<Message>> {
    let mut messages = match item_kind(turn, dialect) {
        Some(kind) => vec![item(turn, &kind, dialect)?],
        None => spoken(turn, dialect)?,
    };
    // Each message gets a copy, so these have to be short.
    let short = |name: &str| turn.string(name).map(|text| excerpt(&text));
    let label = Label {
        model: short("model_name").or_else(|| short("model")),
        provider: short("model_provider"),
        tool: short("tool_name"),
    };
    for message in &mut messages {
        message.label = label.clone();
    }
    Ok(messages)
}

/// A turn with a role.
fn spoken(turn: &Object<'_>, dialect: Dialect) -> Parsed<Vec<Message>> {
    let role = role(turn).ok_or_else(|| flaw("role", ROLES))?;
    let mut message = Message::new(role, dialect, Vec::new());
    let mut messages = Vec::new();
    match (turn.get("content"), turn.get("content").and_then(Text::of), turn.array("content")) {
        (_, Some(text), _) => message.parts.push(Part::Text(text)),
        (_, _, Some(list)) => {
            message.listed = true;
            for (index, block) in list.into_iter().enumerate() {
                let read = blocks::read(block, &mut message, &mut messages);
                read.map_err(|flaw| flaw.within("content", index))?;
            }
        }
        (Some(_), ..) => return Err(flaw("content", "must be a string or a list of parts")),
        (None, ..) => {
            let instead = ["tool_calls", "function_call", "refusal", "audio"];
            if role != Role::Assistant || !instead.iter().any(|field| turn.has(field)) {
                return Err(flaw("content", "is missing; give the turn's text"));
            }
        }
    }
    add_chat_fields(turn, &mut message)?;

    if role != Role::Tool {
        message.name = turn.string("name");
        // A blank turn asks nothing, and so does not take the place of the pinned question.
        let blank = |part: &Part| matches!(part, Part::Text(text) if text.is_blank());
        message.human = role == Role::User && !message.parts.iter().all(blank);
    } else if let Some(id) = turn.string("tool_call_id").filter(|id| !id.is_empty()) {
        message.answer.call_id = id;
    } else if !message.parts.is_empty() || messages.is_empty() {
        // No provider takes a result that names no call, but the model should still read it.
        let tool = turn.string("tool_name").or_else(|| turn.string("name"));
        let heading = format!("[Result of {}]", tool.as_deref().unwrap_or("a tool"));
        message.parts.insert(0, Part::text(heading));
        message.role = Role::User;
    }
    if dialect == Dialect::OpenaiResponses {
        message.item = identity(turn);
    }
    if !message.parts.is_empty() || messages.is_empty() {
        messages.push(message);
    }
    Ok(messages)
}

/// Adds what OpenAI Chat, and Threadkeep's own turns, keep beside the content.
fn add_chat_fields(turn: &Object<'_>, message: &mut Message) -> Parsed<()> {
    if message.role == Role::User {
        let images = turn.strings("images").unwrap_or_default().into_iter();
        let urls = images.filter(|image| blocks::is_image_url(image));
        message.parts.extend(urls.map(|url| Part::Image { url, detail: None }));
    }
    if message.role == Role::Assistant {
        let transcript = turn.object("audio").and_then(|audio| audio.string("transcript"));
        let legacy = turn.object("function_call").map(|call| {
            let name = call.string("name").unwrap_or_default();
            format!("[Called {name} with {}]", arguments(call.get("arguments")))
        });
        let texts = [turn.string("refusal"), transcript, legacy];
        message.parts.extend(texts.into_iter().flatten().map(Part::text));
    }
    let calls = match turn.array("tool_calls") {
        None if turn.has("tool_calls") => {
            return Err(flaw("tool_calls", "must be a list of calls"));
        }
        calls => calls.unwrap_or_default(),
    };
    if !calls.is_empty() && message.role != Role::Assistant {
        return Err(flaw("tool_calls", "belongs in a turn whose role is assistant"));
    }
    for (index, call) in calls.into_iter().enumerate() {
        let call = chat_call(call).map_err(|flaw| flaw.within("tool_calls", index))?;
        message.parts.push(Part::Call(call));
    }
    Ok(())
}

fn chat_call(raw: &RawValue) -> Parsed<Call> {
    let call =
        Object::of(raw).ok_or_else(|| flaw("", "must be an object with an id and a function"))?;
    let id = required(&call, "id")?;
    let inner = call.object("function").or_else(|| call.object("custom"));
    let inner = inner.as_ref().unwrap_or(&call);
    let input = inner.string("input").filter(|_| !call.has("function") && call.has("custom"));
    let name = required(inner, "name").map_err(|no_name| flaw("function.name", no_name.problem))?;
    Ok(Call {
        id,
        name,
        arguments: call_input(inner),
        native: input.map(|input| RawJson::encode(&input)),
    })
}

/// A call's arguments as text, whether they came as a string or as JSON.
pub(super) fn arguments(raw: Option<&RawValue>) -> String {
    raw.map_or_else(|| "{}".into(), |raw| json::string(raw).unwrap_or_else(|| raw.get().into()))
}

/// The arguments of a function, or the input of another kind of tool as a function would take it.
fn call_input(call: &Object<'_>) -> String {
    let other = ["input", "action", "actions", "operation", "args"];
    match other.into_iter().find_map(|name| Some((name, call.get(name)?))) {
        Some((_, input)) if !call.has("arguments") && input.get().starts_with('{') => {
            input.get().into()
        }
        Some((name, input)) if !call.has("arguments") => {
            Object::default().with(name, input).to_json().to_string()
        }
        _ => arguments(call.get("arguments")),
    }
}

fn identity(item: &Object<'_>) -> Item {
    Item {
        id: item.string("id"),
        phase: item.string("phase"),
        namespace: item.string("namespace"),
        typed: item.has("type"),
    }
}

/// A Responses item that is no message.
fn item(turn: &Object<'_>, kind: &str, dialect: Dialect) -> Parsed<Message> {
    let mut message = Message::new(Role::Assistant, dialect, Vec::new());
    message.item = identity(turn);
    let native = || (!kind.starts_with("function_call")).then(|| blocks::without_own_fields(turn));
    let call_id = match kind {
        "mcp_approval_request" => "id",
        "local_shell_call_output" if !turn.has("call_id") => "id",
        "mcp_approval_response" => "approval_request_id",
        _ => "call_id",
    };
    let paired = kind == "function_call" || turn.has(call_id);
    if kind == "reasoning" {
        message.parts.push(blocks::responses_reasoning(turn));
    } else if paired && (kind.ends_with("_output") || kind == "mcp_approval_response") {
        message.role = Role::Tool;
        message.answer =
            Answer { call_id: required(turn, call_id)?, is_error: false, native: native() };
        blocks::read_output(turn.get("output").or(turn.get("approve")), &mut message);
    } else if paired {
        message.parts.push(Part::Call(Call {
            id: required(turn, call_id)?,
            name: match kind {
                "function_call" => required(turn, "name")?,
                _ => turn.string("name").unwrap_or_else(|| kind.to_owned()),
            },
            arguments: call_input(turn),
            native: native(),
        }));
    } else {
        message.parts.push(blocks::hosted_item(turn));
    }
    Ok(message)
}
