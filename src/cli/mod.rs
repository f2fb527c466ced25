//! The command line. It is public only for `main.rs`, and is no part of the library's interface.

mod doctor;
mod export;
mod import;
mod keys;
mod output;
mod probe;
mod project;
mod restore;
mod serve;
mod settings;
mod signals;
mod stdio;
mod target;

use std::io::Write;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, Subcommand};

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
    /// Write the records of a tenant, a user or a project as JSON lines
    Export(Box<export::Export>),
    /// Add the records of an export that are not there yet
    Import(Box<import::Import>),
    /// List archived threads again, after Redis has been lost
    Restore(Box<restore::Restore>),
    /// Make, list and revoke API keys
    #[command(subcommand)]
    Keys(keys::Keys),
    /// Check the set-up that `serve` would run with, and say how to mend it
    Doctor(Box<doctor::Doctor>),
    /// Succeed only if the server on this host is ready
    Probe(probe::Probe),
}

/// Why a command could not go on, as a sentence for the person who ran it.
struct Stop(String);

/// The library names a setting as its field; here it is a flag.
impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        let Some(field) = error.field() else {
            return Self(error.to_string());
        };
        let name = field.strip_suffix("_id").unwrap_or(field);
        let setting = format!("--{} (THREADKEEP_{})", name.replace('_', "-"), name.to_uppercase());
        Self(error.message().replacen(&format!("`{field}`"), &setting, 1))
    }
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Self {
        Self(format!("{error}."))
    }
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    match run(Arguments::parse().command) {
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
    let _telemetry = crate::telemetry::Telemetry::start(false, "warn", None)?;
    block_on(work)
}

fn block_on(work: impl Future<Output = Result<(), Stop>>) -> Result<(), Stop> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let outcome = runtime.block_on(work);
    // A lookup of a name, or a read of a file, may hang for longer than a pod is given.
    runtime.shutdown_timeout(Duration::from_secs(1));
    outcome
}
