//! Starting a thread, or finding the one that a key already names.

use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::batch::{self, Batch, Given};
use super::context::{Context, Description};
use super::place::{Place, accepted};
use super::state::State;
use super::{Dialect, ThreadContext, ThreadId};
use crate::caller::Scope;
use crate::index::Claim;
use crate::operation::{Fingerprint, Operation};
use crate::quota::Records;
use crate::store::{Reader, Script, reader, script};
use crate::{Caller, Error, ErrorCode, RawJson, Result, Threadkeep, cpu, limits, time};

static CREATE: LazyLock<Script> =
    script!("create", Grows, index: "holder", threads: "thread" "push" "create");
static ADOPT: Reader = reader!("adopt", threads: "thread" "adopt");

/// How often a claim may change hands before a create gives up.
const ROUNDS: usize = 8;

/// Starts a thread.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CreateThread {
    /// The tool that starts the thread.
    pub tool_name: Option<String>,
    /// A short title.
    pub title: Option<String>,
    /// What the thread starts from. It is stored, and is no part of the history.
    #[schemars(extend("x-also" = "any"))]
    pub initial_context: Option<RawJson>,
    /// Your own data about the thread.
    pub metadata: Option<RawJson>,
    /// Your own name for the conversation. While it lives, the same key returns the same thread
    /// and adds no turns.
    pub key: Option<String>,
    /// The project to list it under.
    pub project_id: Option<String>,
    /// The session to list it under.
    pub session_id: Option<String>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A thread that this one follows. No turns are copied.
    pub parent_thread_id: Option<ThreadId>,
    /// How long it lives after its last use, such as 90m or 30d.
    #[serde(deserialize_with = "time::read_duration")]
    #[schemars(with = "Option<String>", extend("x-also" = "number"))]
    pub ttl: Option<Duration>,
    /// How many turns it keeps before the oldest goes.
    pub max_turns: Option<u32>,
    /// The first turns, as add_turn takes them.
    pub turns: Vec<RawJson>,
    /// The turns' format. It is detected if omitted.
    pub dialect: Option<Dialect>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

/// A thread that was started, or found by its key.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct CreatedThread {
    /// The thread.
    #[serde(flatten)]
    pub thread: ThreadContext,
    /// False if the key already named a thread, to which no turns were added.
    pub created: bool,
}

impl Threadkeep {
    /// Starts a thread. Of calls that race with one `key`, one makes the thread and all get it.
    pub async fn create_thread(
        &self,
        caller: &Caller,
        request: CreateThread,
    ) -> Result<CreatedThread> {
        let scope = caller.writing(&request.user_id)?;
        let policy = self.policy();
        let state = State {
            first: 1,
            revision: 1,
            cap: match request.max_turns {
                Some(cap) => limits::check_count("max_turns", cap, limits::MAX_TURNS)?.into(),
                None => policy.max_turns.into(),
            },
            ttl_millis: time::ttl_millis("ttl", request.ttl.unwrap_or(policy.thread_ttl))?,
            ..State::default()
        };
        let now = self.now().timestamp_millis();
        let context = Context {
            created_millis: now,
            tool_name: request.tool_name,
            title: request.title,
            key: request.key,
            initial_context: request.initial_context,
            metadata: request.metadata,
            parent_thread_id: request.parent_thread_id,
            project_id: request.project_id.or_else(|| caller.project().map(str::to_owned)),
            session_id: request.session_id,
            user_id: scope.user.map(str::to_owned),
        };
        context.check()?;
        let fingerprint = fingerprint(&context)
            .value("ttl", request.ttl.map(|ttl| ttl.as_millis()))
            .value("max_turns", request.max_turns);
        let (turns, dialect) = (request.turns, request.dialect);
        let (batch, fingerprint) = cpu::run(batch::size(&turns), move || {
            let batch = Batch::new(&turns, Given::InTurns, dialect, now, policy.batch)?;
            Ok((batch, fingerprint.json("turns", &turns)))
        })
        .await?;

        let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
        let mut creation = Creation::new(self, scope, context.key.as_deref(), operation);
        let draft = Draft::new(state, context, batch)?;
        // A key usually names a thread already, and a full Redis can still say which.
        if creation.claim.is_key
            && let Some(existing) = creation.find().await?
        {
            return Ok(existing);
        }
        let room = match self.room(scope.tenant, Records::Threads).await? {
            Ok(room) => room,
            Err(used_up) => return creation.find().await?.ok_or(used_up),
        };
        let made = creation.publish(creation.draw(), draft).await?.ok_or_else(contended)?;
        room.settle(made.created);
        Ok(made)
    }
}

fn fingerprint(context: &Context) -> Fingerprint {
    Fingerprint::of("create")
        .text("tool_name", context.tool_name.as_ref())
        .text("title", context.title.as_ref())
        .text("key", context.key.as_ref())
        .json("initial_context", &context.initial_context)
        .json("metadata", &context.metadata)
        .value("parent_thread_id", context.parent_thread_id)
        .text("project_id", context.project_id.as_ref())
        .text("session_id", context.session_id.as_ref())
}

