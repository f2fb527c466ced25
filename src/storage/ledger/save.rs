//! Writing records that have changed into the ledger.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};

use super::page::{Line, Shard};
use super::{Copier, Copiers, Id, job, lettered};
use crate::base::together::{join_all, try_join_all};
use crate::storage::backend::Backend;
use crate::storage::jobs::{Job, LEASE_MILLIS, Lease, Queue};
use crate::storage::operation::Operation;
use crate::storage::store::{Fault, Needs, Partition, Word};
use crate::storage::witness::witness;
use crate::{ErrorCode, Result, TenantId};

pub(crate) const LEDGER: Queue = Queue {
    name: "ledger",
    key: Partition::ledger_jobs,
    kinds: b"smd",
    batch: 256,
    to_the_end: true,
    removes_objects: false,
};

/// Records that are copied at once.
const COPIES: usize = 8;
/// Copies are written once there are this many bytes of them.
const BATCH_BYTES: usize = 8 << 20;

pub(crate) async fn ledger_jobs(keep: &Backend, copiers: Copiers) -> Result<()> {
    if !keep.has_objects() {
        return Ok(());
    }
    keep.objects().await?;
    let mut outcome = Ok(());
    for partitions in keep.store().keyspace.partitions().chunks(8) {
        let drains: Vec<_> = partitions.iter().map(|one| save_due(keep, copiers, one)).collect();
        outcome = outcome.and(join_all(drains).await.into_iter().collect());
    }
    outcome
}

/// Writes what is due in one partition, which includes all that has been deleted.
async fn save_due(keep: &Backend, copiers: Copiers, partition: &Partition) -> Result<()> {
    loop {
        let _turn = keep.ledger_turn(partition).lock().await;
        let jobs = LEDGER.claim(keep.store(), partition, keep.now().timestamp_millis()).await?;
        let count = jobs.len();
        let jobs = jobs.into_iter().filter_map(|job| Some((lettered(copiers, job.kind)?, job)));
        let outcome = save(keep, partition, jobs.collect()).boxed().await;
        LEDGER.count(&outcome, count);
        if outcome.is_err() || count < LEDGER.batch {
            return outcome;
        }
    }
}

/// Returns once the ledger has a record as it is now.
pub(crate) async fn settle(
    keep: &Backend,
    copier: &'static Copier,
    tenant: &TenantId,
    id: &[u8],
) -> Result<()> {
    let (partition, name) = (keep.store().keyspace.numbered(id[0]), job(copier, tenant, id));
    let _turn = keep.ledger_turn(partition).lock().await;
    // Deletes that have waited for their turn were written with the one before.
    if !LEDGER.has(keep.store(), partition, name.clone()).await? {
        return Ok(());
    }
    keep.objects().await?;
    let own = Lease::take(keep, partition, partition.ledger_jobs(), name, LEASE_MILLIS).await?;
    let alike = Queue { kinds: std::slice::from_ref(&copier.letter), ..LEDGER };
    let mut jobs = alike.claim(keep.store(), partition, keep.now().timestamp_millis()).await?;
    jobs.extend(Job::named(own.name, own.token));
    save(keep, partition, jobs.into_iter().map(|job| (copier, job)).collect()).boxed().await
}

/// Runs the deletion of a record or of a part of one, and succeeds once the ledger has it.
pub(crate) async fn delete_for_good<T>(
    keep: &Backend,
    (copier, tenant, id): (&'static Copier, &TenantId, &[u8]),
    operation: &Operation,
    deletion: impl Future<Output = Result<T>>,
) -> Result<T> {
    let partition = keep.store().keyspace.numbered(id[0]);
    let deletion = async {
        let recording = keep.store().even_if_full(move || settle(keep, copier, tenant, id));
        match deletion.await {
            Err(error) if error.code() != ErrorCode::NotFound => Err(error),
            // What is not found may have been deleted by a call that could not record that.
            outcome => Ok((outcome, recording)),
        }
    };
    keep.store().delete_and_record(partition, deletion, || operation.unknown()).await?
}

async fn save(
    keep: &Backend,
    partition: &Partition,
    jobs: Vec<(&'static Copier, Job)>,
) -> Result<()> {
    let connection = keep.store().connection(partition);
    let copies: Vec<_> = jobs.into_iter().map(|(copier, job)| copy(keep, copier, job)).collect();
    let mut copies = stream::iter(copies).buffered(COPIES).boxed();
    let (mut batch, mut bytes) = (Vec::new(), 0);
    while let Some((job, line)) = copies.try_next().await? {
        bytes += line.iter().flat_map(|line| &line.image).map(String::len).sum::<usize>();
        batch.push((job, line));
        if bytes > BATCH_BYTES {
            write(keep, partition, connection, std::mem::take(&mut batch)).await?;
            bytes = 0;
        }
    }
    if batch.is_empty() { Ok(()) } else { write(keep, partition, connection, batch).await }
}

/// No line if Redis has lost a part of the record, of which the ledger may have all.
async fn copy(keep: &Backend, copier: &Copier, job: Job) -> Result<(Job, Option<Line>)> {
    let id: Id = std::array::from_fn(|i| job.subject[i]);
    let (call, millis) = ((copier.copy)(keep, &job.tenant, id)?, keep.now().timestamp_millis());
    let mut answer = match keep.store().run(&call.needs(Needs::Ledger)).await {
        Err(Fault::Broken(_)) => return Ok((job, None)),
        answer => answer?,
    };
    if answer.word != Word::Ok {
        return Ok((job, None));
    }
    let (key, values) =
        (format!("{}{}", char::from(job.kind), hex::encode(id)), &mut answer.values);
    let (epoch, ends, owner) = (values.count()?, values.int()?, hex::encode(&values.bytes()?));
    let image = values.strings()?.iter().map(|part| BASE64_STANDARD.encode(part)).collect();
    Ok((job, Some(Line { key, epoch, millis, ends, owner, image })))
}

async fn write(
    keep: &Backend,
    partition: &Partition,
    connection: u64,
    batch: Vec<(Job, Option<Line>)>,
) -> Result<()> {
    witness(keep, partition).await?;
    if keep.store().connection(partition) != connection {
        return Err(Fault::Unreachable("it may have restarted while it was read".into()).into());
    }
    let mut shards: HashMap<_, (Vec<_>, Vec<_>)> = HashMap::new();
    for (job, line) in batch {
        let (jobs, lines) = shards.entry((job.tenant.clone(), job.subject[0] % 64)).or_default();
        jobs.push(job);
        lines.extend(line);
    }
    let write = |((tenant, number), (jobs, lines)): ((TenantId, u8), (Vec<Job>, Vec<Line>))| async move {
        let mut shard = Shard::new(keep.store().objects().await?, &tenant, number);
        if shard.write(lines, keep.now().timestamp_millis()).await? {
            let finish = |job| Lease::of(keep, partition, partition.ledger_jobs(), job).finish();
            try_join_all(jobs.iter().map(finish)).await?;
        } else if let Some(job) = jobs.first() {
            // Another writer may have finished these jobs, and one must come back to merge the pages.
            let (queue, name) = (partition.ledger_jobs(), job.name.to_vec());
            Lease::take(keep, partition, queue, name, LEASE_MILLIS).await?;
        }
        Ok(())
    };
    stream::iter(shards).map(write).buffer_unordered(COPIES).boxed().try_collect().await
}
