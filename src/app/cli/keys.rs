//! `threadkeep keys`.

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::{Stop, output};
use crate::Error;
use crate::app::server::auth::Role;
use crate::app::server::auth::key_file::{self, Key, KeyFile};
use crate::base::{limits, time};

#[derive(Subcommand)]
pub(super) enum Keys {
    /// Make a key and print it. Only its hash is kept
    Add(Add),
    /// Show the keys' ids and what each may do
    List {
        #[command(flatten)]
        file: File,
        /// Print JSON in place of a table
        #[arg(long)]
        json: bool,
    },
    /// Remove a key. Servers that read the file stop accepting it within two seconds
    Revoke {
        #[command(flatten)]
        file: File,
        /// The key's id, or the key itself
        id: String,
    },
}

#[derive(Args)]
pub(super) struct File {
    /// The file that the server's --keys-file names
    #[arg(long, env = "THREADKEEP_KEYS_FILE", value_name = "FILE")]
    keys_file: PathBuf,
}

#[derive(Args)]
pub(super) struct Add {
    #[command(flatten)]
    file: File,
    /// The tenant whose records it reaches
    #[arg(long, value_name = "NAME")]
    tenant: String,
    /// Confine it to this user's records
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Refuse calls that name no user, as a backend with many users should
    #[arg(long, conflicts_with = "user")]
    require_user: bool,
    /// Forbid writes
    #[arg(long)]
    read_only: bool,
    /// Let it administer the tenant
    #[arg(long, conflicts_with_all = ["read_only", "user"])]
    admin: bool,
    /// A note on what it is for
    #[arg(long, value_name = "TEXT")]
    name: Option<String>,
}

impl Keys {
    pub fn run(self) -> Result<(), Stop> {
        match self {
            Self::Add(add) => add.run(),
            Self::List { file, json } => list(&KeyFile::read(&file.keys_file)?.keys, json),
            Self::Revoke { file, id } => revoke(&file, id.trim()),
        }
    }
}

impl Add {
    fn run(self) -> Result<(), Stop> {
        let names = [
            ("--tenant", Some(&self.tenant)),
            ("--user", self.user.as_ref()),
            ("--name", self.name.as_ref()),
        ];
        for (flag, name) in names {
            let checked = name.map_or(Ok(()), |name| limits::check_name(flag, name));
            checked.map_err(|error| Stop(error.to_string()))?;
            if flag != "--name"
                && name.is_some_and(|name| name.trim() != name || name.contains(char::is_control))
            {
                return Err(Stop(format!(
                    "`{flag}` has a space at an end, or a control character."
                )));
            }
        }
        let role = match (self.admin, self.read_only) {
            (true, _) => Role::Admin,
            (_, true) => Role::ReadOnly,
            _ => Role::ReadWrite,
        };
        let (key, secret) = Key::generate(self.tenant, self.user, role)?;
        let id = key.id.clone();
        let created_at = Some(time::format_time(chrono::Utc::now()));
        let key = Key { require_user: self.require_user, name: self.name, created_at, ..key };
        KeyFile::change(&self.file.keys_file, |file| {
            file.keys.push(key);
            Ok(())
        })?;
        let _ = writeln!(std::io::stderr(), "Added the key {id}. It cannot be shown again.");
        Ok(writeln!(std::io::stdout(), "{secret}")?)
    }
}

fn list(keys: &[Key], as_json: bool) -> Result<(), Stop> {
    if as_json {
        let item = |key: &Key| json!({"id": key.id, "tenant": key.tenant, "user": key.user, "role": key.role, "require_user": key.require_user, "name": key.name, "created_at": key.created_at});
        return output::json(&json!({"items": keys.iter().map(item).collect::<Value>()}));
    }
    let rows = keys.iter().map(|key| {
        let any = if key.require_user { "(any, by name)" } else { "(all)" };
        let (user, made) = (key.user.as_deref().unwrap_or(any), key.created_at.as_deref());
        [
            &key.id,
            &key.tenant,
            user,
            key.role.name(),
            made.unwrap_or_default(),
            key.name.as_deref().unwrap_or_default(),
        ]
    });
    output::table(["ID", "TENANT", "USER", "ROLE", "CREATED", "NAME"], rows)
}

fn revoke(file: &File, id: &str) -> Result<(), Stop> {
    // A misspelt path must not leave a new folder behind.
    KeyFile::read(&file.keys_file)?;
    let hash = key_file::hash(id);
    let revoked = KeyFile::change(&file.keys_file, |file| {
        let found = file.keys.iter().position(|key| key.id == id || key.sha256 == hash);
        let absent = || {
            Error::invalid("keys_file", "has no such key; `threadkeep keys list` shows their ids")
        };
        Ok(file.keys.remove(found.ok_or_else(absent)?))
    })?;
    let _ = writeln!(std::io::stderr(), "Revoked the key {}.", output::printable(&revoked.id));
    Ok(())
}
