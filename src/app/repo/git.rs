//! Reads git's own files. No program is run and no configuration is obeyed, so a repository cannot
//! have a hook, a filter or a monitor run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use cap_std::fs::Dir;
use gix_hash::{Kind, ObjectId};
use gix_index::entry::{Flags, Mode};
use gix_object::{Exists, FindExt};
use gix_ref::file::ReferenceExt;

use super::checkout::{self, Root};

/// A larger file whose time or size differs from the index's counts as changed.
const HASHED_BYTES: u64 = 64 << 20;
const MOST_ENTRIES: usize = 2_000_000;
/// No object or index is unpacked to more.
const UNPACKED_BYTES: usize = 512 << 20;

/// Each file's object, by its path from the analysed folder.
type Files = BTreeMap<String, ObjectId>;

pub(super) struct Git {
    own_folder: PathBuf,
    /// The analysed folder, within the root.
    folder: PathBuf,
    /// Of the analysed folder within the work tree: empty, or ending in a slash.
    prefix: String,
    objects: gix_odb::Handle,
    pub head: ObjectId,
}

/// The work tree that a folder is in, if that is within the root.
pub(super) fn top<'a>(root: &Root, repo: &'a Path) -> Option<&'a Path> {
    // Git passes over a folder of that name that is no repository.
    let is_top = |folder: &&Path| {
        let own = root.dir.symlink_metadata(folder.join(".git"));
        own.is_ok_and(|own| {
            !own.is_dir() || root.dir.symlink_metadata(folder.join(".git/HEAD")).is_ok()
        })
    };
    repo.ancestors().find(is_top)
}

/// Git's folder for a work tree, and the one that it shares with the repository's other work trees.
fn folders(root: &Root, top: &Path) -> Option<(PathBuf, PathBuf)> {
    let pointed = |file: PathBuf, start: &str, from: &Path| {
        let text = String::from_utf8(checkout::read(&root.dir, file, 4_096).ok()?).ok()?;
        Some(root.locate("", text.strip_prefix(start)?.trim(), from).ok())
    };
    let own = pointed(top.join(".git"), "gitdir:", top)
        .unwrap_or_else(|| root.locate("", ".git", top).ok())?;
    let common = pointed(own.join("commondir"), "", &own).unwrap_or_else(|| Some(own.clone()))?;
    Some((own, common))
}

/// `host/owner/repo` of the remote `origin`, or else of the first by name. Of several URLs, git fetches
/// from the first.
pub(super) fn remote(root: &Root, top: &Path) -> Option<String> {
    let config = checkout::read(&root.dir, folders(root, top)?.1.join("config"), 1 << 20).ok()?;
    let config = gix_config::File::from_bytes_no_includes(
        &config,
        gix_config::file::Metadata::api(),
        Default::default(),
    )
    .ok()?;
    let urls = config.sections_by_name("remote")?.filter_map(|section| {
        let name = section.header().subsection_name()?.to_string();
        Some(((name != "origin", name), section.values("url").first()?.to_string()))
    });
    project_of_remote(&urls.min_by_key(|(order, _)| order.clone())?.1)
}

/// For a folder on this host that is in a work tree: its remote, or else the name of the main tree's top.
pub(crate) fn repository_name(folder: &Path) -> Option<String> {
    let folder = folder.canonicalize().ok()?;
    let root = Root::around(&folder).ok()?;
    let top = top(&root, folder.strip_prefix(&root.path).ok()?)?;
    remote(&root, top).or_else(|| {
        let shared =
            folders(&root, top).filter(|(own, common)| own != common).map(|(_, common)| common);
        let main = shared.as_deref().map(|common| match common.file_name() {
            Some(name) if name.as_encoded_bytes().starts_with(b".") => common.with_file_name(""),
            _ => common.with_extension(""),
        });
        Some(main.as_deref().unwrap_or(top).file_name()?.to_string_lossy().into())
    })
}

/// The same name for SSH and HTTPS, with no credentials and no port. `None` for a local path.
pub(crate) fn project_of_remote(url: &str) -> Option<String> {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':').filter(|(host, _)| host.len() > 1 && !host.contains('/'))?,
    };
    let host = authority.rsplit('@').next()?.split(':').next()?;
    let path = path.split(['?', '#']).next()?.trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    (!host.is_empty() && !path.is_empty()).then(|| format!("{}/{path}", host.to_lowercase()))
}

