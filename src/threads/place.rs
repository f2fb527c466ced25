//! Where one thread is, and how scripts about it are called and understood.

use super::{PRUNE_JOB, ThreadId};
use crate::caller::Scope;
use crate::operation::Operation;
use crate::store::{Answer, Call, Fault, Partition, Reader, RecordKeys, Script};
use crate::{Error, ErrorCode, Result, Threadkeep, index, jobs};

/// One thread, as one caller may reach it.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub keep: &'a Threadkeep,
    pub scope: Scope<'a>,
    pub id: ThreadId,
}

impl<'a> Place<'a> {
    pub fn new(keep: &'a Threadkeep, scope: Scope<'a>, id: ThreadId) -> Self {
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

    pub async fn write(&self, call: Call, operation: &Operation) -> Result<Answer> {
        self.keep.store().run(&call.promised()).await.map_err(|fault| operation.failed(fault))
    }

    pub async fn read(
        &self,
        reader: &'static Reader,
        renew: bool,
        arguments: impl Fn(Call) -> Call,
    ) -> Result<Answer> {
        Ok(self.try_read(reader, renew, arguments).await?)
    }

    pub async fn try_read(
        &self,
        reader: &'static Reader,
        renew: bool,
        arguments: impl Fn(Call) -> Call,
    ) -> Result<Answer, Fault> {
        let renew = renew && self.scope.may_renew;
        self.keep.store().read(reader, renew, |script| arguments(self.call(script))).await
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
        "reused" => Err(Operation::reused()),
        _ => Err(Error::new(
            ErrorCode::Damaged,
            "Part of this conversation is missing from the store. Delete the thread and start \
             again. If Redis evicted it, set Redis's maxmemory-policy to noeviction.",
        )),
    }
}
