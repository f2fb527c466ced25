//! The job that has every record written into the ledger: those of version 1, and those from before a
//! store had object storage.

use std::sync::LazyLock;

use futures_util::future::try_join_all;

use super::{Copier, copier, job};
use crate::index::Walk;
use crate::jobs::{Job, Lease};
use crate::records::Records;
use crate::store::{Needs, Script, script};
use crate::{Result, TenantId, Threadkeep};

static NOTE: LazyLock<Script> = script!("note_change", Maintains, ledger: "note");

/// In the queue of reviews. Its subject and its tenant mean nothing. `store/lua/mark.lua` queues one too.
pub(crate) const BACKFILL_JOB: u8 = b'b';

impl Threadkeep {
    pub(crate) async fn backfill(&self, job: Job) -> Result<()> {
        let first = &self.store().keyspace.partitions()[0];
        let mut lease = Lease::of(self, first, first.reviews(), &job);
        let noting = async {
            for tenant in self.store().tenants().await? {
                for records in Records::ALL {
                    let Some(copier) = copier(records) else { continue };
                    let mut walk = Walk::new(self.store(), &tenant, records, Vec::new());
                    while let Some(ids) = walk.next().await? {
                        for some in ids.chunks(64) {
                            let notes = some.iter().map(|id| self.note_change(copier, &tenant, id));
                            try_join_all(notes.collect::<Vec<_>>()).await?;
                        }
                    }
                }
            }
            Ok::<_, crate::Error>(())
        };
        lease.hold_during(noting).await?;
        lease.finish().await
    }

    pub(super) async fn note_change(
        &self,
        copier: &Copier,
        tenant: &TenantId,
        id: &[u8],
    ) -> Result<()> {
        let partition = self.store().keyspace.numbered(id[0]);
        let call = NOTE.on(partition).needs(Needs::Nothing).key(partition.ledger_jobs());
        let call = call.number(self.now().timestamp_millis()).arg(job(copier, tenant, id));
        Ok(self.store().run(&call).await.map(drop)?)
    }
}
