//! What a task's worker does: report, ask for input, and finish.

use std::time::Duration;

use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::input::by_key;
use super::place::{Change, Place, Updated, contended};
use super::record::Outcome;
use super::results::object_name;
use super::{Task, TaskId, TaskStatus};
use crate::base::limits;
use crate::storage::backend::Backend;
use crate::storage::leases::renewing;
use crate::storage::store::codec;
use crate::{Caller, Error, ErrorCode, RawJson, Result};

/// Renews a task's lease, and may say how it stands.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ReportProgress {
    /// The task.
    pub task_id: TaskId,
    /// The worker's token.
    pub token: String,
    /// How it stands, for people.
    pub status_message: Option<String>,
    /// What the worker waits for, by key, in place of what it did. Keys that have their answers stay answered.
    pub input_requests: Option<RawJson>,
    /// The user to act for.
    pub user_id: Option<String>,
}

impl ReportProgress {
    /// Only renews the lease.
    pub fn new(task_id: TaskId, token: impl Into<String>) -> Self {
        Self {
            task_id,
            token: token.into(),
            status_message: None,
            input_requests: None,
            user_id: None,
        }
    }
}

/// Ends a task, with exactly one of `result`, `error` and `cancelled`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FinishTask {
    /// The task.
    pub task_id: TaskId,
    /// The worker's token.
    pub token: String,
    /// It has completed with this: any JSON value, such as a tool's result.
    #[serde(default, deserialize_with = "even_null")]
    #[schemars(extend("x-also" = "any", "x-clearable" = true, "x-may-be-empty" = true))]
    pub result: Option<RawJson>,
    /// It has failed with this JSON-RPC error, which has a code and a message.
    pub error: Option<RawJson>,
    /// It has stopped without either.
    #[serde(default)]
    pub cancelled: bool,
    /// How it stands, for people.
    pub status_message: Option<String>,
    /// The user to act for.
    pub user_id: Option<String>,
}

impl FinishTask {
    /// Set one of the three outcomes on it.
    pub fn new(task_id: TaskId, token: impl Into<String>) -> Self {
        let (result, error, status_message, user_id) = Default::default();
        Self {
            task_id,
            token: token.into(),
            result,
            error,
            cancelled: false,
            status_message,
            user_id,
        }
    }
}

fn even_null<'de, D: Deserializer<'de>>(from: D) -> Result<Option<RawJson>, D::Error> {
    RawJson::deserialize(from).map(Some)
}

fn by_worker<'a>(token: &'a str, message: Option<&str>) -> Result<Change<'a>> {
    limits::check_size("status_message", message, limits::LINE_BYTES)?;
    let fields = message.map(|message| ("message", codec::pack(message).into()));
    Ok(Change { token: Some(token), fields: fields.into_iter().collect(), ..Change::default() })
}

fn has_ended(status: TaskStatus) -> Error {
    let problem = format!("is of a task that has ended, with the status {}", <&str>::from(status));
    Error::about(ErrorCode::Conflict, "task_id", problem)
}

fn held(updated: Updated) -> Result<Task> {
    match updated {
        Updated::Now(task) => Ok(task.into()),
        Updated::Ended(task) => Err(has_ended(task.state.status)),
        Updated::Stale => Err(contended()),
    }
}

pub(crate) async fn report_progress(
    keep: &Backend,
    caller: &Caller,
    request: ReportProgress,
) -> Result<Task> {
    let place = Place { keep, scope: caller.writing(&request.user_id)?, id: request.task_id };
    let change = by_worker(&request.token, request.status_message.as_deref())?;
    let Some(requests) = &request.input_requests else { return held(place.update(&change).await?) };
    let requests = by_key("input_requests", requests)?;
    held(place.update_input(change, "input_requests", |input| input.ask(&requests)).await?)
}

pub(crate) async fn finish_task(
    keep: &Backend,
    caller: &Caller,
    mut request: FinishTask,
) -> Result<Task> {
    // Some clients write null for each field that they leave out.
    let has_other = request.error.is_some() || request.cancelled;
    request.result.take_if(|result| has_other && result.as_str() == "null");
    let place = Place { keep, scope: caller.writing(&request.user_id)?, id: request.task_id };
    let mut change = by_worker(&request.token, request.status_message.as_deref())?;
    let (status, outcome) = outcome(keep, &request)?;
    if let (Outcome::Object(name), Some(result)) = (&outcome, &request.result) {
        spill(place, &request.token, name, result).boxed().await?;
    }
    change.status = Some(status);
    change.fields.push(("outcome", codec::pack_json(&outcome).into()));
    let task = match place.update(&change).await {
        Ok(Updated::Ended(task)) if task.outcome.as_ref() == Some(&outcome) => task.into(),
        // The task has gone while its object was written, and its job may have too.
        Err(error)
            if error.code() == ErrorCode::NotFound && matches!(outcome, Outcome::Object(_)) =>
        {
            return place.remove_objects().await.and(Err(error));
        }
        updated => held(updated?)?,
    };
    Ok(Task { result: request.result, ..task })
}

fn outcome(keep: &Backend, request: &FinishTask) -> Result<(TaskStatus, Outcome)> {
    #[derive(Deserialize)]
    #[expect(dead_code, reason = "only its shape is checked")]
    struct RpcError {
        code: i32,
        message: String,
    }
    match (&request.result, &request.error, request.cancelled) {
        (Some(result), None, false) if result.as_str().len() <= limits::VALUE_BYTES => {
            Ok((TaskStatus::Completed, Outcome::Result(result.clone())))
        }
        (Some(_), None, false) if !keep.has_objects() => {
            let problem = "is larger than 1 MiB, which needs object storage; shorten it, or set --objects-url";
            Err(Error::too_large("result", problem))
        }
        (Some(result), None, false) => {
            limits::check_size("result", Some(result.as_str()), limits::BODY_BYTES)?;
            Ok((TaskStatus::Completed, Outcome::Object(object_name(result))))
        }
        (None, Some(error), false) if error.is_object() && error.decode::<RpcError>().is_ok() => {
            limits::check_size("error", Some(error.as_str()), limits::NOTE_BYTES)?;
            Ok((TaskStatus::Failed, Outcome::Error(error.clone())))
        }
        (None, Some(_), false) => Err(Error::invalid(
            "error",
            r#"must be a JSON-RPC error, such as {"code":-32603,"message":"It broke."}"#,
        )),
        (None, None, true) => Ok((TaskStatus::Cancelled, Outcome::Cancelled)),
        _ => Err(Error::invalid(
            "result",
            "or else `error` or `cancelled` must be given, and only one of them",
        )),
    }
}

/// Writes a result's object, once the job that removes it is queued. A task that has ended needs none.
async fn spill(place: Place<'_>, token: &str, name: &str, result: &RawJson) -> Result<()> {
    let intent = Change { token: Some(token), spills: true, ..Change::default() };
    // No caller can see what these change.
    let announce = || crate::base::effects::aside(place.update(&intent));
    let Updated::Now(task) = announce().await? else { return Ok(()) };
    let lease = Duration::from_millis(task.state.lease_millis as u64);
    renewing(lease, announce, place.write_result(name, result)).await
}
