//! What every process that runs jobs does so that a loss is noticed, and restored by one of them.

use futures_util::FutureExt;

use super::restore::recover;
use crate::Result;
use crate::services::sweep::sweep_all;
use crate::storage::backend::Backend;
use crate::storage::jobs::{Job, Lease, RECOVERY, RESTORE_JOB, SWEEP_JOB, whole_job};
use crate::storage::witness::establish;

/// Compares every partition with its witness, and has a restore queued if one is behind.
pub(crate) async fn watch(keep: &Backend) -> Result<()> {
    let store = keep.store();
    let survey = store.survey().await?;
    if !store.is_established() {
        establish(keep).await?;
    }
    let recovering = store.recoveries().await?.iter().flatten().count();
    metrics::gauge!("threadkeep_partitions_recovering").set(recovering as f64);
    if recovering > 0 {
        let first = &store.keyspace.partitions()[0];
        RECOVERY.offer(store, first, whole_job(RESTORE_JOB), keep.now().timestamp_millis()).await?;
    } else {
        keep.noted_erasures().clear();
    }
    store.attend_to(&survey).await
}

pub(crate) async fn recovery_jobs(keep: &Backend) -> Result<()> {
    let first = &keep.store().keyspace.partitions()[0];
    let run = |job: Job| async move {
        let mut lease = Lease::of(keep, first, first.recovery_jobs(), &job);
        let work =
            if job.kind == SWEEP_JOB { sweep_all(keep).boxed() } else { recover(keep).boxed() };
        lease.hold_during(work).await?;
        lease.finish().await
    };
    RECOVERY.drain_one(keep.store(), first, keep.clock(), &|job| run(job).boxed()).await
}
