//! The endpoints of sessions.

use axum::http::Method;

use crate::app::repo::Closed;
use crate::app::server::doors::brief::{self, Brief};
use crate::app::server::doors::endpoint::{About, Endpoint, Nature};
use crate::app::server::doors::visit::Toolset::{Docs, Sessions};
use crate::app::server::doors::visit::Visit;
use crate::records::sessions::{
    CloseSession, DeleteState, Event, GetSession, GetState, ListEvents, ListSessions,
    LogDelegation, LogToolCall, Logged, Session, SetState, StartSession, StartedSession,
    StateValue, SummarizeSession, Summary,
};
use crate::{Deleted, Page, Result};

const STATE: &str = "/v1/sessions/{id}/state/{*key}";
/// The share of each of a session's fields in a tool's reply.
const SHARE: usize = 700;
const HOW: &str = "call get_session with whole set to read it all";
const HOW_STATE: &str = "call get_state with whole set to read it all";

pub(super) fn endpoints() -> Vec<Endpoint> {
    vec![
        Endpoint::new(
            About::new(
                "start_session",
                Nature::Adds,
                "Start a session",
                "Start a session for work of several steps, which any later call can pick up. \
                 Keep the session_id that it returns, for state, artifacts, logs and a summary.",
            )
            .route(Method::POST, "/v1/sessions")
            .tool(Sessions),
            start_session,
        ),
        Endpoint::new(
            About::new(
                "get_session",
                Nature::Reads,
                "Read a session",
                "Read a session: whether it is active or how it ended, what it was started \
                 with, and its summary.",
            )
            .route(Method::GET, "/v1/sessions/{id}")
            .tool(Sessions)
            .with_whole(),
            get_session,
        ),
        Endpoint::new(
            About::new(
                "list_sessions",
                Nature::Reads,
                "List sessions",
                "Find a session when you do not have its session_id. Lists sessions, newest \
                 first.",
            )
            .route(Method::GET, "/v1/sessions")
            .tool(Sessions),
            list_sessions,
        ),
        Endpoint::new(
            About::new(
                "close_session",
                Nature::Destroys,
                "Close a session",
                "End a session when its work is done. Its state and artifacts are deleted for \
                 good; its summary, logs and written docs stay.",
            )
            .route(Method::POST, "/v1/sessions/{id}/close")
            .tool(Sessions)
            .tool(Docs),
            close_session,
        ),
        Endpoint::new(
            About::new(
                "set_state",
                Nature::Overwrites,
                "Set a value",
                "Keep a small JSON value in an active session. To change one that others may \
                 also change, pass the version that you read as expected_version.",
            )
            .route(Method::PUT, STATE)
            .tool(Sessions),
            set_state,
        ),
        Endpoint::new(
            About::new(
                "get_state",
                Nature::Reads,
                "Read a value",
                "Read a value that set_state kept, with its version.",
            )
            .route(Method::GET, STATE)
            .tool(Sessions)
            .with_whole(),
            get_state,
        ),
        Endpoint::new(
            About::new(
                "list_state",
                Nature::Reads,
                "List keys",
                "List the keys of a session's state, with their versions.",
            )
            .route(Method::GET, "/v1/sessions/{id}/state"),
            |visit: Visit, request| async move { visit.keep.list_state(&visit.caller, request).await },
        ),
        Endpoint::new(
            About::new(
                "delete_state",
                Nature::Destroys,
                "Delete a value",
                "Delete one value of an active session's state.",
            )
            .route(Method::DELETE, STATE),
            delete_state,
        ),
        Endpoint::new(
            About::new(
                "summarize_session",
                Nature::Overwrites,
                "Write or read a summary",
                "Leave notes for whoever continues this work. They replace any earlier summary \
                 and outlast the session. With none of topics, decisions, next_steps and \
                 key_files, it reads the summary.",
            )
            .route(Method::PUT, "/v1/sessions/{id}/summary")
            .tool(Sessions)
            .with_whole(),
            summarize_session,
        ),
        Endpoint::new(
            About::new(
                "get_summary",
                Nature::Reads,
                "Read a summary",
                "Read a session's summary, also after its end.",
            )
            .route(Method::GET, "/v1/sessions/{id}/summary"),
            get_summary,
        ),
        Endpoint::new(
            About::new(
                "log_tool_call",
                Nature::Adds,
                "Log a tool call",
                "Record in a session's log that a tool was called, and how that went.",
            )
            .route(Method::POST, "/v1/sessions/{id}/tool-calls")
            .tool(Sessions),
            log_tool_call,
        ),
        Endpoint::new(
            About::new(
                "log_delegation",
                Nature::Adds,
                "Log a delegation",
                "Record in a session's log that work was handed to another session, and how \
                 that went.",
            )
            .route(Method::POST, "/v1/sessions/{id}/delegations")
            .tool(Sessions),
            log_delegation,
        ),
        Endpoint::new(
            About::new(
                "list_events",
                Nature::Reads,
                "Read a session's log",
                "Read the tool calls and delegations of a session, oldest first.",
            )
            .route(Method::GET, "/v1/sessions/{id}/events"),
            list_events,
        ),
    ]
}

async fn start_session(visit: Visit, request: StartSession) -> Result<Brief<StartedSession>> {
    let started = visit.keep.start_session(&visit.caller, request).await?;
    Ok(brief::record(&visit, &started, SHARE, HOW))
}

async fn get_session(visit: Visit, request: GetSession) -> Result<Brief<Session>> {
    let session = visit.keep.get_session(&visit.caller, request).await?;
    Ok(brief::record(&visit, &session, SHARE, HOW))
}

async fn list_sessions(visit: Visit, request: ListSessions) -> Result<Brief<Page<Session>>> {
    let by_default = request.limit.is_none();
    let page = visit.keep.list_sessions(&visit.caller, request).await?;
    Ok(brief::listing(&visit, page, by_default, HOW))
}

async fn close_session(visit: Visit, request: CloseSession) -> Result<Brief<Closed>> {
    let session = visit.host().close_session(request).await?;
    Ok(brief::record(&visit, &session, SHARE, HOW))
}

async fn set_state(visit: Visit, request: SetState) -> Result<Brief<StateValue>> {
    let value = visit.keep.set_state(&visit.caller, request).await?;
    Ok(brief::record(&visit, &value, SHARE, HOW_STATE))
}

async fn get_state(visit: Visit, request: GetState) -> Result<Brief<StateValue>> {
    let value = visit.keep.get_state(&visit.caller, request).await?;
    Ok(brief::record(&visit, &value, 4_000, HOW_STATE))
}

async fn delete_state(visit: Visit, request: DeleteState) -> Result<Deleted> {
    visit.keep.delete_state(&visit.caller, request).await
}

async fn summarize_session(visit: Visit, request: SummarizeSession) -> Result<Brief<Summary>> {
    let summary = visit.keep.summarize_session(&visit.caller, request).await?;
    Ok(brief::record(&visit, &summary, 900, HOW))
}

async fn get_summary(visit: Visit, request: GetSession) -> Result<Summary> {
    visit.keep.get_session(&visit.caller, request).await?.into_summary()
}

async fn log_tool_call(visit: Visit, request: LogToolCall) -> Result<Logged> {
    visit.keep.log_tool_call(&visit.caller, request).await
}

async fn log_delegation(visit: Visit, request: LogDelegation) -> Result<Logged> {
    visit.keep.log_delegation(&visit.caller, request).await
}

async fn list_events(visit: Visit, request: ListEvents) -> Result<Page<Event>> {
    visit.keep.list_events(&visit.caller, request).await
}
