//! Parses a file, and turns the matches of its language's query into marks.
//!
//! | Capture | Says |
//! |---|---|
//! | `@class` `@interface` `@struct` `@enum` `@type` `@function` | A definition, with its `@name`. `@owner` is the type of a method that stands outside it. Of two for one node, the earlier pattern wins |
//! | `@extension` | What is in it is a member of `@owner`, which may gain the base `@adopted` |
//! | `@namespace`, `@package`, `@module` | A place with a `@name`. A package lasts to the file's end, and a module's name is part of ids |
//! | `@opaque` | What is defined in it is no component |
//! | `@private` | The definition that starts here is not seen from other files |
//! | `@doc` | The docstring of the definition around it |
//! | `@reference`, `@mention`, `@base` | A name, with an optional `@member` after it. Only a reference may be a variable |
//! | `@unrelated` | A name that is none of those, though it looks like one |
//! | `@local`, `@field` | A variable or a field, `@typed` so. A local is not yet known within its `@value` |
//! | `@import.from` `.name` `.alias` `.all` | An import. `.tree` is one to be read from its text, `.default` and `.main` are the two ends of a default export, and `.shared` holds in every file |
//! | `@include` | A file whose private definitions are seen |

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{
    Node, ParseOptions, Parser, QueryCursor, QueryCursorOptions, StreamingIterator, Tree,
};

use super::languages::{Language, Modules};
use super::macros;
use super::names::{self, Path};
use super::outline::Import;
use crate::app::repo::component::ComponentType;

/// For parsing one file, and again for querying it. Some broken input takes a parser forever.
const PATIENCE: Duration = Duration::from_secs(20);

pub(super) enum Meaning<'a> {
    Definition {
        kind: ComponentType,
        name: Node<'a>,
        owner: Option<Node<'a>>,
    },
    Extension {
        owner: Path,
        adopted: Option<Path>,
    },
    Space {
        path: Path,
        is_in_ids: bool,
        is_to_the_end: bool,
    },
    Opaque,
    Private,
    Unrelated,
    Doc,
    /// With the offset of each part.
    Name {
        parts: Vec<(usize, &'a str)>,
        may_be_variable: bool,
    },
    Base(Path),
    Local {
        typed: Option<Path>,
        from: usize,
    },
    Field(Path),
    Imports(Vec<Import>),
    Include,
}

pub(super) struct Mark<'a> {
    pub node: Node<'a>,
    pub pattern: usize,
    pub meaning: Meaning<'a>,
}

fn until<State>(deadline: Instant) -> impl FnMut(&State) -> ControlFlow<()> {
    move |_| {
        if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}

pub(super) fn parse(language: &Language, text: &str) -> Option<Tree> {
    let (mut parser, mut in_time) = (Parser::new(), until(Instant::now() + PATIENCE));
    parser.set_language(&language.grammar()).ok()?;
    let plainer = language.has_macros.then(|| macros::hidden(text));
    let bytes = plainer.as_deref().unwrap_or(text.as_bytes());
    let mut read = |at: usize, _| bytes.get(at..).unwrap_or_default();
    parser.parse_with_options(
        &mut read,
        None,
        Some(ParseOptions::new().progress_callback(&mut in_time)),
    )
}

pub(super) fn text_of<'a>(node: Node<'_>, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}

/// In the order of their patterns' matches.
pub(super) fn marks<'a>(
    language: &Language,
    tree: &'a Tree,
    text: &'a str,
) -> Option<Vec<Mark<'a>>> {
    let (query, deadline) = (language.query()?, Instant::now() + PATIENCE);
    let (mut cursor, mut in_time, mut marks) = (QueryCursor::new(), until(deadline), Vec::new());
    let options = QueryCursorOptions::new().progress_callback(&mut in_time);
    let mut matches =
        cursor.matches_with_options(query, tree.root_node(), text.as_bytes(), options);
    while let Some(found) = matches.next() {
        let named = |capture: &tree_sitter::QueryCapture<'a>| {
            (query.capture_names()[capture.index as usize], capture.node)
        };
        let captures =
            Captures { language, text, all: found.captures().iter().map(named).collect() };
        let mark = |(node, meaning)| Mark { node, pattern: found.pattern_index, meaning };
        marks.extend(
            captures
                .all
                .iter()
                .filter_map(|(name, node)| Some((*node, captures.meaning(name, *node)?)))
                .map(mark),
        );
        marks.extend(captures.import().map(mark));
    }
    (Instant::now() < deadline).then_some(marks)
}

