//! Flags and their variables, in the groups that `--help` shows.
//!
//! Values are read here and not by clap, so that an empty variable counts as unset and no message
//! quotes a secret.

mod access;
mod limits;
mod redis;
mod search;
mod sessions;
mod storage;
mod telemetry;

use std::sync::Arc;

use bytesize::ByteSize;
use clap::Args;

pub(super) use self::access::{Access, DEFAULT_ADDRESS};
pub(super) use self::limits::{Sizes, Traffic};
pub(super) use self::search::EMBEDDINGS_KEY;
pub(super) use self::storage::{Storage, data_dir};
pub(super) use self::telemetry::Reporting;
use crate::app::repo::{Root, Roots};
use crate::app::server::doors::Toolset;
use crate::base::text;
use crate::{Config, Error, Result};

#[derive(Args)]
pub(super) struct Tools {
    /// The MCP tools to offer, some of threads,sessions,workspace,memory,docs [default: all]
    #[arg(long, env = "THREADKEEP_TOOLSETS", value_name = "NAMES")]
    toolsets: Option<String>,
    /// The folder within which analyze_repo may read and docs are written [default: none; for stdio, the working folder]
    #[arg(long, env = "THREADKEEP_REPO_ROOT", value_name = "FOLDER")]
    repo_root: Option<String>,
}

impl Tools {
    /// As a server's path takes them. They are valid if [`Self::toolsets`] is.
    pub fn names(&self) -> Option<String> {
        given(&self.toolsets).map(|names| listed(names).collect::<Vec<_>>().join(","))
    }

    /// A default that cannot be opened is none. Unless it `is_shared`, each tenant has a subfolder.
    pub fn root(&self, default: Option<&str>, is_shared: bool) -> Result<Option<Arc<Roots>>> {
        let open =
            |folder: &str| Root::open(folder.as_ref()).map(|root| Roots::new(root, is_shared));
        Ok(given(&self.repo_root).map(open).transpose()?.or_else(|| open(default?).ok()))
    }

    pub fn toolsets(&self) -> Result<Vec<Toolset>> {
        given(&self.toolsets).map_or(Ok(Toolset::ALL.into()), Toolset::parse_list)
    }
}

/// A setting's value, unless it is blank.
pub(super) fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().filter(|value| !value.trim().is_empty())
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// The parts of a value between its commas.
fn listed(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|part| !part.is_empty())
}

/// A setting's field and its value.
type Setting<'a> = (&'a str, &'a Option<String>);
/// An error says what form the value must have.
type Reader<T> = fn(&str) -> Result<T, &'static str>;

pub(super) fn read<T>((field, text): Setting<'_>, reader: Reader<T>) -> Result<Option<T>> {
    given(text)
        .map(|text| reader(text.trim()).map_err(|form| Error::invalid(field, form)))
        .transpose()
}

/// Applies a setting, if it is given.
fn set<T>(
    config: Config,
    setting: Setting<'_>,
    reader: Reader<T>,
    apply: fn(Config, T) -> Config,
) -> Result<Config> {
    Ok(read(setting, reader)?.into_iter().fold(config, apply))
}

fn count(text: &str) -> Result<u32, &'static str> {
    text.parse().map_err(|_| "must be a whole number")
}

fn size(text: &str) -> Result<u64, &'static str> {
    text.parse().map(|size: ByteSize| size.as_u64()).map_err(|_| "must be a size such as 500MiB")
}

/// An unknown word must not count as yes.
pub(super) fn switch(text: &str) -> Result<bool, &'static str> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" | "" => Ok(false),
        _ => Err("its variable must be true or false"),
    }
}

/// The text of the file that a setting names.
fn file((field, path): Setting<'_>) -> Result<Option<String>> {
    let read = |path| {
        let bytes = std::fs::read(path)
            .map_err(|error| Error::invalid(field, format!("cannot be read: {error}")))?;
        let text = text::exact(&bytes).map(String::from);
        text.ok_or_else(|| {
            Error::invalid(field, "must be UTF-8 text, and for a certificate or a key PEM")
        })
    };
    given(path).map(read).transpose()
}
