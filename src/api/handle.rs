//! The handle, and how it is opened.

use std::fmt;
use std::sync::Arc;

use crate::api::config::Location;
use crate::services::context::Services;
#[cfg(feature = "search")]
use crate::services::search::Searcher;
use crate::storage::backend::Backend;
use crate::storage::objects::Objects;
use crate::storage::store::{Fault, Store};
use crate::{Config, Error, ErrorCode, Result};

/// The way in to everything. It is cheap to clone, and holds nothing that another process needs.
#[derive(Clone)]
pub struct Threadkeep(Arc<Services>);

impl Threadkeep {
    /// Opens the store. A Redis that cannot be reached is no error here: calls answer
    /// `unavailable` until it can. One that refuses the password, has another format or belongs
    /// with other objects is. Beside the objects of a store that may be another, it is not
    /// [`ready`](Self::ready) until [`restore`](Self::restore) has taken them over.
    pub async fn open(config: Config) -> Result<Self> {
        let keep = Self::unchecked(config).await?;
        match keep.backend().store().check().await {
            Err(Fault::Misconfigured(why) | Fault::Denied(why) | Fault::Broken(why)) => {
                return Err(Fault::Misconfigured(why).into());
            }
            Err(fault) => tracing::warn!(%fault, "the store is not available yet"),
            Ok(()) => keep.backend().store().tie_at_start().await?,
        }
        Ok(keep)
    }

    /// Checks the settings alone, and so marks no store as being in use.
    pub(crate) async fn unchecked(config: Config) -> Result<Self> {
        let Config { key_prefix, policy, clock, .. } = config;
        policy.check()?;
        #[cfg(feature = "search")]
        let embedder =
            config.embeddings.map(crate::services::embeddings::Embedder::new).transpose()?;
        if config.objects_url.is_none() && !config.objects_options.is_empty() {
            return Err(Error::invalid("objects_url", "must be set for its options to be used"));
        }
        let objects = config
            .objects_url
            .map(|url| {
                Objects::open(&url, &config.objects_options)
                    .map(|all| all.signing(config.signs_urls))
            })
            .transpose()?;
        let is_beside = objects.is_none();
        let (store, objects) = match config.location {
            Location::Redis(url) => (Store::redis(&url, &config.redis, &key_prefix)?, objects),
            #[cfg(feature = "embedded")]
            Location::Embedded(folder) => {
                if config.redis.durability == crate::Durability::Replicated {
                    return Err(Error::invalid("durability", "needs --redis-url to be replicated"));
                }
                if config.redis.credentials != Default::default() {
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
        let backend = Backend::new(store, clock, policy, config.quotas);
        crate::records::threads::retention_millis(
            &backend,
            policy.archive_for.unwrap_or_default(),
        )?;
        Ok(Self(Arc::new(Services {
            #[cfg(feature = "search")]
            searcher: Searcher::new(backend.clone(), embedder),
            backend,
        })))
    }

    /// Checks that the store answers, is in this release's format and belongs with these objects.
    pub async fn ready(&self) -> Result<()> {
        self.backend().store().ready().await?;
        self.backend()
            .store()
            .check_not_refused()
            .map_err(|error| Error::new(ErrorCode::Unavailable, error.message()))
    }

    /// Says where the data is, without any credential. `config` is what this was opened with.
    pub(crate) fn place(&self, config: &Config) -> String {
        match &config.location {
            Location::Redis(_) => self.backend().store().place().unwrap_or_default(),
            #[cfg(feature = "embedded")]
            Location::Embedded(folder) => {
                format!(
                    "embedded, in {} (one host only; replicas need --redis-url)",
                    folder.display()
                )
            }
        }
    }

    pub(crate) fn services(&self) -> &Services {
        &self.0
    }

    pub(crate) fn backend(&self) -> &Backend {
        &self.0.backend
    }

    #[cfg(feature = "search")]
    pub(crate) fn searcher(&self) -> &Searcher {
        &self.0.searcher
    }
}

impl fmt::Debug for Threadkeep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Threadkeep").finish_non_exhaustive()
    }
}
