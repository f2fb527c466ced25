//! The job that has every record written into the ledger: those of version 1, and those from before a
//! store had object storage.

use std::sync::LazyLock;

use super::{Copier, Copiers, job};
use crate::base::together::try_join_all;
use crate::storage::backend::Backend;
use crate::storage::index::Walk;
use crate::storage::jobs::{Job, Lease};
use crate::storage::kinds::Records;
use crate::storage::store::{Needs, Script, script};
use crate::{Result, TenantId};

static NOTE: LazyLock<Script> = script!("note_change", Maintains, "storage/ledger": "note");

pub(crate) async fn backfill(keep: &Backend, copiers: Copiers, job: Job) -> Result<()> {
    let first = &keep.store().keyspace.partitions()[0];
    let mut lease = Lease::of(keep, first, first.reviews(), &job);
    let noting = async {
        for tenant in keep.store().tenants().await? {
            for records in Records::ALL {
                let Some(copier) = copiers(records) else { continue };
                let mut walk = Walk::new(keep.store(), &tenant, records, Vec::new());
                while let Some(ids) = walk.next().await? {
                    for some in ids.chunks(64) {
                        let notes = some.iter().map(|id| note_change(keep, copier, &tenant, id));
                        try_join_all(notes).await?;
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
    keep: &Backend,
    copier: &Copier,
    tenant: &TenantId,
    id: &[u8],
) -> Result<()> {
    let partition = keep.store().keyspace.numbered(id[0]);
    let call = NOTE.on(partition).needs(Needs::Nothing).key(partition.ledger_jobs());
    let call = call.number(keep.now().timestamp_millis()).arg(job(copier, tenant, id));
    Ok(keep.store().run(&call).await.map(drop)?)
}
