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
mod shelves;
mod store;
mod timeline;
mod transfer;

pub(crate) use self::copy::COPIER;
pub use self::delete::DeleteMemory;
pub(crate) use self::delete::MEMORY_JOB;
pub(crate) use self::filter::Filter;
pub use self::get::GetMemories;
pub use self::id::MemoryId;
pub(crate) use self::record::Stored;
pub use self::record::{Memory, MemoryType};
pub(crate) use self::shelves::Shelves;
pub use self::store::{StoreMemory, StoredMemory};
pub use self::timeline::{MemoryTimeline, Timeline};
pub(crate) use self::transfer::{Admission, MemoryLine};
