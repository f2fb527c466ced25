//! Long tools as tasks, for clients that have the extension.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::FutureExt;
use rmcp::RoleServer;
use rmcp::model::CallToolResponse;
use rmcp::service::RequestContext;

use super::wire::{self, Envelope};
use crate::Result;
use crate::app::server::doors::endpoint::Endpoint;
use crate::base::json::Object;
use crate::base::progress;
use crate::mcp::tasks::{self, Started, protocol};
use crate::mcp::{Progress, TaskContext};

/// How long the call may take before it becomes a task, if it can be one: its client has to be able to
/// make one, and to read it with no `user_id`.
pub(super) fn patience(
    endpoint: &Endpoint,
    envelope: &Envelope,
    request: &RequestContext<RoleServer>,
) -> Option<Duration> {
    endpoint
        .about
        .task_after
        .filter(|_| protocol::takes_tasks(request) && envelope.visit.caller.writing(&None).is_ok())
}

/// An error says that no task could be made.
pub(super) async fn call(
    endpoint: &Endpoint,
    envelope: &Envelope,
    request: &RequestContext<RoleServer>,
    patience: Duration,
    work: impl Future<Output = Result<String>> + Send + 'static,
) -> Result<CallToolResponse> {
    let text = envelope.arguments();
    let arguments = Object::parse(&text).unwrap_or_default();
    let mut task = protocol::task_for(endpoint.about.name, &arguments.to_json(), request)?;
    task.user_id = arguments.string("user_id").filter(|user| !user.trim().is_empty());

    let (begun, client) = (Arc::new(OnceLock::<TaskContext>::new()), Progress::of(request));
    let known = begun.clone();
    let mut work = async move {
        let (known, client) = (&known, &client);
        let tell = |(done, total, what): progress::Step| async move {
            let (done, total) = (done as f64, total.map(|total| total as f64));
            match (known.get(), client) {
                (Some(task), _) => task.notify_progress(done, total, Some(what)).await,
                (None, Some(client)) => client.notify(done, total, Some(what)).await,
                (None, None) => {}
            }
        };
        progress::follow(work, tell).await
    }
    .boxed();
    // A call with a key must not begin before it is known to be the first.
    if !patience.is_zero()
        && task.idempotency_key.is_none()
        && let Ok(outcome) = tokio::time::timeout(patience, &mut work).await
    {
        return Ok(wire::result(outcome, wire::wrap).into());
    }
    let going_on = |task: TaskContext| {
        let task = begun.get_or_init(|| task).clone();
        let structured =
            |json: String| serde_json::from_str(&json).unwrap_or_else(|_| serde_json::json!({}));
        async move { Ok(wire::result(task.until_cancelled(work).await?, structured)) }.boxed()
    };
    let (visit, report) = (&envelope.visit, envelope.report.clone());
    let Started { task, own } =
        tasks::start(&visit.keep, &visit.caller, task, None, going_on).await?;
    if let Some((_, worker)) = own {
        // Until its result is stored it is a request in flight, which a stop waits for.
        tokio::spawn(worker.map(|_| drop(report)));
    }
    Ok(protocol::handle(&task))
}
