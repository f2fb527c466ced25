//! The job that removes what a lost store has left among the objects, and no record can reach.

use super::watch::{RECOVERY, job};
use crate::jobs::Lease;
use crate::records::Records;
use crate::{ErrorCode, Result, TenantId, Threadkeep};

pub(super) const SWEEP_JOB: u8 = b'g';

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
        if self.may_sweep().await? {
            for (_, tenant) in self.tenants_with_objects().await? {
                self.sweep(&tenant).await?;
            }
        }
        Ok(())
    }

    /// For an erasure, which cannot wait for the grace: nothing says whose these objects were.
    pub(crate) async fn sweep_now(&self, tenant: &TenantId) -> Result<()> {
        let first = &self.store().keyspace.partitions()[0];
        if RECOVERY.has(self.store(), first, job(SWEEP_JOB)).await? && self.may_sweep().await? {
            self.sweep(tenant).await?;
        }
        Ok(())
    }

    /// Not while the objects may be another store's. A restore by hand ends that, and queues a sweep.
    async fn may_sweep(&self) -> Result<bool> {
        self.store().survey().await?;
        match self.store().check_sole_owner().await {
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
