//! Finds the different names under one kind of facet, such as a tenant's projects.

use std::sync::LazyLock;

use bytes::Bytes;
use futures_util::future::try_join_all;

use super::{Facet, NameHash};
use crate::storage::store::{Script, Store, script};
use crate::{Result, TenantId};

static NAMES: LazyLock<Script> = script!("names", Reads, "storage/index": "names");

/// Scripts for one partition. Each looks at up to 500 names.
const ROUNDS: usize = 20;

/// Each name's hash, with the position of its newest record, once for each partition that has one.
/// `start` is what comes before the hash. With `owner`, only records with that facet too count.
pub(crate) async fn names(
    store: &Store,
    tenant: &TenantId,
    start: &[u8],
    owner: Option<Facet>,
) -> Result<Vec<(NameHash, Bytes)>> {
    let read = |partition| async move {
        let (mut found, mut after) = (Vec::new(), Bytes::new());
        for _ in 0..ROUNDS {
            let call = NAMES.on(partition).key(partition.index(tenant)).arg(start.to_vec());
            let call = call.arg(after).arg(owner.map(Vec::from).unwrap_or_default());
            let mut values = store.run(&call).await?.values;
            let split = |entry: Bytes| Some((*entry.first_chunk()?, entry.slice(8..)));
            found.extend(values.strings()?.into_iter().filter_map(split));
            let Some(hash) = values.optional()? else { break };
            after = hash;
        }
        Ok::<_, crate::Error>(found)
    };
    let reads: Vec<_> = store.keyspace.partitions().iter().map(read).collect();
    Ok(try_join_all(reads).await?.concat())
}
