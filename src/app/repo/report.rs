//! What an analysis says of itself.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::changes::{Basis, Changes};
use crate::records::sessions::{Repository, SessionId};

/// The first line of an analysis. A line for each component follows it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Heading {
    pub threadkeep_analysis: u32,
    /// The name of the repository in any clone, and the default project.
    pub repo_id: String,
    #[serde(flatten)]
    pub repository: Repository,
    pub total_components: usize,
    #[serde(default)]
    pub counts: FileCounts,
    pub changes: Option<Changes>,
    #[serde(flatten)]
    pub basis: Basis,
    #[serde(default)]
    pub warnings: Vec<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct FileCounts {
    pub files_analyzed: u64,
    /// Those of them of which only parts could be parsed.
    pub files_with_errors: u64,
    pub lines: u64,
    pub skipped: Skipped,
}

/// Files that were left out, by reason.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Skipped {
    pub binary: u64,
    pub too_large: u64,
    pub unparsable: u64,
    pub unreadable: u64,
    pub links: u64,
}

impl FileCounts {
    pub(super) fn add(&mut self, more: &Self) {
        self.files_analyzed += more.files_analyzed;
        self.files_with_errors += more.files_with_errors;
        self.lines += more.lines;
        self.skipped.binary += more.skipped.binary;
        self.skipped.too_large += more.skipped.too_large;
        self.skipped.unparsable += more.skipped.unparsable;
        self.skipped.unreadable += more.skipped.unreadable;
        self.skipped.links += more.skipped.links;
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Stats {
    pub total_components: usize,
    pub total_leaf_nodes: usize,
    /// The number of components in each.
    pub languages: BTreeMap<String, u64>,
    #[serde(flatten)]
    pub counts: FileCounts,
}

/// As `summary.json` has it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Overview {
    pub session_id: SessionId,
    pub project_id: String,
    #[serde(flatten)]
    pub repository: Repository,
    pub stats: Stats,
}

/// A new repository session.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Analyzed {
    #[serde(flatten)]
    pub overview: Overview,
    /// For each file of the workspace its path, or its URI if it is not on the caller's host.
    pub files: BTreeMap<String, String>,
    /// Null until docs have been written.
    pub changes: Option<Changes>,
    /// What could not be read, and what follows from that.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// What to do next.
    pub hint: String,
}

impl Analyzed {
    /// Keeps the lists of changes short enough for a model.
    pub fn shortened(mut self) -> Self {
        const TOKENS: usize = 700;
        let mut is_cut = false;
        if let Some(Changes {
            changed_files, new_files, affected_modules, cascade_modules, ..
        }) = &mut self.changes
        {
            for list in [changed_files, new_files, affected_modules, cascade_modules] {
                let fitting = crate::base::tokens::how_many_fit(list, TOKENS);
                is_cut |= fitting < list.len();
                list.truncate(fitting);
            }
        }
        self.hint += if is_cut {
            " The lists in changes are cut short; changes.json has all of them."
        } else {
            ""
        };
        self
    }
}
