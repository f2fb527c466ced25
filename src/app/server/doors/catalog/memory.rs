//! The endpoints of memories, search and projects.

use axum::http::Method;

use crate::app::server::doors::brief::{self, Brief};
use crate::app::server::doors::endpoint::{About, Endpoint, Nature};
use crate::app::server::doors::visit::{Toolset, Visit};
use crate::records::memory::{
    DeleteMemory, GetMemories, Memory, MemoryTimeline, StoreMemory, StoredMemory, Timeline,
};
use crate::services::projects::{ListProjects, Project};
use crate::services::search::{InjectContext, InjectedContext, SearchMemory, SearchResults};
use crate::{Deleted, Page, Result};

const HOW: &str = "call get_memories with its id and whole set to read it all";

pub(super) fn endpoints() -> Vec<Endpoint> {
    vec![
        Endpoint::new(
            About::new(
                "store_memory",
                Nature::Adds,
                "Remember something",
                "Keep one fact, decision or lesson for later work on the project. Storing the \
                 same content again only adds its tags.",
            )
            .route(Method::POST, "/v1/memories")
            .tool(Toolset::Memory),
            store_memory,
        ),
        Endpoint::new(
            About::new(
                "search_memory",
                Nature::Reads,
                "Search",
                "Find what was noted or said: memories, session summaries, and titles and turns \
                 of threads. Hits are previews; get_memories, get_session and get_thread read them.",
            )
            .route(Method::POST, "/v1/search")
            .tool(Toolset::Memory),
            search_memory,
        ),
        Endpoint::new(
            About::new(
                "inject_context",
                Nature::Reads,
                "Recall a project",
                "Call this when you start on a project. Gives the last session's summary and next \
                 steps, and the memories and threads that matter, within a token budget.",
            )
            .route(Method::POST, "/v1/context")
            .tool(Toolset::Memory),
            inject_context,
        ),
        Endpoint::new(
            About::new(
                "get_memories",
                Nature::Reads,
                "Read or list memories",
                "Read memories by their ids, or list a project's, newest first.",
            )
            .route(Method::GET, "/v1/memories")
            .tool(Toolset::Memory)
            .with_whole(),
            get_memories,
        ),
        Endpoint::new(
            About::new(
                "memory_timeline",
                Nature::Reads,
                "Read around a memory",
                "Read a memory with those stored just before and after it, oldest first.",
            )
            .route(Method::GET, "/v1/memories/{id}/timeline")
            .tool(Toolset::Memory),
            memory_timeline,
        ),
        Endpoint::new(
            About::new(
                "delete_memory",
                Nature::Destroys,
                "Delete a memory",
                "Delete a memory that is wrong or outdated, for good.",
            )
            .route(Method::DELETE, "/v1/memories/{id}")
            .tool(Toolset::Memory),
            delete_memory,
        ),
        Endpoint::new(
            About::new(
                "list_projects",
                Nature::Reads,
                "List projects",
                "List the projects that have a thread, a session or a memory, most recently active first.",
            )
            .route(Method::GET, "/v1/projects"),
            list_projects,
        ),
    ]
}

async fn store_memory(visit: Visit, request: StoreMemory) -> Result<StoredMemory> {
    visit.keep.store_memory(&visit.caller, request).await
}

async fn search_memory(visit: Visit, request: SearchMemory) -> Result<SearchResults> {
    visit.keep.search_memory(&visit.caller, request).await
}

async fn inject_context(visit: Visit, request: InjectContext) -> Result<InjectedContext> {
    visit.keep.inject_context(&visit.caller, request).await
}

async fn get_memories(visit: Visit, request: GetMemories) -> Result<Brief<Page<Memory>>> {
    let (by_default, by_id) = (request.limit.is_none(), request.ids.is_some());
    let page = visit.keep.get_memories(&visit.caller, request).await?;
    Ok(match by_id {
        true => brief::chosen(&visit, page, by_default, HOW),
        false => brief::listing(&visit, page, by_default, HOW),
    })
}

async fn memory_timeline(visit: Visit, request: MemoryTimeline) -> Result<Brief<Timeline>> {
    Ok(brief::all_items(
        &visit,
        &visit.keep.memory_timeline(&visit.caller, request).await?.items,
        HOW,
    ))
}

async fn delete_memory(visit: Visit, request: DeleteMemory) -> Result<Deleted> {
    visit.keep.delete_memory(&visit.caller, request).await
}

async fn list_projects(visit: Visit, request: ListProjects) -> Result<Page<Project>> {
    visit.keep.list_projects(&visit.caller, request).await
}
