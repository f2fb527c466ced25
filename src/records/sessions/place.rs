//! Where one session is, and how scripts about it are called and understood.

use super::{SessionId, Status};
use crate::base::caller::Scope;
use crate::storage::backend::Backend;
use crate::storage::index;
use crate::storage::operation::Operation;
use crate::storage::store::{Answer, Arguments, Call, Needs, Partition, Reader, Script, Word};
use crate::{Error, ErrorCode, Result};

/// One session, as one caller may reach it.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub keep: &'a Backend,
    pub scope: Scope<'a>,
    pub id: SessionId,
}

impl<'a> Place<'a> {
    pub fn partition(&self) -> &'a Partition {
        self.keep.store().keyspace.numbered(self.id.partition())
    }

    /// A call with the keys and arguments that `lua/session.lua` takes.
    pub fn call(&self, script: &'static Script, operation: Option<&Operation>) -> Call {
        let (partition, tenant) = (self.partition(), self.scope.tenant);
        let keys = partition.session(tenant, self.id);
        let own = [keys.hash(), keys.events(), keys.live(), keys.names()];
        let shared = [
            partition.index(tenant),
            partition.jobs(),
            partition.object_jobs(),
            partition.uploads(tenant),
            partition.ledger_jobs(),
        ];
        own.into_iter()
            .chain(shared)
            .fold(script.on(partition).needs(Needs::Record), Call::key)
            .arg(self.id.as_bytes().to_vec())
            .arg(index::viewer(self.scope.user))
            .number(self.keep.now().timestamp_micros())
            .arg(operation.map(Operation::stamp).unwrap_or_default())
            .arg(tenant.to_string())
    }

    pub async fn write(
        &self,
        script: &'static Script,
        operation: &Operation,
        arguments: impl FnOnce(Call) -> Call,
    ) -> Result<Answer> {
        let call = arguments(self.call(script, Some(operation))).promised();
        self.keep.store().run(&call).await.map_err(|fault| operation.failed(fault))
    }

    /// Runs a reading script, which renews a live session unless told to peek, and accepts its reply.
    pub async fn read(
        &self,
        reader: &'static Reader,
        peek: bool,
        arguments: &Arguments<'_>,
    ) -> Result<Answer> {
        let renew = !peek && self.scope.may_renew;
        accepted(
            self.keep
                .store()
                .read(reader, renew, &|script| arguments(self.call(script, None)))
                .await?,
        )
    }
}

/// Passes a script's success on, and turns the refusals that scripts share into errors.
pub(crate) fn accepted(mut answer: Answer) -> Result<Answer> {
    match answer.word {
        Word::Ok | Word::Replayed => Ok(answer),
        Word::Missing => {
            Err(not_found("The session was not found or has expired. Start a new one."))
        }
        Word::Ended => Err(Status::numbered(answer.values.int()?)?.refusal()),
        Word::Conflict => {
            let problem = match answer.values.count()? {
                0 => "cannot match, since there is no such entry; pass 0 to make it".into(),
                version => {
                    format!("is not the current version, which is {version}; read it and try again")
                }
            };
            Err(Error::about(ErrorCode::Conflict, "expected_version", problem))
        }
        Word::Reused => Err(Operation::reused()),
        _ => Err(Error::new(
            ErrorCode::Damaged,
            "Part of this session is missing from the store. Close it and start a new one. \
             If Redis evicted it, set Redis's maxmemory-policy to noeviction.",
        )),
    }
}

fn not_found(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::NotFound, message).with_field("session_id")
}

impl Status {
    pub(crate) fn check_live(self) -> Result<()> {
        if self == Self::Active { Ok(()) } else { Err(self.refusal()) }
    }

    fn refusal(self) -> Error {
        let how = match self {
            Self::Expired => "has expired",
            Self::Evicted => "was evicted, as its owner's least recently used",
            Self::Failed => "was closed as failed",
            Self::Active | Self::Completed => "was closed as completed",
        };
        not_found(format!(
            "The session {how}, and its state and artifacts are gone. Start a new one."
        ))
    }
}
