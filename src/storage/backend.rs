//! What records are kept in: the store, its objects and the clock, and this process's notes on them.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use chrono::{DateTime, Utc};

use crate::base::policy::{Policy, Quotas};
use crate::storage::cache::Cache;
use crate::storage::counts::{Census, Room};
use crate::storage::hints::Hints;
use crate::storage::index::NotedErasures;
use crate::storage::kinds::Records;
use crate::storage::objects::Objects;
use crate::storage::store::{Partition, Store};
use crate::{Clock, Result, TenantId};

/// Cheap to clone.
#[derive(Clone)]
pub(crate) struct Backend(Arc<Shared>);

struct Shared {
    store: Store,
    clock: Arc<dyn Clock>,
    policy: Policy,
    cache: Cache,
    census: Census,
    hints: Hints,
    noted_erasures: NotedErasures,
    ledger_turns: Vec<tokio::sync::Mutex<()>>,
    /// Whether this process has asked for its `max_retention` to be applied to all threads.
    ceiling_queued: AtomicBool,
}

impl Backend {
    pub fn new(store: Store, clock: Arc<dyn Clock>, policy: Policy, quotas: Quotas) -> Self {
        Self(Arc::new(Shared {
            ledger_turns: store.keyspace.partitions().iter().map(|_| Default::default()).collect(),
            store,
            clock,
            policy,
            cache: Cache::new(policy.history_cache_bytes.try_into().unwrap_or(usize::MAX)),
            census: Census::new(quotas),
            hints: Hints::default(),
            noted_erasures: NotedErasures::default(),
            ceiling_queued: AtomicBool::new(false),
        }))
    }

    /// As [`Census::room`].
    pub async fn room(&self, tenant: &TenantId, records: Records) -> Result<Result<Room>> {
        self.census().room(self.store(), self.clock(), tenant, records).await
    }

    pub fn store(&self) -> &Store {
        &self.0.store
    }

    pub fn has_objects(&self) -> bool {
        self.store().unchecked_objects().is_some()
    }

    /// The object store, once it is known to be the one that this store's pointers are into.
    pub async fn objects(&self) -> Result<&Objects> {
        Ok(self.store().objects().await?.0)
    }

    /// Held while this process writes one of the partition's pages of the ledger.
    pub fn ledger_turn(&self, partition: &Partition) -> &tokio::sync::Mutex<()> {
        &self.0.ledger_turns[partition.number()]
    }

    pub fn noted_erasures(&self) -> &NotedErasures {
        &self.0.noted_erasures
    }

    pub fn cache(&self) -> &Cache {
        &self.0.cache
    }

    pub fn census(&self) -> &Census {
        &self.0.census
    }

    pub fn ceiling_queued(&self) -> &AtomicBool {
        &self.0.ceiling_queued
    }

    pub fn hints(&self) -> &Hints {
        &self.0.hints
    }

    pub fn clock(&self) -> &dyn Clock {
        &*self.0.clock
    }

    pub fn now(&self) -> DateTime<Utc> {
        self.0.clock.now()
    }

    pub fn policy(&self) -> Policy {
        self.0.policy
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Backend").finish_non_exhaustive()
    }
}
