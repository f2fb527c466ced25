//! Reads the entries of one partition that start alike.

use std::sync::LazyLock;

use bytes::Bytes;

use crate::storage::store::{Needs, Partition, Script, Store, script};
use crate::{Result, TenantId};

static RANGE: LazyLock<Script> = script!("range", Reads, "storage/index": "range");

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Up,
    Down,
}

#[derive(Clone, Copy)]
pub(crate) struct Range<'a> {
    store: &'a Store,
    partition: &'a Partition,
    tenant: &'a TenantId,
}

impl<'a> Range<'a> {
    pub fn new(store: &'a Store, partition: &'a Partition, tenant: &'a TenantId) -> Self {
        Self { store, partition, tenant }
    }

    /// What follows `start` in up to `count` entries, from the one after `past` on.
    pub async fn read(
        self,
        start: &[u8],
        past: Option<&[u8]>,
        direction: Direction,
        count: usize,
    ) -> Result<Vec<Bytes>> {
        let (lowest, highest) = ([b"[", start].concat(), [b"[", start, &[0xff; 24]].concat());
        let (near, far) =
            if direction == Direction::Up { (lowest, highest) } else { (highest, lowest) };
        let near = past.map_or(near, |past| [b"(", start, past].concat());
        let call =
            RANGE.on(self.partition).needs(Needs::Ledger).key(self.partition.index(self.tenant));
        let call = call.arg(near).arg(far).flag(direction == Direction::Down).number(count);
        let entries = self.store.run(&call).await?.values.strings()?;
        Ok(entries.iter().map(|entry| entry.slice(start.len()..)).collect())
    }
}
