//! Leases due jobs and hands each to its domain.

use std::convert::Infallible;
use std::time::Duration;

use futures_util::future::join_all;

use crate::store::Partition;
use crate::threads::PRUNE_JOB;
use crate::{Result, Threadkeep, jobs};

const KINDS: &[u8] = &[PRUNE_JOB];

impl Threadkeep {
    /// Does background work, such as removing expired threads from the index, until the future is
    /// dropped. At least one process on each store should run it; any number may.
    pub async fn run_jobs(&self) -> Infallible {
        let mut failing = false;
        loop {
            let outcome = self.run_due_jobs().await;
            match &outcome {
                Err(error) if !failing => tracing::warn!(%error, "background jobs are waiting"),
                Ok(()) if failing => tracing::info!("background jobs are running again"),
                _ => {}
            }
            failing = outcome.is_err();
            // The jitter keeps replicas from polling in step.
            tokio::time::sleep(Duration::from_millis(fastrand::u64(1_000..3_000))).await;
        }
    }

    /// Does the background work that is due now, for a program that prefers its own schedule.
    pub async fn run_due_jobs(&self) -> Result<()> {
        let mut outcome = Ok(());
        // A few partitions at a time bound the jobs in flight.
        for partitions in self.store().keyspace.partitions().chunks(8) {
            let drained = join_all(partitions.iter().map(|partition| self.drain(partition))).await;
            outcome = outcome.and(drained.into_iter().collect());
        }
        outcome
    }

    async fn drain(&self, partition: &Partition) -> Result<()> {
        loop {
            let now = self.now().timestamp_millis();
            let leased = jobs::claim(self.store(), partition, KINDS, now).await?;
            let runs = leased.iter().map(|job| async move {
                match job.kind {
                    PRUNE_JOB => self.prune_thread(job).await,
                    _ => Ok(()),
                }
            });
            join_all(runs).await.into_iter().collect::<Result<()>>()?;
            if leased.len() < jobs::BATCH {
                return Ok(());
            }
        }
    }
}
