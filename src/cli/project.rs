//! Names the project that the working folder belongs to.

use std::path::PathBuf;
use std::process::{Command, Stdio};

/// `host/owner/repo` from the git remote, else the name of the repository's or working folder.
pub(super) fn here() -> Option<String> {
    let remote = |name: &str| git(&["config", "--get", &format!("remote.{name}.url")]);
    let url = remote("origin").or_else(|| remote(git(&["remote"])?.lines().next()?));
    url.as_deref().and_then(from_remote).or_else(|| {
        let root = git(&["rev-parse", "--show-toplevel"]).map(PathBuf::from);
        let folder = root.or_else(|| std::env::current_dir().ok())?;
        Some(folder.file_name()?.to_string_lossy().into_owned())
            .filter(|name| !name.trim().is_empty())
    })
}

fn git(arguments: &[&str]) -> Option<String> {
    let output = Command::new("git").args(arguments).stdin(Stdio::null()).output().ok()?;
    let text = String::from_utf8(output.stdout).ok().filter(|_| output.status.success())?;
    Some(text.trim().to_owned())
}

/// The same name for SSH and HTTPS, with no credentials and no port. `None` for a local path.
fn from_remote(url: &str) -> Option<String> {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':').filter(|(host, _)| host.len() > 1 && !host.contains('/'))?,
    };
    let host = authority.rsplit('@').next()?.split(':').next()?;
    let path = path.split(['?', '#']).next()?.trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    (!host.is_empty() && !path.is_empty()).then(|| format!("{}/{path}", host.to_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::from_remote;

    #[test]
    fn every_way_to_reach_a_repository_gives_one_name() {
        for url in [
            "git@example.com:acme/api.git",
            "example.com:/acme/api",
            "ssh://git@example.com:2222/acme/api.git",
            "https://user:secret@Example.com/acme/api.git/",
            "https://example.com/acme/api?token=secret",
        ] {
            assert_eq!(from_remote(url).as_deref(), Some("example.com/acme/api"), "{url}");
        }
    }

    #[test]
    fn a_local_remote_gives_none() {
        for url in ["/srv/git/api.git", "../api", "file:///srv/git/api.git", "C:\\git\\api"] {
            assert_eq!(from_remote(url), None, "{url}");
        }
    }
}
