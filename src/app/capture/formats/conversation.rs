//! One conversation from a file. Its entries wait in a temporary file once they are many.

use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tempfile::SpooledTempFile;

use super::tree::Tree;
use super::{Desk, dates};
use crate::RawJson;
use crate::app::capture::{self, TITLE_CHARS, marks};
use crate::base::json::{self, Object};
use crate::base::limits;
use crate::records::threads::{Dialect, Gist, ThreadId};

const IN_MEMORY_BYTES: usize = 2 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) enum Body {
    Turn(RawJson),
    /// Stands for all before it.
    Summary(String),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub body: Body,
    /// Of all entries up to this one.
    pub digest: u64,
    pub line: u64,
    /// Entries in a row that agree in this are parts of one message.
    pub message: Option<String>,
    node: usize,
}

type Spill = BufWriter<SpooledTempFile>;

fn spill() -> Spill {
    BufWriter::new(SpooledTempFile::new(IN_MEMORY_BYTES))
}

fn write(spill: &mut Spill, entry: &Entry) -> io::Result<()> {
    serde_json::to_writer(&mut *spill, entry)?;
    spill.write_all(b"\n")
}

fn read(spill: &mut Spill) -> io::Result<impl Iterator<Item = io::Result<Entry>>> {
    spill.rewind()?;
    Ok(BufReader::new(spill.get_mut()).lines().map(|line| Ok(serde_json::from_str(&line?)?)))
}

/// What tells a conversation's project.
#[derive(Clone, Default)]
pub(crate) struct Whereabouts {
    pub folder: Option<String>,
    pub remote: Option<String>,
}

pub(crate) struct Conversation {
    pub format: &'static str,
    /// Its thread's key, unless it has an `id`.
    pub key: String,
    /// The key that counts instead, if hooks have recorded under it or an import of its start has.
    pub earlier_key: Option<String>,
    pub id: Option<ThreadId>,
    pub title: Option<String>,
    pub tool_name: Option<String>,
    pub parent: Option<ThreadId>,
    /// For a subagent's: the key of the conversation that started it.
    pub parent_key: Option<String>,
    pub initial_context: Option<RawJson>,
    pub metadata: Option<RawJson>,
    pub whereabouts: Whereabouts,
    pub dialect: Option<Dialect>,
    /// If its file also keeps what has been undone.
    pub tree: Option<Tree>,
    pub began: Option<DateTime<Utc>>,
    pub ended: Option<DateTime<Utc>>,
    pub entries: u64,
    /// Of all entries.
    pub digest: u64,
    /// The start of its first human turn.
    pub opening: Option<String>,
    /// The digests up to that turn, and up to the one after it.
    pub(super) first_digests: Vec<u64>,
    /// It comes from an agent that has read files and run commands.
    redacts: bool,
    /// Whether it has more than private reasoning.
    pub(super) shows: bool,
    spill: Spill,
    undone: Spill,
}

/// A role in the spelling that providers take.
pub(super) fn role(text: &str) -> String {
    match text.trim().to_lowercase().as_str() {
        "human" => "user".into(),
        "ai" | "bot" | "model" => "assistant".into(),
        role => role.into(),
    }
}

impl Conversation {
    pub(super) fn new(format: &'static str, dialect: Option<Dialect>) -> Self {
        Self {
            format,
            key: String::new(),
            earlier_key: None,
            id: None,
            title: None,
            tool_name: Some(format.into()),
            parent: None,
            initial_context: None,
            metadata: None,
            whereabouts: Whereabouts::default(),
            dialect,
            parent_key: None,
            tree: None,
            began: None,
            ended: None,
            entries: 0,
            digest: 0,
            opening: None,
            first_digests: Vec::new(),
            redacts: false,
            shows: false,
            spill: spill(),
            undone: spill(),
        }
    }

    pub(super) fn redacting(self) -> Self {
        Self { redacts: true, ..self }
    }

    pub(super) fn tree(&mut self) -> &mut Tree {
        self.tree.get_or_insert_default()
    }

    fn key_of(&self, id: &str) -> String {
        capture::key(self.format, &capture::headline(id, limits::NAME_BYTES / 5))
    }

    pub(super) fn name(&mut self, id: &str) {
        self.key = self.key_of(id);
    }

