//! Finds settings that would be accepted and then not read.

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, CommandFactory};

use super::serve::Serve;
use super::settings::{EMBEDDINGS_KEY, Sizes, Storage};
use super::{Arguments, Stop};

/// Whether any command reads this variable.
pub(super) fn is_read(variable: &str) -> bool {
    fn reads(command: &Command, variable: &str) -> bool {
        command.get_arguments().any(|flag| flag.get_env().is_some_and(|name| name == variable))
            || command.get_subcommands().any(|command| reads(command, variable))
    }
    variable == EMBEDDINGS_KEY || reads(&Arguments::command(), variable)
}

/// The names of variables that look like ours and are not. A value may be a secret.
pub(super) fn variables() -> Vec<String> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    // Kubernetes sets such variables for a Service whose name starts with ours.
    let is_service = |name: &str| name.contains("_PORT") || name.contains("_SERVICE_");
    names
        .filter(|name| name.starts_with("THREADKEEP_") && !is_service(name) && !is_read(name))
        .collect()
}

pub(super) fn warn_of_variables() {
    for variable in variables() {
        tracing::warn!(variable, "this is no setting, and is ignored");
    }
}

/// Refuses a server's flag on a command that goes through a server.
pub(super) fn check_flags(matches: &ArgMatches) -> Result<(), Stop> {
    let Some((name, mut own)) = matches.subcommand() else { return Ok(()) };
    while let Some((_, inner)) = own.subcommand() {
        own = inner;
    }
    let server = own.try_get_one::<String>("server").ok().flatten();
    // A hook may not fail.
    if name == "hook" || server.is_none_or(|url| url.trim().is_empty()) {
        return Ok(());
    }
    let is_exempt = |id: &str| match id {
        // `install` gives the hooks' folder to the bridge too.
        "data_dir" => matches!(name, "stdio" | "install"),
        "max_body_bytes" | "max_depth" => name == "stdio",
        _ => false,
    };
    let servers = match name {
        "doctor" => Serve::augment_args(Command::new("server")),
        _ => Sizes::augment_args(Storage::augment_args(Command::new("server"))),
    };
    let given = own.ids().map(clap::Id::as_str).find(|id| {
        servers.get_arguments().any(|flag| flag.get_id() == *id)
            && own.value_source(id) == Some(ValueSource::CommandLine)
            && !is_exempt(id)
    });
    given.map_or(Ok(()), |id| {
        let flag = id.replace('_', "-");
        Err(Stop(format!(
            "--{flag} cannot be used with --server (THREADKEEP_SERVER), whose own settings apply."
        )))
    })
}
