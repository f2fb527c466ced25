//! Copies of a workspace's files in its checkout, for editors that confine an agent to that.
//!
//! No job removes them, since the replica that claims a job may not have the checkout. A process
//! watches those that it has written or come across instead.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use cap_std::fs::Dir;

use super::checkout::{self, Root, Staged, blocking};
use super::survey::Site;
use crate::base::caller::Scope;
use crate::records::sessions::{SessionId, Status, peek_session};
use crate::{ErrorCode, RawJson, TenantId, Threadkeep};

const FOLDERS: [&str; 2] = [".threadkeep", ".threadkeep/sessions"];
/// Starts a mirror's `.gitignore`, and is followed by the tenant.
const MARK: &str = "*\n# Removed when its session ends. Tenant: ";
/// A mirror whose session this store does not know may be another store's, until it is this old.
const ABANDONED: Duration = Duration::from_secs(7 * 24 * 3_600);
const MOST_WATCHED: usize = 1_000;

/// By repository and session, with whether this process has written it.
type Watched = HashMap<(PathBuf, SessionId), (TenantId, bool)>;

#[derive(Clone, Default)]
pub(super) struct Mirrors(Arc<Mutex<Watched>>);

impl Mirrors {
    fn watched(&self) -> MutexGuard<'_, Watched> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Clone)]
pub(super) struct Mirror {
    root: Arc<Root>,
    repo: PathBuf,
    tenant: TenantId,
    id: SessionId,
}

/// The repository's folder, unless a link stands where the mirrors go.
fn plain(root: &Root, repo: &Path) -> io::Result<Dir> {
    let dir = root.folder(repo)?;
    let is_link = |path: &&str| dir.symlink_metadata(path).is_ok_and(|about| about.is_symlink());
    if FOLDERS.iter().any(is_link) { Err(io::Error::other("it is a link")) } else { Ok(dir) }
}

impl Mirror {
    pub fn new(site: &Site, tenant: &TenantId, id: SessionId) -> Self {
        Self { root: site.root.clone(), repo: site.repo.clone(), tenant: tenant.clone(), id }
    }

    fn folder(&self) -> String {
        format!("{}/{}", FOLDERS[1], self.id)
    }

    /// Of a file that it has.
    pub fn path(&self, name: &str) -> Option<String> {
        let path = self.repo.join(self.folder()).join(name);
        self.root.dir.is_file(&path).then(|| self.root.shown(&path))
    }

    /// Returns the file's path. A checkout that cannot be written to has no mirror.
    pub async fn write(self, name: &str, bytes: Bytes) -> Option<String> {
        let name = name.to_owned();
        let write = move || {
            let repo = plain(&self.root, &self.repo)?;
            repo.create_dir_all(self.folder())?;
            self.root
                .mirrors
                .watched()
                .insert((self.repo.clone(), self.id), (self.tenant.clone(), true));
            let own = repo.open_dir(self.folder())?;
            if !own.exists(".gitignore") {
                let text = format!("{MARK}{}\n", RawJson::encode(self.tenant.as_str()).as_str());
                Staged::write(&own, ".gitignore", text.as_bytes())?.put()?;
            }
            Staged::write(&own, &name, &bytes)?.put()?;
            Ok(self.path(&name))
        };
        let written: io::Result<_> = blocking(move || Ok(write())).await.ok()?;
        written.inspect_err(|error| tracing::debug!(%error, "could not mirror a workspace")).ok()?
    }

    pub async fn remove(self) {
        let remove = move || {
            self.root.mirrors.watched().remove(&(self.repo.clone(), self.id));
            if let Ok(repo) = plain(&self.root, &self.repo) {
                let _ = repo.remove_dir_all(self.folder());
                let _ = FOLDERS.iter().rev().try_for_each(|folder| repo.remove_dir(folder));
            }
            Ok(())
        };
        let _ = blocking(remove).await;
    }
}

impl Root {
    /// Watches those that other processes have left in a repository.
    pub(super) async fn adopt_mirrors(self: &Arc<Self>, repo: PathBuf) {
        let root = self.clone();
        let adopt = move || {
            let entries = plain(&root, &repo).and_then(|dir| dir.read_dir(FOLDERS[1]));
            for entry in entries.into_iter().flatten().flatten() {
                let read = || {
                    let mark =
                        checkout::read(&entry.open_dir().ok()?, ".gitignore", 16_384).ok()?;
                    let tenant: String =
                        serde_json::from_slice(mark.strip_prefix(MARK.as_bytes())?).ok()?;
                    Some((entry.file_name().to_str()?.parse().ok()?, tenant.parse().ok()?))
                };
                if let Some((id, tenant)) =
                    read().filter(|_| root.mirrors.watched().len() < MOST_WATCHED)
                {
                    root.mirrors.watched().entry((repo.clone(), id)).or_insert((tenant, false));
                }
            }
            Ok(())
        };
        let _ = blocking(adopt).await;
    }

    pub(super) async fn sweep_mirrors(self: &Arc<Self>, keep: &Threadkeep) {
        let watched = self.mirrors.watched().clone();
        for ((repo, id), (tenant, is_ours)) in watched {
            let mirror = Mirror { root: self.clone(), repo, tenant, id };
            let age = || {
                self.dir
                    .metadata(mirror.repo.join(mirror.folder()))
                    .ok()?
                    .modified()
                    .ok()?
                    .into_std()
                    .elapsed()
                    .ok()
            };
            match peek_session(keep.backend(), Scope::housekeeping(&mirror.tenant), id).await {
                Ok(session) if session.status == Status::Active => {}
                Err(error) if error.code() == ErrorCode::Unavailable => return,
                Err(_) if !is_ours && age().is_some_and(|age| age < ABANDONED) => {
                    self.mirrors.watched().remove(&(mirror.repo, id));
                }
                _ => mirror.remove().await,
            }
        }
    }
}
