//! What the import of a file has done.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use crate::RawJson;
use crate::app::capture::formats::Skips;
use crate::app::cli::output;
use crate::base::json::Object;
use crate::services::transfer::Imported;

#[derive(Default, Serialize)]
pub(super) struct Tally {
    pub format: Option<&'static str>,
    /// `present` also counts conversations to which nothing was to be added.
    #[serde(flatten)]
    pub records: Imported,
    /// Threads that were there, and have grown.
    pub continued: u64,
    /// Turns that were there, and have been undone since.
    pub deleted: u64,
    /// Conversations that the store did not take whole.
    pub refused: u64,
    /// Those of an export are not counted.
    pub turns: u64,
    /// Model records that are not past their 24 hours.
    pub models: u64,
    /// Of new threads.
    pub projects: BTreeSet<String>,
    pub skipped: Skips,
}

impl Tally {
    pub fn absorb(&mut self, other: Self) {
        let (own, more) = (&mut self.records, other.records);
        own.threads += more.threads;
        own.sessions += more.sessions;
        own.memories += more.memories;
        own.docs += more.docs;
        own.present += more.present;
        own.expired += more.expired;
        self.continued += other.continued;
        self.deleted += other.deleted;
        self.refused += other.refused;
        self.turns += other.turns;
        self.models += other.models;
        self.projects.extend(other.projects);
        self.skipped.absorb(other.skipped);
    }

    /// Why the import of the file counts as failed. Skips beside what was imported do not.
    pub fn failure(&self) -> Option<String> {
        let flaw = self
            .skipped
            .0
            .iter()
            .find(|skip| skip.flaw)
            .map(|skip| format!("line {} {}", skip.line, skip.reason));
        let Imported { threads, present, expired, .. } = self.records;
        match self.format {
            None => flaw.or_else(|| Some("it holds no conversation".into())),
            Some(_) if self.refused > 0 => {
                Some(format!("{} of its conversations were refused", self.refused))
            }
            Some(_) => {
                flaw.filter(|_| threads + present + expired + self.continued + self.models == 0)
            }
        }
    }

    pub fn counts(&self) -> String {
        let Imported { threads, sessions, memories, docs, present, expired } = self.records;
        match self.format {
            Some("threadkeep") => format!(
                "added {threads} threads, {sessions} sessions, {memories} memories and {docs} docs; {present} were there already, and {expired} had expired."
            ),
            Some("aic") => {
                format!("took {} model records; {expired} were older than 24 hours.", self.models)
            }
            _ => format!(
                "added {threads} threads and {} turns; {} threads grew, and {present} were up to date.",
                self.turns, self.continued
            ),
        }
    }

    pub fn sentences(&self, name: &str) -> String {
        let mut lines =
            vec![format!("{name} ({}): {}", self.format.unwrap_or_default(), self.counts())];
        let projects: Vec<_> = self.projects.iter().map(String::as_str).collect();
        lines.extend((!projects.is_empty()).then(|| format!("  project: {}", projects.join(", "))));
        lines.extend(
            (self.deleted > 0)
                .then(|| format!("  deleted {} turns that were undone.", self.deleted)),
        );
        lines.extend(self.skipped.0.iter().map(|skip| {
            format!("  skipped {}, first at line {}: it {}.", skip.count, skip.line, skip.reason)
        }));
        lines.iter().map(|line| output::printable(line)).collect::<Vec<_>>().join("\n")
    }

    pub fn json(&self, path: &Path) -> String {
        let json = RawJson::encode(self);
        let fields =
            Object::of(json.raw()).unwrap_or_default().with("path", &path.to_string_lossy());
        output::harmless(fields.to_json().as_str())
    }
}
