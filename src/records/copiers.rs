//! Which records the ledger holds.

use crate::records::{docs, memory, sessions};
use crate::storage::kinds::Records;
use crate::storage::ledger::Copier;

pub(crate) fn copier(records: Records) -> Option<&'static Copier> {
    match records {
        Records::Sessions => Some(&sessions::COPIER),
        Records::Memories => Some(&memory::COPIER),
        Records::Docs => Some(&docs::COPIER),
        // Threads have their archive, and the others are not meant to last.
        Records::Threads | Records::Models | Records::Tasks | Records::Notifications => None,
    }
}
