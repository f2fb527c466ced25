//! The folders of `src/` are layers, and the maps of them are true.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use syn::visit::Visit;
use syn::{ItemMod, ItemUse, UseTree};

/// From the bottom up.
const LAYERS: [&str; 7] = ["base", "storage", "records", "services", "api", "mcp", "app"];

type Name = Vec<String>;

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn entries(folder: &Path) -> BTreeSet<String> {
    let name =
        |entry: std::fs::DirEntry| entry.file_name().into_string().unwrap().replace(".rs", "");
    folder.read_dir().unwrap().map(|entry| name(entry.unwrap())).collect()
}

/// The paths within the crate that a file names, from the crate's root, each with its local name.
struct Paths {
    within: Name,
    found: Vec<(Name, String)>,
}

impl Paths {
    fn of(file: &Path) -> Self {
        let parts = file.strip_prefix(source()).unwrap().with_extension("");
        let within = parts.iter().map(|part| part.to_str().unwrap().to_owned());
        let mut paths =
            Self { within: within.filter(|part| part != "mod").collect(), found: Vec::new() };
        paths.visit_file(&syn::parse_file(&std::fs::read_to_string(file).unwrap()).unwrap());
        paths
    }

    fn add(&mut self, path: Name, local: String) {
        if !["crate", "super", "self"].contains(&path[0].as_str()) {
            return;
        }
        let mut whole = self.within.clone();
        for part in path {
            match part.as_str() {
                "crate" => whole.clear(),
                "super" => drop(whole.pop()),
                "self" => {}
                _ => whole.push(part),
            }
        }
        self.found.push((whole, local));
    }

    fn add_tree(&mut self, start: &[String], tree: &UseTree) {
        let with = |part: &syn::Ident| [start, &[part.to_string()]].concat();
        match tree {
            UseTree::Path(path) => self.add_tree(&with(&path.ident), &path.tree),
            UseTree::Name(name) => self.add(with(&name.ident), name.ident.to_string()),
            UseTree::Rename(name) => self.add(with(&name.ident), name.rename.to_string()),
            UseTree::Glob(_) => self.add(start.to_vec(), String::new()),
            UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_tree(start, tree)),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add_tree(&[], &item.tree);
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        self.within.push(item.ident.to_string());
        syn::visit::visit_item_mod(self, item);
        self.within.pop();
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add(path.segments.iter().map(|part| part.ident.to_string()).collect(), String::new());
        syn::visit::visit_path(self, path);
    }

    /// A macro's body has no syntax yet, but `crate::` in it is a path.
    fn visit_macro(&mut self, call: &syn::Macro) {
        for rest in call.tokens.to_string().replace(" :: ", "::").split("crate::").skip(1) {
            let path =
                rest.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).next().unwrap();
            self.add(
                format!("crate::{path}").split("::").map(String::from).collect(),
                String::new(),
            );
        }
    }
}

fn files() -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(source()).min_depth(2).into_iter();
    let all = all.map(|entry| entry.unwrap().into_path());
    all.filter(|path| path.extension().is_some_and(|end| end == "rs")).collect()
}

/// `api` and `mcp` are one module each, and the server's parts are modules of their own.
fn module(path: &[String]) -> String {
    let depth = match path {
        [layer, ..] if layer == "api" || layer == "mcp" => 1,
        [_, module, ..] if module == "server" => 3,
        _ => 2,
    };
    path[..depth.min(path.len())].join("::")
}

/// What each module imports, with a file that does.
fn imports() -> BTreeMap<String, BTreeMap<String, PathBuf>> {
    let exported = Paths::of(&source().join("lib.rs")).found;
    let mut all = BTreeMap::<_, BTreeMap<_, _>>::new();
    for file in files() {
        let Paths { within, found } = Paths::of(&file);
        // An exported macro is at the root, wherever it is written.
        let is_item = |path: &Name| path.first().is_some_and(|first| !first.starts_with("__"));
        for (path, _) in found.iter().filter(|(path, _)| is_item(path)) {
            let behind = exported.iter().find(|(_, name)| *name == path[0]);
            let (from, to) = (module(&within), module(behind.map_or(path, |(path, _)| path)));
            if from != to {
                all.entry(from).or_default().insert(to, file.clone());
            }
        }
    }
    assert!(all["records::threads"].contains_key("base::error") && all["mcp"].contains_key("api"));
    all
}

#[test]
fn no_import_points_up() {
    let height =
        |module: &str| LAYERS.iter().position(|layer| module.split("::").next() == Some(layer));
    for (from, all) in imports() {
        for (to, file) in all {
            assert!(
                height(&to).is_some() && height(&to) <= height(&from),
                "{} imports {to}",
                file.display()
            );
        }
    }
}

#[test]
fn no_modules_import_each_other_in_a_circle() {
    let mut left = imports();
    // What imports nothing that is left, and what nothing left imports, is in no circle.
    while let Some(free) = left.iter().find_map(|(name, own)| {
        let is_imported = left.values().any(|all| all.contains_key(name));
        (!is_imported || own.keys().all(|to| !left.contains_key(to))).then(|| name.clone())
    }) {
        left.remove(&free);
    }
    assert!(left.is_empty(), "{:?}", left.keys());
}

/// A method can be called with no `use`, and so would hide an import.
#[test]
fn the_handle_and_the_backend_have_methods_only_in_their_own_modules() {
    for file in files() {
        let text = std::fs::read_to_string(&file).unwrap();
        for (name, home) in [("Threadkeep", "api"), ("Backend", "storage/backend.rs")] {
            let has_methods = text.contains(&format!("impl {name} {{"));
            assert!(!has_methods || file.starts_with(source().join(home)), "{}", file.display());
        }
    }
}

#[test]
fn only_the_binarys_own_code_is_gated_on_it() {
    for file in files().iter().filter(|file| !file.starts_with(source().join("app"))) {
        let text = std::fs::read_to_string(file).unwrap();
        assert!(!text.contains(r#"feature = "cli""#), "{}", file.display());
    }
}

#[test]
fn both_maps_name_every_module() {
    let top = LAYERS.into_iter().chain(["lib", "main"]).map(String::from).collect();
    assert_eq!(entries(&source()), top);
    let rows = |text: &str| -> Vec<String> {
        let lines = text.lines().map(|line| line.trim_start_matches("//! ").to_owned());
        lines.filter(|line| line.starts_with("| `")).collect()
    };
    let map = rows(include_str!("../../src/lib.rs"));
    assert_eq!(
        (&map, map.len()),
        (&rows(include_str!("../../docs/architecture.md")), LAYERS.len())
    );
    for (row, layer) in map.iter().zip(LAYERS.iter().rev()) {
        let mut modules = entries(&source().join(layer));
        modules.retain(|name| name != "mod" && name != "lua");
        let end = format!("| `{}` |", Vec::from_iter(modules).join("`, `"));
        assert!(
            row.starts_with(&format!("| `{layer}` |")) && row.ends_with(&end),
            "{layer}: {end}"
        );
    }
}
