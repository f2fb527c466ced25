//! One tool as a task: its options, and one call of it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use rmcp::handler::server::tool::IntoCallToolResult;
use rmcp::model::{CallToolRequestParams, CallToolResponse, ClientCapabilities, InputResponses};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::progress::Progress;
use super::tasks::{self, Outcome, Started, Waiting, protocol};
use super::{SessionHost, TaskContext};
use crate::base::together::try_join_all;
use crate::records::tasks::CreateTask;
use crate::{RawJson, Result};

/// Before a tool is called again that has asked for nothing but that.
const RETRY: Duration = Duration::from_millis(250);

/// How a tool runs as a task.
#[derive(Debug, Clone, Copy, Default)]
#[must_use]
pub struct TaskOptions {
    ttl: Option<Duration>,
    lease: Option<Duration>,
    is_required: bool,
    asks_first: bool,
}

impl TaskOptions {
    /// How long a task lives from its start, with its result. The default is 24 hours.
    pub fn ttl(self, ttl: Duration) -> Self {
        Self { ttl: Some(ttl), ..self }
    }

    /// How soon a task fails when its process has died. The default is 30 seconds.
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease: Some(lease), ..self }
    }

    /// Refuses a client that does not have the extension, for a tool that no request could wait for.
    pub fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    /// For a tool that begins by returning an `InputRequiredResult`. Only the call that brings the answers
    /// becomes a task.
    pub fn after_input(self) -> Self {
        Self { asks_first: true, ..self }
    }

    pub(super) async fn call<S: ServerHandler + SessionHost>(
        self,
        server: &Arc<S>,
        call: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if self.is_required && !protocol::takes_tasks(&request) {
            let wanted = ClientCapabilities::builder().enable_tasks().build();
            return Err(ErrorData::missing_required_client_capability(wanted));
        }
        if self.asks_first && call.input_responses.is_none() {
            return server.call_tool(call, request).await;
        }
        self.as_task(server, call, &request)
            .boxed()
            .await
            .unwrap_or_else(IntoCallToolResult::into_call_tool_result)
    }

    /// The outer error says that the tool has not run.
    async fn as_task<S: ServerHandler + SessionHost>(
        self,
        server: &Arc<S>,
        call: CallToolRequestParams,
        request: &RequestContext<RoleServer>,
    ) -> Result<Result<CallToolResponse, ErrorData>> {
        let (keep, caller, takes_tasks) =
            (server.threadkeep(), &server.caller(request)?, protocol::takes_tasks(request));
        let arguments = RawJson::new(&call.arguments.clone().unwrap_or_default())?;
        let task = CreateTask {
            ttl: self.ttl,
            lease: self.lease,
            ..protocol::task_for(&call.name, &arguments, caller, request)?
        };
        let waiting = Waiting { keep, caller, request, may_return: task.idempotency_key.is_some() };
        if let Some(id) = waiting.resume(&call).await? {
            return Ok(waiting.response(id, None).await);
        }
        let mut own = request.clone();
        if takes_tasks {
            // Its request will have ended.
            own.meta.remove("progressToken");
        }
        let client = Progress::of(&own);
        let work = |task| run(server.clone(), call, own, task).boxed();
        let Started { task, own } = tasks::start(keep, caller, task, client, work).await?;
        match takes_tasks {
            true => Ok(Ok(protocol::handle(&task))),
            false => Ok(waiting.response(task.task_id, own.map(|(outcome, _)| outcome)).await),
        }
    }
}

/// A tool that returns its requests for input is called again with the answers, as its client would.
async fn run<S: ServerHandler>(
    server: Arc<S>,
    mut call: CallToolRequestParams,
    mut request: RequestContext<RoleServer>,
    task: TaskContext,
) -> Outcome {
    request.ct = task.token();
    request.client_capabilities().into_iter().for_each(|known| task.know_client(known));
    request.extensions.insert(task.clone());
    loop {
        let round = match server.call_tool(call.clone(), request.clone()).await? {
            CallToolResponse::Complete(result) => return Ok(result),
            CallToolResponse::InputRequired(round) => round,
            _ => return Err(ErrorData::internal_error("A task cannot end in another task.", None)),
        };
        let (keys, asks): (Vec<_>, Vec<_>) = round
            .input_requests
            .into_iter()
            .flatten()
            .map(|(key, asked)| (key, task.ask(asked)))
            .unzip();
        if keys.is_empty() {
            task.until_cancelled(tokio::time::sleep(RETRY)).await?;
        }
        call.input_responses =
            Some(keys.into_iter().zip(try_join_all(asks).await?).collect::<InputResponses>());
        call.request_state = round.request_state;
    }
}
