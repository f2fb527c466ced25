//! Work that is due later. Each partition has a queue, any replica may lease from it, and there is
//! no leader. A job may run twice, so jobs are idempotent.

use std::sync::LazyLock;

use bytes::Bytes;

use crate::store::{Effect, Partition, Script, Store};
use crate::{Result, TenantId};

static CLAIM: LazyLock<Script> =
    LazyLock::new(|| Script::new("claim", Effect::Maintains, &[include_str!("claim.lua")]));

/// How long a job waits if its worker dies.
const LEASE_MILLIS: i64 = 10_000;
/// Jobs in one claim.
pub(crate) const BATCH: usize = 64;

/// A leased job.
#[derive(Debug)]
pub(crate) struct Job {
    pub kind: u8,
    /// The id of the record that it is about.
    pub subject: [u8; 16],
    pub tenant: TenantId,
    /// The script that settles the job checks that this is still its due time.
    pub token: i64,
}

/// A job's member in the queue. A record has at most one job of each kind.
pub(crate) fn name(kind: u8, subject: &[u8; 16], tenant: &TenantId) -> Vec<u8> {
    [&[kind], &subject[..], tenant.as_str().as_bytes()].concat()
}

/// Leases up to [`BATCH`] due jobs of the given kinds.
pub(crate) async fn claim(
    store: &Store,
    partition: &Partition,
    kinds: &'static [u8],
    now_millis: i64,
) -> Result<Vec<Job>> {
    let token = now_millis + LEASE_MILLIS;
    let call = CLAIM.on(partition).key(partition.jobs());
    let call = call.number(now_millis).number(token).number(BATCH).arg(kinds);
    let names = store.run(&call).await?.values.strings()?;
    let read = |name: Bytes| {
        let (kind, rest) = name.split_first()?;
        let (subject, tenant) = rest.split_first_chunk()?;
        let tenant = str::from_utf8(tenant).ok()?.parse().ok()?;
        Some(Job { kind: *kind, subject: *subject, tenant, token })
    };
    Ok(names.into_iter().filter_map(read).collect())
}
