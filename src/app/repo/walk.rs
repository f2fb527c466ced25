//! Lists a repository's files, as its ignore files and the caller's patterns allow.
//!
//! The `ignore` crate's own walker opens ignore files by their paths, also above the root and
//! through links, so only its matcher is used.

use std::path::Path;

use cap_std::fs::Dir;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::checkout::{self, Root};
use crate::base::error::excerpt;
use crate::base::limits;
use crate::{Error, Result};

const MOST_FILES: usize = 1_000_000;
const DEEPEST: usize = 100;
const IGNORE_FILE_BYTES: u64 = 1 << 20;

#[derive(Default)]
pub(super) struct Listing {
    /// From the repository's folder, in order.
    pub files: Vec<String>,
    pub links: u64,
    /// Folders that cannot be read, and names that cannot be written in an id.
    pub unreadable: u64,
}

/// Hidden files and other people's packages are left out, whatever the ignore files say.
pub(super) fn is_passed_over(name: &str) -> bool {
    name.starts_with('.') || matches!(name, "node_modules" | "__pycache__")
}

fn rules(dir: &Dir, at: &Path, files: &[&str]) -> Gitignore {
    let mut rules = GitignoreBuilder::new(Path::new("/").join(at));
    for bytes in files.iter().filter_map(|name| checkout::read(dir, name, IGNORE_FILE_BYTES).ok()) {
        // As in git, a line that is no pattern matches nothing.
        for line in super::analysis::text(bytes).unwrap_or_default().lines() {
            let _ = rules.add_line(None, line);
        }
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}

/// `top` is the folder that git's own is in, or else `repo`.
pub(super) fn list(root: &Root, top: &Path, repo: &Path) -> Result<Listing> {
    let failed = |error| checkout::unusable("repo_path", &checkout::slashed(repo), &error);
    let mut stack = vec![rules(&root.folder(top).map_err(failed)?, top, &[".git/info/exclude"])];
    let above: Vec<_> =
        repo.ancestors().skip(1).take_while(|folder| folder.starts_with(top)).collect();
    for folder in above.into_iter().rev() {
        stack.push(rules(
            &root.folder(folder).map_err(failed)?,
            folder,
            &[".gitignore", ".ignore"],
        ));
    }
    let mut walk = Walk { repo, stack, listing: Listing::default() };
    walk.enter(&root.folder(repo).map_err(failed)?, "")?;
    walk.listing.files.sort_unstable();
    Ok(walk.listing)
}

struct Walk<'a> {
    repo: &'a Path,
    /// Of each folder around, outermost first.
    stack: Vec<Gitignore>,
    listing: Listing,
}

impl Walk<'_> {
    /// `start` is empty, or ends in a slash.
    fn enter(&mut self, dir: &Dir, start: &str) -> Result<()> {
        let Some(entries) = dir.entries().ok().filter(|_| self.stack.len() < DEEPEST) else {
            self.listing.unreadable += 1;
            return Ok(());
        };
        self.stack.push(rules(dir, &self.repo.join(start), &[".gitignore", ".ignore"]));
        for entry in entries.flatten() {
            let name = entry
                .file_name()
                .into_string()
                .ok()
                .filter(|name| !name.contains(char::is_control));
            let Some((name, kind)) = name.zip(entry.file_type().ok()) else {
                self.listing.unreadable += 1;
                continue;
            };
            let path = [start, &name].concat();
            let whole = Path::new("/").join(self.repo).join(&path);
            let mut verdicts =
                self.stack.iter().rev().map(|rules| rules.matched(&whole, kind.is_dir()));
            if is_passed_over(&name)
                || verdicts
                    .find(|verdict| !verdict.is_none())
                    .is_some_and(|verdict| verdict.is_ignore())
            {
                continue;
            }
            if kind.is_symlink() {
                self.listing.links += 1;
            } else if kind.is_file() {
                self.listing.files.push(path);
            } else if let Some(inner) = kind.is_dir().then(|| entry.open_dir().ok()).flatten() {
                self.enter(&inner, &(path + "/"))?;
            } else {
                self.listing.unreadable += 1;
            }
            if self.listing.files.len() > MOST_FILES {
                return Err(Error::too_large(
                    "repo_path",
                    "has over a million files; name a folder within it",
                ));
            }
        }
        self.stack.pop();
        Ok(())
    }
}

/// Which files to analyse, in the syntax of `.gitignore`.
pub(crate) struct Patterns {
    include: Gitignore,
    exclude: Gitignore,
}

impl Patterns {
    pub fn new(include: Option<&str>, exclude: Option<&str>) -> Result<Self> {
        Ok(Self {
            include: patterns("include_patterns", include)?,
            exclude: patterns("exclude_patterns", exclude)?,
        })
    }

    pub(super) fn admit(&self, path: &str) -> bool {
        let matches = |rules: &Gitignore| {
            rules.matched_path_or_any_parents(Path::new("/").join(path), false).is_ignore()
        };
        (self.include.is_empty() || matches(&self.include)) && !matches(&self.exclude)
    }
}

fn patterns(field: &str, list: Option<&str>) -> Result<Gitignore> {
    limits::check_size(field, list, limits::NOTE_BYTES)?;
    let (mut rules, mut depth) = (GitignoreBuilder::new("/"), 0);
    // A comma between braces is part of its pattern.
    let is_between = |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    for pattern in list.unwrap_or_default().split(is_between).map(str::trim) {
        let line =
            pattern.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(pattern);
        let refuse = |_| {
            Error::invalid(
                field,
                format!("has `{}`, which is no pattern such as *.py or src/**", excerpt(pattern)),
            )
        };
        rules.add_line(None, line).map_err(refuse)?;
    }
    rules.build().map_err(|_| Error::invalid(field, "is too intricate; use fewer patterns"))
}
