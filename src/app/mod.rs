//! The binary.

pub(crate) mod capture;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(feature = "cli")]
pub(crate) mod repo;
#[cfg(feature = "cli")]
pub(crate) mod server;
