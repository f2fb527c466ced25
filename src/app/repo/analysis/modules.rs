//! What a file's module is called, and which module an import means.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::languages::{Language, Modules};
use super::outline::Outline;

pub(super) fn join(module: &str, name: &str) -> String {
    if module.is_empty() || name.is_empty() {
        [module, name].concat()
    } else {
        [module, "/", name].concat()
    }
}

pub(super) fn parent(module: &str) -> Option<&str> {
    (!module.is_empty()).then(|| module.rsplit_once('/').map_or("", |(parent, _)| parent))
}

/// The module itself, and those around it.
pub(super) fn ancestors(module: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(module), |module| parent(module))
}

pub(super) fn of_file(style: Modules, path: &str) -> String {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    match (style, stem) {
        (Modules::Packages | Modules::Namespaces, _) => String::new(),
        (Modules::Folders, _)
        | (Modules::Dotted, "__init__")
        | (Modules::Relative, "index")
        | (Modules::Crates, "mod" | "lib" | "main") => folder.into(),
        _ => join(folder, stem),
    }
}

/// `None` if it leaves the repository.
pub(super) fn walked(folder: &str, relative: &str) -> Option<String> {
    relative.split('/').try_fold(folder.to_owned(), |at, part| match part {
        "" | "." => Some(at),
        ".." => parent(&at).map(String::from),
        _ => Some(join(&at, part)),
    })
}

/// Where the repository's packages and crates start.
pub(super) struct Layout {
    repository: String,
    /// Folders with an `__init__.py`, and the folders that the outermost are in.
    packages: HashSet<String>,
    package_roots: BTreeSet<String>,
    /// Folders with a `lib.rs` or a `main.rs`, and those that other crates can name.
    crate_roots: HashSet<String>,
    crates: HashMap<String, String>,
    /// The folder and the module path of each `go.mod`.
    go_modules: Vec<(String, String)>,
}

impl Layout {
    pub fn new(repository: &str, files: &[Outline], go_modules: Vec<(String, String)>) -> Self {
        let folders_with = |names: &[&str]| -> HashSet<String> {
            let has_name = |file: &&Outline| {
                file.path.rsplit('/').next().is_some_and(|name| names.contains(&name))
            };
            files
                .iter()
                .filter(has_name)
                .filter_map(|file| parent(&file.path))
                .map(String::from)
                .collect()
        };
        let packages = folders_with(&["__init__.py"]);
        let around = packages.iter().filter_map(|package| parent(package));
        let package_roots =
            around.filter(|folder| !packages.contains(*folder)).map(String::from).collect();
        let name = |root: &str| {
            let folder = parent(root).and_then(|folder| folder.rsplit('/').next());
            folder.filter(|name| !name.is_empty()).unwrap_or(repository).replace('-', "_")
        };
        let libraries: BTreeSet<_> = folders_with(&["lib.rs"]).into_iter().collect();
        Self {
            repository: repository.into(),
            crate_roots: folders_with(&["lib.rs", "main.rs"]),
            crates: libraries.into_iter().map(|root| (name(&root), root)).collect(),
            packages,
            package_roots,
            go_modules,
        }
    }

    /// The module that the source of an import names, if that is in the repository.
    pub fn source(
        &self,
        file: &Outline,
        source: &str,
        exists: impl Fn(&str) -> bool,
    ) -> Option<String> {
        let folder = parent(&file.path)?;
        match file.language.modules {
            Modules::Dotted => self.dotted(folder, source, exists),
            Modules::Relative => {
                let module = |path: String| match Language::of(&path) {
                    Some(_) if !exists(&path) => of_file(Modules::Relative, &path),
                    _ => of_file(Modules::Relative, &(path + ".js")),
                };
                if source.starts_with('.') {
                    return walked(folder, source).map(module).filter(|module| exists(module));
                }
                // The usual aliases of a project's own source folder.
                let rest = source.strip_prefix("@/").or_else(|| source.strip_prefix("~/"))?;
                let roots = ancestors(folder).flat_map(|root| [join(root, "src"), root.into()]);
                roots.map(|root| module(join(&root, rest))).find(|module| exists(module))
            }
            _ if self.go_modules.is_empty() => {
                let ends = source.match_indices('/').map(|(at, _)| &source[at + 1..]);
                let is_hosted = source.split('/').next().is_some_and(|host| host.contains('.'));
                ends.filter(|_| is_hosted).find(|end| exists(end)).map(String::from)
            }
            _ => {
                let inside = |(folder, name): &(String, String)| {
                    let rest = source
                        .strip_prefix(name.as_str())
                        .filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
                    walked(folder, rest).filter(|module| exists(module))
                };
                self.go_modules.iter().find_map(inside)
            }
        }
    }

    fn dotted(&self, folder: &str, source: &str, exists: impl Fn(&str) -> bool) -> Option<String> {
        let path = source.trim_start_matches('.').replace('.', "/");
        if let Some(levels) = (source.len() - path.len()).checked_sub(1) {
            return Some(join(ancestors(folder).nth(levels)?, &path))
                .filter(|module| exists(module));
        }
        let own_roots = ancestors(folder).filter(|root| !self.packages.contains(*root));
        let own = own_roots.map(|root| join(root, &path)).find(|module| exists(module));
        let elsewhere = || {
            let roots = self.package_roots.iter().map(String::as_str).chain(["src"]);
            let found: BTreeSet<_> =
                roots.map(|root| join(root, &path)).filter(|module| exists(module)).collect();
            found.first().filter(|_| found.len() == 1).cloned()
        };
        // The repository may itself be the package.
        let inside = || {
            let (first, rest) = path.split_once('/').unwrap_or((&path, ""));
            (first == self.repository && self.packages.contains("") && exists(rest))
                .then(|| rest.to_owned())
        };
        own.or_else(elsewhere).or_else(inside)
    }

    /// The module that a keyword at the start of a Rust path names, from within `module`.
    pub fn by_keyword(&self, file: &Outline, module: &str, word: &str) -> Option<String> {
        match word {
            _ if file.language.modules != Modules::Crates => None,
            "self" => Some(module),
            "super" => parent(module),
            "crate" => {
                let own = &file.spaces[0].module;
                Some(ancestors(own).find(|root| self.crate_roots.contains(*root)).unwrap_or(own))
            }
            _ => None,
        }
        .map(String::from)
    }

    /// The root of another crate of the repository.
    pub fn other_crate(&self, file: &Outline, name: &str) -> Option<String> {
        self.crates.get(name).filter(|_| file.language.modules == Modules::Crates).cloned()
    }
}
