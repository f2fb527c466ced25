//! Which records the ledger holds.

use crate::kinds::Records;
use crate::ledger::Copier;
use crate::{books, memory, sessions};

pub(crate) fn copier(records: Records) -> Option<&'static Copier> {
    match records {
        Records::Sessions => Some(&sessions::COPIER),
        Records::Memories => Some(&memory::COPIER),
        Records::Docs => Some(&books::COPIER),
        // Threads have their archive, and model records are not meant to last.
        Records::Threads | Records::Models => None,
    }
}
