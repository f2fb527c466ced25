//! A class, a function or the like.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ComponentType {
    Class,
    Interface,
    Struct,
    Enum,
    Type,
    Function,
    Method,
}

impl ComponentType {
    pub(super) fn is_type(self) -> bool {
        !matches!(self, Self::Function | Self::Method)
    }
}

/// A definition in a repository.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Component {
    /// Its file, two colons and its name.
    pub id: String,
    /// With the types around it, as in Cart.total.
    pub name: String,
    pub component_type: ComponentType,
    pub language: String,
    pub relative_path: String,
    pub start_line: u32,
    pub end_line: u32,
    pub docstring: Option<String>,
    /// The id of the type that it belongs to.
    pub member_of: Option<String>,
    /// The ids of the components that it names.
    #[serde(default)]
    pub depends_on: Vec<String>,
    pub source_code: String,
}
