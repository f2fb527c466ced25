//! Witnesses, by which `store/epoch.rs` notices that a store has been lost or rolled back.

use futures_util::FutureExt;

use crate::Result;
use crate::storage::backend::Backend;
use crate::storage::jobs::{BACKFILL_JOB, Lease, SWEEP_GRACE_MILLIS, SWEEP_JOB, whole_job};
use crate::storage::objects::Marker;
use crate::storage::store::Partition;

/// Comes before a change of object storage that rests on what a partition has answered so far.
pub(crate) async fn witness(keep: &Backend, partition: &Partition) -> Result<()> {
    if !keep.store().is_established() {
        establish(keep).boxed().await?;
    }
    keep.store().witness(partition).boxed().await
}

/// Gives a store that has no witness yet its first. That comes last, and so says that the rest is done.
pub(crate) async fn establish(keep: &Backend) -> Result<()> {
    let (store, first) = (keep.store(), &keep.store().keyspace.partitions()[0]);
    store.survey().await?;
    if store.is_established() {
        return Ok(());
    }
    store.give_epochs().await?;
    Lease::take(keep, first, first.reviews(), whole_job(BACKFILL_JOB), 0).await?;
    let (objects, marker) = store.objects().await?;
    if let Some(Marker::Empty) = objects.read_marker(marker).await? {
        queue_sweep(keep).await?;
        store.sign_marker().await?;
    }
    store.witness(first).await
}

pub(crate) async fn queue_sweep(keep: &Backend) -> Result<()> {
    let first = &keep.store().keyspace.partitions()[0];
    Lease::take(keep, first, first.recovery_jobs(), whole_job(SWEEP_JOB), SWEEP_GRACE_MILLIS)
        .await
        .map(drop)
}
