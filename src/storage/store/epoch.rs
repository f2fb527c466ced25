//! How a partition that has been lost or rolled back is noticed, and kept from answering falsely.
//!
//! A partition's marker has an *epoch*, which only grows. Before object storage is changed on a
//! partition's word, the epoch is moved on and a *witness* of it is put there. So a partition whose
//! epoch is below its witness lacks something that the objects have. A process reads the witnesses
//! after each new connection, and passes the partition's to every script, which answers `behind`
//! below it. That begins [a new era](super::era).

use std::sync::LazyLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::era::read_marker;
use super::{
    Answer, Bucket, Call, Engine, Fault, Keyspace, Needs, Partition, Promise, Script, Store, Word,
    script,
};
use crate::storage::objects::Survey;
use crate::{Error, ErrorCode, Result};

static WITNESS: LazyLock<Script> =
    script!("witness", Maintains, "storage/store": "advance" "witness");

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
    pub least: Vec<AtomicU64>,
    /// For each partition, this process's last witness.
    own: Vec<AtomicU64>,
    /// One more than the number of the store's last change when the witnesses were last read.
    checked: AtomicU64,
    /// Held while they are read. It has the last failure.
    reading: tokio::sync::Mutex<Option<(Instant, Error)>>,
    is_failing: AtomicBool,
}

impl Epochs {
    pub fn new(keyspace: &Keyspace) -> Self {
        let zeros = || keyspace.partitions().iter().map(|_| AtomicU64::new(0)).collect();
        let (checked, reading, is_failing) = Default::default();
        Self { least: zeros(), own: zeros(), checked, reading, is_failing }
    }

    fn raise(&self, number: usize, epoch: u64) {
        // From its first witness on, a store has an epoch in every partition.
        self.least.iter().for_each(|least| _ = least.fetch_max(1, SeqCst));
        self.least[number % self.least.len()].fetch_max(epoch, SeqCst);
    }
}

impl Store {
    #[cfg_attr(not(feature = "embedded"), expect(irrefutable_let_patterns))]
    fn last_change(&self, partition: Option<usize>) -> u64 {
        let Engine::Redis(redis) = &self.engine else { return 0 };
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
            match answer.word {
                Word::Missing if answer.is_unchecked && is_in_doubt => return Err(lost_since()),
                Word::Behind | Word::Recovering if is_in_doubt => return Err(lost_since()),
                Word::Missing if answer.is_unchecked => {
                    self.compare(call.number).await.map_err(|error| unchecked(&error))?
                }
                Word::Behind => self.begin_recoveries().boxed().await?,
                Word::Recovering => {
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
        if answer.word != Word::Ok {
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
}

fn unchecked(error: &Error) -> Fault {
    Fault::NeedsObjects(error.cause().into())
}

fn lost_since() -> Fault {
    Fault::Unconfirmed("the store may have lost records since the call was first sent".into())
}
