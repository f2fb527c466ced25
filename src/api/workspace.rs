//! The public methods for sessions' artifacts.

use bytes::Bytes;
use futures_util::Stream;

use crate::records::workspace::{
    self, Artifact, ArtifactContent, DeleteArtifact, Download, DownloadArtifact, ListArtifacts,
    ReadArtifact, UploadArtifact, WriteArtifact,
};
use crate::{Caller, Deleted, Page, Result, Threadkeep};

impl Threadkeep {
    /// Writes an artifact from text or base64.
    pub async fn write_artifact(
        &self,
        caller: &Caller,
        request: WriteArtifact,
    ) -> Result<Artifact> {
        workspace::write_artifact(self.backend(), caller, request).await
    }

    /// Reads a page of an artifact. A page of text ends between characters.
    pub async fn read_artifact(
        &self,
        caller: &Caller,
        request: ReadArtifact,
    ) -> Result<ArtifactContent> {
        workspace::read_artifact(self.backend(), caller, request).await
    }

    /// Deletes an artifact's name at once. A job removes its object about 10 seconds later.
    pub async fn delete_artifact(
        &self,
        caller: &Caller,
        request: DeleteArtifact,
    ) -> Result<Deleted> {
        workspace::delete_artifact(self.backend(), caller, request).await
    }

    /// Finds an artifact and renews its session, unless told to peek. No byte is read yet.
    pub async fn download_artifact(
        &self,
        caller: &Caller,
        request: DownloadArtifact,
    ) -> Result<Download> {
        workspace::download_artifact(self.backend(), caller, request).await
    }

    /// Lists a live session's artifacts in the order of their names' bytes.
    pub async fn list_artifacts(
        &self,
        caller: &Caller,
        request: ListArtifacts,
    ) -> Result<Page<Artifact>> {
        workspace::list_artifacts(self.backend(), caller, request).await
    }

    /// Writes an artifact of any size in bounded memory. It appears whole or not at all, and
    /// whatever an interrupted upload leaves is removed by a job.
    pub async fn upload_artifact<E: std::fmt::Display>(
        &self,
        caller: &Caller,
        request: UploadArtifact,
        body: impl Stream<Item = Result<Bytes, E>>,
    ) -> Result<Artifact> {
        workspace::upload_artifact(self.backend(), caller, request, body).await
    }
}
