//! The public methods for search.

use crate::services::search::{self, InjectContext, InjectedContext, SearchMemory, SearchResults};
use crate::{Caller, Result, Threadkeep};

impl Threadkeep {
    /// Gives the last summary, and then the memories and threads that match the query or, if there is
    /// none or nothing does, the most recent. It renews nothing.
    pub async fn inject_context(
        &self,
        caller: &Caller,
        request: InjectContext,
    ) -> Result<InjectedContext> {
        search::inject_context(self.searcher(), caller, request).await
    }

    /// Searches a project's memories, summaries, turns and code, and renews none. It finds every memory
    /// that was stored before it began, and nothing that has ended.
    pub async fn search_memory(
        &self,
        caller: &Caller,
        request: SearchMemory,
    ) -> Result<SearchResults> {
        search::search_memory(self.searcher(), caller, request).await
    }
}
