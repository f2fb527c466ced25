//! Removing one session of a user who is being erased.

use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;

use super::{Place, SessionId};
use crate::Result;
use crate::base::caller::Scope;
use crate::storage::backend::Backend;
use crate::storage::index::Fence;
use crate::storage::objects;
use crate::storage::store::{Script, Word, script};

static ERASE: LazyLock<Script> = script!("erase_session", Maintains, "storage/index": "fence", "records/sessions": "session" "forget" "erase");

/// As `erase_thread`, and also counts the session's artifacts.
pub(crate) async fn erase_session(
    keep: &Backend,
    fence: Fence<'_>,
    entry: Bytes,
    objects_failed: &AtomicBool,
) -> Result<Option<(bool, u64)>> {
    let id = SessionId::from_bytes(entry.get(17..).unwrap_or_default())?;
    let place = Place { keep, scope: Scope::housekeeping(fence.tenant), id };
    let call = place.call(&ERASE, None).key(fence.key(place.partition())).arg(entry);
    let mut answer = keep.store().run(&call.promised()).await?;
    if answer.word != Word::Ok {
        return Ok(None);
    }
    let (was_there, artifacts) = (answer.values.int()? == 1, answer.values.count()?);
    if artifacts > 0 && !objects_failed.load(Relaxed) {
        let sessions = objects::sessions_folder(fence.tenant);
        let removing =
            async { keep.objects().await?.remove(&sessions, &id.to_string(), true).await };
        objects_failed.fetch_or(removing.await.is_err(), Relaxed);
    }
    Ok(Some((was_there, artifacts)))
}
