//! The handle that owns the infrastructure.

use std::fmt;
use std::sync::Arc;

use chrono::{DateTime, Utc};

use crate::config::{Location, Policy};
use crate::store::{Fault, Store};
use crate::{Clock, Config, Result, limits, time};

/// The way in to everything. It is cheap to clone, and holds nothing that another process needs.
#[derive(Clone)]
pub struct Threadkeep(Arc<Shared>);

struct Shared {
    store: Store,
    clock: Arc<dyn Clock>,
    policy: Policy,
}

impl Threadkeep {
    /// Opens the store. A Redis that cannot be reached is no error here: calls answer
    /// `unavailable` until it can. One that refuses the password or has another format is.
    pub async fn open(config: Config) -> Result<Self> {
        let Config { key_prefix, policy, clock, .. } = config;
        time::ttl_millis("thread_ttl", policy.thread_ttl)?;
        limits::check_count("max_turns", policy.max_turns, limits::MAX_TURNS)?;
        let store = match config.location {
            Location::Redis(url) => {
                Store::redis(&url, config.redis_password.as_deref(), &key_prefix)?
            }
            #[cfg(feature = "embedded")]
            Location::Embedded(folder) => {
                Store::embedded(folder, clock.clone(), &key_prefix).await?
            }
        };
        match store.check().await {
            Err(Fault::Misconfigured(why) | Fault::Broken(why)) => {
                return Err(Fault::Misconfigured(why).into());
            }
            Err(fault) => tracing::warn!(%fault, "the store is not available yet"),
            Ok(()) => {}
        }
        Ok(Self(Arc::new(Shared { store, clock, policy })))
    }

    /// Checks that the store answers and is in this release's format.
    pub async fn ready(&self) -> Result<()> {
        Ok(self.store().check().await?)
    }

    pub(crate) fn store(&self) -> &Store {
        &self.0.store
    }

    pub(crate) fn now(&self) -> DateTime<Utc> {
        self.0.clock.now()
    }

    pub(crate) fn policy(&self) -> Policy {
        self.0.policy
    }
}

impl fmt::Debug for Threadkeep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Threadkeep").finish_non_exhaustive()
    }
}
