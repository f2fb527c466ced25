//! Adding turns.

use std::sync::LazyLock;

use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::batch::{self, Batch, Given};
use super::history::{Fetched, Plan, Reading};
use super::place::{Place, accepted};
use super::{Dialect, History, HistoryOptions, RunId, ThreadId};
use crate::base::cpu;
use crate::base::json::Object;
use crate::storage::backend::Backend;
use crate::storage::hints::Text;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Answer, Call, Script, Values, Word, script};
use crate::{Caller, Error, ErrorCode, RawJson, Result};

static APPEND: LazyLock<Script> = script!("append", Grows, "storage/operation": "replay", "records/threads": "thread" "push" "append");
/// Redis makes every function of a script anew for each call, so those that read are apart.
static APPEND_AND_READ: LazyLock<Script> = script!("append", Grows, "storage/operation": "replay", "records/threads": "thread" "push" "read" "append");

/// Adds turns to a thread: those in `turns`, or one made of `role`, `content` and the like.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AddTurn {
    /// The thread to continue.
    pub continuation_id: ThreadId,
    /// Who speaks: user, assistant, system, developer or tool.
    role: Option<String>,
    /// What was said.
    #[schemars(with = "Option<String>", extend("x-also" = "array", "x-may-be-empty" = true))]
    content: Option<RawJson>,
    /// The speaker's name.
    name: Option<String>,
    /// Paths of the files that the turn is about.
    files: Option<Vec<String>>,
    /// Paths or URLs of images.
    images: Option<Vec<String>>,
    /// The model that wrote the turn.
    model_name: Option<String>,
    /// That model's provider.
    model_provider: Option<String>,
    /// The tool that the turn came through.
    tool_name: Option<String>,
    /// An assistant's calls, as OpenAI Chat writes them.
    tool_calls: Option<Vec<RawJson>>,
    /// The call that a tool turn answers.
    tool_call_id: Option<String>,
    /// Your own data about the turn.
    metadata: Option<RawJson>,
    /// When it was said, in RFC 3339. Now, if omitted.
    timestamp: Option<String>,
    /// Several turns, in place of the fields above: messages or items of any dialect, as they are.
    #[serde(default)]
    pub turns: Vec<RawJson>,
    /// The turns' format. It is detected if omitted.
    pub dialect: Option<Dialect>,
    /// Append only if the thread's last_seq is still this.
    pub expected_seq: Option<u64>,
    /// The run that holds the thread, if one does.
    pub run_id: Option<RunId>,
    /// Also return the history, with these options.
    pub history: Option<HistoryOptions>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

impl AddTurn {
    /// Adds `turns`, each a message or an item in any [`Dialect`].
    pub fn new(continuation_id: ThreadId, turns: impl IntoIterator<Item = RawJson>) -> Self {
        Self {
            continuation_id,
            role: None,
            content: None,
            name: None,
            files: None,
            images: None,
            model_name: None,
            model_provider: None,
            tool_name: None,
            tool_calls: None,
            tool_call_id: None,
            metadata: None,
            timestamp: None,
            turns: turns.into_iter().collect(),
            dialect: None,
            expected_seq: None,
            run_id: None,
            history: None,
            user_id: None,
            idempotency_key: None,
        }
    }

    /// Adds one turn of text.
    pub fn text(continuation_id: ThreadId, role: &str, content: &str) -> Self {
        let turn = Object::default().with("role", role).with("content", content);
        Self::new(continuation_id, [turn.to_json()])
    }

    fn take_turns(&mut self) -> Result<(Vec<RawJson>, Given)> {
        let mut alone = Object::default()
            .with_some("role", self.role.take())
            .with_json("content", self.content.take())
            .with_some("name", self.name.take())
            .with_some("files", self.files.take())
            .with_some("images", self.images.take())
            .with_some("model_name", self.model_name.take())
            .with_some("model_provider", self.model_provider.take())
            .with_some("tool_name", self.tool_name.take())
            .with_some("tool_calls", self.tool_calls.take())
            .with_some("tool_call_id", self.tool_call_id.take())
            .with_json("metadata", self.metadata.take())
            .with_some("timestamp", self.timestamp.take());
        if !self.turns.is_empty() {
            // Some clients fill every argument that they do not mean with an empty value.
            alone.retain(|_, value| !matches!(value.get(), "\"\"" | "[]" | "{}"));
        }
        match (alone.iter().next(), self.turns.is_empty()) {
            (None, false) => Ok((std::mem::take(&mut self.turns), Given::InTurns)),
            (Some(_), true) => Ok((vec![RawJson::new(&alone)?], Given::Alone)),
            (None, true) => Err(Error::invalid(
                "turns",
                "is missing or empty; give turns, or the role and content of one turn",
            )),
            (Some((field, _)), false) => Err(Error::invalid(
                field,
                "cannot stand beside `turns`; put it inside each turn that it applies to",
            )),
        }
    }
}

