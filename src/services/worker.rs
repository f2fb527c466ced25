//! Hands due jobs to their records and services.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::Notify;

use crate::Result;
use crate::base::together::try_join_all;
use crate::records::copiers::copier;
use crate::records::docs::{UNSHELVE_JOB, unshelve};
use crate::records::memory::{MEMORY_JOB, prune_memory};
use crate::records::sessions::{SESSION_JOB, tend_session};
use crate::records::tasks::{RESULT_JOB, TASK_JOB, remove_result, tend_task};
use crate::records::threads::{
    ARCHIVE_JOBS, PRUNE_JOB, REVIEW_JOB, RUN_JOB, prune_thread, queue_ceiling, review_threads,
    run_archive_job, tend_runs,
};
use crate::records::workspace::{CLEAR_JOB, DISCARD_JOB, remove_objects};
use crate::services::context::Services;
use crate::services::erasure::{ERASURES, resume_erasure};
use crate::services::recovery::{recovery_jobs, watch};
#[cfg(feature = "search")]
use crate::services::search::{embedding_jobs, forward_hints, queue_hints};
use crate::services::sweep::{STRAYS_JOB, run_strays_job};
use crate::storage::jobs::{BACKFILL_JOB, Job, Queue, RECOVERY};
use crate::storage::ledger::{backfill, ledger_jobs};
use crate::storage::store::Partition;

/// Well within the time that `store/tie.rs` gives a running store to answer.
const WATCH_EVERY: Duration = Duration::from_secs(3);

const RECORDS: Queue = Queue {
    name: "records",
    key: Partition::jobs,
    kinds: &[PRUNE_JOB, RUN_JOB, SESSION_JOB, MEMORY_JOB, TASK_JOB],
    batch: 32,
    to_the_end: true,
    removes_objects: false,
};
const OBJECTS: Queue = Queue {
    name: "objects",
    key: Partition::object_jobs,
    kinds: &[CLEAR_JOB, DISCARD_JOB, UNSHELVE_JOB, RESULT_JOB],
    batch: 32,
    to_the_end: true,
    removes_objects: true,
};
const ARCHIVE: Queue = Queue {
    name: "archive",
    key: Partition::archive_jobs,
    kinds: ARCHIVE_JOBS,
    batch: 4,
    to_the_end: true,
    removes_objects: true,
};
const REVIEWS: Queue = Queue {
    name: "reviews",
    key: Partition::reviews,
    kinds: &[REVIEW_JOB, BACKFILL_JOB, STRAYS_JOB],
    batch: 1,
    to_the_end: true,
    removes_objects: true,
};

pub(crate) async fn run_jobs(keep: &Services) -> Infallible {
    // Apart, so that slow object storage holds nothing else up.
    let never = Notify::new();
    let (records, erasures) =
        (poll(|| record_jobs(keep), &never), poll(|| erasure_jobs(keep), &never));
    let (objects, archive) =
        (poll(|| object_jobs(keep), &never), poll(|| archive_jobs(keep), &never));
    #[cfg(feature = "search")]
    let records = async { tokio::join!(records, search_jobs(keep).boxed()).0 };
    let reviews = poll(|| review_jobs(keep), &never);
    let (ledger, recovery) = (poll(|| ledger_jobs(keep, copier), &never), guard(keep).boxed());
    tokio::join!(records, erasures, objects, archive, reviews, ledger, recovery).0
}

async fn guard(keep: &Services) -> Infallible {
    if !keep.has_objects() {
        return std::future::pending().await;
    }
    let watched = Notify::new();
    let watching = async {
        let mut failing = false;
        loop {
            report(&mut failing, watch(keep).await);
            watched.notify_one();
            let _ = tokio::time::timeout(WATCH_EVERY, keep.store().loss()).await;
        }
    };
    tokio::join!(poll(|| recovery_jobs(keep), &watched), watching).0
}

#[cfg(feature = "search")]
async fn search_jobs(keep: &Services) -> Infallible {
    let queued = Notify::new();
    let pass = || {
        keep.searcher.search_cache().tidy();
        embedding_jobs(&keep.searcher)
    };
    tokio::join!(poll(pass, &queued), forward_hints(&keep.searcher, || queued.notify_one())).0
}

