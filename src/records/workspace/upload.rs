//! Writing an artifact: record the intent, write the object, and then move the pointer.

use std::pin::pin;
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::Instant;

use super::Artifact;
use super::artifact::Pointer;
use super::location::{self, Subject};
use super::measure::{Measured, Meter};
use super::sweep::{self, Parts};
use crate::base::together;
use crate::records::sessions::{Place, SessionId, accepted};
use crate::storage::backend::Backend;
use crate::storage::jobs::LEASE_MILLIS;
use crate::storage::objects::Objects;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Answer, Call, Fault, Script, Word, script};
use crate::{Caller, Error, ErrorCode, Result};

static BEGIN: LazyLock<Script> = script!("begin", Grows, "storage/operation": "replay", "records/sessions": "session" "versions", "records/workspace": "artifact" "begin");
static HOLD: LazyLock<Script> = script!("hold", Maintains, "records/sessions": "session", "records/workspace": "artifact" "hold");
static COMMIT: LazyLock<Script> = script!(
    "commit", Grows, "storage/operation": "replay", "records/sessions": "session" "writing" "versions", "records/workspace": "artifact" "commit"
);
static ABANDON: LazyLock<Script> = script!("abandon", Maintains, "records/sessions": "session", "records/workspace": "artifact" "abandon");

const HOLD_EVERY: Duration = Duration::from_secs(1);
/// An upload stops if it has not been held for this long. Past its lease, its job may have run, and
/// nothing would remove an object that was finished after that.
const UNHELD: Duration = Duration::from_millis(LEASE_MILLIS as u64 * 7 / 10);

/// Writes an artifact from a stream of bytes.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct UploadArtifact {
    /// The session.
    pub session_id: SessionId,
    /// The artifact's name, which may hold `/`.
    pub name: String,
    /// Write it only if this is still its version; 0 if it must not exist.
    pub expected_version: Option<u64>,
    /// Write it only if it exists.
    #[serde(skip)]
    pub must_exist: bool,
    /// Refuse it unless its SHA-256, in hex, is this.
    pub sha256: Option<String>,
    /// Its length, if that is known, so that too large a one is refused before it is read.
    #[serde(skip)]
    pub size: Option<u64>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

impl UploadArtifact {
    /// Writes `name` whatever its version.
    pub fn new(session_id: SessionId, name: impl Into<String>) -> Self {
        Self {
            session_id,
            name: name.into(),
            expected_version: None,
            must_exist: false,
            sha256: None,
            size: None,
            user_id: None,
            idempotency_key: None,
        }
    }

    /// As `unexpected` in the sessions' `lua/versions.lua` takes it.
    fn condition(&self) -> String {
        let any = if self.must_exist { "*" } else { "" };
        self.expected_version.map_or_else(|| any.to_owned(), |version| version.to_string())
    }

    fn operation(&self, content: Option<&Measured>) -> Result<Operation> {
        let fingerprint = Fingerprint::of("upload")
            .text("name", Some(&self.name))
            .text("condition", Some(self.condition()))
            .text("sha256", content.map(|content| hex::encode(content.sha256)));
        Operation::new(self.idempotency_key.as_deref(), fingerprint)
    }
}

pub(crate) async fn upload_artifact<E: std::fmt::Display>(
    keep: &Backend,
    caller: &Caller,
    request: UploadArtifact,
    body: impl Stream<Item = Result<Bytes, E>>,
) -> Result<Artifact> {
    let place = Place { keep, scope: caller.writing(&request.user_id)?, id: request.session_id };
    location::check_name(&request.name)?;
    let is_checksum =
        |text: &String| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    if !request.sha256.as_ref().is_none_or(is_checksum) {
        return Err(Error::invalid("sha256", "must be 64 hex digits"));
    }
    let objects = keep.objects().await?;
    let upload = Upload::begin(place, objects, &request).await?;
    let body = body.map(|chunk| {
        chunk.map_err(|error| {
            Error::invalid("content", format!("did not arrive whole ({error}); send it again"))
        })
    });
    let outcome = match upload.send(body).await {
        Ok(content) => upload.commit(content).await,
        Err(error) => Err(error),
    };
    match &outcome {
        Ok((_, true)) => {}
        _ if upload.is_repeat() => {}
        Err(error) => upload.abandon(error.code() != ErrorCode::OutcomeUnknown).await,
        Ok(_) => upload.abandon(false).await,
    }
    outcome.map(|(artifact, _)| artifact)
}

