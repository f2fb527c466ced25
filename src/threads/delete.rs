//! Deleting a thread.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::ThreadId;
use super::archive::Folder;
use super::place::{Place, accepted};
use crate::operation::{Fingerprint, Operation};
use crate::quota::Records;
use crate::store::{Script, script};
use crate::{Caller, Deleted, Result, Threadkeep};

static DELETE: LazyLock<Script> =
    script!("delete", Maintains, operation: "replay", threads: "thread" "forget" "delete");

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

impl Threadkeep {
    /// Deletes a thread, even a damaged one and even on a full Redis. Its forks live on.
    pub async fn delete_thread(&self, caller: &Caller, request: DeleteThread) -> Result<Deleted> {
        let place = Place::new(self, caller.writing(&request.user_id)?, request.continuation_id);
        let operation =
            Operation::new(request.idempotency_key.as_deref(), Fingerprint::of("delete"))?;
        let call = place.call(&DELETE).key(place.keys().receipt());
        let call = call.arg(operation.stamp()).flag(operation.named_by_caller);
        let answer = place.write(call, &operation).await?;
        self.census().note_removal(place.scope.tenant, Records::Threads);
        if !(answer.resent && answer.word == "missing")
            && let Some(incarnation) = accepted(answer)?.values.optional()?
        {
            // Until there is a tombstone, a restore could undo it. Its job writes one too.
            let burying = async {
                Folder::open(place, incarnation.first_chunk().copied()).await?.delete().await
            };
            burying.await.map_err(|_| operation.unknown())?;
        }
        Ok(Deleted::YES)
    }
}
