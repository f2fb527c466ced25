//! Deleting an artifact.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::artifact::absent;
use super::location;
use crate::operation::{Fingerprint, Operation};
use crate::records::Records;
use crate::sessions::{Place, SessionId, accepted};
use crate::store::{Call, Script, script};
use crate::{Caller, Deleted, Result, Threadkeep};

static DELETE: LazyLock<Script> = script!(
    "delete_artifact", Maintains,
    operation: "replay", sessions: "session" "writing" "versions", workspace: "artifact" "delete"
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

impl Threadkeep {
    /// Deletes an artifact's name at once. A job removes its object about 10 seconds later.
    pub async fn delete_artifact(
        &self,
        caller: &Caller,
        request: DeleteArtifact,
    ) -> Result<Deleted> {
        let place =
            Place { keep: self, scope: caller.writing(&request.user_id)?, id: request.session_id };
        location::check_name(&request.name)?;
        self.objects().await?;
        let fingerprint = Fingerprint::of("delete_artifact")
            .text("name", Some(&request.name))
            .value("expected_version", request.expected_version);
        let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
        let arguments = |call: Call| call.arg(request.name).optional(request.expected_version);
        let deletion = async {
            let answer = place.write(&DELETE, &operation, arguments).await?;
            if answer.word == "absent" {
                Err(absent())
            } else {
                accepted(answer).map(|_| Deleted::YES)
            }
        };
        let session = (Records::Sessions, place.scope.tenant, place.id.as_bytes());
        self.delete_for_good(session, &operation, deletion).await
    }
}
