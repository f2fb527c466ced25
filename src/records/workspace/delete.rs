//! Deleting an artifact.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::artifact::absent;
use super::location;
use crate::records::sessions::{COPIER, Place, SessionId, accepted};
use crate::storage::backend::Backend;
use crate::storage::ledger::delete_for_good;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Call, Script, Word, script};
use crate::{Caller, Deleted, Result};

static DELETE: LazyLock<Script> = script!(
    "delete_artifact", Maintains,
    "storage/operation": "replay", "records/sessions": "session" "writing" "versions", "records/workspace": "artifact" "delete"
);

/// Deletes an artifact.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DeleteArtifact {
    /// The session.
    pub session_id: SessionId,
    /// The artifact's name.
    pub name: String,
    /// Delete it only if this is still its version.
    pub expected_version: Option<u64>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry succeed again.
    pub idempotency_key: Option<String>,
}

impl DeleteArtifact {
    /// Deletes `name` whatever its version.
    pub fn new(session_id: SessionId, name: impl Into<String>) -> Self {
        Self {
            session_id,
            name: name.into(),
            expected_version: None,
            user_id: None,
            idempotency_key: None,
        }
    }
}

pub(crate) async fn delete_artifact(
    keep: &Backend,
    caller: &Caller,
    request: DeleteArtifact,
) -> Result<Deleted> {
    let place = Place { keep, scope: caller.writing(&request.user_id)?, id: request.session_id };
    location::check_name(&request.name)?;
    keep.objects().await?;
    let fingerprint = Fingerprint::of("delete_artifact")
        .text("name", Some(&request.name))
        .value("expected_version", request.expected_version);
    let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
    let arguments = |call: Call| call.arg(request.name).optional(request.expected_version);
    let deletion = async {
        let answer = place.write(&DELETE, &operation, arguments).await?;
        if answer.word == Word::Absent {
            Err(absent())
        } else {
            accepted(answer).map(|_| Deleted::YES)
        }
    };
    let session = (&COPIER, place.scope.tenant, place.id.as_bytes());
    delete_for_good(keep, session, &operation, deletion).await
}
