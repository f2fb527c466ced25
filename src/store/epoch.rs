//! How a partition that has been lost or rolled back is noticed, and kept from answering falsely.
//!
//! A partition's marker has an *epoch*, which only grows. Before object storage is changed on a
//! partition's word, the epoch is moved on and a *witness* of it is put there. So a partition whose
//! epoch is below its witness lacks something that the objects have. A process reads the witnesses
//! after each new connection, and passes the partition's to every script, which answers `behind`
//! below it. That begins a recovery, and with it a new *era*. Until it ends, scripts answer
//! `recovering` unless their caller vouches that what they need is back.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all, try_join_all};

use super::{
    Answer, Backend, Bucket, Call, Fault, Keyspace, Needs, PING, Partition, Promise, Script, Store,
    script,
};
use crate::objects::{Survey, tenant_folder};
use crate::{Error, ErrorCode, Result};

static WITNESS: LazyLock<Script> = script!("witness", Maintains, store: "advance" "witness");
static PROGRESS: LazyLock<Script> = script!("progress", Maintains, store: "progress");

/// For reading the witnesses within a call.
const PATIENCE: Duration = Duration::from_millis(1_500);
/// After that has failed, it is not tried again so soon.
const REST: Duration = Duration::from_millis(250);
/// How often a call is sent, while recoveries begin or move on under it.
const ROUNDS: usize = 4;

tokio::task_local! {
    static VOUCHING: ();
}

/// Runs the work of a recovery, whose own calls must not wait for it.
pub(crate) async fn vouching<T>(work: impl Future<Output = T>) -> T {
    VOUCHING.scope((), work).await
}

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
fn read_marker(marker: &[u8]) -> (u64, Option<Recovery>) {
    let mut words = str::from_utf8(marker).unwrap_or_default().splitn(6, ' ').skip(3);
    let mut number = || words.next()?.parse().ok();
    let (era, base) = (number().unwrap_or(0), number());
    (era, base.map(|base| Recovery { era, base, done: words.next().map(String::from) }))
}

/// The last argument of every script.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    /// The least epoch, and the era that is vouched for: 0 for none, and -1 for any.
    terms: Option<[f64; 2]>,
    pub is_unchecked: bool,
}

impl Guard {
    pub const NONE: Self = Self { terms: None, is_unchecked: false };

    pub fn encode(self) -> Vec<u8> {
        self.terms.into_iter().flatten().flat_map(f64::to_be_bytes).collect()
    }
}

pub(super) struct Epochs {
    /// For each partition, the highest that has been witnessed.
    least: Vec<AtomicU64>,
    /// For each partition, this process's last witness.
    own: Vec<AtomicU64>,
    /// One more than the number of the store's last change when the witnesses were last read.
    checked: AtomicU64,
    /// Held while they are read. It has the last failure.
    reading: tokio::sync::Mutex<Option<(Instant, Error)>>,
    is_failing: AtomicBool,
    /// Held while recoveries are begun. It has when that last began, if it worked.
    beginning: tokio::sync::Mutex<Option<Instant>>,
    /// Told when one has begun.
    noticed: tokio::sync::Notify,
}

impl Epochs {
    pub fn new(keyspace: &Keyspace) -> Self {
        let zeros = || keyspace.partitions().iter().map(|_| AtomicU64::new(0)).collect();
        let (checked, reading, is_failing, beginning, noticed) = Default::default();
        Self { least: zeros(), own: zeros(), checked, reading, is_failing, beginning, noticed }
    }

    fn raise(&self, number: usize, epoch: u64) {
        // From its first witness on, a store has an epoch in every partition.
        self.least.iter().for_each(|least| _ = least.fetch_max(1, SeqCst));
        self.least[number % self.least.len()].fetch_max(epoch, SeqCst);
    }
}

impl Bucket {
    /// Above all witnesses, since the objects may have been written by a store with other partitions.
    fn next_era(&self) -> u64 {
        let highest = self.epochs.least.iter().map(|least| least.load(SeqCst)).fold(0, u64::max);
        (highest + 1).max(self.clock.now().timestamp_micros() as u64)
    }
}