pub(crate) async fn run_due_jobs(keep: &Services) -> Result<()> {
    let guarded = match keep.has_objects() {
        true => watch(keep).boxed().await.and(recovery_jobs(keep).boxed().await),
        false => Ok(()),
    };
    let in_the_store = guarded.and(erasure_jobs(keep).await).and(review_jobs(keep).await);
    let in_the_store = in_the_store.and(record_jobs(keep).await);
    let outcome = in_the_store.and(object_jobs(keep).await).and(archive_jobs(keep).await);
    let outcome = outcome.and(ledger_jobs(keep, copier).boxed().await);
    #[cfg(feature = "search")]
    let outcome = outcome
        .and(queue_hints(&keep.searcher).await)
        .and(embedding_jobs(&keep.searcher).boxed().await);
    outcome
}

/// Of each queue, by its name.
pub(crate) async fn backlogs(
    keep: &Services,
) -> Result<Vec<(&'static str, crate::storage::jobs::Backlog)>> {
    let measure = |queue: Queue| async move {
        Ok((queue.name, queue.backlog(keep.store(), keep.clock()).await?))
    };
    let queues =
        [RECORDS, OBJECTS, ARCHIVE, ERASURES, REVIEWS, crate::storage::ledger::LEDGER, RECOVERY]
            .into_iter();
    #[cfg(feature = "search")]
    let queues =
        queues.chain(keep.searcher.embedder().map(|_| crate::services::search::EMBEDDINGS));
    try_join_all(queues.map(measure)).await
}

async fn record_jobs(keep: &Services) -> Result<()> {
    let run = |job: Job| async move {
        match job.kind {
            SESSION_JOB => tend_session(keep, job).await,
            MEMORY_JOB => prune_memory(keep, &job).await,
            TASK_JOB => tend_task(keep, &job).await,
            RUN_JOB => tend_runs(keep, &job).boxed().await,
            _ => prune_thread(keep, &job).await,
        }
    };
    RECORDS.drain(keep.store(), keep.clock(), &|job| run(job).boxed()).await
}

async fn erasure_jobs(keep: &Services) -> Result<()> {
    ERASURES
        .drain_one(keep.store(), &keep.store().keyspace.partitions()[0], keep.clock(), &|job| {
            resume_erasure(keep, job).boxed()
        })
        .await
}

async fn review_jobs(keep: &Services) -> Result<()> {
    queue_ceiling(keep).await?;
    let first = &keep.store().keyspace.partitions()[0];
    let run = |job: Job| match job.kind {
        BACKFILL_JOB => backfill(keep, copier, job).boxed(),
        STRAYS_JOB => run_strays_job(keep, job).boxed(),
        _ => review_threads(keep, job).boxed(),
    };
    REVIEWS.drain_one(keep.store(), first, keep.clock(), &run).await
}

async fn archive_jobs(keep: &Services) -> Result<()> {
    if !keep.has_objects() {
        return Ok(());
    }
    keep.objects().await?;
    ARCHIVE.drain(keep.store(), keep.clock(), &|job| run_archive_job(keep, job).boxed()).await
}

async fn object_jobs(keep: &Services) -> Result<()> {
    if !keep.has_objects() {
        return Ok(());
    }
    let objects = keep.objects().await?;
    let run = |job: Job| match job.kind {
        UNSHELVE_JOB => unshelve(keep, objects, job).boxed(),
        RESULT_JOB => remove_result(keep, job).boxed(),
        _ => remove_objects(keep, objects, job).boxed(),
    };
    OBJECTS.drain(keep.store(), keep.clock(), &run).await
}

/// `sooner` cuts a pause short, unless the last pass failed.
async fn poll<Pass: Future<Output = Result<()>>>(
    pass: impl Fn() -> Pass,
    sooner: &Notify,
) -> Infallible {
    let mut failing = false;
    loop {
        report(&mut failing, pass().await);
        // The jitter keeps replicas from polling in step.
        tokio::select! {
            () = tokio::time::sleep(Duration::from_millis(fastrand::u64(1_000..2_500))) => {}
            () = sooner.notified(), if !failing => {}
        }
    }
}

fn report(failing: &mut bool, outcome: Result<()>) {
    match &outcome {
        Err(error) if !*failing => tracing::warn!(%error, "background jobs are waiting"),
        Ok(()) if *failing => tracing::info!("background jobs are running again"),
        _ => {}
    }
    *failing = outcome.is_err();
}
