//! Hands due jobs to their domains.

use std::convert::Infallible;
use std::time::Duration;

use crate::jobs::{Job, Queue};
use crate::sessions::SESSION_JOB;
use crate::store::Partition;
use crate::threads::PRUNE_JOB;
use crate::workspace::{CLEAR_JOB, DISCARD_JOB};
use crate::{Result, Threadkeep};

const RECORDS: Queue = Queue {
    name: "records",
    key: Partition::jobs,
    kinds: &[PRUNE_JOB, SESSION_JOB],
    to_the_end: true,
};
const OBJECTS: Queue = Queue {
    name: "objects",
    key: Partition::object_jobs,
    kinds: &[CLEAR_JOB, DISCARD_JOB],
    to_the_end: true,
};

impl Threadkeep {
    /// Does background work, such as removing what has expired, until the future is dropped. At
    /// least one process on each store should run it; any number may.
    pub async fn run_jobs(&self) -> Infallible {
        // Apart, so that slow object storage holds nothing else up.
        let (records, objects) = (poll(|| self.record_jobs()), poll(|| self.object_jobs()));
        tokio::join!(records, objects).0
    }

    /// Does the background work that is due now, for a program that prefers its own schedule.
    pub async fn run_due_jobs(&self) -> Result<()> {
        self.record_jobs().await.and(self.object_jobs().await)
    }

    /// Of each queue, by its name.
    #[cfg(feature = "cli")]
    pub(crate) async fn backlogs(&self) -> Result<[(&'static str, crate::jobs::Backlog); 2]> {
        let measure = |queue: Queue| queue.backlog(self.store(), self.clock());
        let (records, objects) = tokio::try_join!(measure(RECORDS), measure(OBJECTS))?;
        Ok([(RECORDS.name, records), (OBJECTS.name, objects)])
    }

    async fn record_jobs(&self) -> Result<()> {
        let run = |job: Job| async move {
            match job.kind {
                SESSION_JOB => self.tend_session(job).await,
                _ => self.prune_thread(&job).await,
            }
        };
        RECORDS.drain(self.store(), self.clock(), run).await
    }

    async fn object_jobs(&self) -> Result<()> {
        if !self.has_objects() {
            return Ok(());
        }
        let objects = self.objects().await?;
        OBJECTS.drain(self.store(), self.clock(), |job| self.remove_objects(objects, job)).await
    }
}

async fn poll<Pass: Future<Output = Result<()>>>(pass: impl Fn() -> Pass) -> Infallible {
    let mut failing = false;
    loop {
        let outcome = pass().await;
        match &outcome {
            Err(error) if !failing => tracing::warn!(%error, "background jobs are waiting"),
            Ok(()) if failing => tracing::info!("background jobs are running again"),
            _ => {}
        }
        failing = outcome.is_err();
        // The jitter keeps replicas from polling in step.
        tokio::time::sleep(Duration::from_millis(fastrand::u64(1_000..2_500))).await;
    }
}
