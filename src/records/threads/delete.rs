//! Deleting a thread.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::ThreadId;
use super::archive::{Folder, Incarnation};
use super::place::{Place, accepted};
use crate::storage::backend::Backend;
use crate::storage::kinds::Records;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Call, Script, Word, script};
use crate::{Caller, Deleted, Result};

static DELETE: LazyLock<Script> = script!("delete", Maintains, "storage/operation": "replay", "records/threads": "thread" "forget" "delete");

/// Deletes a thread and its turns.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DeleteThread {
    /// The thread to delete.
    pub continuation_id: ThreadId,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry succeed again.
    pub idempotency_key: Option<String>,
}

impl DeleteThread {
    /// Deletes this thread.
    pub fn new(continuation_id: ThreadId) -> Self {
        Self { continuation_id, user_id: None, idempotency_key: None }
    }
}

pub(crate) async fn delete_thread(
    keep: &Backend,
    caller: &Caller,
    request: DeleteThread,
) -> Result<Deleted> {
    let place = Place::new(keep, caller.writing(&request.user_id)?, request.continuation_id);
    let operation = Operation::new(request.idempotency_key.as_deref(), Fingerprint::of("delete"))?;
    let deletion = async { Ok((Deleted::YES, place.bury(place.delete(&operation).await?))) };
    keep.store().delete_and_record(place.partition(), deletion, || operation.unknown()).await
}

impl Place<'_> {
    pub fn deletion(&self, operation: &Operation) -> Call {
        let call = self.call(&DELETE).key(self.keys().receipt());
        call.arg(operation.stamp()).flag(operation.named_by_caller)
    }

    /// Returns its incarnation, if it was archived.
    async fn delete(self, operation: &Operation) -> Result<Option<Incarnation>> {
        let answer = self.write(self.deletion(operation), operation).await?;
        self.keep.census().note_removal(self.scope.tenant, Records::Threads);
        if answer.resent && answer.word == Word::Missing {
            return Ok(None);
        }
        Ok(accepted(answer)?.values.optional()?.and_then(|bytes| bytes.first_chunk().copied()))
    }

    /// Until there is a tombstone, a recovery could undo the delete. Its job writes one too.
    async fn bury(self, incarnation: Option<Incarnation>) -> Result<()> {
        match incarnation {
            Some(_) => Folder::open(self, incarnation).await?.delete().await,
            None => Ok(()),
        }
    }
}
