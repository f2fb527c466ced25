//! The public methods for memories.

use crate::records::memory::{
    self, DeleteMemory, GetMemories, Memory, MemoryTimeline, StoreMemory, StoredMemory, Timeline,
};
use crate::services::projects::no_project;
use crate::{Caller, Deleted, Page, Result, Threadkeep};

impl Threadkeep {
    /// Deletes a memory for good. A user may delete only their own.
    pub async fn delete_memory(&self, caller: &Caller, request: DeleteMemory) -> Result<Deleted> {
        memory::delete_memory(self.backend(), caller, request).await
    }

    /// Reads memories in the order of their ids, or lists a project's, newest first.
    pub async fn get_memories(
        &self,
        caller: &Caller,
        request: GetMemories,
    ) -> Result<Page<Memory>> {
        memory::get_memories(self.backend(), caller, request, no_project).await
    }

    /// Stores an observation, unless its owner has the same content in the project. That memory then
    /// keeps its type and origin, gains the tags, takes `shared` if it is given, and ends no sooner
    /// than this one would.
    pub async fn store_memory(
        &self,
        caller: &Caller,
        request: StoreMemory,
    ) -> Result<StoredMemory> {
        memory::store_memory(self.backend(), caller, request, no_project).await
    }

    /// Reads a memory with the nearest ones that the caller sees, in the order in which the store
    /// took them.
    pub async fn memory_timeline(
        &self,
        caller: &Caller,
        request: MemoryTimeline,
    ) -> Result<Timeline> {
        memory::memory_timeline(self.backend(), caller, request).await
    }
}
