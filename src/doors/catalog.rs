//! Every endpoint, once.

use std::sync::LazyLock;

use axum::http::Method;

use super::brief;
use super::endpoint::{About, Endpoint, Nature, Visit};
use crate::threads::{
    AddTurn, AddedTurns, BuildHistory, CompactThread, CreateThread, CreatedThread, DeleteThread,
    Deleted, ForkThread, GetThread, History, ListThreads, ListedThread, ThreadContext, ThreadPage,
    UpdateThread,
};
use crate::{Page, Result};

const THREAD: Option<&str> = Some("continuation_id");

pub(super) static ENDPOINTS: LazyLock<Vec<Endpoint>> = LazyLock::new(|| {
    vec![
        Endpoint::new(
            About {
                name: "create_thread",
                title: "Start a thread",
                description: "Start a thread: a stored conversation that any later call can \
                    continue. Use it when you have no continuation_id. Keep the continuation_id \
                    that it returns, and pass it to the other thread tools.",
                method: Method::POST,
                path: "/v1/threads",
                id: None,
                nature: Nature::Adds,
                is_tool: true,
            },
            create_thread,
        ),
        Endpoint::new(
            About {
                name: "add_turn",
                title: "Add turns",
                description: "Record what was said in a thread: one turn by its role and content, \
                    or several in turns. When remaining_turns is 0, each new turn pushes out the \
                    oldest. To retry safely, repeat the call with the same idempotency_key.",
                method: Method::POST,
                path: "/v1/threads/{id}/turns",
                id: THREAD,
                nature: Nature::Adds,
                is_tool: true,
            },
            add_turn,
        ),
        Endpoint::new(
            About {
                name: "build_conversation_history",
                title: "Recall a conversation",
                description: "Recall a thread before you continue it. Returns its newest turns \
                    that fit max_tokens, oldest first, as messages that a model accepts as they \
                    are, with the files that the thread has named.",
                method: Method::GET,
                path: "/v1/threads/{id}/history",
                id: THREAD,
                nature: Nature::Reads,
                is_tool: true,
            },
            build_conversation_history,
        ),
        Endpoint::new(
            About {
                name: "get_thread",
                title: "Read a thread",
                description: "Read a thread's details and its turns exactly as stored, oldest \
                    first, a page at a time. If has_more is true, hint says how to go on. To catch \
                    up on the latest turns, use build_conversation_history.",
                method: Method::GET,
                path: "/v1/threads/{id}",
                id: THREAD,
                nature: Nature::Reads,
                is_tool: true,
            },
            get_thread,
        ),
        Endpoint::new(
            About {
                name: "list_threads",
                title: "List threads",
                description: "Find a thread when you do not have its continuation_id. Lists \
                    threads, most recently used first, each with a preview of its latest question.",
                method: Method::GET,
                path: "/v1/threads",
                id: None,
                nature: Nature::Reads,
                is_tool: true,
            },
            list_threads,
        ),
        Endpoint::new(
            About {
                name: "fork_thread",
                title: "Fork a thread",
                description: "Copy a thread, whole or up to one turn, to try another direction. \
                    Returns the copy, with its own continuation_id. The original does not change.",
                method: Method::POST,
                path: "/v1/threads/{id}/fork",
                id: THREAD,
                nature: Nature::Adds,
                is_tool: true,
            },
            fork_thread,
        ),
        Endpoint::new(
            About {
                name: "compact_thread",
                title: "Compact a thread",
                description: "Shorten a long thread's history: write a summary of its turns up to \
                    through_seq, including any earlier summary, and histories will show that in \
                    their place. The turns stay readable with get_thread.",
                method: Method::POST,
                path: "/v1/threads/{id}/compact",
                id: THREAD,
                nature: Nature::Adds,
                is_tool: true,
            },
            compact_thread,
        ),
        Endpoint::new(
            About {
                name: "update_thread",
                title: "Change a thread",
                description: "Change a thread's title, metadata, time to live or cap. The body is \
                    a JSON merge patch: null removes a field or restores the server's default.",
                method: Method::PATCH,
                path: "/v1/threads/{id}",
                id: THREAD,
                nature: Nature::Destroys,
                is_tool: false,
            },
            update_thread,
        ),
        Endpoint::new(
            About {
                name: "delete_thread",
                title: "Delete a thread",
                description: "Delete a thread and all its turns for good. Unused threads expire \
                    by themselves, so use this only when asked to forget a conversation.",
                method: Method::DELETE,
                path: "/v1/threads/{id}",
                id: THREAD,
                nature: Nature::Destroys,
                is_tool: true,
            },
            delete_thread,
        ),
    ]
});

async fn create_thread(visit: Visit, request: CreateThread) -> Result<CreatedThread> {
    let mut created = visit.keep.create_thread(&visit.caller, request).await?;
    brief::thread(&mut created.thread, visit.door);
    Ok(created)
}

async fn add_turn(visit: Visit, request: AddTurn) -> Result<AddedTurns> {
    visit.keep.add_turn_within(&visit.caller, request, brief::limit(visit.door)).await
}

async fn build_conversation_history(visit: Visit, request: BuildHistory) -> Result<History> {
    visit.keep.history_within(&visit.caller, request, brief::limit(visit.door)).await
}

pub(super) async fn get_thread(visit: Visit, mut request: GetThread) -> Result<ThreadPage> {
    let by_default = brief::limit(visit.door).is_some() && request.max_tokens.is_none();
    if by_default {
        request.max_tokens = Some(brief::TURNS_TOKENS);
    }
    let mut page = visit.keep.get_thread(&visit.caller, request).await?;
    if by_default {
        brief::page(&mut page);
    }
    Ok(page)
}

async fn list_threads(visit: Visit, request: ListThreads) -> Result<Page<ListedThread>> {
    let by_default = request.limit.is_none();
    let mut page = visit.keep.list_threads(&visit.caller, request).await?;
    brief::listing(&mut page, visit.door, by_default);
    Ok(page)
}

async fn fork_thread(visit: Visit, request: ForkThread) -> Result<CreatedThread> {
    let mut created = visit.keep.fork_thread(&visit.caller, request).await?;
    brief::thread(&mut created.thread, visit.door);
    Ok(created)
}

async fn compact_thread(visit: Visit, request: CompactThread) -> Result<ThreadContext> {
    let mut thread = visit.keep.compact_thread(&visit.caller, request).await?;
    brief::thread(&mut thread, visit.door);
    Ok(thread)
}

async fn update_thread(visit: Visit, request: UpdateThread) -> Result<ThreadContext> {
    visit.keep.update_thread(&visit.caller, request).await
}

async fn delete_thread(visit: Visit, request: DeleteThread) -> Result<Deleted> {
    visit.keep.delete_thread(&visit.caller, request).await
}
