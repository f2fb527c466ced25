//! Erasing a user.
//!
//! A job is queued first, so that another replica finishes what a crash leaves. The user is then
//! fenced in every partition, so that no copy of a record gets past the sweep that follows.

use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::hex_id;
use crate::base::together::try_join_all;
use crate::records::copiers::copier;
use crate::records::docs::erase_books;
use crate::records::memory::erase_memories;
use crate::records::model_records::erase_models;
use crate::records::notifications::erase_notifications;
use crate::records::sessions::erase_session;
use crate::records::tasks::erase_tasks;
use crate::records::threads::erase_thread;
use crate::services::context::Services;
use crate::services::sweep::sweep_after_erasure;
use crate::storage::backend::Backend;
use crate::storage::index::{Fence, kind};
use crate::storage::jobs::{self, Job, LEASE_MILLIS, Lease, Queue};
use crate::storage::kinds::Records;
use crate::storage::ledger::ledger_jobs;
use crate::storage::objects::Objects;
use crate::storage::restoring::Task;
use crate::storage::store::Partition;
use crate::storage::witness::witness;
use crate::{Caller, Error, ErrorCode, Result};

/// The job's kind in the queue. Its subject is the hash of the user, and then 0 or, if only the note
/// in object storage is still to be written, the time at which the sweep ended.
const ERASE_JOB: u8 = b'e';

pub(crate) const ERASURES: Queue = Queue {
    name: "erasures",
    key: Partition::erasures,
    kinds: &[ERASE_JOB],
    batch: 4,
    to_the_end: true,
    removes_objects: true,
};

/// Longer than an erasure keeps its job and its fence after the time in its note.
const LAST_STEPS_MILLIS: i64 = 60_000;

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
    /// Tasks, however they stood.
    pub tasks: u64,
}

pub(crate) async fn erase_user(
    keep: &Services,
    caller: &Caller,
    request: EraseUser,
) -> Result<Erased> {
    let user = Some(request.user_id);
    let scope = caller.administering(&user)?;
    let fence = Fence::around(scope.tenant, scope.user);
    let moment = || keep.store().moment(keep.store().keyspace.partitions());
    keep.store().check_whole(scope.tenant).await?;
    let before = moment().await?;
    let lease = queue_erasure(keep, fence, 0).await.map_err(|error| {
        let advice = "The erasure may have been queued, and would then run. Repeat this request.";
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
    match erase(keep, fence, lease).await {
        Ok((erased, true)) if moment().await.is_ok_and(|now| now == before) => Ok(erased),
        Ok((_, true)) => {
            let cause = "The store may have restarted during the erasure.";
            Err(Error::new(ErrorCode::OutcomeUnknown, cause).advising("Repeat this request."))
        }
        Ok((_, false)) => Err(unfinished("Object storage is unavailable.")),
        Err(error) => Err(unfinished(error.cause())),
    }
}

async fn queue_erasure<'a>(
    keep: &'a Backend,
    fence: Fence<'_>,
    swept_millis: i64,
) -> Result<Lease<'a>> {
    let first = &keep.store().keyspace.partitions()[0];
    Lease::take(keep, first, first.erasures(), job(fence, swept_millis), LEASE_MILLIS).await
}

fn job(fence: Fence<'_>, swept_millis: i64) -> Vec<u8> {
    jobs::name(ERASE_JOB, &[fence.user, swept_millis.to_be_bytes()].concat(), fence.tenant)
}

pub(crate) async fn resume_erasure(keep: &Services, job: Job) -> Result<()> {
    let half = |start: usize| std::array::from_fn(|i| job.subject[start + i]);
    let (first, fence) =
        (&keep.store().keyspace.partitions()[0], Fence { tenant: &job.tenant, user: half(0) });
    let lease = Lease::of(keep, first, first.erasures(), &job);
    keep.store().check_whole(fence.tenant).await?;
    match i64::from_be_bytes(half(8)) {
        0 => erase(keep, fence, lease).await.map(drop),
        swept => note_erasure(keep, fence, swept, lease).await,
    }
}

/// Also says whether object storage has done its part. If not, jobs see to that.
async fn erase(keep: &Services, fence: Fence<'_>, mut lease: Lease<'_>) -> Result<(Erased, bool)> {
    let (store, mut erased, objects_failed) =
        (keep.store(), Erased::default(), AtomicBool::new(false));
    let mark = Fence::draw_mark();
    fence.set(store, mark, None).await?;
    for partition in store.keyspace.partitions() {
        for records in Records::ALL {
            // Whoever else holds the job now does the same, and neither is in the other's way.
            while erase_some(keep, records, fence, partition, &mut erased, &objects_failed).await? {
                lease.hold().await?;
            }
        }
    }
    #[cfg(feature = "search")]
    keep.searcher.search_cache().forget(fence);
    for records in Records::ALL {
        keep.census().note_removal(fence.tenant, records);
    }
    let now = keep.now().timestamp_millis();
    // The note comes last. Its witnesses then show any snapshot that still has this job or the fence.
    let noting =
        if keep.has_objects() { Some(queue_erasure(keep, fence, now).await?) } else { None };
    fence.set(store, mark, Some(now)).await?;
    lease.finish().await?;
    let mut whole = !objects_failed.load(Ordering::Relaxed);
    if let Some(noting) = noting.filter(|_| whole) {
        whole = note_erasure(keep, fence, now, noting).await.is_ok();
    }
    Ok((erased, whole))
}

