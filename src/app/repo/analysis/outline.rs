//! What one file defines, imports and refers to, before any other file is known.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use tree_sitter::Node;

use super::languages::Language;
use super::marks::{self, Mark, Meaning, text_of};
use super::names::{self, Path};
use super::{comments, modules};
use crate::app::repo::component::ComponentType;

/// Each level repeats the source of those in it, so this bounds what a file can grow to.
const DEEPEST: usize = 12;

pub(super) struct Outline {
    pub language: &'static Language,
    pub path: String,
    pub text: String,
    /// The first is the file's own.
    pub spaces: Vec<Space>,
    pub definitions: Vec<Definition>,
    pub includes: Vec<String>,
    /// Parts of it could not be parsed.
    pub has_errors: bool,
}

/// A file, or a namespace in one.
#[derive(Default)]
pub(super) struct Space {
    /// With `/` between its parts.
    pub module: String,
    pub parent: Option<usize>,
    pub imports: Vec<Import>,
    /// Types, each with a base that it is given here.
    pub adoptions: Vec<(Path, Path)>,
}

pub(super) struct Import {
    /// The module, where the language spells that in its own way.
    pub source: Option<String>,
    pub path: Path,
    /// `None` for everything in it.
    pub alias: Option<String>,
    pub is_shared: bool,
}

pub(super) struct Definition {
    /// As in its id.
    pub qualified: String,
    pub name: String,
    pub kind: ComponentType,
    pub space: usize,
    /// The definition around it.
    pub parent: Option<usize>,
    /// Its type, if it is written outside that.
    pub owner: Option<Path>,
    pub is_private: bool,
    /// Several for overloads.
    pub spans: Vec<Range<usize>>,
    pub lines: (u32, u32),
    pub docstring: Option<String>,
    pub bases: Vec<Path>,
    /// Each with its type.
    pub fields: Vec<(String, Path)>,
    pub references: BTreeSet<Reference>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reference {
    /// The type of the variable that `path` is a member of.
    pub through: Option<Path>,
    pub path: Path,
    pub may_be_variable: bool,
}

/// What holds up to a place in the text.
#[derive(Clone, Default)]
struct Frame {
    end: usize,
    space: usize,
    /// What ids start with.
    prefix: String,
    depth: usize,
    /// The innermost definition, and the innermost that is a type.
    within: Option<usize>,
    parent: Option<usize>,
    owner: Option<Path>,
    is_opaque: bool,
}

struct Local {
    at: usize,
    from: usize,
    typed: Option<Path>,
    /// It is a definition, which hides a type too.
    is_definition: bool,
}

struct Builder<'a> {
    language: &'static Language,
    text: &'a str,
    spaces: Vec<Space>,
    definitions: Vec<Definition>,
    includes: Vec<String>,
    by_name: HashMap<String, usize>,
    /// By definition and name.
    locals: HashMap<usize, HashMap<&'a str, Vec<Local>>>,
    /// The offsets of names that are declared, or are parts of a longer one.
    taken: HashSet<usize>,
    /// Functions, each with a name that it imports for itself.
    inner_imports: Vec<(usize, String)>,
    has_sound_definition: bool,
}

impl Outline {
    /// `None` if it cannot be parsed: it has errors, and no definition without one.
    pub fn of(language: &'static Language, path: String, text: String) -> Option<Self> {
        let tree = marks::parse(language, &text)?;
        let module = modules::of_file(language.modules, &path);
        let mut builder = Builder {
            language,
            text: &text,
            spaces: vec![Space { module, ..Space::default() }],
            definitions: Vec::new(),
            includes: Vec::new(),
            by_name: HashMap::new(),
            locals: HashMap::new(),
            taken: HashSet::new(),
            inner_imports: Vec::new(),
            has_sound_definition: false,
        };
        builder.sweep(marks::marks(language, &tree, &text)?);
        let Builder { spaces, definitions, includes, has_sound_definition, .. } = builder;
        let has_errors = tree.root_node().has_error();
        (has_sound_definition || !has_errors).then_some(Self {
            language,
            path,
            text,
            spaces,
            definitions,
            includes,
            has_errors,
        })
    }
}

