//! The jobs that embed new text. What has this model's vector is passed over, so a job may run twice.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::FutureExt;
use indexmap::IndexSet;

use super::Searcher;
use super::confirm::if_there;
use super::passage::{Passage, Traits};
use crate::Result;
use crate::base::caller::Scope;
use crate::base::together::{join_all, try_join_all};
use crate::records::docs::{BUCKETS, Book};
use crate::records::memory::{MemoryId, keep_memory_embedding, read_memories};
use crate::records::sessions::{
    SessionId, keep_summary_embedding, peek_session, summary_embedding,
};
use crate::records::threads::{
    BLOCK_TURNS, Prose, ThreadId, keep_turn_embeddings, outline, prose, turn_embeddings,
};
use crate::services::embeddings::{Model, Vector, passages, text_hash};
use crate::storage::hints::Text;
use crate::storage::jobs::{self, Job, Lease, Queue};
use crate::storage::store::{Needs, Partition, Script, script};

static OFFER: LazyLock<Script> = script!("offer", Grows, "storage/jobs": "offer");

pub(crate) const EMBEDDINGS: Queue = Queue {
    name: "embeddings",
    key: Partition::embedding_jobs,
    kinds: &[
        Text::Memory as u8,
        Text::Summary as u8,
        Text::Thread as u8,
        Text::WholeThread as u8,
        Text::Code as u8,
    ],
    batch: 16,
    to_the_end: false,
    removes_objects: false,
};
/// About how many passages go to the model at once. In process, they must take less time than a lease.
const PASSAGES: usize = 16;
/// How long one repository's code may keep the model to itself.
const TURN: Duration = Duration::from_secs(5);
/// Writes within this time share a look at the queues.
const GATHERING: Duration = Duration::from_millis(100);

impl Model {
    fn lacks(&self, embedding: Option<&Bytes>, text: &str) -> bool {
        embedding
            .and_then(|embedding| Vector::unpack(embedding, self.id, text_hash(text)))
            .is_none()
    }
}

fn batches(texts: &[(u64, String)]) -> Vec<&[(u64, String)]> {
    let mut count = 0;
    let goes_on = |(_, last): &(u64, String), _: &_| {
        count = (count + passages(last).count()).min(PASSAGES) % PASSAGES;
        count > 0
    };
    texts.chunk_by(goes_on).collect()
}

/// Queues hints as they come, and calls `queued` after each time.
pub(crate) async fn forward_hints(keep: &Searcher, queued: impl Fn()) -> Infallible {
    loop {
        keep.hints().arrival().await;
        tokio::time::sleep(GATHERING).await;
        if queue_hints(keep).await.is_ok() {
            queued();
        }
    }
}

pub(crate) async fn queue_hints(keep: &Searcher) -> Result<()> {
    let (keyspace, mut queues) = (&keep.store().keyspace, HashMap::<_, (_, Vec<Bytes>)>::new());
    for (tenant, text, subject) in keep.hints().take() {
        let partition = match text {
            Text::Thread | Text::WholeThread => keyspace.partition(&subject),
            Text::Memory | Text::Summary | Text::Code => keyspace.numbered(subject[0]),
        };
        let (_, names) =
            queues.entry(partition.embedding_jobs()).or_insert((partition, Vec::new()));
        names.push(jobs::name(text as u8, &subject, &tenant).into());
    }
    for (key, (partition, names)) in queues {
        for names in names.chunks(500) {
            let call = OFFER
                .on(partition)
                .needs(Needs::Nothing)
                .key(key.clone())
                .number(keep.now().timestamp_millis());
            keep.store().run(&call.args(names.iter().cloned()).unpromised()).await?;
        }
    }
    Ok(())
}

