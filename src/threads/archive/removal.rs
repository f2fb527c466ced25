//! Removing a thread's objects.

use super::Folder;
use crate::jobs::Lease;
use crate::{ErrorCode, Result};

/// For a thread that was deleted, and must not come back.
pub(super) const DELETE_JOB: u8 = b'D';
/// For one that has expired, and for a copy that was never finished. A restore takes neither.
pub(in crate::threads) const ABANDON_JOB: u8 = b'X';

/// A tombstone outlasts any flush that was under way.
pub(super) const GRACE_MILLIS: i64 = 60_000;

/// When the thread was deleted, if this is the name of a tombstone.
pub(super) fn deleted_at(name: &str) -> Option<i64> {
    name.strip_prefix("deleted.")?.parse().ok()
}

impl Folder<'_> {
    /// Keeps a restore from bringing the thread back. A cloud's objects are left to their job, but no
    /// process may be running that would remove a folder's.
    pub async fn delete(&self) -> Result<()> {
        match self.objects.file(&self.path()) {
            Some(_) => self.empty().await.map(drop),
            None => self.bury().await.map(drop),
        }
    }

    async fn bury(&self) -> Result<i64> {
        let now = self.place.keep.now().timestamp_millis();
        self.write(&format!("deleted.{now}"), Vec::new()).await.map(|()| now)
    }

    /// Leaves only a tombstone, and returns its time.
    pub async fn empty(&self) -> Result<i64> {
        let (graves, mut others): (Vec<_>, Vec<_>) =
            self.names().await?.into_iter().partition(|name| deleted_at(name).is_some());
        let buried = match graves.iter().filter_map(|name| deleted_at(name)).max() {
            Some(time) => time,
            None => match self.bury().await {
                // Without its heads no restore takes it either, and no flush has room for another.
                Err(error) if error.code() == ErrorCode::StoreFull => {
                    self.place.keep.now().timestamp_millis()
                }
                buried => buried?,
            },
        };
        others.sort_by_key(|name| !name.starts_with("head."));
        for name in others {
            self.remove(&name).await?;
        }
        Ok(buried)
    }

    pub(super) async fn clear(&self, kind: u8, lease: Lease<'_>) -> Result<()> {
        if kind == DELETE_JOB {
            let due = self.empty().await? + GRACE_MILLIS;
            if self.place.keep.now().timestamp_millis() < due {
                return lease.postpone(due).await;
            }
        }
        self.remove_all().await?;
        lease.finish().await
    }
}
