//! Removing one thread of a user who is being erased.

use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;

use super::ThreadId;
use super::archive::Folder;
use super::place::Place;
use crate::Result;
use crate::base::caller::Scope;
use crate::storage::backend::Backend;
use crate::storage::index::Fence;
use crate::storage::store::{Script, Word, script};

static ERASE: LazyLock<Script> = script!("erase_thread", Maintains, "storage/index": "fence", "records/threads": "thread" "forget" "erase");

/// Takes an entry of the user's from the index. Says whether the thread was still there, or
/// `None` if the erasure has been finished by someone else.
/// Its objects are left to their job once `objects_failed` is set.
pub(crate) async fn erase_thread(
    keep: &Backend,
    fence: Fence<'_>,
    entry: Bytes,
    objects_failed: &AtomicBool,
) -> Result<Option<bool>> {
    let id = ThreadId::from_bytes(entry.get(17..).unwrap_or_default())?;
    let place = Place::new(keep, Scope::housekeeping(fence.tenant), id);
    let call = place.call(&ERASE).key(place.keys().receipt()).key(fence.key(place.partition()));
    let mut answer = place.run(&call.arg(entry).promised()).await?;
    if answer.word != Word::Ok {
        return Ok(None);
    }
    let was_there = answer.values.int()? == 1;
    if let Some(incarnation) = answer.values.optional()?.filter(|_| !objects_failed.load(Relaxed)) {
        let emptying =
            async { Folder::open(place, incarnation.first_chunk().copied()).await?.erase().await };
        objects_failed.fetch_or(emptying.await.is_err(), Relaxed);
    }
    Ok(Some(was_there))
}
