//! What a [`Threadkeep`](crate::Threadkeep) is opened with.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::base::clock::SystemClock;
use crate::base::policy::{Durability, Policy, Quotas};
use crate::base::retention::Retention;
use crate::storage::store::RedisSettings;
use crate::{Clock, TenantId};

/// Where to keep conversations, and for how long. [`Threadkeep::open`](crate::Threadkeep::open)
/// checks the values.
#[derive(Clone)]
#[must_use]
pub struct Config {
    pub(crate) location: Location,
    pub(crate) redis: RedisSettings,
    pub(crate) key_prefix: String,
    pub(crate) objects_url: Option<String>,
    pub(crate) signs_urls: bool,
    pub(crate) objects_options: Vec<(String, String)>,
    pub(crate) policy: Policy,
    pub(crate) quotas: Quotas,
    pub(crate) clock: Arc<dyn Clock>,
    #[cfg(feature = "search")]
    pub(crate) embeddings: Option<crate::services::search::Embeddings>,
}

#[derive(Clone)]
pub(crate) enum Location {
    Redis(String),
    #[cfg(feature = "embedded")]
    Embedded(std::path::PathBuf),
}

impl Config {
    /// Keeps them in Redis 7.0 or later, or in Valkey. The URL is `redis://host:port`,
    /// `redis+sentinel://host:port,host:port/name` or `redis+cluster://host:port,host:port`, with
    /// `rediss` in place of `redis` for TLS.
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
            redis: RedisSettings::default(),
            key_prefix: "tk".into(),
            objects_url: None,
            signs_urls: true,
            objects_options: Vec::new(),
            policy: Policy::default(),
            quotas: Quotas::default(),
            clock: Arc::new(SystemClock),
            #[cfg(feature = "search")]
            embeddings: None,
        }
    }

    /// False for a folder that opening the store would make.
    pub(crate) fn may_exist(&self) -> bool {
        match &self.location {
            Location::Redis(_) => true,
            #[cfg(feature = "embedded")]
            Location::Embedded(folder) => folder.is_dir(),
        }
    }

    /// The password for Redis, in place of any in the URL.
    pub fn redis_password(mut self, password: impl Into<String>) -> Self {
        self.redis.credentials.password = Some(password.into());
        self
    }

    /// The Sentinels' password, if they have one and it is not Redis's.
    pub fn sentinel_password(mut self, password: impl Into<String>) -> Self {
        self.redis.credentials.sentinel_password = Some(password.into());
        self
    }

    /// The Sentinels' ACL user, to go with [`Self::sentinel_password`].
    pub fn sentinel_user(mut self, user: impl Into<String>) -> Self {
        self.redis.credentials.sentinel_user = Some(user.into());
        self
    }

    /// The authorities that Redis's certificate is checked against, in PEM; the system's by default.
    pub fn redis_ca(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.redis.credentials.ca = Some(pem.into());
        self
    }

    /// A certificate and its key, both in PEM, for a Redis that asks its clients for one.
    pub fn redis_identity(
        mut self,
        certificate: impl Into<Vec<u8>>,
        key: impl Into<Vec<u8>>,
    ) -> Self {
        self.redis.credentials.identity = Some((certificate.into(), key.into()));
        self
    }

    /// When a write to Redis is acknowledged; [`Durability::Auto`] by default.
    pub fn durability(mut self, durability: Durability) -> Self {
        self.redis.durability = durability;
        self
    }

    /// About how many threads one tenant may have: the one that is named, or else each.
    pub fn thread_quota(mut self, tenant: Option<TenantId>, threads: u64) -> Self {
        self.quotas.threads.set(tenant, threads);
        self
    }

    /// As [`Self::thread_quota`], for sessions. Ended ones count until their history ends.
    pub fn session_quota(mut self, tenant: Option<TenantId>, sessions: u64) -> Self {
        self.quotas.sessions.set(tenant, sessions);
        self
    }

    /// As [`Self::thread_quota`], for memories.
    pub fn memory_quota(mut self, tenant: Option<TenantId>, memories: u64) -> Self {
        self.quotas.memories.set(tenant, memories);
        self
    }

    /// As [`Self::thread_quota`], for tasks. Ended ones count until they expire. The default is a million.
    pub fn task_quota(mut self, tenant: Option<TenantId>, tasks: u64) -> Self {
        self.quotas.tasks.set(tenant, tasks);
        self
    }

    /// The size of the largest turn, as JSON; 4 MiB by default, and at most 16 MiB.
    pub fn max_turn_bytes(mut self, bytes: u64) -> Self {
        self.policy.batch.turn_bytes = bytes.try_into().unwrap_or(usize::MAX);
        self
    }

    /// How many turns one call may add; 1,000 by default, which is also the most.
    pub fn max_batch_turns(mut self, turns: u32) -> Self {
        self.policy.batch.turns = turns;
        self
    }

    /// What every key starts with; `tk` by default. Two prefixes are two separate stores.
    pub fn key_prefix(mut self, prefix: impl Into<String>) -> Self {
        self.key_prefix = prefix.into();
        self
    }

    /// How long a thread lives after its last use, unless it says otherwise; 3 hours by default.
    pub fn thread_ttl(mut self, ttl: Duration) -> Self {
        (self.policy.thread_ttl, self.policy.limits_threads) = (ttl, true);
        self
    }

    /// How many turns a thread keeps, unless it says otherwise; 50 by default.
    pub fn max_turns(mut self, max_turns: u32) -> Self {
        (self.policy.max_turns, self.policy.limits_threads) = (max_turns, true);
        self
    }

    /// How long a thread is archived after its last use, unless it says otherwise. It needs object
    /// storage. There the default is 90 days, for a thread whose time to live and cap nobody has set.
    pub fn archive_for(mut self, retention: Retention) -> Self {
        self.policy.archive_for = Some(retention);
        self
    }

    /// A ceiling on each thread's time to live and retention. [Jobs](crate::Threadkeep::run_jobs)
    /// apply it to the threads that exist already.
    pub fn max_retention(mut self, span: Duration) -> Self {
        self.policy.max_retention = Some(span);
        self
    }

    /// How long a session stays live after its last use, unless it says otherwise; 2 hours by default.
    pub fn session_ttl(mut self, span: Duration) -> Self {
        self.policy.session_ttl = span;
        self
    }

    /// How long a session's record is kept after its end; 90 days by default.
    pub fn session_history(mut self, span: Duration) -> Self {
        self.policy.session_history = span;
        self
    }

    /// How many live sessions one owner may have; 10,000 by default.
    pub fn max_sessions(mut self, count: u32) -> Self {
        self.policy.max_sessions = count;
        self
    }

    pub(crate) fn max_repo_sessions(mut self, count: u32) -> Self {
        self.policy.max_repo_sessions = count;
        self
    }

    /// How many artifacts one session may have; 10,000 by default.
    pub fn max_artifacts(mut self, count: u32) -> Self {
        self.policy.max_artifacts = count;
        self
    }

    /// The size of the largest artifact; 5 GiB by default.
    pub fn max_artifact_bytes(mut self, bytes: u64) -> Self {
        self.policy.max_artifact_bytes = bytes;
        self
    }

    /// The size of one session's artifacts together; 20 GiB by default.
    pub fn max_workspace_bytes(mut self, bytes: u64) -> Self {
        self.policy.max_workspace_bytes = bytes;
        self
    }

    /// Where artifacts and the archive go: `file://`, `s3://`, `gs://` or `az://`. By default the embedded store has
    /// a folder beside it, and Redis has none.
    pub fn objects_url(mut self, url: impl Into<String>) -> Self {
        self.objects_url = Some(url.into());
        self
    }

    /// Sets what one of a cloud's variables would, such as `AWS_ENDPOINT`, and wins over it.
    pub fn objects_option(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.objects_options.push((name.into(), value.into()));
        self
    }

    /// The model that makes search hybrid. By default there is none, and search goes by keyword.
    /// Some process with this setting must [run jobs](crate::Threadkeep::run_jobs).
    #[cfg(feature = "search")]
    pub fn embeddings(mut self, embeddings: crate::services::search::Embeddings) -> Self {
        self.embeddings = Some(embeddings);
        self
    }

    /// About how much memory this process may keep of the turns that it has read; 16 MiB by default.
    pub fn history_cache(mut self, bytes: u64) -> Self {
        self.policy.history_cache_bytes = bytes;
        self
    }

    /// About how much memory this process's search indexes may take; 256 MiB by default.
    #[cfg(feature = "search")]
    pub fn search_cache(mut self, bytes: u64) -> Self {
        self.policy.search_cache_bytes = bytes;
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
