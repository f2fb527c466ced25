//! Work that is due later. Each partition has a queue, any replica may lease from it, and there is
//! no leader. A job may run twice, so jobs are idempotent.

mod lease;
mod whole;

use std::sync::LazyLock;

use bytes::Bytes;
use futures_util::future::BoxFuture;

pub(crate) use self::lease::Lease;
pub(crate) use self::whole::{
    BACKFILL_JOB, RECOVERY, RESTORE_JOB, SWEEP_GRACE_MILLIS, SWEEP_JOB, whole_job,
};
use crate::base::together::join_all;
use crate::storage::store::{Needs, Partition, Reader, Script, Store, Word, reader, script};
use crate::{Clock, Result, TenantId};

type Runner<'a> = dyn Fn(Job) -> BoxFuture<'a, Result<()>> + Sync + 'a;

static CLAIM: LazyLock<Script> = script!("claim", Maintains, "storage/jobs": "claim");
static QUEUE: Reader = reader!("queue", "storage/jobs": "queue");
static WAITING: LazyLock<Script> = script!("waiting", Reads, "storage/jobs": "waiting");
static BACKLOG: LazyLock<Script> = script!("backlog", Reads, "storage/jobs": "backlog");

/// How long a job waits if its worker dies.
pub(crate) const LEASE_MILLIS: i64 = 10_000;

/// A leased job.
#[derive(Debug)]
pub(crate) struct Job {
    pub name: Bytes,
    pub kind: u8,
    /// The id of the record that it is about.
    pub subject: [u8; 16],
    /// A kind that is a capital letter has 4 more bytes, for one incarnation of the record.
    pub incarnation: Option<[u8; 4]>,
    pub tenant: TenantId,
    /// The script that settles the job checks that this is still its due time.
    pub token: i64,
}

/// A job's member in the queue. A record has at most one job of each kind.
pub(crate) fn name(kind: u8, subject: &[u8], tenant: &TenantId) -> Vec<u8> {
    [&[kind], subject, tenant.as_str().as_bytes()].concat()
}

impl Job {
    pub fn named(name: Bytes, token: i64) -> Option<Self> {
        let (kind, rest) = name.split_first()?;
        let (subject, rest) = rest.split_first_chunk()?;
        let (incarnation, tenant) =
            rest.split_at_checked(if kind.is_ascii_uppercase() { 4 } else { 0 })?;
        let (incarnation, tenant) =
            (incarnation.try_into().ok(), str::from_utf8(tenant).ok()?.parse().ok()?);
        Some(Self { kind: *kind, subject: *subject, incarnation, tenant, token, name })
    }
}

/// Some of a queue's jobs that are due from a millisecond on, unleased, and where the others start.
pub(crate) async fn waiting(
    store: &Store,
    partition: &Partition,
    queue: &str,
    from_millis: u64,
) -> Result<(Vec<Job>, Option<u64>)> {
    let call = WAITING.on(partition).needs(Needs::Nothing).key(queue.into()).number(from_millis);
    let mut values = store.run(&call).await?.values;
    let jobs = values.strings()?.into_iter().filter_map(|name| Job::named(name, 0)).collect();
    Ok((jobs, Some(values.count()?).filter(|next| *next > 0)))
}

/// Some kinds of job in one of the queues that each partition has.
#[derive(Clone, Copy)]
pub(crate) struct Queue {
    /// In metrics.
    pub name: &'static str,
    pub key: fn(&Partition) -> String,
    pub kinds: &'static [u8],
    /// Jobs in one claim, which run at once.
    pub batch: usize,
    /// Whether to go on until nothing is due, or to stop after one batch from each partition.
    pub to_the_end: bool,
    /// Its jobs remove objects, and so must not act on a write that a failover would undo.
    pub removes_objects: bool,
}

/// The jobs that are due and that no replica has leased.
#[derive(Default)]
pub(crate) struct Backlog {
    pub due: u64,
    pub oldest: std::time::Duration,
}

impl Queue {
    /// Whether a job is waiting or leased.
    pub async fn has(self, store: &Store, partition: &Partition, job: Vec<u8>) -> Result<bool> {
        let call = QUEUE.peeking.on(partition).needs(Needs::Nothing).key((self.key)(partition));
        Ok(store.run(&call.arg(job).arg("")).await?.word == Word::Present)
    }

    /// Queues a job unless it has it.
    pub async fn offer(
        self,
        store: &Store,
        partition: &Partition,
        job: Vec<u8>,
        due_millis: i64,
    ) -> Result<()> {
        let call = QUEUE.renewing.on(partition).needs(Needs::Nothing).key((self.key)(partition));
        Ok(store.run(&call.arg(job).number(due_millis)).await.map(drop)?)
    }

    pub async fn backlog(self, store: &Store, clock: &dyn Clock) -> Result<Backlog> {
        let now = clock.now().timestamp_millis();
        let ask = |partition| async move {
            store
                .run(
                    &BACKLOG
                        .on(partition)
                        .needs(Needs::Nothing)
                        .key((self.key)(partition))
                        .number(now),
                )
                .await
        };
        let mut backlog = Backlog::default();
        for answer in join_all(store.keyspace.partitions().iter().map(ask)).await {
            let mut values = answer?.values;
            backlog.due += values.count()?;
            backlog.oldest = backlog.oldest.max(std::time::Duration::from_millis(values.count()?));
        }
        Ok(backlog)
    }

    /// Runs jobs that are due. One that fails comes back when its lease ends.
    pub async fn drain(self, store: &Store, clock: &dyn Clock, run: &Runner<'_>) -> Result<()> {
        let drain_one = |partition| self.drain_one(store, partition, clock, run);
        let mut outcome = Ok(());
        // A few partitions at a time bound the jobs in flight.
        for partitions in store.keyspace.partitions().chunks(8) {
            let drains = partitions.iter().map(drain_one);
            outcome = outcome.and(join_all(drains).await.into_iter().collect());
        }
        outcome
    }

    /// As `drain`, in one partition.
    pub async fn drain_one(
        self,
        store: &Store,
        partition: &Partition,
        clock: &dyn Clock,
        run: &Runner<'_>,
    ) -> Result<()> {
        let mut outcome = Ok(());
        loop {
            let leased = self.claim(store, partition, clock.now().timestamp_millis()).await?;
            let more = self.to_the_end && leased.len() == self.batch;
            for ended in join_all(leased.into_iter().map(run)).await {
                self.count(&ended, 1);
                outcome = outcome.and(ended);
            }
            if !more || outcome.is_err() {
                return outcome;
            }
        }
    }

    pub fn count(self, ended: &Result<()>, jobs: usize) {
        let word = if ended.is_ok() { "ok" } else { "failed" };
        metrics::counter!("threadkeep_jobs_total", "queue" => self.name, "outcome" => word)
            .increment(jobs as u64);
    }

    /// Leases one batch.
    pub async fn claim(
        self,
        store: &Store,
        partition: &Partition,
        now_millis: i64,
    ) -> Result<Vec<Job>> {
        let token = now_millis + LEASE_MILLIS;
        let call = CLAIM.on(partition).needs(Needs::Nothing).key((self.key)(partition));
        let call = call.number(now_millis).number(token).number(self.batch).arg(self.kinds);
        let call = if self.removes_objects { call.replicated() } else { call };
        let names = store.run(&call).await?.values.strings()?;
        Ok(names.into_iter().filter_map(|name| Job::named(name, token)).collect())
    }
}
