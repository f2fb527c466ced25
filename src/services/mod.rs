//! Work across the kinds of record.

pub(crate) mod context;
#[cfg(feature = "search")]
pub(crate) mod embeddings;
pub mod erasure;
pub mod projects;
pub(crate) mod quotes;
pub(crate) mod recovery;
#[cfg(feature = "search")]
pub mod search;
pub(crate) mod sweep;
pub mod transfer;
pub(crate) mod worker;
