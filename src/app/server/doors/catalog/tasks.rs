//! The endpoints of tasks and notifications.

use axum::http::Method;

use crate::Result;
use crate::app::server::doors::endpoint::{About, Endpoint, Handler, Nature};
use crate::app::server::doors::events;
use crate::app::server::doors::visit::Visit;
use crate::records::notifications::Listen;
use crate::records::tasks::{GetTask, Task};

/// An event as it was published: any JSON value.
#[derive(schemars::JsonSchema)]
#[expect(dead_code, reason = "it is only described")]
struct Notification(serde_json::Value);

pub(super) fn endpoints() -> Vec<Endpoint> {
    vec![
        Endpoint::new(
            About::new(
                "create_task",
                Nature::Adds,
                "Create a task",
                "Record work that outlives its request. Do the work only if the reply says \
                 created: under an idempotency key, another worker may have it.",
            )
            .route(Method::POST, "/v1/tasks"),
            |visit: Visit, request| async move { visit.keep.create_task(&visit.caller, request).await },
        ),
        Endpoint::new(
            About::new(
                "list_tasks",
                Nature::Reads,
                "List tasks",
                "List tasks, the newest first and without their results.",
            )
            .route(Method::GET, "/v1/tasks"),
            |visit: Visit, request| async move { visit.keep.list_tasks(&visit.caller, request).await },
        ),
        Endpoint::new(
            About::new(
                "get_task",
                Nature::Reads,
                "Read a task",
                "Read a task, at once or when it has changed.",
            )
            .route(Method::GET, "/v1/tasks/{task_id}"),
            get_task,
        ),
        Endpoint::new(
            About::new(
                "report_progress",
                Nature::Adds,
                "Report a task's progress",
                "Renew a task's lease, and say how it stands or ask for input. The reply says \
                 whether to stop, and has the input so far.",
            )
            .route(Method::POST, "/v1/tasks/{task_id}/progress"),
            |visit: Visit, request| async move {
                visit.keep.report_progress(&visit.caller, request).await
            },
        ),
        Endpoint::new(
            About::new(
                "send_input",
                Nature::Adds,
                "Answer a task",
                "Answer some of a task's input_requests.",
            )
            .route(Method::POST, "/v1/tasks/{task_id}/input"),
            |visit: Visit, request| async move { visit.keep.send_input(&visit.caller, request).await },
        ),
        Endpoint::new(
            About::new(
                "cancel_task",
                Nature::Destroys,
                "Cancel a task",
                "Ask a task's worker to stop. Its status changes when the worker has.",
            )
            .route(Method::POST, "/v1/tasks/{task_id}/cancel"),
            |visit: Visit, request| async move { visit.keep.cancel_task(&visit.caller, request).await },
        ),
        Endpoint::new(
            About::new(
                "finish_task",
                Nature::Adds,
                "Finish a task",
                "End a task with a result, with an error or as cancelled.",
            )
            .route(Method::POST, "/v1/tasks/{task_id}/finish"),
            |visit: Visit, request| async move { visit.keep.finish_task(&visit.caller, request).await },
        ),
        Endpoint::new(
            About::new(
                "publish",
                Nature::Adds,
                "Publish an event",
                "Send an event to those who listen to its topic now, on any replica.",
            )
            .route(Method::POST, "/v1/notifications"),
            |visit: Visit, request| async move { visit.keep.publish(&visit.caller, request).await },
        ),
        Endpoint::with_handler::<Listen, Notification>(
            About::new(
                "listen",
                Nature::Reads,
                "Listen to a topic",
                "Hear a topic's events as server-sent events, from when the headers are sent. \
                 The stream ends if it may have missed one.",
            )
            .route(Method::GET, "/v1/notifications"),
            Handler::Raw(events::listen),
        ),
    ]
}

async fn get_task(visit: Visit, request: GetTask) -> Result<Task> {
    let _seat =
        request.wait.filter(|wait| !wait.is_zero()).map(|_| visit.sit_down()).transpose()?;
    visit.keep.get_task(&visit.caller, request).await
}
