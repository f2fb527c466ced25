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
    let path = folder.to_string_lossy().replace('\\', "/");
    // Editors remove their work trees, whose paths then still tell the repository.
    let main = ["/.claude/worktrees/", "/.worktrees/"]
        .iter()
        .find_map(|own| Some(path.split_once(own)?.0));
    let cursors =
        path.split_once("/.cursor/worktrees/").and_then(|(_, rest)| rest.split('/').next());
    let name = repository_name(folder).or_else(|| repository_name(main?.as_ref())).or_else(|| {
        cursors
            .or(main)
            .unwrap_or(&path)
            .rsplit('/')
            .find(|name| !name.is_empty())
            .map(String::from)
    });
    name.filter(|name| limits::check_name("", name).and(limits::check_project(Some(name))).is_ok())
}
