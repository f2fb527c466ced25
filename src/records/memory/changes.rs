//! What a search index needs of memories: their changes, and a place for their embeddings.

use std::sync::LazyLock;

use bytes::Bytes;

use super::place::Place;
use super::{Memory, MemoryId};
use crate::base::caller::Scope;
use crate::storage::backend::Backend;
use crate::storage::index;
use crate::storage::store::{Needs, Script, Word, script};
use crate::{Result, TenantId};

static CHANGES: LazyLock<Script> = script!("memory_changes", Reads, "records/memory": "changes");
static EMBED: LazyLock<Script> = script!("embed_memory", Grows, "records/memory": "memory" "embed");

pub(crate) struct Changes {
    /// Some of the memories that came, changed or went since the mark. `None` if the log no longer
    /// has the mark, so that any may have.
    pub ids: Option<Vec<MemoryId>>,
    /// From where to ask next.
    pub mark: Bytes,
    /// The end of the log.
    pub newest: Bytes,
}

pub(crate) async fn memory_changes(
    keep: &Backend,
    tenant: &TenantId,
    project: index::NameHash,
    mark: Option<Bytes>,
) -> Result<Changes> {
    let partition = keep.store().keyspace.numbered(project[0]);
    let call = CHANGES.on(partition).needs(Needs::Ledger).key(partition.changes(tenant, project));
    let mut answer = keep.store().run(&call.arg(mark.clone().unwrap_or_default())).await?;
    let newest = answer.values.bytes()?;
    let Some(mark) = mark.filter(|_| answer.word == Word::Ok) else {
        return Ok(Changes { ids: None, mark: newest.clone(), newest });
    };
    let entries = answer.values.strings()?;
    let ids = entries.iter().map(|entry| MemoryId::from_bytes(entry.get(17..).unwrap_or_default()));
    let mark = entries.last().cloned().unwrap_or(mark);
    Ok(Changes { ids: Some(ids.collect::<Result<_>>()?), mark, newest })
}

pub(crate) async fn keep_memory_embedding(
    keep: &Backend,
    tenant: &TenantId,
    memory: &Memory,
    embedding: Vec<u8>,
) -> Result<()> {
    let (id, project) = (memory.memory_id, index::hash(&memory.project_id));
    let place = Place { keep, scope: Scope::housekeeping(tenant), id, project };
    Ok(keep.store().run(&place.call(&EMBED).arg(embedding).unpromised()).await.map(drop)?)
}
