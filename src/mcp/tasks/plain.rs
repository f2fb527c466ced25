//! Stands in for a client that knows no tasks: its request waits for the result, and carries the input.

use std::time::Duration;

use futures_util::future::OptionFuture;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, InputRequest, InputRequests, InputRequiredResult,
    InputResponses, ServerRequest,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use tokio::sync::oneshot;

use super::Outcome;
use super::protocol::part;
use super::worker::PAUSE;
use crate::records::tasks::{CancelTask, GetTask, SendInput, TaskId, TaskStatus};
use crate::{Caller, Error, RawJson, Result, Threadkeep};

/// Starts the `requestState` of a call that has been asked for input. The task's id follows, which nobody
/// can guess and only its owner can use.
const STATE: &str = "threadkeep/task:";

pub(in crate::mcp) struct Waiting<'a> {
    pub keep: &'a Threadkeep,
    pub caller: &'a Caller,
    pub request: &'a RequestContext<RoleServer>,
    /// It has an idempotency key, so a call that breaks off may come again.
    pub may_return: bool,
}

impl Waiting<'_> {
    /// If the call brings a task's input: passes that on, and gives the task's id.
    pub async fn resume(&self, call: &CallToolRequestParams) -> Result<Option<TaskId>> {
        let Some(id) = call.request_state.as_deref().and_then(|state| state.strip_prefix(STATE))
        else {
            return Ok(None);
        };
        let id = id.parse()?;
        if self.keep.get_task(self.caller, GetTask::new(id)).await?.name.as_deref()
            != Some(&call.name)
        {
            return Err(Error::invalid("requestState", "is that of another tool"));
        }
        self.send(id, &call.input_responses.clone().unwrap_or_default()).await.map(|()| Some(id))
    }

    async fn send(&self, id: TaskId, responses: &InputResponses) -> Result<()> {
        self.keep
            .send_input(self.caller, SendInput::new(id, RawJson::new(responses)?))
            .await
            .map(drop)
    }

    /// `own` is there if the tool runs in this process. Its result then needs no store.
    pub async fn response(
        &self,
        id: TaskId,
        own: Option<oneshot::Receiver<Outcome>>,
    ) -> Result<CallToolResponse, ErrorData> {
        let is_own = own.is_some();
        let response = tokio::select! {
            biased;
            Some(Ok(outcome)) = OptionFuture::from(own) => return outcome.map(Into::into),
            () = self.request.ct.cancelled() => Err(cancelled()),
            response = self.follow(id, is_own) => response,
        };
        if response.is_err() && !self.may_return {
            let _ = self.keep.cancel_task(self.caller, CancelTask::new(id)).await;
        }
        response
    }

    async fn follow(&self, id: TaskId, is_own: bool) -> Result<CallToolResponse, ErrorData> {
        loop {
            let request = GetTask { wait: Some(Duration::MAX), ..GetTask::new(id) };
            let task = match self.keep.get_task(self.caller, request).await {
                Ok(task) if task.status != TaskStatus::Working => task,
                Err(error) if !is_own => return Err(error.into()),
                _ => {
                    tokio::time::sleep(PAUSE).await;
                    continue;
                }
            };
            let requests = match task.status {
                TaskStatus::Completed => {
                    return Ok(CallToolResponse::Complete(part("result", task.result.as_ref())?));
                }
                TaskStatus::Failed => return Err(part("error", task.error.as_ref())?),
                TaskStatus::Cancelled => return Err(cancelled()),
                _ => part("input_requests", task.input_requests.as_ref())?,
            };
            if self.request.protocol_version().is_some_and(|version| !version.has_initialize()) {
                return Ok(
                    InputRequiredResult::new(Some(requests), Some(format!("{STATE}{id}"))).into()
                );
            }
            self.send(id, &self.ask(requests).await?).await?;
        }
    }

    /// Before revision 2026-07-28, a server sends its requests itself.
    async fn ask(&self, requests: InputRequests) -> Result<InputResponses, ErrorData> {
        let failed = |why: String| {
            ErrorData::internal_error(
                format!("The tool needs input, and the client gave none: {why}"),
                None,
            )
        };
        let mut responses = InputResponses::new();
        for (key, request) in requests {
            let request = match request {
                InputRequest::CreateMessage(request) => {
                    ServerRequest::CreateMessageRequest(request)
                }
                InputRequest::Elicitation(request) => ServerRequest::ElicitRequest(request),
                InputRequest::ListRoots(request) => ServerRequest::ListRootsRequest(request),
                _ => return Err(failed("its revision has no such request".into())),
            };
            let response = self
                .request
                .peer
                .send_request(request)
                .await
                .map_err(|error| failed(error.to_string()))?;
            responses.insert(key, serde_json::json!(response));
        }
        Ok(responses)
    }
}

fn cancelled() -> ErrorData {
    ErrorData::internal_error("The call has been cancelled.", None)
}
