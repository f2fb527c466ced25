//! Where memories are, and how scripts about them are called and understood.

use std::sync::LazyLock;

use super::MemoryId;
use super::record::Stored;
use crate::base::caller::Scope;
use crate::base::cpu;
use crate::base::together::try_join_all;
use crate::storage::backend::Backend;
use crate::storage::index::{self, NameHash};
use crate::storage::operation::Operation;
use crate::storage::store::{Answer, Call, Needs, Partition, Script, script};
use crate::{Error, ErrorCode, Result, TenantId};

static FETCH: LazyLock<Script> = script!("get_memories", Reads, "records/memory": "fetch");

/// Memories that one script reads.
pub(super) const BATCH: usize = 250;

/// One memory, as one caller may reach it.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub keep: &'a Backend,
    pub scope: Scope<'a>,
    pub id: MemoryId,
    pub project: NameHash,
}

impl<'a> Place<'a> {
    pub fn partition(&self) -> &'a Partition {
        self.keep.store().keyspace.numbered(self.id.partition())
    }

    /// A call with the keys and arguments that `lua/memory.lua` takes.
    pub fn call(&self, script: &'static Script) -> Call {
        let (partition, tenant) = (self.partition(), self.scope.tenant);
        let (_, token) = uuid::Uuid::new_v4().as_u64_pair();
        script
            .on(partition)
            .needs(Needs::Record)
            .key(partition.memory(tenant, self.id).hash())
            .key(partition.index(tenant))
            .key(partition.jobs())
            .key(partition.changes(tenant, self.project))
            .key(partition.ledger_jobs())
            .arg([self.id.as_bytes(), &self.project, tenant.as_str().as_bytes()].concat())
            .arg(index::viewer(self.scope.user))
            .number(self.keep.now().timestamp_micros())
            .arg(token.to_be_bytes().to_vec())
    }

    pub async fn write(&self, call: Call, operation: &Operation) -> Result<Answer> {
        self.keep.store().run(&call.promised()).await.map_err(|fault| operation.failed(fault))
    }
}

/// Reads memories in the order given, whoever owns them. One that is gone is `not_found`.
pub(crate) async fn read_memories(
    keep: &Backend,
    tenant: &TenantId,
    ids: &[MemoryId],
) -> Result<Vec<Result<Stored>>> {
    let partition = |id: &MemoryId| keep.store().keyspace.numbered(id.partition());
    let read = |ids: Vec<MemoryId>| async move {
        let home = partition(&ids[0]);
        let keys = ids.iter().map(|id| home.memory(tenant, id).hash());
        let call = keys.fold(FETCH.on(home).needs(Needs::Ledger), Call::key);
        let call = if ids.len() == BATCH { call.bulk() } else { call };
        let found = keep.store().run(&call).await?.values.strings()?;
        cpu::run(found.iter().map(|bytes| bytes.len()).sum(), move || {
            let decode = |(id, bytes): (_, bytes::Bytes)| match bytes.is_empty() {
                true => Err(not_found()),
                false => Stored::decode(id, bytes),
            };
            Ok(ids.into_iter().zip(found).map(decode).collect::<Vec<_>>())
        })
        .await
    };
    let runs = ids.chunk_by(|a, b| partition(a) == partition(b));
    let reads: Vec<_> = runs.flat_map(|run| run.chunks(BATCH)).map(Vec::from).map(read).collect();
    Ok(try_join_all(reads).await?.into_iter().flatten().collect())
}

/// Someone else's memory is as missing as one that never was.
pub(crate) async fn read_memory(keep: &Backend, scope: Scope<'_>, id: MemoryId) -> Result<Stored> {
    match read_memories(keep, scope.tenant, &[id]).await?.pop() {
        Some(Ok(found)) if found.memory.is_seen_by(scope) => Ok(found),
        // Whose it was cannot be told.
        Some(Err(error)) if scope.user.is_none() => Err(error),
        _ => Err(not_found()),
    }
}

pub(super) fn not_found() -> Error {
    let message = "The memory was not found or has expired. search_memory finds those that remain.";
    Error::new(ErrorCode::NotFound, message).with_field("memory_id")
}