/// Runs those that are due, a batch from each partition in turn.
pub(crate) async fn embedding_jobs(keep: &Searcher) -> Result<()> {
    let Some(embedder) = keep.embedder() else { return Ok(()) };
    let (model, mut outcome) = (embedder.model().await?, Ok(()));
    let mut busy = Vec::new();
    for round in 0_u32.. {
        // A backlog in one partition does not keep new work in the others waiting.
        let partitions = if round.is_multiple_of(16) {
            keep.store().keyspace.partitions().iter().collect()
        } else {
            busy
        };
        busy = Vec::new();
        for partition in partitions {
            let leased =
                EMBEDDINGS.claim(keep.store(), partition, keep.now().timestamp_millis()).await?;
            if !leased.is_empty() {
                let ended = embed_batch(keep, model, partition, &leased).boxed().await;
                EMBEDDINGS.count(&ended, leased.len());
                busy.extend(ended.is_ok().then_some(partition));
                outcome = outcome.and(ended);
            }
        }
        if busy.is_empty() {
            break;
        }
    }
    outcome
}

async fn embed_batch(
    keep: &Searcher,
    model: &Model,
    partition: &Partition,
    leased: &[Job],
) -> Result<()> {
    let (memories, others): (Vec<_>, Vec<_>) =
        leased.iter().partition(|job| job.kind == Text::Memory as u8);
    let mut outcome = embed_memories(keep, model, partition, &memories).await;
    if outcome.is_err() && memories.len() > 1 {
        // One text that the model fails on must not hold up the others.
        let alone: Vec<_> =
            memories.chunks(1).map(|job| embed_memories(keep, model, partition, job)).collect();
        outcome = join_all(alone).await.into_iter().collect();
    }
    for job in others {
        let mut lease = Lease::of(keep, partition, partition.embedding_jobs(), job);
        let embedded = match job.kind {
            kind if kind == Text::Summary as u8 => embed_summary(keep, model, job).await,
            kind if kind == Text::Code as u8 => {
                match embed_code(keep, model, job, &mut lease).await {
                    Ok(false) => {
                        outcome = outcome.and(lease.postpone(keep.now().timestamp_millis()).await);
                        continue;
                    }
                    ended => ended.map(drop),
                }
            }
            _ => embed_thread(keep, model, job, &mut lease).await,
        };
        // A thread whose archive does not answer comes back when its lease ends.
        outcome = outcome.and(match if_there(embedded) {
            Ok(_) => lease.finish().await,
            Err(error) => Err(error),
        });
    }
    outcome
}

async fn embed_memories(
    keep: &Searcher,
    model: &Model,
    partition: &Partition,
    jobs: &[&Job],
) -> Result<()> {
    let mut wanting = Vec::new();
    for run in jobs.chunk_by(|a, b| a.tenant == b.tenant) {
        let ids =
            run.iter().map(|job| MemoryId::from_bytes(&job.subject)).collect::<Result<Vec<_>>>()?;
        let found = read_memories(keep, &run[0].tenant, &ids).await?.into_iter().flatten();
        let found = found.filter(|stored| {
            stored.memory.replaced_by.is_none()
                && model.lacks(Some(&stored.embedding), &stored.memory.content)
        });
        wanting.extend(found.map(|stored| (&run[0].tenant, stored.memory)));
    }
    let texts: Vec<_> = wanting.iter().map(|(_, memory)| memory.content.as_str()).collect();
    let embedded = wanting.iter().zip(model.passages(&texts).await?);
    let writes: Vec<_> = embedded
        .map(|((tenant, memory), embedding)| keep_memory_embedding(keep, tenant, memory, embedding))
        .collect();
    try_join_all(writes).await?;
    let lease = |job| Lease::of(keep, partition, partition.embedding_jobs(), job);
    let finishes: Vec<_> = jobs.iter().map(|job| lease(job).finish()).collect();
    try_join_all(finishes).await.map(drop)
}

async fn embed_summary(keep: &Searcher, model: &Model, job: &Job) -> Result<()> {
    let (tenant, id) = (&job.tenant, SessionId::from_bytes(&job.subject)?);
    let text = Passage::of_summary(
        &peek_session(keep, Scope::housekeeping(tenant), id).await?.into_summary()?,
    )
    .text;
    if model.lacks(summary_embedding(keep, tenant, id).await?.as_ref(), &text) {
        keep_summary_embedding(keep, tenant, id, model.passages(&[&text]).await?.concat()).await?;
    }
    Ok(())
}

