//! The handle that owns the infrastructure.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use chrono::{DateTime, Utc};

use crate::config::{Location, Policy};
#[cfg(feature = "search")]
use crate::embeddings::Embedder;
use crate::index::NotedErasures;
use crate::jobs::Hints;
use crate::objects::Objects;
use crate::quota::Census;
#[cfg(feature = "search")]
use crate::search::Cache;
use crate::store::{Fault, Partition, Store};
use crate::{Clock, Config, Error, ErrorCode, Result};

/// The way in to everything. It is cheap to clone, and holds nothing that another process needs.
#[derive(Clone)]
pub struct Threadkeep(Arc<Shared>);

struct Shared {
    store: Store,
    clock: Arc<dyn Clock>,
    policy: Policy,
    census: Census,
    hints: Hints,
    noted_erasures: NotedErasures,
    ledger_turns: Vec<tokio::sync::Mutex<()>>,
    /// Whether this process has asked for its `max_retention` to be applied to all threads.
    ceiling_queued: AtomicBool,
    #[cfg(feature = "search")]
    embedder: Option<Arc<Embedder>>,
    #[cfg(feature = "search")]
    search_cache: Cache,
}

impl Threadkeep {
    /// Opens the store. A Redis that cannot be reached is no error here: calls answer
    /// `unavailable` until it can. One that refuses the password, has another format or belongs
    /// with other objects is. Beside the objects of a store that may be another, it is not
    /// [`ready`](Self::ready) until [`restore`](Self::restore) has taken them over.
    pub async fn open(config: Config) -> Result<Self> {
        let keep = Self::unchecked(config).await?;
        match keep.store().check().await {
            Err(Fault::Misconfigured(why) | Fault::Broken(why)) => {
                return Err(Fault::Misconfigured(why).into());
            }
            Err(fault) => tracing::warn!(%fault, "the store is not available yet"),
            Ok(()) => keep.store().tie_at_start().await?,
        }
        Ok(keep)
    }

    /// Checks the settings alone, and so marks no store as being in use.
    pub(crate) async fn unchecked(config: Config) -> Result<Self> {
        let Config { key_prefix, policy, clock, .. } = config;
        policy.check()?;
        #[cfg(feature = "search")]
        let embedder = config.embeddings.map(Embedder::new).transpose()?;
        if config.objects_url.is_none() && !config.objects_options.is_empty() {
            return Err(Error::invalid("objects_url", "must be set for its options to be used"));
        }
        let objects = config
            .objects_url
            .map(|url| Objects::open(&url, &config.objects_options))
            .transpose()?;
        let is_beside = objects.is_none();
        let (store, objects) = match config.location {
            Location::Redis(url) => (Store::redis(&url, &config.redis, &key_prefix)?, objects),
            #[cfg(feature = "embedded")]
            Location::Embedded(folder) => {
                if config.redis.durability == crate::Durability::Replicated {
                    return Err(Error::invalid("durability", "needs --redis-url to be replicated"));
                }
                if config.redis.has_credentials() {
                    let problem = "must be set for a password or a certificate to be used";
                    return Err(Error::invalid("redis_url", problem));
                }
                let store = Store::embedded(folder.clone(), clock.clone(), &key_prefix).await?;
                let beside = || Objects::folder(&folder.join("objects"), "data_dir");
                (store, Some(objects.map_or_else(beside, Ok)?))
            }
        };
        let store = match objects {
            Some(objects) => store.with_objects(objects, is_beside, clock.clone()),
            None => store,
        };
        let census = Census::new(config.quotas);
        let keep = Self(Arc::new(Shared {
            ledger_turns: store.keyspace.partitions().iter().map(|_| Default::default()).collect(),
            store,
            clock,
            policy,
            census,
            hints: Hints::default(),
            noted_erasures: NotedErasures::default(),
            ceiling_queued: AtomicBool::new(false),
            #[cfg(feature = "search")]
            embedder,
            #[cfg(feature = "search")]
            search_cache: Cache::new(policy.search_cache_bytes.try_into().unwrap_or(usize::MAX)),
        }));
        #[cfg(feature = "search")]
        keep.embedder().inspect(|_| keep.hints().want());
        keep.retention_millis(policy.archive_for.unwrap_or_default()).map(|_| keep)
    }

    /// Checks that the store answers, is in this release's format and belongs with these objects.
    pub async fn ready(&self) -> Result<()> {
        self.store().ready().await?;
        self.store()
            .check_not_refused()
            .map_err(|error| Error::new(ErrorCode::Unavailable, error.message()))
    }

    pub(crate) fn store(&self) -> &Store {
        &self.0.store
    }

    pub(crate) fn has_objects(&self) -> bool {
        self.store().unchecked_objects().is_some()
    }

    /// The object store, once it is known to be the one that this store's pointers are into.
    pub(crate) async fn objects(&self) -> Result<&Objects> {
        Ok(self.store().objects().await?.0)
    }

    /// Held while this process writes one of the partition's pages of the ledger.
    pub(crate) fn ledger_turn(&self, partition: &Partition) -> &tokio::sync::Mutex<()> {
        &self.0.ledger_turns[partition.number()]
    }

    pub(crate) fn noted_erasures(&self) -> &NotedErasures {
        &self.0.noted_erasures
    }

    pub(crate) fn census(&self) -> &Census {
        &self.0.census
    }

    pub(crate) fn ceiling_queued(&self) -> &AtomicBool {
        &self.0.ceiling_queued
    }

    pub(crate) fn hints(&self) -> &Hints {
        &self.0.hints
    }

    #[cfg(feature = "search")]
    pub(crate) fn embedder(&self) -> Option<&Arc<Embedder>> {
        self.0.embedder.as_ref()
    }

    #[cfg(feature = "search")]
    pub(crate) fn search_cache(&self) -> &Cache {
        &self.0.search_cache
    }

    pub(crate) fn clock(&self) -> &dyn Clock {
        &*self.0.clock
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
