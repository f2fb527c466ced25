//! Tries everything that serving needs of object storage.

use futures_util::TryStreamExt;
use object_store::{ObjectStoreExt, PutPayload};

use super::{Objects, Path};

impl Objects {
    /// Writes, reads, lists and removes one object. An error says which failed, in full.
    pub async fn round_trip(&self) -> Result<(), String> {
        let name = format!("trial-{}", uuid::Uuid::new_v4().simple());
        let (folder, content) = (Path::from(".threadkeep"), name.clone().into_bytes());
        let path = folder.clone().join(name);
        let failed = |step: &'static str| move |error| format!("{step} failed: {error}");
        self.store
            .put(&path, PutPayload::from(content.clone()))
            .await
            .map_err(failed("writing"))?;
        let read = async { self.store.get(&path).await?.bytes().await }.await;
        let listed: Result<Vec<_>, _> = self.store.list(Some(&folder)).try_collect().await;
        let removed = self.store.delete(&path).await;
        let whole = read.map_err(failed("reading"))? == content;
        let seen = listed.map_err(failed("listing"))?.iter().any(|found| found.location == path);
        removed.map_err(failed("removing"))?;
        if whole && seen { Ok(()) } else { Err("what was written did not come back".into()) }
    }
}
