//! Export and import: a tenant's, a user's or a project's records as one stream of JSON lines.
//!
//! The stream holds nothing that depends on the store, so it is also the way from one to another.

mod export;
mod import;
mod line;
mod reader;

pub use self::export::Export;
pub(crate) use self::export::export;
pub use self::import::Imported;
pub(crate) use self::import::import;
pub(crate) use self::line::Line;
