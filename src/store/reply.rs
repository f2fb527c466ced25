//! What a script answers, and the ways in which running it can fail.

use bytes::Bytes;

use crate::{Error, ErrorCode, Result};

/// A value from a script or a command.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Reply {
    Nil,
    Int(i64),
    Bytes(Bytes),
    List(Vec<Reply>),
}

/// A script's reply: the word that it starts with, and what follows.
#[derive(Debug)]
pub(crate) struct Answer {
    pub word: String,
    pub values: Values,
    /// An earlier attempt went unconfirmed, so this reply may describe that attempt's work.
    pub resent: bool,
}

impl Answer {
    pub(super) fn new(reply: Reply, resent: bool) -> Result<Self, Fault> {
        let Reply::List(values) = reply else {
            return Err(Fault::Broken("a script's reply is not a list".into()));
        };
        let mut values = Values(values.into_iter());
        let word = values.bytes().unwrap_or_default();
        Ok(Self { word: String::from_utf8_lossy(&word).into_owned(), values, resent })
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
    /// It may have run.
    #[error("{0}")]
    Unconfirmed(String),
    /// It did not run, for lack of room.
    #[error("the store is full")]
    Full,
    /// It failed on what it found.
    #[error("{0}")]
    Broken(String),
}

impl Fault {
    /// For a command that holds nothing of a caller's, so that whether it ran is of no interest.
    pub(super) fn harmless(self) -> Self {
        match self {
            Self::Unconfirmed(why) => Self::Unreachable(why),
            other => other,
        }
    }

    /// Its name in metrics.
    pub(super) fn label(&self) -> &'static str {
        match self {
            Self::Unreachable(_) => "unreachable",
            Self::ReadOnly(_) => "read_only",
            Self::Misconfigured(_) => "misconfigured",
            Self::Unconfirmed(_) => "unconfirmed",
            Self::Full => "full",
            Self::Broken(_) => "broken",
        }
    }
}

/// For calls that write nothing of the caller's. Writes go through `Operation::failed`.
impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Unreachable(why) | Fault::ReadOnly(why) | Fault::Unconfirmed(why) => Self::new(
                ErrorCode::Unavailable,
                format!(
                    "The store is unavailable ({why}). Nothing was changed; try again shortly."
                ),
            ),
            Fault::Misconfigured(why) => {
                Self::new(ErrorCode::Unavailable, format!("The store cannot be used: {why}."))
            }
            Fault::Full => Self::new(
                ErrorCode::StoreFull,
                "The store is full, and nothing was changed. Delete threads or give it more room.",
            ),
            Fault::Broken(why) => {
                tracing::error!(%why, "a script failed");
                malformed()
            }
        }
    }
}
