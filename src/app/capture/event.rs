//! What a hook has seen, in no editor's words. Spools hold these, so later releases must read them.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::secrets::{redact_json, shortened};
use crate::RawJson;
use crate::base::json::{self, Object};
use crate::base::time;
use crate::records::model_records;

/// Bytes that are kept of a prompt, an answer or a summary.
const TEXT_BYTES: usize = 256 << 10;
/// Of a tool's result, of each string in its input, and of a delegation's texts.
const TOOL_BYTES: usize = 16 << 10;
const NAME_BYTES: usize = 256;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Event {
    /// Higher than that of every earlier event of its spool.
    pub position: u64,
    #[serde(serialize_with = "time::write_time", deserialize_with = "time::read_time")]
    #[schemars(with = "String")]
    pub timestamp: DateTime<Utc>,
    /// The model, if the hook could tell.
    pub model: Option<String>,
    /// One field, whose name is start, prompt, answer, tool, delegation, compaction or end.
    #[schemars(with = "RawJson")]
    pub happening: Happening,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Happening {
    Start {},
    Prompt(String),
    Answer(String),
    Tool(Box<ToolUse>),
    Delegation { agent: String, prompt: Option<String>, result: Option<String>, failed: bool },
    Compaction(String),
    End { failed: bool },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ToolUse {
    pub id: Option<String>,
    pub name: String,
    pub input: RawJson,
    pub output: String,
    pub failed: bool,
    pub duration_ms: Option<u64>,
    /// A subagent's call is no turn of the conversation.
    pub of_subagent: bool,
    /// The editor tells of this edit as a tool's use as well.
    pub is_echo: bool,
}

impl Happening {
    /// Without secrets and within bounds. A hook does this before it spools, and the server again.
    pub fn cleaned(self) -> Self {
        let short = |text: String| shortened(&text, TOOL_BYTES);
        match self {
            Self::Prompt(text) => Self::Prompt(shortened(&text, TEXT_BYTES)),
            Self::Answer(text) => Self::Answer(shortened(&text, TEXT_BYTES)),
            Self::Compaction(text) => Self::Compaction(shortened(&text, TEXT_BYTES)),
            Self::Tool(tool) => Self::Tool(Box::new(ToolUse {
                id: tool.id.filter(|id| !id.is_empty() && id.len() <= NAME_BYTES),
                name: name(&tool.name),
                input: bounded(&tool.input),
                output: short(tool.output),
                ..*tool
            })),
            Self::Delegation { agent, prompt, result, failed } => Self::Delegation {
                agent: name(&agent),
                prompt: prompt.map(short),
                result: result.map(short),
                failed,
            },
            other => other,
        }
    }
}

fn name(text: &str) -> String {
    Some(super::headline(text, NAME_BYTES / 4))
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| "unknown".into())
}

/// An object, as providers want a call's input, and one that a turn has room for.
fn bounded(input: &RawJson) -> RawJson {
    const DEPTH: usize = 32;
    let clean = redact_json(input.raw(), TOOL_BYTES);
    if clean.is_object()
        && clean.as_str().len() <= TEXT_BYTES
        && !json::is_deeper(clean.as_str(), DEPTH)
    {
        return clean;
    }
    let text = json::string(clean.raw()).unwrap_or_else(|| clean.into());
    Object::default().with("input", &shortened(&text, TOOL_BYTES)).to_json()
}

impl Event {
    pub(super) fn cleaned(self) -> Self {
        let model = self.model.as_deref().and_then(model_records::model_name);
        Self { model, happening: self.happening.cleaned(), ..self }
    }

    /// In the dialect of OpenAI Chat.
    pub(super) fn turns(&self) -> Vec<RawJson> {
        let turn = |role: &str, fields: Object<'_>| {
            let own = Object::default().with("role", role);
            let own = fields.iter().fold(own, |turn, (name, value)| turn.with(name, value));
            own.with_some("model_name", self.model.as_ref().filter(|_| role == "assistant"))
                .with("timestamp", &time::format_time(self.timestamp))
                .to_json()
        };
        let saying = |text: &str| Object::default().with("content", text);
        match &self.happening {
            Happening::Prompt(text) => vec![turn("user", saying(text))],
            Happening::Answer(text) => vec![turn("assistant", saying(text))],
            Happening::Tool(tool) if !tool.of_subagent => {
                let id = tool.id.clone().unwrap_or_else(|| format!("call_{:x}", self.position));
                let function = Object::default()
                    .with("name", &tool.name)
                    .with("arguments", tool.input.as_str());
                let call = Object::default()
                    .with("id", &id)
                    .with("type", "function")
                    .with("function", &function);
                let calling = Object::default().with("content", &()).with("tool_calls", &[call]);
                let output = if tool.failed {
                    format!("Error: {}", tool.output)
                } else {
                    tool.output.clone()
                };
                vec![
                    turn("assistant", calling.with_some("files", tool.file().map(|path| [path]))),
                    turn("tool", saying(&output).with("tool_call_id", &id)),
                ]
            }
            _ => Vec::new(),
        }
    }
}

impl ToolUse {
    fn file(&self) -> Option<String> {
        let input = Object::of(self.input.raw())?;
        let path = ["file_path", "notebook_path"].into_iter().find_map(|name| input.string(name));
        path.filter(|path| !path.is_empty() && path.len() <= crate::base::limits::LINE_BYTES)
    }
}
