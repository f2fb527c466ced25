//! Claude Code's transcripts: one conversation to a file, with each part of a message on a line.
//!
//! Each line names its parent. Parallel calls and progress reports fork too, so only a prompt starts a
//! branch, and the branch of the last prompt is the live one.

use std::collections::HashMap;
use std::io;

use super::queue::Queue;
use super::{Conversation, Desk, Format, content, conversation};
use crate::RawJson;
use crate::app::capture::{self, words};
use crate::base::json::{self, Object};
use crate::records::model_records;
use crate::records::threads::{Dialect, ThreadId};

const NAME: &str = "claude-code";
const RESUMPTION: &str = "Continue from where you left off";
/// Kinds of line with a title and their fields, from the weakest.
const TITLES: [(&str, &str); 3] =
    [("summary", "summary"), ("ai-title", "aiTitle"), ("custom-title", "customTitle")];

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
    /// The node of each line, by a hash of its id. A session that is resumed may write its lines again.
    nodes: HashMap<u64, usize>,
    /// The id of the model's latest message.
    answer: Option<String>,
    queue: Queue,
}

impl Default for ClaudeCode {
    fn default() -> Self {
        let conversation = Conversation::new(NAME, Some(Dialect::Anthropic)).redacting();
        Self {
            conversation,
            session: None,
            agent: None,
            titles: Default::default(),
            nodes: HashMap::new(),
            answer: None,
            queue: Queue::default(),
        }
    }
}

fn is_set(line: &Object<'_>, flag: &str) -> bool {
    line.get(flag).is_some_and(|value| value.get().trim_matches('"').eq_ignore_ascii_case("true"))
}

fn hash(id: String) -> u64 {
    u64::from_be_bytes(crate::base::hash::digest(&[id.as_bytes()]))
}

impl ClaudeCode {
    /// Finds a line's place in the tree. One whose parent is lost goes on from the latest prompt.
    fn place(&mut self, line: &Object<'_>, is_prompt: bool) {
        let tree = self.conversation.tree();
        // What only a part of a conversation is compacted from has not been undone.
        let is_partial = line
            .object("compactMetadata")
            .is_some_and(|about| about.has("messagesSummarized") || about.has("preservedSegment"));
        let parent =
            line.string("parentUuid").or(line.string("logicalParentUuid").filter(|_| !is_partial));
        // Nor has what the editor passes over when it resumes by itself.
        let resumes = is_set(line, "isMeta")
            && line.get("message").is_some_and(|message| message.get().contains(RESUMPTION));
        let parent = parent.filter(|_| !resumes).and_then(|id| self.nodes.get(&hash(id)).copied());
        // A compaction and a cleared conversation have no parent either, and undo nothing.
        let is_new_start =
            line.iter().any(|(name, value)| name == "parentUuid" && value.get() == "null")
                && line.string("sessionId") == self.session
                && is_prompt;
        tree.at = parent.unwrap_or(if is_new_start { 0 } else { tree.leaf });
        if is_prompt {
            tree.grow(tree.at);
        }
        self.nodes.extend(line.string("uuid").map(|id| (hash(id), tree.at)));
    }

    /// Adds the prompts that the model has read and that have had no line.
    fn say_taken(&mut self, desk: &mut Desk<'_>) -> io::Result<()> {
        for (words, time) in self.queue.unwritten() {
            let (turn, time) =
                (Object::default().with("role", "user"), time.map(|time| RawJson::encode(&time)));
            self.conversation.say(
                turn.with("content", &words),
                time.as_ref().map(RawJson::raw),
                None,
                desk,
            )?;
        }
        Ok(())
    }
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
        if kind == "queue-operation" {
            self.queue.operate(&line);
        }
        // What the user types while the model works comes as an attachment.
        let queued = line.object("attachment").filter(|attachment| {
            attachment.string("type").as_deref() == Some("queued_command")
                && attachment.string("commandMode").is_none_or(|mode| mode == "prompt")
        });
        let (kind, message) = match &queued {
            Some(queued) => {
                ("user".into(), Object::default().with_some("content", queued.get("prompt")))
            }
            None if kind == "user" || kind == "assistant" => {
                (kind, line.object("message").unwrap_or_default())
            }
            None => {
                self.place(&line, false);
                return desk.pass("holds no conversation");
            }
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
        self.conversation.whereabouts.folder =
            self.conversation.whereabouts.folder.take().or_else(|| line.string("cwd"));
        if line.string("uuid").is_some_and(|id| self.nodes.contains_key(&hash(id))) {
            self.session = line.string("sessionId").or(self.session.take());
            return desk.pass("repeats an earlier line");
        }
        let (text, blocks) = (content::text(content), json::array(content));
        let is_summary = is_set(&line, "isCompactSummary")
            || (kind == "user" && text.starts_with(words::SUMMARY));
        let is_editors = is_set(&line, "isMeta")
            || is_set(&line, "isApiErrorMessage")
            || message.string("model").is_some_and(|model| model == "<synthetic>");
        let said = if kind == "user" {
            content::persons_own(content)
        } else {
            Some(RawJson::encode(content))
        };
        let said = said.filter(|_| !is_editors);
        let is_result =
            blocks.iter().flatten().any(|block| content::is_of_kind(block, "tool_result"));
        let asks = kind == "user" && said.is_some() && !is_result && !is_summary;
        let words = said.as_ref().filter(|_| asks).map(|said| content::text(said.raw()));
        let is_new = words.is_none_or(|words| self.queue.note(words, queued.is_some()));
        let (is_prompt, id) = (asks && queued.is_none(), message.string("id"));
        if is_prompt || (kind == "assistant" && (id.is_none() || self.answer != id)) {
            self.answer = id;
            self.say_taken(desk)?;
        }
        self.place(&line, is_prompt);
        self.session = line.string("sessionId").or(self.session.take());
        if is_summary {
            return self.conversation.summarize(&text, desk);
        }
        if blocks.is_some_and(|blocks| blocks.is_empty()) || content.get() == "\"\"" {
            return desk.pass("is empty");
        }
        let Some(said) = said else { return desk.pass("is the editor's own") };
        if !is_new {
            return desk.pass("repeats an earlier line");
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
        if agent.is_some() && conversation.opening.as_deref() == Some("Warmup") {
            desk.skips.add("is of a subagent's warm-up", 1, conversation.entries, false);
            return Ok(());
        }
        titles.into_iter().for_each(|title| conversation.entitle(title));
        // Hooks go by the file's name, which a copy may not have any more.
        let stem = desk.stem().filter(|_| agent.is_none());
        conversation.earlier_key =
            stem.map(|name| capture::key(NAME, name)).filter(|key| key.len() < 200);
        let id = stem.filter(|name| name.parse::<ThreadId>().is_ok()).map(String::from).or(session);
        match (id, agent) {
            (Some(id), Some(agent)) => {
                conversation.name(&format!("{id}/agent-{agent}"));
                conversation.mark_as_subagents(Some(&id));
            }
            (Some(id), None) => conversation.name(&id),
            (None, _) => conversation.name_by_place(desk, 0),
        }
        desk.finish(conversation)
    }
}
