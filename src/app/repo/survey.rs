//! Looks at a checkout: where it and its docs are, what has changed in it, and what it defines.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::Semaphore;

use super::analysis::{Analysis, Gauge};
use super::changes::{self, Baseline, Basis, Method};
use super::checkout::{self, Root, blocking, slashed};
use super::component::Component;
use super::git::{self, Git};
use super::output::Output;
use super::report::Heading;
use super::tree;
use super::walk::{self, Patterns};
use crate::base::limits;
use crate::records::sessions::Repository;
use crate::{Error, ErrorCode, Result};

/// An analysis takes every core and holds its sources in memory, so a process runs one at a time.
static TURN: Semaphore = Semaphore::const_new(1);
const PATIENCE: Duration = Duration::from_secs(300);

/// A repository and its output folder, within a root.
#[derive(Clone)]
pub(crate) struct Site {
    pub(super) root: Arc<Root>,
    pub(super) repo: PathBuf,
    pub(super) output: PathBuf,
    pub repo_id: String,
    pub docs_folder: String,
}

/// Tells the threads of an analysis when no one waits for it any more.
struct Waiting(Arc<Gauge>);

impl Drop for Waiting {
    fn drop(&mut self) {
        self.0.is_abandoned.store(true, Relaxed);
    }
}

impl Site {
    /// `repo_path` is taken from the root, and `output_dir` from the repository.
    pub async fn find(root: &Arc<Root>, repo_path: &str, output_dir: Option<&str>) -> Result<Self> {
        let (root, repo_path, output_dir) =
            (root.clone(), repo_path.to_owned(), output_dir.unwrap_or("docs").to_owned());
        blocking(move || {
            let repo = root.locate("repo_path", &repo_path, Path::new(""))?;
            root.folder(&repo).map_err(|error| Error::invalid("repo_path", format!("is no folder that can be read: {error}")))?;
            let output = root.locate("output_dir", &output_dir, &repo)?;
            let is_reserved = |part: &std::ffi::OsStr| part.eq_ignore_ascii_case(".git") || part == ".threadkeep";
            if repo.starts_with(&output) || output.iter().any(is_reserved) {
                let problem = "must be a folder of its own, such as docs: not the repository, one around it, or one in .git";
                return Err(Error::invalid("output_dir", problem));
            }
            if root.dir.metadata(&output).is_ok_and(|about| !about.is_dir()) {
                return Err(Error::invalid("output_dir", "is a file; name a folder"));
            }
            let top = git::top(&root, &repo);
            let (remote, top) = (top.and_then(|top| git::remote(&root, top)), top.unwrap_or(&repo));
            let remote = remote.filter(|name| name.len() < limits::NAME_BYTES / 2 && !name.contains(char::is_control));
            let repo_id = remote.unwrap_or_else(|| name(&root, top));
            let own = output.strip_prefix(top).map_or_else(|_| format!("../{}", name(&root, &output)), slashed);
            let docs_folder = format!("{repo_id}/{own}");
            limits::check_name("output_dir", &docs_folder)?;
            Ok(Self { root, repo, output, repo_id, docs_folder })
        })
        .await
    }

    pub async fn with_usual_output(&self) -> Result<Self> {
        Self::find(&self.root, &self.root.shown(&self.repo), None).await
    }

    pub fn output(&self) -> Output {
        Output::new(self)
    }

    /// `earlier` is the docs' `metadata.json` and `module_tree.json`. `tell` hears how many files
    /// have been parsed, of how many.
    pub async fn survey(
        &self,
        patterns: Patterns,
        earlier: [Option<String>; 2],
        tell: &(dyn Fn(u64, u64) + Sync),
    ) -> Result<(Heading, impl Iterator<Item = Component> + Send + use<>)> {
        let turn = tokio::time::timeout(PATIENCE, TURN.acquire()).await;
        let turn = turn.map_err(|_| {
            Error::new(
                ErrorCode::Unavailable,
                "This server is busy with other analyses; try again later.",
            )
        })?;
        let (site, waiting) = (self.clone(), Waiting(Arc::default()));
        let gauge = waiting.0.clone();
        let working = blocking(move || {
            let _turn = turn;
            site.look(&patterns, earlier, &gauge)
        });
        let report = || tell(waiting.0.done.load(Relaxed), waiting.0.total.load(Relaxed));
        let telling = async {
            loop {
                tokio::time::sleep(Duration::from_millis(100)).await;
                report();
            }
        };
        let (heading, analysis) = tokio::select! {
            done = working => done?,
            never = telling => never,
        };
        report();
        Ok((heading, analysis.into_components()))
    }