pub(super) fn contended() -> Error {
    let message = "The thread kept changing while this call ran. Nothing was changed; try again.";
    Error::new(ErrorCode::Conflict, message)
}

/// Everything that a new thread starts with.
pub(super) struct Draft {
    state: State,
    context: Context,
    packed: Bytes,
    batch: Batch,
    /// A fork's summary, leading turn and question, as stored. Each may be empty.
    pub inherited: [Bytes; 3],
}

impl Draft {
    pub fn new(state: State, context: Context, batch: Batch) -> Result<Self> {
        Ok(Self {
            state,
            packed: context.encode()?.into(),
            context,
            batch,
            inherited: Default::default(),
        })
    }
}

/// One write that makes a thread, and the claim that lets it do so only once.
pub(super) struct Creation<'a> {
    keep: &'a Threadkeep,
    scope: Scope<'a>,
    operation: Operation,
    claim: Claim,
    /// A holder of the claim that has been seen to be gone.
    gone: Bytes,
}

impl<'a> Creation<'a> {
    pub fn new(
        keep: &'a Threadkeep,
        scope: Scope<'a>,
        key: Option<&str>,
        operation: Operation,
    ) -> Self {
        Self {
            keep,
            scope,
            claim: Claim::new("thread", scope.user, key, &operation),
            operation,
            gone: Bytes::new(),
        }
    }

    /// A random id in the claim's partition, so that one script can write both. An id derived
    /// from the key would bring a stale handle back to life.
    pub fn draw(&self) -> ThreadId {
        let keyspace = &self.keep.store().keyspace;
        let wanted = keyspace.partition(&self.claim.hash);
        loop {
            let id = ThreadId::random();
            if keyspace.partition(id.as_bytes()) == wanted {
                return id;
            }
        }
    }

    /// The thread that already holds the claim, if any.
    pub async fn find(&mut self) -> Result<Option<CreatedThread>> {
        let store = self.keep.store();
        let partition = store.keyspace.partition(&self.claim.hash);
        match self.claim.holder(store, partition, self.scope.tenant).await? {
            Some(holder) => self.adopt(holder).await,
            None => Ok(None),
        }
    }

    async fn adopt(&mut self, holder: Bytes) -> Result<Option<CreatedThread>> {
        let place = Place::new(self.keep, self.scope, ThreadId::from_bytes(&holder)?);
        let is_key = self.claim.is_key;
        let arguments =
            |call: crate::store::Call| call.arg(self.operation.stamp()).flag(is_key).promised();
        let answer = place.try_read(&ADOPT, is_key, arguments).await;
        // The thread may be this very write's, made by an attempt that no replica confirmed.
        let answer = answer.map_err(|fault| self.operation.failed(fault))?;
        if answer.word == "missing" {
            self.gone = holder;
            return Ok(None);
        }
        if answer.word == "damaged" {
            let message = format!(
                "Part of the conversation {} is missing from the store. Delete it and try again.",
                place.id
            );
            return Err(Error::new(ErrorCode::Damaged, message));
        }
        let mut answer = accepted(answer)?;
        Ok(Some(CreatedThread {
            thread: Description::read(place.id, &mut answer.values)?.into(),
            created: answer.word == "replayed",
        }))
    }

    /// Makes the thread visible, or returns the one that took the claim first. `None` if it could
    /// do neither: the claim kept changing hands, or a fork's staged turns are gone.
    pub async fn publish(
        &mut self,
        id: ThreadId,
        mut draft: Draft,
    ) -> Result<Option<CreatedThread>> {
        draft.state.names =
            self.claim.names([vec![Context::everything()], draft.context.facets()].concat());
        let owner = Scope { user: draft.context.user_id.as_deref(), ..self.scope };
        let place = Place::new(self.keep, owner, id);
        for _ in 0..ROUNDS {
            let call = place
                .call_with_jobs(&CREATE)
                .arg(self.operation.stamp())
                .arg(self.gone.clone())
                .arg(place.job())
                .arg(draft.state.encode())
                .arg(draft.packed.clone())
                .args(draft.inherited.clone());
            let mut answer = place.write(draft.batch.add_to(call), &self.operation).await?;
            let holder = match answer.word.as_str() {
                "held" => answer.values.bytes()?,
                "lost" => return Ok(None),
                _ => {
                    let thread = Description::read(id, &mut accepted(answer)?.values)?.into();
                    return Ok(Some(CreatedThread { thread, created: true }));
                }
            };
            // An earlier attempt of this very call made the thread, so it must not say "nothing
            // was changed", nor make it twice.
            let ours = holder == id.as_bytes()[..];
            match self.adopt(holder).await {
                Ok(None) | Err(_) if ours => return Err(self.operation.unknown()),
                Ok(None) => {}
                outcome => return outcome,
            }
        }
        Ok(None)
    }
}
