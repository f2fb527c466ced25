//! The handle, its settings, and its public methods. Each of those calls one function of a lower layer.

pub(crate) mod config;
pub(crate) mod handle;
mod memory;
mod runs;
#[cfg(feature = "search")]
mod search;
mod services;
mod sessions;
mod tasks;
mod threads;
mod workspace;