    fn look(
        &self,
        patterns: &Patterns,
        [metadata, modules]: [Option<String>; 2],
        gauge: &Gauge,
    ) -> Result<(Heading, Analysis)> {
        let (root, repo_name) = (&*self.root, name(&self.root, &self.repo));
        let repo = root
            .folder(&self.repo)
            .map_err(|error| checkout::unusable("repo_path", &repo_name, &error))?;
        // The commit and the hashes are taken first, so that whatever changes from here on shows next time.
        let top = git::top(root, &self.repo);
        let git = top.and_then(|top| Git::open(root, top, &self.repo));
        let listing =
            walk::list(root, top.filter(|_| git.is_some()).unwrap_or(&self.repo), &self.repo)?;
        let is_watched = |path: &String| {
            !self.repo.join(path).starts_with(&self.output) && !path.starts_with(".threadkeep/")
        };
        let watched: Vec<_> =
            listing.files.iter().filter(|path| is_watched(path)).cloned().collect();
        let file_hashes = git.is_none().then(|| changes::hashes(&repo, &watched));
        let baseline = metadata.as_deref().and_then(Baseline::read);
        let changed = baseline.as_ref().map(|baseline| {
            baseline.changed(git.as_ref(), (root, &repo), &watched, file_hashes.as_ref())
        });
        let uncommitted =
            git.as_ref().and_then(|git| git.changed_since(&git.head.to_string(), root, &watched));
        let mut pending_files: BTreeSet<_> =
            uncommitted.into_iter().flatten().filter(is_watched).collect();

        let analysis = Analysis::run(&repo, &repo_name, &listing.files, patterns, gauge)?;
        let mut warnings = Vec::new();
        let modules = modules.map(|tree| tree::order(&tree)).transpose().unwrap_or_else(|error| {
            warnings.push(format!(
                "module_tree.json is ignored, so no module counts as affected: {}",
                error.message()
            ));
            None
        });
        let modules = modules.unwrap_or_default();
        let changes = baseline.zip(changed).map(|(baseline, (method, changed))| {
            let placed: HashSet<_> = modules.iter().flat_map(changes::files_of).collect();
            let (changed, left_out): (BTreeSet<_>, _) =
                changed.into_iter().filter(is_watched).partition(|path| patterns.admit(path));
            pending_files
                .extend(left_out.into_iter().filter(|path| placed.contains(path.as_str())));
            baseline.changes(method, changed, &modules, |path| analysis.has_components(path))
        });
        if changes.as_ref().is_some_and(|changes| changes.method == Method::All) {
            warnings.push("Every file counts as changed: metadata.json is no JSON, or its commit_id is not the whole id of a commit that can be read here.".into());
        }
        if top.is_some() && git.is_none() {
            warnings.push("Contents are compared in place of commits: git has no commit of this folder, or its files are beyond the root, hold links or alternates, or use SHA-256 or reftable.".into());
        }
        let mut counts = analysis.counts.clone();
        counts.skipped.links += listing.links;
        counts.skipped.unreadable += listing.unreadable;
        let repository = Repository {
            repo_name,
            repo_path: root.shown(&self.repo),
            output_dir: root.shown(&self.output),
            docs_folder: self.docs_folder.clone(),
            analyzed_commit: git.map(|git| git.head.to_string()),
            uploaded: false,
        };
        let (repo_id, total_components) = (self.repo_id.clone(), analysis.len());
        Ok((
            Heading {
                threadkeep_analysis: 1,
                repo_id,
                repository,
                total_components,
                counts,
                changes,
                basis: Basis { file_hashes, pending_files },
                warnings,
            },
            analysis,
        ))
    }
}

fn name(root: &Root, folder: &Path) -> String {
    root.path.join(folder).file_name().map_or("root".into(), |name| name.to_string_lossy().into())
}
