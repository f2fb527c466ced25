//! The reply to every delete.

use schemars::JsonSchema;
use serde::Serialize;

/// The outcome of a delete.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Deleted {
    /// Always true: deleting what is not there is an error.
    pub deleted: bool,
}

impl Deleted {
    pub(crate) const YES: Self = Self { deleted: true };
}