impl Store {
    #[cfg_attr(not(feature = "embedded"), expect(irrefutable_let_patterns))]
    fn last_change(&self, partition: Option<usize>) -> u64 {
        let Backend::Redis(redis) = &self.backend else { return 0 };
        redis.last_change(partition)
    }

    /// While this stays the same, a partition has not gone back to a snapshot. Epochs show that only
    /// where it had a witness after the snapshot, so what was read before must not be witnessed after.
    pub fn connection(&self, partition: &Partition) -> u64 {
        self.last_change(Some(partition.number()))
    }

    fn is_checked(&self, bucket: &Bucket, number: usize) -> bool {
        bucket.epochs.checked.load(SeqCst) > self.last_change(Some(number))
    }

    /// Where the witnesses cannot be read, a call about one record goes ahead, and only its miss is
    /// not believed.
    pub(super) async fn guard(&self, call: &Call) -> Result<Guard, Fault> {
        if call.needs == Needs::Nothing {
            return Ok(Guard::NONE);
        }
        let (mut least, mut is_unchecked) = (0, false);
        if let Some(bucket) = &self.bucket {
            let is_by_id = matches!(call.needs, Needs::Thread | Needs::Record);
            if !self.is_checked(bucket, call.number) {
                is_unchecked = is_by_id && bucket.epochs.is_failing.load(SeqCst)
                    || match self.compare(call.number).await {
                        Err(error) if !is_by_id => return Err(unchecked(&error)),
                        outcome => outcome.is_err(),
                    };
            }
            least = bucket.epochs.least[call.number].load(SeqCst);
        }
        let vouched = VOUCHING.try_with(|()| -1.0).unwrap_or(call.vouched.unwrap_or(0) as f64);
        Ok(Guard { terms: Some([least as f64, vouched]), is_unchecked })
    }

