//! Where one thread is, and how scripts about it are called and understood.

use futures_util::FutureExt;

use super::archive::{self, Incarnation};
use super::{ThreadId, runs};
use crate::base::caller::Scope;
use crate::storage::backend::Backend;
use crate::storage::operation::Operation;
use crate::storage::store::{
    Answer, Arguments, Call, Fault, Needs, Partition, Reader, RecordKeys, Recovery, Script, Word,
};
use crate::storage::watch::Watch;
use crate::storage::{index, jobs};
use crate::{Error, ErrorCode, Result};

/// Each round has a winner, so this many writes that read first can race and all apply.
pub(super) const RACES: u64 = 64;
/// How often a thread may change between hot and cold under one call.
pub(super) const ROUNDS: usize = 8;

/// One thread, as one caller may reach it.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub keep: &'a Backend,
    pub scope: Scope<'a>,
    pub id: ThreadId,
}

impl<'a> Place<'a> {
    pub fn new(keep: &'a Backend, scope: Scope<'a>, id: ThreadId) -> Self {
        Self { keep, scope, id }
    }

    pub fn partition(&self) -> &'a Partition {
        self.keep.store().keyspace.partition(self.id.as_bytes())
    }

    pub fn keys(&self) -> RecordKeys {
        self.partition().thread(self.scope.tenant, self.id)
    }

    /// A call with the keys and arguments that `lua/thread.lua` takes.
    pub fn call(&self, script: &'static Script) -> Call {
        let (partition, tenant, keys) = (self.partition(), self.scope.tenant, self.keys());
        let shared = [
            partition.index(tenant),
            partition.jobs(),
            partition.archive_jobs(),
            partition.wakes(),
        ];
        [keys.hash(), keys.turns(), keys.files()]
            .into_iter()
            .chain(shared)
            .fold(script.on(partition).needs(Needs::Thread).about(*self.id.as_bytes()), Call::key)
            .arg([&self.id.as_bytes()[..], tenant.as_str().as_bytes()].concat())
            .arg(index::viewer(self.scope.user))
            .number(self.keep.now().timestamp_micros())
    }

    pub fn watch(&self) -> Watch {
        Watch::new(self.keep, self.partition(), *self.id.as_bytes())
    }

    /// The name of one of the thread's jobs in the archive's queue.
    pub fn job(&self, kind: u8, incarnation: Option<Incarnation>) -> Vec<u8> {
        let subject =
            [&self.id.as_bytes()[..], incarnation.as_ref().map_or(&[], |bytes| &bytes[..])];
        jobs::name(kind, &subject.concat(), self.scope.tenant)
    }

    pub async fn run(&self, call: &Call) -> Result<Answer, Fault> {
        match self.keep.store().run(call).await {
            Err(Fault::Recovering(recovery)) if call.needs == Needs::Thread => {
                let again =
                    |era| async move { self.keep.store().run(&call.clone().vouched(era)).await };
                self.after_fetching(recovery, again).boxed().await
            }
            outcome => outcome,
        }
    }

    /// Gets the thread from object storage while its partition is being restored, and calls `again` with
    /// that recovery's era. Another may begin meanwhile, as when a later witness is seen.
    async fn after_fetching<Again: Future<Output = Result<Answer, Fault>>>(
        &self,
        mut recovery: Recovery,
        again: impl Fn(u64) -> Again,
    ) -> Result<Answer, Fault> {
        for _ in 0..ROUNDS {
            let era = recovery.era;
            let damage = match archive::fetch(*self, recovery).await {
                Err(error) if error.code() != ErrorCode::Damaged => {
                    return Err(Fault::NeedsObjects(error.cause().into()));
                }
                outcome => outcome.err(),
            };
            match (again(era).await, damage) {
                (Err(Fault::Recovering(later)), _) => recovery = later,
                (Ok(answer), Some(error)) if answer.word == Word::Missing => {
                    return Err(Fault::Broken(error.to_string()));
                }
                (outcome, _) => return outcome,
            }
        }
        Err(Fault::Recovering(recovery))
    }

    /// Runs a script once, whatever it answers.
    pub async fn send(&self, call: &Call, operation: &Operation) -> Result<Answer> {
        self.run(call).await.map_err(|fault| operation.failed(fault))
    }

    /// Runs a script that needs the thread hot, its archive not too far behind, and a run that is over ended.
    pub async fn write(&self, call: Call, operation: &Operation) -> Result<Answer> {
        let (call, mut resent) = (call.promised(), false);
        let writing = async {
            for _ in 0..ROUNDS {
                let mut answer = self.send(&call, operation).await?;
                resent |= answer.resent;
                if answer.word == Word::Busy && runs::is_over(self.keep, &mut answer)? {
                    answer.word = Word::Overdue;
                }
                match answer.word {
                    Word::Cold => archive::revive_for(*self, call.script.effect).boxed().await?,
                    Word::Backlog => archive::catch_up(*self).boxed().await?,
                    Word::Overdue => runs::settle(*self, None).await?,
                    _ => return Ok(Answer { resent, ..answer }),
                }
            }
            Err(contended())
        };
        writing.boxed().await.map_err(|error| if resent { operation.unknown() } else { error })
    }

    /// The answer is `cold` if the thread is, and this read does not or cannot bring it back.
    pub async fn read(
        &self,
        reader: &'static Reader,
        renew: bool,
        arguments: &Arguments<'_>,
    ) -> Result<Answer> {
        let answer = self.read_once(reader, renew, arguments).await?;
        if answer.word != Word::Cold || !renew || !self.scope.may_renew {
            return Ok(answer);
        }
        match archive::revive(*self).boxed().await {
            Ok(()) => Ok(self.read_once(reader, renew, arguments).await?),
            // Where Redis refuses writes, the archive can still answer.
            Err(error) if matches!(error.code(), ErrorCode::StoreFull | ErrorCode::Unavailable) => {
                Ok(answer)
            }
            Err(error) => Err(error),
        }
    }

    pub async fn read_once(
        &self,
        reader: &'static Reader,
        renew: bool,
        arguments: &Arguments<'_>,
    ) -> Result<Answer, Fault> {
        let renew = renew && self.scope.may_renew;
        let (store, call) = (self.keep.store(), |script| arguments(self.call(script)));
        match store.read(reader, renew, &call).await {
            Err(Fault::Recovering(recovery)) => {
                let again = |era| async move {
                    store.read(reader, renew, &|script| call(script).vouched(era)).await
                };
                Box::pin(self.after_fetching(recovery, again)).await
            }
            outcome => outcome,
        }
    }
}

/// Passes a script's success on, and turns the refusals that scripts share into errors.
pub(super) fn accepted(answer: Answer) -> Result<Answer> {
    match answer.word {
        Word::Ok | Word::Replayed => Ok(answer),
        Word::Missing => Err(Error::new(
            ErrorCode::NotFound,
            "The conversation was not found or has expired. \
             Start again without the continuation_id.",
        )
        .with_field("continuation_id")),
        Word::Cold | Word::Overdue => Err(contended()),
        Word::Busy => Err(runs::busy()),
        Word::Full => Err(Error::unchanged(
            ErrorCode::StoreFull,
            "This conversation has reached its max_turns, and none of its turns may be dropped.",
            "start a new one, or raise its max_turns. With --objects-url, a thread that has an \
             archive_for has no such limit",
        )),
        Word::Reused => Err(Operation::reused()),
        _ => Err(Error::new(
            ErrorCode::Damaged,
            "Part of this conversation is missing from the store. Delete the thread and start \
             again. If Redis evicted it, set Redis's maxmemory-policy to noeviction.",
        )),
    }
}

pub(super) fn contended() -> Error {
    Error::unchanged(
        ErrorCode::Conflict,
        "The thread kept changing while this call ran.",
        "try again",
    )
}
