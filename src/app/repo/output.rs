//! A checkout's output folder.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use cap_std::fs::Dir;
use tokio::time::Instant;

use super::checkout::{self, Root, Staged, blocking, unusable};
use super::git::{self, Git};
use super::survey::Site;
use super::walk;
use crate::base::hash::digest;
use crate::base::limits;
use crate::records::docs::check_filename;
use crate::{Error, ErrorCode, Result};

/// Of the docs that are there before any session.
const MOST_LISTED: usize = 1_000;
const LOCK_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Output {
    root: Arc<Root>,
    repo: PathBuf,
    path: PathBuf,
    /// Tells this checkout from other clones.
    pub copy: String,
}

impl Output {
    pub(super) fn new(site: &Site) -> Self {
        let born =
            site.root.folder(&site.repo).and_then(|repo| repo.dir_metadata()?.created()).ok();
        let own = format!(
            "{:?} {} {born:?}",
            std::env::var_os("HOSTNAME"),
            site.root.shown(&site.output)
        );
        Self {
            root: site.root.clone(),
            repo: site.repo.clone(),
            path: site.output.clone(),
            copy: hex::encode(digest::<8>(&[own.as_bytes()])),
        }
    }

    pub fn shown(&self, filename: &str) -> String {
        self.root.shown(&self.path.join(filename))
    }

    async fn with<T: Send + 'static>(
        &self,
        filename: &str,
        work: impl FnOnce(&Self, &str) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (output, filename) = (self.clone(), filename.to_owned());
        blocking(move || {
            work(&output, &filename).map_err(|error| unusable("filename", &filename, &error))
        })
        .await
    }

    fn made(&self) -> io::Result<Dir> {
        self.root.dir.create_dir_all(&self.path)?;
        self.root.folder(&self.path)
    }

    pub async fn read(&self, filename: &str) -> Result<Option<String>> {
        self.with(filename, |output, filename| {
            let bytes = output.root.folder(&output.path).and_then(|dir| {
                match dir.symlink_metadata(filename)?.is_symlink() {
                    true => Err(io::Error::other("it is a link; name the file that it leads to")),
                    false => checkout::read(&dir, filename, limits::DOC_BYTES as u64),
                }
            });
            match bytes {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
                bytes => String::from_utf8(bytes?)
                    .map(Some)
                    .map_err(|_| io::Error::other("it is not UTF-8; save it as that")),
            }
        })
        .await
    }

    /// Whether git has this content, so that the checkout has had it and it cannot be lost.
    pub async fn is_in_git(&self, content: String) -> Result<bool> {
        self.with("", move |Self { root, repo, .. }, _| {
            let git = git::top(root, repo).and_then(|top| Git::open(root, top, repo));
            Ok(git.is_some_and(|git| git.has(&content) || git.has(&content.replace("\r\n", "\n"))))
        })
        .await
    }

    pub(super) async fn stage(&self, filename: &str, content: &str) -> Result<Staged> {
        let content = content.to_owned();
        self.with(filename, move |output, filename| {
            Staged::write(&output.made()?, filename, content.as_bytes())
        })
        .await
    }

    pub(super) async fn put(&self, filename: &str, staged: Staged) -> Result<()> {
        self.with(filename, |_, _| staged.put()).await
    }

    pub async fn write(&self, filename: &str, content: &str) -> Result<()> {
        self.put(filename, self.stage(filename, content).await?).await
    }

    /// The names of the docs that are there, nearest first.
    pub async fn filenames(&self) -> Result<Vec<String>> {
        self.with("", |output, _| {
            let Ok(top) = output.root.folder(&output.path) else { return Ok(Vec::new()) };
            let (mut found, mut folders, mut visited) = (Vec::new(), vec![String::new()], 0);
            while let Some(start) =
                folders.get(visited).cloned().filter(|_| visited.max(found.len()) < MOST_LISTED)
            {
                visited += 1;
                let entries = top.read_dir(format!("./{start}")).into_iter().flatten().flatten();
                let named = entries.filter_map(|entry| {
                    Some((entry.file_name().into_string().ok()?, entry.file_type().ok()?))
                });
                let mut named: Vec<_> =
                    named.filter(|(name, _)| !walk::is_passed_over(name)).collect();
                named.sort_unstable_by_key(|(name, _)| (!name.ends_with(".json"), name.clone()));
                for (path, kind) in
                    named.into_iter().map(|(name, kind)| (start.clone() + &name, kind))
                {
                    folders.extend(kind.is_dir().then(|| format!("{path}/")));
                    found.extend((kind.is_file() && check_filename(&path).is_ok()).then_some(path));
                }
            }
            found.truncate(MOST_LISTED);
            Ok(found)
        })
        .await
    }

    /// Keeps other processes from changing docs here until it is dropped, so that the files change
    /// in the order in which the stored docs do. `None` where folders cannot be locked.
    pub(super) async fn lock(&self) -> Result<Option<std::fs::File>> {
        let opening =
            self.with("", |output, _| Ok(output.made().and_then(|dir| dir.open(".")).ok()));
        let Some(folder) = opening.await?.map(cap_std::fs::File::into_std) else { return Ok(None) };
        let deadline = Instant::now() + LOCK_PATIENCE;
        while Instant::now() < deadline {
            match folder.try_lock() {
                Ok(()) => return Ok(Some(folder)),
                Err(std::fs::TryLockError::Error(_)) => return Ok(None),
                Err(std::fs::TryLockError::WouldBlock) => {
                    tokio::time::sleep(Duration::from_millis(fastrand::u64(2..20))).await
                }
            }
        }
        Err(Error::unchanged(
            ErrorCode::Unavailable,
            "Others keep the output folder locked.",
            "try again",
        ))
    }
}
