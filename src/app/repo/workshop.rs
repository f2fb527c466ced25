//! A live repository session, as one call reaches it.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{TryStreamExt, stream};

use super::desk::Desk;
use super::mirror::Mirror;
use super::roots::Roots;
use super::survey::Site;
use crate::base::caller::Scope;
use crate::records::docs::Book;
use crate::records::sessions::{GetSession, GetState, Repository, Session, SessionId, SetState};
use crate::records::workspace::{Download, DownloadArtifact, UploadArtifact};
use crate::{Caller, Error, ErrorCode, RawJson, Result, Threadkeep};

/// The key in the session's state. It is set last, and so also says that the analysis is whole.
const DOCS_WRITTEN: &str = "docs_written";

/// What a call is served with.
#[derive(Clone, Copy)]
pub(crate) struct Host<'a> {
    pub keep: &'a Threadkeep,
    pub caller: &'a Caller,
    pub roots: Option<&'a Roots>,
    /// The client is on this host, so a path here means something to it.
    pub is_local: bool,
}

pub(super) struct Workshop<'a> {
    pub host: Host<'a>,
    pub id: SessionId,
    /// The session's owner, whose book it writes in.
    pub owner: Option<String>,
    pub project: String,
    pub repository: Repository,
    /// Its checkout, if this process has that.
    site: Option<Site>,
}

impl<'a> Workshop<'a> {
    /// Renews the session.
    pub async fn open(host: Host<'a>, id: SessionId, user_id: &Option<String>) -> Result<Self> {
        host.keep.backend().objects().await?;
        let session = host
            .keep
            .get_session(
                host.caller,
                GetSession { user_id: user_id.clone(), ..GetSession::new(id) },
            )
            .await?;
        session.status.check_live()?;
        Self::of(host, session).await.ok_or_else(|| {
            Error::invalid(
                "session_id",
                "is no repository's session; pass the one that analyze_repo returned",
            )
        })
    }

    pub async fn of(host: Host<'a>, session: Session) -> Option<Self> {
        let (repository, project) = session.repository.zip(session.project_id)?;
        let root = match host.roots.filter(|_| !repository.uploaded) {
            Some(roots) => roots.of(host.caller.tenant()).await.ok(),
            None => None,
        };
        let site = match &root {
            Some(root) => {
                Site::find(root, &repository.repo_path, Some(&repository.output_dir)).await.ok()
            }
            None => None,
        };
        Some(Self {
            host,
            id: session.session_id,
            owner: session.user_id,
            project,
            repository,
            site,
        })
    }

    pub fn book(&self) -> Book<'_> {
        let scope =
            Scope { user: self.owner.as_deref(), ..Scope::housekeeping(self.host.caller.tenant()) };
        Book::of(self.host.keep.backend(), scope, &self.project)
    }

    pub fn desk(&self) -> Desk<'_> {
        let output = self.site.as_ref().map(Site::output);
        Desk {
            keep: self.host.keep,
            book: self.book(),
            folder: &self.repository.docs_folder,
            output,
            session: Some(self.id),
        }
    }

    pub fn mirror(&self) -> Option<Mirror> {
        self.site.as_ref().map(|site| Mirror::new(site, self.host.caller.tenant(), self.id))
    }

    pub fn upload(&self, name: &str) -> UploadArtifact {
        UploadArtifact { user_id: self.owner.clone(), ..UploadArtifact::new(self.id, name) }
    }

    /// Writes an artifact that only the tools read.
    pub async fn cache(&self, name: &str, bytes: Bytes) -> Result<String> {
        let request = UploadArtifact { size: Some(bytes.len() as u64), ..self.upload(name) };
        let body = stream::iter([Ok::<_, Infallible>(bytes)]);
        Ok(Box::pin(self.host.keep.upload_artifact(self.host.caller, request, body)).await?.uri)
    }

    /// Writes an artifact and its mirror, and says where the client finds it.
    pub async fn share(&self, name: &str, text: String) -> Result<String> {
        let bytes = Bytes::from(text);
        let uri = self.cache(name, bytes.clone()).await?;
        let path = match self.mirror() {
            Some(mirror) => mirror.write(name, bytes).await,
            None => None,
        };
        Ok(path.filter(|_| self.host.is_local).unwrap_or(uri))
    }

    pub async fn find(&self, name: &str) -> Result<Option<Download>> {
        let request = DownloadArtifact {
            user_id: self.owner.clone(),
            ..DownloadArtifact::new(self.id, name)
        };
        absent_as_none(self.host.keep.download_artifact(self.host.caller, request).await, "name")
    }

    /// For an artifact that the analysis has made.
    pub async fn need(&self, name: &str) -> Result<Download> {
        self.find(name).await?.ok_or_else(spoilt)
    }

    /// `None` until the analysis is whole.
    pub async fn docs_written(&self) -> Result<Option<bool>> {
        let request =
            GetState { user_id: self.owner.clone(), ..GetState::new(self.id, DOCS_WRITTEN) };
        let state = self.host.keep.get_state(self.host.caller, request).await;
        Ok(absent_as_none(state, "key")?.map(|state| state.value.as_str() == "true"))
    }

    pub async fn set_docs_written(&self, written: bool) -> Result<()> {
        let mut request = SetState::new(self.id, DOCS_WRITTEN, RawJson::encode(&written));
        request.user_id.clone_from(&self.owner);
        self.host.keep.set_state(self.host.caller, request).await.map(drop)
    }
}

fn absent_as_none<T>(outcome: Result<T>, field: &str) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.code() == ErrorCode::NotFound && error.field() == Some(field) => {
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

pub(super) fn spoilt() -> Error {
    Error::new(
        ErrorCode::Damaged,
        "This session's analysis is not whole, or its artifacts were changed. Call analyze_repo again.",
    )
}

pub(super) async fn range(artifact: &Download, start: u64, length: u64) -> Result<Vec<u8>> {
    Ok(artifact
        .bytes(start..start.saturating_add(length))
        .await?
        .try_collect::<Vec<_>>()
        .await?
        .concat())
}

/// One of the analysis's smaller artifacts.
pub(super) async fn decoded<T: serde::de::DeserializeOwned>(artifact: &Download) -> Result<T> {
    serde_json::from_slice(&range(artifact, 0, 256 << 20).await?).map_err(|_| spoilt())
}
