//! One of an editor's settings files, changed so that all else in it stays byte for byte.

use std::io::{self, Write};
use std::path::PathBuf;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Value, json};

use super::splice;
use crate::app::cli::{Stop, output};
use crate::base::text::{mark_length, unmarked};

pub(super) struct SettingsFile {
    path: PathBuf,
    /// As it was read.
    text: String,
    root: CstRootNode,
    pub top: CstObject,
    changes: Vec<String>,
    pub remarks: Vec<String>,
}

pub(super) fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(name, value)| (name.clone(), input(value))).collect(),
        ),
    }
}

fn refusal(path: &std::path::Path, why: impl std::fmt::Display) -> Stop {
    Stop(output::printable(&format!("{}: {why}. It was left as it is.", path.display())))
}

fn contents(path: &std::path::Path) -> io::Result<String> {
    std::fs::read_to_string(path).or_else(|error| {
        if error.kind() == io::ErrorKind::NotFound { Ok(String::new()) } else { Err(error) }
    })
}

fn parse(path: &std::path::Path, text: &str) -> Result<(CstRootNode, CstObject), Stop> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(text, &options);
    let root = root.map_err(|error| refusal(path, format!("it is not valid JSON: {error}")))?;
    let top =
        root.object_value_or_create().ok_or_else(|| refusal(path, "it holds no JSON object"))?;
    Ok((root, top))
}

impl SettingsFile {
    /// One that is missing is empty. Comments and trailing commas are taken.
    pub fn read(path: PathBuf) -> Result<Self, Stop> {
        let text = contents(&path).map_err(|error| refusal(&path, error))?;
        let (root, top) = parse(&path, if text.is_empty() { "{\n}\n" } else { unmarked(&text) })?;
        Ok(Self { path, text, root, top, changes: Vec::new(), remarks: Vec::new() })
    }

    /// Adds a field of an object at the top, and makes that object if it is missing. If the field is
    /// there, `value` is a list, whose item it gains.
    pub fn add(&mut self, section: Option<&str>, name: &str, value: Value) -> Result<(), Stop> {
        let object =
            section.map_or(Some(self.top.clone()), |section| self.top.object_value(section));
        let text = match (object, section) {
            (Some(object), _) if object.get(name).is_none() => {
                splice::added(&object.into(), Some(name), &value)
            }
            (Some(object), section) => {
                let place = [section.unwrap_or_default(), name].join(".");
                let list =
                    object.array_value(name).ok_or_else(|| self.misshapen(&place, "a list"))?;
                splice::added(&list.into(), None, &value[0])
            }
            (None, section) => {
                splice::added(&self.top.clone().into(), section, &json!({name: value}))
            }
        };
        (self.root, self.top) = parse(&self.path, &text)?;
        Ok(())
    }

    /// The nodes are in the order of the file.
    pub fn remove(&mut self, nodes: &[CstNode]) -> Result<(), Stop> {
        let place = |node: &CstNode| {
            let above =
                node.ancestors().filter(|above| !above.is_root()).map(|above| above.child_index());
            Vec::from_iter([node.child_index()].into_iter().chain(above))
        };
        for place in Vec::from_iter(nodes.iter().rev().map(place)) {
            let root = CstNode::from(self.root.clone());
            if let Some(node) =
                place.iter().rev().try_fold(root, |node, index| node.child_at_index(*index))
            {
                (self.root, self.top) = parse(&self.path, &splice::removed(&node))?;
            }
        }
        Ok(())
    }

    pub fn misshapen(&self, field: &str, kind: &str) -> Stop {
        refusal(&self.path, format!("`{field}` is not {kind}"))
    }

    pub fn note(&mut self, sign: char, place: &str, what: &str) {
        self.changes.push(format!("  {sign} {place}: {what}"));
    }

    pub fn has_changed(&self) -> bool {
        !self.changes.is_empty()
    }

    pub fn report(&self) -> String {
        let name = format!(
            "{}{}",
            self.path.display(),
            if self.has_changed() { "" } else { ": no change" }
        );
        [&name]
            .into_iter()
            .chain(&self.changes)
            .chain(&self.remarks)
            .map(|line| output::printable(line))
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// It is replaced in one step, keeps its permissions, and stays behind its symbolic link.
    pub fn save(&self) -> Result<(), Stop> {
        let write = || {
            let linked = || {
                std::fs::read_link(&self.path)
                    .map(|target| self.path.with_file_name("").join(target))
            };
            let path = self
                .path
                .canonicalize()
                .or_else(|_| linked())
                .unwrap_or_else(|_| self.path.clone());
            let folder = path.parent().unwrap_or(&path);
            std::fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            let mark = &self.text[..mark_length(self.text.as_bytes())];
            write!(file, "{mark}{}", self.root)?;
            if let Ok(about) = path.metadata() {
                file.as_file().set_permissions(about.permissions())?;
            }
            file.as_file().sync_all()?;
            if contents(&path)? != self.text {
                return Err(io::Error::other("the editor has just changed it; run this again"));
            }
            Ok(file.persist(path).map(drop)?)
        };
        if self.has_changed() {
            write().map_err(|error| refusal(&self.path, error))
        } else {
            Ok(())
        }
    }
}
