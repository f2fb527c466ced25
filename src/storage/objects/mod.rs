//! Object storage: a folder, S3, GCS or Azure.
//!
//! Objects are written once and never changed. Nothing here depends on conditional puts, which some
//! S3 servers ignore: what an object means is decided by a pointer in the store.

#[cfg(any(feature = "azure", feature = "gcs", feature = "s3"))]
mod cloud;
mod folder;
mod marker;
mod packed;
mod trial;
mod upload;
mod whole;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt, future};
use object_store::multipart::MultipartStore;
pub(crate) use object_store::path::Path;
use object_store::{GetOptions, ObjectStore, ObjectStoreExt};
use tracing::Instrument;

pub(crate) use self::marker::{Marker, Others, Owner, Survey};
pub(crate) use self::packed::Packed;
pub(crate) use self::upload::UNQUEUED_BYTES;
pub(crate) use self::whole::READ_PATIENCE;
use crate::base::hash::digest;
use crate::{Error, ErrorCode, Result, TenantId};

const FIELD: &str = "objects_url";

pub(crate) struct Objects {
    store: Arc<dyn ObjectStore>,
    place: Place,
    signs: bool,
    memory: upload::Memory,
    /// The store's marker, once it is known to be here.
    marker: OnceLock<Path>,
}

enum Place {
    Folder(PathBuf),
    #[cfg_attr(not(any(feature = "azure", feature = "gcs", feature = "s3")), expect(dead_code))]
    Cloud(Cloud),
}

/// What a cloud offers beyond `ObjectStore`.
struct Cloud {
    parts: Arc<dyn MultipartStore>,
    sign: Box<dyn Fn(Path) -> Signing + Send + Sync>,
    /// Whether an upload in parts can be given headers.
    labels_parts: bool,
}

type Signing = future::BoxFuture<'static, object_store::Result<url::Url>>;

impl Objects {
    /// Checks the URL. It does not reach a cloud yet.
    pub fn open(url: &str, options: &[(String, String)]) -> Result<Self> {
        let form = "must be file:///folder, s3://bucket/prefix, gs://bucket/prefix or az://container/prefix";
        let url = url::Url::parse(url.trim()).map_err(|_| Error::invalid(FIELD, form))?;
        if url.password().is_some() || url.query().is_some() || url.fragment().is_some() {
            let problem =
                "must hold no password, ? or #; give credentials in the cloud's usual variables";
            return Err(Error::invalid(FIELD, problem));
        }
        if url.scheme() == "file" {
            return Self::folder(
                &url.to_file_path().map_err(|()| Error::invalid(FIELD, form))?,
                FIELD,
            );
        }
        #[cfg(any(feature = "azure", feature = "gcs", feature = "s3"))]
        if let Some((store, cloud)) = cloud::open(&url, options)? {
            return Ok(Self::new(store, Place::Cloud(cloud)));
        }
        let _ = options;
        Err(Error::invalid(FIELD, format!("{form}, of a kind that this build has")))
    }

    /// Makes the folder if it is missing. An error names `setting`.
    pub fn folder(root: &std::path::Path, setting: &str) -> Result<Self> {
        let (store, root) = folder::open(root).map_err(|error| {
            Error::invalid(setting, format!("cannot hold objects at {}: {error}", root.display()))
        })?;
        Ok(Self::new(Arc::new(store), Place::Folder(root)))
    }

    fn new(store: Arc<dyn ObjectStore>, place: Place) -> Self {
        Self { store, place, signs: true, memory: upload::Memory::new(), marker: OnceLock::new() }
    }

    /// Whether to give signed URLs, which are of use only where clients reach the store.
    pub fn signing(self, signs: bool) -> Self {
        Self { signs, ..self }
    }

