//! Objects that are small enough to be written and read in one piece, each within a deadline.

use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;

use super::{Objects, Path, failed, gone, observed};
use crate::Result;

/// The archive's tombstones outlast this.
const WRITE_PATIENCE: Duration = Duration::from_secs(20);
pub(super) const READ_PATIENCE: Duration = Duration::from_secs(5);

async fn within<T>(
    operation: &'static str,
    patience: Duration,
    call: impl Future<Output = Result<T>>,
) -> Result<T> {
    let bounded = async { tokio::time::timeout(patience, call).await.map_err(failed)? };
    observed(operation, bounded).await
}

impl Objects {
    pub async fn write_whole(&self, path: &Path, bytes: Vec<u8>) -> Result<()> {
        let writing = async { self.store.put(path, bytes.into()).await.map(drop).map_err(failed) };
        within("write", WRITE_PATIENCE, writing).await
    }

    pub async fn read_whole(&self, path: &Path) -> Result<Option<Bytes>> {
        let reading = async {
            match async { self.store.get(path).await?.bytes().await }.await {
                Err(object_store::Error::NotFound { .. }) => {
                    self.check_reached().await.map(|()| None)
                }
                outcome => outcome.map(Some).map_err(failed),
            }
        };
        within("read", READ_PATIENCE, reading).await
    }

    pub async fn remove_one(&self, path: &Path) -> Result<()> {
        within("remove", WRITE_PATIENCE, async { gone(self.store.delete(path).await) }).await
    }

    /// The last part of the path of each object in a folder.
    pub async fn names(&self, folder: &Path) -> Result<Vec<String>> {
        let name = |path: Path| path.filename().unwrap_or_default().to_owned();
        within("list", WRITE_PATIENCE, self.below(folder).map_ok(name).try_collect()).await
    }

    /// Every object below a folder. Those of one subfolder come together.
    pub fn below(&self, folder: &Path) -> BoxStream<'static, Result<Path>> {
        self.store.list(Some(folder)).map_ok(|object| object.location).map_err(failed).boxed()
    }

    pub async fn top_folders(&self) -> Result<Vec<Path>> {
        Ok(self.store.list_with_delimiter(None).await.map_err(failed)?.common_prefixes)
    }
}