struct Upload<'a> {
    place: Place<'a>,
    objects: &'a Objects,
    request: &'a UploadArtifact,
    /// `Subject::NONE` for a repeat, whose bytes are only measured.
    subject: Subject,
    hold_every: Duration,
    /// The bytes that the workspace had room for at the start.
    room: u64,
    /// What a cloud needs to abort it, once there is such a thing.
    parts: OnceLock<Bytes>,
}

impl<'a> Upload<'a> {
    async fn begin(
        place: Place<'a>,
        objects: &'a Objects,
        request: &'a UploadArtifact,
    ) -> Result<Self> {
        let call = conditions(place, request, place.call(&BEGIN, Some(&request.operation(None)?)));
        let call = call.number(LEASE_MILLIS).arg(uuid::Uuid::new_v4().as_bytes()[..6].to_vec());
        let answer = place.keep.store().run(&call.replicated()).await?;
        let (subject, room, ttl) = if answer.word == Word::Known {
            (Subject::NONE, u64::MAX, u64::MAX)
        } else {
            let mut values = admitted(place, answer)?.values;
            (Subject::from_bytes(&values.bytes()?)?, values.count()?, values.count()?)
        };
        let hold_every = Duration::from_millis(ttl / 3).clamp(HOLD_EVERY / 20, HOLD_EVERY);
        Ok(Self { place, objects, request, subject, hold_every, room, parts: OnceLock::new() })
    }

    fn is_repeat(&self) -> bool {
        self.subject == Subject::NONE
    }

    fn check_size(&self, size: u64) -> Result<()> {
        let most = self.place.keep.policy().max_artifact_bytes;
        if size > most {
            let problem = format!(
                "is larger than the {most} bytes that --max-artifact-bytes allows; split it"
            );
            return Err(Error::too_large("content", problem));
        }
        if size > self.room { Err(workspace_full(self.place)) } else { Ok(()) }
    }

    async fn send(&self, body: impl Stream<Item = Result<Bytes>>) -> Result<Measured> {
        self.check_size(self.request.size.unwrap_or(0))?;
        let path = self.subject.object(self.place.scope.tenant, &self.request.name)?;
        let mut meter = Meter::default();
        {
            let metered = pin!(body.map(|chunk| {
                let chunk = chunk?;
                meter.add(&chunk);
                self.check_size(meter.size).map(|()| chunk)
            }));
            let record = |id| {
                self.parts.get_or_init(|| Parts { path: path.to_string(), id }.encode());
                self.hold()
            };
            if self.is_repeat() {
                metered.try_for_each(|_| std::future::ready(Ok(()))).await?;
            } else {
                tokio::select! {
                    written = self.objects.write(self.place.scope.tenant, &path, self.request.size, metered, record) => written?,
                    refusal = self.keep_holding() => return Err(refusal),
                }
            }
        }
        let content = meter.finish();
        let sha256 = hex::encode(content.sha256);
        if self.request.sha256.as_ref().is_some_and(|given| !given.eq_ignore_ascii_case(&sha256)) {
            return Err(Error::invalid(
                "sha256",
                format!("is not that of the bytes that arrived, {sha256}; send them again"),
            ));
        }
        Ok(content)
    }

    async fn hold(&self) -> Result<()> {
        let call = self.place.call(&HOLD, None).arg(self.subject.0.to_vec()).number(LEASE_MILLIS);
        let call = call.arg(self.parts.get().cloned().unwrap_or_default()).replicated();
        admitted(self.place, self.place.keep.store().run(&call).await?).map(drop)
    }

