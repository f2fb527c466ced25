//! Copying a thread, so that a conversation can branch.
//!
//! A stored turn changes only by being deleted, so a copy that is made page by page is true as long as no page
//! finds that the parent's cap has passed it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::assembly::Assembly;
use super::context::Context;
use super::creation::{Creation, Draft, Published};
use super::get::{self, Purpose, Stored};
use super::place::{Place, contended};
use super::state::State;
use super::{CreatedThread, ThreadId};
use crate::base::limits;
use crate::storage::backend::Backend;
use crate::storage::kinds::Records;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::shared::PAST_EDITED;
use crate::{Caller, Error, Result};

const ROUNDS: usize = 4;

/// Copies a thread into a new one.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ForkThread {
    /// The thread to copy.
    pub continuation_id: ThreadId,
    /// The seq of the last turn to copy. All turns, if omitted.
    pub at_seq: Option<u64>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

impl ForkThread {
    /// Copies all of this thread.
    pub fn new(continuation_id: ThreadId) -> Self {
        Self { continuation_id, at_seq: None, user_id: None, idempotency_key: None }
    }
}

pub(crate) async fn fork_thread(
    keep: &Backend,
    caller: &Caller,
    request: ForkThread,
) -> Result<CreatedThread> {
    let scope = caller.writing(&request.user_id)?;
    let parent = Place::new(keep, scope, request.continuation_id);
    let fingerprint = Fingerprint::of("fork")
        .value("continuation_id", Some(parent.id))
        .value("at_seq", request.at_seq);
    let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
    let mut creation = Creation::new(keep, scope, None, operation);
    // A repeat is answered even if the parent has gone since.
    if request.idempotency_key.is_some()
        && let Some(earlier) = creation.find().await?
    {
        return Ok(earlier);
    }
    let room = keep.room(scope.tenant, Records::Threads).await??;
    for _ in 0..ROUNDS {
        let child = Place::new(keep, scope, creation.draw());
        if let Some(draft) = copy(parent, child, request.at_seq).await?
            && let Published::Thread(created) = creation.publish(child.id, draft).await?
        {
            room.settle(true);
            return Ok(*created);
        }
    }
    Err(contended())
}

/// Stages the turns and returns the rest of the child; `None` if the copy has to start again.
async fn copy(parent: Place<'_>, child: Place<'_>, at_seq: Option<u64>) -> Result<Option<Draft>> {
    let page = |after| get::fetch(parent, after, limits::PAGE_ITEMS, Purpose::Copy);
    let Stored { description, summary, pins, mut turns } = page(0).await?;
    let from = &description.state;
    let end = check_end(at_seq.unwrap_or(from.last), from)?;
    let state = State {
        first: from.oldest(),
        summary: if from.summary <= end { from.summary } else { 0 },
        // The fork may lack an edit that its turns were made under, or have a later one.
        past: if from.summary + from.removals > 0 { PAST_EDITED } else { 0 },
        ..from.of_a_copy()
    };
    let summary = summary.filter(|_| state.summary > 0);
    let mut assembly = Assembly::new(child, state);
    pins.iter().for_each(|pin| assembly.pin(pin));
    while assembly.last() < end {
        turns.retain(|turn| turn.seq <= end);
        if turns.first().is_none_or(|turn| turn.seq != assembly.last() + 1)
            || !assembly.push(turns).await?
        {
            return Ok(None);
        }
        turns = Vec::new();
        if assembly.last() < end {
            crate::base::progress::report(assembly.last(), Some(end), "turns copied");
            turns = page(assembly.last()).await?.turns;
        }
    }
    let born = description.context.created_millis;
    assembly.finish(description.context.of_a_fork(parent, end), summary, born).await
}

impl State {
    /// The policy of a copy, with no turns.
    pub fn of_a_copy(&self) -> Self {
        Self {
            revision: 1,
            cap: self.cap,
            ttl_millis: self.ttl_millis,
            keep_millis: self.keep_of_a_copy(),
            keeping: self.keeping_of_a_copy(),
            unlimited: self.unlimited,
            ..Self::default()
        }
    }
}

impl Context {
    pub fn of_a_fork(self, parent: Place<'_>, at_seq: u64) -> Self {
        Self {
            created_millis: parent.keep.now().timestamp_millis(),
            parent_thread_id: Some(parent.id),
            forked_at_seq: Some(at_seq),
            root: self.root.or(Some(parent.id)),
            key: None,
            source: None,
            ..self
        }
    }
}

fn check_end(end: u64, parent: &State) -> Result<u64> {
    let lowest = if parent.oldest() == 1 { 0 } else { parent.oldest() };
    if (lowest..=parent.last).contains(&end) {
        return Ok(end);
    }
    let problem =
        format!("must be from {lowest} to {}, the turns that the thread holds", parent.last);
    Err(Error::invalid("at_seq", problem))
}
