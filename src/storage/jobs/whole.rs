//! The jobs that are about the whole store. Only the first partition has them.

use super::Queue;
use crate::Caller;
use crate::storage::store::Partition;

pub(crate) const RESTORE_JOB: u8 = b'r';
/// Removes the objects that no record reaches.
pub(crate) const SWEEP_JOB: u8 = b'g';
/// In the queue of reviews. It fills the ledger. `store/lua/mark.lua` queues one too.
pub(crate) const BACKFILL_JOB: u8 = b'b';

/// The time that an operator has to copy an object out, before a sweep removes it.
pub(crate) const SWEEP_GRACE_MILLIS: i64 = 86_400_000;

pub(crate) const RECOVERY: Queue = Queue {
    name: "recovery",
    key: Partition::recovery_jobs,
    kinds: &[RESTORE_JOB, SWEEP_JOB],
    batch: 2,
    to_the_end: true,
    removes_objects: true,
};

/// Its subject and its tenant mean nothing.
pub(crate) fn whole_job(kind: u8) -> Vec<u8> {
    super::name(kind, &[0; 16], Caller::local().tenant())
}
