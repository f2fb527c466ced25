//! Brings an index up to date. Memories are followed through their log, and threads and
//! summaries and code through their places in the store's index.
//!
//! The work is a task of its own, so it goes on when a search stops waiting for it.

mod code;
mod memories;
mod records;
mod threads;
mod vectors;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::task::JoinError;
use tokio::time::sleep;

pub(super) use self::code::Editions;
pub(super) use self::memories::Memories;
pub(super) use self::records::Records;
pub(super) use self::vectors::ask_for_missing;
use super::cache::Index;
use crate::base::progress;
use crate::records::docs::{BookId, editions};
use crate::services::search::Searcher;
use crate::{Error, ErrorCode, Result};

const MEMORIES_PATIENCE: Duration = Duration::from_secs(30);
/// After this a search answers with the turns that it has.
const RECORDS_PATIENCE: Duration = Duration::from_secs(3);
/// After this it asks whether the store answers at all.
const SUSPICION: Duration = Duration::from_millis(250);

/// Afterwards the index has every memory that was stored before the call.
pub(super) async fn memories(keep: &Searcher, index: &Arc<Index>) -> Result<()> {
    let (asked, keep_too, own) = (Instant::now(), keep.clone(), index.clone());
    let syncing = async move {
        let mut state = own.memories.clone().lock_owned().await;
        tokio::spawn(async move { state.catch_up(&keep_too, &own, asked).await }.boxed()).await
    };
    let late = || {
        Error::new(
            ErrorCode::Unavailable,
            "Your memories are still being indexed; try again shortly.",
        )
    };
    wait(keep, index, MEMORIES_PATIENCE, syncing).await?.then_some(()).ok_or_else(late)
}

/// False if it is still at work.
pub(super) async fn records(keep: &Searcher, index: &Arc<Index>) -> Result<bool> {
    let (asked, keep_too, own) = (Instant::now(), keep.clone(), index.clone());
    let syncing = async move {
        let mut state = own.records.clone().lock_owned().await;
        tokio::spawn(async move { state.catch_up(&keep_too, &own, asked).await }.boxed()).await
    };
    wait(keep, index, RECORDS_PATIENCE, syncing).await
}

/// The books whose code is indexed as the store has it now, and whether those are all.
pub(super) async fn code(keep: &Searcher, index: &Arc<Index>) -> Result<(Vec<BookId>, bool)> {
    let current = editions(keep, &index.tenant, index.extent.project.as_deref()).await?;
    let (keep_too, own, sought) = (keep.clone(), index.clone(), current.clone());
    let mut indexed = Vec::new();
    let syncing = async {
        let mut state = own.editions.clone().lock_owned().await;
        let work = async move {
            // While object storage is down, the other kinds are still found.
            let _ = state.catch_up(&keep_too, &own, &sought).await;
            sought.iter().filter(|edition| state.has(edition)).map(|edition| edition.book).collect()
        };
        tokio::spawn(work.boxed()).await.map(|books| indexed = books).map(Ok)
    };
    wait(keep, index, RECORDS_PATIENCE, syncing).await?;
    let is_whole = indexed.len() == current.len();
    Ok((indexed, is_whole))
}

/// Says whether it ended in time. An outage must not pass for work that takes long.
async fn wait(
    keep: &Searcher,
    index: &Index,
    patience: Duration,
    syncing: impl Future<Output = Result<Result<()>, JoinError>>,
) -> Result<bool> {
    // The next part takes this one's room, so it would be no use to come back.
    let deadline = index.extent.is_whole().then(|| Instant::now() + patience);
    let waiting = async {
        sleep(SUSPICION).await;
        keep.store().ready().await?;
        while deadline.is_none_or(|deadline| Instant::now() < deadline) {
            progress::report(index.indexed.load(Relaxed), None, "texts indexed");
            sleep(SUSPICION).await;
        }
        Ok(false)
    };
    tokio::select! {
        ended = syncing => ended.map_or(Ok(false), |outcome| outcome.map(|()| true)),
        late = waiting.boxed() => late,
    }
}
