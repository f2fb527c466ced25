//! The endpoints of workspaces.

use axum::http::Method;

use crate::app::server::doors::artifacts::{self, for_client};
use crate::app::server::doors::brief::{self, Brief};
use crate::app::server::doors::endpoint::{About, Endpoint, Handler, Nature};
use crate::app::server::doors::visit::Toolset::{Docs, Workspace};
use crate::app::server::doors::visit::Visit;
use crate::records::workspace::{
    Artifact, ArtifactContent, DeleteArtifact, DownloadArtifact, ListArtifacts, ReadArtifact,
    UploadArtifact, WriteArtifact,
};
use crate::{Deleted, Page, Result};

const ARTIFACT: &str = "/v1/sessions/{id}/artifacts/{*name}";

pub(super) fn endpoints() -> Vec<Endpoint> {
    vec![
        Endpoint::new(
            About::new(
                "write_artifact",
                Nature::Overwrites,
                "Write an artifact",
                "Keep a file in an active session, replacing any of that name. Use it for \
                 content that is too large for set_state. It is deleted when the session ends.",
            )
            .tool(Workspace),
            write_artifact,
        ),
        Endpoint::new(
            About::new(
                "read_artifact",
                Nature::Reads,
                "Read an artifact",
                "Read a file of an active session, a page at a time. If next_offset is set, \
                 more follows. For a large file, fetch its url or open its path if you can.",
            )
            .tool(Workspace)
            .tool(Docs),
            read_artifact,
        ),
        Endpoint::with_handler::<UploadArtifact, Artifact>(
            About::new(
                "upload_artifact",
                Nature::Overwrites,
                "Upload an artifact",
                "Write an artifact from the request's raw bytes, which are streamed.",
            )
            .route(Method::PUT, ARTIFACT),
            Handler::Raw(artifacts::upload),
        ),
        Endpoint::with_handler::<DownloadArtifact, Artifact>(
            About::new(
                "download_artifact",
                Nature::Reads,
                "Download an artifact",
                "Stream an artifact's raw bytes, or one range of them. The ETag is its version, \
                 and Repr-Digest its SHA-256.",
            )
            .route(Method::GET, ARTIFACT),
            Handler::Raw(artifacts::download),
        ),
        Endpoint::new(
            About::new(
                "list_artifacts",
                Nature::Reads,
                "List artifacts",
                "List the files of an active session, by name.",
            )
            .route(Method::GET, "/v1/sessions/{id}/artifacts")
            .tool(Workspace),
            list_artifacts,
        ),
        Endpoint::new(
            About::new(
                "delete_artifact",
                Nature::Destroys,
                "Delete an artifact",
                "Delete one file of an active session for good.",
            )
            .route(Method::DELETE, ARTIFACT)
            .tool(Workspace),
            delete_artifact,
        ),
    ]
}

async fn write_artifact(visit: Visit, request: WriteArtifact) -> Result<Artifact> {
    let mut artifact = visit.keep.write_artifact(&visit.caller, request).await?;
    for_client(&mut artifact, &visit);
    Ok(artifact)
}

async fn read_artifact(visit: Visit, request: ReadArtifact) -> Result<ArtifactContent> {
    let mut page = visit.keep.read_artifact(&visit.caller, request).await?;
    for_client(&mut page.artifact, &visit);
    Ok(page)
}

async fn list_artifacts(visit: Visit, request: ListArtifacts) -> Result<Brief<Page<Artifact>>> {
    let by_default = request.limit.is_none();
    let mut page = visit.keep.list_artifacts(&visit.caller, request).await?;
    page.items.iter_mut().for_each(|artifact| for_client(artifact, &visit));
    Ok(brief::listing(&visit, page, by_default, "call read_artifact"))
}

async fn delete_artifact(visit: Visit, request: DeleteArtifact) -> Result<Deleted> {
    visit.keep.delete_artifact(&visit.caller, request).await
}
