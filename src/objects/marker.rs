//! Ties a store to its objects.
//!
//! The first replica puts an empty object with a random name, and records that name in the store.
//! A replica that cannot find the recorded object points somewhere else than its peers. It would
//! serve pointers to nothing, and settle jobs without removing anything.

use std::time::Duration;

use object_store::{ObjectStoreExt, PutPayload};

use super::{FIELD, Objects, Path, failed};
use crate::store::Store;
use crate::{Error, ErrorCode, Result};

const NAME: &str = "objects";
const PATIENCE_AT_START: Duration = Duration::from_secs(10);

fn path(marker: &[u8]) -> Path {
    Path::from_iter([".threadkeep", &String::from_utf8_lossy(marker.get(1..).unwrap_or_default())])
}

impl Objects {
    /// Fails only for objects that are known to be the wrong ones. Others are checked on first use.
    pub async fn verify_at_start(&self, store: &Store) -> Result<()> {
        if !matches!(tokio::time::timeout(PATIENCE_AT_START, self.verify(store)).await, Ok(Ok(())))
        {
            self.verdict.get().cloned().transpose()?;
            tracing::warn!("object storage is not available yet");
        }
        Ok(())
    }

    /// For a call that is waiting.
    pub async fn verify_in_time(&self, store: &Store) -> Result<()> {
        tokio::time::timeout(super::whole::READ_PATIENCE, self.verify(store))
            .await
            .map_err(failed)?
    }

    async fn verify(&self, store: &Store) -> Result<()> {
        if self.verdict.get().is_none() {
            let verdict = self.judge(store).await?;
            self.verdict.get_or_init(|| verdict);
        }
        self.not_foreign()
    }

    /// Whether the store has been used with any objects yet. It fails if they were not these.
    #[cfg(feature = "cli")]
    pub async fn look(&self, store: &Store) -> Result<bool> {
        match store.marker(NAME, None).await? {
            Some(recorded) => self.has(&recorded).await?.map(|()| true),
            None => Ok(false),
        }
    }

    /// Fails if these are known to be the wrong objects.
    pub fn not_foreign(&self) -> Result<()> {
        let verdict = self.verdict.get().cloned().unwrap_or(Ok(()));
        verdict.map_err(|error| Error::new(ErrorCode::Unavailable, error.message()))
    }

    /// Before an object is taken to be missing: a folder that is not mounted, and a gateway with no
    /// route to the bucket, say that of every object.
    pub(super) async fn check_reached(&self) -> Result<()> {
        let Some(marker) = self.marker.get() else { return Ok(()) };
        self.store.head(marker).await.map(drop).map_err(failed)
    }

    /// The outer error says that it could not be told.
    async fn judge(&self, store: &Store) -> Result<Result<()>> {
        let mut recorded = store.marker(NAME, None).await?;
        if recorded.is_none() {
            let ours = format!("\0{}", uuid::Uuid::new_v4().simple());
            self.store.put(&path(ours.as_bytes()), PutPayload::new()).await.map_err(failed)?;
            recorded = store.marker(NAME, Some(ours.clone())).await?;
            if recorded.as_ref().is_none_or(|recorded| *recorded != ours) {
                let _ = self.store.delete(&path(ours.as_bytes())).await;
            }
        }
        let unrecorded =
            || Error::new(ErrorCode::Unavailable, "The store takes no writes; try again shortly.");
        self.has(&recorded.ok_or_else(unrecorded)?).await
    }

    async fn has(&self, marker: &[u8]) -> Result<Result<()>> {
        let path = path(marker);
        match self.store.head(&path).await {
            Ok(_) => {
                self.marker.get_or_init(|| path);
                Ok(Ok(()))
            }
            Err(object_store::Error::NotFound { .. }) => Ok(Err(Error::invalid(
                FIELD,
                format!(
                    "points at other objects than this store was first used with. Give every \
                     replica the same one. To move, copy all objects over, {path} included; \
                     to start afresh, put an empty object of that name there"
                ),
            ))),
            Err(error) => Err(failed(error)),
        }
    }
}
