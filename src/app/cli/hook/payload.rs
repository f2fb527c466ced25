//! Reads what an editor sends a hook. Either editor's names are taken from both.

use std::io::Read;
use std::path::Path;

use clap::ValueEnum;
use serde_json::value::RawValue;

use super::transcript;
use crate::RawJson;
use crate::app::capture::{self, Happening, ToolUse};
use crate::app::cli::{Stop, settings};
use crate::base::json::{self, Object};
use crate::base::text;
use crate::records::model_records;

const LARGEST: u64 = 64 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(in crate::app::cli) enum Editor {
    ClaudeCode,
    Cursor,
}

impl Editor {
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Cursor => "cursor",
        }
    }

    /// Its names for the events that are recorded.
    pub fn events(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode => &[
                "SessionStart",
                "UserPromptSubmit",
                "PostToolUse",
                "PostToolUseFailure",
                "SubagentStop",
                "Stop",
                "PostCompact",
                "SessionEnd",
            ],
            Self::Cursor => &[
                "sessionStart",
                "beforeSubmitPrompt",
                "postToolUse",
                "postToolUseFailure",
                "afterFileEdit",
                "subagentStop",
                "afterAgentResponse",
                "sessionEnd",
            ],
        }
    }
}

/// What kind of reply an event wants.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Moment {
    #[default]
    Unknown,
    Start,
    Prompt,
    Other,
}

pub(super) struct Payload {
    pub moment: Moment,
    /// Whose hook was run.
    pub route: Editor,
    /// Who ran it.
    pub editor: Editor,
    pub folder: String,
    pub conversation: Option<String>,
    pub model: Option<String>,
    /// `None` if there is nothing to record.
    pub happening: Option<Happening>,
}

/// The object, and its `input`, in which any field may stand instead.
struct Fields<'a>([Object<'a>; 2]);

impl Fields<'_> {
    fn get(&self, names: &[&str]) -> Option<&RawValue> {
        names.iter().find_map(|name| self.0.iter().find_map(|fields| fields.get(name)))
    }

    fn texts<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = String> + 'a {
        names
            .iter()
            .flat_map(|name| self.0.iter().filter_map(|fields| fields.string(name)))
            .filter(|text| !text.trim().is_empty())
    }

    fn text(&self, names: &[&str]) -> Option<String> {
        self.texts(names).next()
    }

    fn conversation(&self) -> Option<String> {
        let base = |path: String| {
            Some(path.trim().rsplit(['/', '\\']).next()?.strip_suffix(".jsonl")?.to_owned())
        };
        let mut ids = self.texts(&["transcript_path"]).filter_map(base).chain(self.texts(&[
            "conversation_id",
            "parent_conversation_id",
            "session_id",
            "generation_id",
        ]));
        ids.find_map(|id| {
            Some(
                model_records::checked("conversation", &id)
                    .ok()
                    .filter(|id| !id.is_empty())?
                    .to_owned(),
            )
        })
    }

    fn has_failed(&self) -> bool {
        self.texts(&["status", "final_status", "reason"])
            .any(|word| matches!(word.as_str(), "error" | "failed"))
    }

    fn tool(&self, name: String, input: Option<&RawValue>, failed: bool) -> ToolUse {
        let output = self.get(if failed {
            &["error", "error_message", "tool_response"]
        } else {
            &["tool_response", "tool_output"]
        });
        let duration = self
            .get(&["duration_ms", "duration"])
            .and_then(|value| value.get().trim_matches('"').parse::<f64>().ok());
        ToolUse {
            id: self.text(&["tool_use_id"]),
            name,
            input: input.map_or_else(|| Object::default().to_json(), value),
            output: output.map(|output| plain(&value(output))).unwrap_or_default(),
            failed,
            duration_ms: duration.map(|millis| millis as u64),
            of_subagent: self.text(&["agent_id"]).is_some(),
            is_echo: false,
        }
    }

    fn happening(&self, event: &str) -> Option<Happening> {
        Some(match event {
            "sessionstart" => Happening::Start {},
            "userpromptsubmit" | "beforesubmitprompt" => {
                Happening::Prompt(capture::persons_words(&self.text(&["prompt"])?)?)
            }
            "stop" => Happening::Answer(self.text(&["last_assistant_message"])?),
            "afteragentresponse" => Happening::Answer(self.text(&["text"])?),
            "postcompact" => {
                Happening::Compaction(without_analysis(&self.text(&["compact_summary"])?))
            }
            "sessionend" => Happening::End { failed: self.has_failed() },
            "posttooluse" | "posttoolusefailure" => {
                let name = self.text(&["tool_name"]).unwrap_or_default();
                Happening::Tool(Box::new(self.tool(
                    name,
                    self.get(&["tool_input"]),
                    event.ends_with("failure"),
                )))
            }
            "afterfileedit" => {
                let input = Object::default()
                    .with("file_path", &self.text(&["file_path"])?)
                    .with_some("edits", self.get(&["edits"]))
                    .to_json();
                let edit = self.tool("edit_file".into(), Some(input.raw()), false);
                Happening::Tool(Box::new(ToolUse {
                    id: None,
                    output: "Edited.".into(),
                    is_echo: true,
                    ..edit
                }))
            }
            "subagentstop" => {
                let kind = self.text(&["agent_type", "subagent_type"]);
                let asked =
                    || transcript::first_prompt(Path::new(&self.text(&["agent_transcript_path"])?));
                Happening::Delegation {
                    agent: self
                        .text(&["agent_id", "subagent_id"])
                        .or(kind.clone())
                        .unwrap_or_default(),
                    prompt: self.text(&["task", "description"]).or_else(asked).or(kind),
                    result: self.text(&["last_assistant_message", "summary", "result"]),
                    failed: self.has_failed(),
                }
            }
            _ => return None,
        })
    }
}