/// False if it has stopped with more to do, so that a large repository keeps no other text waiting.
async fn embed_code(
    keep: &Searcher,
    model: &Model,
    job: &Job,
    lease: &mut Lease<'_>,
) -> Result<bool> {
    let book = Book::by_id(keep, &job.tenant, &job.subject)?;
    let (Some(code), mut busy) = (book.code().await?, Duration::ZERO) else { return Ok(true) };
    let mut buckets = vec![Vec::new(); BUCKETS as usize];
    for excerpt in &code.excerpts {
        let text = Passage::of_code(code.edition.book, &Traits::default(), excerpt).text;
        let hash = excerpt.hash();
        buckets[(hash % BUCKETS) as usize].push((hash, text));
    }
    for (bucket, mut texts) in (0..).zip(buckets) {
        let (mut embeddings, began) = (book.embeddings(bucket).await?, Instant::now());
        let (current, count): (HashSet<_>, _) =
            (texts.iter().map(|(hash, _)| *hash).collect(), embeddings.len());
        embeddings.retain(|hash, _| current.contains(hash));
        texts.retain(|(hash, text)| model.lacks(embeddings.get(hash), text));
        for chunk in batches(&texts) {
            let made = model
                .passages(&chunk.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>())
                .await?;
            embeddings
                .extend(chunk.iter().map(|(hash, _)| *hash).zip(made.into_iter().map(Bytes::from)));
            lease.hold().await?;
        }
        if !texts.is_empty() || embeddings.len() != count {
            if !book.put_embeddings(bucket, &embeddings).await? {
                return Ok(true);
            }
            busy += began.elapsed();
        }
        if busy > TURN || !lease.hold().await? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Goes from the newest block back. After a write it stops at the newest turn that has a vector;
/// a search that misses an older one asks for them all.
async fn embed_thread(
    keep: &Searcher,
    model: &Model,
    job: &Job,
    lease: &mut Lease<'_>,
) -> Result<()> {
    let (tenant, id) = (&job.tenant, ThreadId::from_bytes(&job.subject)?);
    let thread = outline(keep, tenant, id).await?;
    if thread.last == 0 {
        return Ok(());
    }
    let kept = thread.oldest / BLOCK_TURNS..=thread.last / BLOCK_TURNS;
    let mut numbers: IndexSet<_> = kept.rev().collect();
    if thread.oldest > 1 {
        let (_, pins) = prose(keep, tenant, id, 0, 1).await?;
        numbers.extend(pins.iter().map(|turn| turn.seq / BLOCK_TURNS));
    }
    for number in numbers {
        let mut block = turn_embeddings(keep, tenant, &thread, number).await?;
        let done = block.keys().next_back().copied().filter(|_| job.kind == Text::Thread as u8);
        let mut after = done.unwrap_or((number * BLOCK_TURNS).saturating_sub(1));
        let end = thread.last.min((number + 1) * BLOCK_TURNS - 1);
        while after < end {
            let (_, mut turns) = prose(keep, tenant, id, after, (end - after) as u32).await?;
            after = turns.last().map_or(end, |turn| turn.seq);
            turns.retain(|turn| turn.seq <= end);
            let deleted = turns.iter().filter(|turn| turn.text.is_empty() && turn.files.is_empty());
            if deleted.filter_map(|turn| block.remove(&turn.seq)).count() > 0 {
                keep_turn_embeddings(keep, tenant, &thread, number, &block).await?;
            }
            let text = |turn: Prose| Some((turn.seq, Passage::of_turn(&thread, turn)?.text));
            let mut wanting: Vec<_> = turns.into_iter().filter_map(text).collect();
            wanting.retain(|(seq, text)| model.lacks(block.get(seq), text));
            for chunk in batches(&wanting) {
                let texts: Vec<_> = chunk.iter().map(|(_, text)| text.as_str()).collect();
                let embeddings = model.passages(&texts).await?.into_iter().map(Bytes::from);
                block.extend(chunk.iter().map(|(seq, _)| *seq).zip(embeddings));
                keep_turn_embeddings(keep, tenant, &thread, number, &block).await?;
                // If a newer write has taken the job over, it will not come back to this block.
                lease.hold().await?;
            }
        }
        if done.is_some() {
            break;
        }
    }
    Ok(())
}
