//! What anyone who may reach a task can do: read it, wait for it, answer it and ask it to stop.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::Instant;

use super::input::by_key;
use super::place::{Change, Place, Updated, contended};
use super::{Task, TaskId, TaskStatus};
use crate::base::time;
use crate::storage::backend::Backend;
use crate::storage::watch::Watch;
use crate::{Caller, RawJson, Result};

const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Reads a task.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct GetTask {
    /// The task.
    pub task_id: TaskId,
    /// Wait this long, but 60s at most, while it is working.
    #[serde(default, deserialize_with = "time::read_duration")]
    #[schemars(with = "Option<String>", extend("x-also" = "number"))]
    pub wait: Option<Duration>,
    /// With wait: wait instead for a later revision than this, or for its end.
    pub after_revision: Option<u64>,
    /// The user to act for.
    pub user_id: Option<String>,
}

impl GetTask {
    /// Reads this task as it is now.
    pub fn new(task_id: TaskId) -> Self {
        Self { task_id, wait: None, after_revision: None, user_id: None }
    }
}

/// Answers some of a task's `input_requests`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SendInput {
    /// The task.
    pub task_id: TaskId,
    /// The answers, under the keys of their requests. A key that is not open is passed over.
    pub input_responses: RawJson,
    /// The user to act for.
    pub user_id: Option<String>,
}

impl SendInput {
    /// Gives these answers.
    pub fn new(task_id: TaskId, input_responses: RawJson) -> Self {
        Self { task_id, input_responses, user_id: None }
    }
}

/// Asks a task's worker to stop.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CancelTask {
    /// The task.
    pub task_id: TaskId,
    /// The user to act for.
    pub user_id: Option<String>,
}

impl CancelTask {
    /// Asks this task's.
    pub fn new(task_id: TaskId) -> Self {
        Self { task_id, user_id: None }
    }
}

pub(crate) async fn get_task(keep: &Backend, caller: &Caller, request: GetTask) -> Result<Task> {
    let place = Place { keep, scope: caller.reading(&request.user_id)?, id: request.task_id };
    let end = Instant::now() + request.wait.unwrap_or_default().min(LONGEST_WAIT);
    let mut watch = request.wait.map(|_| Watch::new(keep, place.partition(), place.id.0));
    loop {
        let found = place.read(true).await?;
        let (state, left) = (&found.state, end.saturating_duration_since(Instant::now()));
        let is_news = match request.after_revision {
            Some(revision) => state.status.has_ended() || state.revision as u64 > revision,
            None => state.status != TaskStatus::Working,
        };
        // Nothing rings when a lease lapses.
        let lasts = state.deadline_millis.min(state.expires_millis) - keep.now().timestamp_millis();
        let rest = left.min(Duration::from_millis(lasts.max(0) as u64 + 5));
        let waited = match &mut watch {
            Some(watch) if !is_news && !left.is_zero() => watch.rest(rest).await,
            _ => false,
        };
        if !waited {
            return place.whole(found).await;
        }
    }
}

pub(crate) async fn send_input(
    keep: &Backend,
    caller: &Caller,
    request: SendInput,
) -> Result<Task> {
    let place = Place { keep, scope: caller.writing(&request.user_id)?, id: request.task_id };
    let responses = by_key("input_responses", &request.input_responses)?;
    let answering = place.update_input(Change::default(), "input_responses", |input| {
        input.answer(&responses);
        Ok(())
    });
    as_it_is(place, answering.await?).await
}

pub(crate) async fn cancel_task(
    keep: &Backend,
    caller: &Caller,
    request: CancelTask,
) -> Result<Task> {
    let place = Place { keep, scope: caller.writing(&request.user_id)?, id: request.task_id };
    as_it_is(place, place.update(&Change { cancel: true, ..Change::default() }).await?).await
}

/// To come after a task's end is no mistake of a client's.
async fn as_it_is(place: Place<'_>, updated: Updated) -> Result<Task> {
    match updated {
        Updated::Now(task) | Updated::Ended(task) => place.whole(task).await,
        Updated::Stale => Err(contended()),
    }
}
