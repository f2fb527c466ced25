//! How long a thread is archived.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Error, Result, Threadkeep, time};

const FORM: &str = "must be a duration such as \"90d\", \"forever\" or \"off\"";
const DEFAULT: Retention = Retention::For(Duration::from_secs(90 * 24 * 3_600));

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
    pub(super) fn stored(millis: u64) -> Option<Self> {
        let span = Duration::from_millis(millis);
        (millis > 0).then_some(if span == time::LONGEST_TTL {
            Self::Forever
        } else {
            Self::For(span)
        })
    }
}

impl Threadkeep {
    /// The retention of a thread for which nobody has asked for a limit or a retention, if it has one.
    pub(super) fn default_retention(&self) -> Option<Retention> {
        let policy = self.policy();
        let applies = self.has_objects() && !policy.limits_threads && policy.archive_for.is_none();
        applies.then_some(DEFAULT)
    }

    /// What is kept of a thread that asks for nothing, in words for whoever starts a server.
    pub(crate) fn what_is_kept(&self) -> String {
        let policy = self.policy();
        let within = |span: Duration| {
            time::format_duration(policy.max_retention.map_or(span, |most| span.min(most)))
        };
        let every_turn =
            |span| format!("every turn is kept, until {} after the last use", within(span));
        match policy.archive_for.or(self.default_retention()).unwrap_or_default() {
            Retention::Forever if policy.max_retention.is_none() => {
                "every turn is kept for good".into()
            }
            Retention::Forever => every_turn(time::LONGEST_TTL),
            Retention::For(span) => every_turn(span.max(policy.thread_ttl)),
            Retention::Off => format!(
                "only the newest {} turns are kept, until {} after the last use ({} keeps every turn)",
                policy.max_turns,
                within(policy.thread_ttl),
                match (self.has_objects(), policy.limits_threads) {
                    (true, _) => "--archive-for",
                    (false, true) => "--objects-url with --archive-for",
                    (false, false) => "--objects-url",
                }
            ),
        }
    }

    /// For a thread that asks for this.
    pub(crate) fn retention_millis(&self, retention: Retention) -> Result<u64> {
        if retention != Retention::Off && !self.has_objects() {
            return Err(Error::invalid(
                "archive_for",
                "needs object storage; start the server with --objects-url",
            ));
        }
        retention.millis()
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
        Self::parse(&text).map_err(de::Error::custom)
    }
}
