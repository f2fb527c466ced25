//! Tells which records under some facets have come, moved or gone, at no cost to their writers.
//!
//! A write moves a record's entry to the top of its facet. So a look at the newest few entries and
//! at the count shows almost every change, whatever the clocks say. What it misses, a replica with a
//! slow clock moving an entry to below those few, the next thorough look finds.

use std::collections::HashMap;
use std::sync::LazyLock;

use bytes::Bytes;

use super::{Direction, Facet, Range};
use crate::base::together::try_join_all;
use crate::storage::store::{Partition, Script, Store, script};
use crate::{Result, TenantId};

static NEWEST: LazyLock<Script> = script!("newest", Reads, "storage/index": "newest");

const GLANCE: usize = 8;
const PAGE: usize = 1_000;

type Time = [u8; 8];
/// Each record's time, by its id.
type Known = HashMap<Box<[u8]>, Time>;

pub(crate) struct Watch {
    facets: Vec<Facet>,
    /// For each partition, and in it for each facet.
    known: Vec<Vec<Known>>,
}

/// What one look has found under one facet of one partition.
struct Seen {
    positions: Vec<Bytes>,
    /// They are all that there are.
    all: bool,
}

impl Watch {
    pub fn new(store: &Store, facets: Vec<Facet>) -> Self {
        let known = vec![vec![Known::new(); facets.len()]; store.keyspace.partitions().len()];
        Self { facets, known }
    }

    /// How many records it knows of.
    pub fn len(&self) -> usize {
        self.known.iter().flatten().map(HashMap::len).sum()
    }

    /// The facet's letter and the id of each record that is not as it was at the last look: those
    /// that have gone, and then the newest first.
    pub async fn look(
        &mut self,
        store: &Store,
        tenant: &TenantId,
        thorough: bool,
    ) -> Result<Vec<(u8, Box<[u8]>)>> {
        let partitions = store.keyspace.partitions().iter().zip(&self.known);
        let looks: Vec<_> = partitions
            .map(|(partition, known)| {
                look_at(store, partition, tenant, &self.facets, known, thorough)
            })
            .collect();
        let (seen, mut changed) = (try_join_all(looks).await?, Vec::new());
        let places = self.known.iter_mut().flatten().zip(self.facets.iter().cycle());
        for ((known, facet), seen) in places.zip(seen.into_iter().flatten()) {
            let mut before = if seen.all { std::mem::take(known) } else { Known::new() };
            for (time, id) in
                seen.positions.iter().filter_map(|position| position.split_first_chunk())
            {
                if known.insert(id.into(), *time).or(before.remove(id)) != Some(*time) {
                    changed.push((*time, facet[0], id.into()));
                }
            }
            changed.extend(before.into_keys().map(|id| ([0xff; 8], facet[0], id)));
        }
        changed.sort_unstable_by(|a, b| b.cmp(a));
        Ok(changed.into_iter().map(|(_, letter, id)| (letter, id)).collect())
    }
}

async fn look_at(
    store: &Store,
    partition: &Partition,
    tenant: &TenantId,
    facets: &[Facet],
    known: &[Known],
    thorough: bool,
) -> Result<Vec<Seen>> {
    let call = NEWEST.on(partition).key(partition.index(tenant)).number(GLANCE);
    let call = call.args(facets.iter().copied().map(Bytes::from_owner));
    let (mut values, mut seen) = (store.run(&call).await?.values, Vec::new());
    for (facet, known) in facets.iter().zip(known) {
        let (count, mut positions) = (values.count()? as usize, values.strings()?);
        let entries = || positions.iter().filter_map(|position| position.split_first_chunk::<8>());
        let fresh = entries().filter(|(_, id)| !known.contains_key(*id)).count();
        let joins = entries().next_back().is_some_and(|(time, id)| known.get(id) == Some(time));
        let all = thorough || count <= GLANCE || !joins || count != known.len() + fresh;
        let mut more = all && count > GLANCE;
        while more {
            let past = positions.last().map(|position| &position[..]);
            let page = Range::new(store, partition, tenant)
                .read(facet, past, Direction::Down, PAGE)
                .await?;
            more = page.len() == PAGE;
            positions.extend(page);
        }
        seen.push(Seen { positions, all });
    }
    Ok(seen)
}
