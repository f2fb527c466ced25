//! What a script answers, and the ways in which running it can fail.

use bytes::Bytes;

use super::{Recovery, Word};
use crate::{Error, ErrorCode, Result};

/// A value from a script or a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Reply {
    Nil,
    Int(i64),
    Bytes(Bytes),
    List(Vec<Reply>),
}

#[cfg(feature = "embedded")]
impl Reply {
    /// Whether it starts with `ok`, the only word that may follow a write.
    pub(super) fn is_ok(&self) -> bool {
        matches!(self, Self::List(values) if matches!(values.first(), Some(Self::Bytes(word)) if word == "ok"))
    }
}

/// A script's reply: the word that it starts with, and what follows.
#[derive(Debug)]
pub(crate) struct Answer {
    pub word: Word,
    pub values: Values,
    /// An earlier attempt went unconfirmed, so this reply may describe that attempt's work.
    pub resent: bool,
    /// The store could not be compared with object storage, and may have lost records.
    pub is_unchecked: bool,
}

impl Answer {
    pub(super) fn new(reply: Reply, resent: bool) -> Result<Self, Fault> {
        let foreign = || Fault::Unconfirmed("the reply is not a script's".into());
        let Reply::List(values) = reply else { return Err(foreign()) };
        let mut values = Values(values.into_iter());
        let word = values.bytes().unwrap_or_default();
        let word = str::from_utf8(&word).ok().and_then(|word| word.parse().ok());
        Ok(Self { word: word.ok_or_else(foreign)?, values, resent, is_unchecked: false })
    }
}

/// The values of a list, to be taken in order.
#[derive(Debug)]
pub(crate) struct Values(std::vec::IntoIter<Reply>);

impl Values {
    pub fn int(&mut self) -> Result<i64> {
        match self.0.next() {
            Some(Reply::Int(number)) => Ok(number),
            _ => Err(malformed()),
        }
    }

    pub fn count(&mut self) -> Result<u64> {
        self.int()?.try_into().map_err(|_| malformed())
    }

    pub fn bytes(&mut self) -> Result<Bytes> {
        self.optional()?.ok_or_else(malformed)
    }

    pub fn optional(&mut self) -> Result<Option<Bytes>> {
        match self.0.next() {
            Some(Reply::Bytes(bytes)) => Ok(Some(bytes)),
            Some(Reply::Nil) => Ok(None),
            _ => Err(malformed()),
        }
    }

    pub fn next_is_nil(&self) -> bool {
        self.0.as_slice().first() == Some(&Reply::Nil)
    }

    pub fn list(&mut self) -> Result<Self> {
        match self.0.next() {
            Some(Reply::List(values)) => Ok(Self(values.into_iter())),
            _ => Err(malformed()),
        }
    }

    #[cfg(test)]
    pub(super) fn rest(self) -> Vec<Reply> {
        self.0.collect()
    }

    /// The next value, which is a list of strings.
    pub fn strings(&mut self) -> Result<Vec<Bytes>> {
        let mut list = self.list()?;
        (0..list.0.len()).map(|_| list.bytes()).collect()
    }
}

fn malformed() -> Error {
    Error::unreadable("record")
}

/// Why a script gave no reply.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    /// It did not run, and may if tried again.
    #[error("{0}")]
    Unreachable(String),
    /// It did not run, since Redis serves only reads for now.
    #[error("{0}")]
    ReadOnly(String),
    /// It did not run, and will not until someone changes the set-up.
    #[error("{0}")]
    Misconfigured(String),
    /// It did not run, since Redis's ACL denies a command.
    #[error("{0}")]
    Denied(String),
    /// It did not run, since it needs object storage, of which this sentence says what failed.
    #[error("{0}")]
    NeedsObjects(String),
    /// It may have run.
    #[error("{0}")]
    Unconfirmed(String),
    /// It may have run, and changes nothing that a caller can see.
    #[error("{0}")]
    Unanswered(String),
    /// It did not run, for lack of room.
    #[error("the store is full")]
    Full,
    /// It did not run, since what it needs is not back from object storage yet.
    #[error("its records are being restored from object storage")]
    Recovering(Recovery),
    /// It failed on what it found.
    #[error("{0}")]
    Broken(String),
}

impl Fault {
    /// For a command that holds nothing of a caller's, so that whether it ran is of no interest.
    pub(super) fn harmless(self) -> Self {
        match self {
            Self::Unconfirmed(why) => Self::Unanswered(why),
            other => other,
        }
    }

    /// Its name in metrics.
    pub(super) fn label(&self) -> &'static str {
        match self {
            Self::Unreachable(_) | Self::NeedsObjects(_) => "unreachable",
            Self::ReadOnly(_) => "read_only",
            Self::Misconfigured(_) | Self::Denied(_) => "misconfigured",
            Self::Unconfirmed(_) | Self::Unanswered(_) => "unconfirmed",
            Self::Full => "full",
            Self::Recovering(_) => "recovering",
            Self::Broken(_) => "broken",
        }
    }
}

/// A write that has an idempotency key goes through `Operation::failed`, which adds that.
impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        let unavailable = |why| format!("The store is unavailable ({why}).");
        match fault {
            Fault::Unreachable(why) | Fault::ReadOnly(why) => {
                Self::unchanged(ErrorCode::Unavailable, unavailable(why), "try again shortly")
            }
            Fault::Recovering(_) => Self::unchanged(
                ErrorCode::Unavailable,
                "The store has lost records. A running server, or `threadkeep restore`, brings them back from object storage.",
                "try again shortly",
            ),
            Fault::Unanswered(why) => {
                Self::new(ErrorCode::Unavailable, unavailable(why)).advising("Try again shortly.")
            }
            Fault::Unconfirmed(_) => Self::outcome_unknown(None),
            Fault::NeedsObjects(cause) => {
                let cause = format!("The store needs object storage for this. {cause}");
                Self::unchanged(ErrorCode::Unavailable, cause, "try again shortly")
            }
            Fault::Misconfigured(why) | Fault::Denied(why) => {
                Self::new(ErrorCode::Unavailable, format!("The store cannot be used: {why}."))
            }
            Fault::Full => Self::unchanged(
                ErrorCode::StoreFull,
                "The store is full.",
                "delete threads or give it more room",
            ),
            Fault::Broken(why) => {
                tracing::error!(%why, "a script failed");
                malformed()
            }
        }
    }
}
