//! The file of API keys. It holds only hashes: a key has 256 random bits, so a fast hash is enough.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Role;
use crate::base::error::excerpt;
use crate::base::text;
use crate::{Caller, Error, Result};

/// What every key starts with, so that it can be told from a token and found by a secret scanner.
pub(super) const PREFIX: &str = "tk_";
const VERSION: u32 = 1;
const FIELD: &str = "keys_file";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct KeyFile {
    version: u32,
    pub keys: Vec<Key>,
}

/// A misspelt or forgotten `user` would otherwise make a key for the whole tenant.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Key {
    pub id: String,
    pub sha256: String,
    pub tenant: String,
    #[serde(deserialize_with = "Option::deserialize")]
    pub user: Option<String>,
    pub role: Role,
    /// Left out if false. Version 1 refuses a file that has it, and so never takes the key for a laxer one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub require_user: bool,
    pub name: Option<String>,
    pub created_at: Option<String>,
}

impl Key {
    /// A new entry, and the key that it stands for.
    pub fn generate(
        tenant: String,
        user: Option<String>,
        role: Role,
    ) -> io::Result<(Self, String)> {
        let mut random = [0; 38];
        getrandom::fill(&mut random).map_err(io::Error::other)?;
        let id = hex::encode(&random[..6]);
        let secret = format!("{PREFIX}{id}_{}", hex::encode(&random[6..]));
        let (sha256, require_user) = (hash(&secret), false);
        let key =
            Self { id, sha256, tenant, user, role, require_user, name: None, created_at: None };
        Ok((key, secret))
    }

    pub fn caller(&self) -> Result<Caller> {
        let caller = self.role.caller(&self.tenant, self.user.as_deref())?;
        Ok(if self.require_user { caller.require_user() } else { caller })
    }

    fn flaw(&self) -> Option<&'static str> {
        if self.sha256.len() != 64 || !self.sha256.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            Some("has a sha256 that is not 64 hex digits")
        } else if self.role == Role::Admin && self.user.is_some() {
            Some("is an admin's, and so can have no user")
        } else {
            self.caller().err().map(|_| "has a tenant or a user that is blank or too long")
        }
    }
}

pub(crate) fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

impl KeyFile {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&fs::read(path).map_err(unreadable)?)
    }

    /// An empty file has no keys. No error quotes the file, in case it holds a secret after all.
    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let text = text::exact(bytes).ok_or_else(|| Error::invalid(FIELD, "is not UTF-8 text"))?;
        let bytes = text.as_bytes();
        if bytes.trim_ascii().is_empty() {
            return Ok(Self { version: VERSION, keys: Vec::new() });
        }
        if serde_json::from_slice(bytes).is_ok_and(|file: Versioned| file.version != VERSION) {
            return Err(Error::invalid(
                FIELD,
                "is in another version's format; upgrade Threadkeep",
            ));
        }
        let mut file: Self = serde_json::from_slice(bytes).map_err(|error| {
            let (line, column) = (error.line(), error.column());
            let problem = "is not the UTF-8 JSON that `threadkeep keys add` writes";
            let form = "A key has id, sha256, tenant, user (or null) and role (read_only, read_write or admin), and may have require_user, name and created_at";
            Error::invalid(FIELD, format!("{problem}; see line {line}, column {column}. {form}"))
        })?;
        let mut seen = HashSet::new();
        for key in &mut file.keys {
            key.sha256.make_ascii_lowercase();
            let twice = !seen.insert(key.id.clone()) || !seen.insert(key.sha256.clone());
            if let Some(flaw) = key.flaw().or(twice.then_some("is listed twice")) {
                return Err(Error::invalid(
                    FIELD,
                    format!("has a key, {}, that {flaw}", excerpt(&key.id)),
                ));
            }
        }
        Ok(file)
    }

    /// Changes the file in one step, making it if need be. Concurrent changes take turns.
    pub fn change<T>(path: &Path, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let unwritable =
            |error: io::Error| Error::invalid(FIELD, format!("cannot be written: {error}"));
        let path =
            fs::canonicalize(path).or_else(|_| std::path::absolute(path)).map_err(unwritable)?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder).map_err(unwritable)?;
        // The folder is locked, since the file itself is replaced.
        let _turn = File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
        let mut file = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::parse(b""),
            found => Self::parse(&found.map_err(unreadable)?),
        }?;
        let outcome = change(&mut file)?;
        file.write(&path, folder).map_err(unwritable)?;
        Ok(outcome)
    }

    fn write(&self, path: &Path, folder: &Path) -> io::Result<()> {
        let mut new = tempfile::NamedTempFile::new_in(folder)?;
        new.write_all((serde_json::to_string_pretty(self)? + "\n").as_bytes())?;
        // Whoever could read the old file, such as the server's user, can read the new one.
        if let Ok(old) = fs::metadata(path) {
            new.as_file().set_permissions(old.permissions())?;
            #[cfg(unix)]
            {
                use std::os::unix::fs::{MetadataExt, fchown};
                let _ = fchown(&new, Some(old.uid()), Some(old.gid()))
                    .or_else(|_| fchown(&new, None, Some(old.gid())));
            }
        }
        new.as_file().sync_all()?;
        new.persist(path).map(drop).map_err(|failure| failure.error)
    }
}

pub(super) fn unreadable(error: io::Error) -> Error {
    let remedy = if error.kind() == io::ErrorKind::NotFound {
        "; `threadkeep keys add` makes it"
    } else {
        ""
    };
    Error::invalid(FIELD, format!("cannot be read: {error}{remedy}"))
}
