//! One tenant's part of a restore, as each kind of record is given it, and what a restore finds.

use std::collections::HashMap;

use serde::Serialize;

use crate::TenantId;
use crate::storage::backend::Backend;
use crate::storage::kinds::Records;
use crate::storage::objects::Path;
use crate::storage::store::{Partition, Recovery};

/// Of the objects that were left alone, this many are named.
const NAMED: usize = 1_000;

/// What a restore has found.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Restored {
    /// Threads that are listed again.
    pub restored: u64,
    /// Threads that the store still had.
    pub present: u64,
    /// Threads that had been deleted or erased, or have expired. Their objects go.
    pub ended: u64,
    /// Sessions, memories and projects' docs that are back.
    pub others: u64,
    /// The first 1,000 folders and objects that were left alone, since they are damaged or their id is
    /// another thread's now.
    pub skipped: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Found {
    Restored,
    Present,
    Ended,
    Skipped,
}

pub(crate) type Progress<'a> = dyn Fn(&dyn Fn(&mut Restored)) + Sync + 'a;

/// One tenant's part of a restore.
pub(crate) struct Task<'a> {
    pub keep: &'a Backend,
    pub tenant: &'a TenantId,
    /// It then also looks at partitions that are not known to have lost anything.
    pub by_hand: bool,
    /// When each user was last erased, by the name of the user's fence.
    pub erased: HashMap<String, i64>,
    pub recoveries: &'a [Option<Recovery>],
    pub progress: &'a Progress<'a>,
}

impl Task<'_> {
    pub fn recovery(&self, partition: &Partition) -> Option<&Recovery> {
        self.recoveries[partition.number()].as_ref()
    }

    pub fn count(&self, records: Records, found: Found) {
        if found == Found::Restored {
            crate::base::effects::note_write();
            metrics::counter!("threadkeep_restored_records_total", "kind" => records.name())
                .increment(1);
        }
        (self.progress)(&|tally| match found {
            Found::Restored if records == Records::Threads => tally.restored += 1,
            Found::Restored => tally.others += 1,
            Found::Present => tally.present += 1,
            Found::Ended => tally.ended += 1,
            // `skip` names those.
            Found::Skipped => {}
        });
    }

    pub fn skip(&self, path: Path) {
        (self.progress)(&|tally| {
            if tally.skipped.len() < NAMED
                && !tally.skipped.iter().any(|known| known == path.as_ref())
            {
                tally.skipped.push(path.to_string());
            }
        });
    }
}