/// The outcome of an append.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct AddedTurns {
    /// The thread.
    pub continuation_id: ThreadId,
    /// The `seq` of the last turn that this call added.
    pub last_seq: u64,
    /// How many more turns fit before the oldest starts to go. None goes from an archived thread,
    /// for which this is always `max_turns`.
    pub remaining_turns: u64,
    /// How many old turns this call pushed out.
    pub dropped_turns: u64,
    /// The idempotency key had been used: nothing was added, and this is the first outcome.
    pub replayed: bool,
    /// The history, if it was asked for. If it is missing, reading it says why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub history: Option<History>,
}

pub(crate) async fn add_turn(
    keep: &Backend,
    caller: &Caller,
    request: AddTurn,
) -> Result<AddedTurns> {
    add_turn_within(keep, caller, request, None).await
}

/// As `add_turn`, with `reply_limit` as `history_within` takes it.
pub(crate) async fn add_turn_within(
    keep: &Backend,
    caller: &Caller,
    mut request: AddTurn,
    reply_limit: Option<usize>,
) -> Result<AddedTurns> {
    let (turns, given) = request.take_turns()?;
    let place = Place::new(keep, caller.writing(&request.user_id)?, request.continuation_id);
    let plan = request.history.map(|options| Plan::new(options, reply_limit, "history.max_tokens"));
    let (expected_seq, plan) = (request.expected_seq, plan.transpose()?);
    let fingerprint = Fingerprint::of("append")
        .value("expected_seq", expected_seq)
        .value("run_id", request.run_id);
    let (batch, fingerprint) = prepare(keep, turns, given, request.dialect, fingerprint).await?;
    let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
    let reading = plan.map(|plan| Reading::new(place, plan));
    let reading = reading.as_ref();
    let appending =
        Appending { place, operation: &operation, batch: &batch, expected_seq, reading };
    let answer = match request.run_id {
        Some(run_id) => appending.within_run(run_id).boxed().await?,
        None => {
            let call = match reading {
                Some(_) => Reading::ask(reading, appending.call(&APPEND_AND_READ)),
                None => appending.call(&APPEND),
            };
            place.write(batch.add_to(call), &operation).await?
        }
    };
    Ok(appending.outcome(answer).await?.0)
}

/// Checks and packs the turns of a request, and adds them to its fingerprint.
pub(super) async fn prepare(
    keep: &Backend,
    turns: Vec<RawJson>,
    given: Given,
    dialect: Option<Dialect>,
    fingerprint: Fingerprint,
) -> Result<(Batch, Fingerprint)> {
    let (now, most) = (keep.now().timestamp_millis(), keep.policy().batch);
    cpu::run(batch::size(&turns), move || {
        Ok((Batch::new(&turns, given, dialect, now, most)?, fingerprint.json("turns", &turns)))
    })
    .await
}

/// One write of turns, by `lua/append.lua` or `lua/run_append.lua`.
#[derive(Clone, Copy)]
pub(super) struct Appending<'a> {
    pub place: Place<'a>,
    pub operation: &'a Operation,
    pub batch: &'a Batch,
    pub expected_seq: Option<u64>,
    pub reading: Option<&'a Reading>,
}

impl<'a> Appending<'a> {
    /// With no condition, and no history.
    pub fn plain(place: Place<'a>, operation: &'a Operation, batch: &'a Batch) -> Self {
        Self { place, operation, batch, expected_seq: None, reading: None }
    }

    /// With the arguments that both scripts start with.
    pub fn call(self, script: &'static Script) -> Call {
        self.place
            .call(script)
            .arg(self.operation.stamp())
            .optional(self.expected_seq)
            .flag(self.reading.is_some())
    }

    /// Also returns the rest of the script's reply.
    pub async fn outcome(self, answer: Answer) -> Result<(AddedTurns, Values)> {
        let (place, mut answer) = (self.place, accepted(as_expected(answer)?)?);
        place.keep.hints().note(place.scope.tenant, Text::Thread, place.id.as_bytes());
        let mut added = AddedTurns {
            continuation_id: place.id,
            last_seq: answer.values.count()?,
            remaining_turns: answer.values.count()?,
            dropped_turns: answer.values.count()?,
            // The caller sent it once, even if a lost reply made this process send it twice.
            replayed: answer.word == Word::Replayed && self.operation.named_by_caller,
            history: None,
        };
        match self.reading {
            Some(reading) => {
                let fetched = Fetched::read(&mut answer.values)?;
                // The turns have been added, which an error would deny.
                added.history = reading.clone().complete(place, fetched).boxed().await.ok();
            }
            None => drop(answer.values.optional()?),
        }
        Ok((added, answer.values))
    }
}

/// Turns a script's `conflict` into the error about `expected_seq`.
pub(super) fn as_expected(mut answer: Answer) -> Result<Answer> {
    if answer.word == Word::Conflict { Err(unexpected(answer.values.count()?)) } else { Ok(answer) }
}

pub(super) fn unexpected(last: u64) -> Error {
    let problem = format!(
        "is not the thread's last_seq, which is {last}; read the newer turns and try again"
    );
    Error::about(ErrorCode::Conflict, "expected_seq", problem)
}
