//! Finds the different names under one kind of facet, such as a tenant's projects.

use std::sync::LazyLock;

use bytes::Bytes;

use super::{Facet, NameHash};
use crate::base::together::try_join_all;
use crate::storage::store::{Partition, Script, Store, script};
use crate::{Result, TenantId};

static NAMES: LazyLock<Script> = script!("names", Reads, "storage/index": "names");

/// The look-ups of one script.
const STEPS: usize = 500;

pub(crate) struct Names<'a> {
    pub store: &'a Store,
    pub tenant: &'a TenantId,
    /// What comes before a name's hash.
    pub start: Vec<u8>,
    /// Only records with this facet too count.
    pub owner: Option<Facet>,
}

/// Names' hashes, each with the position of its newest record, once for each partition that has one.
type Found = Vec<(NameHash, Bytes)>;

impl Names<'_> {
    /// Also gives the hash to go on after.
    async fn step(
        &self,
        partition: &Partition,
        after: Bytes,
        steps: usize,
        only: &[NameHash],
    ) -> Result<(Found, Option<Bytes>)> {
        let call = NAMES.on(partition).key(partition.index(self.tenant)).arg(self.start.clone());
        let call = call.arg(after).arg(self.owner.map(Vec::from).unwrap_or_default());
        let mut values = self.store.run(&call.number(steps).arg(only.concat())).await?.values;
        let split = |entry: Bytes| Some((*entry.first_chunk()?, entry.slice(8..)));
        Ok((values.strings()?.into_iter().filter_map(split).collect(), values.optional()?))
    }

    /// Whether it takes long to find them all, to judge by one partition.
    pub async fn are_many(&self) -> Result<bool> {
        let first = &self.store.keyspace.partitions()[0];
        Ok(self.step(first, Bytes::new(), STEPS / 5, &[]).await?.1.is_some())
    }

    /// All of them, or those among `only`.
    pub async fn find(&self, only: Option<&[NameHash]>) -> Result<Found> {
        let read = |partition| async move {
            let (mut found, mut after) = (Vec::new(), only.is_none().then(Bytes::new));
            while let Some(hash) = after {
                let (more, next) = self.step(partition, hash, STEPS, &[]).await?;
                found.extend(more);
                after = next;
            }
            for hashes in only.unwrap_or_default().chunks(STEPS) {
                found.extend(self.step(partition, Bytes::new(), STEPS, hashes).await?.0);
            }
            Ok::<_, crate::Error>(found)
        };
        let reading =
            async { try_join_all(self.store.keyspace.partitions().iter().map(read)).await };
        Ok(self.store.in_turn(reading).await?.concat())
    }
}
