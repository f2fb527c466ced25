//! The command line. It is public only for `main.rs`, and is no part of the library's interface.

mod project;
mod serve;
mod sessions;
mod settings;
mod stdio;

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;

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
    Serve(serve::Serve),
    /// Serve MCP on standard input and output
    Stdio(stdio::Stdio),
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
    let command = Arguments::parse().command;
    start_logging();
    match run(command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(Stop(why)) => {
            let _ = writeln!(std::io::stderr(), "error: {why}");
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> Result<(), Stop> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    runtime.block_on(async {
        match command {
            Command::Serve(serve) => serve.run().await,
            Command::Stdio(stdio) => stdio.run().await,
        }
    })
}

fn start_logging() {
    // rmcp logs whole requests, and with them conversations.
    let filter = EnvFilter::try_from_env("THREADKEEP_LOG")
        .unwrap_or_else(|_| "warn,threadkeep=info,rmcp=off".into());
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    logger.with_ansi(std::io::stderr().is_terminal()).log_internal_errors(false).init();
}

/// Completes when the process is asked to stop. It listens from the moment that it is made.
fn stop_signal() -> std::io::Result<impl Future<Output = ()> + Send + 'static> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        Ok(async move {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        })
    }
    #[cfg(not(unix))]
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