    /// A range of an object, which must not be empty. `None` unless the object is there, at `size`.
    pub async fn read(
        &self,
        path: &Path,
        size: u64,
        range: Range<u64>,
    ) -> Result<Option<BoxStream<'static, Result<Bytes>>>> {
        observed("read", self.open_range(path, size, range)).await
    }

    async fn open_range(
        &self,
        path: &Path,
        size: u64,
        range: Range<u64>,
    ) -> Result<Option<BoxStream<'static, Result<Bytes>>>> {
        let options = GetOptions { range: Some(range.into()), ..GetOptions::default() };
        match self.store.get_opts(path, options).await {
            Ok(found) if found.meta.size == size => {
                Ok(Some(folder::stream(found).map_err(failed).boxed()))
            }
            Ok(_) => Ok(None),
            Err(object_store::Error::NotFound { .. }) => self.check_reached().await.map(|()| None),
            // A range past the end of an object that was cut short is an error too.
            Err(error) => match self.store.head(path).await {
                Ok(found) if found.size != size => Ok(None),
                _ => Err(failed(error)),
            },
        }
    }

    /// The file that holds an object, if this is a folder.
    pub fn file(&self, path: &Path) -> Option<PathBuf> {
        match &self.place {
            Place::Folder(root) => Some(folder::file(root, path)),
            Place::Cloud(_) => None,
        }
    }

    /// A URL that reads an object for a while, if this store can sign one.
    pub async fn signed_url(&self, path: &Path) -> Option<String> {
        let (Place::Cloud(cloud), true) = (&self.place, self.signs) else {
            return None;
        };
        let signed = (cloud.sign)(path.clone()).await;
        signed
            .inspect_err(|error| tracing::debug!(%error, "could not sign a URL"))
            .ok()
            .map(String::from)
    }

    /// Removes each folder in `parent` whose name starts with `start`, and the folders that this
    /// leaves empty. With `exact`, `start` is one folder's whole name, which saves a search.
    pub async fn remove(&self, parent: &Path, start: &str, exact: bool) -> Result<()> {
        observed("remove", self.remove_folders(parent, start, exact)).await
    }

    async fn remove_folders(&self, parent: &Path, start: &str, exact: bool) -> Result<()> {
        if let Place::Folder(root) = &self.place {
            let (root, parent, start) = (root.clone(), parent.clone(), start.to_owned());
            let removal =
                tokio::task::spawn_blocking(move || folder::remove(&root, &parent, &start, exact));
            return removal.await.unwrap_or_else(|error| Err(error.into())).map_err(failed);
        }
        let prefix = format!("{parent}/{start}");
        let within = if exact { parent.clone().join(start) } else { parent.clone() };
        let found = self.store.list(Some(&within)).map_ok(|object| object.location);
        let found = found.try_filter(move |path| future::ready(path.as_ref().starts_with(&prefix)));
        let mut removals = self.store.delete_stream(found.boxed());
        while let Some(removal) = removals.next().await {
            gone(removal.map(drop))?;
        }
        Ok(())
    }

    /// Frees the parts of an upload that will not be completed. No listing shows them.
    pub async fn abort(&self, path: &Path, upload: &str) -> Result<()> {
        match &self.place {
            Place::Cloud(cloud) => {
                gone(cloud.parts.abort_multipart(path, &upload.to_owned()).await)
            }
            Place::Folder(_) => Ok(()),
        }
    }
}

/// The folder of all of a tenant's workspaces.
pub(crate) fn sessions_folder(tenant: &TenantId) -> Path {
    tenant_folder(tenant).join("sessions")
}

/// The folder of all of a tenant's books.
pub(crate) fn docs_folder(tenant: &TenantId) -> Path {
    tenant_folder(tenant).join("docs")
}

/// A plain name as it is, and any other as a hash, which has a dot and so is no plain name.
pub(crate) fn tenant_folder(tenant: &TenantId) -> Path {
    let name = tenant.as_str();
    let plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
    if name.len() <= 64 && name.bytes().all(plain) {
        return name.into();
    }
    format!("t.{}", hex::encode(digest::<16>(&[name.as_bytes()]))).into()
}

/// Counts, times and traces one call. A caller's mistake, such as a broken upload, is `refused`.
async fn observed<T>(operation: &'static str, call: impl Future<Output = Result<T>>) -> Result<T> {
    let start = std::time::Instant::now();
    let outcome =
        call.instrument(tracing::debug_span!("objects", otel.kind = "client", operation)).await;
    let ended = match outcome.as_ref().map_err(|error| error.code().http_status()) {
        Ok(_) => "ok",
        Err(500..) => "failed",
        Err(_) => "refused",
    };
    metrics::counter!("threadkeep_object_calls_total", "operation" => operation, "outcome" => ended).increment(1);
    metrics::histogram!("threadkeep_object_call_duration_seconds", "operation" => operation)
        .record(start.elapsed());
    outcome
}

/// What is already gone has been removed.
fn gone(outcome: object_store::Result<()>) -> Result<()> {
    match outcome {
        Ok(()) | Err(object_store::Error::NotFound { .. }) => Ok(()),
        Err(error) => Err(failed(error)),
    }
}

/// Cuts each path short before a record's id and an artifact's name.
fn without_names(text: &str) -> String {
    let cut = |word: &str| {
        let folders = [
            "/sessions/",
            "/threads/",
            "/tasks/",
            "/ledger/",
            "%2Ftasks%2F",
            "%2Fsessions%2F",
            "%2Fthreads%2F",
        ];
        let end = folders.iter().filter_map(|folder| Some(word.find(folder)? + folder.len())).min();
        end.map_or_else(|| word.to_owned(), |end| format!("{}…", &word[..end]))
    };
    text.split(' ').map(cut).collect::<Vec<_>>().join(" ")
}

/// The details name buckets, hosts and files, so they go to the log and not to the caller.
fn failed(error: impl std::error::Error + 'static) -> Error {
    tracing::warn!(error = without_names(&error.to_string()), "object storage failed");
    let mut causes =
        std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    let full =
        |kind| matches!(kind, std::io::ErrorKind::StorageFull | std::io::ErrorKind::QuotaExceeded);
    if causes
        .any(|cause| cause.downcast_ref().is_some_and(|error: &std::io::Error| full(error.kind())))
    {
        let advice = "delete artifacts or give it more room";
        return Error::unchanged(ErrorCode::StoreFull, "Object storage is full.", advice);
    }
    let cause = "Object storage is unavailable; the server's log says why.";
    Error::unchanged(ErrorCode::Unavailable, cause, "try again shortly")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_logged_error_names_no_record() {
        let error = "PUT http://s3/b/acme/sessions/a042/1-ff/notes.txt and ?prefix=acme%2Fthreads%2F12 failed: 403";
        let logged = "PUT http://s3/b/acme/sessions/… and ?prefix=acme%2Fthreads%2F… failed: 403";
        assert_eq!(super::without_names(error), logged);
    }
}
