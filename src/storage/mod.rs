//! Runs scripts, applies a write once, lists, leases jobs and keeps objects. [`backend`] owns all that.

pub(crate) mod backend;
pub(crate) mod cache;
pub(crate) mod counts;
pub(crate) mod hints;
pub(crate) mod index;
pub(crate) mod jobs;
pub(crate) mod kinds;
pub(crate) mod leases;
pub(crate) mod ledger;
pub(crate) mod objects;
pub(crate) mod operation;
pub(crate) mod restoring;
pub(crate) mod store;
pub(crate) mod watch;
pub(crate) mod witness;