impl<'a> Builder<'a> {
    fn sweep(&mut self, marks: Vec<Mark<'a>>) {
        // Outer before inner, and of names that start alike the one with more parts.
        let placed = |mark: Mark<'a>| {
            let (mut span, mut extent) = (mark.node.byte_range(), None);
            let rank = match &mark.meaning {
                Meaning::Definition { .. } => {
                    let (first, last) =
                        *extent.insert(comments::extent(self.language, mark.node, self.text));
                    span = first.start_byte()..last.end_byte();
                    0
                }
                Meaning::Space { is_to_the_end: true, .. } => {
                    span.end = self.text.len() + 1;
                    0
                }
                Meaning::Extension { .. } | Meaning::Space { .. } | Meaning::Opaque => 0,
                Meaning::Name { parts, .. } => 1_000 - parts.len(),
                _ => 1,
            };
            ((span.start, rank, Reverse(span.end), mark.pattern), extent, mark)
        };
        let mut marks: Vec<_> = marks.into_iter().map(placed).collect();
        marks.sort_by_key(|(place, ..)| *place);

        let (root, mut frames, mut last_defined) = (Frame::default(), Vec::<Frame>::new(), None);
        for ((start, _, Reverse(end), _), extent, Mark { node, meaning, .. }) in marks {
            let is_package = matches!(meaning, Meaning::Space { is_to_the_end: true, .. });
            while frames.pop_if(|frame| frame.end <= start || is_package).is_some() {}
            let frame = frames.last().unwrap_or(&root);
            let inner = || Frame { end, ..frame.clone() };
            let entered = match meaning {
                Meaning::Definition { kind, name, owner }
                    if last_defined.replace(node.id()) != Some(node.id()) =>
                {
                    self.has_sound_definition |= !node.has_error();
                    self.define(inner(), kind, name, owner, extent.unwrap_or((node, node)))
                }
                Meaning::Opaque if !frame.is_opaque => Some(Frame { is_opaque: true, ..inner() }),
                Meaning::Extension { owner, adopted } => {
                    self.spaces[frame.space]
                        .adoptions
                        .extend(adopted.map(|base| (owner.clone(), base)));
                    Some(Frame { owner: Some(owner), ..inner() })
                }
                Meaning::Space { path, is_in_ids, .. }
                    if frame.depth < DEEPEST && !frame.is_opaque =>
                {
                    let module = modules::join(&self.spaces[frame.space].module, &path.join("/"));
                    self.spaces.push(Space {
                        module,
                        parent: Some(frame.space),
                        ..Space::default()
                    });
                    let own = if is_in_ids { path.join(".") + "." } else { String::new() };
                    let (space, prefix) = (self.spaces.len() - 1, frame.prefix.clone() + &own);
                    Some(Frame { space, prefix, depth: frame.depth + 1, ..inner() })
                }
                other => {
                    self.note(frame, node, other);
                    None
                }
            };
            frames.extend(entered);
        }
        // Imports are kept for the whole file, where its own definition of the name would win.
        for (within, alias) in
            self.inner_imports.iter().filter(|(_, alias)| self.by_name.contains_key(alias))
        {
            let hidden = |name: &Reference| {
                name.through.as_ref().unwrap_or(&name.path).first() == Some(alias)
            };
            self.definitions[*within].references.retain(|name| !hidden(name));
        }
    }

    fn define(
        &mut self,
        frame: Frame,
        kind: ComponentType,
        name: Node<'a>,
        owner: Option<Node<'a>>,
        (first, last): (Node<'a>, Node<'a>),
    ) -> Option<Frame> {
        let written = text_of(name, self.text);
        let (qualifier, own) = names::defined(written)?;
        self.taken.extend(name.byte_range());
        if frame.is_opaque || frame.depth >= DEEPEST {
            let (at, within) = (name.start_byte(), frame.within?);
            let local = Local { at, from: 0, typed: None, is_definition: true };
            self.locals.entry(within).or_default().entry(written).or_default().push(local);
            return None;
        }
        let owner = owner.and_then(|owner| names::type_path(text_of(owner, self.text)));
        let owner = owner.or(qualifier).or(frame.owner.clone());
        let type_name = owner.as_ref().and_then(|owner| owner.last());
        let qualified = match type_name {
            Some(type_name) => format!("{}{type_name}.{own}", frame.prefix),
            None => format!("{}{own}", frame.prefix),
        };
        let is_function = kind == ComponentType::Function;
        let is_method = is_function && (owner.is_some() || frame.parent.is_some());
        let line = |row: usize| row as u32 + 1;
        let start_line = line(first.start_position().row);
        let at = *self.by_name.entry(qualified.clone()).or_insert(self.definitions.len());
        if at == self.definitions.len() {
            self.definitions.push(Definition {
                qualified: qualified.clone(),
                name: own,
                kind: if is_method { ComponentType::Method } else { kind },
                space: frame.space,
                parent: frame.parent,
                owner,
                is_private: false,
                spans: Vec::new(),
                lines: (start_line, start_line),
                docstring: None,
                bases: Vec::new(),
                fields: Vec::new(),
                references: BTreeSet::new(),
            });
        }
        let (definition, span) = (&mut self.definitions[at], first.start_byte()..last.end_byte());
        let trailing = self
            .text
            .get(span.clone())
            .map_or(0, |text| text[text.trim_end().len()..].matches('\n').count());
        definition.lines.1 = line(last.end_position().row - trailing);
        definition.spans.push(span);
        definition.docstring =
            definition.docstring.take().or_else(|| comments::above(first, self.text));
        Some(Frame {
            prefix: qualified + ".",
            depth: frame.depth + 1,
            within: Some(at),
            parent: if is_function { frame.parent } else { Some(at) },
            owner: None,
            is_opaque: is_function,
            ..frame
        })
    }

    fn note(&mut self, frame: &Frame, node: Node<'a>, meaning: Meaning<'a>) {
        let (at, text) = (node.start_byte(), text_of(node, self.text));
        match (meaning, frame.within) {
            (Meaning::Imports(imports), within) => {
                let aliases = imports.iter().filter_map(|import| within.zip(import.alias.clone()));
                self.inner_imports.extend(aliases.filter(|_| frame.is_opaque));
                self.spaces[frame.space].imports.extend(imports);
            }
            (Meaning::Unrelated, _) => _ = self.taken.insert(at),
            (Meaning::Include, _) => self.includes.push(text.trim_matches(['"', '<', '>']).into()),
            (Meaning::Private, Some(within)) => self.definitions[within].is_private = true,
            (Meaning::Doc, Some(within)) if self.is_body_of(within, node) => {
                self.definitions[within].docstring = comments::unquoted(text);
            }
            (Meaning::Base(path), Some(within)) => {
                let definition = &mut self.definitions[within];
                definition.bases.extend((!frame.is_opaque).then(|| path.clone()));
                definition.references.insert(Reference {
                    through: None,
                    path,
                    may_be_variable: false,
                });
            }
            (Meaning::Local { typed, from }, Some(within)) => {
                let locals = self.locals.entry(within).or_default().entry(text).or_default();
                match locals.last_mut().filter(|local| local.at == at) {
                    Some(local) => {
                        (local.from, local.typed) =
                            (local.from.max(from), local.typed.take().or(typed))
                    }
                    None => locals.push(Local { at, from, typed, is_definition: false }),
                }
            }
            (Meaning::Field(path), Some(within)) => {
                let typed = self
                    .local(within, &path[0], at)
                    .map_or(Some(path), |local| local.typed.clone());
                if let Some((parent, typed)) = frame.parent.zip(typed) {
                    self.definitions[parent].fields.push((text.to_owned(), typed));
                }
            }
            (Meaning::Name { parts, may_be_variable }, Some(within))
                if !self.taken.contains(&at) =>
            {
                self.taken.extend(parts.iter().map(|(offset, _)| offset));
                let mut path: Path = parts.iter().map(|(_, part)| (*part).to_owned()).collect();
                let is_self = self.language.selves.contains(&parts[0].1);
                let local = self.local(within, parts[0].1, at);
                let through = match local
                    .filter(|local| !is_self && (may_be_variable || local.is_definition))
                {
                    Some(Local { typed: Some(typed), .. }) if path.len() > 1 => {
                        path.remove(0);
                        Some(typed.clone())
                    }
                    Some(_) => return,
                    None => None,
                };
                self.definitions[within].references.insert(Reference {
                    through,
                    path,
                    may_be_variable,
                });
            }
            _ => {}
        }
    }

    /// A function in a function has a docstring too.
    fn is_body_of(&self, definition: usize, docstring: Node<'_>) -> bool {
        let own = std::iter::successors(Some(docstring), Node::parent).nth(3);
        let own = own.map(|own| comments::extent(self.language, own, self.text).0.start_byte());
        own == self.definitions[definition].spans.last().map(|span| span.start)
    }

    /// The latest declaration of a name in the overload that is being read.
    fn local(&self, definition: usize, name: &str, at: usize) -> Option<&Local> {
        let start = self.definitions[definition].spans.last()?.start;
        let declarations = self.locals.get(&definition)?.get(name)?;
        declarations.iter().rfind(|local| local.from <= at).filter(|local| local.at >= start)
    }
}
