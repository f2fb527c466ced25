//! Starting a session, or finding and reopening the one that a key names.

use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counters::Counters;
use super::record::Context;
use super::strays::Homes;
use super::{Place, Repository, Session, SessionId, accepted};
use crate::base::{limits, time};
use crate::records::model_records::recorded_model;
use crate::storage::backend::Backend;
use crate::storage::index::{Claim, Fence};
use crate::storage::kinds::Records;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Call, Needs, Script, Word, codec, script};
use crate::{Caller, Error, ErrorCode, Origin, RawJson, Result};

static START: LazyLock<Script> = script!("start", Grows, "storage/operation": "replay", "storage/index": "holder", "records/sessions": "session" "writing" "evict" "start");

/// How often an id may be taken, or a claim change hands, before a start gives up.
const ROUNDS: usize = 16;

/// Starts a session.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct StartSession {
    /// The project that it belongs to.
    pub project_id: Option<String>,
    /// The model that works in it.
    pub model: Option<String>,
    /// The kind of agent, such as planner.
    pub agent_type: Option<String>,
    /// The session that starts this one.
    pub parent_session_id: Option<SessionId>,
    /// What it is asked to do.
    pub prompt_summary: Option<String>,
    /// Your own name for it. The same key returns the same session, reopened if it has ended.
    pub key: Option<String>,
    /// How long it stays live after its last use, such as 2h.
    #[serde(deserialize_with = "time::read_duration")]
    #[schemars(with = "Option<String>", extend("x-also" = "number"))]
    pub ttl: Option<Duration>,
    /// Your own data about it.
    pub metadata: Option<RawJson>,
    /// Where it comes from: repo_id, worktree_id, branch, commit, agent_program and the like.
    #[schemars(extend("x-folded" = true))]
    pub origin: Option<Origin>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
    #[serde(skip)]
    pub(crate) repository: Option<Repository>,
}

/// A session that was started, or found by its key.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct StartedSession {
    /// The session.
    #[serde(flatten)]
    pub session: Session,
    /// False if the key already named a session, which keeps what it was first started with.
    pub created: bool,
    /// That session had ended, and is live again with no state and no artifacts.
    pub reopened: bool,
}

impl StartSession {
    fn context(&self, caller: &Caller, user: Option<&str>) -> Result<Context> {
        let named = Origin {
            project_id: self.project_id.clone(),
            model_id: self.model.clone(),
            parent_session_id: self.parent_session_id.map(|id| id.to_string()),
            ..Origin::default()
        };
        let mut origin =
            named.stated(self.origin.clone(), caller)?.completed(Origin::default(), caller)?;
        if origin.session_id.is_some() {
            return Err(Error::invalid(
                "origin.session_id",
                "is chosen by the server; use key to name a session",
            ));
        }
        if let Some(parent) = &mut origin.parent_session_id {
            let id = parent.parse::<SessionId>();
            *parent = id
                .map_err(|_| Error::invalid("parent_session_id", "must be 12 hex digits"))?
                .to_string();
        }
        limits::check_names([("agent_type", &self.agent_type), ("key", &self.key)])?;
        limits::check_size("prompt_summary", self.prompt_summary.as_deref(), limits::NOTE_BYTES)?;
        limits::check_size(
            "metadata",
            self.metadata.as_ref().map(RawJson::as_str),
            limits::NOTE_BYTES,
        )?;
        if self.metadata.as_ref().is_some_and(|metadata| !metadata.is_object()) {
            return Err(Error::invalid("metadata", "must be an object"));
        }
        Ok(Context {
            origin,
            agent_type: self.agent_type.clone(),
            prompt_summary: self.prompt_summary.clone(),
            key: self.key.clone(),
            metadata: self.metadata.clone(),
            user_id: user.map(str::to_owned),
            repository: self.repository.clone(),
        })
    }
}

pub(crate) async fn start_session(
    keep: &Backend,
    caller: &Caller,
    request: StartSession,
) -> Result<StartedSession> {
    let (scope, policy) = (caller.writing(&request.user_id)?, keep.policy());
    let mut context = request.context(caller, scope.user)?;
    let ttl = time::ttl_millis("ttl", request.ttl.unwrap_or(policy.session_ttl))?;
    let named_ttl = request.ttl.map(|_| ttl);
    let fingerprint = Fingerprint::of("start")
        .json("context", [&RawJson::encode(&context)])
        .value("ttl", named_ttl);
    let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
    if let (None, Some(editor)) = (&context.origin.model_id, &context.origin.agent_program) {
        let own = |key: &'_ str| key.strip_prefix(&format!("{editor}:")).unwrap_or(key).to_owned();
        let (owner, conversation) =
            (Fence::around(scope.tenant, scope.user), request.key.as_deref().map(own));
        context.origin.model_id =
            recorded_model(keep, owner, editor, conversation.as_deref()).await?;
    }
    let claim = Claim::new("session", scope.user, request.key.as_deref(), &operation);
    let (ttl_millis, history_millis) = (ttl as i64, policy.session_history.as_millis() as i64);
    let counters = Counters { ttl_millis, history_millis, ..Counters::default() };
    let fresh = [counters.encode(&context.names(claim)), codec::pack_json(&context).into()];

    let (mut holder, mut gone, mut unsure) = (None, Bytes::new(), false);
    let room = keep.room(scope.tenant, Records::Sessions).await?;
    let homes = Homes::of(keep, scope).await?;
    if room.is_err() || homes.are_several() {
        holder = homes.holder(claim).await?;
    }
    for _ in 0..ROUNDS {
        if let (None, Err(used_up)) = (holder, &room) {
            return Err(used_up.clone());
        }
        let place = Place { keep, scope, id: holder.unwrap_or_else(|| SessionId::draw(scope)) };
        let arguments = |call: Call| {
            let call =
                if claim.is_key && holder.is_none() { call.needs(Needs::Ledger) } else { call };
            let call = call.flag(holder.is_none()).arg(gone.clone()).flag(claim.is_key);
            let call = call.number(policy.max_sessions).optional(named_ttl).args(fresh.clone());
            call.optional(context.repository.as_ref().map(|_| policy.max_repo_sessions))
        };
        let mut answer = match place.write(&START, &operation, arguments).await {
            // An earlier attempt of this very call may have made the session.
            Err(_) if unsure => return Err(operation.unknown()),
            outcome => outcome?,
        };
        unsure |= answer.resent;
        match answer.word {
            Word::Held => holder = Some(SessionId::from_bytes(&answer.values.bytes()?)?),
            Word::Missing => (holder, gone) = (None, place.id.as_bytes().to_vec().into()),
            Word::Taken => {}
            _ => {
                let mut values = accepted(answer)?.values;
                let (created, reopened) = (values.int()? == 1, values.int()? == 1);
                room.into_iter().for_each(|room| room.settle(created));
                if homes.are_several() && (created || reopened) {
                    // The session has begun, and the next start makes up for a failure.
                    let _ = homes.trim(policy.max_sessions.into()).boxed().await;
                }
                return Ok(StartedSession {
                    session: Session::read(place.id, &mut values)?,
                    created,
                    reopened,
                });
            }
        }
    }
    Err(Error::unchanged(ErrorCode::Conflict, "The key kept changing hands.", "try again"))
}
