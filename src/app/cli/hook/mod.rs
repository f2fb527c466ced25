//! `threadkeep hook`: records one of an editor's events, and never stands in the editor's way.
//!
//! The event goes to the spool first. Then, for as long as the deadline allows, the spool is delivered.

mod deliver;
mod home;
mod payload;
mod reply;
mod spool;
mod status;
mod transcript;

use std::cell::Cell;
use std::io::Write;
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};

use self::home::{Home, Note};
pub(super) use self::payload::Editor;
use self::payload::{Moment, Payload};
use self::reply::{Shared, recall};
use self::spool::{Spool, Tags};
use super::settings::{self, given, variable};
use super::target::Target;
use super::{Stop, output, project};
use crate::ErrorCode;

/// Claude Code gives a session's end 1.5 seconds.
const DEADLINE: Duration = Duration::from_secs(1);
const START_DEADLINE: Duration = Duration::from_secs(3);
/// For a minute after one was missed, so that a hanging server does not slow every tool call.
const SHORT_DEADLINE: Duration = Duration::from_millis(250);
/// For the work to end by itself, and so to end a token's command.
const GRACE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, ValueEnum)]
enum Task {
    /// Record the event of Claude Code on standard input
    ClaudeCode,
    /// Record the event of Cursor on standard input
    Cursor,
    /// Show what waits, the last failure, and the last injected context
    Status,
    /// Deliver what waits, with no deadline
    Flush,
}

#[derive(Args)]
#[command(after_help = "Examples:
  threadkeep hook status
  threadkeep hook flush --server https://memory.example.com --token-command 'pass threadkeep'")]
pub(super) struct Hook {
    task: Task,
    /// The project [default: host/owner/repo of the git remote, else the folder's name]
    #[arg(long, env = "THREADKEEP_PROJECT", value_name = "NAME")]
    project: Option<String>,
    /// With flush: also deliver the events that were meant for another store or credential
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    target: Target,
}

impl Hook {
    pub fn run(self) -> Result<(), Stop> {
        let (folder, project) =
            (self.target.storage.data_dir(), given(&self.project).map(String::from));
        let editor = match self.task {
            Task::ClaudeCode => Editor::ClaudeCode,
            Task::Cursor => Editor::Cursor,
            Task::Status if self.all => return Err(Stop("--all is for `hook flush`.".into())),
            Task::Status => return status::show(&Home::at(&folder?)),
            Task::Flush => {
                return super::logged(status::flush(
                    &Home::make(&folder?)?,
                    &self.target,
                    self.all,
                ));
            }
        };
        Run { editor, folder, project, target: Ok(self.target) }.within_deadline();
        Ok(())
    }
}

/// Whether the process was started as an editor's hook, whatever else is wrong with its arguments.
pub(super) fn is_meant() -> bool {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    words.first().is_some_and(|word| word == "hook")
        && (words.iter().any(|word| word == "claude-code" || word == "cursor")
            || !words.iter().any(|word| word == "status" || word == "flush"))
}

/// Spools the event all the same, for a later hook to deliver.
pub(super) fn despite(misuse: &clap::Error) -> ExitCode {
    let words: Vec<_> =
        std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let value = |flag: &str, name: &str| {
        let apart = words.windows(2).find(|pair| pair[0] == flag).map(|pair| pair[1].clone());
        let joined = || {
            words.iter().find_map(|word| Some(word.strip_prefix(flag)?.strip_prefix('=')?.into()))
        };
        apart.or_else(joined).or_else(|| variable(name)).filter(|value| !value.trim().is_empty())
    };
    let why = misuse
        .to_string()
        .lines()
        .next()
        .unwrap_or_default()
        .trim_start_matches("error: ")
        .to_owned();
    match words.iter().find_map(|word| Editor::from_str(word, false).ok()) {
        None => drop(misuse.print()),
        Some(editor) => {
            let folder = settings::data_dir(value("--data-dir", "THREADKEEP_DATA_DIR").as_deref());
            let target = Err(Stop(format!(
                "its hook's command is wrong: {why}. Run `threadkeep install` again."
            )));
            Run { editor, folder, project: value("--project", "THREADKEEP_PROJECT"), target }
                .within_deadline();
        }
    }
    ExitCode::SUCCESS
}

struct Run {
    editor: Editor,
    folder: Result<std::path::PathBuf, Stop>,
    project: Option<String>,
    target: Result<Target, Stop>,
}

