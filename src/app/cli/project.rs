//! Names the project that a folder belongs to.

use std::path::Path;

use crate::app::repo::repository_name;
use crate::base::limits;

/// `host/owner/repo` from the git remote, else the name of the repository's or working folder.
pub(super) fn here() -> Option<String> {
    of(&std::env::current_dir().ok()?)
}

/// The folder need not exist, and may be another system's.
pub(super) fn of(folder: &Path) -> Option<String> {
    let name = repository_name(folder).or_else(|| {
        folder.to_string_lossy().rsplit(['/', '\\']).find(|name| !name.is_empty()).map(String::from)
    });
    name.filter(|name| limits::check_name("", name).and(limits::check_project(Some(name))).is_ok())
}