/// Records the erasure in object storage, where a recovery finds it, and removes what the store
/// no longer knows of.
async fn note_erasure(
    keep: &Services,
    fence: Fence<'_>,
    millis: i64,
    mut lease: Lease<'_>,
) -> Result<()> {
    let (store, note) = (keep.store(), fence.note(millis));
    let noting = async {
        let objects = keep.objects().await?;
        // Any partition may have had a thread that was never archived.
        let witnesses: Vec<_> =
            store.keyspace.partitions().iter().map(|one| witness(keep, one)).collect();
        try_join_all(witnesses).await?;
        store.even_if_full(|| ledger_jobs(keep, copier)).boxed().await?;
        let label = serde_json::json!({"format": Objects::FORMAT, "tenant": fence.tenant.as_str()});
        store.even_if_full(|| objects.write_packed(&note, &label, Vec::new())).await?;
        sweep_after_erasure(keep, fence.tenant).boxed().await
    };
    lease.hold_during(noting).await?;
    lease.finish().await
}

/// Says whether there may be more.
async fn erase_some(
    keep: &Services,
    records: Records,
    fence: Fence<'_>,
    partition: &Partition,
    erased: &mut Erased,
    objects_failed: &AtomicBool,
) -> Result<bool> {
    let entries = |kind| fence.entries(keep.store(), partition, kind);
    let counted =
        |found: Vec<Option<bool>>| found.into_iter().map(|one| one.map(u64::from)).collect();
    // For each, how many it counts for, or `None` if someone else has finished the erasure.
    let (counts, total): (Vec<Option<u64>>, _) = match records {
        Records::Threads => {
            let found = entries(kind::THREAD_USER).await?.into_iter();
            let all: Vec<_> =
                found.map(|one| erase_thread(keep, fence, one, objects_failed)).collect();
            (counted(try_join_all(all).await?), &mut erased.threads)
        }
        Records::Sessions => {
            let found = entries(kind::SESSION_USER).await?.into_iter();
            let all: Vec<_> =
                found.map(|one| erase_session(keep, fence, one, objects_failed)).collect();
            let all = try_join_all(all).await?;
            erased.artifacts += all.iter().flatten().map(|(_, artifacts)| artifacts).sum::<u64>();
            (counted(all.iter().map(|one| Some((*one)?.0)).collect()), &mut erased.sessions)
        }
        Records::Memories => {
            (counted(erase_memories(keep, fence, partition).await?), &mut erased.memories)
        }
        Records::Docs => {
            (erase_books(keep, fence, partition, objects_failed).await?, &mut erased.docs)
        }
        Records::Tasks => (
            counted(erase_tasks(keep, fence, partition, None, objects_failed).await?),
            &mut erased.tasks,
        ),
        Records::Notifications => {
            return erase_notifications(keep, fence, partition).await.map(|()| false);
        }
        Records::Models => return erase_models(keep, fence, partition).await.map(|()| false),
    };
    *total += counts.iter().flatten().sum::<u64>();
    Ok(counts.iter().any(Option::is_some))
}

/// The erasures that a store may have gone back behind, or into: each with its time, and whether that is
/// certainly later than the store's.
fn undone<'a>(task: &'a Task<'_>) -> Vec<(Fence<'a>, i64, bool)> {
    let partitions = task.keep.store().keyspace.partitions();
    let bases = partitions.iter().filter_map(|one| Some(task.recovery(one)?.base));
    let base = bases.filter(|base| *base > 0).min();
    let is_later = |millis: i64| base.is_some_and(|base| millis as u64 * 1_000 > base);
    let recent = task.erased.iter().filter(|(_, millis)| is_later(**millis + LAST_STEPS_MILLIS));
    let erasure = |(name, millis): (&String, &i64)| {
        Some((
            Fence { tenant: task.tenant, user: hex_id::parse(name)? },
            *millis,
            is_later(*millis),
        ))
    };
    recent.filter_map(erasure).collect()
}

/// The ledger knows nothing of tasks, so those that have come back with a snapshot are erased again.
pub(crate) async fn erase_tasks_again(task: &Task<'_>) -> Result<()> {
    // Their objects went the first time.
    let (keep, skip_objects) = (task.keep, AtomicBool::new(true));
    for (fence, millis, _) in undone(task) {
        for partition in keep.store().keyspace.partitions() {
            while !erase_tasks(keep, fence, partition, Some(millis), &skip_objects)
                .await?
                .is_empty()
            {}
        }
    }
    Ok(())
}

/// A store may have gone back to the middle of an erasure that has ended since. Its job would take
/// the user's later records, and its fence refuse new ones.
pub(crate) async fn end_erasures(task: &Task<'_>) -> Result<()> {
    let (store, first) = (task.keep.store(), &task.keep.store().keyspace.partitions()[0]);
    for (fence, millis, is_later) in undone(task) {
        let mark = Fence::draw_mark();
        // During its last steps the epochs may have passed that time, but the note's job is there.
        if !is_later && !ERASURES.has(store, first, job(fence, millis)).await? {
            continue;
        }
        fence.set(store, mark, None).await?;
        fence.set(store, mark, Some(millis)).await?;
        erase_models(task.keep, fence, store.keyspace.partition(&fence.user)).await?;
        queue_erasure(task.keep, fence, 0).await?.finish().await?;
    }
    Ok(())
}
