//! Reading an artifact's bytes.

use std::ops::Range;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use schemars::JsonSchema;
use serde::Deserialize;

use super::artifact::{Pointer, absent};
use super::{Artifact, location};
use crate::records::sessions::{Place, SessionId};
use crate::storage::backend::Backend;
use crate::storage::store::{Reader, reader};
use crate::{Caller, Error, ErrorCode, Result};

static FIND: Reader = reader!("find", "records/sessions": "session", "records/workspace": "find");

/// Finds an artifact, to read its bytes.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DownloadArtifact {
    /// The session.
    pub session_id: SessionId,
    /// The artifact's name.
    pub name: String,
    /// Read it only if this is still its version.
    pub expected_version: Option<u64>,
    /// Do not renew the session.
    #[serde(default)]
    pub peek: bool,
    /// The user to act for.
    pub user_id: Option<String>,
}

impl DownloadArtifact {
    /// Finds the current version of `name`.
    pub fn new(session_id: SessionId, name: impl Into<String>) -> Self {
        Self { session_id, name: name.into(), expected_version: None, peek: false, user_id: None }
    }
}

/// One version of an artifact. Its bytes stay readable for 10 seconds after it is replaced.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Download {
    /// The artifact, without a signed URL.
    pub artifact: Artifact,
    pub(super) pointer: Pointer,
    keep: Backend,
    caller: Caller,
    request: DownloadArtifact,
}

pub(crate) async fn download_artifact(
    keep: &Backend,
    caller: &Caller,
    request: DownloadArtifact,
) -> Result<Download> {
    let place = Place { keep, scope: caller.reading(&request.user_id)?, id: request.session_id };
    location::check_name(&request.name)?;
    let objects = keep.objects().await?;
    let pointer = find(place, &request.name, request.expected_version, request.peek).await?;
    let artifact = pointer.locate(place, objects, &request.name, false).await?;
    Ok(Download { artifact, pointer, keep: keep.clone(), caller: caller.clone(), request })
}

async fn find(place: Place<'_>, name: &str, expected: Option<u64>, peek: bool) -> Result<Pointer> {
    let mut answer = place.read(&FIND, peek, &|call| call.arg(name.to_owned())).await?;
    let pointer = Pointer::decode(answer.values.optional()?.ok_or_else(absent)?)?;
    if expected.is_some_and(|expected| expected != pointer.version) {
        let problem =
            format!("is not the current version, which is {}; read it afresh", pointer.version);
        return Err(Error::about(ErrorCode::Conflict, "expected_version", problem));
    }
    Ok(pointer)
}

impl Download {
    pub(super) fn place(&self) -> Result<Place<'_>> {
        Ok(Place {
            keep: &self.keep,
            scope: self.caller.reading(&self.request.user_id)?,
            id: self.request.session_id,
        })
    }

    /// Streams the bytes in `range`, as far as the artifact has them.
    pub async fn bytes(&self, range: Range<u64>) -> Result<BoxStream<'static, Result<Bytes>>> {
        let (place, Artifact { name, size, version, .. }) = (self.place()?, &self.artifact);
        let range = range.start..range.end.min(*size);
        if range.is_empty() {
            return Ok(stream::empty().boxed());
        }
        let path = self.pointer.subject.object(place.scope.tenant, name)?;
        if let Some(bytes) = self.keep.objects().await?.read(&path, *size, range).await? {
            return Ok(bytes);
        }
        // If the artifact or its session has gone since, that is the true reason.
        find(place, name, Some(*version), true).await?;
        let message = "The artifact's object is missing from object storage, or was changed there. Write it again or delete it.";
        Err(Error::new(ErrorCode::Damaged, message))
    }
}
