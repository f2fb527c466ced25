//! The folder within which files may be touched. All access goes through a handle on it, which no
//! path and no symbolic link leads out of, whatever changes meanwhile.

use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions};

use super::mirror::Mirrors;
use crate::base::error::excerpt;
use crate::{Error, ErrorCode, Result};

pub(crate) struct Root {
    /// Without links, and as it was given.
    pub(super) path: PathBuf,
    given: PathBuf,
    pub(super) dir: Dir,
    pub(super) mirrors: Mirrors,
}

/// Takes out `.` and `..` without asking the file system.
fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = tidy.pop(),
            Component::CurDir => {}
            part => tidy.push(part),
        }
    }
    tidy
}

impl Root {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let (given, path) = (tidied(&std::path::absolute(path)?), path.canonicalize()?);
            let dir = Dir::open_ambient_dir(&path, cap_std::ambient_authority())?;
            Ok(Self { path, given, dir, mirrors: Mirrors::default() })
        };
        open().map_err(|error: io::Error| {
            Error::invalid("repo_root", format!("cannot be opened as a folder: {error}"))
        })
    }

    /// For a command that people run on their own files: the whole file system that `path` is in.
    pub fn around(path: &Path) -> Result<Self> {
        Self::open(path.ancestors().last().unwrap_or(path))
    }

    /// The entry that has exactly this name. Opening the name would take `..`, `a/b`, and on some
    /// file systems another's name in capitals.
    pub(super) fn subfolder(&self, name: &str) -> Option<Self> {
        self.dir.entries().ok()?.flatten().find(|entry| entry.file_name() == name)?;
        Self::open(&self.given.join(name)).ok()
    }

    /// A path from the root with no link in it. Its end need not exist. What lies outside is refused
    /// alike, whether or not it exists.
    pub(super) fn locate(&self, field: &str, given: &str, from: &Path) -> Result<PathBuf> {
        crate::base::limits::check_size(field, Some(given), crate::base::limits::LINE_BYTES)?;
        let outside = || {
            let problem = "lies outside your part of the server's --repo-root; give a path within it, or run `threadkeep analyze` where the code is";
            Error::about(ErrorCode::Forbidden, field, problem)
        };
        let whole = tidied(&self.path.join(from).join(given));
        let within = whole.strip_prefix(&self.path).or(whole.strip_prefix(&self.given));
        let whole = self.path.join(within.map_err(|_| outside())?);
        let real = |start: &Path| {
            Some(tidied(&start.canonicalize().ok()?.join(whole.strip_prefix(start).ok()?)))
        };
        let real = whole.ancestors().find_map(real).ok_or_else(outside)?;
        let within = real.strip_prefix(&self.path).map_err(|_| outside())?;
        if real.to_str().is_none_or(|text| text.contains(char::is_control)) {
            return Err(Error::invalid(field, "must be UTF-8, with no control characters"));
        }
        Ok(within.into())
    }

    pub(super) fn folder(&self, path: &Path) -> io::Result<Dir> {
        self.dir.open_dir(Path::new(".").join(path))
    }

    pub(super) fn shown(&self, path: &Path) -> String {
        tidied(&self.path.join(path)).to_string_lossy().into()
    }
}

/// With `/` between its parts, on any system.
pub(super) fn slashed(path: &Path) -> String {
    path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// A whole file. Anything but a regular file, which could keep a reader waiting, is an error.
pub(super) fn read(dir: &Dir, path: impl AsRef<Path>, most: u64) -> io::Result<Vec<u8>> {
    let about = dir.metadata(&path)?;
    if !about.is_file() {
        return Err(io::Error::other("it is no regular file"));
    }
    let mut bytes = Vec::new();
    if about.len() <= most {
        bytes.reserve(about.len() as usize + 1);
        dir.open(&path)?.take(most + 1).read_to_end(&mut bytes)?;
    }
    if about.len().max(bytes.len() as u64) > most {
        Err(io::ErrorKind::FileTooLarge.into())
    } else {
        Ok(bytes)
    }
}

/// A file that has been written beside its place, and is removed unless it is put there.
pub(crate) struct Staged {
    dir: Dir,
    temporary: PathBuf,
    path: PathBuf,
}

impl Staged {
    pub(super) fn write(dir: &Dir, path: &str, bytes: &[u8]) -> io::Result<Self> {
        let (path, name) = (PathBuf::from(path), format!(".{}.tmp", uuid::Uuid::new_v4().simple()));
        dir.create_dir_all(Path::new(".").join(path.parent().unwrap_or(&path)))?;
        let staged = Self { dir: dir.try_clone()?, temporary: path.with_file_name(name), path };
        let mut file =
            dir.open_with(&staged.temporary, OpenOptions::new().write(true).create_new(true))?;
        if let Ok(old) = dir.metadata(&staged.path) {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(bytes).map(|()| staged)
    }

    /// A reader sees the old file or the new, and a link in its place is replaced and not followed.
    pub(super) fn put(self) -> io::Result<()> {
        self.dir.rename(&self.temporary, &self.dir, &self.path)
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        let _ = self.dir.remove_file(&self.temporary);
    }
}

/// For a file that `field` names.
pub(super) fn unusable(field: &str, name: &str, error: &io::Error) -> Error {
    let code = match error.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => ErrorCode::StoreFull,
        io::ErrorKind::FileTooLarge => ErrorCode::TooLarge,
        _ => ErrorCode::Invalid,
    };
    Error::about(
        code,
        field,
        format!("leads to `{}`, which cannot be used: {error}", excerpt(name)),
    )
}

/// Runs work on files off the threads that serve requests.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    crate::base::cpu::run(usize::MAX, work).await
}
