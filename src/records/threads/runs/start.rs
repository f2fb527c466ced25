//! Starting a run.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::record::{RunId, RunRecord, RunStatus};
use super::{APPEND, Wanted, busy, look, settle, wait_until};
use crate::base::time;
use crate::records::threads::append::{Appending, prepare, unexpected};
use crate::records::threads::batch::Given;
use crate::records::threads::history::{Plan, Reading};
use crate::records::threads::place::Place;
use crate::records::threads::{Dialect, History, HistoryOptions, ThreadId};
use crate::storage::backend::Backend;
use crate::storage::leases::lease_millis;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::Word;
use crate::{Caller, Error, ErrorCode, RawJson, Result};

/// Starts a run, and adds turns in the same step.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StartRun {
    /// The thread to answer in.
    pub continuation_id: ThreadId,
    /// Turns to add, such as the question.
    #[serde(default)]
    pub turns: Vec<RawJson>,
    /// The turns' format. It is detected if omitted.
    pub dialect: Option<Dialect>,
    /// Also return the history, with these options.
    pub history: Option<HistoryOptions>,
    /// Start only if the thread's last_seq is still this.
    pub expected_seq: Option<u64>,
    /// How long the run lasts after each of its writes: 30s if omitted, 1h at most.
    #[serde(default, deserialize_with = "time::read_duration")]
    #[schemars(with = "Option<String>", extend("x-also" = "number"))]
    pub lease: Option<Duration>,
    /// What to do if another run holds the thread; reject if omitted.
    pub on_busy: Option<OnBusy>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

/// What a start does if another run holds the thread.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OnBusy {
    /// Answer `conflict`.
    #[default]
    Reject,
    /// Wait for its end, for as long as this run's lease.
    Wait,
    /// Cancel it.
    Interrupt,
}

impl StartRun {
    /// Starts a run with these turns.
    pub fn new(continuation_id: ThreadId, turns: impl IntoIterator<Item = RawJson>) -> Self {
        Self {
            continuation_id,
            turns: turns.into_iter().collect(),
            dialect: None,
            history: None,
            expected_seq: None,
            lease: None,
            on_busy: None,
            user_id: None,
            idempotency_key: None,
        }
    }
}

/// A run that has been started.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct StartedRun {
    /// The thread.
    pub continuation_id: ThreadId,
    /// Pass it with each write of the answer.
    pub run_id: RunId,
    /// `running`, unless this is a repeat.
    pub status: RunStatus,
    /// The thread's last turn after the start.
    pub last_seq: u64,
    /// For a repeat, once the run has ended: the turn that it answered with, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<u64>,
    /// The idempotency key had been used: nothing was started, and this is that run.
    pub replayed: bool,
    /// The history, if it was asked for. If it is missing, reading it says why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<History>,
}

pub(crate) async fn start_run(
    keep: &Backend,
    caller: &Caller,
    request: StartRun,
) -> Result<StartedRun> {
    let place = Place::new(keep, caller.writing(&request.user_id)?, request.continuation_id);
    let lease_millis = lease_millis(request.lease)?;
    let plan = request.history.map(|options| Plan::new(options, None, "history.max_tokens"));
    let (expected_seq, plan) = (request.expected_seq, plan.transpose()?);
    let fingerprint = Fingerprint::of("start").value("expected_seq", expected_seq);
    let (batch, fingerprint) =
        prepare(keep, request.turns, Given::InTurns, request.dialect, fingerprint).await?;
    let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
    let reading = plan.map(|plan| Reading::new(place, plan));
    let mut appending = Appending {
        place,
        operation: &operation,
        batch: &batch,
        expected_seq,
        reading: reading.as_ref(),
    };

    let (run_id, deadline) = (RunId::draw(), Instant::now() + Duration::from_millis(lease_millis));
    loop {
        let answer = appending.act(&APPEND, "start", run_id, Some(lease_millis)).await?;
        if answer.word == Word::Gone {
            let problem = "has started a run before, which has ended and is no longer kept";
            return Err(Error::about(ErrorCode::Conflict, "idempotency_key", problem));
        }
        if answer.word != Word::Busy {
            let (added, mut values) = appending.outcome(answer).await?;
            let mut run = RunRecord::decode(values.bytes()?)?;
            if added.replayed {
                run = super::end::settled(place, run.id).await?;
            }
            return Ok(StartedRun {
                continuation_id: place.id,
                run_id: run.id,
                status: run.status,
                last_seq: added.last_seq,
                seq: Some(run.answer_seq)
                    .filter(|seq| *seq > 0 && run.status != RunStatus::Running),
                replayed: added.replayed,
                history: added.history,
            });
        }
        match request.on_busy.unwrap_or_default() {
            _ if Instant::now() >= deadline => return Err(busy()),
            OnBusy::Reject => return Err(busy()),
            OnBusy::Wait => {
                let is_free = wait_until(place, deadline, |sight| sight.current.is_none()).await?;
                if !is_free && keep.store().wakes.is_closed() {
                    return Err(Error::unchanged(
                        ErrorCode::Unavailable,
                        "This replica is stopping.",
                        "try again",
                    ));
                }
            }
            OnBusy::Interrupt => {
                let sight = look(place, Wanted::Nothing, false).await?;
                let Some(other) = sight.current else { continue };
                if appending.expected_seq.is_some_and(|seq| seq != sight.state.last) {
                    return Err(unexpected(sight.state.last));
                }
                settle(place, Some(other.id)).await?;
                // The caller cannot have seen the turn that its own interrupt has left.
                let other = super::end::settled(place, other.id).await?;
                if other.answer_seq == sight.state.last + 1 && other.status == RunStatus::Cancelled
                {
                    appending.expected_seq = appending.expected_seq.map(|seq| seq + 1);
                }
            }
        }
    }
}
