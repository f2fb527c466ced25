//! The job that goes through every thread: after an upgrade from version 1, to list those that have
//! a user apart from the others and to pin their turns, and after a start with a ceiling, to shorten those that are above it.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::context::{Context, Description};
use super::peek::{self, Peeked};
use super::place::{Place, ROUNDS, contended};
use super::repin::repin;
use super::state::State;
use super::{PRUNE_JOB, ThreadId, archive};
use crate::base::caller::Scope;
use crate::base::together::try_join_all;
use crate::storage::backend::Backend;
use crate::storage::jobs::{self, Job, Lease};
use crate::storage::store::{Script, Word, script};
use crate::{Caller, ErrorCode, Result};

static REVIEW: LazyLock<Script> =
    script!("review", Maintains, "records/threads": "thread" "review");

/// Its subject starts with the ceiling in milliseconds, or 0, and its tenant means nothing.
/// `store/lua/mark.lua` queues one too.
pub(crate) const REVIEW_JOB: u8 = b'r';
/// Threads that are looked at at once.
const READS: usize = 16;

/// Asks for this process's ceiling to be applied, if it has one and has not asked yet.
pub(crate) async fn queue_ceiling(keep: &Backend) -> Result<()> {
    let ceiling = keep.policy().max_retention.filter(|_| !keep.ceiling_queued().load(Relaxed));
    if let Some(ceiling) = ceiling {
        let subject = (ceiling.as_millis() << 64).to_be_bytes();
        let job = jobs::name(REVIEW_JOB, &subject, Caller::local().tenant());
        let first = &keep.store().keyspace.partitions()[0];
        Lease::take(keep, first, first.reviews(), job, 0).await?;
        keep.ceiling_queued().store(true, Relaxed);
    }
    Ok(())
}

/// Every thread of every tenant has one job of its own, by which it is found.
pub(crate) async fn review_threads(keep: &Backend, job: Job) -> Result<()> {
    let millis = (u128::from_be_bytes(job.subject) >> 64) as u64;
    let ceiling = (millis > 0).then(|| Duration::from_millis(millis));
    let partitions = keep.store().keyspace.partitions();
    let mut lease = Lease::of(keep, &partitions[0], partitions[0].reviews(), &job);
    for partition in partitions {
        for (queue, kind) in
            [(partition.jobs(), PRUNE_JOB), (partition.archive_jobs(), archive::TEND_JOB)]
        {
            let mut from = Some(0);
            while let Some(due) = from {
                let mut found;
                (found, from) = jobs::waiting(keep.store(), partition, &queue, due).await?;
                found.retain(|job| job.kind == kind);
                for some in found.chunks(READS) {
                    let reviews: Vec<_> =
                        some.iter().map(|job| review_job(keep, job, ceiling)).collect();
                    try_join_all(reviews).await?;
                }
                if !lease.hold().await? {
                    return Ok(());
                }
            }
        }
    }
    lease.finish().await
}

async fn review_job(keep: &Backend, job: &Job, ceiling: Option<Duration>) -> Result<()> {
    let id = ThreadId::from_bytes(&job.subject)?;
    let place = Place::new(keep, Scope::housekeeping(&job.tenant), id);
    review(place, ceiling).await?;
    let pinning = async {
        // A cold thread gets its pins when it comes back.
        let is_due = ceiling.is_none() && matches!(peek::peek(place).await?, Peeked::Hot(..));
        if is_due { repin(place).await } else { Ok(()) }
    };
    pinning.await.or_else(|error| match error.code() {
        ErrorCode::NotFound | ErrorCode::Damaged => Ok(()),
        _ => Err(error),
    })
}

pub(super) async fn review(place: Place<'_>, ceiling: Option<Duration>) -> Result<()> {
    for _ in 0..ROUNDS {
        let found = match peek::peek(place).await {
            Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::Damaged) => {
                return Ok(());
            }
            found => found?,
        };
        let (Peeked::Hot(description, _) | Peeked::Cold(archive::Stub { description, .. })) =
            &found;
        let Some(state) = revised(description, ceiling) else { return Ok(()) };
        let call = place.call(&REVIEW);
        let call = match &found {
            Peeked::Cold(stub) => call.args(stub.exchange(&state)?),
            Peeked::Hot(..) => call
                .arg("")
                .arg(Context::class(description.context.user_id.is_some()).to_vec())
                .optional(ceiling.map(|most| most.as_millis())),
        };
        if place.run(&call).await?.word == Word::Ok {
            return Ok(());
        }
    }
    Err(contended())
}

/// The state that a thread should have, if that is not the one that it has.
fn revised(thread: &Description, ceiling: Option<Duration>) -> Option<State> {
    let (mut state, class) =
        (thread.state.clone(), Context::class(thread.context.user_id.is_some()));
    state.names = [state.names.get(..16)?, &class, state.names.get(25..)?].concat().into();
    state.limit(ceiling);
    (state.encode() != thread.state.encode()).then_some(state)
}
