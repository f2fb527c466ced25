//! Brings back what a store has lost, from object storage. `store/epoch.rs` notices the loss.
//!
//! The ledger comes first, since its records cannot be fetched one by one. Threads follow, a tenant at a
//! time. Each step can be repeated, and run by several processes at once.

mod restore;
mod watch;

pub(crate) use self::restore::restore;
pub(crate) use self::watch::{recovery_jobs, watch};
