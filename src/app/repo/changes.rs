//! The baseline in `metadata.json`, and what has changed since it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use cap_std::fs::Dir;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::checkout::{self, Root};
use super::git::Git;
use super::tree::Step;
use crate::RawJson;
use crate::base::json::{self, Object};
use crate::base::limits;
use crate::base::text::unmarked;

pub(crate) const METADATA: &str = "metadata.json";
pub(crate) const MODULE_TREE: &str = "module_tree.json";

/// A larger file is told by its size alone.
const HASHED_BYTES: u64 = 16 << 20;

/// By path.
pub(super) type Hashes = BTreeMap<String, String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Method {
    Git,
    Hashes,
    /// The baseline cannot be compared with, so every file counts as changed.
    All,
}

/// What has changed since the docs were last written.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Changes {
    pub no_changes: bool,
    pub method: Method,
    pub baseline_commit: Option<String>,
    pub changed_files: Vec<String>,
    /// The modules that have a component in one of those files.
    pub affected_modules: Vec<String>,
    /// Their ancestors, and overview.
    pub cascade_modules: Vec<String>,
    /// The changed files whose components are in no module.
    pub new_files: Vec<String>,
}

/// What a baseline holds of its analysis, besides the commit.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Basis {
    /// Where there is no commit.
    pub file_hashes: Option<Hashes>,
    /// These count as changed next time in any case: they differed from the commit, or had changed
    /// and were left out by patterns.
    pub pending_files: BTreeSet<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Baseline {
    commit_id: Option<String>,
    timestamp: Option<Value>,
    #[serde(flatten)]
    basis: Basis,
}

fn object(metadata: &str) -> Option<Map<String, Value>> {
    let text = unmarked(metadata).trim();
    if text.is_empty() { Some(Map::new()) } else { serde_json::from_str(text).ok() }
}

impl Baseline {
    /// A file that cannot be read is one that nothing can be compared with.
    pub fn read(metadata: &str) -> Option<Self> {
        let Some(mut all) = object(metadata) else { return Some(Self::default()) };
        let baseline: Self =
            serde_json::from_value(all.remove("generation_info")?).unwrap_or_default();
        (baseline.commit_id.is_some() || baseline.timestamp.is_some()).then_some(baseline)
    }

    /// `metadata` with a new baseline and all else that it had. `None` if it is no JSON object.
    pub fn merged(
        metadata: &str,
        commit: Option<&str>,
        time: &str,
        basis: &Basis,
    ) -> Option<String> {
        let text = Some(unmarked(metadata).trim()).filter(|text| !text.is_empty());
        let all = Object::parse(text.unwrap_or("{}")).ok()?;
        let mut info = all
            .object("generation_info")
            .unwrap_or_default()
            .with("commit_id", &commit)
            .with("timestamp", time);
        info.remove("file_hashes");
        info.remove("pending_files");
        let fits = RawJson::encode(basis).as_str().len() < limits::DOC_BYTES / 2;
        let pending = Some(&basis.pending_files).filter(|files| fits && !files.is_empty());
        let info = info.with_some("file_hashes", basis.file_hashes.as_ref().filter(|_| fits));
        let info = info.with_some("pending_files", pending).to_json();
        Some(json::pretty(&all.clone().with("generation_info", &info).to_json()))
    }

    /// Also says how it has compared.
    pub fn changed(
        &self,
        git: Option<&Git>,
        (root, repo): (&Root, &Dir),
        files: &[String],
        now: Option<&Hashes>,
    ) -> (Method, BTreeSet<String>) {
        let by_git =
            || Some((Method::Git, git?.changed_since(self.commit_id.as_ref()?, root, files)?));
        let by_hashes = || {
            let (old, now) = (
                self.basis.file_hashes.as_ref()?,
                now.cloned().unwrap_or_else(|| hashes(repo, files)),
            );
            let differing =
                old.keys().chain(now.keys()).filter(|path| old.get(*path) != now.get(*path));
            Some((Method::Hashes, differing.cloned().collect()))
        };
        let (method, mut changed): (_, BTreeSet<_>) = by_git()
            .or_else(by_hashes)
            .unwrap_or_else(|| (Method::All, files.iter().cloned().collect()));
        changed.extend(self.basis.pending_files.iter().cloned());
        (method, changed)
    }

    pub fn changes(
        self,
        method: Method,
        changed: BTreeSet<String>,
        modules: &[Step],
        has_components: impl Fn(&str) -> bool,
    ) -> Changes {
        let (mut placed, mut affected, mut cascade) =
            (HashSet::new(), Vec::new(), indexmap::IndexSet::new());
        for step in modules {
            let files = files_of(step);
            placed.extend(files.clone());
            if files.into_iter().any(|file| changed.contains(file)) {
                affected.push(step.module.clone());
                cascade.extend(step.path.iter().rev().skip(1).cloned());
            }
        }
        cascade.extend((!affected.is_empty()).then(|| "overview".to_owned()));
        let is_new = |file: &&String| has_components(file) && !placed.contains(file.as_str());
        Changes {
            no_changes: changed.is_empty(),
            method,
            baseline_commit: self.commit_id,
            new_files: changed.iter().filter(is_new).cloned().collect(),
            changed_files: changed.into_iter().collect(),
            affected_modules: affected,
            cascade_modules: cascade.into_iter().collect(),
        }
    }
}

/// A path may hold two colons itself, so these are all that its ids could mean.
pub(super) fn files_of(step: &Step) -> impl Iterator<Item = &str> + Clone {
    step.components.iter().flat_map(|id| id.match_indices("::").map(|(at, _)| &id[..at]))
}

pub(super) fn hashes(repo: &Dir, files: &[String]) -> Hashes {
    let hash = |path: &String| match checkout::read(repo, path, HASHED_BYTES) {
        Ok(bytes) => hex::encode(&Sha256::digest(bytes)[..8]),
        Err(_) => repo.metadata(path).map_or(0, |about| about.len()).to_string(),
    };
    files.iter().map(|path| (path.clone(), hash(path))).collect()
}
