//! What a hook tells its editor: a project's context, and notices for the user.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::deliver::Delivery;
use super::home::{Home, Note};
use super::payload::{Editor, Moment};
use crate::app::cli::target::Reached;
use crate::app::cli::{Stop, output};

/// What Claude Code takes, in UTF-16 units.
const CONTEXT_CHARS: usize = 10_000;

/// What the editor is told, as far as the work has come.
#[derive(Default)]
pub(super) struct Reply {
    pub moment: Moment,
    pub deadline: Option<Duration>,
    /// Whether the event is in the spool.
    pub is_safe: bool,
    context: String,
    pub notices: Vec<String>,
}

#[derive(Clone, Default)]
pub(super) struct Shared(Arc<Mutex<Reply>>);

impl Shared {
    pub fn with<T>(&self, use_it: impl FnOnce(&mut Reply) -> T) -> T {
        use_it(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// Fetches the project's context for a session that starts, and what its user should know.
pub(super) async fn recall(
    home: &Home,
    reached: &Reached,
    project: Option<String>,
    delivery: &Delivery,
    reply: &Shared,
) -> Result<(), Stop> {
    #[derive(Deserialize)]
    struct Injected {
        context: String,
    }
    let numbers = |version: &str| {
        version
            .split(['.', '-', '+'])
            .take(3)
            .map(|part| part.parse().unwrap_or(0))
            .collect::<Vec<u64>>()
    };
    let own = env!("CARGO_PKG_VERSION");
    if let Some(newer) =
        delivery.version.as_deref().filter(|version| numbers(version) > numbers(own))
        && home.age(Note::Newer).is_none_or(|age| age.as_secs() >= 86_400)
    {
        home.write(Note::Newer, "");
        let notice = format!(
            "The Threadkeep server runs {}, and this client {own}; consider upgrading.",
            crate::base::error::excerpt(newer)
        );
        reply.with(|reply| reply.notices.push(notice));
    }
    if let Some(lost) = home.take(Note::Lost) {
        reply.with(|reply| {
            reply
                .notices
                .push(format!("Threadkeep: {}", output::printable(&lost.replace('\n', " Also, "))))
        });
    }
    let mut budget = 2_000;
    while project.is_some() && budget > 0 {
        let request = json!({"project_id": project, "max_tokens": budget});
        let Injected { context } =
            reached.call("inject_context", &request).await.map_err(Stop::said)?;
        let length = context.encode_utf16().count();
        if length <= CONTEXT_CHARS {
            home.write(Note::Context, &context);
            reply.with(|reply| reply.context = context);
            break;
        }
        budget = budget * CONTEXT_CHARS / length * 9 / 10;
    }
    Ok(())
}

impl Reply {
    /// Anything that Claude Code reads after other events would reach the model, or keep it going.
    pub fn json(&self, editor: Editor) -> Option<serde_json::Value> {
        let (context, notice) = (&self.context, self.notices.join("\n"));
        match (editor, self.moment) {
            (Editor::ClaudeCode, Moment::Start) => {
                let mut reply = json!({"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": context}});
                if !notice.is_empty() {
                    reply["systemMessage"] = notice.into();
                }
                Some(reply)
            }
            (Editor::ClaudeCode, _) => None,
            // Cursor shows the user nothing of a session's start.
            (Editor::Cursor, Moment::Start) if !notice.is_empty() => Some(
                json!({"additional_context": format!("Tell the user this once: {notice}\n{context}").trim_end()}),
            ),
            (Editor::Cursor, Moment::Start) => Some(json!({"additional_context": context})),
            (Editor::Cursor, Moment::Prompt | Moment::Unknown) => Some(json!({"continue": true})),
            (Editor::Cursor, Moment::Other) => Some(json!({})),
        }
    }
}
