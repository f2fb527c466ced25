//! Objects that are small enough to be written and read in one piece, each within a deadline.

use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::{BoxStream, try_unfold};
use futures_util::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;

use super::{Objects, Path, failed, gone, observed};
use crate::Result;

/// The archive's last look at a deleted thread's folder comes later than this.
const WRITE_PATIENCE: Duration = Duration::from_secs(20);
pub(crate) const READ_PATIENCE: Duration = Duration::from_secs(5);

pub(super) fn within<'a, T: 'a>(
    operation: &'static str,
    patience: Duration,
    call: impl Future<Output = Result<T>> + Send + 'a,
) -> BoxFuture<'a, Result<T>> {
    let bounded = async move { tokio::time::timeout(patience, call).await.map_err(failed)? };
    Box::pin(observed(operation, bounded))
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

    /// The path of each object below a folder, from that folder on.
    pub async fn names(&self, folder: &Path) -> Result<Vec<String>> {
        let name = |path: Path| path.as_ref()[folder.as_ref().len() + 1..].to_owned();
        within("list", WRITE_PATIENCE, self.below(folder).map_ok(name).try_collect()).await
    }

    /// Every object below a folder. Those of one subfolder come together.
    pub fn below(&self, folder: &Path) -> BoxStream<'static, Result<Path>> {
        self.store.list(Some(folder)).map_ok(|object| object.location).map_err(failed).boxed()
    }

    /// Each folder in a folder, by its name, with the rest of the paths of its objects.
    pub fn subfolders(&self, folder: &Path) -> BoxStream<'static, Result<(String, Vec<String>)>> {
        let start = folder.as_ref().len() + 1;
        let split = move |path: Path| {
            let (name, rest) = path.as_ref()[start..].split_once('/').unwrap_or_default();
            (name.to_owned(), rest.to_owned())
        };
        let paths = Box::pin(self.below(folder).map_ok(split).peekable());
        let folders = try_unfold(paths, |mut paths| async {
            let Some((name, first)) = paths.try_next().await? else { return Ok(None) };
            let mut all = vec![first];
            // An error ends the stream before a folder that it has cut short.
            let belongs =
                |next: &Result<(String, String)>| !next.as_ref().is_ok_and(|next| next.0 != name);
            while let Some(next) = paths.as_mut().next_if(belongs).await {
                all.push(next?.1);
            }
            Ok(Some(((name, all), paths)))
        });
        folders.boxed()
    }

    /// The tenants' folders, in order.
    pub(super) async fn top_folders(&self) -> Result<Vec<Path>> {
        let mut folders =
            self.store.list_with_delimiter(None).await.map_err(failed)?.common_prefixes;
        self.check_reached().await?;
        folders.retain(|folder| !folder.as_ref().starts_with('.'));
        folders.sort();
        Ok(folders)
    }
}
