//! Adds to a session what was not known when it started.

use std::sync::LazyLock;

use super::record::Context;
use super::{Place, Session, accepted};
use crate::base::caller::Scope;
use crate::storage::backend::Backend;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Script, codec, script};
use crate::{Origin, Result};

static FILL: LazyLock<Script> = script!("fill", Grows, "storage/operation": "replay", "records/sessions": "session" "writing" "fill");

/// Sets each that the session lacks. Of two calls that race, the last one counts.
pub(crate) async fn fill_session(
    keep: &Backend,
    scope: Scope<'_>,
    session: &Session,
    model: Option<String>,
    prompt_summary: Option<String>,
) -> Result<()> {
    let (model, prompt_summary) =
        (session.model.clone().or(model), session.prompt_summary.clone().or(prompt_summary));
    if (&model, &prompt_summary) == (&session.model, &session.prompt_summary) {
        return Ok(());
    }
    let Session { origin, agent_type, key, metadata, user_id, repository, .. } = session.clone();
    let origin = Origin { session_id: None, model_id: model, ..origin };
    let context = codec::pack_json(&Context {
        origin,
        agent_type,
        prompt_summary,
        key,
        metadata,
        user_id,
        repository,
    });
    let (place, operation) = (
        Place { keep, scope, id: session.session_id },
        Operation::new(None, Fingerprint::of("fill"))?,
    );
    accepted(place.write(&FILL, &operation, |call| call.arg(context)).await?).map(drop)
}
