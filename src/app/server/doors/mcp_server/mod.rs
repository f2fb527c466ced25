//! The MCP door, over HTTP and over standard input and output.

mod handler;
pub(super) mod http;
mod prompts;
mod resources;
pub(crate) mod stdio;
mod subscriptions;
mod tasks;
mod wire;
