//! The archive: with it, Redis holds only a thread's newest turns, and for an idle one a [`Stub`].
//!
//! A flush writes a snapshot of the thread as segments of turns and a head, under names that no
//! other flush uses, and then one script swaps the thread's [`Manifest`] if it is still the one that
//! was built on. Only then may turns leave Redis. Flushes that race or crash leave objects that no
//! manifest names, and a job removes those.

mod amends;
mod branch;
mod cold;
mod flush;
mod folder;
mod head;
mod manifest;
mod reconcile;
mod removal;
mod restore;
mod stub;
mod tend;
mod writer;

pub(super) use self::cold::{Cold, revive, revive_for};
pub(super) use self::flush::catch_up;
pub(super) use self::folder::{Folder, Incarnation};
pub(super) use self::manifest::Manifest;
pub(super) use self::reconcile::fetch;
pub(super) use self::removal::ABANDON_JOB;
pub(crate) use self::restore::{erase_unknown_threads, restore_threads, sweep_threads};
pub(super) use self::stub::Stub;
pub(super) use self::tend::TEND_JOB;
pub(crate) use self::tend::{ARCHIVE_JOBS, run_archive_job};
pub(super) use self::writer::Writer;
use crate::{ErrorCode, Result};

/// An object that is missing may only have been replaced or deleted since the read began.
pub(super) async fn twice_if_damaged<T, Read: Future<Output = Result<T>>>(
    read: impl Fn() -> Read,
) -> Result<T> {
    match read().await {
        Err(error) if error.code() == ErrorCode::Damaged => read().await,
        outcome => outcome,
    }
}