/// Claude Code passes on all that its model wrote: an analysis, and then the summary in tags.
fn without_analysis(text: &str) -> String {
    let after = text.split_once("</analysis>").map_or(text, |(_, rest)| rest).trim();
    let inner = after.strip_prefix("<summary>").and_then(|rest| rest.strip_suffix("</summary>"));
    inner.unwrap_or(text).trim().into()
}

/// Cursor sends some objects as strings. What is nested too deep becomes one.
fn value(raw: &RawValue) -> RawJson {
    let inner =
        json::string(raw).filter(|text| text.starts_with('{')).and_then(|text| text.parse().ok());
    inner.or_else(|| RawJson::new(raw).ok()).unwrap_or_else(|| RawJson::encode(raw.get()))
}

/// A tool's result as text. Secrets go first, while their fields still have names.
fn plain(output: &RawJson) -> String {
    if let Some(text) = json::string(output.raw()) {
        return text;
    }
    let fields = Object::of(output.raw()).unwrap_or_default();
    let streams: Vec<_> = ["stdout", "stderr"]
        .iter()
        .filter_map(|name| fields.string(name))
        .filter(|text| !text.is_empty())
        .collect();
    if streams.is_empty() {
        capture::redact_json(output.raw(), usize::MAX).into()
    } else {
        streams.join("\n")
    }
}

/// Claude Code's working folder follows its `cd`, and its variable stays at the project's.
fn folder(given: Option<String>) -> String {
    let given = given
        .unwrap_or_else(|| std::env::current_dir().unwrap_or_default().to_string_lossy().into());
    settings::variable("CLAUDE_PROJECT_DIR")
        .filter(|root| Path::new(&given).starts_with(root))
        .unwrap_or(given)
}

impl Payload {
    pub fn read(route: Editor, input: impl Read) -> Result<Self, Stop> {
        let mut bytes = Vec::new();
        input.take(LARGEST).read_to_end(&mut bytes)?;
        let text = text::lossy(&bytes);
        let text = json::mend_surrogates(text.trim_start_matches('\u{feff}'));
        let top = Object::parse(&text).map_err(|_| {
            Stop("the editor did not send one JSON object of at most 64 MiB.".into())
        })?;
        let fields = Fields([top.clone(), top.object("input").unwrap_or_default()]);
        let event = fields.text(&["hook_event_name"]);
        let event =
            event.ok_or_else(|| Stop("the editor's event has no `hook_event_name`.".into()))?;
        let event = event.trim().to_lowercase();
        let happening = fields.happening(&event).map(Happening::cleaned);
        let from_transcript = || transcript::model(Path::new(&fields.text(&["transcript_path"])?));
        let root = fields
            .get(&["workspace_roots"])
            .and_then(json::array)
            .and_then(|roots| json::string(roots.first()?));
        Ok(Self {
            moment: match event.as_str() {
                "sessionstart" => Moment::Start,
                "userpromptsubmit" | "beforesubmitprompt" => Moment::Prompt,
                _ => Moment::Other,
            },
            route,
            editor: if fields.get(&["cursor_version"]).is_some() { Editor::Cursor } else { route },
            folder: folder(root.or_else(|| fields.text(&["cwd"]))),
            conversation: fields.conversation(),
            model: happening.as_ref().and_then(|_| {
                fields
                    .text(&["model"])
                    .as_deref()
                    .and_then(model_records::model_name)
                    .or_else(from_transcript)
            }),
            happening,
        })
    }
}
