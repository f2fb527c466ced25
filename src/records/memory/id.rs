//! A memory's id.

use crate::base::hex_id::{self, hex_id};
use crate::storage::index::NameHash;

/// A memory's id: 16 hex digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MemoryId([u8; 8]);

hex_id!(
    MemoryId,
    "memory_id",
    "is not a memory's id; pass the 16 hex digits that store_memory returned"
);

impl MemoryId {
    /// A random id in its project's partition. The tenant has no part in that, so that the id stays
    /// good wherever the memory is imported.
    pub(super) fn draw(project: NameHash) -> Self {
        Self(hex_id::draw(project[0]))
    }

    pub(super) fn partition(self) -> u8 {
        self.0[0]
    }

    /// Whether it could have been drawn for this project.
    pub(super) fn belongs_in(self, project: NameHash) -> bool {
        (self.0[0] ^ project[0]).is_multiple_of(64)
    }
}
