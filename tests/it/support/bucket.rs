//! What object storage holds, read as `docs/storage.md` describes it and with none of the product's code.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use futures_util::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};
use serde_json::Value;

use super::{Objects, Workshop};

#[derive(Clone)]
pub struct Bucket(Arc<dyn ObjectStore>);

/// The records that are not marked as deleted.
#[derive(Default)]
pub struct Held {
    /// The `content` of each turn, by the thread's id.
    pub threads: HashMap<String, Vec<String>>,
    /// The ledger's latest line for each key.
    pub lines: BTreeMap<String, Value>,
}

impl Held {
    /// `letter` is `s` for a session, and `m` for a memory.
    pub fn has(&self, letter: char, id: &str) -> bool {
        let line = self.lines.get(&format!("{letter}{id:0<16}"));
        line.is_some_and(|line| line["image"][0].is_string())
    }
}

impl Workshop {
    pub fn bucket(&self) -> Bucket {
        let Objects::S3(server) = &self.objects else {
            return Bucket(Arc::new(LocalFileSystem::new_with_prefix(self.root()).unwrap()));
        };
        let builder = AmazonS3Builder::new().with_bucket_name("bucket").with_allow_http(true);
        let with = |builder: AmazonS3Builder, (name, value): (&str, &str)| {
            builder.with_config(name.to_lowercase().parse().unwrap(), value)
        };
        Bucket(Arc::new(server.variables().into_iter().fold(builder, with).build().unwrap()))
    }
}

impl Bucket {
    pub async fn paths(&self) -> Vec<String> {
        loop {
            // A folder's listing fails if a subfolder goes meanwhile.
            if let Ok(paths) =
                self.0.list(None).map_ok(|one| one.location.into()).try_collect().await
            {
                return paths;
            }
        }
    }

    pub async fn remove(&self, path: &str) {
        self.0.delete(&Path::from(path)).await.unwrap();
    }

    /// The lines after the first, if it is still there.
    async fn lines(&self, path: &str) -> Option<Vec<Value>> {
        let packed = self.0.get(&Path::from(path)).await.ok()?.bytes().await.ok()?;
        let text = String::from_utf8(zstd::decode_all(&packed[..]).ok()?).unwrap();
        Some(text.lines().skip(1).map(|line| line.parse().unwrap()).collect())
    }

    pub async fn held(&self) -> Held {
        let (paths, mut held) = (self.paths().await, Held::default());
        for path in &paths {
            let (folder, name) = path.rsplit_once('/').unwrap();
            if path.contains("/ledger/") {
                for line in self.lines(path).await.unwrap_or_default() {
                    let known = held.lines.entry(line["key"].as_str().unwrap().into()).or_default();
                    if known["epoch"].as_u64() < line["epoch"].as_u64() {
                        *known = line;
                    }
                }
            } else if name.starts_with("head.")
                && let Some(turns) = self.turns(folder, path).await
            {
                let id = folder.rsplit('/').nth(1).unwrap();
                if !paths.iter().any(|path| path.contains(id) && path.contains("deleted.")) {
                    let known = held.threads.entry(id.into()).or_default();
                    if known.len() <= turns.len() {
                        *known = turns;
                    }
                }
            }
        }
        held
    }

    async fn turns(&self, folder: &str, head: &str) -> Option<Vec<String>> {
        let mut turns = Vec::new();
        for segment in self.lines(head).await?[0]["manifest"]["segments"].as_array().unwrap() {
            let (first, last, tag) =
                (&segment["first"], &segment["last"], segment["tag"].as_str()?);
            let lines = self.lines(&format!("{folder}/{first}-{last}.{tag}.jsonl.zst")).await?;
            let content =
                |line: &Value| line["data"]["content"].as_str().unwrap_or_default().into();
            turns.extend(lines.iter().map(content));
        }
        Some(turns)
    }
}
