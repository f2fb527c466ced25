//! Goes through all of a tenant's archived threads, for a recovery.

use futures_util::{StreamExt, TryStreamExt};

use super::Folder;
use super::folder::threads_folder;
use super::reconcile::{Past, erase_again, erase_if_unknown, graves_first, reconcile};
use crate::caller::Scope;
use crate::index::{Direction, Range, erasures, kind};
use crate::objects::tenant_folder;
use crate::records::Records;
use crate::recovery::{Found, Task};
use crate::store::Partition;
use crate::threads::ThreadId;
use crate::threads::place::Place;
use crate::{ErrorCode, Result, TenantId, Threadkeep};

const AT_ONCE: usize = 32;

impl Task<'_> {
    fn past(&self, partition: &Partition) -> Past<'_> {
        Past { erased: &self.erased, recovery: self.recovery(partition) }
    }

    fn place(&self, id: ThreadId) -> Place<'_> {
        Place::new(self.keep, Scope::housekeeping(self.tenant), id)
    }

    pub async fn restore_threads(&self) -> Result<()> {
        for partition in self.keep.store().keyspace.partitions() {
            let past = self.past(partition);
            for (user, _) in self.erased.iter().filter(|(_, millis)| past.predates(**millis)) {
                self.erase_threads_again(partition, user).await?;
            }
        }
        let folders = self.keep.objects().await?.subfolders(&threads_folder(self.tenant));
        let restores = folders.map_ok(|(name, paths)| self.restore_thread(name, paths));
        restores.try_buffer_unordered(AT_ONCE).boxed().try_collect().await
    }

    /// Those that were never archived have no tombstone.
    async fn erase_threads_again(&self, partition: &Partition, user: &str) -> Result<()> {
        let Ok(hash) = u64::from_str_radix(user, 16) else { return Ok(()) };
        let facet = [&[kind::THREAD_USER][..], &hash.to_be_bytes()].concat();
        let (range, mut last) = (Range::new(self.keep.store(), partition, self.tenant), None);
        while let found = range.read(&facet, last.as_deref(), Direction::Up, 256).await?
            && !found.is_empty()
        {
            for position in found {
                let id = ThreadId::from_bytes(position.get(8..).unwrap_or_default())?;
                erase_again(self.place(id), self.past(partition)).await?;
                last = Some(position);
            }
        }
        Ok(())
    }

    async fn restore_thread(&self, name: String, paths: Vec<String>) -> Result<()> {
        let Ok(place) = name.parse().map(|id| self.place(id)) else { return Ok(()) };
        let past = self.past(place.partition());
        if past.recovery.is_none() && !self.by_hand {
            return Ok(());
        }
        for (incarnation, contents) in graves_first(&paths) {
            let folder = Folder::open(place, Some(incarnation)).await?;
            match reconcile(folder, contents, past).await {
                Ok(Found::Skipped) => self.skip(folder.path()),
                Err(error) if error.code() == ErrorCode::Damaged => self.skip(folder.path()),
                found => self.count(Records::Threads, found?),
            }
        }
        Ok(())
    }
}

impl Threadkeep {
    /// Removes the archives that are from before their user's erasure, and that the store does not know.
    pub(crate) async fn erase_unknown_threads(&self, tenant: &TenantId) -> Result<()> {
        let objects = self.objects().await?;
        let past =
            Past { erased: &erasures(objects, &tenant_folder(tenant)).await?, recovery: None };
        let erase = |(name, paths): (String, Vec<String>)| async move {
            let Ok(id) = name.parse() else { return Ok(()) };
            let place = Place::new(self, Scope::housekeeping(tenant), id);
            for (incarnation, contents) in graves_first(&paths) {
                erase_if_unknown(Folder::open(place, Some(incarnation)).await?, contents, past)
                    .await?;
            }
            Ok(())
        };
        let erasing = objects.subfolders(&threads_folder(tenant)).map_ok(erase);
        erasing.try_buffer_unordered(AT_ONCE).boxed().try_collect().await
    }

    /// Removes the turns of threads that the store lost before they had a head.
    pub(crate) async fn sweep_threads(&self, tenant: &TenantId) -> Result<()> {
        let mut folders = self.objects().await?.subfolders(&threads_folder(tenant));
        let past = Past { erased: &Default::default(), recovery: None };
        while let Some((name, paths)) = folders.try_next().await? {
            let Ok(id) = name.parse() else { continue };
            for (incarnation, contents) in graves_first(&paths) {
                let place = Place::new(self, Scope::housekeeping(tenant), id);
                let folder = Folder::open(place, Some(incarnation)).await?;
                let is_headless = contents.any_grave().is_none() && contents.generation().is_none();
                if is_headless && reconcile(folder, contents, past).await? == Found::Skipped {
                    folder.remove_all().await?;
                }
            }
        }
        Ok(())
    }
}
