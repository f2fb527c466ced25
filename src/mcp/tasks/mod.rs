//! Tool calls as tasks: the worker that runs one, and MCP's methods for them.

mod context;
mod plain;
pub(crate) mod protocol;
mod worker;

pub use self::context::TaskContext;
pub(super) use self::plain::Waiting;
pub(crate) use self::worker::{Outcome, Started, start};
