//! The ledger: copies of sessions, memories and books in object storage, from which a store that has
//! been lost or rolled back gets them again.
//!
//! A script that changes such a record queues a job for it. Jobs are taken in batches: each record is
//! copied under a new epoch of its partition, and the copies are merged into [pages](page). The copy
//! with the higher epoch is the later. That of a record that is gone is a mark, with no text.

mod backfill;
mod page;
mod restore;
mod save;

use bytes::Bytes;
use futures_util::future::BoxFuture;

pub(crate) use self::backfill::backfill;
pub(crate) use self::restore::restore_ledger;
pub(crate) use self::save::{LEDGER, delete_for_good, ledger_jobs, settle};
use crate::storage::backend::Backend;
use crate::storage::kinds::Records;
use crate::storage::store::Call;
use crate::{Result, TenantId};

/// An id, padded with zeros. Its first byte is its partition's number.
pub(crate) type Id = [u8; 8];

/// How one kind of record is copied. `lua/image.lua` says what the scripts take and return.
pub(crate) struct Copier {
    pub records: Records,
    /// Of its jobs and its lines.
    pub letter: u8,
    pub copy: fn(&Backend, &TenantId, Id) -> Result<Call>,
    pub put_back: PutBack,
}

/// Says whether the record was put back.
type PutBack = for<'a> fn(&'a Backend, &'a TenantId, Id, Vec<Bytes>) -> BoxFuture<'a, Result<bool>>;

/// Gives the copier of each kind that has one.
pub(crate) type Copiers = fn(Records) -> Option<&'static Copier>;

fn lettered(copiers: Copiers, letter: u8) -> Option<&'static Copier> {
    Records::ALL.into_iter().filter_map(copiers).find(|copier| copier.letter == letter)
}

fn job(copier: &Copier, tenant: &TenantId, id: &[u8]) -> Vec<u8> {
    let subject: [u8; 16] = std::array::from_fn(|i| id.get(i).copied().unwrap_or(0));
    crate::storage::jobs::name(copier.letter, &subject, tenant)
}
