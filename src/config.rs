//! What a [`Threadkeep`](crate::Threadkeep) is opened with.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::Clock;
use crate::clock::SystemClock;

/// Where to keep conversations, and for how long. [`Threadkeep::open`](crate::Threadkeep::open)
/// checks the values.
#[derive(Clone)]
#[must_use]
pub struct Config {
    pub(crate) location: Location,
    pub(crate) redis_password: Option<String>,
    pub(crate) key_prefix: String,
    pub(crate) policy: Policy,
    pub(crate) clock: Arc<dyn Clock>,
}

#[derive(Clone)]
pub(crate) enum Location {
    Redis(String),
    #[cfg(feature = "embedded")]
    Embedded(std::path::PathBuf),
}

/// The defaults for threads that name no policy of their own.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Policy {
    pub thread_ttl: Duration,
    pub max_turns: u32,
}

impl Config {
    /// Keeps them in Redis 7.0 or later, at a URL such as `redis://127.0.0.1:6379`.
    pub fn redis(url: impl Into<String>) -> Self {
        Self::at(Location::Redis(url.into()))
    }

    /// Keeps them in a file in this folder, which processes on one host may share.
    #[cfg(feature = "embedded")]
    pub fn embedded(data_dir: impl Into<std::path::PathBuf>) -> Self {
        Self::at(Location::Embedded(data_dir.into()))
    }

    fn at(location: Location) -> Self {
        Self {
            location,
            redis_password: None,
            key_prefix: "tk".into(),
            policy: Policy { thread_ttl: Duration::from_secs(3 * 3_600), max_turns: 50 },
            clock: Arc::new(SystemClock),
        }
    }

    /// The password for Redis, in place of any in the URL.
    pub fn redis_password(mut self, password: impl Into<String>) -> Self {
        self.redis_password = Some(password.into());
        self
    }

    /// What every key starts with; `tk` by default. Two prefixes are two separate stores.
    pub fn key_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.key_prefix = prefix.into();
        self
    }

    /// How long a thread lives after its last use, unless it says otherwise; 3 hours by default.
    pub fn thread_ttl(mut self, ttl: Duration) -> Self {
        self.policy.thread_ttl = ttl;
        self
    }

    /// How many turns a thread keeps, unless it says otherwise; 50 by default.
    pub fn max_turns(mut self, max_turns: u32) -> Self {
        self.policy.max_turns = max_turns;
        self
    }

    /// The source of time; the system's by default.
    pub fn clock(mut self, clock: Arc<dyn Clock>) -> Self {
        self.clock = clock;
        self
    }
}

/// Leaves out the location, since a URL may hold a password.
impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("key_prefix", &self.key_prefix)
            .field("policy", &self.policy)
            .finish_non_exhaustive()
    }
}
