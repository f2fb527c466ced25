//! What a release stored still opens, and what it offered is still honoured.
//!
//! `tests/fixtures/README.md` says how a release's fixtures are made.

mod breaks;
mod contracts;
mod making;
pub mod opening;
mod schemas;

use std::path::{Path, PathBuf};

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::support::{Client, Reply};

const RELEASES: [&str; 2] = ["v1", "v2"];
/// Fixtures must outlast their tests.
const CENTURY: &str = "36500d";
const LASTING: [&str; 8] = [
    "--thread-ttl",
    CENTURY,
    "--session-ttl",
    CENTURY,
    "--session-history",
    CENTURY,
    "--capture-retention",
    "forever",
];

pub fn releases() -> impl Iterator<Item = PathBuf> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    RELEASES.into_iter().map(move |name| fixtures.join(name))
}

/// What a release said of a store, kept beside it.
#[derive(Serialize, Deserialize)]
pub struct Witness {
    /// The keys of `keys.json`: the tenant's admin, the user `ada`, and one that may only read.
    pub admin: String,
    pub ada: String,
    reader: String,
    /// The ids of the records, by what they show.
    ids: serde_json::Map<String, Value>,
    /// Replies to the admin's reads, by path.
    reads: serde_json::Map<String, Value>,
}

impl Witness {
    pub fn id(&self, name: &str) -> &str {
        self.ids[name].as_str().unwrap()
    }
}

/// A reply, without what depends on where and when it is read.
async fn read(server: &Client, path: &str) -> Value {
    fn settle(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(settle),
            Value::Object(fields) => {
                fields.retain(|name, _| !["path", "next_cursor", "hint"].contains(&name.as_str()));
                if let Some(Value::String(time)) = fields.get_mut("expires_at") {
                    time.truncate("2000-01-01".len());
                }
                fields.values_mut().for_each(settle);
            }
            _ => {}
        }
    }
    let reply = Reply::of(server.request(Method::GET, path)).await;
    assert_eq!(reply.status, 200, "{path}: {}", reply.text);
    let mut value = serde_json::from_str(&reply.text).unwrap_or(Value::String(reply.text));
    settle(&mut value);
    value
}

pub fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        std::fs::create_dir_all(to).unwrap();
        for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
            copy(&entry.path(), &to.join(entry.file_name()));
        }
    } else {
        std::fs::copy(from, to).unwrap();
    }
}

pub fn json_of<T: serde::de::DeserializeOwned>(path: impl AsRef<Path>) -> T {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}
