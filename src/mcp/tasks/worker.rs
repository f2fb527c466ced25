//! Runs a tool call in this process while holding its task.

use std::time::Duration;

use futures_util::future::BoxFuture;
use rmcp::ErrorData;
use rmcp::model::{CallToolResult, InputRequests};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use tracing::Instrument;

use super::TaskContext;
use crate::base::retry;
use crate::mcp::progress::Progress;
use crate::records::tasks::{CreateTask, FinishTask, GetTask, ReportProgress, Task};
use crate::storage::leases::{is_lost, renewing};
use crate::{Caller, Error, ErrorCode, RawJson, Result, Threadkeep};

/// Between two reports, and before a read is tried again.
pub(super) const PAUSE: Duration = Duration::from_millis(100);
/// How long a result is offered to the store, and a create whose outcome is unknown is repeated.
const PATIENCE: Duration = Duration::from_secs(15);

pub(crate) type Outcome = Result<CallToolResult, ErrorData>;

pub(crate) struct Started {
    pub task: Task,
    /// If the work is this process's: its outcome, which comes before that is stored, and its worker.
    pub own: Option<(oneshot::Receiver<Outcome>, JoinHandle<()>)>,
}

/// Makes a task and begins its work, unless another call has done so under the same key.
pub(crate) async fn start(
    keep: &Threadkeep,
    caller: &Caller,
    mut request: CreateTask,
    client: Option<Progress>,
    work: impl FnOnce(TaskContext) -> BoxFuture<'static, Outcome>,
) -> Result<Started> {
    let token = uuid::Uuid::new_v4().to_string();
    request.token = Some(token.clone());
    request.idempotency_key.get_or_insert_with(|| uuid::Uuid::new_v4().to_string());
    let create = || keep.create_task(caller, request.clone());
    let made = match create().await {
        Err(error) if error.code() == ErrorCode::OutcomeUnknown => {
            insist(create).await.map_err(|_| {
                Error::new(
                    ErrorCode::Unavailable,
                    "The store did not answer, so the tool has not run. Try again.",
                )
            })?
        }
        made => made?,
    };
    let own = made.created.then(|| {
        let (task, (sender, outcome)) =
            (TaskContext::new(made.task.task_id, client), oneshot::channel());
        // Apart from its worker, so that neither a panic nor a long computation stops the renewals.
        let tool = tokio::spawn(work(task.clone()).in_current_span());
        let worker = Worker {
            keep: keep.clone(),
            caller: caller.clone(),
            token,
            lease: made.task.lease,
            task,
        };
        (outcome, tokio::spawn(worker.run(tool, sender).in_current_span()))
    });
    Ok(Started { task: made.task, own })
}

/// Whether the same call may succeed later.
fn is_passing(error: &Error) -> bool {
    matches!(
        error.code(),
        ErrorCode::Unavailable | ErrorCode::OutcomeUnknown | ErrorCode::StoreFull
    )
}

async fn insist<T, Call: Future<Output = Result<T>>>(call: impl Fn() -> Call) -> Result<T> {
    let (end, mut attempt) = (Instant::now() + PATIENCE, 0);
    loop {
        match call().await {
            Err(error) if is_passing(&error) && Instant::now() < end => {
                retry::pause(20, attempt).await
            }
            outcome => return outcome,
        }
        attempt += 1;
    }
}

struct Worker {
    keep: Threadkeep,
    caller: Caller,
    token: String,
    lease: Duration,
    task: TaskContext,
}

impl Worker {
    async fn run(self, tool: JoinHandle<Outcome>, waiting: oneshot::Sender<Outcome>) {
        let broken = |error: Error| Err(ErrorData::internal_error(error.to_string(), None));
        let outcome = tokio::select! {
            biased;
            done = tool => done.unwrap_or_else(|_| Err(ErrorData::internal_error("The tool panicked.", None))),
            error = self.report() => broken(error),
            error = self.listen() => broken(error),
        };
        let was_stopped = self.task.is_cancelled();
        // If the tool has not ended, its task is lost.
        self.task.0.cancel.cancel();
        let _ = waiting.send(outcome.clone());
        let stored = match self.finish(outcome, was_stopped).await {
            Err(error) if !is_lost(&error) => {
                let message = format!("The tool's result could not be stored. {error}");
                self.finish(Err(ErrorData::internal_error(message, None)), false).await
            }
            stored => stored,
        };
        if let Err(error) = stored {
            tracing::warn!(%error, "a task's outcome was not stored");
        }
    }

    /// Renews the lease, sooner if the tool has said something. It ends only with an error that lasts.
    async fn report(&self) -> Error {
        let (mut said, mut sent) = (self.task.0.said.subscribe(), InputRequests::new());
        said.mark_changed();
        loop {
            let _ = timeout(self.lease / 6, said.changed()).await;
            let now = said.borrow_and_update().clone();
            let mut report = ReportProgress::new(self.task.task_id(), &self.token);
            let renewal = report.clone();
            report.status_message = now.message;
            report.input_requests = (now.requests != sent).then(|| RawJson::encode(&now.requests));
            match self
                .keep
                .report_progress(&self.caller, report)
                .await
                .and_then(|task| self.task.hear(&task))
            {
                Ok(()) => sent = now.requests,
                Err(error) if !is_passing(&error) => return error,
                // A full store still takes a renewal alone.
                Err(_) => drop(self.keep.report_progress(&self.caller, renewal).await),
            }
            sleep(PAUSE.min(self.lease / 6)).await;
        }
    }

    /// Waits for input and for a cancel. It ends only if the task has.
    async fn listen(&self) -> Error {
        let mut revision = 0;
        loop {
            let (wait, after_revision) = (Some(Duration::MAX), Some(revision));
            let request = GetTask { wait, after_revision, ..GetTask::new(self.task.task_id()) };
            match self.keep.get_task(&self.caller, request).await {
                Ok(task) if task.status.has_ended() => {
                    return Error::new(
                        ErrorCode::Conflict,
                        task.status_message.unwrap_or_default(),
                    );
                }
                Ok(task) if task.revision > revision => match self.task.hear(&task) {
                    Ok(()) => revision = task.revision,
                    Err(error) => return error,
                },
                Err(error) if is_lost(&error) => return error,
                _ => sleep(PAUSE).await,
            }
        }
    }

    async fn finish(&self, outcome: Outcome, was_stopped: bool) -> Result<()> {
        let mut request = FinishTask::new(self.task.task_id(), &self.token);
        request.status_message = self.task.0.said.borrow().message.clone();
        match outcome {
            Ok(result) if !was_stopped || result.is_error != Some(true) => {
                request.result = Some(RawJson::new(&result)?)
            }
            Err(error) if !was_stopped => request.error = Some(RawJson::new(&error)?),
            _ => request.cancelled = true,
        }
        let Self { keep, caller, lease, .. } = self;
        let renew =
            || keep.report_progress(caller, ReportProgress::new(request.task_id, &self.token));
        renewing(*lease, renew, insist(|| keep.finish_task(caller, request.clone())))
            .await
            .map(drop)
    }
}
