//! The jobs that remove what a lost store has left among the objects, and no record can reach.

use crate::records::docs::sweep_docs;
use crate::records::tasks::sweep_results;
use crate::records::threads::{erase_unknown_threads, sweep_threads};
use crate::records::workspace::sweep_artifacts;
use crate::storage::backend::Backend;
use crate::storage::jobs::{self, Job, Lease, RECOVERY, SWEEP_GRACE_MILLIS, SWEEP_JOB, whole_job};
use crate::storage::kinds::Records;
use crate::storage::objects::Others;
use crate::{ErrorCode, Result, TenantId};

/// In the queue of reviews. It removes the archives of a tenant's erased users that the store does not know.
pub(crate) const STRAYS_JOB: u8 = b'u';

pub(crate) async fn sweep_all(keep: &Backend) -> Result<()> {
    if is_alone(keep, Others::All).await? {
        for (_, tenant) in keep.objects().await?.tenants().await? {
            sweep(keep, &tenant).await?;
        }
    }
    Ok(())
}

/// Soon after a loss or an upgrade, an erasure cannot wait for the grace: nothing says whose the
/// objects were. At other times such objects are rare, and are looked for once a day.
pub(crate) async fn sweep_after_erasure(keep: &Backend, tenant: &TenantId) -> Result<()> {
    let first = &keep.store().keyspace.partitions()[0];
    if !RECOVERY.has(keep.store(), first, whole_job(SWEEP_JOB)).await? {
        let tomorrow = SWEEP_GRACE_MILLIS - keep.now().timestamp_millis() % SWEEP_GRACE_MILLIS;
        let name = jobs::name(STRAYS_JOB, &[0; 16], tenant);
        return Lease::take(keep, first, first.reviews(), name, tomorrow).await.map(drop);
    }
    erase_strays(keep, tenant).await?;
    if is_alone(keep, Others::All).await? { sweep(keep, tenant).await } else { Ok(()) }
}

pub(crate) async fn run_strays_job(keep: &Backend, job: Job) -> Result<()> {
    let first = &keep.store().keyspace.partitions()[0];
    let mut lease = Lease::of(keep, first, first.reviews(), &job);
    lease.hold_during(erase_strays(keep, &job.tenant)).await?;
    lease.finish().await
}

async fn erase_strays(keep: &Backend, tenant: &TenantId) -> Result<()> {
    if is_alone(keep, Others::Witnessed).await? {
        keep.store().check_whole(tenant).await?;
        erase_unknown_threads(keep, tenant).await?;
    }
    Ok(())
}

/// Nothing is removed that may be another store's. A restore by hand ends that, and queues a sweep.
async fn is_alone(keep: &Backend, others: Others) -> Result<bool> {
    keep.store().survey().await?;
    match keep.store().check_sole_owner(others).await {
        Err(error) if error.code() == ErrorCode::Invalid => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

async fn sweep(keep: &Backend, tenant: &TenantId) -> Result<()> {
    keep.store().check_whole(tenant).await?;
    for records in Records::ALL {
        match records {
            Records::Threads => sweep_threads(keep, tenant).await?,
            Records::Sessions => sweep_artifacts(keep, tenant).await?,
            Records::Docs => sweep_docs(keep, tenant).await?,
            Records::Tasks => sweep_results(keep, tenant).await?,
            // They have no objects of their own.
            Records::Memories | Records::Models | Records::Notifications => {}
        }
    }
    Ok(())
}
