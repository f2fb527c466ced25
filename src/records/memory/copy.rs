//! A memory's way into the ledger, and back.

use std::sync::LazyLock;

use bytes::Bytes;
use futures_util::FutureExt;

use super::MemoryId;
use super::delete::project_in;
use super::place::Place;
use crate::base::caller::Scope;
use crate::storage::backend::Backend;
use crate::storage::hints::Text;
use crate::storage::index::NameHash;
use crate::storage::kinds::Records;
use crate::storage::ledger::{Copier, Id};
use crate::storage::store::{Call, Script, Word, script};
use crate::{Result, TenantId};

static COPY: LazyLock<Script> = script!("copy_memory", Maintains, "storage/store": "advance", "records/memory": "memory" "copy");
static PUT_BACK: LazyLock<Script> = script!("put_memory_back", Grows, "storage/index": "holder", "storage/ledger": "image", "records/memory": "memory" "put_back");

/// Where `lua/memory.lua` has the project's hash in a row.
const PROJECT_AT: usize = 35;

pub(crate) static COPIER: Copier = Copier {
    records: Records::Memories,
    letter: b'm',
    copy: |keep, tenant, id| call(keep, tenant, id, NameHash::default(), &COPY),
    put_back: |keep, tenant, id, arguments| put_back(keep, tenant, id, arguments).boxed(),
};

fn call(
    keep: &Backend,
    tenant: &TenantId,
    id: Id,
    project: NameHash,
    script: &'static Script,
) -> Result<Call> {
    let (scope, id) = (Scope::housekeeping(tenant), MemoryId::from_bytes(&id)?);
    Ok(Place { keep, scope, id, project }.call(script).unpromised())
}

async fn put_back(
    keep: &Backend,
    tenant: &TenantId,
    id: Id,
    arguments: Vec<Bytes>,
) -> Result<bool> {
    // A mark names no project, which the first call then learns.
    let mut project =
        project_in(arguments[0].get(PROJECT_AT..).unwrap_or_default()).unwrap_or_default();
    loop {
        let call = call(keep, tenant, id, project, &PUT_BACK)?.args(arguments.clone());
        let mut answer = keep.store().run(&call).await?;
        match answer.word {
            Word::Project => project = project_in(&answer.values.bytes()?)?,
            Word::Ok => {
                keep.hints().note(tenant, Text::Memory, &id);
                return Ok(true);
            }
            _ => return Ok(false),
        }
    }
}
