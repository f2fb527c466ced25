//! `threadkeep import`.

mod file;
mod standing;
mod tally;
mod upload;

use std::path::{Path, PathBuf};

use clap::Args;
use walkdir::WalkDir;

use self::tally::Tally;
use self::upload::Uploader;
use super::settings::given;
use super::target::Target;
use super::{Stop, output};
use crate::app::capture::formats;
use crate::base::limits;

#[derive(Args)]
#[command(after_help = "Examples:
  threadkeep import ~/.claude/projects ~/.codex/sessions
  threadkeep import chatgpt-export.zip --project personal
  threadkeep export | threadkeep import - --server https://memory.example.com --token \"$KEY\"")]
pub(super) struct Import {
    /// Files or folders, or - for standard input: Claude Code or Cursor transcripts, Codex rollouts, ChatGPT or Claude
    /// exports, Zen or PAL threads, AIC model logs, lists of messages, or what `export` wrote
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The project of new threads. An export's keep theirs [default: that of the conversation's folder, else the format's name]
    #[arg(long, env = "THREADKEEP_PROJECT", value_name = "NAME")]
    project: Option<String>,
    /// The user who is to own them, with a whole tenant's credential. Not for an export
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Print each file's counts as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: Target,
}

/// A file, and whether it was named and not only found.
type Source = (PathBuf, bool);

fn shown(path: &Path) -> String {
    output::printable(&path.display().to_string())
}

impl Import {
    pub async fn run(self) -> Result<(), Stop> {
        let (sources, project) = (self.sources()?, given(&self.project).map(String::from));
        limits::check_names([("user_id", &self.user), ("project_id", &project)])?;
        limits::check_project(project.as_deref())?;
        let reached = self.target.reach().await?;
        let uploader = Uploader::new(&reached, project, self.user.clone());
        let sizes = sources.iter().map(|(path, _)| {
            path.metadata().ok().filter(|about| about.is_file()).map(|about| about.len())
        });
        let bar = output::progress(sizes.sum(), true);
        let (mut total, mut known, mut failed) = (Tally::default(), 0, 0);
        for (path, named) in &sources {
            let at_fault = |Stop(why)| Stop(format!("{}: {why}", shown(path)));
            let (tally, trouble) =
                file::import(&uploader, path, bar.clone()).await.map_err(at_fault)?;
            if tally.format.is_some() || (self.json && trouble.is_none()) {
                bar.suspend(|| {
                    output::line(&if self.json {
                        tally.json(path)
                    } else {
                        tally.sentences(&shown(path))
                    })
                })?;
            }
            // A folder may hold other programs' files.
            let matters = *named || tally.format.is_some() || trouble.is_some();
            if let Some(why) = trouble.or_else(|| tally.failure()) {
                let label = if matters { "error" } else { "passed over" };
                bar.suspend(|| {
                    output::say(&format!("{label}: {}: {}.", shown(path), output::printable(&why)))
                });
                failed += usize::from(matters);
            }
            known += usize::from(tally.format.is_some());
            total.absorb(tally);
        }
        bar.finish_and_clear();
        if known > 1 && !self.json {
            output::line(&format!("In {known} files: {}", total.counts()))?;
        }
        match (failed, known) {
            (0, 0) => Err(Stop("no file is in a format that can be imported.".into())),
            (0, _) => Ok(()),
            _ => Err(Stop(format!(
                "{failed} of {} files could not be imported whole.",
                sources.len()
            ))),
        }
    }

    fn sources(&self) -> Result<Vec<Source>, Stop> {
        let mut sources = Vec::new();
        for path in &self.paths {
            let at_fault = |why: &dyn std::fmt::Display| {
                Stop(format!("{}: {}.", shown(path), output::printable(&why.to_string())))
            };
            if path == Path::new("-")
                || !path.metadata().map_err(|error| at_fault(&error))?.is_dir()
            {
                sources.push((path.clone(), true));
                continue;
            }
            let before = sources.len();
            let is_wanted = |entry: &walkdir::DirEntry| {
                entry.depth() == 0
                    || !["node_modules", ".git"].iter().any(|name| entry.file_name() == *name)
            };
            for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_wanted)
            {
                match entry.map(walkdir::DirEntry::into_path) {
                    Ok(file)
                        if file.is_file()
                            && (formats::is_readable(&file)
                                || file.extension().is_some_and(|end| end == "zip")) =>
                    {
                        sources.push((file, false))
                    }
                    Ok(_) => {}
                    Err(error) => output::say(&format!(
                        "passed over: {}.",
                        output::printable(&error.to_string())
                    )),
                }
            }
            if sources.len() == before {
                return Err(at_fault(&"the folder holds no .json, .jsonl or .zip file"));
            }
        }
        // A subagent's thread names its parent's.
        let is_subagents = |part: &std::ffi::OsStr| {
            part == "subagents" || part.to_string_lossy().starts_with("agent-")
        };
        sources.sort_by_key(|(path, _)| path.iter().rev().take(2).any(is_subagents));
        Ok(sources)
    }
}
