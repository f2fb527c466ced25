//! Goes through all of a tenant's archived threads, for a recovery.

use futures_util::{StreamExt, TryStreamExt};

use super::Folder;
use super::folder::threads_folder;
use super::reconcile::{Past, erase_again, erase_if_unknown, graves_first, reconcile};
use crate::base::caller::Scope;
use crate::base::hex_id;
use crate::records::threads::ThreadId;
use crate::records::threads::place::Place;
use crate::storage::backend::Backend;
use crate::storage::index::{Direction, Range, erasures, kind};
use crate::storage::kinds::Records;
use crate::storage::objects::tenant_folder;
use crate::storage::restoring::{Found, Task};
use crate::storage::store::Partition;
use crate::{ErrorCode, Result, TenantId};

const AT_ONCE: usize = 32;

fn past_of<'a>(task: &'a Task<'_>, partition: &Partition) -> Past<'a> {
    Past { erased: &task.erased, recovery: task.recovery(partition) }
}

fn place_of<'a>(task: &'a Task<'_>, id: ThreadId) -> Place<'a> {
    Place::new(task.keep, Scope::housekeeping(task.tenant), id)
}

pub(crate) async fn restore_threads(task: &Task<'_>) -> Result<()> {
    for partition in task.keep.store().keyspace.partitions() {
        let past = past_of(task, partition);
        for (user, _) in task.erased.iter().filter(|(_, millis)| past.predates(**millis)) {
            erase_threads_again(task, partition, user).await?;
        }
    }
    let folders = task.keep.objects().await?.subfolders(&threads_folder(task.tenant));
    let restores = folders.map_ok(|(name, paths)| restore_thread(task, name, paths));
    restores.try_buffer_unordered(AT_ONCE).boxed().try_collect().await
}

/// Those that were never archived have no tombstone.
async fn erase_threads_again(task: &Task<'_>, partition: &Partition, user: &str) -> Result<()> {
    let Some(hash) = hex_id::parse::<8>(user) else { return Ok(()) };
    let facet = [&[kind::THREAD_USER][..], &hash].concat();
    let (range, mut last) = (Range::new(task.keep.store(), partition, task.tenant), None);
    while let found = range.read(&facet, last.as_deref(), Direction::Up, 256).await?
        && !found.is_empty()
    {
        for position in found {
            let id = ThreadId::from_bytes(position.get(8..).unwrap_or_default())?;
            erase_again(place_of(task, id), past_of(task, partition)).await?;
            last = Some(position);
        }
    }
    Ok(())
}

async fn restore_thread(task: &Task<'_>, name: String, paths: Vec<String>) -> Result<()> {
    let Ok(place) = name.parse().map(|id| place_of(task, id)) else { return Ok(()) };
    let past = past_of(task, place.partition());
    if past.recovery.is_none() && !task.by_hand {
        return Ok(());
    }
    for (incarnation, contents) in graves_first(&paths) {
        let folder = Folder::open(place, Some(incarnation)).await?;
        match reconcile(folder, contents, past).await {
            Ok(Found::Skipped) => task.skip(folder.path()),
            Err(error) if error.code() == ErrorCode::Damaged => task.skip(folder.path()),
            found => task.count(Records::Threads, found?),
        }
    }
    Ok(())
}

/// Removes the archives that are from before their user's erasure, and that the store does not know.
pub(crate) async fn erase_unknown_threads(keep: &Backend, tenant: &TenantId) -> Result<()> {
    let objects = keep.objects().await?;
    let past = Past { erased: &erasures(objects, &tenant_folder(tenant)).await?, recovery: None };
    let erase = |(name, paths): (String, Vec<String>)| async move {
        let Ok(id) = name.parse() else { return Ok(()) };
        let place = Place::new(keep, Scope::housekeeping(tenant), id);
        for (incarnation, contents) in graves_first(&paths) {
            erase_if_unknown(Folder::open(place, Some(incarnation)).await?, contents, past).await?;
        }
        Ok(())
    };
    let erasing = objects.subfolders(&threads_folder(tenant)).map_ok(erase);
    erasing.try_buffer_unordered(AT_ONCE).boxed().try_collect().await
}

/// Removes the turns of threads that the store lost before they had a head.
pub(crate) async fn sweep_threads(keep: &Backend, tenant: &TenantId) -> Result<()> {
    let mut folders = keep.objects().await?.subfolders(&threads_folder(tenant));
    let past = Past { erased: &Default::default(), recovery: None };
    while let Some((name, paths)) = folders.try_next().await? {
        let Ok(id) = name.parse() else { continue };
        for (incarnation, contents) in graves_first(&paths) {
            let place = Place::new(keep, Scope::housekeeping(tenant), id);
            let folder = Folder::open(place, Some(incarnation)).await?;
            let is_headless = contents.any_grave().is_none() && contents.generation().is_none();
            if is_headless && reconcile(folder, contents, past).await? == Found::Skipped {
                folder.remove_all().await?;
            }
        }
    }
    Ok(())
}
