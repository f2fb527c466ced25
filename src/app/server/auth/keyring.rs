//! The keys of a file that may change while the server runs.

use std::collections::HashMap;
use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::{PoisonError, RwLock};
use std::time::{Duration, Instant};

use super::Identity;
use super::key_file::{self, KeyFile};
use crate::{Error, Result};

const EVERY: Duration = Duration::from_secs(1);
/// Unknown keys have the file read no more often than this.
const AT_MOST_EVERY: Duration = Duration::from_millis(50);

pub(crate) struct Keyring {
    path: PathBuf,
    /// By hash.
    keys: RwLock<HashMap<String, Identity>>,
    /// When the file was last read, and what came of it.
    last: tokio::sync::Mutex<(Instant, Result<Vec<u8>>)>,
}

impl Keyring {
    pub fn open(path: PathBuf) -> Result<Self> {
        let bytes = std::fs::read(&path).map_err(key_file::unreadable)?;
        Ok(Self {
            path,
            keys: RwLock::new(index(&bytes)?),
            last: (Instant::now(), Ok(bytes)).into(),
        })
    }

    pub fn count(&self) -> usize {
        self.keys.read().unwrap_or_else(PoisonError::into_inner).len()
    }

    /// A key works as soon as it is in the file.
    pub(super) async fn find(&self, secret: &str) -> Option<Identity> {
        let hash = key_file::hash(secret);
        let known = || self.keys.read().unwrap_or_else(PoisonError::into_inner).get(&hash).cloned();
        if let Some(identity) = known() {
            return Some(identity);
        }
        self.reload().await;
        known()
    }

    /// Notices revoked keys.
    pub async fn watch(&self) -> Infallible {
        loop {
            tokio::time::sleep(EVERY).await;
            self.reload().await;
        }
    }

    /// Returns once the file has been read after this call began. A file that cannot be used
    /// changes nothing, so that a slip in an editor locks nobody out.
    async fn reload(&self) {
        let asked = Instant::now();
        let mut last = self.last.lock().await;
        if last.0 >= asked {
            return;
        }
        tokio::time::sleep_until((last.0 + AT_MOST_EVERY).into()).await;
        let began = Instant::now();
        let found = tokio::fs::read(&self.path).await.map_err(key_file::unreadable);
        if found != last.1 {
            let emptied = Error::invalid("keys_file", "is empty; to have no keys, revoke them");
            let keys = found.clone().and_then(|bytes| {
                if bytes.trim_ascii().is_empty() { Err(emptied) } else { index(&bytes) }
            });
            metrics::gauge!("threadkeep_keys_file_stale").set(u8::from(keys.is_err()));
            match keys {
                Ok(keys) => {
                    tracing::info!(keys = keys.len(), "reloaded the keys file");
                    *self.keys.write().unwrap_or_else(PoisonError::into_inner) = keys;
                }
                Err(error) => tracing::error!(%error, "the keys stay as they were"),
            }
        }
        *last = (began, found);
    }
}

fn index(bytes: &[u8]) -> Result<HashMap<String, Identity>> {
    let entry = |key: key_file::Key| {
        let caller = key.caller()?;
        Ok((key.sha256, Identity { caller, key_id: Some(key.id) }))
    };
    KeyFile::parse(bytes)?.keys.into_iter().map(entry).collect()
}
