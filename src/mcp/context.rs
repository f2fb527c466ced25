//! One request's session: its state, its workspace and its client.

use std::convert::Infallible;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use futures_util::{TryStreamExt, stream};
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::task::JoinHandle;

use super::find::Found;
use super::progress::Progress;
use super::tasks::TaskContext;
use crate::base::error::excerpt;
use crate::base::retry;
use crate::base::together::join_all;
use crate::records::sessions::{DeleteState, GetState, SessionId, SetState};
use crate::records::workspace::{Artifact, DownloadArtifact, UploadArtifact};
use crate::{Caller, Error, ErrorCode, RawJson, Result, Threadkeep};

/// How often an update is tried while others keep changing its value.
const ATTEMPTS: u32 = 64;

/// The session of one tool call. All that it holds is in the store, so the next call may reach
/// another replica.
///
/// It is made for each request. Do not keep it in the server: it is one client's.
///
/// ```
/// # use threadkeep::mcp::SessionContext;
/// async fn index(session: SessionContext, files: Vec<String>) -> threadkeep::Result<u64> {
///     session.notify_progress(0.0, Some(1.0), Some("Indexing")).await;
///     session.write_json("index/files.json", &files).await?;
///     session.update_state("runs", |runs: Option<u64>| runs.unwrap_or(0) + 1).await
/// }
/// ```
#[derive(Clone)]
pub struct SessionContext(Arc<Inner>);

struct Inner {
    keep: Threadkeep,
    caller: Caller,
    found: Found,
    tool_name: String,
    progress: Option<Progress>,
    task: Option<TaskContext>,
    /// The cancelling of runs that were dropped.
    endings: Mutex<Vec<JoinHandle<()>>>,
}

impl SessionContext {
    pub(super) fn new(
        keep: Threadkeep,
        caller: Caller,
        found: Found,
        tool_name: String,
        request: &RequestContext<RoleServer>,
    ) -> Self {
        let (progress, task) = (Progress::of(request), request.extensions.get().cloned());
        let endings = Mutex::default();
        Self(Arc::new(Inner { keep, caller, found, tool_name, progress, task, endings }))
    }

    pub(super) fn await_later(&self, ending: JoinHandle<()>) {
        self.0.endings.lock().unwrap_or_else(PoisonError::into_inner).push(ending);
    }

    /// Waits until the runs that were dropped hold their threads no longer.
    pub(super) async fn settle(&self) {
        let endings =
            std::mem::take(&mut *self.0.endings.lock().unwrap_or_else(PoisonError::into_inner));
        join_all(endings).await;
    }

    /// The session's id, with which a client can go on from anywhere.
    pub fn session_id(&self) -> SessionId {
        self.0.found.id
    }

    /// Whether it began with this call. That of a transport session or a connection begins again,
    /// empty, after it has expired.
    pub fn is_new(&self) -> bool {
        self.0.found.is_new
    }

    /// Who is calling.
    pub fn caller(&self) -> &Caller {
        &self.0.caller
    }

    /// For all that has no method here, such as memories and large files.
    pub fn threadkeep(&self) -> &Threadkeep {
        &self.0.keep
    }

    pub(super) fn tool_name(&self) -> &str {
        &self.0.tool_name
    }

    /// Tells the client how far this call is, if it has asked. `progress` must grow each time. In a task
    /// it is [`TaskContext::notify_progress`].
    pub async fn notify_progress(&self, progress: f64, total: Option<f64>, message: Option<&str>) {
        if let Some(task) = &self.0.task {
            task.notify_progress(progress, total, message).await;
        } else if let Some(client) = &self.0.progress {
            client.notify(progress, total, message).await;
        }
    }

