//! Finds the definition that a name means, by scope and by import. What is ambiguous, or comes from
//! outside the repository, means none.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};

use super::languages::Modules;
use super::modules::{self, Layout};
use super::outline::{Definition, Import, Outline, Reference};

/// Of imports that lead to imports, and of bases of bases.
const DEEPEST: usize = 48;
const MOST_BASES: usize = 64;

/// A file and a definition in it.
pub(super) type Id = (usize, usize);
/// A file and a space in it.
type Place = (usize, usize);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Definition(Id),
    Module(String),
    /// A value of this type.
    Value(Id),
    /// The name is taken, by nothing that is known. The search for it ends.
    Unknown,
}

#[derive(Default)]
struct Module<'a> {
    names: HashMap<&'a str, Vec<Id>>,
    /// The imports that others see through it, by their names.
    imports: HashMap<Option<&'a str>, Vec<(Place, &'a Import)>>,
}

/// A family, a module and a name.
type Export = (&'static str, String, String);

pub(super) struct Resolver<'a> {
    files: &'a [Outline],
    layout: Layout,
    /// By family and name.
    modules: HashMap<&'static str, HashMap<String, Module<'a>>>,
    members: HashMap<Id, HashMap<&'a str, Vec<Id>>>,
    owners: HashMap<Id, Id>,
    /// The bases that types are given outside their definitions.
    adopted: HashMap<Id, Vec<Id>>,
    /// What a module gives for a name that it does not define. It is `None` while that is sought.
    exports: RefCell<HashMap<Export, Option<Target>>>,
    lineages: RefCell<HashMap<Id, Vec<Id>>>,
    depth: Cell<usize>,
}

/// The one that they all agree on.
fn agreed(targets: impl Iterator<Item = Target>) -> Option<Target> {
    let mut targets: BTreeSet<_> = targets.collect();
    if targets.len() > 1 {
        targets.remove(&Target::Unknown);
    }
    if targets.len() > 1 { Some(Target::Unknown) } else { targets.pop_first() }
}

impl<'a> Resolver<'a> {
    pub fn new(files: &'a [Outline], layout: Layout) -> Self {
        let (modules, members, owners, adopted, exports, lineages, depth) = Default::default();
        let mut this =
            Self { files, layout, modules, members, owners, adopted, exports, lineages, depth };
        let mut outside_their_types = Vec::new();
        for (at, file) in files.iter().enumerate() {
            let passes_on = matches!(
                file.language.modules,
                Modules::Dotted | Modules::Relative | Modules::Crates
            );
            for (place, space) in file.spaces.iter().enumerate() {
                for import in space.imports.iter().filter(|import| passes_on || import.is_shared) {
                    let imports = &mut this.module_mut(at, &space.module).imports;
                    imports.entry(import.alias.as_deref()).or_default().push(((at, place), import));
                }
                modules::ancestors(&space.module).for_each(|name| _ = this.module_mut(at, name));
            }
            for (own, definition) in file.definitions.iter().enumerate() {
                match (&definition.owner, definition.parent) {
                    (Some(owner), _) => outside_their_types.push(((at, own), owner)),
                    (_, Some(parent)) => this.add((at, own), &Target::Definition((at, parent))),
                    _ => this.add(
                        (at, own),
                        &Target::Module(file.spaces[definition.space].module.clone()),
                    ),
                }
            }
        }
        for (id, owner) in outside_their_types {
            let home = this.follow(this.place(id), owner);
            this.add(id, &home);
        }
        for (at, file) in files.iter().enumerate() {
            for (place, space) in file.spaces.iter().enumerate() {
                for (owner, base) in &space.adoptions {
                    if let [Target::Definition(owner), Target::Definition(base)] =
                        [owner, base].map(|path| this.follow((at, place), path))
                    {
                        this.adopted.entry(owner).or_default().push(base);
                    }
                }
            }
        }
        this.exports.take();
        this.lineages.take();
        this
    }

