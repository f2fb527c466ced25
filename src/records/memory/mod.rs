//! Memories: observations that outlast threads and sessions.
//!
//! A project's memories share a partition, which their ids encode. So one script can tell that a
//! content is there already, and give each memory its place in one order.

mod changes;
mod copy;
mod delete;
mod filter;
mod get;
mod id;
mod place;
mod record;
mod replace;
mod shelves;
mod store;
mod timeline;
mod transfer;

pub(crate) use self::changes::{keep_memory_embedding, memory_changes};
pub(crate) use self::copy::COPIER;
pub use self::delete::DeleteMemory;
pub(crate) use self::delete::{MEMORY_JOB, delete_memory, erase_memories, prune_memory};
pub(crate) use self::filter::Filter;
pub use self::get::GetMemories;
pub(crate) use self::get::get_memories;
pub use self::id::MemoryId;
pub(crate) use self::place::{read_memories, read_memory};
pub(crate) use self::record::Stored;
pub use self::record::{Memory, MemoryType};
pub(crate) use self::shelves::{Shelves, memory_projects, shelves};
pub(crate) use self::store::store_memory;
pub use self::store::{StoreMemory, StoredMemory};
pub(crate) use self::timeline::memory_timeline;
pub use self::timeline::{MemoryTimeline, Timeline};
pub(crate) use self::transfer::{Admission, MemoryLine};
