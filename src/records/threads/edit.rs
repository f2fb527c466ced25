//! Editing a thread's turns: their metadata, deleting one, and rewinding.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::copies::copies;
use super::place::{Place, RACES, accepted, contended};
use super::remove::{Removal, no_turn};
use super::update::present;
use super::walk::{Kept, Walk, walk};
use super::{ConversationTurn, ThreadContext, ThreadId};
use crate::base::caller::Scope;
use crate::base::json::{self, Object};
use crate::base::{limits, retry};
use crate::storage::backend::Backend;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Script, Word, script};
use crate::{Caller, Error, RawJson, Result};

static PATCH: LazyLock<Script> = script!("patch_turn", Grows, "storage/operation": "replay", "records/threads": "thread" "edited" "patch");

/// Past every turn, and exact as a double.
const FURTHEST_SEQ: u64 = 1 << 49;

/// Changes a turn's metadata.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct UpdateTurn {
    /// The thread.
    pub continuation_id: ThreadId,
    /// The turn.
    pub seq: u64,
    /// Merged into the turn's metadata. A null inside it removes that field, and null itself all of it.
    #[serde(default, deserialize_with = "present")]
    #[schemars(extend("x-clearable" = true))]
    pub metadata: Option<Option<RawJson>>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

impl UpdateTurn {
    /// Merges `metadata` into the turn's.
    pub fn new(continuation_id: ThreadId, seq: u64, metadata: RawJson) -> Self {
        Self {
            continuation_id,
            seq,
            metadata: Some(Some(metadata)),
            user_id: None,
            idempotency_key: None,
        }
    }
}

/// Deletes one turn.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DeleteTurn {
    /// The thread.
    pub continuation_id: ThreadId,
    /// The turn.
    pub seq: u64,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry succeed again.
    pub idempotency_key: Option<String>,
}

impl DeleteTurn {
    /// Deletes this turn.
    pub fn new(continuation_id: ThreadId, seq: u64) -> Self {
        Self { continuation_id, seq, user_id: None, idempotency_key: None }
    }
}

/// The outcome of deleting a turn.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct DeletedTurn {
    /// Always true.
    pub deleted: bool,
    /// The thread's forks, and theirs, that have a copy of the turn.
    pub still_in: Vec<ThreadId>,
}

/// Deletes all turns after one.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct RewindThread {
    /// The thread.
    pub continuation_id: ThreadId,
    /// The last turn to keep; 0 for none.
    pub to_seq: u64,
    /// Rewind only if the thread's last_seq is still this.
    pub expected_seq: Option<u64>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

impl RewindThread {
    /// Keeps the turns up to and including `to_seq`.
    pub fn new(continuation_id: ThreadId, to_seq: u64) -> Self {
        Self { continuation_id, to_seq, expected_seq: None, user_id: None, idempotency_key: None }
    }
}

pub(crate) async fn update_turn(
    keep: &Backend,
    caller: &Caller,
    request: UpdateTurn,
) -> Result<ConversationTurn> {
    let place = Place::new(keep, caller.writing(&request.user_id)?, request.continuation_id);
    let patch = match request.metadata {
        Some(patch) if patch.as_ref().is_none_or(RawJson::is_object) => patch,
        _ => return Err(Error::invalid("metadata", r#"must be an object, such as {"rating":5}"#)),
    };
    limits::check_size("metadata", patch.as_ref().map(RawJson::as_str), limits::NOTE_BYTES)?;
    let fingerprint =
        Fingerprint::of("patch").value("seq", Some(request.seq)).json("metadata", &patch);
    let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
    for round in 0..RACES {
        let mut walk = walk(keep, place.scope, place.id, false).await?;
        let found = walk.at(request.seq.min(FURTHEST_SEQ)).await?.filter(|turn| !turn.is_deleted());
        let (Kept(old), state) = (found.ok_or_else(no_turn)?, &walk.description.state);
        let json = old.json()?;
        let fields = Object::parse(&json).unwrap_or_default();
        let metadata =
            patch.as_ref().map(|patch| json::merge_patch(fields.get("metadata"), patch.raw()));
        let new = old.with_metadata(metadata.as_ref())?;
        if new.length > old.length.max(keep.policy().batch.turn_bytes) {
            return Err(Error::too_large(
                "metadata",
                "would make the turn larger than a turn may be",
            ));
        }
        let call =
            place.call(&PATCH).arg(operation.stamp()).number(state.edits).number(state.removals);
        let call = call.number(new.seq).arg(new.packed()).arg(RawJson::text(&metadata));
        let answer = place.write(call, &operation).await?;
        if answer.word != Word::Stale {
            let is_repeat = answer.word == Word::Replayed && !answer.resent;
            return accepted(answer)
                .and_then(|_| ConversationTurn::read(if is_repeat { &old } else { &new }));
        }
        retry::pause(1, round).await;
    }
    Err(contended())
}

pub(crate) async fn delete_turn(
    keep: &Backend,
    caller: &Caller,
    request: DeleteTurn,
) -> Result<DeletedTurn> {
    let (scope, seq) = (caller.writing(&request.user_id)?, request.seq.min(FURTHEST_SEQ));
    let fingerprint = Fingerprint::of("remove").value("seq", Some(seq));
    let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
    let still_in = copies(walk(keep, scope, request.continuation_id, false).await?, seq).await?;
    remove(keep, scope, request.continuation_id, Removal::Turn(seq), &operation).await?;
    Ok(DeletedTurn { deleted: true, still_in })
}

pub(crate) async fn rewind_thread(
    keep: &Backend,
    caller: &Caller,
    request: RewindThread,
) -> Result<ThreadContext> {
    let RewindThread { continuation_id, to_seq, expected_seq, .. } = request;
    let fingerprint =
        Fingerprint::of("rewind").value("to_seq", Some(to_seq)).value("expected_seq", expected_seq);
    let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
    remove(
        keep,
        caller.writing(&request.user_id)?,
        continuation_id,
        Removal::After(to_seq, expected_seq),
        &operation,
    )
    .await
}

async fn remove(
    keep: &Backend,
    scope: Scope<'_>,
    id: ThreadId,
    removal: Removal,
    operation: &Operation,
) -> Result<ThreadContext> {
    for round in 0..RACES {
        let walk: Walk<'_> = walk(keep, scope, id, false).await?;
        let last = walk.description.state.last;
        if matches!(removal, Removal::After(seq, _) if seq > last) {
            return Err(Error::invalid(
                "to_seq",
                format!("is past the last turn, which is {last}"),
            ));
        }
        if let Some(thread) = walk.remove(removal, operation).await? {
            return Ok(thread);
        }
        retry::pause(1, round).await;
    }
    Err(contended())
}
