//! The MCP door, on the wire. The official clients are in `tests/clients`.

mod replies;
mod stdio;
mod tools;
