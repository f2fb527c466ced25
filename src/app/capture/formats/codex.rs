//! Codex's rollouts: one conversation to a file, as Responses items among other lines.

use std::io;

use super::{Conversation, Desk, Format, content, conversation};
use crate::app::capture::words::REQUEST;
use crate::base::json::Object;
use crate::records::model_records;
use crate::records::threads::Dialect;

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
        let (kind, mut payload) = match line.object("payload") {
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
                if let Some(source) =
                    payload.object("source").filter(|source| source.has("subagent"))
                {
                    let spawned = || {
                        source
                            .object("subagent")?
                            .object("thread_spawn")?
                            .string("parent_thread_id")
                    };
                    let parent = payload.string("parent_thread_id").or_else(spawned);
                    self.conversation.mark_as_subagents(parent.as_deref());
                }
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
                let content = payload.get("content").filter(|_| role.as_deref() == Some("user"));
                let own = content.map(content::persons_own);
                // A rollback counts a request that has only attachments too.
                if own.as_ref().is_some_and(Option::is_some)
                    || content.is_some_and(|content| content::text(content).contains(REQUEST))
                {
                    let tree = self.conversation.tree();
                    tree.grow(tree.leaf);
                }
                match own {
                    Some(Some(own)) => payload.set("content", &own),
                    None if role.as_deref() != Some("developer") => {}
                    _ => return desk.pass("is the editor's own"),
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
            "event_msg" if payload.string("type").as_deref() == Some("thread_rolled_back") => {
                match payload
                    .get("num_turns")
                    .and_then(|count| count.get().trim_matches('"').parse().ok())
                {
                    Some(exchanges) => self.conversation.tree().undo(exchanges),
                    None => desk.skip("is a rollback with no clear `num_turns`")?,
                }
                self.conversation.at(line.get("timestamp"), desk);
                Ok(())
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
