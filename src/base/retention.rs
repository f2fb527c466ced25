//! How long a thread is archived.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::base::json::refuse;
use crate::base::time;
use crate::{Error, Result};

const FORM: &str = "must be a duration such as \"90d\", \"forever\" or \"off\"";

/// How long a thread is kept in the archive after its last use.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Retention {
    /// It is not archived: its cap drops turns, and its time to live ends it.
    #[default]
    Off,
    /// For this long.
    For(Duration),
    /// For 36,500 days.
    Forever,
}

impl Retention {
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        match text.trim().to_ascii_lowercase().as_str() {
            "off" | "0" => Ok(Self::Off),
            "forever" => Ok(Self::Forever),
            _ => time::parse_duration(text).map(Self::For).map_err(|_| FORM),
        }
    }

    /// As the store takes it: 0 if it is off.
    pub(crate) fn millis(self) -> Result<u64> {
        match self {
            Self::Off => Ok(0),
            Self::For(span) => time::ttl_millis("archive_for", span),
            Self::Forever => Ok(time::LONGEST_TTL.as_millis() as u64),
        }
    }

    /// `None` if it is off.
    pub(crate) fn stored(millis: u64) -> Option<Self> {
        let span = Duration::from_millis(millis);
        (millis > 0).then_some(if span == time::LONGEST_TTL {
            Self::Forever
        } else {
            Self::For(span)
        })
    }
}

impl FromStr for Retention {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text).map_err(|form| Error::invalid("archive_for", form))
    }
}

impl fmt::Display for Retention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Off => f.write_str("off"),
            Self::For(span) => f.write_str(&time::format_duration(*span)),
            Self::Forever => f.write_str("forever"),
        }
    }
}

impl Serialize for Retention {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Retention {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(from)?;
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Self::parse(&text).map_err(refuse)
    }
}