/// Those of one match.
struct Captures<'a, 'b> {
    language: &'b Language,
    text: &'a str,
    all: Vec<(&'static str, Node<'a>)>,
}

impl<'a> Captures<'a, '_> {
    fn node(&self, name: &str) -> Option<Node<'a>> {
        self.all.iter().find(|(own, _)| *own == name).map(|(_, node)| *node)
    }

    fn text(&self, name: &str) -> Option<&'a str> {
        self.node(name).map(|node| text_of(node, self.text))
    }

    fn meaning(&self, capture: &str, node: Node<'a>) -> Option<Meaning<'a>> {
        let own = text_of(node, self.text);
        let typed = || names::type_path(names::held(self.text("typed")?));
        let definition = |kind| {
            Some(Meaning::Definition { kind, name: self.node("name")?, owner: self.node("owner") })
        };
        match capture {
            "class" => definition(ComponentType::Class),
            "interface" => definition(ComponentType::Interface),
            "struct" => definition(ComponentType::Struct),
            "enum" => definition(ComponentType::Enum),
            "type" => definition(ComponentType::Type),
            "function" => definition(ComponentType::Function),
            "extension" => {
                let owner = names::type_path(self.text("owner")?);
                let adopted = self.text("adopted").and_then(names::type_path);
                Some(Meaning::Extension {
                    owner: owner.unwrap_or_else(|| vec!["_".into()]),
                    adopted,
                })
            }
            "namespace" | "package" | "module" => Some(Meaning::Space {
                path: names::path(self.text("name")?)?,
                is_in_ids: capture == "module",
                is_to_the_end: capture == "package",
            }),
            "opaque" => Some(Meaning::Opaque),
            "private" => Some(Meaning::Private),
            "unrelated" => Some(Meaning::Unrelated),
            "doc" => Some(Meaning::Doc),
            "reference" | "mention" => {
                let mut parts = names::parts(own)?;
                parts.iter_mut().for_each(|(offset, _)| *offset += node.start_byte());
                if let Some(member) = self.node("member") {
                    let (_, name) = *names::parts(text_of(member, self.text))?.first()?;
                    parts.push((member.start_byte(), name));
                }
                Some(Meaning::Name { parts, may_be_variable: capture == "reference" })
            }
            "base" => names::type_path(own).map(Meaning::Base),
            "local" => {
                let from = self.node("value").map_or(node.start_byte(), |value| value.end_byte());
                Some(Meaning::Local { typed: typed(), from })
            }
            "field"
                if self.text("self").is_none_or(|word| self.language.selves.contains(&word)) =>
            {
                typed().map(Meaning::Field)
            }
            "include" => Some(Meaning::Include),
            "import.tree" => {
                let import = |(path, alias)| Import { source: None, path, alias, is_shared: false };
                Some(Meaning::Imports(names::imported(own).into_iter().map(import).collect()))
            }
            _ => None,
        }
    }

    fn import(&self) -> Option<(Node<'a>, Meaning<'a>)> {
        let is_part = |name: &str| name.starts_with("import.") && name != "import.tree";
        let (_, node) = self.all.iter().find(|(name, _)| is_part(name))?;
        let source = self.text("import.from").map(|text| text.trim_matches(['"', '\'', '`']));
        let (name, alias) = match (self.text("import.default"), self.text("import.main")) {
            (Some(alias), _) => (Some("default"), Some(alias)),
            (_, Some(name)) => (Some(name), Some("default")),
            _ => (self.text("import.name"), self.text("import.alias")),
        };
        let path = name.map_or(Some(Path::new()), names::path)?;
        let is_version =
            |part: &str| part.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
        let folder = source.filter(|_| self.language.modules == Modules::Folders);
        let folder = folder.and_then(|source| source.rsplit('/').find(|part| !is_version(part)));
        let alias = match self.node("import.all") {
            Some(_) => None,
            None => Some(alias.or(path.last().map(String::as_str)).or(folder)?.to_owned()),
        };
        let is_shared = self.node("import.shared").is_some();
        let import = Import { source: source.map(String::from), path, alias, is_shared };
        Some((*node, Meaning::Imports(vec![import])))
    }
}