    /// Ends if the session has, or the store has been out of reach for too long.
    async fn keep_holding(&self) -> Error {
        let mut held = Instant::now();
        loop {
            tokio::time::sleep(self.hold_every).await;
            let asked = Instant::now();
            match tokio::time::timeout_at(held + UNHELD, self.hold()).await {
                Ok(Ok(())) => held = asked,
                Ok(Err(error)) if error.code() != ErrorCode::Unavailable => return error,
                _ if held.elapsed() >= UNHELD => {
                    return Fault::Unreachable("it did not answer during the upload".into()).into();
                }
                _ => {}
            }
        }
    }

    /// Also says whether the name now points at this upload's object, and not at an earlier try's.
    async fn commit(&self, content: Measured) -> Result<(Artifact, bool)> {
        let (place, name) = (self.place, &self.request.name);
        let millis = place.keep.now().timestamp_millis();
        let ours = Pointer { version: 0, subject: self.subject, content, millis };
        let arguments = |call| {
            conditions(place, self.request, call)
                .arg(self.subject.0.to_vec())
                .number(content.size)
                .arg(ours.rest())
        };
        let answer =
            place.write(&COMMIT, &self.request.operation(Some(&content))?, arguments).await?;
        let mut values = admitted(place, answer)?.values;
        let version = values.count()?;
        match values
            .optional()?
            .map(Pointer::decode)
            .transpose()?
            .filter(|now| now.version == version)
        {
            Some(now) => Ok((
                now.locate(place, self.objects, name, true).await?,
                now.subject == self.subject,
            )),
            None => Ok((Pointer { version, ..ours }.describe(place, name), false)),
        }
    }

    /// Has a job discard the object, since the one from `begin` may have run too early. Where the
    /// store is out of reach, an object that is `unpointed` for certain is discarded here, and for
    /// any other the store is asked again until it answers.
    async fn abandon(&self, unpointed: bool) {
        let call = self.place.call(&ABANDON, None).arg(self.request.name.clone());
        let call =
            call.arg(self.subject.0.to_vec()).arg(self.parts.get().cloned().unwrap_or_default());
        if self.place.keep.store().run(&call).await.is_ok() {
            return;
        }
        let (tenant, parts) =
            (self.place.scope.tenant, self.parts.get().cloned().unwrap_or_default());
        if unpointed && sweep::discard(self.objects, tenant, self.subject, &parts).await.is_ok() {
            return;
        }
        let keep = self.place.keep.clone();
        together::spawn(async move {
            let give_up = Instant::now() + Duration::from_secs(3_600);
            while keep.store().run(&call).await.is_err() && Instant::now() < give_up {
                tokio::time::sleep(Duration::from_secs(2)).await;
            }
        });
    }
}

/// The arguments that `begin` and `commit` both start with.
fn conditions(place: Place<'_>, request: &UploadArtifact, call: Call) -> Call {
    let policy = place.keep.policy();
    let call = call.arg(request.name.clone()).arg(request.condition());
    call.number(policy.max_artifacts).number(policy.max_workspace_bytes)
}

fn workspace_full(place: Place<'_>) -> Error {
    let most = place.keep.policy().max_workspace_bytes;
    let problem = format!(
        "takes the workspace past the {most} bytes that --max-workspace-bytes allows; delete artifacts"
    );
    Error::too_large("content", problem)
}

fn admitted(place: Place<'_>, answer: Answer) -> Result<Answer> {
    match answer.word {
        Word::Full => Err(workspace_full(place)),
        Word::Crowded => {
            let most = place.keep.policy().max_artifacts;
            Err(Error::too_large(
                "name",
                format!(
                    "would be one more than the {most} that --max-artifacts allows; delete artifacts"
                ),
            ))
        }
        Word::Lost => Err(Error::unchanged(
            ErrorCode::Conflict,
            "The upload stalled, or its session ended meanwhile.",
            "send it again",
        )),
        _ => accepted(answer),
    }
}
