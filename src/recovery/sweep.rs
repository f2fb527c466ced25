//! The jobs that remove what a lost store has left among the objects, and no record can reach.

use super::watch::{RECOVERY, job};
use crate::jobs::{self, Job, Lease};
use crate::objects::Others;
use crate::records::Records;
use crate::{ErrorCode, Result, TenantId, Threadkeep};

pub(super) const SWEEP_JOB: u8 = b'g';
/// In the queue of reviews. It removes the archives of a tenant's erased users that the store does not know.
pub(crate) const STRAYS_JOB: u8 = b'u';

/// The time that an operator has to copy such an object out.
const GRACE_MILLIS: i64 = 86_400_000;

impl Threadkeep {
    pub(super) async fn queue_sweep(&self) -> Result<()> {
        let first = &self.store().keyspace.partitions()[0];
        Lease::take(self, first, first.recovery_jobs(), job(SWEEP_JOB), GRACE_MILLIS)
            .await
            .map(drop)
    }

    pub(super) async fn sweep_all(&self) -> Result<()> {
        if self.is_alone(Others::All).await? {
            for (_, tenant) in self.tenants_with_objects().await? {
                self.sweep(&tenant).await?;
            }
        }
        Ok(())
    }

    /// Soon after a loss or an upgrade, an erasure cannot wait for the grace: nothing says whose the
    /// objects were. At other times such objects are rare, and are looked for once a day.
    pub(crate) async fn sweep_after_erasure(&self, tenant: &TenantId) -> Result<()> {
        let first = &self.store().keyspace.partitions()[0];
        if !RECOVERY.has(self.store(), first, job(SWEEP_JOB)).await? {
            let tomorrow = GRACE_MILLIS - self.now().timestamp_millis() % GRACE_MILLIS;
            let name = jobs::name(STRAYS_JOB, &[0; 16], tenant);
            return Lease::take(self, first, first.reviews(), name, tomorrow).await.map(drop);
        }
        self.erase_strays(tenant).await?;
        if self.is_alone(Others::All).await? { self.sweep(tenant).await } else { Ok(()) }
    }

    pub(crate) async fn run_strays_job(&self, job: Job) -> Result<()> {
        let first = &self.store().keyspace.partitions()[0];
        let mut lease = Lease::of(self, first, first.reviews(), &job);
        lease.hold_during(self.erase_strays(&job.tenant)).await?;
        lease.finish().await
    }

    async fn erase_strays(&self, tenant: &TenantId) -> Result<()> {
        if self.is_alone(Others::Witnessed).await? {
            self.store().check_whole(tenant).await?;
            self.erase_unknown_threads(tenant).await?;
        }
        Ok(())
    }

    /// Nothing is removed that may be another store's. A restore by hand ends that, and queues a sweep.
    async fn is_alone(&self, others: Others) -> Result<bool> {
        self.store().survey().await?;
        match self.store().check_sole_owner(others).await {
            Err(error) if error.code() == ErrorCode::Invalid => Ok(false),
            outcome => outcome.map(|()| true),
        }
    }

    async fn sweep(&self, tenant: &TenantId) -> Result<()> {
        self.store().check_whole(tenant).await?;
        for records in Records::ALL {
            match records {
                Records::Threads => self.sweep_threads(tenant).await?,
                Records::Sessions => self.sweep_artifacts(tenant).await?,
                Records::Docs => self.sweep_docs(tenant).await?,
                // They have no objects of their own.
                Records::Memories | Records::Models => {}
            }
        }
        Ok(())
    }
}
