//! The settings that decide what is kept, for how long and how much of it.

use std::collections::HashMap;
use std::time::Duration;

use crate::base::retention::Retention;
use crate::base::{limits, time};
use crate::{Error, Result, TenantId};

/// When Redis is taken to have a write.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Durability {
    /// Once the primary has it. A failover may lose the latest writes.
    Primary,
    /// Once one of the primary's replicas has it too.
    Replicated,
    /// As `Replicated` if a replica has confirmed anything in the last 30 seconds, and otherwise as
    /// `Primary`.
    #[default]
    Auto,
}

/// Limits, and the defaults for records that name no policy of their own.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Policy {
    pub thread_ttl: Duration,
    pub max_turns: u32,
    /// Someone has set one of those two.
    pub limits_threads: bool,
    /// If someone has set it.
    pub archive_for: Option<Retention>,
    pub capture_retention: Retention,
    pub max_retention: Option<Duration>,
    pub batch: limits::BatchLimits,
    pub session_ttl: Duration,
    pub session_history: Duration,
    pub max_sessions: u32,
    pub max_repo_sessions: u32,
    pub max_artifacts: u32,
    pub max_artifact_bytes: u64,
    pub max_workspace_bytes: u64,
    pub history_cache_bytes: u64,
    pub search_cache_bytes: u64,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            thread_ttl: Duration::from_secs(3 * 3_600),
            max_turns: 50,
            limits_threads: false,
            archive_for: None,
            capture_retention: Retention::For(Duration::from_secs(90 * 24 * 3_600)),
            max_retention: None,
            batch: limits::BatchLimits::default(),
            session_ttl: Duration::from_secs(2 * 3_600),
            session_history: Duration::from_secs(90 * 24 * 3_600),
            max_sessions: 10_000,
            max_repo_sessions: 10,
            max_artifacts: 10_000,
            max_artifact_bytes: 5 << 30,
            max_workspace_bytes: 20 << 30,
            history_cache_bytes: 16 << 20,
            search_cache_bytes: 256 << 20,
        }
    }
}

impl Policy {
    pub fn check(&self) -> Result<()> {
        time::ttl_millis("thread_ttl", self.thread_ttl)?;
        time::ttl_millis("session_ttl", self.session_ttl)?;
        time::ttl_millis("session_history", self.session_history)?;
        limits::check_count("max_turns", self.max_turns, limits::MAX_TURNS)?;
        self.max_retention.map(|most| time::ttl_millis("max_retention", most)).transpose()?;
        self.batch.check()?;
        limits::check_count("max_sessions", self.max_sessions, 1_000_000)?;
        limits::check_count("max_repo_sessions", self.max_repo_sessions, 1_000)?;
        limits::check_count("max_artifacts", self.max_artifacts, 1_000_000)?;
        // S3 takes 10,000 parts, and ours are 8 MiB.
        if !(1..=64 << 30).contains(&self.max_artifact_bytes) {
            return Err(Error::invalid("max_artifact_bytes", "must be from 1 byte to 64GiB"));
        }
        if !(1..=1 << 50).contains(&self.max_workspace_bytes) {
            return Err(Error::invalid("max_workspace_bytes", "must be from 1 byte to 1PiB"));
        }
        if self.search_cache_bytes < 1_000_000 {
            return Err(Error::invalid("search_cache", "must be at least 1MB"));
        }
        Ok(())
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Quotas {
    pub threads: PerTenant<u64>,
    pub sessions: PerTenant<u64>,
    pub memories: PerTenant<u64>,
    pub tasks: PerTenant<u64>,
}

impl Default for Quotas {
    fn default() -> Self {
        let (threads, sessions, memories) = Default::default();
        let tasks = PerTenant { default: Some(1_000_000), own: HashMap::new() };
        Self { threads, sessions, memories, tasks }
    }
}

/// Tenants that a replica keeps figures of, before it forgets the idle ones.
pub(crate) const REMEMBERED: usize = 10_000;

/// A limit that applies to each tenant on its own.
#[derive(Debug, Clone)]
pub(crate) struct PerTenant<T> {
    default: Option<T>,
    own: HashMap<TenantId, T>,
}

impl<T> Default for PerTenant<T> {
    fn default() -> Self {
        Self { default: None, own: HashMap::new() }
    }
}

impl<T: Copy> PerTenant<T> {
    /// Sets one tenant's limit, or that of each tenant which has none of its own.
    pub fn set(&mut self, tenant: Option<TenantId>, limit: T) {
        match tenant {
            Some(tenant) => drop(self.own.insert(tenant, limit)),
            None => self.default = Some(limit),
        }
    }

    pub fn of(&self, tenant: &TenantId) -> Option<T> {
        self.own.get(tenant).copied().or(self.default)
    }
}
