//! Erasing a user.
//!
//! A job is queued first, so that another replica finishes what a crash leaves. The user is then
//! fenced in every partition, so that no copy of a record gets past the sweep that follows.

use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::try_join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::index::{Fence, kind};
use crate::jobs::{self, Job, LEASE_MILLIS, Lease};
use crate::quota::Records;
use crate::store::Partition;
use crate::{Caller, Error, ErrorCode, Result, Threadkeep};

/// The job's kind in the queue. Its subject is the hash of the user, and then 0 or, if only the note
/// in object storage is still to be written, the time at which the sweep ended.
pub(crate) const ERASE_JOB: u8 = b'e';

/// Erases everything of one user.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct EraseUser {
    /// The user.
    pub user_id: String,
}

impl EraseUser {
    /// Erases this user of the caller's tenant.
    pub fn new(user_id: impl Into<String>) -> Self {
        Self { user_id: user_id.into() }
    }
}

/// What one call has erased.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Erased {
    /// Threads, hot and cold.
    pub threads: u64,
    /// Sessions, live and ended.
    pub sessions: u64,
    /// Those sessions' artifacts.
    pub artifacts: u64,
    /// Memories, shared ones too.
    pub memories: u64,
    /// Pages of documentation.
    pub docs: u64,
}

impl Threadkeep {
    /// Erases a user's records and objects, for an admin. It may be repeated, and it is finished by
    /// a job if it is cut short. The user may make new records afterwards.
    pub async fn erase_user(&self, caller: &Caller, request: EraseUser) -> Result<Erased> {
        let user = Some(request.user_id);
        let scope = caller.administering(&user)?;
        let fence = Fence::around(scope.tenant, scope.user);
        let lease = self.queue_erasure(fence, 0).await.map_err(|error| {
            let advice =
                "The erasure may have been queued, and would then run. Repeat this request.";
            match error.is_unchanged() {
                true => error,
                false => Error::new(ErrorCode::OutcomeUnknown, error.cause()).advising(advice),
            }
        })?;
        let unfinished = |cause: &str| {
            Error::new(ErrorCode::OutcomeUnknown, cause).advising(
                "The erasure has begun, and will be finished in the background. To be sure of that, repeat this request.",
            )
        };
        match self.erase(fence, lease).await {
            Ok((erased, true)) => Ok(erased),
            Ok((_, false)) => Err(unfinished("Object storage is unavailable.")),
            Err(error) => Err(unfinished(error.cause())),
        }
    }

    async fn queue_erasure(&self, fence: Fence<'_>, swept_millis: i64) -> Result<Lease<'_>> {
        let first = &self.store().keyspace.partitions()[0];
        let job =
            jobs::name(ERASE_JOB, &[fence.user, swept_millis.to_be_bytes()].concat(), fence.tenant);
        Lease::take(self, first, first.erasures(), job, LEASE_MILLIS).await
    }

    pub(crate) async fn resume_erasure(&self, job: Job) -> Result<()> {
        let half = |start: usize| std::array::from_fn(|i| job.subject[start + i]);
        let (first, fence) =
            (&self.store().keyspace.partitions()[0], Fence { tenant: &job.tenant, user: half(0) });
        let lease = Lease::of(self, first, first.erasures(), &job);
        match i64::from_be_bytes(half(8)) {
            0 => self.erase(fence, lease).await.map(drop),
            swept => {
                self.note_erasure(fence, swept).await?;
                lease.finish().await
            }
        }
    }

    /// Also says whether object storage has done its part. If not, jobs see to that.
    async fn erase(&self, fence: Fence<'_>, mut lease: Lease<'_>) -> Result<(Erased, bool)> {
        let (store, mut erased, objects_failed) =
            (self.store(), Erased::default(), AtomicBool::new(false));
        let mark = Fence::draw_mark();
        fence.set(store, mark, None).await?;
        for partition in store.keyspace.partitions() {
            // Whoever else holds the job now does the same, and neither is in the other's way.
            while self.erase_some(fence, partition, &mut erased, &objects_failed).await? {
                lease.hold().await?;
            }
        }
        self.erase_models(fence).await?;
        #[cfg(feature = "search")]
        self.search_cache().forget(fence.tenant);
        for records in [Records::Threads, Records::Sessions, Records::Memories] {
            self.census().note_removal(fence.tenant, records);
        }
        let now = self.now().timestamp_millis();
        let whole = !objects_failed.load(Ordering::Relaxed)
            && (!self.has_objects() || self.note_erasure(fence, now).await.is_ok());
        if !whole {
            self.queue_erasure(fence, now).await?;
        }
        fence.set(store, mark, Some(now)).await?;
        lease.finish().await.map(|()| (erased, whole))
    }

    /// The archive may hold threads that the store has lost, and that a restore would find.
    async fn note_erasure(&self, fence: Fence<'_>, millis: i64) -> Result<()> {
        self.objects().await?.write_whole(&fence.note(millis), Vec::new()).await
    }

    /// Says whether there may be more.
    async fn erase_some(
        &self,
        fence: Fence<'_>,
        partition: &Partition,
        erased: &mut Erased,
        objects_failed: &AtomicBool,
    ) -> Result<bool> {
        let entries = |kind| fence.entries(self.store(), partition, kind);
        let (threads, sessions) =
            tokio::try_join!(entries(kind::THREAD_USER), entries(kind::SESSION_USER))?;
        let threads: Vec<_> = threads
            .into_iter()
            .map(|entry| self.erase_thread(fence, entry, objects_failed))
            .collect();
        let sessions: Vec<_> = sessions
            .into_iter()
            .map(|entry| self.erase_session(fence, entry, objects_failed))
            .collect();
        let (threads, sessions) = tokio::try_join!(try_join_all(threads), try_join_all(sessions))?;
        erased.threads += threads.iter().flatten().filter(|was_there| **was_there).count() as u64;
        for (was_there, artifacts) in sessions.iter().flatten() {
            erased.sessions += u64::from(*was_there);
            erased.artifacts += artifacts;
        }
        let memories = self.erase_memories(fence, partition).await?;
        erased.memories += memories.iter().flatten().filter(|was_there| **was_there).count() as u64;
        let books = self.erase_books(fence, partition, objects_failed).await?;
        erased.docs += books.iter().flatten().sum::<u64>();
        Ok(threads.iter().chain(&memories).any(Option::is_some)
            || books.iter().any(Option::is_some)
            || sessions.iter().any(Option::is_some))
    }
}
