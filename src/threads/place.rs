//! Where one thread is, and how scripts about it are called and understood.

use std::sync::LazyLock;

use super::{PRUNE_JOB, ThreadId, index};
use crate::caller::Scope;
use crate::operation::Operation;
use crate::store::{Answer, Call, Fault, Partition, Script, ThreadKeys};
use crate::{Error, ErrorCode, Result, Threadkeep, jobs};

/// One thread, as one caller may reach it.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub keep: &'a Threadkeep,
    pub scope: Scope<'a>,
    pub id: ThreadId,
}

/// The same script twice: as it renews a thread, and as it only looks.
pub(super) struct Reader {
    pub renewing: LazyLock<Script>,
    pub peeking: LazyLock<Script>,
}

impl<'a> Place<'a> {
    pub fn new(keep: &'a Threadkeep, scope: Scope<'a>, id: ThreadId) -> Self {
        Self { keep, scope, id }
    }

    pub fn partition(&self) -> &'a Partition {
        self.keep.store().keyspace.partition(self.id.as_bytes())
    }

    pub fn keys(&self) -> ThreadKeys {
        self.partition().thread(self.scope.tenant, self.id)
    }

    /// A call with the keys and arguments that `lua/thread.lua` takes.
    pub fn call(&self, script: &'static Script) -> Call {
        let partition = self.partition();
        let keys = partition.thread(self.scope.tenant, self.id);
        script
            .on(partition)
            .key(keys.hash())
            .key(keys.turns())
            .key(keys.files())
            .key(partition.index(self.scope.tenant))
            .arg(self.id.as_bytes().to_vec())
            .arg(index::viewer(self.scope.user))
            .number(self.keep.now().timestamp_micros())
    }

    /// As `call`, for a script that also keeps the job queue.
    pub fn call_with_jobs(&self, script: &'static Script) -> Call {
        self.call(script).key(self.partition().jobs())
    }

    /// The name of the thread's job in the queue.
    pub fn job(&self) -> Vec<u8> {
        jobs::name(PRUNE_JOB, self.id.as_bytes(), self.scope.tenant)
    }

    pub async fn write(&self, call: &Call, operation: &Operation) -> Result<Answer> {
        self.keep.store().run(call).await.map_err(|fault| operation.failed(fault))
    }

    /// Reads, and renews the thread if asked and possible: where Redis refuses writes, the read
    /// still answers. The script's last argument says whether to renew.
    pub async fn read(
        &self,
        reader: &'static Reader,
        renew: bool,
        arguments: impl Fn(Call) -> Call,
    ) -> Result<Answer> {
        let store = self.keep.store();
        if renew && self.scope.may_renew {
            match store.run(&arguments(self.call(&reader.renewing)).arg("1")).await {
                Err(Fault::ReadOnly(_) | Fault::Full) => {}
                outcome => return Ok(outcome?),
            }
        }
        Ok(store.run(&arguments(self.call(&reader.peeking)).arg("0")).await?)
    }
}

/// Passes a script's success on, and turns the refusals that scripts share into errors.
pub(super) fn accepted(answer: Answer) -> Result<Answer> {
    match answer.word.as_str() {
        "ok" | "replayed" => Ok(answer),
        "missing" => Err(Error::new(
            ErrorCode::NotFound,
            "The conversation was not found or has expired. \
             Start again without the continuation_id.",
        )
        .with_field("continuation_id")),
        "reused" => Err(Error::about(
            ErrorCode::Conflict,
            "idempotency_key",
            "was already used for a different request; use a new key for each write",
        )),
        _ => Err(Error::new(
            ErrorCode::Damaged,
            "Part of this conversation is missing from the store. Delete the thread and start \
             again. If Redis evicted it, set Redis's maxmemory-policy to noeviction.",
        )),
    }
}