    fn module_mut(&mut self, file: usize, name: &str) -> &mut Module<'a> {
        let family = self.modules.entry(self.files[file].language.family).or_default();
        family.entry(name.to_owned()).or_default()
    }

    fn add(&mut self, id: Id, home: &Target) {
        let name = self.definition(id).name.as_str();
        match home {
            Target::Module(module) => {
                self.module_mut(id.0, module).names.entry(name).or_default().push(id)
            }
            Target::Definition(owner) if self.definition(*owner).kind.is_type() && *owner != id => {
                self.owners.insert(id, *owner);
                // A constructor's name means its type.
                if name != self.definition(*owner).name {
                    self.members.entry(*owner).or_default().entry(name).or_default().push(id);
                }
            }
            _ => {}
        }
    }

    fn definition(&self, (file, at): Id) -> &'a Definition {
        &self.files[file].definitions[at]
    }

    fn place(&self, id: Id) -> Place {
        (id.0, self.definition(id).space)
    }

    fn module(&self, file: usize, name: &str) -> Option<&Module<'a>> {
        self.modules.get(self.files[file].language.family)?.get(name)
    }

    /// The type that a definition is a member of.
    pub fn owner(&self, id: Id) -> Option<Id> {
        self.owners.get(&id).copied()
    }

    /// The definition itself, and the types around it.
    fn nest(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |id| self.owner(*id)).take(DEEPEST)
    }

    pub fn dependencies(&self, id: Id) -> BTreeSet<Id> {
        let meant = self.definition(id).references.iter().filter_map(|name| self.meant(id, name));
        meant.filter(|meant| self.nest(id).all(|own| own != *meant)).collect()
    }

    /// The deepest definition that a reference names.
    fn meant(&self, id: Id, reference: &Reference) -> Option<Id> {
        let (language, (first, rest)) = (self.files[id.0].language, reference.path.split_first()?);
        let own_type = self.nest(id).find(|id| self.definition(*id).kind.is_type());
        let is_module =
            language.modules == Modules::Crates && first == "self" && own_type.is_none();
        let (mut target, rest) = match &reference.through {
            Some(typed) => (Target::Value(self.type_named(id, typed)?), &reference.path[..]),
            None if language.selves.contains(&first.as_str()) && !is_module => {
                (Target::Value(own_type?), rest)
            }
            None if language.supers.contains(&first.as_str()) => {
                (Target::Value(*self.lineage(own_type?).get(1)?), rest)
            }
            None => (self.in_scope(id, first, reference.may_be_variable, rest.is_empty())?, rest),
        };
        let mut deepest = None;
        for at in 0..=rest.len() {
            if let Target::Definition(found) = target {
                deepest = Some(found);
            }
            let next = match (rest.get(at), &target) {
                (Some(name), _) => self.step(id.0, &target, name, at + 1 == rest.len()),
                (None, Target::Module(module)) => self.default_export(id.0, module),
                (None, _) => None,
            };
            match next {
                Some(Target::Definition(found)) if at == rest.len() => deepest = Some(found),
                Some(next) => target = next,
                None => break,
            }
        }
        deepest
    }

    /// A first name, as it is seen from within a definition.
    fn in_scope(&self, id: Id, name: &str, may_be_variable: bool, is_last: bool) -> Option<Target> {
        let sees_members = self.files[id.0].language.implicit_self;
        let mut types = self.nest(id).filter(|_| sees_members);
        let member = types.find_map(|around| self.member(around, name, may_be_variable, is_last));
        member.or_else(|| self.in_place(self.place(id), name))
    }

    fn type_named(&self, id: Id, path: &[String]) -> Option<Id> {
        let (first, rest) = path.split_first()?;
        let start = match self.files[id.0].language.selves.contains(&first.as_str()) {
            true => Target::Definition(self.owner(id)?),
            false => self.deeper(|| self.in_scope(id, first, false, true))?,
        };
        let found = match self.walk(id.0, start, rest) {
            Target::Module(module) => self.default_export(id.0, &module)?,
            found => found,
        };
        match found {
            Target::Definition(found) if self.definition(found).kind.is_type() => Some(found),
            _ => None,
        }
    }

    /// A type, and then its bases, nearest first.
    fn lineage(&self, id: Id) -> Vec<Id> {
        if let Some(known) = self.lineages.borrow().get(&id) {
            return known.clone();
        }
        self.lineages.borrow_mut().insert(id, vec![id]);
        let mut lineage = vec![id];
        let own = self.definition(id).bases.iter().filter_map(|base| self.type_named(id, base));
        for base in own.chain(self.adopted.get(&id).into_iter().flatten().copied()) {
            for base in self.deeper(|| Some(self.lineage(base))).unwrap_or_default() {
                lineage.extend(
                    (lineage.len() < MOST_BASES && !lineage.contains(&base)).then_some(base),
                );
            }
        }
        self.lineages.borrow_mut().insert(id, lineage.clone());
        lineage
    }

    /// Where a field and a method share a name, the last part of a path is the method.
    fn member(&self, id: Id, name: &str, may_be_field: bool, is_last: bool) -> Option<Target> {
        self.lineage(id).into_iter().find_map(|of| {
            let members = self.members.get(&of).and_then(|members| members.get(name));
            let member = agreed(members.into_iter().flatten().copied().map(Target::Definition));
            let field = || {
                let fields = self
                    .definition(of)
                    .fields
                    .iter()
                    .filter(|(own, _)| may_be_field && own == name);
                agreed(fields.map(|(_, typed)| {
                    self.type_named(of, typed).map_or(Target::Unknown, Target::Value)
                }))
            };
            if is_last { member.or_else(field) } else { field().or(member) }
        })
    }

    fn step(&self, file: usize, target: &Target, name: &str, is_last: bool) -> Option<Target> {
        match target {
            Target::Definition(id) | Target::Value(id) => self.member(*id, name, true, is_last),
            Target::Module(module) if name == "super" => {
                modules::parent(module).map(|name| Target::Module(name.into()))
            }
            Target::Module(module) => self
                .defined(file, module, name)
                .or_else(|| self.exported(file, module, name))
                .or_else(|| {
                    let main = self
                        .default_export(file, module)
                        .filter(|main| matches!(main, Target::Definition(_)))?;
                    self.step(file, &main, name, is_last)
                }),
            Target::Unknown => None,
        }
    }

    fn walk(&self, file: usize, start: Target, path: &[String]) -> Target {
        let step = |target: Target, name: &String| self.step(file, &target, name, true);
        path.iter().try_fold(start, step).unwrap_or(Target::Unknown)
    }

    fn follow(&self, place: Place, path: &[String]) -> Target {
        let start = path.first().and_then(|first| self.in_place(place, first));
        start.map_or(Target::Unknown, |start| self.walk(place.0, start, &path[1..]))
    }

    fn default_export(&self, file: usize, module: &str) -> Option<Target> {
        let has_one = self.files[file].language.modules == Modules::Relative;
        let named = || {
            self.defined(file, module, "default").or_else(|| self.exported(file, module, "default"))
        };
        has_one.then(named)?
    }

    /// Of several, a file means its own, or else one that it includes.
    fn defined(&self, file: usize, module: &str, name: &str) -> Option<Target> {
        let all = self.module(file, module)?.names.get(name)?;
        let own = &self.files[file];
        let is_included = |other: usize| {
            let path = &self.files[other].path;
            own.includes.iter().any(|included| {
                let beside =
                    modules::parent(&own.path).and_then(|folder| modules::walked(folder, included));
                let start = path.strip_suffix(included.as_str());
                beside.as_ref() == Some(path)
                    || start.is_some_and(|start| start.is_empty() || start.ends_with('/'))
            })
        };
        let among = |passes: &dyn Fn(&Id) -> bool| {
            agreed(all.iter().copied().filter(passes).map(Target::Definition))
        };
        among(&|id| id.0 == file)
            .or_else(|| among(&|id| is_included(id.0)))
            .or_else(|| among(&|id| !self.definition(*id).is_private))
    }

    /// What a module passes on from others, or a module in it.
    fn exported(&self, file: usize, module: &str, name: &str) -> Option<Target> {
        let inner = modules::join(module, name);
        let inner = self.module(file, &inner).map(|_| Target::Module(inner));
        let imports = &self.module(file, module)?.imports;
        if !imports.contains_key(&Some(name)) && !imports.contains_key(&None) {
            return inner;
        }
        let key = (self.files[file].language.family, module.to_owned(), name.to_owned());
        if let Some(known) = self.exports.borrow().get(&key) {
            return known.clone().or(inner);
        }
        self.exports.borrow_mut().insert(key.clone(), None);
        let of = |alias| imports.get(&alias).into_iter().flatten().copied();
        let found = self.by_name(of(Some(name))).or(inner).or_else(|| self.by_star(of(None), name));
        self.exports.borrow_mut().insert(key, found.clone());
        found
    }

    fn by_name<'b>(&self, imports: impl Iterator<Item = (Place, &'b Import)>) -> Option<Target> {
        agreed(imports.map(|(place, import)| self.imported(place, import)))
    }

    fn by_star<'b>(
        &self,
        imports: impl Iterator<Item = (Place, &'b Import)>,
        name: &str,
    ) -> Option<Target> {
        let within = |(place, import): (Place, &Import)| {
            let found =
                self.deeper(|| self.step(place.0, &self.imported(place, import), name, true));
            // In Java and its like, a star brings no packages.
            found.filter(|found| {
                self.files[place.0].language.modules != Modules::Packages
                    || !matches!(found, Target::Module(_))
            })
        };
        agreed(imports.filter_map(within))
    }

    /// A first name, as it is seen from a file or a namespace in one.
    fn in_place(&self, (at, space): Place, name: &str) -> Option<Target> {
        let (file, root) = (&self.files[at], Target::Module(String::new()));
        let style = file.language.modules;
        if name.is_empty() {
            return Some(root);
        }
        for space in std::iter::successors(Some(space), |space| file.spaces[*space].parent) {
            let module = &file.spaces[space].module;
            let imports = |alias: Option<&'_ str>| -> Vec<_> {
                let all = file.spaces[space].imports.iter();
                all.filter(|import| import.alias.as_deref() == alias)
                    .map(|import| ((at, space), import))
                    .collect()
            };
            let defined = self.defined(at, module, name);
            let is_own = matches!(defined, Some(Target::Definition((file, _))) if file == at);
            let mut around = modules::ancestors(module).take(match style {
                Modules::Namespaces => DEEPEST,
                Modules::Crates | Modules::Packages | Modules::Relative => 1,
                Modules::Dotted | Modules::Folders => 0,
            });
            let found = defined
                .clone()
                .filter(|_| is_own)
                .or_else(|| self.by_name(imports(Some(name)).into_iter()))
                .or(defined)
                .or_else(|| self.layout.by_keyword(file, module, name).map(Target::Module))
                .or_else(|| {
                    around.find_map(|around| {
                        self.step(at, &Target::Module(around.into()), name, true)
                    })
                })
                .or_else(|| self.by_star(imports(None).into_iter(), name));
            if found.is_some() {
                return found;
            }
        }
        match style {
            Modules::Packages => self.step(at, &root, name, true),
            _ => self.layout.other_crate(file, name).map(Target::Module),
        }
    }

    fn imported(&self, (at, space): Place, import: &Import) -> Target {
        let (file, path) = (&self.files[at], &import.path[..]);
        let module = &file.spaces[space].module;
        let named = |source: &str| {
            self.layout
                .source(file, source, |name| self.module(at, name).is_some())
                .map(Target::Module)
        };
        let inside =
            |module: &str, name: &String| self.step(at, &Target::Module(module.into()), name, true);
        let seek = || match (&import.source, file.language.modules) {
            (Some(source), _) => Some(self.walk(at, named(source)?, path)),
            (None, Modules::Dotted) => named(&path.join(".")),
            (None, style) => {
                let (first, rest) = path.split_first()?;
                let start = match style {
                    _ if first.is_empty() => Some(Target::Module(String::new())),
                    Modules::Namespaces => {
                        modules::ancestors(module).find_map(|around| inside(around, first))
                    }
                    Modules::Packages => inside("", first),
                    _ => (self.layout.by_keyword(file, module, first).map(Target::Module))
                        .or_else(|| inside(module, first))
                        .or_else(|| self.layout.other_crate(file, first).map(Target::Module)),
                };
                Some(self.walk(at, start?, rest))
            }
        };
        self.deeper(seek).unwrap_or(Target::Unknown)
    }

    /// Bounds recursion, which a repository could otherwise make as deep as it likes.
    fn deeper<T>(&self, seek: impl FnOnce() -> Option<T>) -> Option<T> {
        let depth = self.depth.replace(self.depth.get() + 1);
        let found = (depth < DEEPEST).then(seek).flatten();
        self.depth.set(depth);
        found
    }
}
