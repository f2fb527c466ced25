//! Reading a run, and the three ways in which it ends.

use std::sync::LazyLock;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::{RunId, RunRecord, RunStatus};
use super::{APPEND, Wanted, look, no_run};
use crate::base::caller::Scope;
use crate::base::json::Object;
use crate::base::{cpu, limits};
use crate::records::threads::append::{Appending, prepare};
use crate::records::threads::batch::{Batch, Given};
use crate::records::threads::place::{Place, RACES, accepted, contended};
use crate::records::threads::{AddedTurns, Dialect, ThreadId};
use crate::storage::backend::Backend;
use crate::storage::jobs::Job;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Script, Word, script};
use crate::{Caller, ErrorCode, RawJson, Result};

static SEAL: LazyLock<Script> = script!("seal_run", Maintains, "storage/leases": "lease", "records/threads": "thread" "runs" "seal");
/// A full Redis must not leave a thread held.
static CLOSE: LazyLock<Script> = script!("close_run", Maintains, "storage/operation": "replay", "storage/leases": "lease", "records/threads": "thread" "push" "read" "runs" "run_append");
static TEND: LazyLock<Script> = script!("tend_runs", Maintains, "storage/leases": "lease", "records/threads": "thread" "runs" "tend_runs");

/// The job's kind in the queue.
pub(crate) const RUN_JOB: u8 = b'l';

/// Ends a run with its answer.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FinishRun {
    /// The thread.
    pub continuation_id: ThreadId,
    /// The run.
    pub run_id: RunId,
    /// The answer. If omitted, the chunks' text becomes one assistant turn.
    #[serde(default)]
    pub turns: Vec<RawJson>,
    /// The turns' format. It is detected if omitted.
    pub dialect: Option<Dialect>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

impl FinishRun {
    /// With no turns, the chunks' text is the answer.
    pub fn new(
        continuation_id: ThreadId,
        run_id: RunId,
        turns: impl IntoIterator<Item = RawJson>,
    ) -> Self {
        let turns = turns.into_iter().collect();
        Self { continuation_id, run_id, turns, dialect: None, user_id: None, idempotency_key: None }
    }
}

/// Names a run, to read it or to cancel it.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct OneRun {
    /// The thread.
    pub continuation_id: ThreadId,
    /// The run.
    pub run_id: RunId,
    /// The user to act for.
    pub user_id: Option<String>,
}

impl OneRun {
    /// This run of this thread.
    pub fn new(continuation_id: ThreadId, run_id: RunId) -> Self {
        Self { continuation_id, run_id, user_id: None }
    }
}

/// One answer, in progress or lately ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Run {
    /// Its id.
    pub run_id: RunId,
    /// How it stands.
    pub status: RunStatus,
    /// How many chunks it has.
    pub offset: u64,
    /// Their `text` fields, joined.
    pub text: String,
    /// Once it has ended: the turn that it answered with, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
}

/// The text of a run's chunks from `offset` up to its count.
async fn text_of(place: Place<'_>, run: &RunRecord, mut offset: u64) -> Result<String> {
    let mut text = String::new();
    while offset < run.count {
        let chunks = look(place, Wanted::Named(run.id, offset), false).await?.chunks;
        offset = chunks.last().ok_or_else(no_run)?.offset + 1;
        let within = chunks.iter().filter(|chunk| chunk.offset < run.count);
        text.extend(within.filter_map(|chunk| Object::of(chunk.json.raw())?.string("text")));
    }
    Ok(text)
}

/// What a run has said since its last stored turn, as one turn or none.
async fn rest_of(place: Place<'_>, run: &RunRecord) -> Result<Batch> {
    let text = text_of(place, run, run.covered).await?;
    let how: &str = run.status.into();
    let is_stopped = matches!(run.status, RunStatus::Cancelled | RunStatus::Lapsed);
    let metadata = is_stopped.then(|| Object::default().with("interrupted", how));
    let turn = Object::default()
        .with("role", "assistant")
        .with("content", &text)
        .with_some("metadata", metadata);
    let turns = Vec::from_iter((!text.is_empty()).then(|| turn.to_json()));
    // The replica that took the chunks may allow larger turns than this one.
    let most = limits::BatchLimits { turn_bytes: usize::MAX, ..place.keep.policy().batch };
    let now = place.keep.now().timestamp_millis();
    cpu::run(text.len(), move || {
        Batch::new(&turns, Given::InTurns, Some(Dialect::OpenaiChat), now, most)
    })
    .await
}

