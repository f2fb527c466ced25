//! Each kind of record: its types, its rules and the Lua that applies them.

pub(crate) mod copiers;
pub(crate) mod docs;
pub mod memory;
pub(crate) mod model_records;
pub mod notifications;
pub mod sessions;
pub mod tasks;
pub mod threads;
pub mod workspace;