/// The libraries open files by their paths, so nothing in the folder may lead elsewhere.
fn is_self_contained(dir: &Dir, depth: usize) -> bool {
    let is_sound =
        |entry: cap_std::fs::DirEntry| match (entry.file_name().to_str(), entry.file_type()) {
            (Some("hooks" | "modules" | "lfs" | "logs" | "fsmonitor--daemon.ipc"), _)
                if depth == 0 =>
            {
                true
            }
            (Some("alternates"), _) => false,
            (_, Ok(kind)) if kind.is_dir() => {
                depth < 32
                    && entry.open_dir().is_ok_and(|inner| is_self_contained(&inner, depth + 1))
            }
            (_, kind) => kind.is_ok_and(|kind| kind.is_file()),
        };
    dir.entries().is_ok_and(|entries| entries.flatten().all(is_sound))
}

impl Git {
    /// `None` without a commit, or where git's files are beyond the root or of a kind that is not read.
    pub fn open(root: &Root, top: &Path, repo: &Path) -> Option<Self> {
        let (own, common) = folders(root, top)?;
        if !own.starts_with(&common) || !is_self_contained(&root.folder(&common).ok()?, 0) {
            return None;
        }
        let (own_folder, common) = (root.path.join(own), root.path.join(common));
        let options = gix_odb::store::init::Options {
            alloc_limit_bytes: Some(UNPACKED_BYTES),
            ..Default::default()
        };
        let objects = gix_odb::at_opts(common.join("objects"), Kind::Sha1, None, options).ok()?;
        let references = match own_folder == common {
            true => gix_ref::file::Store::at(common, Kind::Sha1),
            false => {
                gix_ref::file::Store::for_linked_worktree(own_folder.clone(), common, Kind::Sha1)
            }
        };
        let head = references.find("HEAD").ok()?.peel_to_id(&references, &objects).ok()?;
        let prefix = checkout::slashed(repo.strip_prefix(top).ok()?);
        let git = Self {
            own_folder,
            folder: repo.into(),
            prefix: if prefix.is_empty() { prefix } else { prefix + "/" },
            objects,
            head,
        };
        // A folder that only happens to lie in a work tree is none of git's.
        git.tree(head).map(|_| git)
    }

    pub fn has(&self, content: &str) -> bool {
        blob(content.as_bytes()).is_some_and(|id| self.objects.exists(&id))
    }

    /// The analysed folder in a commit.
    fn tree(&self, commit: ObjectId) -> Option<ObjectId> {
        let top = self.objects.find_commit(&commit, &mut Vec::new()).ok()?.tree();
        self.prefix.split_terminator('/').try_fold(top, |tree, name| {
            let mut bytes = Vec::new();
            let entries = self.objects.find_tree(&tree, &mut bytes).ok()?.entries;
            entries
                .iter()
                .find(|entry| entry.filename == name && entry.mode.is_tree())
                .map(|entry| entry.oid.into())
        })
    }

    fn files(&self, commit: ObjectId) -> Option<Files> {
        let (mut files, mut trees, mut seen) =
            (Files::new(), vec![(String::new(), self.tree(commit)?)], 0);
        while let Some((start, tree)) = trees.pop() {
            for entry in self.objects.find_tree(&tree, &mut Vec::new()).ok()?.entries {
                let path = format!("{start}{}", entry.filename);
                seen += 1 + path.len() / 256;
                match entry.mode.is_tree() {
                    _ if seen > MOST_ENTRIES => return None,
                    true => trees.push((path + "/", entry.oid.into())),
                    false => _ = files.insert(path, entry.oid.into()),
                }
            }
        }
        Some(files)
    }