/// Ends the thread's run if it is over, or if it is the one to cancel, and stores its text.
pub(in crate::records::threads) fn settle(
    place: Place<'_>,
    cancelled: Option<RunId>,
) -> BoxFuture<'_, Result<()>> {
    let settling = async move {
        let id = cancelled.map(|id| id.as_bytes().to_vec()).unwrap_or_default();
        let call = place.call(&SEAL).arg(id);
        let answer = place.run(&if cancelled.is_some() { call.promised() } else { call }).await?;
        if matches!(answer.word, Word::Idle | Word::Cold) {
            return Ok(());
        }
        let run = RunRecord::decode(accepted(answer)?.values.bytes()?)?;
        let (batch, operation) = (rest_of(place, &run).await?, Operation::unnamed());
        let appending = Appending::plain(place, &operation, &batch);
        match appending.act(&CLOSE, "close", run.id, None).await? {
            // Someone else has done it.
            answer if answer.word == Word::Stale => Ok(()),
            answer => appending.outcome(answer).await.map(drop),
        }
    };
    // Nobody asked for a lapse, so the call that meets one has changed nothing of its own by it.
    if cancelled.is_some() {
        settling.boxed()
    } else {
        crate::base::effects::aside(settling).boxed()
    }
}

/// A run, after its end has been stored if that was due.
pub(super) async fn settled(place: Place<'_>, run_id: RunId) -> Result<RunRecord> {
    let wanted = Wanted::Named(run_id, u64::from(u32::MAX));
    let mut sight = look(place, wanted, false).await?;
    if sight.current.is_some_and(|run| run.id == run_id && run.is_overdue(place.keep)) {
        settle(place, None).await?;
        sight = look(place, wanted, false).await?;
    }
    sight.wanted.ok_or_else(no_run)
}

async fn read(place: Place<'_>, run_id: RunId) -> Result<Run> {
    let run = settled(place, run_id).await?;
    let seq = Some(run.answer_seq).filter(|seq| *seq > 0 && run.status != RunStatus::Running);
    Ok(Run {
        run_id,
        status: run.status,
        offset: run.count,
        text: text_of(place, &run, 0).await?,
        seq,
    })
}

pub(crate) async fn get_run(keep: &Backend, caller: &Caller, request: OneRun) -> Result<Run> {
    read(
        Place::new(keep, caller.reading(&request.user_id)?, request.continuation_id),
        request.run_id,
    )
    .await
}

pub(crate) async fn cancel_run(keep: &Backend, caller: &Caller, request: OneRun) -> Result<Run> {
    let place = Place::new(keep, caller.writing(&request.user_id)?, request.continuation_id);
    settle(place, Some(request.run_id)).await?;
    read(place, request.run_id).await
}

pub(crate) async fn finish_run(
    keep: &Backend,
    caller: &Caller,
    request: FinishRun,
) -> Result<AddedTurns> {
    let place = Place::new(keep, caller.writing(&request.user_id)?, request.continuation_id);
    let (run_id, is_bare) = (request.run_id, request.turns.is_empty());
    let fingerprint = Fingerprint::of("finish").value("run_id", Some(run_id));
    let (mut batch, fingerprint) =
        prepare(keep, request.turns, Given::InTurns, request.dialect, fingerprint).await?;
    let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
    for _ in 0..RACES {
        let mut count = None;
        if is_bare {
            // For a run that has ended, the script knows whether this is a repeat.
            let run =
                look(place, Wanted::Nothing, false).await?.current.filter(|run| run.id == run_id);
            if let Some(run) = run {
                (batch, count) = (rest_of(place, &run).await?, Some(run.count));
            }
        }
        let appending = Appending::plain(place, &operation, &batch);
        let answer =
            appending.act(&APPEND, "finish", run_id, count.or(is_bare.then_some(0))).await?;
        if answer.word != Word::Stale {
            return Ok(appending.outcome(answer).await?.0);
        }
    }
    Err(contended())
}

pub(crate) async fn tend_runs(keep: &Backend, job: &Job) -> Result<()> {
    let place =
        Place::new(keep, Scope::housekeeping(&job.tenant), ThreadId::from_bytes(&job.subject)?);
    if place.run(&place.call(&TEND)).await?.word != Word::Overdue {
        return Ok(());
    }
    match settle(place, None).await {
        Err(error) if error.code() != ErrorCode::NotFound => Err(error),
        _ => Ok(place.run(&place.call(&TEND)).await.map(drop)?),
    }
}
