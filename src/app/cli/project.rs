//! Names the project that a folder belongs to.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::app::repo::project_of_remote;
use crate::base::limits;

/// `host/owner/repo` from the git remote, else the name of the repository's or working folder.
pub(super) fn here() -> Option<String> {
    of(&std::env::current_dir().ok()?)
}

/// The folder need not exist, and may be another system's.
pub(super) fn of(folder: &Path) -> Option<String> {
    let git = |arguments: &[&str]| folder.is_dir().then(|| git(folder, arguments))?;
    let remote = |name: &str| git(&["config", "--get", &format!("remote.{name}.url")]);
    let url = remote("origin").or_else(|| remote(git(&["remote"])?.lines().next()?));
    let name = url.as_deref().and_then(project_of_remote).or_else(|| {
        let root = git(&["rev-parse", "--show-toplevel"])
            .unwrap_or_else(|| folder.to_string_lossy().into());
        root.rsplit(['/', '\\']).find(|name| !name.is_empty()).map(String::from)
    });
    name.filter(|name| limits::check_name("", name).and(limits::check_project(Some(name))).is_ok())
}

fn git(folder: &Path, arguments: &[&str]) -> Option<String> {
    let output = Command::new("git")
        .current_dir(folder)
        .args(arguments)
        .stdin(Stdio::null())
        .output()
        .ok()?;
    let text = String::from_utf8(output.stdout).ok().filter(|_| output.status.success())?;
    Some(text.trim().to_owned())
}
