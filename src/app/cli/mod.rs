//! The command line. It is public only for `main.rs`, and is no part of the library's interface.

mod bridge;
mod docs;
mod doctor;
mod export;
mod hook;
mod import;
mod install;
mod keys;
mod look;
mod output;
mod private;
mod probe;
mod project;
mod restore;
mod serve;
mod server;
mod settings;
mod signals;
mod stdio;
mod target;
mod unread;

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::Error;

/// Conversation memory for MCP servers and agents.
#[derive(Parser)]
#[command(name = "threadkeep", version, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve MCP and REST over HTTP
    Serve(Box<serve::Serve>),
    /// Serve MCP on standard input and output
    Stdio(Box<stdio::Stdio>),
    /// Set up an editor to record its conversations and to recall them
    Install(Box<install::Install>),
    /// Record an editor's event, as `install` sets up; or see to what waits
    Hook(Box<hook::Hook>),
    /// List, read and delete threads
    #[command(subcommand)]
    Threads(Box<look::Threads>),
    /// List and read sessions
    #[command(subcommand)]
    Sessions(Box<look::Sessions>),
    /// Find what was said or noted
    Search(Box<look::Search>),
    /// Analyse a repository where it is, and start a session for documenting it
    Analyze(Box<docs::Analyze>),
    /// Fetch the docs that sessions have written
    #[command(subcommand)]
    Docs(Box<docs::Docs>),
    /// Write the records of a tenant, a user or a project as JSON lines
    Export(Box<export::Export>),
    /// Add conversations from other programs' files, or the records of an export
    Import(Box<import::Import>),
    /// Bring back the records that object storage has and the store lacks
    Restore(Box<restore::Restore>),
    /// Make, list and revoke API keys
    #[command(subcommand)]
    Keys(keys::Keys),
    /// Check the set-up that `serve` would run with, and say how to mend it
    Doctor(Box<doctor::Doctor>),
    /// Succeed only if the server on this host is ready
    Probe(probe::Probe),
    /// Print completions for a shell
    #[command(after_help = "Examples:
  source <(threadkeep completions bash)
  threadkeep completions fish >~/.config/fish/completions/threadkeep.fish")]
    Completions { shell: clap_complete::Shell },
}

/// Why a command could not go on, as a sentence for the person who ran it.
struct Stop(String);

impl Stop {
    /// For the error of a call, whose fields are no settings.
    fn said(error: Error) -> Self {
        Self(output::printable(error.message()))
    }
}

/// The library names a setting as its field; here it is a flag.
impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        let Some(field) = error.field() else {
            return Self(error.to_string());
        };
        let name = field.strip_suffix("_id").unwrap_or(field);
        let (flag, variable) =
            (name.replace('_', "-"), format!("THREADKEEP_{}", name.to_uppercase()));
        let setting = match unread::is_read(&variable) {
            true => format!("--{flag} ({variable})"),
            false => format!("--{flag}"),
        };
        Self(error.naming(&setting))
    }
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Self {
        Self(format!("{error}."))
    }
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let parsed = Arguments::command().try_get_matches().and_then(|matches| {
        Ok((Arguments::from_arg_matches(&matches)?.command, unread::check_flags(&matches)))
    });
    let (command, checked) = match parsed {
        Ok(parsed) => parsed,
        // To an editor, clap's status for a misuse means that the user's prompt is to be blocked.
        Err(error) if error.use_stderr() && hook::is_meant() => return hook::despite(&error),
        Err(error) => error.exit(),
    };
    match checked.and_then(|()| run(command)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Stop(why)) => {
            let _ = writeln!(std::io::stderr(), "error: {why}");
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> Result<(), Stop> {
    match command {
        Command::Serve(serve) => {
            let _telemetry = serve.reporting.start()?;
            block_on(serve.run())
        }
        Command::Stdio(stdio) => {
            let _telemetry = stdio.reporting.start()?;
            block_on(stdio.run())
        }
        Command::Install(install) => install.run(),
        Command::Hook(hook) => hook.run(),
        Command::Threads(threads) => logged(threads.run()),
        Command::Sessions(sessions) => logged(sessions.run()),
        Command::Search(search) => logged(search.run()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "threadkeep", &mut script);
            output::line(&String::from_utf8_lossy(&script))
        }
        Command::Analyze(analyze) => logged(analyze.run()),
        Command::Docs(docs) => logged(docs.run()),
        Command::Export(export) => logged(export.run()),
        Command::Import(import) => logged(import.run()),
        Command::Restore(restore) => logged(restore.run()),
        Command::Keys(keys) => keys.run(),
        Command::Doctor(doctor) => block_on(doctor.run()),
        Command::Probe(probe) => block_on(probe.run()),
    }
}

/// For a command whose errors may point at the log.
fn logged(work: impl Future<Output = Result<(), Stop>>) -> Result<(), Stop> {
    let filter = settings::variable("THREADKEEP_LOG").unwrap_or_else(|| "warn".into());
    let _telemetry = crate::app::server::telemetry::Telemetry::start(false, filter.trim(), None)?;
    block_on(work)
}

fn block_on(work: impl Future<Output = Result<(), Stop>>) -> Result<(), Stop> {
    unread::warn_of_variables();
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A lookup of a name, or a read of a file, may hang for longer than a pod is given.
    runtime.shutdown_timeout(Duration::from_secs(1));
    outcome
}
