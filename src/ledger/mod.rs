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

pub(crate) use self::backfill::BACKFILL_JOB;
pub(crate) use self::save::LEDGER;
use crate::records::Records;
use crate::store::Call;
use crate::{Result, TenantId, Threadkeep, books, memory, sessions};

/// An id, padded with zeros. Its first byte is its partition's number.
pub(crate) type Id = [u8; 8];

/// How one kind of record is copied. `lua/image.lua` says what the scripts take and return.
pub(crate) struct Copier {
    /// Of its jobs and its lines.
    pub letter: u8,
    pub copy: fn(&Threadkeep, &TenantId, Id) -> Result<Call>,
    pub put_back: PutBack,
}

/// Says whether the record was put back.
type PutBack =
    for<'a> fn(&'a Threadkeep, &'a TenantId, Id, Vec<Bytes>) -> BoxFuture<'a, Result<bool>>;

fn copier(records: Records) -> Option<&'static Copier> {
    match records {
        Records::Sessions => Some(&sessions::COPIER),
        Records::Memories => Some(&memory::COPIER),
        Records::Docs => Some(&books::COPIER),
        // Threads have their archive, and model records are not meant to last.
        Records::Threads | Records::Models => None,
    }
}

fn lettered(letter: u8) -> Option<(Records, &'static Copier)> {
    let mut all = Records::ALL.into_iter().filter_map(|records| Some((records, copier(records)?)));
    all.find(|(_, copier)| copier.letter == letter)
}

fn job(copier: &Copier, tenant: &TenantId, id: &[u8]) -> Vec<u8> {
    let subject: [u8; 16] = std::array::from_fn(|i| id.get(i).copied().unwrap_or(0));
    crate::jobs::name(copier.letter, &subject, tenant)
}
