//! Claude Code's transcripts: one conversation to a file, with each part of a message on a line.

use std::collections::HashSet;
use std::io;

use serde_json::value::RawValue;

use super::{Conversation, Desk, Format, conversation};
use crate::RawJson;
use crate::app::capture;
use crate::base::json::{self, Object};
use crate::records::model_records;
use crate::records::threads::{Dialect, ThreadId};

const NAME: &str = "claude-code";
/// Kinds of line with a title and their fields, from the weakest.
const TITLES: [(&str, &str); 3] =
    [("summary", "summary"), ("ai-title", "aiTitle"), ("custom-title", "customTitle")];
/// How a user's line starts if the user did not say it.
const POSING: [&str; 7] = [
    "<command-name>",
    "<command-message>",
    "<local-command-",
    "<bash-stdout>",
    "<bash-stderr>",
    "<task-notification>",
    "<system-reminder>",
];

pub(super) fn knows(line: &Object<'_>) -> bool {
    line.has("type")
        && ["sessionId", "uuid", "leafUuid", "message", "snapshot"]
            .iter()
            .any(|field| line.has(field))
}

pub(super) struct ClaudeCode {
    conversation: Conversation,
    session: Option<String>,
    /// Set if the file is a subagent's, which its first message tells.
    agent: Option<String>,
    titles: [Option<String>; 3],
    /// A session that is resumed may write its lines again.
    seen: HashSet<u64>,
}

impl Default for ClaudeCode {
    fn default() -> Self {
        let conversation = Conversation::new(NAME, Some(Dialect::Anthropic)).redacting();
        Self {
            conversation,
            session: None,
            agent: None,
            titles: Default::default(),
            seen: HashSet::new(),
        }
    }
}

fn is_set(line: &Object<'_>, flag: &str) -> bool {
    line.get(flag).is_some_and(|value| value.get().trim_matches('"').eq_ignore_ascii_case("true"))
}

fn texts(message: &Object<'_>) -> Vec<String> {
    let blocks = message.array("content").unwrap_or_default().into_iter();
    message
        .string("content")
        .into_iter()
        .chain(blocks.filter_map(|block| Object::of(block)?.string("text")))
        .collect()
}

/// Whether Claude Code wrote a text that comes as the user's.
pub(crate) fn poses_as_user(text: &str) -> bool {
    POSING.iter().any(|tag| text.trim_start().starts_with(tag))
}

/// A user's content without what the editor has put there. `None` if that was all.
fn users_own(content: &RawValue) -> Option<RawJson> {
    let poses = |text: Option<String>| text.is_some_and(|text| poses_as_user(&text));
    let Some(mut blocks) = json::array(content).filter(|blocks| !blocks.is_empty()) else {
        return (!poses(json::string(content))).then(|| RawJson::encode(content));
    };
    blocks.retain(|block| !poses(Object::of(block).and_then(|block| block.string("text"))));
    (!blocks.is_empty()).then(|| RawJson::encode(&blocks))
}

impl Format for ClaudeCode {
    fn name(&self) -> &'static str {
        NAME
    }

    fn take(&mut self, value: &str, _: u64, desk: &mut Desk<'_>) -> io::Result<()> {
        let line = Object::parse(value).unwrap_or_default();
        let kind = conversation::role(&line.string("type").unwrap_or_default());
        if let Some(rank) = TITLES.iter().position(|(name, _)| *name == kind) {
            self.titles[rank] = line.string(TITLES[rank].1).or_else(|| line.string("title"));
            return Ok(());
        }
        // What the user types while the model works comes as an attachment.
        let queued = line.object("attachment").filter(|attachment| {
            attachment.string("type").as_deref() == Some("queued_command")
                && attachment.string("commandMode").is_none_or(|mode| mode == "prompt")
        });
        let (kind, message) = match queued {
            Some(queued) => {
                ("user".into(), Object::default().with_some("content", queued.get("prompt")))
            }
            None if kind == "user" || kind == "assistant" => {
                (kind, line.object("message").unwrap_or_default())
            }
            None => return desk.pass("holds no conversation"),
        };
        let Some(content) = message.get("content") else { return desk.skip("has no message") };
        let is_sidechain = is_set(&line, "isSidechain");
        if is_sidechain && self.session.is_none() && self.conversation.entries == 0 {
            let named = desk.stem().and_then(|name| name.strip_prefix("agent-")).map(String::from);
            self.agent = line.string("agentId").or(named);
        }
        if is_sidechain && self.agent.is_none() {
            return desk.pass("is a subagent's");
        }
        self.session = line.string("sessionId").or(self.session.take());
        self.conversation.whereabouts.folder =
            self.conversation.whereabouts.folder.take().or_else(|| line.string("cwd"));
        if line.string("uuid").is_some_and(|id| {
            !self.seen.insert(u64::from_be_bytes(crate::base::hash::digest(&[id.as_bytes()])))
        }) {
            return desk.pass("repeats an earlier line");
        }
        if is_set(&line, "isCompactSummary") {
            return self.conversation.summarize(&texts(&message).join("\n"), desk);
        }
        let said = if kind == "user" { users_own(content) } else { Some(RawJson::encode(content)) };
        let Some(said) =
            said.filter(|_| !is_set(&line, "isMeta") && !is_set(&line, "isApiErrorMessage"))
        else {
            return desk.pass("is the editor's own");
        };
        if json::array(content).is_some_and(|blocks| blocks.is_empty()) || content.get() == "\"\"" {
            return desk.pass("is empty");
        }
        let model = message.string("model").as_deref().and_then(model_records::model_name);
        let turn = Object::default()
            .with("role", &kind)
            .with("content", &said)
            .with_some("model_name", model);
        let id =
            message.string("id").filter(|_| kind == "assistant" && content.get().starts_with('['));
        self.conversation.say(turn, line.get("timestamp"), id, desk)
    }

    fn end(self: Box<Self>, desk: &mut Desk<'_>) -> io::Result<()> {
        let Self { mut conversation, session, agent, titles, .. } = *self;
        titles.into_iter().for_each(|title| conversation.entitle(title));
        // Hooks go by the file's name, which a copy may not have any more.
        let stem = desk.stem().filter(|_| agent.is_none());
        conversation.earlier_key =
            stem.map(|name| capture::key(NAME, name)).filter(|key| key.len() < 200);
        let id = stem.filter(|name| name.parse::<ThreadId>().is_ok()).map(String::from).or(session);
        match (id, agent) {
            (Some(id), Some(agent)) => conversation.name(&format!("{id}/agent-{agent}")),
            (Some(id), None) => conversation.name(&id),
            (None, _) => conversation.name_by_place(desk, 0),
        }
        desk.finish(conversation)
    }
}
