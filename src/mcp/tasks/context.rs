//! What a tool that runs as a task hears and says.

use std::fmt;
use std::sync::{Arc, OnceLock};

use rmcp::ErrorData;
use rmcp::handler::server::common::FromContextPart;
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::model::{ClientCapabilities, InputRequest, InputRequests, InputResponses};
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::base::limits;
use crate::mcp::progress::Progress;
use crate::records::tasks::{Task, TaskId};
use crate::{Error, ErrorCode, Result};

/// The task that a tool runs as. It is a parameter of a tool that [`Replicated`](crate::mcp::Replicated) has
/// been given by name.
///
/// ```
/// # use threadkeep::mcp::TaskContext;
/// async fn build(task: TaskContext) -> threadkeep::Result<&'static str> {
///     task.set_status("Compiling");
///     task.until_cancelled(tokio::time::sleep(std::time::Duration::from_secs(600))).await?;
///     Ok("Built.")
/// }
/// ```
#[derive(Clone)]
pub struct TaskContext(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub id: TaskId,
    pub cancel: CancellationToken,
    /// What the worker has to tell the store.
    pub said: watch::Sender<Said>,
    pub responses: watch::Sender<InputResponses>,
    /// A client that waits in its request.
    pub client: Option<Progress>,
    capabilities: OnceLock<ClientCapabilities>,
}

#[derive(Clone, Default)]
pub(super) struct Said {
    pub message: Option<String>,
    pub requests: InputRequests,
    asked: u64,
}

/// Takes a request back when nobody waits for its answer any more.
struct Asking<'a>(&'a Shared, String);

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        self.0.said.send_modify(|said| drop(said.requests.remove(&self.1)));
    }
}

impl TaskContext {
    pub(super) fn new(id: TaskId, client: Option<Progress>) -> Self {
        let (cancel, said, responses, capabilities) = Default::default();
        Self(Arc::new(Shared { id, cancel, said, responses, client, capabilities }))
    }

    /// The task's id.
    pub fn task_id(&self) -> TaskId {
        self.0.id
    }

    /// Whether the tool should stop: someone has cancelled the task, or it is no longer this process's.
    /// The request's `ct` says the same. An error that the tool then returns ends the task as `cancelled`.
    pub fn is_cancelled(&self) -> bool {
        self.0.cancel.is_cancelled()
    }

    /// Runs `work`, but drops it and gives an error as soon as the tool should stop.
    pub async fn until_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let done = self.0.cancel.run_until_cancelled(work).await;
        done.ok_or_else(|| Error::new(ErrorCode::Conflict, "The task has been cancelled."))
    }

    /// Sets the task's `status_message`, which is cut at 4,096 bytes. It is stored in the background.
    pub fn set_status(&self, message: impl Into<String>) {
        let mut message = message.into();
        message.truncate(message.floor_char_boundary(limits::LINE_BYTES));
        self.0.said.send_modify(|said| said.message = Some(message));
    }

    /// Sets the status to the likes of `Indexing (3 of 10)`. A client that waits in its request is notified
    /// too, if it has asked. `progress` must grow each time.
    pub async fn notify_progress(&self, progress: f64, total: Option<f64>, message: Option<&str>) {
        let count =
            total.map_or_else(|| progress.to_string(), |total| format!("{progress} of {total}"));
        self.set_status(message.map(|message| format!("{message} ({count})")).unwrap_or(count));
        if let Some(client) = &self.0.client {
            client.notify(progress, total, message).await;
        }
    }

    /// Asks the client, and waits for its answer through any replica: an `ElicitResult` for an elicitation.
    /// Several may be asked at once. It is an error if the client has not declared that it can answer.
    pub async fn ask<T: DeserializeOwned>(&self, request: InputRequest) -> Result<T> {
        let can_answer = |client: &ClientCapabilities| match request {
            InputRequest::CreateMessage(_) => client.sampling.is_some(),
            InputRequest::ListRoots(_) => client.roots.is_some(),
            _ => client.elicitation.is_some(),
        };
        if !self.0.capabilities.get().is_none_or(can_answer) {
            return Err(Error::new(
                ErrorCode::Invalid,
                "The tool needs input of a kind that this client cannot give.",
            ));
        }
        let mut asking = Asking(&self.0, String::new());
        self.0.said.send_modify(|said| {
            said.asked += 1;
            asking.1 = format!("input-{}", said.asked);
            said.requests.insert(asking.1.clone(), request);
        });
        let mut responses = self.0.responses.subscribe();
        let answered = async {
            Some(
                responses.wait_for(|all| all.contains_key(&asking.1)).await.ok()?[&asking.1]
                    .clone(),
            )
        };
        serde_json::from_value(self.until_cancelled(answered).await?.unwrap_or_default()).map_err(
            |error| {
                Error::invalid(
                    "input_responses",
                    format!("has an answer of the wrong form: {error}"),
                )
            },
        )
    }

    pub(in crate::mcp) fn know_client(&self, capabilities: ClientCapabilities) {
        self.0.capabilities.get_or_init(|| capabilities);
    }

    pub(in crate::mcp) fn token(&self) -> CancellationToken {
        self.0.cancel.child_token()
    }

    /// Passes on what the store has of the task.
    pub(super) fn hear(&self, task: &Task) -> Result<()> {
        if task.cancel_requested {
            self.0.cancel.cancel();
        }
        let responses: InputResponses = task.input_responses.decode()?;
        // Replies may overtake each other, and answers are only ever added.
        self.0.responses.send_modify(|known| known.extend(responses));
        Ok(())
    }
}

impl<S> FromContextPart<ToolCallContext<'_, S>> for TaskContext {
    fn from_context_part(context: &mut ToolCallContext<'_, S>) -> Result<Self, ErrorData> {
        context.request_context.extensions.get().cloned().ok_or_else(|| {
            let name = &context.name;
            let message = format!("`{name}` takes a TaskContext, so it must be served by threadkeep::mcp::Replicated::new(server).task(\"{name}\").");
            ErrorData::internal_error(message, None)
        })
    }
}

impl fmt::Debug for TaskContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TaskContext").finish_non_exhaustive()
    }
}
