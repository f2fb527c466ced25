//! Retiring a memory for one that has been stored in its place.

use std::sync::LazyLock;

use bytes::Bytes;

use super::place::{Place, read_memory};
use super::record::Body;
use super::{Memory, MemoryId};
use crate::base::caller::Scope;
use crate::base::hash::digest;
use crate::storage::backend::Backend;
use crate::storage::index;
use crate::storage::operation::Operation;
use crate::storage::store::{Script, codec, script};
use crate::{Error, ErrorCode, Result};

static REPLACE: LazyLock<Script> =
    script!("replace_memory", Grows, "records/memory": "memory" "replace");

/// What a replaced memory holds in place of its content.
pub(super) fn own_claim(id: MemoryId) -> Bytes {
    Bytes::from_owner(digest::<16>(&[b"replaced", id.as_bytes()]))
}

/// The memory, if this caller may replace it, and nobody is left with neither by an oversight.
pub(super) async fn replaceable(
    keep: &Backend,
    scope: Scope<'_>,
    id: MemoryId,
    shared: Option<bool>,
) -> Result<Memory> {
    let memory =
        read_memory(keep, scope, id).await.map_err(|error| error.with_field("replaces"))?.memory;
    if scope.user.is_some() && scope.user != memory.user_id.as_deref() {
        return Err(Error::about(ErrorCode::Forbidden, "replaces", "is another's shared memory"));
    } else if memory.shared && shared.is_none() {
        return Err(Error::invalid(
            "shared",
            "is needed to replace a shared memory; give true or false",
        ));
    } else if scope.user != memory.user_id.as_deref() && shared != Some(true) {
        return Err(Error::invalid("user_id", "is needed to replace a user's memory"));
    }
    Ok(memory)
}

/// One that has gone meanwhile needs no replacing.
pub(super) async fn replace(
    keep: &Backend,
    scope: Scope<'_>,
    old: Memory,
    by: MemoryId,
    operation: &Operation,
) -> Result<()> {
    let Memory { memory_id: id, content, memory_type, origin, created_at, .. } = old;
    let place = Place { keep, scope, id, project: index::hash(&old.project_id) };
    let created_millis = created_at.timestamp_millis();
    let body = Body { content, memory_type, origin, created_millis, replaced_by: Some(by) };
    let call = place.call(&REPLACE).arg(own_claim(id)).arg(codec::pack_json(&body));
    place.write(call, operation).await.map(drop)
}
