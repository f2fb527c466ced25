//! Removing a thread's objects.

use std::fmt;

use super::Folder;
use crate::storage::jobs::Lease;
use crate::storage::witness::witness;
use crate::{ErrorCode, Result};

/// For a thread that was deleted, and must not come back.
pub(super) const DELETE_JOB: u8 = b'D';
/// For one that goes on without its archive.
pub(super) const RELEASE_JOB: u8 = b'R';
/// For one that has expired, and for a copy that was never finished. A restore takes neither.
pub(in crate::records::threads) const ABANDON_JOB: u8 = b'X';

/// By then, any flush that was under way has ended.
const GRACE_MILLIS: i64 = 60_000;
/// How long a tombstone stays, and so how old a snapshot of the store may be.
const KEPT_MILLIS: i64 = 90 * 86_400_000;

/// What a tombstone's name says.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Grave {
    pub millis: i64,
    /// That of the job that looks after it.
    pub kind: u8,
}

impl Grave {
    pub fn named(name: &str) -> Option<Self> {
        let (word, millis) = name.split_once('.')?;
        let kind = [DELETE_JOB, RELEASE_JOB].into_iter().find(|kind| Self::word(*kind) == word)?;
        Some(Self { millis: millis.parse().ok()?, kind })
    }

    pub fn word(kind: u8) -> &'static str {
        if kind == RELEASE_JOB { "released" } else { "deleted" }
    }

    pub fn ends_millis(self) -> i64 {
        self.millis + KEPT_MILLIS
    }
}

impl fmt::Display for Grave {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", Self::word(self.kind), self.millis)
    }
}

impl Folder<'_> {
    /// Keeps a recovery from bringing the thread back. A cloud's objects are left to their job, but no
    /// process may be running that would remove a folder's.
    pub async fn delete(&self) -> Result<()> {
        match self.objects.file(&self.path()) {
            Some(_) => self.erase().await,
            None => self.bury(DELETE_JOB).await.map(drop),
        }
    }

    /// As `delete`, but the objects go now.
    pub async fn erase(&self) -> Result<()> {
        self.empty(DELETE_JOB).await.map(drop)
    }

    async fn bury(&self, kind: u8) -> Result<Grave> {
        if let Some(grave) = self.contents().await?.grave {
            return Ok(grave);
        }
        let keep = self.place.keep;
        let grave = Grave { millis: keep.now().timestamp_millis(), kind };
        witness(keep, self.place.partition()).await?;
        let path = self.tombstone(grave);
        keep.store()
            .even_if_full(|| self.write_at(&path, grave.to_string(), Vec::new()))
            .await
            .map(|()| grave)
    }

    /// Leaves only a tombstone.
    async fn empty(&self, kind: u8) -> Result<Grave> {
        let buried = self.bury(kind).await;
        if buried.as_ref().is_err_and(|error| error.code() == ErrorCode::StoreFull) {
            // That makes room for it.
            self.remove_all().await?;
            return self.bury(kind).await;
        }
        let grave = buried?;
        self.remove_all().await.map(|()| grave)
    }

    pub(super) async fn clear(&self, kind: u8, lease: Lease<'_>) -> Result<()> {
        if kind != ABANDON_JOB {
            let (grave, now) = (self.empty(kind).await?, self.place.keep.now().timestamp_millis());
            if let Some(due) = [grave.millis + GRACE_MILLIS, grave.ends_millis()]
                .into_iter()
                .find(|due| *due > now)
            {
                return lease.postpone(due).await;
            }
            self.objects.remove_one(&self.tombstone(grave)).await?;
        }
        self.remove_all().await?;
        lease.finish().await
    }
}
