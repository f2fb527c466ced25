//! The endpoints of threads.

use axum::http::Method;

use crate::app::server::doors::brief::{self, Brief};
use crate::app::server::doors::endpoint::{About, Endpoint, Nature};
use crate::app::server::doors::visit::Toolset::Threads;
use crate::app::server::doors::visit::Visit;
use crate::records::threads::{
    AddTurn, AddedTurns, BuildHistory, CompactThread, CreateThread, CreatedThread, DeleteThread,
    ForkThread, GetThread, History, ListThreads, ListedThread, ThreadContext, ThreadPage,
    UpdateThread, add_turn_within, get_transcript, history_within,
};
use crate::{Deleted, Page, Result};

const HOW: &str = "call get_thread with max_tokens to read it whole";

pub(super) fn endpoints() -> Vec<Endpoint> {
    vec![
        Endpoint::new(
            About::new(
                "create_thread",
                Nature::Adds,
                "Start a thread",
                "Start a thread: a stored conversation that any later call can \
                 continue. Use it when you have no continuation_id. Keep the continuation_id \
                 that it returns, and pass it to the other thread tools.",
            )
            .route(Method::POST, "/v1/threads")
            .tool(Threads),
            create_thread,
        ),
        Endpoint::new(
            About::new(
                "add_turn",
                Nature::Adds,
                "Add turns",
                "Record what was said in a thread: one turn by its role and content, \
                 or several in turns. When remaining_turns is 0, each new turn pushes out the \
                 oldest. To retry safely, repeat the call with the same idempotency_key.",
            )
            .route(Method::POST, "/v1/threads/{id}/turns")
            .tool(Threads),
            add_turn,
        ),
        Endpoint::new(
            About::new(
                "build_conversation_history",
                Nature::Reads,
                "Recall a conversation",
                "Recall a thread before you continue it. Returns its newest turns \
                 that fit max_tokens, oldest first, as messages that a model accepts as they \
                 are, with the files that the thread has named.",
            )
            .route(Method::GET, "/v1/threads/{id}/history")
            .tool(Threads),
            build_conversation_history,
        ),
        Endpoint::new(
            About::new(
                "get_thread",
                Nature::Reads,
                "Read a thread",
                "Read a thread's details and its turns exactly as stored, oldest \
                 first, a page at a time. If has_more is true, hint says how to go on. To catch \
                 up on the latest turns, use build_conversation_history.",
            )
            .route(Method::GET, "/v1/threads/{id}")
            .tool(Threads),
            get_thread,
        ),
        Endpoint::new(
            About::new(
                "get_transcript",
                Nature::Reads,
                "Read a transcript",
                "Read a thread's turns in one shape whatever their dialect, for showing them to \
                 people. It does not renew the thread.",
            )
            .route(Method::GET, "/v1/threads/{id}/transcript"),
            |visit: Visit, request| async move {
                get_transcript(visit.keep.backend(), &visit.caller, request).await
            },
        ),
        Endpoint::new(
            About::new(
                "list_threads",
                Nature::Reads,
                "List threads",
                "Find a thread when you do not have its continuation_id. Lists \
                 threads, most recently used first, each with a preview of its latest question.",
            )
            .route(Method::GET, "/v1/threads")
            .tool(Threads),
            list_threads,
        ),
        Endpoint::new(
            About::new(
                "fork_thread",
                Nature::Adds,
                "Fork a thread",
                "Copy a thread, whole or up to one turn, to try another direction. \
                 Returns the copy, with its own continuation_id. The original does not change.",
            )
            .route(Method::POST, "/v1/threads/{id}/fork")
            .task_after(2)
            .tool(Threads),
            fork_thread,
        ),
        Endpoint::new(
            About::new(
                "compact_thread",
                Nature::Overwrites,
                "Compact a thread",
                "Shorten a long thread's history: write a summary of its turns up to \
                 through_seq, including any earlier summary, and histories will show that in \
                 their place. The turns stay readable with get_thread.",
            )
            .route(Method::POST, "/v1/threads/{id}/compact")
            .tool(Threads),
            compact_thread,
        ),
        Endpoint::new(
            About::new(
                "update_thread",
                Nature::Destroys,
                "Change a thread",
                "Change a thread's title, metadata, project, time to live or cap. The body is \
                 a JSON merge patch: null removes a field or restores the server's default.",
            )
            .route(Method::PATCH, "/v1/threads/{id}"),
            update_thread,
        ),
        Endpoint::new(
            About::new(
                "update_turn",
                Nature::Destroys,
                "Change a turn",
                "Merge into a turn's metadata, such as a rating.",
            )
            .route(Method::PATCH, "/v1/threads/{id}/turns/{seq}"),
            |visit: Visit, request| async move { visit.keep.update_turn(&visit.caller, request).await },
        ),
        Endpoint::new(
            About::new(
                "delete_turn",
                Nature::Destroys,
                "Delete a turn",
                "Delete a turn for good, and a summary that covers it. still_in lists the \
                 forks that have a copy.",
            )
            .route(Method::DELETE, "/v1/threads/{id}/turns/{seq}"),
            |visit: Visit, request| async move { visit.keep.delete_turn(&visit.caller, request).await },
        ),
        Endpoint::new(
            About::new(
                "rewind_thread",
                Nature::Destroys,
                "Rewind a thread",
                "Delete all turns after to_seq, in one step.",
            )
            .route(Method::POST, "/v1/threads/{id}/rewind"),
            |visit: Visit, request| async move {
                visit.keep.rewind_thread(&visit.caller, request).await
            },
        ),
        Endpoint::new(
            About::new(
                "delete_thread",
                Nature::Destroys,
                "Delete a thread",
                "Delete a thread and all its turns for good. Unused threads expire \
                 by themselves, so use this only when asked to forget a conversation.",
            )
            .route(Method::DELETE, "/v1/threads/{id}")
            .tool(Threads),
            delete_thread,
        ),
    ]
}