    pub(super) fn mark_as_subagents(&mut self, parent: Option<&str>) {
        self.metadata = Some(Object::default().with("subagent", &true).to_json());
        self.parent_key = parent.map(|id| self.key_of(id)).filter(|key| *key != self.key);
    }

    /// For one that has no id: a hash of where it lies, and of its first question and answer. `repeat`
    /// tells apart those of a file that agree in these.
    pub(super) fn name_by_place(&mut self, desk: &Desk<'_>, repeat: u64) {
        let path = desk.path.map(|path| path.as_os_str().as_encoded_bytes()).unwrap_or_default();
        let name = |start: u64| {
            let hash = crate::base::hash::digest::<12>(&[
                path,
                &start.to_be_bytes(),
                &repeat.to_be_bytes(),
            ]);
            capture::key(self.format, &hex::encode(hash))
        };
        (self.key, self.earlier_key) =
            (name(self.start()), self.first_digests.first().copied().map(name));
    }

    pub(super) fn start(&self) -> u64 {
        self.first_digests.last().copied().unwrap_or(self.digest)
    }

    /// Its `initial_context` or `metadata`, if a thread has room for that.
    pub(super) fn own_data(value: Option<&RawValue>, desk: &mut Desk<'_>) -> Option<RawJson> {
        let json =
            RawJson::new(value?).ok().filter(|json| json.as_str().len() <= limits::CONTEXT_BYTES);
        if json.is_none() {
            let _ = desk.skip(
                "is a context of over 1 MiB or 64 levels, and its thread is imported without it",
            );
        }
        json
    }

    pub(super) fn entitle(&mut self, title: Option<String>) {
        let title = title
            .map(|title| if self.redacts { capture::redact(&title).into_owned() } else { title });
        self.title = title
            .map(|title| capture::headline(&title, 200))
            .filter(|title| !title.is_empty())
            .or(self.title.take());
    }

    /// Notes a time at which it went on, and gives that in RFC 3339.
    pub(super) fn at(&mut self, time: Option<&RawValue>, desk: &mut Desk<'_>) -> Option<String> {
        let given = time.filter(|time| !matches!(time.get(), "\"\"" | "0"))?;
        let Some(time) = dates::read(given) else {
            let _ = desk.skip("is a time that is unclear, and its turn is imported without it; write it as 2030-01-31T09:00:00Z");
            return None;
        };
        (self.began, self.ended) =
            (Some(self.began.unwrap_or(time).min(time)), self.ended.max(Some(time)));
        let as_given = json::string(given).filter(|text| {
            text.as_bytes().get(10) == Some(&b'T') && DateTime::parse_from_rfc3339(text).is_ok()
        });
        Some(as_given.unwrap_or_else(|| time.to_rfc3339_opts(SecondsFormat::AutoSi, true)))
    }

    /// Adds a turn, if the server would take it.
    pub(super) fn say(
        &mut self,
        mut turn: Object<'_>,
        time: Option<&RawValue>,
        message: Option<String>,
        desk: &mut Desk<'_>,
    ) -> io::Result<()> {
        if let Some(given) = turn.string("role") {
            turn.set("role", &role(&given));
        }
        match self.at(time, desk) {
            Some(time) => turn.set("timestamp", &time),
            None => drop(turn.remove("timestamp")),
        }
        let Ok(mut turn) = RawJson::new(&turn) else {
            return desk.skip("is nested more than 64 levels deep");
        };
        if self.redacts {
            let blocks = |turn: &RawJson| Some(Object::of(turn.raw())?.array("content")?.len());
            let before = blocks(&turn);
            turn = capture::redact_json(turn.raw(), usize::MAX);
            if blocks(&turn) < before {
                desk.pass("has signed thinking with a secret in it, which is left out")?;
                if blocks(&turn) == Some(0) {
                    return Ok(());
                }
            }
        }
        // What a request has around a turn must fit too.
        if turn.as_str().len() > limits::BODY_BYTES - (2 << 20) {
            return desk.skip("is larger than a turn may be");
        }
        let gists = match Gist::of(&turn, self.dialect) {
            Ok(gists) => gists,
            Err(error) => {
                return desk.skip(&format!("is no message: {}", error.clause()));
            }
        };
        self.add(self.entry(Body::Turn(turn), message, desk), &gists)
    }

