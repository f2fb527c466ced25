//! The ends of a memory: deleted, expired, or erased with its user.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::place::{Place, not_found};
use super::shelves::OWN;
use super::{COPIER, MemoryId};
use crate::base::caller::Scope;
use crate::base::together::try_join_all;
use crate::storage::backend::Backend;
use crate::storage::index::{Direction, Fence, NameHash, Range};
use crate::storage::jobs::Job;
use crate::storage::kinds::Records;
use crate::storage::ledger::delete_for_good;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Partition, Script, Word, script};
use crate::{Caller, Deleted, Error, ErrorCode, Result};

static DELETE: LazyLock<Script> =
    script!("delete_memory", Maintains, "records/memory": "memory" "delete");
static PRUNE: LazyLock<Script> =
    script!("prune_memory", Maintains, "records/memory": "memory" "prune");
static ERASE: LazyLock<Script> = script!("erase_memory", Maintains, "storage/index": "fence", "records/memory": "memory" "erase");

/// The kind of the job that follows a memory's deadline. Its subject is the id and the project.
pub(crate) const MEMORY_JOB: u8 = b'm';

/// Deletes a memory.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DeleteMemory {
    /// The memory to delete.
    pub memory_id: MemoryId,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

impl DeleteMemory {
    /// Deletes this memory.
    pub fn new(memory_id: MemoryId) -> Self {
        Self { memory_id, user_id: None, idempotency_key: None }
    }
}

pub(crate) async fn delete_memory(
    keep: &Backend,
    caller: &Caller,
    request: DeleteMemory,
) -> Result<Deleted> {
    let scope = caller.writing(&request.user_id)?;
    let operation = Operation::new(request.idempotency_key.as_deref(), Fingerprint::of("delete"))?;
    let (id, operation) = (request.memory_id, &operation);
    let deletion = forget_memory(keep, scope, id, operation);
    delete_for_good(keep, (&COPIER, scope.tenant, id.as_bytes()), operation, deletion).await
}

async fn forget_memory(
    keep: &Backend,
    scope: Scope<'_>,
    id: MemoryId,
    operation: &Operation,
) -> Result<Deleted> {
    let send = |project| {
        let place = Place { keep, scope, id, project };
        let receipt = place.partition().memory(scope.tenant, place.id).receipt();
        let stamp = if operation.named_by_caller { operation.stamp() } else { Vec::new() };
        let call = place.call(&DELETE).key(receipt).arg(stamp);
        async move { place.write(call, operation).await }
    };
    // The project names one of the script's keys, so the first call only learns it.
    let mut answer = send(NameHash::default()).await?;
    if answer.word == Word::Project {
        answer = send(project_in(&answer.values.bytes()?)?).await?;
        if answer.resent && answer.word == Word::Missing {
            answer.word = Word::Ok;
        }
    }
    match answer.word {
        Word::Ok => {
            keep.census().note_removal(scope.tenant, Records::Memories);
            Ok(Deleted::YES)
        }
        Word::Foreign => {
            let problem = "is shared with you, and only its owner may delete it";
            Err(Error::about(ErrorCode::Forbidden, "memory_id", problem))
        }
        _ => Err(not_found()),
    }
}

pub(crate) async fn prune_memory(keep: &Backend, job: &Job) -> Result<()> {
    let (id, project) = (MemoryId::from_bytes(&job.subject)?, project_in(&job.subject[8..])?);
    let place = Place { keep, scope: Scope::housekeeping(&job.tenant), id, project };
    Ok(keep.store().run(&place.call(&PRUNE)).await.map(drop)?)
}

/// Removes some of a user's memories. For each, it says whether it was still there, or `None` if
/// the erasure has been finished by someone else.
pub(crate) async fn erase_memories(
    keep: &Backend,
    fence: Fence<'_>,
    partition: &Partition,
) -> Result<Vec<Option<bool>>> {
    let shelf = [&[OWN][..], &fence.user].concat();
    let range = Range::new(keep.store(), partition, fence.tenant);
    let erase = |rest: bytes::Bytes| {
        let entry = [&shelf[..], &rest].concat();
        async move {
            let id = MemoryId::from_bytes(rest.get(16..).unwrap_or_default())?;
            let scope = Scope::housekeeping(fence.tenant);
            let place = Place { keep, scope, id, project: project_in(&rest)? };
            let call = place.call(&ERASE).key(fence.key(partition)).arg(entry);
            let mut answer = keep.store().run(&call.promised()).await?;
            (answer.word == Word::Ok).then(|| Ok(answer.values.int()? == 1)).transpose()
        }
    };
    try_join_all(range.read(&shelf, None, Direction::Up, 32).await?.into_iter().map(erase)).await
}

pub(super) fn project_in(bytes: &[u8]) -> Result<NameHash> {
    bytes.first_chunk().copied().ok_or_else(|| Error::unreadable("index"))
}