    /// Reads the witnesses, unless that has been done since a partition's connection last changed.
    pub fn compare(&self, number: usize) -> BoxFuture<'_, Result<()>> {
        let comparing = async move {
            let Some(bucket) = self.bucket.as_ref().filter(|one| !self.is_checked(one, number))
            else {
                return Ok(());
            };
            let mut failure = bucket.epochs.reading.lock().await;
            if self.is_checked(bucket, number) {
                return Ok(());
            }
            if let Some((_, error)) = failure.as_ref().filter(|(when, _)| when.elapsed() < REST) {
                return Err(error.clone());
            }
            let late = |_| Err(Error::new(ErrorCode::Unavailable, "Object storage is slow."));
            let outcome = tokio::time::timeout(PATIENCE, self.survey()).await.unwrap_or_else(late);
            *failure = outcome.as_ref().err().map(|error| (Instant::now(), error.clone()));
            bucket.epochs.is_failing.fetch_or(outcome.is_err(), SeqCst);
            outcome.map(drop)
        };
        comparing.boxed()
    }

    /// Reads the witnesses now.
    pub async fn survey(&self) -> Result<Survey> {
        let (Bucket { objects, epochs, .. }, marker) = self.tied().await?;
        let (changes, survey) = (self.last_change(None), objects.survey().await?);
        survey.witnesses(marker).for_each(|(number, epoch)| epochs.raise(number, epoch));
        epochs.checked.fetch_max(changes + 1, SeqCst);
        epochs.is_failing.store(false, SeqCst);
        Ok(survey)
    }

    pub(super) async fn send_guarded(&self, call: &Call) -> Result<Answer, Fault> {
        let mut call = std::borrow::Cow::Borrowed(call);
        for _ in 0..ROUNDS {
            let mut answer = self.send(&call).await?;
            let is_in_doubt = answer.resent && call.promise == Promise::ToCaller;
            match answer.word.as_str() {
                "missing" if answer.is_unchecked && is_in_doubt => return Err(lost_since()),
                "behind" | "recovering" if is_in_doubt => return Err(lost_since()),
                "missing" if answer.is_unchecked => {
                    self.compare(call.number).await.map_err(|error| unchecked(&error))?
                }
                "behind" => self.begin_recoveries().boxed().await?,
                "recovering" => {
                    let marker = answer.values.bytes().unwrap_or_default();
                    let recovery = read_marker(&marker).1.ok_or_else(super::format::mismatch)?;
                    if !self.is_back(&call, &recovery) {
                        return Err(Fault::Recovering(recovery));
                    }
                    call.to_mut().vouched = Some(recovery.era);
                }
                _ => return Ok(answer),
            }
        }
        Err(Fault::Unreachable("it keeps losing records".into()))
    }

    fn is_back(&self, call: &Call, recovery: &Recovery) -> bool {
        let Some(done) = &recovery.done else { return false };
        let tenant = call.keys.get(1).and_then(|key| self.keyspace.tenant_in(key));
        matches!(call.needs, Needs::Record | Needs::Ledger)
            || tenant.is_some_and(|(tenant, _)| tenant_folder(&tenant).as_ref() <= done.as_str())
    }

    /// In every partition that is behind. One that cannot be reached is left to its next call.
    async fn begin_recoveries(&self) -> Result<(), Fault> {
        let Some(bucket @ Bucket { epochs, .. }) = &self.bucket else { return Ok(()) };
        let asked = Instant::now();
        let mut last = epochs.beginning.lock().await;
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
            self.bucket.iter().for_each(|bucket| bucket.epochs.noticed.notify_one());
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
            Some(bucket) => bucket.epochs.noticed.notified().await,
            None => std::future::pending().await,
        }
    }

    /// Whether the store has a witness, as far as this process has seen.
    pub fn is_established(&self) -> bool {
        self.bucket.as_ref().is_some_and(|bucket| bucket.epochs.least[0].load(SeqCst) > 0)
    }

    /// Gives each partition an epoch. The first witness must come after that.
    pub async fn give_epochs(&self) -> Result<(), Fault> {
        self.mark_all(&[0, 0]).await
    }

    /// Comes before a change of object storage that rests on what a partition has answered so far.
    pub async fn witness(&self, partition: &Partition) -> Result<()> {
        let (Bucket { objects, epochs, clock, .. }, marker) = self.tied().await?;
        self.compare(partition.number()).await?;
        let call = WITNESS.on(partition).number(clock.now().timestamp_micros()).replicated();
        let mut answer = vouching(self.run(&call)).await?;
        if answer.word != "ok" {
            return Err(Fault::Unreachable("it has just been emptied".into()).into());
        }
        let (number, epoch) = (partition.number(), answer.values.count()?);
        let write = || objects.write_witness(marker, number, epoch);
        match self.even_if_full(write).await {
            // Nothing else can be written either, and removals must go on.
            Err(error) if error.code() == ErrorCode::StoreFull => return Ok(()),
            outcome => outcome?,
        }
        epochs.raise(number, epoch);
        let before = epochs.own[number].fetch_max(epoch, SeqCst);
        if before > 0 {
            let _ = objects.remove_witness(marker, number, before.min(epoch)).await;
        }
        Ok(())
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
    pub async fn check_whole(&self, tenant: &crate::TenantId) -> Result<(), Fault> {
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

    /// Deletes something in the store, and then records that in object storage. If that fails, or the
    /// store may have been lost or rolled back between the two, `doubt` is the error.
    pub async fn delete_and_record<T, Recording: Future<Output = Result<()>>>(
        &self,
        partitions: &[Partition],
        deletion: impl Future<Output = Result<(T, Recording)>>,
        doubt: impl Fn() -> Error,
    ) -> Result<T> {
        let watched = if self.bucket.is_some() { partitions } else { &[] };
        let eras = || async {
            let asks: Vec<_> = watched.iter().map(|one| self.standing(one)).collect();
            Ok::<Vec<_>, Error>(try_join_all(asks).await?.into_iter().map(|(era, _)| era).collect())
        };
        let connections = || watched.iter().map(|one| self.connection(one)).collect::<Vec<_>>();
        let (before, (outcome, recording), used) = (eras().await?, deletion.await?, connections());
        let is_recorded = recording.await.is_ok() && eras().await.is_ok_and(|now| now == before);
        if is_recorded && connections() == used { Ok(outcome) } else { Err(doubt()) }
    }
}

fn unchecked(error: &Error) -> Fault {
    let why = error.cause().trim_end_matches('.');
    Fault::Unreachable(format!("it cannot be compared with object storage: {why}"))
}

fn lost_since() -> Fault {
    Fault::Unconfirmed("the store may have lost records since the call was first sent".into())
}
