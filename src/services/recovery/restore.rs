//! The restore, as a job and by hand.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures_util::FutureExt;

use crate::Result;
use crate::base::effects::as_one_write;
use crate::base::together::try_join_all;
use crate::records::copiers::copier;
use crate::records::threads::restore_threads;
use crate::services::erasure::{end_erasures, erase_tasks_again};
use crate::storage::backend::Backend;
use crate::storage::index;
use crate::storage::ledger::restore_ledger;
use crate::storage::objects::{Others, tenant_folder};
use crate::storage::restoring::{Progress, Restored, Task};
use crate::storage::store::{Recovery, vouching};
use crate::storage::witness::{establish, queue_sweep};

const LOG_EVERY: Duration = Duration::from_secs(5);

pub(crate) async fn restore(
    keep: &Backend,
    progress: impl FnMut(&Restored) + Send,
) -> Result<Restored> {
    let restoring = async {
        keep.store().take_over().await?;
        establish(keep).await?;
        restore_all(keep, true, progress).boxed().await
    };
    as_one_write(restoring).await
}

/// The job's work.
pub(super) async fn recover(keep: &Backend) -> Result<()> {
    keep.store().check_sole_owner(Others::Witnessed).await?;
    let (began, mut logged) = (Instant::now(), Instant::now());
    tracing::warn!("restoring the store from object storage");
    let log = |so_far: &Restored| {
        if logged.elapsed() > LOG_EVERY {
            logged = Instant::now();
            tracing::info!(threads = so_far.restored, others = so_far.others, "still restoring");
        }
    };
    let done = restore_all(keep, false, log).await?;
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
    keep: &Backend,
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
    while let recoveries = keep.store().recoveries().await?
        && (by_hand || recoveries.iter().any(Option::is_some))
    {
        vouching(restore_once(keep, by_hand, &recoveries, &progress).boxed()).await?;
        by_hand = false;
    }
    Ok(tally.into_inner().unwrap_or_else(PoisonError::into_inner).0)
}

async fn restore_once(
    keep: &Backend,
    by_hand: bool,
    recoveries: &[Option<Recovery>],
    progress: &Progress<'_>,
) -> Result<()> {
    let objects = keep.objects().await?;
    let tenants = objects.tenants().await?;
    let done = recoveries.iter().flatten().map(|recovery| recovery.done.as_deref()).min().flatten();
    let done = done.filter(|_| !by_hand);
    let task = |tenant| async move {
        let erased = index::erasures(objects, &tenant_folder(tenant)).await?;
        Ok::<_, crate::Error>(Task { keep, tenant, by_hand, erased, recoveries, progress })
    };
    if done.is_none() {
        for (_, tenant) in &tenants {
            let task = task(tenant).await?;
            restore_ledger(&task, copier).await?;
            erase_tasks_again(&task).await?;
        }
        note_progress(keep, recoveries, Some("")).await?;
    }
    for (folder, tenant) in tenants.iter().filter(|(folder, _)| Some(folder.as_ref()) > done) {
        let task = task(tenant).await?;
        end_erasures(&task).await?;
        restore_threads(&task).await?;
        note_progress(keep, recoveries, Some(folder.as_ref())).await?;
    }
    queue_sweep(keep).await?;
    note_progress(keep, recoveries, None).await
}

async fn note_progress(
    keep: &Backend,
    recoveries: &[Option<Recovery>],
    done: Option<&str>,
) -> Result<()> {
    let all = keep.store().keyspace.partitions().iter().zip(recoveries);
    let notes = all.filter_map(|(partition, recovery)| {
        Some(keep.store().note_progress(partition, recovery.as_ref()?, done))
    });
    try_join_all(notes).await.map(drop)
}
