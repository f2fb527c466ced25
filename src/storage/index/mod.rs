//! A tenant's index: one lexically ordered set in each partition, which all records share.
//!
//! An entry's first byte is its [`kind`]. These are the shapes that records share:
//!
//! | Entry | Finds |
//! |---|---|
//! | facet, time, id | records with that facet, by time |
//! | `c`, claim, id | the record that a key or a write stands for |
//! | `i`, `I`, `j`, `0` or `#`, id, … | a record's other entries, after the record has expired |
//!
//! Callers' names enter only as hashes, except in the row of a cold thread, which is all that Redis
//! has of it.

mod fence;
pub(crate) mod kind;
mod listing;
mod names;
mod page;
mod range;
mod walk;
mod watch;

use std::sync::LazyLock;

use bytes::Bytes;

pub(crate) use self::fence::{Fence, NotedErasures, erasures};
pub(crate) use self::listing::{Listing, Spread, project_filter};
pub(crate) use self::names::Names;
pub use self::page::Page;
pub(crate) use self::range::{Direction, Range};
pub(crate) use self::walk::Walk;
pub(crate) use self::watch::Watch;
use crate::base::hash::digest;
use crate::storage::operation::Operation;
use crate::storage::store::{Needs, Partition, Script, Store, script};
use crate::{Result, TenantId};

static PROBE: LazyLock<Script> = script!("probe", Reads, "storage/index": "holder" "probe");

/// Something that records can be listed by: a letter for its kind, and 8 bytes of hash.
pub(crate) type Facet = [u8; 9];

pub(crate) fn facet(kind: u8, name: &str) -> Facet {
    let mut facet: Facet = digest(&[name.as_bytes()]);
    facet[0] = kind;
    facet
}

/// A facet without its letter.
pub(crate) type NameHash = [u8; 8];

pub(crate) fn hash(name: &str) -> NameHash {
    let [_, hash @ ..] = facet(0, name);
    hash
}

/// The facet of each name that is given.
pub(crate) fn facets<const N: usize>(names: [(u8, Option<&str>); N]) -> Vec<Facet> {
    names.into_iter().filter_map(|(kind, name)| Some(facet(kind, name?))).collect()
}

/// How scripts are told whose records they may see: nothing for a whole tenant, and otherwise a
/// user's facet and name.
pub(crate) fn viewer(user: Option<&str>) -> Vec<u8> {
    user.map(|user| [&facet(kind::THREAD_USER, user), user.as_bytes()].concat()).unwrap_or_default()
}

/// What only one record may hold: an owner's key, or else the write that makes the record.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Claim {
    pub hash: [u8; 16],
    pub is_key: bool,
}

impl Claim {
    pub fn new(domain: &str, user: Option<&str>, key: Option<&str>, operation: &Operation) -> Self {
        let (domain, owner) = (domain.as_bytes(), user.unwrap_or_default().as_bytes());
        let hash = match key {
            Some(key) => digest(&[domain, b"key", owner, key.as_bytes()]),
            None => digest(&[domain, b"write", owner, operation.id()]),
        };
        Self { hash, is_key: key.is_some() }
    }

    /// The claim and the facets of a new record, as its state keeps them.
    pub fn names(&self, facets: impl IntoIterator<Item = Facet>) -> Bytes {
        self.hash.into_iter().chain(facets.into_iter().flatten()).collect()
    }

    /// The id of the record that holds the claim. That record may have expired since.
    pub async fn holder(
        &self,
        store: &Store,
        partition: &Partition,
        tenant: &TenantId,
    ) -> Result<Option<Bytes>> {
        let probe = PROBE.on(partition).key(partition.index(tenant)).arg(self.hash.to_vec());
        // A write that is repeated across a loss makes a new record, as it would after 15 minutes.
        let probe = if self.is_key { probe } else { probe.needs(Needs::Nothing) };
        store.run(&probe).await?.values.optional()
    }
}
