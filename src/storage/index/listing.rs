//! Lists records newest first, across all partitions.

use std::sync::LazyLock;

use bytes::Bytes;

use super::{Facet, Page};
use crate::base::buffers::before_read;
use crate::base::limits;
use crate::base::together::join_all;
use crate::storage::store::{Script, Store, script};
use crate::{Caller, ErrorCode, Result, TenantId};

pub(super) static SCAN: LazyLock<Script> = script!("scan", Reads, "storage/index": "scan");

const DEFAULT_LIMIT: u32 = 20;
/// A position is a time and an id.
const TIME_BYTES: usize = 8;
/// Passes over the partitions for one page. After these, a short page still has a cursor.
const ROUNDS: usize = 16;
/// Records that are read at once.
const PEEKS: usize = 32;

/// The project that a listing is of. `pinpointed` says that another filter, such as a key, already
/// tells which records are meant.
pub(crate) fn project_filter(
    named: Option<String>,
    caller: &Caller,
    pinpointed: bool,
) -> Option<String> {
    let default = caller.project().filter(|_| !pinpointed).map(str::to_owned);
    named
        .or(default)
        .map(|project| project.trim().to_owned())
        .filter(|project| project != limits::EVERY_PROJECT)
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Spread {
    /// No partition is likely to hold much more than its share of a page.
    Even,
    /// One partition may hold all of it.
    ByOwner,
}

pub(crate) struct Listing<'a> {
    pub store: &'a Store,
    pub tenant: &'a TenantId,
    /// A record is listed if it has all the facets of one of these. Its owner's comes first.
    pub any_of: Vec<Vec<Facet>>,
    pub spread: Spread,
    pub id_bytes: usize,
}

impl Listing<'_> {
    /// `peek` reads the record with an id. It gives the item and its size, or `None` if the record
    /// does not match after all: facets are hashes, and two names may share one.
    pub async fn page<T: Send, Peek>(
        &self,
        limit: Option<u32>,
        cursor: Option<&str>,
        peek: impl Fn(Bytes) -> Peek,
    ) -> Result<Page<T>>
    where
        Peek: Future<Output = Result<Option<(T, usize)>>> + Send,
    {
        self.store.in_turn(self.read(limit, cursor, peek)).await
    }

    async fn read<T: Send, Peek>(
        &self,
        limit: Option<u32>,
        cursor: Option<&str>,
        peek: impl Fn(Bytes) -> Peek,
    ) -> Result<Page<T>>
    where
        Peek: Future<Output = Result<Option<(T, usize)>>> + Send,
    {
        let limit = Page::<T>::limit(limit, DEFAULT_LIMIT)?;
        let whole = |position: &[u8]| position.len() == TIME_BYTES + self.id_bytes;
        let mut below =
            Bytes::from(Page::<T>::position(cursor, whole)?.unwrap_or_else(|| vec![0xff]));
        let (mut page, mut bytes) = (Page::empty(), 0);
        for round in 0..ROUNDS {
            // One more than the page holds shows whether there is a next page.
            let wanted = limit + 1 - page.items.len();
            let (mut positions, horizon) = self.scan(&below, wanted, round).await?;
            positions.retain(|position| whole(position));
            for chunk in positions.chunks(wanted.clamp(8, PEEKS)) {
                let peeks =
                    join_all(chunk.iter().map(|position| peek(position.slice(TIME_BYTES..))));
                for (position, outcome) in chunk.iter().zip(peeks.await) {
                    let (item, size) = match outcome {
                        Ok(Some(found)) => found,
                        Ok(None) => continue,
                        Err(error) if error.code() == ErrorCode::NotFound => continue,
                        // One record that is unreadable must not hide the others.
                        Err(error) if error.code() == ErrorCode::Damaged => {
                            page.hint = Some("Records that are damaged are left out.".into());
                            continue;
                        }
                        Err(error) => return Err(error),
                    };
                    if page.items.len() == limit || bytes > limits::BODY_BYTES {
                        return Ok(page.continued());
                    }
                    bytes += size;
                    before_read(bytes).await?;
                    page.push(item, position);
                }
            }
            match horizon {
                Some(horizon) => below = horizon,
                None => return Ok(page),
            }
        }
        Ok(page.continued_at(&below))
    }

    /// All matching positions, newest first, from `below` down to a horizon if there is one.
    async fn scan(
        &self,
        below: &Bytes,
        wanted: usize,
        round: usize,
    ) -> Result<(Vec<Bytes>, Option<Bytes>)> {
        let partitions = self.store.keyspace.partitions();
        // A later round has met records that have expired but are still indexed, and so asks for more.
        let mut share = 1
            + 6 * round.min(1)
            + match self.spread {
                Spread::Even => wanted.div_ceil(partitions.len()),
                Spread::ByOwner => wanted.min(250),
            };
        let with_facets = |one| self.any_of.iter().map(move |facets| (one, facets, below.clone()));
        // The scans that may find more, each with how far down it has looked.
        let mut open = Vec::from_iter(partitions.iter().flat_map(with_facets));
        let (mut positions, mut enough) = (Vec::new(), None);
        // Most partitions have none of the page. Those that have more than their share are asked again.
        for _ in 0..2 {
            let due = Vec::from_iter(
                open.extract_if(.., |(.., horizon)| enough.as_ref() < Some(horizon)),
            );
            let calls = Vec::from_iter(due.iter().map(|(partition, facets, horizon)| {
                let call =
                    SCAN.on(partition).key(partition.index(self.tenant)).arg(horizon.clone());
                call.number(share).args(facets.iter().copied().map(Bytes::from_owner))
            }));
            let scans: Vec<_> = calls.iter().map(|call| self.store.run(call)).collect();
            for ((partition, facets, _), answer) in due.into_iter().zip(join_all(scans).await) {
                let mut values = answer?.values;
                positions.extend(values.strings()?);
                open.extend(values.optional()?.map(|horizon| (partition, facets, horizon)));
            }
            positions.sort_unstable_by(|a, b| b.cmp(a));
            positions.dedup();
            (enough, share) = (positions.get(wanted - 1).cloned(), share + 4);
        }
        let horizon = open.into_iter().map(|(.., horizon)| horizon).max();
        positions.retain(|position| horizon.as_ref().is_none_or(|horizon| position >= horizon));
        Ok((positions, horizon))
    }
}
