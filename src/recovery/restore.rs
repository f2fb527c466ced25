//! The restore, as a job and by hand.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::try_join_all;
use serde::Serialize;

use crate::effects::as_one_write;
use crate::objects::{Others, Path, tenant_folder};
use crate::records::Records;
use crate::store::{Partition, Recovery, vouching};
use crate::{Result, TenantId, Threadkeep, index};

const LOG_EVERY: Duration = Duration::from_secs(5);
/// Of the objects that were left alone, this many are named.
const NAMED: usize = 1_000;

/// What a restore has found.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Restored {
    /// Threads that are listed again.
    pub restored: u64,
    /// Threads that the store still had.
    pub present: u64,
    /// Threads that had been deleted or erased, or have expired. Their objects go.
    pub ended: u64,
    /// Sessions, memories and projects' docs that are back.
    pub others: u64,
    /// The first 1,000 folders and objects that were left alone, since they are damaged or their id is
    /// another thread's now.
    pub skipped: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Found {
    Restored,
    Present,
    Ended,
    Skipped,
}

type Progress<'a> = dyn Fn(&dyn Fn(&mut Restored)) + Sync + 'a;

/// One tenant's part of a restore.
pub(crate) struct Task<'a> {
    pub keep: &'a Threadkeep,
    pub tenant: &'a TenantId,
    /// It then also looks at partitions that are not known to have lost anything.
    pub by_hand: bool,
    /// When each user was last erased, by the name of the user's fence.
    pub erased: HashMap<String, i64>,
    recoveries: &'a [Option<Recovery>],
    progress: &'a Progress<'a>,
}

impl Task<'_> {
    pub fn recovery(&self, partition: &Partition) -> Option<&Recovery> {
        self.recoveries[partition.number()].as_ref()
    }

    pub fn count(&self, records: Records, found: Found) {
        if found == Found::Restored {
            crate::effects::note_write();
            metrics::counter!("threadkeep_restored_records_total", "kind" => records.name())
                .increment(1);
        }
        (self.progress)(&|tally| match found {
            Found::Restored if records == Records::Threads => tally.restored += 1,
            Found::Restored => tally.others += 1,
            Found::Present => tally.present += 1,
            Found::Ended => tally.ended += 1,
            // `skip` names those.
            Found::Skipped => {}
        });
    }

    pub fn skip(&self, path: Path) {
        (self.progress)(&|tally| {
            if tally.skipped.len() < NAMED
                && !tally.skipped.iter().any(|known| known == path.as_ref())
            {
                tally.skipped.push(path.to_string());
            }
        });
    }
}

impl Threadkeep {
    /// Brings back every tenant's records that object storage has and the store lacks, as
    /// [`run_jobs`](Self::run_jobs) does by itself after a loss. This also takes over the objects of a
    /// store that had other settings, and mends records of which Redis has evicted a part. It may be
    /// repeated, and run while replicas serve. `progress` is told after each record.
    pub async fn restore(&self, progress: impl FnMut(&Restored) + Send) -> Result<Restored> {
        let restoring = async {
            self.store().take_over().await?;
            self.establish().await?;
            self.restore_all(true, progress).boxed().await
        };
        as_one_write(restoring).await
    }

    /// The job's work.
    pub(super) async fn recover(&self) -> Result<()> {
        self.store().check_sole_owner(Others::Witnessed).await?;
        let (began, mut logged) = (Instant::now(), Instant::now());
        tracing::warn!("restoring the store from object storage");
        let log = |so_far: &Restored| {
            if logged.elapsed() > LOG_EVERY {
                logged = Instant::now();
                tracing::info!(
                    threads = so_far.restored,
                    others = so_far.others,
                    "still restoring"
                );
            }
        };
        let done = self.restore_all(false, log).await?;
        let (threads, others, seconds) = (done.restored, done.others, began.elapsed().as_secs());
        tracing::warn!(threads, others, seconds, "the store has been restored");
        if !done.skipped.is_empty() {
            tracing::error!(
                count = done.skipped.len(),
                "some objects were left alone; `threadkeep restore` names them"
            );
        }
        Ok(())
    }

    async fn restore_all(
        &self,
        mut by_hand: bool,
        tell: impl FnMut(&Restored) + Send,
    ) -> Result<Restored> {
        let tally = Mutex::new((Restored::default(), tell));
        let progress = |change: &dyn Fn(&mut Restored)| {
            let (tally, tell) = &mut *tally.lock().unwrap_or_else(PoisonError::into_inner);
            change(tally);
            tell(tally);
        };
        // More may be lost meanwhile.
        while let recoveries = self.store().recoveries().await?
            && (by_hand || recoveries.iter().any(Option::is_some))
        {
            vouching(self.restore_once(by_hand, &recoveries, &progress).boxed()).await?;
            by_hand = false;
        }
        Ok(tally.into_inner().unwrap_or_else(PoisonError::into_inner).0)
    }

    async fn restore_once(
        &self,
        by_hand: bool,
        recoveries: &[Option<Recovery>],
        progress: &Progress<'_>,
    ) -> Result<()> {
        let (objects, tenants) = (self.objects().await?, self.tenants_with_objects().await?);
        let done =
            recoveries.iter().flatten().map(|recovery| recovery.done.as_deref()).min().flatten();
        let done = done.filter(|_| !by_hand);
        let task = |tenant| async move {
            let erased = index::erasures(objects, &tenant_folder(tenant)).await?;
            Ok::<_, crate::Error>(Task {
                keep: self,
                tenant,
                by_hand,
                erased,
                recoveries,
                progress,
            })
        };
        if done.is_none() {
            for (_, tenant) in &tenants {
                task(tenant).await?.restore_ledger().await?;
            }
            self.note_progress(recoveries, Some("")).await?;
        }
        for (folder, tenant) in tenants.iter().filter(|(folder, _)| Some(folder.as_ref()) > done) {
            let task = task(tenant).await?;
            task.end_erasures().await?;
            task.restore_threads().await?;
            self.note_progress(recoveries, Some(folder.as_ref())).await?;
        }
        self.queue_sweep().await?;
        self.note_progress(recoveries, None).await
    }

    /// Each with its folder, in the order of those.
    pub(super) async fn tenants_with_objects(&self) -> Result<Vec<(Path, TenantId)>> {
        let (objects, mut tenants) = (self.objects().await?, Vec::new());
        for folder in objects.top_folders().await? {
            tenants.extend(objects.tenant_of(&folder).await?.map(|tenant| (folder, tenant)));
        }
        Ok(tenants)
    }

    async fn note_progress(
        &self,
        recoveries: &[Option<Recovery>],
        done: Option<&str>,
    ) -> Result<()> {
        let all = self.store().keyspace.partitions().iter().zip(recoveries);
        let notes = all.filter_map(|(partition, recovery)| {
            Some(self.store().note_progress(partition, recovery.as_ref()?, done))
        });
        try_join_all(notes.collect::<Vec<_>>()).await.map(drop)
    }
}
