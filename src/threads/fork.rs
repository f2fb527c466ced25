//! Copying a thread, so that a conversation can branch.
//!
//! Turns are copied in batches into the child's keys, which expire soon and cannot be seen until
//! the child's hash is written. A stored turn never changes, so the copy is true as long as no
//! batch finds that the parent's cap has passed it.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::batch::{self, Batch, Preview};
use super::context::Context;
use super::create::{self, Creation, Draft};
use super::get::{self, Purpose, Stored};
use super::history::parse;
use super::place::Place;
use super::record::{self, Kind, Record};
use super::state::State;
use super::{CreatedThread, ThreadId};
use crate::json::Object;
use crate::operation::{Fingerprint, Operation};
use crate::quota::Records;
use crate::store::{Script, script};
use crate::{Caller, Error, Result, Threadkeep, cpu, limits};

static STAGE: LazyLock<Script> = script!("stage", Grows, threads: "stage");

/// How long a half-made fork stays after its last batch.
const STAGED_MILLIS: u64 = 60_000;
const BATCH_TURNS: u32 = 500;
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

impl Threadkeep {
    /// Makes a thread with the parent's turns, under the same `seq`s, and its context but for its
    /// `key`. The two are independent from then on.
    pub async fn fork_thread(&self, caller: &Caller, request: ForkThread) -> Result<CreatedThread> {
        let scope = caller.writing(&request.user_id)?;
        let parent = Place::new(self, scope, request.continuation_id);
        let fingerprint = Fingerprint::of("fork")
            .value("continuation_id", Some(parent.id))
            .value("at_seq", request.at_seq);
        let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
        let mut creation = Creation::new(self, scope, None, operation);
        // A repeat is answered even if the parent has gone since.
        if request.idempotency_key.is_some()
            && let Some(earlier) = creation.find().await?
        {
            return Ok(earlier);
        }
        let room = self.room(scope.tenant, Records::Threads).await??;
        for _ in 0..ROUNDS {
            let child = Place::new(self, scope, creation.draw());
            if let Some(draft) = copy(parent, child, request.at_seq).await?
                && let Some(created) = creation.publish(child.id, draft).await?
            {
                room.settle(true);
                return Ok(created);
            }
        }
        Err(create::contended())
    }
}

/// Stages the turns and returns the rest of the child; `None` if the copy has to start again.
async fn copy(parent: Place<'_>, child: Place<'_>, at_seq: Option<u64>) -> Result<Option<Draft>> {
    let Stored { description, summary, pins, mut turns } =
        get::fetch(parent, 0, BATCH_TURNS, Purpose::Copy).await?;
    let from = &description.state;
    let end = check_end(at_seq.unwrap_or(from.last), from)?;
    let mut state = State {
        first: from.first,
        last: from.first - 1,
        revision: 1,
        summary: if from.summary <= end { from.summary } else { 0 },
        cap: from.cap,
        ttl_millis: from.ttl_millis,
        largest: from.largest,
        lead: from.lead && end > 0,
        ..State::default()
    };
    let pin = |kind| pins.iter().find(|pin| pin.is(kind));
    state.human = pin(Kind::Human).map_or(0, |question| question.seq);
    let mut preview = survey(&pins, Preview::default())?.preview;

    while state.last < end {
        turns.retain(|turn| turn.seq <= end);
        if turns.first().map(|turn| turn.seq) != Some(state.last + 1) {
            return Ok(None);
        }
        let records = turns.clone();
        let found =
            cpu::run(record::total_length(&turns), move || survey(&records, preview)).await?;
        preview = found.preview;
        turns.truncate(found.turns);
        if !stage(child, &state, &turns, &found.paths).await? {
            return Ok(None);
        }
        for turn in &turns {
            state.last = turn.seq;
            state.human = if turn.is(Kind::Human) { turn.seq } else { state.human };
            state.reasoned = turn.is(Kind::Reasoning) || turn.follows_reasoning;
        }
        state.files |= !found.paths.is_empty();
        if state.last < end {
            turns = get::fetch(parent, state.last, BATCH_TURNS, Purpose::Copy).await?.turns;
        }
    }

    let stored = |kind| pin(kind).map(|pin| pin.bytes.clone()).unwrap_or_default();
    let summary = summary.filter(|_| state.summary > 0).unwrap_or_default();
    let inherited = [summary, stored(Kind::System), stored(Kind::Human)];
    let context = Context {
        created_millis: parent.keep.now().timestamp_millis(),
        parent_thread_id: Some(parent.id),
        key: None,
        ..description.context
    };
    let mut batch = Batch::default();
    batch.preview = preview;
    let mut draft = Draft::new(state, context, batch)?;
    draft.inherited = inherited;
    Ok(Some(draft))
}

fn check_end(end: u64, parent: &State) -> Result<u64> {
    let lowest = if parent.first == 1 { 0 } else { parent.first };
    if (lowest..=parent.last).contains(&end) {
        return Ok(end);
    }
    let problem =
        format!("must be from {lowest} to {}, the turns that the thread holds", parent.last);
    Err(Error::invalid("at_seq", problem))
}

/// What the child needs to know of as many turns as one script may take.
struct Survey {
    turns: usize,
    paths: Vec<(u64, String)>,
    preview: Preview,
}

fn survey(records: &[Record], preview: Preview) -> Result<Survey> {
    let mut found = Survey { turns: 0, paths: Vec::new(), preview };
    for record in records {
        let json = record.json()?;
        let fields = Object::parse(&json).map_err(|_| Error::unreadable("turn"))?;
        found.paths.extend(batch::ranked_paths(&fields, record.seq));
        found
            .preview
            .consider(&parse::messages(&fields, record.header.dialect).unwrap_or_default());
        found.turns += 1;
        if found.paths.len() >= limits::FILES {
            break;
        }
    }
    Ok(found)
}

/// False if the batches before this one have expired.
async fn stage(
    child: Place<'_>,
    state: &State,
    turns: &[Record],
    paths: &[(u64, String)],
) -> Result<bool> {
    let keys = child.keys();
    let call = STAGE
        .on(child.partition())
        .key(keys.turns())
        .key(keys.files())
        .number(STAGED_MILLIS.min(state.ttl_millis))
        .number(state.last + 1 - state.first)
        .number(turns.len())
        .args(turns.iter().map(|turn| turn.bytes.clone()))
        .args(batch::path_arguments(paths));
    // However this ends, nothing that a caller can see has changed.
    Ok(child.keep.store().run(&call.bulk()).await?.word == "ok")
}
