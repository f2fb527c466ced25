//! One page of a list.

use schemars::JsonSchema;
use serde::Serialize;

/// One page of a list, newest first.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
#[non_exhaustive]
pub struct Page<T> {
    /// The items.
    pub items: Vec<T>,
    /// Pass it as `cursor` for the next page. Only its absence means the end: a page may be short.
    pub next_cursor: Option<String>,
}
