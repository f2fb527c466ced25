//! Storing a memory.

use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::OptionFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::place::Place;
use super::record::{Body, pack_tags, tidy_tags, too_many_tags};
use super::replace::{replace, replaceable};
use super::{MemoryId, MemoryType};
use crate::base::caller::Scope;
use crate::base::hash::digest;
use crate::base::{limits, time};
use crate::records::sessions::{NoProject, session_origin};
use crate::storage::backend::Backend;
use crate::storage::hints::Text;
use crate::storage::index;
use crate::storage::kinds::Records;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Script, Word, codec, script};
use crate::{Caller, Error, ErrorCode, Origin, RawJson, Result};

static STORE: LazyLock<Script> =
    script!("store_memory", Grows, "storage/index": "holder", "records/memory": "memory" "store");

/// How often a content may be stored and deleted by others under one call.
const ROUNDS: usize = 16;

/// Stores one observation.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StoreMemory {
    /// One observation, in words that make sense on their own.
    pub content: String,
    /// The project; the session's or the current one if omitted.
    pub project_id: Option<String>,
    /// What kind it is; context if omitted.
    pub memory_type: Option<MemoryType>,
    /// Labels to filter by.
    #[serde(default)]
    pub tags: Vec<String>,
    /// Let every user of the tenant see it.
    pub shared: Option<bool>,
    /// The session that it comes from.
    pub session_id: Option<String>,
    /// Where it comes from, such as file_path, branch or model_id.
    #[schemars(extend("x-folded" = true))]
    pub origin: Option<Origin>,
    /// How long to keep it, such as 30d; for good if omitted.
    #[serde(default, deserialize_with = "time::read_duration")]
    #[schemars(with = "Option<String>", extend("x-also" = "number"))]
    pub ttl: Option<Duration>,
    /// The id of a memory that this one makes obsolete.
    pub replaces: Option<MemoryId>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

impl StoreMemory {
    /// Stores this in the caller's project, for good.
    pub fn new(content: impl Into<String>) -> Self {
        Self {
            content: content.into(),
            project_id: None,
            memory_type: None,
            tags: Vec::new(),
            shared: None,
            session_id: None,
            origin: None,
            ttl: None,
            replaces: None,
            user_id: None,
            idempotency_key: None,
        }
    }
}

/// The outcome of storing a memory.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct StoredMemory {
    /// The memory's id.
    pub memory_id: MemoryId,
    /// The owner had this content in the project already. That memory has gained the tags.
    pub deduplicated: bool,
}

/// What only one memory may hold. Space around the content makes no difference.
pub(super) fn claim(owner: Scope<'_>, project: &str, content: &str) -> Bytes {
    let parts = ["memory", owner.user.unwrap_or_default(), project, content.trim()];
    Bytes::from_owner(digest::<16>(&parts.map(str::as_bytes)))
}

pub(crate) async fn store_memory(
    keep: &Backend,
    caller: &Caller,
    request: StoreMemory,
    no_project: NoProject,
) -> Result<StoredMemory> {
    let StoreMemory { content, project_id, session_id, shared, .. } = request;
    let scope = caller.writing(&request.user_id)?;
    Body::check_content(&content)?;
    let (tags, memory_type) = (tidy_tags(&request.tags)?, request.memory_type.unwrap_or_default());
    let ttl = request.ttl.map(|ttl| time::ttl_millis("ttl", ttl)).transpose()?;
    let stated =
        Origin { project_id, session_id, ..Origin::default() }.stated(request.origin, caller)?;
    let fingerprint = Fingerprint::of("store_memory")
        .text("content", Some(&content))
        .json("about", [&RawJson::encode(&(memory_type, &tags, &stated))])
        .value("shared", shared)
        .value("ttl", ttl)
        .value("replaces", request.replaces);
    let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;

    let replaced = request.replaces.map(|id| replaceable(keep, scope, id, shared).boxed());
    // A repeat is answered even if that memory has gone since.
    let (replaced, missing) = match OptionFuture::from(replaced).await.transpose() {
        Err(error) if error.code() == ErrorCode::NotFound => (None, Some(error)),
        replaced => (replaced?, None),
    };
    let inherited = session_origin(keep, scope, stated.session_id.as_deref()).await?;
    let origin = stated.completed(inherited, caller)?;
    let Some(project) = origin.project_id.clone() else {
        return Err(no_project(keep, scope).await);
    };
    let claim = claim(scope, &project, &content);
    let body = Bytes::from(codec::pack_json(&Body {
        content,
        memory_type,
        origin,
        created_millis: keep.now().timestamp_millis(),
        replaced_by: None,
    }));
    let room = keep.room(scope.tenant, Records::Memories).await?;

    let project = index::hash(&project);
    let write = digest(&[&project, scope.user.unwrap_or_default().as_bytes(), operation.id()]);
    let (mut holder, mut resent) = (None, false);
    for _ in 0..ROUNDS {
        let id = holder.unwrap_or_else(|| MemoryId::draw(project));
        let place = Place { keep, scope, id, project };
        let call = place
            .call(&STORE)
            .key(place.partition().memory_receipt(scope.tenant, write))
            .arg(if operation.named_by_caller { operation.stamp() } else { Vec::new() })
            .arg(claim.clone())
            .flag(holder.is_none() && room.is_ok() && missing.is_none())
            .optional(shared.map(u8::from))
            .arg(pack_tags(&tags))
            .number(limits::TAGS)
            .optional(ttl)
            .arg(body.clone());
        let mut answer = match place.write(call, &operation).await {
            Err(_) if resent => return Err(operation.unknown()),
            outcome => outcome?,
        };
        resent |= answer.resent;
        holder = match answer.word {
            Word::Ok | Word::Replayed if !answer.values.next_is_nil() => {
                let memory_id = MemoryId::from_bytes(&answer.values.bytes()?)?;
                let deduplicated = answer.values.int()? == 1;
                room.into_iter().for_each(|room| room.settle(!deduplicated));
                keep.hints().note(scope.tenant, Text::Memory, memory_id.as_bytes());
                if let Some(old) = replaced.filter(|old| old.memory_id != memory_id) {
                    // The new one is stored, and a repeat does the rest.
                    replace(keep, scope, old, memory_id, &operation)
                        .boxed()
                        .await
                        .map_err(|_| operation.unknown())?;
                }
                return Ok(StoredMemory { memory_id, deduplicated });
            }
            Word::Reused => return Err(Operation::reused()),
            _ if let Some(error) = missing => return Err(error),
            Word::Held => Some(MemoryId::from_bytes(&answer.values.bytes()?)?),
            Word::Crowded => return Err(too_many_tags()),
            _ => room.as_ref().map(|_| None).map_err(Error::clone)?,
        };
    }
    let message = "This content kept being stored and deleted while this call ran; try again.";
    Err(Error::new(ErrorCode::Conflict, message))
}