    /// Reads a value. `None` means only that it is not set: a value of another type, an ended session
    /// and an outage are errors.
    pub async fn get_typed_state<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        Ok(self.versioned(key).await?.map(|(value, _)| value))
    }

    /// Sets a value, of up to 1 MiB as JSON.
    pub async fn set_typed_state(
        &self,
        key: &str,
        value: &(impl Serialize + ?Sized),
    ) -> Result<()> {
        self.set(key, RawJson::new(value)?, None).await
    }

    /// Removes a value, and says whether there was one.
    pub async fn remove_state(&self, key: &str) -> Result<bool> {
        let removing =
            self.threadkeep().delete_state(self.caller(), DeleteState::new(self.session_id(), key));
        Ok(unless_absent("key", removing.await)?.is_some())
    }

    /// Replaces a value by what `update` makes of it, and returns that. No other write comes in between:
    /// if one did, `update` is called again, and after 64 times the error is `conflict`.
    pub async fn update_state<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        mut update: impl FnMut(Option<T>) -> T,
    ) -> Result<T> {
        for attempt in 0..ATTEMPTS {
            let (value, version) = self.versioned(key).await?.unzip();
            let value = update(value);
            match self.set(key, RawJson::new(&value)?, Some(version.unwrap_or(0))).await {
                Err(error) if error.code() == ErrorCode::Conflict => {}
                outcome => return outcome.map(|()| value),
            }
            retry::pause(2, attempt).await;
        }
        Err(Error::about(
            ErrorCode::Conflict,
            "key",
            "kept changing, and was not updated; try again",
        ))
    }

    async fn versioned<T: DeserializeOwned>(&self, key: &str) -> Result<Option<(T, u64)>> {
        let reading =
            self.threadkeep().get_state(self.caller(), GetState::new(self.session_id(), key));
        let found = unless_absent("key", reading.await)?;
        found
            .map(|found| Ok((decode("key", key, found.value.as_str().as_bytes())?, found.version)))
            .transpose()
    }

    async fn set(&self, key: &str, value: RawJson, expected_version: Option<u64>) -> Result<()> {
        let request = SetState { expected_version, ..SetState::new(self.session_id(), key, value) };
        self.threadkeep().set_state(self.caller(), request).await.map(drop)
    }

    /// Writes a file of the session's workspace, which needs object storage.
    pub async fn write_bytes(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Result<Artifact> {
        let (bytes, mut request) =
            (Bytes::from(bytes.into()), UploadArtifact::new(self.session_id(), name));
        request.size = Some(bytes.len() as u64);
        self.threadkeep()
            .upload_artifact(self.caller(), request, stream::iter([Ok::<_, Infallible>(bytes)]))
            .await
    }

    /// Reads a whole file into memory, or gives `None` if the session has none of this name.
    pub async fn read_bytes(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let finding = self
            .threadkeep()
            .download_artifact(self.caller(), DownloadArtifact::new(self.session_id(), name));
        let Some(found) = unless_absent("name", finding.await)? else { return Ok(None) };
        found.bytes(0..u64::MAX).await?.map_ok(Vec::from).try_concat().await.map(Some)
    }

    /// As [`Self::write_bytes`], with the value as JSON.
    pub async fn write_json(
        &self,
        name: &str,
        value: &(impl Serialize + ?Sized),
    ) -> Result<Artifact> {
        let json = serde_json::to_vec(value)
            .map_err(|error| Error::invalid("value", format!("is not JSON: {error}")))?;
        self.write_bytes(name, json).await
    }

    /// As [`Self::read_bytes`]. A file that is no `T` in JSON is an error.
    pub async fn read_json<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        self.read_bytes(name).await?.map(|json| decode("name", name, &json)).transpose()
    }
}

/// A session that has ended is `not_found` too, with another field.
fn unless_absent<T>(field: &str, outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.code() == ErrorCode::NotFound && error.field() == Some(field) => {
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

fn decode<T: DeserializeOwned>(field: &str, name: &str, json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|error| {
        let (name, wanted, why) =
            (excerpt(name), std::any::type_name::<T>(), excerpt(&error.to_string()));
        Error::invalid(field, format!("{name} holds no {wanted} ({why})"))
    })
}

impl fmt::Debug for SessionContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SessionContext")
            .field("tool_name", &self.0.tool_name)
            .finish_non_exhaustive()
    }
}
