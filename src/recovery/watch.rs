//! What every process that runs jobs does so that a loss is noticed, and restored by one of them.

use futures_util::FutureExt;

use super::sweep::SWEEP_JOB;
use crate::jobs::{self, Job, Lease, Queue};
use crate::ledger::BACKFILL_JOB;
use crate::objects::Marker;
use crate::store::Partition;
use crate::{Caller, Result, Threadkeep};

const RESTORE_JOB: u8 = b'r';

pub(crate) const RECOVERY: Queue = Queue {
    name: "recovery",
    key: Partition::recovery_jobs,
    kinds: &[RESTORE_JOB, SWEEP_JOB],
    batch: 2,
    to_the_end: true,
    removes_objects: true,
};

/// One that is about the whole store.
pub(super) fn job(kind: u8) -> Vec<u8> {
    jobs::name(kind, &[0; 16], Caller::local().tenant())
}

impl Threadkeep {
    /// Compares every partition with its witness, and has a restore queued if one is behind.
    pub(crate) async fn watch(&self) -> Result<()> {
        let store = self.store();
        let survey = store.survey().await?;
        if !store.is_established() {
            self.establish().await?;
        }
        let recovering = store.recoveries().await?.iter().flatten().count();
        metrics::gauge!("threadkeep_partitions_recovering").set(recovering as f64);
        if recovering > 0 {
            let first = &store.keyspace.partitions()[0];
            RECOVERY.offer(store, first, job(RESTORE_JOB), self.now().timestamp_millis()).await?;
        } else {
            self.noted_erasures().clear();
        }
        store.attend_to(&survey).await
    }

    pub(crate) async fn recovery_jobs(&self) -> Result<()> {
        let first = &self.store().keyspace.partitions()[0];
        let run = |job: Job| async move {
            let mut lease = Lease::of(self, first, first.recovery_jobs(), &job);
            let work = if job.kind == SWEEP_JOB {
                self.sweep_all().boxed()
            } else {
                self.recover().boxed()
            };
            lease.hold_during(work).await?;
            lease.finish().await
        };
        RECOVERY.drain_one(self.store(), first, self.clock(), &run).await
    }

    /// Comes before a change of object storage that rests on what a partition has answered so far.
    pub(crate) async fn witness(&self, partition: &Partition) -> Result<()> {
        if !self.store().is_established() {
            self.establish().boxed().await?;
        }
        self.store().witness(partition).boxed().await
    }

    /// Gives a store that has no witness yet its first. That comes last, and so says that the rest is done.
    pub(super) async fn establish(&self) -> Result<()> {
        let (store, first) = (self.store(), &self.store().keyspace.partitions()[0]);
        store.survey().await?;
        if store.is_established() {
            return Ok(());
        }
        store.give_epochs().await?;
        Lease::take(self, first, first.reviews(), job(BACKFILL_JOB), 0).await?;
        let (objects, marker) = store.objects().await?;
        if let Some(Marker::Empty) = objects.read_marker(marker).await? {
            self.queue_sweep().await?;
            store.sign_marker().await?;
        }
        store.witness(first).await
    }
}