    /// Adds a tool's call, in the dialect of OpenAI Chat.
    pub(super) fn call(
        &mut self,
        [id, name, arguments]: [&str; 3],
        time: Option<&RawValue>,
        desk: &mut Desk<'_>,
    ) -> io::Result<()> {
        // Providers take no other letters in a name.
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let function = Object::default().with("name", &name).with("arguments", arguments);
        let call =
            Object::default().with("id", id).with("type", "function").with("function", &function);
        let turn = Object::default().with("role", "assistant").with("content", &());
        self.say(turn.with("tool_calls", &[call]), time, None, desk)
    }

    pub(super) fn answer(
        &mut self,
        id: &str,
        text: &str,
        time: Option<&RawValue>,
        desk: &mut Desk<'_>,
    ) -> io::Result<()> {
        let turn = Object::default().with("role", "tool").with("tool_call_id", id);
        self.say(turn.with("content", text), time, None, desk)
    }

    pub(super) fn summarize(&mut self, text: &str, desk: &mut Desk<'_>) -> io::Result<()> {
        match text.trim() {
            "" => desk.pass("is a compaction with no summary"),
            text => {
                self.add(self.entry(Body::Summary(capture::redact(text).into()), None, desk), &[])
            }
        }
    }

    fn entry(&self, body: Body, message: Option<String>, desk: &Desk<'_>) -> Entry {
        let node = self.tree.as_ref().map_or(0, |tree| tree.at);
        Entry { body, digest: 0, line: desk.line, message, node }
    }

    fn add(&mut self, mut entry: Entry, gists: &[Gist]) -> io::Result<()> {
        entry.digest = marks::chain(self.digest, &marks::exact(gists));
        (self.entries, self.digest) = (self.entries + 1, entry.digest);
        let is_turn = matches!(entry.body, Body::Turn(_));
        let says = |gist: &Gist| gist.human || gist.texts.len() + gist.calls.len() > 0;
        self.shows |= !is_turn || gists.iter().any(says);
        if let Some(gist) = gists.iter().find(|gist| gist.human && self.opening.is_none()) {
            self.opening = Some(capture::headline(&gist.texts.join(" "), TITLE_CHARS));
        }
        if is_turn && self.opening.is_some() && self.first_digests.len() < 2 {
            self.first_digests.push(self.digest);
        }
        write(&mut self.spill, &entry)
    }

    /// Sets apart the entries that are not on the live branch.
    pub(super) fn prune(&mut self, desk: &mut Desk<'_>) -> io::Result<()> {
        let Some(live) = self.tree.as_ref().map(Tree::live).filter(|live| live.contains(&false))
        else {
            return Ok(());
        };
        let mut all = std::mem::replace(&mut self.spill, spill());
        (self.entries, self.digest, self.opening, self.first_digests) = Default::default();
        for entry in read(&mut all)? {
            let entry = entry?;
            if !live[entry.node] {
                desk.skips.add(
                    "was undone: rewound, edited or answered again",
                    entry.line,
                    1,
                    false,
                );
                write(&mut self.undone, &entry)?;
                continue;
            }
            let gists = match &entry.body {
                Body::Turn(turn) => Gist::of(turn, self.dialect).unwrap_or_default(),
                Body::Summary(_) => Vec::new(),
            };
            self.add(entry, &gists)?;
        }
        Ok(())
    }

    /// The live entries, from the first. Nothing may be added afterwards.
    pub fn read(&mut self) -> io::Result<impl Iterator<Item = io::Result<Entry>>> {
        read(&mut self.spill)
    }

    /// The same, and then those that have been undone.
    pub fn read_all(&mut self) -> io::Result<impl Iterator<Item = io::Result<Entry>>> {
        Ok(read(&mut self.spill)?.chain(read(&mut self.undone)?))
    }

    /// Panics unless it is what the server takes.
    pub(super) fn check(&mut self) {
        assert!(
            self.id.is_some() || limits::check_name("key", &self.key).is_ok(),
            "its key is no name"
        );
        let (dialect, entries) = (self.dialect, self.entries);
        let is_taken = |entry: &Entry| match &entry.body {
            Body::Turn(turn) => Gist::of(turn, dialect).is_ok(),
            Body::Summary(text) => !text.is_empty(),
        };
        assert_eq!(
            self.read().into_iter().flatten().flatten().filter(is_taken).count() as u64,
            entries
        );
    }
}
