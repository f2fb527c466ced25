//! Visits all records of one kind in the order of their ids, which no activity changes.

use std::sync::LazyLock;

use bytes::Bytes;

use super::Facet;
use crate::base::together::try_join_all;
use crate::storage::kinds::Records;
use crate::storage::store::{Script, Store, script};
use crate::{Result, TenantId};

static WALK: LazyLock<Script> = script!("walk", Reads, "storage/index": "walk");

/// Rows that one script looks at.
const STEP: usize = 64;

pub(crate) struct Walk<'a> {
    store: &'a Store,
    tenant: &'a TenantId,
    /// The letter of the rows, and the length of the ids in them.
    rows: (u8, usize),
    facets: Vec<Facet>,
    /// `None` at the end.
    after: Option<Bytes>,
}

impl<'a> Walk<'a> {
    pub fn new(
        store: &'a Store,
        tenant: &'a TenantId,
        records: Records,
        facets: Vec<Facet>,
    ) -> Self {
        let rows = records.rows();
        Self {
            store,
            tenant,
            rows: rows.unwrap_or_default(),
            facets,
            after: rows.map(|_| Bytes::new()),
        }
    }

    /// Some more ids, perhaps none. Facets are hashes, so the caller checks each record.
    pub async fn next(&mut self) -> Result<Option<Vec<Bytes>>> {
        let Some(after) = self.after.take() else { return Ok(None) };
        let (letter, id_bytes) = self.rows;
        let past = if after.is_empty() { &b""[..] } else { b"\xff" };
        let from = [&[b'(', letter][..], &after, past].concat();
        let calls = self.store.keyspace.partitions().iter().map(|partition| {
            let call = WALK.on(partition).key(partition.index(self.tenant)).arg(from.clone());
            let call = call.arg(vec![b'(', letter + 1]).number(STEP).number(id_bytes);
            call.args(self.facets.iter().copied().map(Bytes::from_owner))
        });
        let (calls, mut ids): (Vec<_>, _) = (calls.collect(), Vec::new());
        let runs: Vec<_> = calls.iter().map(|call| self.store.run(call)).collect();
        for mut answer in try_join_all(runs).await? {
            ids.extend(answer.values.strings()?);
            self.after = self.after.take().into_iter().chain(answer.values.optional()?).min();
        }
        ids.retain(|id| self.after.as_ref().is_none_or(|horizon| id <= horizon));
        ids.sort_unstable();
        Ok(Some(ids))
    }
}
