//! Hands due jobs to their domains.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::Notify;

use crate::books::UNSHELVE_JOB;
use crate::jobs::{Job, Queue};
use crate::ledger::BACKFILL_JOB;
use crate::memory::MEMORY_JOB;
use crate::recovery::STRAYS_JOB;
use crate::sessions::SESSION_JOB;
use crate::store::Partition;
use crate::threads::{ARCHIVE_JOBS, PRUNE_JOB, REVIEW_JOB};
use crate::users::ERASE_JOB;
use crate::workspace::{CLEAR_JOB, DISCARD_JOB};
use crate::{Result, Threadkeep};

/// Well within the time that `store/tie.rs` gives a running store to answer.
const WATCH_EVERY: Duration = Duration::from_secs(3);

const RECORDS: Queue = Queue {
    name: "records",
    key: Partition::jobs,
    kinds: &[PRUNE_JOB, SESSION_JOB, MEMORY_JOB],
    batch: 32,
    to_the_end: true,
    removes_objects: false,
};
const OBJECTS: Queue = Queue {
    name: "objects",
    key: Partition::object_jobs,
    kinds: &[CLEAR_JOB, DISCARD_JOB, UNSHELVE_JOB],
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
const ERASURES: Queue = Queue {
    name: "erasures",
    key: Partition::erasures,
    kinds: &[ERASE_JOB],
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
    removes_objects: false,
};

impl Threadkeep {
    /// Does background work, such as removing what has expired, until the future is dropped. At
    /// least one process on each store should run it; any number may.
    pub async fn run_jobs(&self) -> Infallible {
        // Apart, so that slow object storage holds nothing else up.
        let never = Notify::new();
        let (records, erasures) =
            (poll(|| self.record_jobs(), &never), poll(|| self.erasure_jobs(), &never));
        let (objects, archive) =
            (poll(|| self.object_jobs(), &never), poll(|| self.archive_jobs(), &never));
        #[cfg(feature = "search")]
        let records = async { tokio::join!(records, self.search_jobs().boxed()).0 };
        let reviews = poll(|| self.review_jobs(), &never);
        let (ledger, recovery) = (poll(|| self.ledger_jobs(), &never), self.guard().boxed());
        tokio::join!(records, erasures, objects, archive, reviews, ledger, recovery).0
    }

    async fn guard(&self) -> Infallible {
        if !self.has_objects() {
            return std::future::pending().await;
        }
        let watched = Notify::new();
        let watching = async {
            let mut failing = false;
            loop {
                report(&mut failing, self.watch().await);
                watched.notify_one();
                let _ = tokio::time::timeout(WATCH_EVERY, self.store().loss()).await;
            }
        };
        tokio::join!(poll(|| self.recovery_jobs(), &watched), watching).0
    }

    #[cfg(feature = "search")]
    async fn search_jobs(&self) -> Infallible {
        let queued = Notify::new();
        let pass = || {
            self.search_cache().tidy();
            self.embedding_jobs()
        };
        tokio::join!(poll(pass, &queued), self.forward_hints(|| queued.notify_one())).0
    }

    /// Does the background work that is due now, for a program that prefers its own schedule.
    pub async fn run_due_jobs(&self) -> Result<()> {
        let guarded = match self.has_objects() {
            true => self.watch().boxed().await.and(self.recovery_jobs().boxed().await),
            false => Ok(()),
        };
        let in_the_store = guarded.and(self.erasure_jobs().await).and(self.review_jobs().await);
        let in_the_store = in_the_store.and(self.record_jobs().await);
        let outcome = in_the_store.and(self.object_jobs().await).and(self.archive_jobs().await);
        let outcome = outcome.and(self.ledger_jobs().boxed().await);
        #[cfg(feature = "search")]
        let outcome =
            outcome.and(self.queue_hints().await).and(self.embedding_jobs().boxed().await);
        outcome
    }

    /// Of each queue, by its name.
    pub(crate) async fn backlogs(&self) -> Result<Vec<(&'static str, crate::jobs::Backlog)>> {
        let measure = |queue: Queue| async move {
            Ok((queue.name, queue.backlog(self.store(), self.clock()).await?))
        };
        let queues = [
            RECORDS,
            OBJECTS,
            ARCHIVE,
            ERASURES,
            REVIEWS,
            crate::ledger::LEDGER,
            crate::recovery::RECOVERY,
        ]
        .into_iter();
        #[cfg(feature = "search")]
        let queues = queues.chain(self.embedder().map(|_| crate::search::EMBEDDINGS));
        futures_util::future::try_join_all(queues.map(measure).collect::<Vec<_>>()).await
    }

    async fn record_jobs(&self) -> Result<()> {
        let run = |job: Job| async move {
            match job.kind {
                SESSION_JOB => self.tend_session(job).await,
                MEMORY_JOB => self.prune_memory(&job).await,
                _ => self.prune_thread(&job).await,
            }
        };
        RECORDS.drain(self.store(), self.clock(), run).await
    }

    async fn erasure_jobs(&self) -> Result<()> {
        ERASURES
            .drain_one(self.store(), &self.store().keyspace.partitions()[0], self.clock(), &|job| {
                self.resume_erasure(job).boxed()
            })
            .await
    }

    async fn review_jobs(&self) -> Result<()> {
        self.queue_ceiling().await?;
        let first = &self.store().keyspace.partitions()[0];
        let run = |job: Job| match job.kind {
            BACKFILL_JOB => self.backfill(job).boxed(),
            STRAYS_JOB => self.run_strays_job(job).boxed(),
            _ => self.review_threads(job).boxed(),
        };
        REVIEWS.drain_one(self.store(), first, self.clock(), &run).await
    }

    async fn archive_jobs(&self) -> Result<()> {
        if !self.has_objects() {
            return Ok(());
        }
        self.objects().await?;
        ARCHIVE.drain(self.store(), self.clock(), |job| self.run_archive_job(job).boxed()).await
    }

    async fn object_jobs(&self) -> Result<()> {
        if !self.has_objects() {
            return Ok(());
        }
        let objects = self.objects().await?;
        let run = |job: Job| match job.kind {
            UNSHELVE_JOB => self.unshelve(objects, job).boxed(),
            _ => self.remove_objects(objects, job).boxed(),
        };
        OBJECTS.drain(self.store(), self.clock(), run).await
    }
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
