//! A partition's recoveries. Each begins an *era*. Until it ends, scripts answer `recovering` unless their
//! caller vouches that what they need is back.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use super::{Bucket, Call, Fault, Needs, PING, Partition, Script, Store, script, vouching};
use crate::base::together::{join_all, try_join_all};
use crate::storage::objects::tenant_folder;
use crate::{Error, Result, TenantId};

static PROGRESS: LazyLock<Script> = script!("progress", Maintains, "storage/store": "progress");

/// What a partition's marker says while it is being restored.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Recovery {
    pub era: u64,
    /// The epoch at which the partition was found. If it had none, 1 if it had jobs and otherwise 0.
    pub base: u64,
    /// Once the ledger is back, the last tenant's folder whose threads are too, or else empty.
    pub done: Option<String>,
}

/// The era in a marker, and its recovery if one is under way.
pub(super) fn read_marker(marker: &[u8]) -> (u64, Option<Recovery>) {
    let mut words = str::from_utf8(marker).unwrap_or_default().splitn(6, ' ').skip(3);
    let mut number = || words.next()?.parse().ok();
    let (era, base) = (number().unwrap_or(0), number());
    (era, base.map(|base| Recovery { era, base, done: words.next().map(String::from) }))
}

#[derive(Default)]
pub(super) struct Eras {
    /// Held while recoveries are begun. It has when that last began, if it worked.
    beginning: tokio::sync::Mutex<Option<Instant>>,
    /// Told when one has begun.
    noticed: tokio::sync::Notify,
}

impl Bucket {
    /// Above all witnesses, since the objects may have been written by a store with other partitions.
    fn next_era(&self) -> u64 {
        let highest = self.epochs.least.iter().map(|least| least.load(SeqCst)).fold(0, u64::max);
        (highest + 1).max(self.clock.now().timestamp_micros() as u64)
    }
}

impl Store {
    pub(super) fn is_back(&self, call: &Call, recovery: &Recovery) -> bool {
        let Some(done) = &recovery.done else { return false };
        let tenant = call.keys.get(1).and_then(|key| self.keyspace.tenant_in(key));
        matches!(call.needs, Needs::Record | Needs::Ledger)
            || tenant.is_some_and(|(tenant, _)| tenant_folder(&tenant).as_ref() <= done.as_str())
    }

    /// In every partition that is behind. One that cannot be reached is left to its next call.
    pub(super) async fn begin_recoveries(&self) -> Result<(), Fault> {
        let Some(bucket @ Bucket { epochs, eras, .. }) = &self.bucket else { return Ok(()) };
        let asked = Instant::now();
        let mut last = eras.beginning.lock().await;
        if last.is_some_and(|began| began > asked) {
            return Ok(());
        }
        let (began, era) = (Instant::now(), bucket.next_era());
        let partitions = self.keyspace.partitions().iter().zip(&epochs.least);
        let marks: Vec<_> =
            partitions.map(|(one, least)| self.begin_below(one, least.load(SeqCst), era)).collect();
        let outcomes = join_all(marks).await;
        let lost = outcomes.iter().filter(|outcome| matches!(outcome, Ok(true))).count();
        if lost > 0 {
            tracing::error!(
                partitions = lost,
                "the store has been lost or rolled back, and will be restored from object storage"
            );
        }
        if let Some(Err(fault)) = outcomes.first().filter(|_| outcomes.iter().all(Result::is_err)) {
            return Err(fault.clone());
        }
        let _ = self.record_tie().await;
        *last = Some(began);
        Ok(())
    }

    async fn begin_below(
        &self,
        partition: &Partition,
        least: u64,
        era: u64,
    ) -> Result<bool, Fault> {
        let mut answer = self.mark_one(partition, &[least, era]).await?;
        let has_begun = answer.values.int().is_ok_and(|begun| begun == 1);
        if has_begun {
            metrics::counter!("threadkeep_partitions_lost_total").increment(1);
            self.bucket.iter().for_each(|bucket| bucket.eras.noticed.notify_one());
        }
        Ok(has_begun)
    }

    /// Begins the recovery of a partition that is behind although its epoch does not show it.
    pub async fn distrust(&self, partition: &Partition) -> Result<(), Fault> {
        tracing::error!("the store has been rolled back, and will be restored from object storage");
        let era = self.bucket.as_ref().map_or(0, Bucket::next_era);
        self.begin_below(partition, 1 << 53, era).await.map(drop)
    }

    /// Waits until this process has begun a recovery.
    pub async fn loss(&self) {
        match &self.bucket {
            Some(bucket) => bucket.eras.noticed.notified().await,
            None => std::future::pending().await,
        }
    }

    /// A partition's era, and its recovery if one is under way or was due.
    pub async fn standing(&self, partition: &Partition) -> Result<(u64, Option<Recovery>)> {
        let call = PING.on(partition).needs(Needs::Thread);
        Ok(read_marker(&vouching(self.run(&call)).await?.values.bytes()?))
    }

    /// Each partition's recovery.
    pub async fn recoveries(&self) -> Result<Vec<Option<Recovery>>> {
        let asks: Vec<_> =
            self.keyspace.partitions().iter().map(|one| self.standing(one)).collect();
        Ok(try_join_all(asks).await?.into_iter().map(|(_, recovery)| recovery).collect())
    }

    /// Fails while some of a tenant's records may not be back.
    pub async fn check_whole(&self, tenant: &TenantId) -> Result<(), Fault> {
        let ask = |partition: &Partition| {
            PING.on(partition).key(partition.index(tenant)).needs(Needs::Thread)
        };
        let calls: Vec<_> = self.keyspace.partitions().iter().map(ask).collect();
        let asks: Vec<_> = calls.iter().map(|call| self.run(call)).collect();
        try_join_all(asks).await.map(drop)
    }

    /// Writes down `done` of a recovery, or with `None` its end, unless that one is over.
    pub async fn note_progress(
        &self,
        partition: &Partition,
        of: &Recovery,
        done: Option<&str>,
    ) -> Result<()> {
        let rest = done.map(|done| format!(" {} {done}", of.base)).unwrap_or_default();
        let call = PROGRESS.on(partition).number(of.era).arg(rest).replicated();
        Ok(vouching(self.run(&call)).await.map(drop)?)
    }

    /// The era and the connection of each partition. While they stay, none has been lost or rolled back.
    pub async fn moment(&self, partitions: &[Partition]) -> Result<Vec<(u64, u64)>> {
        let ask = |one| async move { Ok((self.standing(one).await?.0, self.connection(one))) };
        let watched = partitions.iter().filter(|_| self.bucket.is_some());
        try_join_all(watched.map(ask)).await
    }

    /// Deletes something in a partition, and then records that in object storage. If that fails, or the
    /// partition may have been lost or rolled back between the two, `doubt` is the error.
    pub async fn delete_and_record<T, Recording: Future<Output = Result<()>>>(
        &self,
        partition: &Partition,
        deletion: impl Future<Output = Result<(T, Recording)>>,
        doubt: impl Fn() -> Error,
    ) -> Result<T> {
        let moment = || self.moment(std::slice::from_ref(partition));
        let (mut before, (outcome, recording)) = (moment().await?, deletion.await?);
        // The deletion itself may have been sent again, on a new connection.
        before.iter_mut().for_each(|(_, connection)| *connection = self.connection(partition));
        let holds = recording.await.is_ok() && moment().await.is_ok_and(|now| now == before);
        if holds { Ok(outcome) } else { Err(doubt()) }
    }
}
