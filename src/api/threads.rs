//! The public methods for threads.

use crate::records::threads::{
    self, AddTurn, AddedTurns, BuildHistory, CompactThread, ConversationTurn, CreateThread,
    CreatedThread, DeleteThread, DeleteTurn, DeletedTurn, ForkThread, GetThread, History,
    ListThreads, ListedThread, RewindThread, ThreadContext, ThreadPage, UpdateThread, UpdateTurn,
};
use crate::services::quotes::unquote;
use crate::{Caller, Deleted, Page, Result, Threadkeep};

impl Threadkeep {
    /// Adds turns in one step: all of them, next to each other, or none.
    pub async fn add_turn(&self, caller: &Caller, request: AddTurn) -> Result<AddedTurns> {
        threads::add_turn(self.backend(), caller, request).await
    }

    /// Stores a summary and renews the thread. The turns stay stored. A summary that covers fewer
    /// turns than the present one is a conflict.
    pub async fn compact_thread(
        &self,
        caller: &Caller,
        request: CompactThread,
    ) -> Result<ThreadContext> {
        threads::compact_thread(self.backend(), caller, request).await
    }

    /// Starts a thread. Of calls that race with one `key`, one makes the thread and all get it.
    pub async fn create_thread(
        &self,
        caller: &Caller,
        request: CreateThread,
    ) -> Result<CreatedThread> {
        threads::create_thread(self.backend(), caller, request).await
    }

    /// Deletes a thread, even a damaged one and even on a full Redis. Its forks live on.
    pub async fn delete_thread(&self, caller: &Caller, request: DeleteThread) -> Result<Deleted> {
        unquote(self.backend(), caller, &request.user_id, request.continuation_id, None).await?;
        threads::delete_thread(self.backend(), caller, request).await
    }

    /// Makes a thread with the parent's turns, under the same `seq`s, and its context but for its
    /// `key`. The two are independent from then on.
    pub async fn fork_thread(&self, caller: &Caller, request: ForkThread) -> Result<CreatedThread> {
        threads::fork_thread(self.backend(), caller, request).await
    }

    /// Reads a thread and a page of its turns, and renews it unless told to peek.
    pub async fn get_thread(&self, caller: &Caller, request: GetThread) -> Result<ThreadPage> {
        threads::get_thread(self.backend(), caller, request).await
    }

    /// Gives the newest turns that fit a budget, ready to send to a model, and renews the thread.
    pub async fn build_conversation_history(
        &self,
        caller: &Caller,
        request: BuildHistory,
    ) -> Result<History> {
        threads::build_conversation_history(self.backend(), caller, request).await
    }

    /// Lists threads, most recently active first, and renews none. A thread that is used between
    /// two pages moves to the front, and so may be missed.
    pub async fn list_threads(
        &self,
        caller: &Caller,
        request: ListThreads,
    ) -> Result<Page<ListedThread>> {
        threads::list_threads(self.backend(), caller, request).await
    }

    /// Changes a thread and renews it. Patches that race are applied one after the other.
    pub async fn update_thread(
        &self,
        caller: &Caller,
        request: UpdateThread,
    ) -> Result<ThreadContext> {
        threads::update_thread(self.backend(), caller, request).await
    }

    /// Merges into a turn's metadata, and returns the turn.
    pub async fn update_turn(
        &self,
        caller: &Caller,
        request: UpdateTurn,
    ) -> Result<ConversationTurn> {
        threads::update_turn(self.backend(), caller, request).await
    }

    /// Deletes a turn, its embedding, and a summary that covers it. Forks keep their copies.
    pub async fn delete_turn(&self, caller: &Caller, request: DeleteTurn) -> Result<DeletedTurn> {
        let seqs = Some(request.seq..=request.seq);
        unquote(self.backend(), caller, &request.user_id, request.continuation_id, seqs).await?;
        threads::delete_turn(self.backend(), caller, request).await
    }

    /// Deletes all turns after one, in one step. Their `seq`s are not used again.
    pub async fn rewind_thread(
        &self,
        caller: &Caller,
        request: RewindThread,
    ) -> Result<ThreadContext> {
        let seqs = Some(request.to_seq.saturating_add(1)..=u64::MAX);
        unquote(self.backend(), caller, &request.user_id, request.continuation_id, seqs).await?;
        threads::rewind_thread(self.backend(), caller, request).await
    }
}
