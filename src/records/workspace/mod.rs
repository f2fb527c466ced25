//! Workspaces: a live session's artifacts, in object storage.
//!
//! An artifact is a name that points at an object. Objects never change: a write makes a new one
//! and then moves the pointer, so a reader sees one whole version or the other.

mod artifact;
mod content;
mod delete;
mod download;
mod list;
mod location;
mod measure;
mod sweep;
mod transfer;
mod upload;

pub use self::artifact::Artifact;
pub use self::content::{ArtifactContent, Encoding, ReadArtifact, WriteArtifact};
pub(crate) use self::content::{read_artifact, write_artifact};
pub use self::delete::DeleteArtifact;
pub(crate) use self::delete::delete_artifact;
pub(crate) use self::download::download_artifact;
pub use self::download::{Download, DownloadArtifact};
pub use self::list::ListArtifacts;
pub(crate) use self::list::list_artifacts;
pub(crate) use self::sweep::{CLEAR_JOB, DISCARD_JOB, remove_objects, sweep_artifacts};
pub(crate) use self::transfer::{ArtifactLine, outgoing};
pub use self::upload::UploadArtifact;
pub(crate) use self::upload::upload_artifact;
