//! `threadkeep import`, for other programs' files.

mod branches;
mod formats;
mod properties;
mod repeating;
mod spellings;
mod words;

use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Backend, Outcome, Replica, Rig, binary};

pub fn fixture(name: &str) -> String {
    std::fs::read_to_string(
        PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/import").join(name),
    )
    .unwrap()
}

const SAMPLES: [&str; 10] = [
    "claude-code.jsonl",
    "claude-code-rewound.jsonl",
    "codex.jsonl",
    "codex-rolled-back.jsonl",
    "chatgpt.json",
    "chatgpt-tools.json",
    "claude-ai.json",
    "cursor.jsonl",
    "zen.json",
    "messages.jsonl",
];

/// Each turn's first text, or else its first block's type, or its role.
fn texts(thread: &Value) -> Vec<&str> {
    let turns = thread["turns"].as_array().unwrap().iter();
    let choices = turns.map(|turn| {
        [&turn["content"], &turn["content"][0]["text"], &turn["content"][0]["type"], &turn["role"]]
    });
    choices.map(|all| all.into_iter().find_map(Value::as_str).unwrap()).collect()
}

/// A server, and a folder for files that go to it.
struct Dock {
    server: Replica,
    folder: TempDir,
    rig: Rig,
}

impl Dock {
    fn new() -> Self {
        Self::on(Rig::new(Backend::Embedded), &[])
    }

    fn on(rig: Rig, flags: &[&str]) -> Self {
        Self { server: rig.replica_with(flags), folder: tempfile::tempdir().unwrap(), rig }
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    fn command(&self) -> std::process::Command {
        let mut command = binary();
        command.current_dir(&self.folder).args(["import", "--server", &self.server.base]);
        command
    }

    fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(self.command().args(arguments))
    }

    /// Its report.
    #[track_caller]
    fn import(&self, name: &str, bytes: impl AsRef<[u8]>) -> Value {
        self.write(name, bytes);
        serde_json::from_str(&self.run(&[name, "--json"]).success()).unwrap()
    }

    /// Each with its turns, most recently used first.
    async fn threads(&self, query: &str) -> Vec<Value> {
        let mut threads = self.server.list(&format!("limit=1000&{query}")).await.ok()["items"]
            .as_array()
            .unwrap()
            .clone();
        for thread in &mut threads {
            thread["turns"] = self.server.turns(thread["thread_id"].as_str().unwrap()).await;
        }
        threads
    }

    async fn thread(&self) -> Value {
        let [thread] = self.threads("").await.try_into().expect("one thread");
        thread
    }
}

/// New threads, threads that grew, threads that were up to date, and turns.
fn counts(report: &Value) -> Value {
    json!([report["threads"], report["continued"], report["present"], report["turns"]])
}

/// The count and the first line of the skips whose reason has these words.
#[track_caller]
fn skipped(report: &Value, words: &str) -> Value {
    let skip = report["skipped"]
        .as_array()
        .unwrap()
        .iter()
        .find(|skip| skip["reason"].as_str().unwrap().contains(words));
    skip.map(|skip| json!([skip["count"], skip["line"]])).unwrap_or_else(|| panic!("{report}"))
}