async fn create_thread(visit: Visit, request: CreateThread) -> Result<Brief<CreatedThread>> {
    let created = visit.keep.create_thread(&visit.caller, request).await?;
    Ok(brief::record(&visit, &created, 1_200, HOW))
}

async fn add_turn(visit: Visit, request: AddTurn) -> Result<AddedTurns> {
    add_turn_within(visit.keep.backend(), &visit.caller, request, brief::limit(&visit)).await
}

async fn build_conversation_history(visit: Visit, request: BuildHistory) -> Result<History> {
    history_within(visit.keep.backend(), &visit.caller, request, brief::limit(&visit)).await
}

pub(in crate::app::server::doors) async fn get_thread(
    mut visit: Visit,
    mut request: GetThread,
) -> Result<Brief<ThreadPage>> {
    let _seat =
        request.wait.filter(|wait| !wait.is_zero()).map(|_| visit.sit_down()).transpose()?;
    visit.brief &= request.max_tokens.is_none();
    if visit.brief {
        request.max_tokens = Some(2_800);
    }
    let page = visit.keep.get_thread(&visit.caller, request).await?;
    Ok(brief::record(&visit, &page, 300, HOW))
}

async fn list_threads(visit: Visit, request: ListThreads) -> Result<Brief<Page<ListedThread>>> {
    let by_default = request.limit.is_none();
    let page = visit.keep.list_threads(&visit.caller, request).await?;
    Ok(brief::listing(&visit, page, by_default, HOW))
}

async fn fork_thread(visit: Visit, request: ForkThread) -> Result<Brief<CreatedThread>> {
    let created = visit.keep.fork_thread(&visit.caller, request).await?;
    Ok(brief::record(&visit, &created, 1_200, HOW))
}

async fn compact_thread(visit: Visit, request: CompactThread) -> Result<Brief<ThreadContext>> {
    let thread = visit.keep.compact_thread(&visit.caller, request).await?;
    Ok(brief::record(&visit, &thread, 1_200, HOW))
}

async fn update_thread(visit: Visit, request: UpdateThread) -> Result<ThreadContext> {
    visit.keep.update_thread(&visit.caller, request).await
}

async fn delete_thread(visit: Visit, request: DeleteThread) -> Result<Deleted> {
    visit.keep.delete_thread(&visit.caller, request).await
}
