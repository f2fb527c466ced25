//! The identity of a write, fixed before its first attempt so that it applies once.

use sha2::{Digest, Sha256};

use crate::base::hash::{digest, start_of};
use crate::base::limits;
use crate::storage::store::Fault;
use crate::{Error, ErrorCode, RawJson, Result};

/// A write's id, and a fingerprint of what it asks for.
#[derive(Debug, Clone)]
pub(crate) struct Operation {
    key: String,
    /// False if the key was made up here, so that only this process can repeat it.
    pub named_by_caller: bool,
    id: [u8; 12],
    fingerprint: [u8; 8],
}

impl Operation {
    pub fn new(idempotency_key: Option<&str>, fingerprint: Fingerprint) -> Result<Self> {
        let key = match idempotency_key {
            Some(key) => limits::check_name("idempotency_key", key).map(|()| key.to_owned())?,
            None => uuid::Uuid::new_v4().to_string(),
        };
        crate::base::effects::note_key(&key);
        Ok(Self {
            id: digest(&[key.as_bytes()]),
            key,
            named_by_caller: idempotency_key.is_some(),
            fingerprint: start_of(fingerprint.0),
        })
    }

    /// For a write that only this process can repeat.
    pub fn unnamed() -> Self {
        let key = uuid::Uuid::new_v4().to_string();
        Self { id: digest(&[key.as_bytes()]), key, named_by_caller: false, fingerprint: [0; 8] }
    }

    /// For a record that several others write in, each with keys of its own.
    pub fn within(self, other: &[u8]) -> Self {
        Self { id: digest(&[other, self.key.as_bytes()]), ..self }
    }

    pub fn id(&self) -> &[u8; 12] {
        &self.id
    }

    pub fn fingerprint(&self) -> &[u8; 8] {
        &self.fingerprint
    }

    /// The id and the fingerprint, as scripts take and store them.
    pub fn stamp(&self) -> Vec<u8> {
        [&self.id[..], &self.fingerprint].concat()
    }

    /// The error for a write that failed in the store.
    pub fn failed(&self, fault: Fault) -> Error {
        match fault {
            Fault::Unconfirmed(_) => self.unknown(),
            other => other.into(),
        }
    }

    pub fn reused() -> Error {
        let problem = "was already used for a different request; use a new key for each write";
        Error::about(ErrorCode::Conflict, "idempotency_key", problem)
    }

    pub fn unknown(&self) -> Error {
        Error::outcome_unknown(Some(&self.key))
    }
}

/// Hashes what a write asks for. Key order, spacing and string escapes make no difference, and
/// neither does an absent field, so that a release which adds one still recognises older retries.
#[derive(Debug, Clone)]
pub(crate) struct Fingerprint(Sha256);

impl Fingerprint {
    pub fn of(action: &str) -> Self {
        Self(Sha256::new()).text("action", Some(action))
    }

    pub fn text(mut self, field: &str, value: Option<impl AsRef<str>>) -> Self {
        if let Some(value) = value {
            for part in [field, value.as_ref()] {
                self.0.update((part.len() as u64).to_be_bytes());
                self.0.update(part.as_bytes());
            }
        }
        self
    }

    pub fn value(self, field: &str, value: Option<impl ToString>) -> Self {
        self.text(field, value.map(|value| value.to_string()))
    }

    pub fn json<'a>(mut self, field: &str, values: impl IntoIterator<Item = &'a RawJson>) -> Self {
        for value in values {
            self = self.text(field, Some(""));
            self.0.update(value.canonical());
        }
        self
    }
}
