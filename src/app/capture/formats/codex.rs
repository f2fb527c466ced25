//! Codex's rollouts: one conversation to a file, as Responses items among other lines.

use std::io;

use super::{Conversation, Desk, Format, conversation};
use crate::base::json::Object;
use crate::records::model_records;
use crate::records::threads::Dialect;

/// How a user's message starts if Codex wrote it.
const POSING: [&str; 6] = [
    "<environment_context>",
    "<user_instructions>",
    "# AGENTS.md instructions",
    "<permissions instructions>",
    "<turn_aborted>",
    "<skill>",
];

pub(super) fn knows(line: &Object<'_>) -> bool {
    (line.has("type") && line.object("payload").is_some())
        || is_old_head(line)
        || line.has("record_type")
}

/// Early rollouts start with this, and have their items bare.
fn is_old_head(line: &Object<'_>) -> bool {
    let has_no_more =
        line.iter().all(|(name, _)| ["id", "timestamp", "instructions", "git"].contains(&name));
    line.has("id") && line.has("timestamp") && has_no_more
}

pub(super) struct Codex {
    conversation: Conversation,
    model: Option<String>,
}

impl Default for Codex {
    fn default() -> Self {
        Self {
            conversation: Conversation::new("codex", Some(Dialect::OpenaiResponses)).redacting(),
            model: None,
        }
    }
}

impl Format for Codex {
    fn name(&self) -> &'static str {
        self.conversation.format
    }

    fn take(&mut self, value: &str, _: u64, desk: &mut Desk<'_>) -> io::Result<()> {
        let line = Object::parse(value).unwrap_or_default();
        let (kind, payload) = match line.object("payload") {
            Some(payload) => {
                (line.string("type").unwrap_or_default().trim().to_lowercase(), payload)
            }
            None if is_old_head(&line) => ("session_meta".into(), line.clone()),
            None => ("response_item".into(), line.clone()),
        };
        match kind.as_str() {
            // A fork repeats its parent's after its own.
            "session_meta" if self.conversation.key.is_empty() => {
                payload.string("id").inspect(|id| self.conversation.name(id));
                self.conversation.whereabouts.folder = payload.string("cwd");
                self.conversation.whereabouts.remote =
                    payload.object("git").and_then(|git| git.string("repository_url"));
                Ok(())
            }
            "turn_context" => {
                self.model = payload.string("model").as_deref().and_then(model_records::model_name);
                Ok(())
            }
            "compacted" => {
                self.conversation.summarize(&payload.string("message").unwrap_or_default(), desk)
            }
            "response_item" => {
                let (role, kind) = (
                    payload.string("role").map(|role| conversation::role(&role)),
                    payload.string("type").unwrap_or_default(),
                );
                let first = payload
                    .array("content")
                    .and_then(|parts| Object::of(parts.first()?)?.string("text"));
                let poses = first.is_some_and(|text| {
                    POSING.iter().any(|tag| text.trim_start().starts_with(tag))
                });
                if role.as_deref() == Some("developer")
                    || (poses && role.as_deref() == Some("user"))
                {
                    return desk.pass("is the editor's own");
                }
                if role.is_none()
                    && kind != "reasoning"
                    && !kind.contains("_call")
                    && !payload.has("call_id")
                {
                    return desk.pass("holds no conversation");
                }
                let by_model = role.map_or(!kind.ends_with("_output"), |role| role == "assistant");
                let turn =
                    payload.with_some("model_name", self.model.as_ref().filter(|_| by_model));
                self.conversation.say(turn, line.get("timestamp"), None, desk)
            }
            "event_msg" => desk.pass("is an event, which repeats the items"),
            _ => desk.pass("holds no conversation"),
        }
    }

    fn end(mut self: Box<Self>, desk: &mut Desk<'_>) -> io::Result<()> {
        if self.conversation.key.is_empty() {
            self.conversation.name_by_place(desk, 0);
        }
        desk.finish(self.conversation)
    }
}
