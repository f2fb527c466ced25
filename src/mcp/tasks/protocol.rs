//! Tasks in the terms of MCP's extension `io.modelcontextprotocol/tasks`.

use rmcp::RoleServer;
use rmcp::model::{
    self, CallToolResponse, CallToolResult, CancelTaskParams, ContentBlock, CreateTaskResult,
    DetailedTask, GetTaskParams, GetTaskResult, TaskPayload, UpdateTaskParams,
};
use rmcp::service::RequestContext;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::hash::digest;
use crate::base::time::format_time;
use crate::records::tasks::{CancelTask, CreateTask, GetTask, SendInput, Task, TaskStatus};
use crate::{Caller, Error, ErrorCode, RawJson, Result, Threadkeep};

/// In a call's `_meta`. Nothing else marks a call that is sent again.
const KEY: &str = "threadkeep/idempotency_key";
const POLL_MILLIS: u64 = 500;

pub(crate) fn takes_tasks(request: &RequestContext<RoleServer>) -> bool {
    request.client_capabilities().is_some_and(|capabilities| capabilities.supports_tasks())
}

pub(crate) fn key_of(request: &RequestContext<RoleServer>) -> Result<Option<String>> {
    match request.meta.get(KEY) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(key)) => Ok(Some(key.clone())),
        Some(_) => Err(Error::invalid(KEY, "must be a string")),
    }
}

/// The task for a call. Its key cannot then be used with other arguments, or in another project.
pub(crate) fn task_for(
    tool: &str,
    arguments: &RawJson,
    caller: &Caller,
    request: &RequestContext<RoleServer>,
) -> Result<CreateTask> {
    let (idempotency_key, project) = (key_of(request)?, caller.project().unwrap_or_default());
    let mark = || hex::encode(digest::<16>(&[&arguments.canonical(), project.as_bytes()]));
    let metadata = idempotency_key
        .as_ref()
        .map(|_| RawJson::encode(&serde_json::json!({"call_digest": mark()})));
    Ok(CreateTask { name: Some(tool.into()), metadata, idempotency_key, ..CreateTask::default() })
}

fn heading(task: &Task) -> model::Task {
    let status = match task.status {
        TaskStatus::Working => model::TaskStatus::Working,
        TaskStatus::InputRequired => model::TaskStatus::InputRequired,
        TaskStatus::Completed => model::TaskStatus::Completed,
        TaskStatus::Failed => model::TaskStatus::Failed,
        TaskStatus::Cancelled => model::TaskStatus::Cancelled,
    };
    let (created, updated) = (format_time(task.created_at), format_time(task.updated_at));
    let mut heading = model::Task::new(task.task_id.to_string(), status, created, updated);
    heading.status_message = task.status_message.clone();
    heading.with_ttl_ms(task.ttl.as_millis() as u64).with_poll_interval_ms(POLL_MILLIS)
}

/// The reply to the call that has made a task.
pub(crate) fn handle(task: &Task) -> CallToolResponse {
    CreateTaskResult::new(heading(task)).into()
}

/// A worker that uses REST may have stored any JSON.
pub(super) fn part<T: DeserializeOwned>(field: &str, json: Option<&RawJson>) -> Result<T> {
    json.and_then(|json| json.decode().ok()).ok_or_else(|| {
        Error::new(
            ErrorCode::Conflict,
            format!("The task's {field} is not in MCP's form. Read it over REST."),
        )
    })
}

pub(crate) async fn get(
    keep: &Threadkeep,
    caller: &Caller,
    request: GetTaskParams,
) -> Result<GetTaskResult> {
    let mut task = keep.get_task(caller, GetTask::new(request.task_id.parse()?)).await?;
    if let Some(value) = task.result.as_mut().filter(|result| !result.is_object()) {
        *value =
            RawJson::encode(&CallToolResult::success(vec![ContentBlock::text(value.as_str())]));
    }
    let payload = match task.status {
        TaskStatus::Working => TaskPayload::Working,
        TaskStatus::InputRequired => TaskPayload::InputRequired {
            input_requests: part("input_requests", task.input_requests.as_ref())?,
        },
        TaskStatus::Completed => {
            TaskPayload::Completed { result: part("result", task.result.as_ref())? }
        }
        TaskStatus::Failed => TaskPayload::Failed { error: part("error", task.error.as_ref())? },
        TaskStatus::Cancelled => TaskPayload::Cancelled,
    };
    Ok(GetTaskResult::new(DetailedTask::new(heading(&task), payload)))
}

pub(crate) async fn update(
    keep: &Threadkeep,
    caller: &Caller,
    request: UpdateTaskParams,
) -> Result<()> {
    let input = SendInput::new(request.task_id.parse()?, RawJson::new(&request.input_responses)?);
    keep.send_input(caller, input).await.map(drop)
}

pub(crate) async fn cancel(
    keep: &Threadkeep,
    caller: &Caller,
    request: CancelTaskParams,
) -> Result<()> {
    keep.cancel_task(caller, CancelTask::new(request.task_id.parse()?)).await.map(drop)
}
