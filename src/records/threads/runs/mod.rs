//! Runs: one answer in progress, which holds its thread by a lease.
//!
//! A run ends once: by its writer, by a cancel, or when its lease lapses. The last two take two steps.
//! A script seals the run against further writes, and then its text is read and stored as a turn.
//! Whoever meets a run between the two, or past its lease, takes them.

mod chunks;
mod end;
mod look;
mod record;
mod start;

use std::sync::LazyLock;

pub(crate) use self::chunks::add_chunks;
pub use self::chunks::{AddChunks, AddedChunks};
pub(super) use self::end::settle;
pub use self::end::{FinishRun, OneRun, Run};
pub(crate) use self::end::{RUN_JOB, cancel_run, finish_run, get_run, tend_runs};
pub(super) use self::look::{Sight, Wanted, look, wait_until};
pub(super) use self::record::RunRecord;
pub use self::record::{RunId, RunStatus};
pub(crate) use self::start::start_run;
pub use self::start::{OnBusy, StartRun, StartedRun};
use super::append::Appending;
use super::history::Reading;
use crate::storage::backend::Backend;
use crate::storage::store::{Answer, Script, Word, script};
use crate::{Error, ErrorCode, Result};

static APPEND: LazyLock<Script> = script!("run_append", Grows, "storage/operation": "replay", "storage/leases": "lease", "records/threads": "thread" "push" "read" "runs" "run_append");

impl Appending<'_> {
    /// Runs `lua/run_append.lua`, which says what the action's number means.
    async fn act(
        self,
        script: &'static Script,
        action: &'static str,
        run_id: RunId,
        number: Option<u64>,
    ) -> Result<Answer> {
        let call = Reading::ask(self.reading, self.call(script));
        let call = call.arg(action).arg(run_id.as_bytes().to_vec()).optional(number);
        as_holder(self.place.write(self.batch.add_to(call), self.operation).await?)
    }

    pub(super) async fn within_run(self, run_id: RunId) -> Result<Answer> {
        self.act(&APPEND, "append", run_id, Some(self.batch.has_answer.into())).await
    }
}

/// Turns the refusals of a write by a run that does not hold its thread into errors.
fn as_holder(mut answer: Answer) -> Result<Answer> {
    match answer.word {
        Word::Absent => Err(no_run()),
        Word::Ended => {
            let status: &str = RunRecord::decode(answer.values.bytes()?)?.status.into();
            let problem =
                format!("is of a run that has ended, with the status {status}; start another");
            Err(Error::about(ErrorCode::Conflict, "run_id", problem))
        }
        _ => Ok(answer),
    }
}

fn no_run() -> Error {
    Error::about(
        ErrorCode::NotFound,
        "run_id",
        "is no run of this thread, or ended over 15 minutes ago",
    )
}

/// For the answer `busy`: whether the run has only to be settled.
pub(super) fn is_over(keep: &Backend, answer: &mut Answer) -> Result<bool> {
    Ok(RunRecord::decode(answer.values.bytes()?)?.is_overdue(keep))
}

pub(super) fn busy() -> Error {
    let advice = "wait for its end or cancel it, or pass its run_id if it is yours";
    Error::unchanged(
        ErrorCode::Conflict,
        "A run holds this thread while an answer is written.",
        advice,
    )
}