    /// What has been committed since, staged, changed or left untracked. A rename is both its paths.
    /// `None` if that commit is not there.
    pub fn changed_since(
        &self,
        baseline: &str,
        root: &Root,
        present: &[String],
    ) -> Option<BTreeSet<String>> {
        let baseline = ObjectId::from_hex(baseline.trim().as_bytes()).ok()?;
        let repo = &root.folder(&self.folder).ok()?;
        let (old, head) = (self.files(baseline)?, self.files(self.head)?);
        let options = gix_index::decode::Options {
            alloc_limit_bytes: Some(UNPACKED_BYTES),
            ..Default::default()
        };
        let index = gix_index::File::at_or_default(
            self.own_folder.join("index"),
            Kind::Sha1,
            true,
            options,
        )
        .ok()?;
        let (mut staged, mut changed, mut closed) = (Files::new(), BTreeSet::new(), Vec::new());
        for entry in index.entries() {
            let whole = entry.path(&index).to_string();
            let Some(path) = whole.strip_prefix(&self.prefix) else { continue };
            if entry.mode.is_sparse() {
                closed.push(path.to_owned());
                continue;
            }
            if entry.mode.is_submodule() {
                closed.push(format!("{path}/"));
                changed.extend(
                    self.changed_in_submodule(path, entry.id, root, present).into_iter().flatten(),
                );
            } else if !is_as_staged(repo, path, entry, index.timestamp().unix_seconds()) {
                changed.insert(path.to_owned());
            }
            staged.insert(path.into(), entry.id);
        }
        let is_open = |path: &&String| !closed.iter().any(|start| path.starts_with(start));
        let differing = |one: &Files, other: &Files| -> Vec<String> {
            let paths = one.keys().chain(other.keys());
            paths.filter(|path| one.get(*path) != other.get(*path)).cloned().collect()
        };
        changed.extend(differing(&old, &head));
        changed.extend(differing(&head, &staged).iter().filter(is_open).cloned());
        // A submodule's files change with the commit that is recorded for it.
        let is_new = |path: &&String| match closed.iter().find(|start| path.starts_with(*start)) {
            Some(start) => changed.contains(start.trim_end_matches('/')),
            None => !staged.contains_key(*path),
        };
        let untracked: Vec<_> = present.iter().filter(is_new).cloned().collect();
        changed.extend(untracked);
        Some(changed)
    }

    /// Since the commit that is staged for it.
    fn changed_in_submodule(
        &self,
        path: &str,
        staged: ObjectId,
        root: &Root,
        present: &[String],
    ) -> Option<Vec<String>> {
        let (start, folder) = (format!("{path}/"), self.folder.join(path));
        let within: Vec<_> =
            present.iter().filter_map(|file| file.strip_prefix(&start)).map(String::from).collect();
        // With files in it, it is a real folder, and no link back to here.
        let git = within.first().and_then(|_| Self::open(root, &folder, &folder))?;
        let changed = git
            .changed_since(&staged.to_string(), root, &within)
            .unwrap_or_else(|| within.into_iter().collect());
        Some(changed.into_iter().map(|file| start.clone() + &file).collect())
    }
}

fn blob(bytes: &[u8]) -> Option<ObjectId> {
    gix_object::compute_hash(Kind::Sha1, gix_object::Kind::Blob, bytes).ok()
}

fn is_as_staged(repo: &Dir, path: &str, entry: &gix_index::Entry, indexed_seconds: i64) -> bool {
    let is_blob = |bytes: &[u8]| blob(bytes) == Some(entry.id);
    let Ok(about) = repo.symlink_metadata(path) else {
        return entry.flags.contains(Flags::SKIP_WORKTREE);
    };
    if about.is_symlink() {
        let target = repo.read_link_contents(path);
        return entry.mode == Mode::SYMLINK
            && target.is_ok_and(|target| is_blob(target.as_os_str().as_encoded_bytes()));
    }
    let time =
        about.modified().ok().and_then(|time| time.into_std().duration_since(UNIX_EPOCH).ok());
    let known = entry.stat.mtime;
    // A file may have changed again within the second in which it was staged.
    let is_untouched = about.len() as u32 == entry.stat.size
        && i64::from(known.secs) < indexed_seconds
        && time.is_some_and(|time| {
            (time.as_secs(), time.subsec_nanos()) == (known.secs.into(), known.nsecs)
        });
    is_untouched
        || checkout::read(repo, path, HASHED_BYTES).is_ok_and(|bytes| {
            is_blob(&bytes)
                || str::from_utf8(&bytes)
                    .is_ok_and(|text| is_blob(text.replace("\r\n", "\n").as_bytes()))
        })
}

#[cfg(test)]
mod tests {
    use super::project_of_remote;

    #[test]
    fn every_way_to_reach_a_repository_gives_one_name() {
        for url in [
            "git@example.com:acme/api.git",
            "example.com:/acme/api",
            "ssh://git@example.com:2222/acme/api.git",
            "https://user:secret@Example.com/acme/api.git/",
            "https://example.com/acme/api?token=secret",
        ] {
            assert_eq!(project_of_remote(url).as_deref(), Some("example.com/acme/api"), "{url}");
        }
    }

    #[test]
    fn a_local_remote_gives_none() {
        for url in ["/srv/git/api.git", "../api", "file:///srv/git/api.git", "C:\\git\\api"] {
            assert_eq!(project_of_remote(url), None, "{url}");
        }
    }
}