impl Run {
    /// The work has a thread of its own, so that nothing that it waits for or trips over holds this up.
    fn within_deadline(self) {
        let (began, editor, reply, (done, finished)) =
            (Instant::now(), self.editor, Shared::default(), mpsc::channel());
        let (folder, shared) = (self.folder.as_ref().ok().cloned(), reply.clone());
        let _ = std::thread::Builder::new()
            .stack_size(8 << 20)
            .spawn(move || done.send(self.work(began, &shared)));
        let failure = loop {
            match finished.recv_timeout(Duration::from_millis(25)) {
                Ok(outcome) => break outcome.err().map(|Stop(why)| why),
                Err(mpsc::RecvTimeoutError::Disconnected) => break Some("it has crashed.".into()),
                Err(_)
                    if began.elapsed()
                        < reply.with(|reply| reply.deadline.unwrap_or(DEADLINE)) + GRACE => {}
                Err(_) => break Some("the hook did not finish in time.".into()),
            }
        };
        if let Some(why) = failure.map(|why| output::printable(&why)) {
            output::say(&format!("threadkeep: {why}"));
            let (is_safe, home) = (
                reply.with(|reply| reply.is_safe),
                folder.and_then(|folder| Home::make(&folder).ok()),
            );
            home.iter().for_each(|home| home.write(Note::Failure, &why));
            home.iter()
                .filter(|_| !is_safe)
                .for_each(|home| home.lose(&format!("an event was not recorded: {why}")));
            let kept = if is_safe { "Events are kept for later; see" } else { "See" };
            let notice = format!(
                "Threadkeep could not record or recall: {why} {kept} `threadkeep hook status`."
            );
            reply.with(|reply| reply.notices.push(notice));
        }
        if let Some(text) = reply.with(|reply| reply.json(editor)) {
            let _ = writeln!(std::io::stdout(), "{text}");
        }
    }

    fn work(self, began: Instant, reply: &Shared) -> Result<(), Stop> {
        let payload = Payload::read(self.editor, std::io::stdin())?;
        let is_start = payload.moment == Moment::Start;
        reply.with(|reply| {
            (reply.moment, reply.deadline) = (payload.moment, is_start.then_some(START_DEADLINE))
        });
        let home = Home::make(&self.folder?)?;
        let (folder, destination) = (
            payload.folder.clone(),
            self.target.as_ref().map(Target::destination).unwrap_or_default(),
        );
        let place = format!("{folder}\n{}", self.project.as_deref().unwrap_or_default());
        let (spool, tags) = (
            Spool(&home),
            Tags::new(&destination, &place, payload.conversation.as_deref().unwrap_or_default()),
        );
        // Cursor also runs Claude Code's hooks, and its own is the one whose reply it is sure to read.
        let is_first = spool.add(payload, self.project.clone(), tags)?;
        reply.with(|reply| reply.is_safe = true);
        if !is_first && self.editor == Editor::ClaudeCode {
            return Ok(());
        }
        let is_slow = home.age(Note::Slow).is_some_and(|age| age.as_secs() < 60);
        let deadline = if is_start {
            START_DEADLINE
        } else if is_slow {
            SHORT_DEADLINE
        } else {
            DEADLINE
        };
        reply.with(|reply| reply.deadline = Some(deadline));

        let target = self.target?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let awaited = Cell::new("the token's command, or the opening of the store,");
        let delivering = async {
            let reached = target.reach().await?;
            awaited.set("the delivery");
            let delivery =
                deliver::run(&spool, Some(tags), &reached, Some(began + deadline / 2)).await?;
            let project = is_start.then(|| self.project.or_else(|| project::of(folder.as_ref())));
            let recalled = match project {
                Some(project) => recall(&home, &reached, project, &delivery, reply).await,
                None => Ok(()),
            };
            match delivery.failure {
                Some(error)
                    if matches!(error.code(), ErrorCode::Unauthorized | ErrorCode::Forbidden) =>
                {
                    Err(Stop(format!("the server refused the credential. {}", error.message())))
                }
                Some(error) => Err(Stop::said(error)),
                None => recalled,
            }
        };
        let outcome = runtime.block_on(async {
            tokio::time::timeout_at((began + deadline).into(), delivering).await
        });
        runtime.shutdown_background();
        outcome.unwrap_or_else(|_| {
            home.write(Note::Slow, "");
            Err(Stop(format!("{} did not finish in time.", awaited.get())))
        })
    }
}
