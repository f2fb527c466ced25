//! Long tools as tasks, for clients that have the extension.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use rmcp::model::CallToolResponse;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};

use super::wire::{self, Envelope};
use crate::Result;
use crate::app::server::doors::endpoint::Endpoint;
use crate::app::server::doors::visit::Visit;
use crate::base::json::Object;
use crate::base::progress;
use crate::base::together;
use crate::mcp::tasks::{self, Started, protocol};
use crate::mcp::{Progress, TaskContext};
use crate::records::sessions::peek_session;
use crate::records::threads::peek_thread;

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

/// The user whose records a call is about. Its result has to go when they are erased.
async fn owner(visit: &Visit, arguments: &Object<'_>) -> Result<Option<String>> {
    let named = arguments.string("user_id").filter(|user| !user.trim().is_empty());
    let (keep, scope) = (visit.keep.backend(), visit.caller.writing(&named)?);
    Ok(match (arguments.string("continuation_id"), arguments.string("session_id")) {
        (Some(id), _) => peek_thread(keep, scope, id.parse()?).await?.user_id,
        (_, Some(id)) => peek_session(keep, scope, id.parse()?).await?.user_id,
        _ => scope.user.map(String::from),
    })
}

/// An error says that a call with a key has not begun, since no task could be made.
pub(super) async fn call(
    endpoint: &Endpoint,
    envelope: &Envelope,
    request: &RequestContext<RoleServer>,
    patience: Duration,
    work: impl Future<Output = Result<String>> + Send + 'static,
) -> Result<CallToolResponse> {
    let text = envelope.arguments();
    let arguments = Object::parse(&text).unwrap_or_default();
    let mut task = protocol::task_for(
        endpoint.about.name,
        &arguments.to_json(),
        &envelope.visit.caller,
        request,
    )?;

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
    let (visit, report, mut work) = (&envelope.visit, envelope.report.clone(), Some(work));
    let going_on = |task: TaskContext| {
        let (task, work) = (begun.get_or_init(|| task).clone(), OptionFuture::from(work.take()));
        let structured =
            |json: String| serde_json::from_str(&json).unwrap_or_else(|_| serde_json::json!({}));
        let finishing = async move {
            task.until_cancelled(work)
                .await
                .ok()
                .flatten()
                .map(|done| wire::result(done, structured))
        };
        finishing
            .map(|result| {
                result.ok_or_else(|| ErrorData::internal_error("It was cancelled.", None))
            })
            .boxed()
    };
    let has_key = task.idempotency_key.is_some();
    let starting = async {
        task.user_id = owner(visit, &arguments).await?;
        tasks::start(&visit.keep, &visit.caller, task, None, going_on).await
    };
    let Started { task, own } = match (starting.await, work) {
        // The work may be half done, and can do without a task.
        (Err(_), Some(work)) if !has_key => return Ok(wire::result(work.await, wire::wrap).into()),
        (started, _) => started?,
    };
    if let Some((_, worker)) = own {
        // Until its result is stored it is a request in flight, which a stop waits for.
        together::spawn(worker.map(|_| drop(report)));
    }
    Ok(protocol::handle(&task))
}
