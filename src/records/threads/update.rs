//! Changing a thread's title, metadata or policy.

use std::sync::LazyLock;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::context::{Context, Description};
use super::place::{Place, RACES, accepted, contended};
use super::retention::{default_retention, retention_millis};
use super::{Retention, ThreadContext, ThreadId, peek, state};
use crate::base::{cpu, json, limits, retry, time};
use crate::storage::backend::Backend;
use crate::storage::hints::Text;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Script, Word, script};
use crate::{Caller, ErrorCode, RawJson, Result};

static UPDATE: LazyLock<Script> = script!("update", Grows, "storage/operation": "replay", "records/threads": "thread" "push" "edited" "update");

/// Changes a thread, as a JSON merge patch: an absent field stays, and `null` (in Rust,
/// `Some(None)`) removes it or restores the server's default.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct UpdateThread {
    /// The thread to change.
    pub continuation_id: ThreadId,
    /// The new title.
    #[serde(default, deserialize_with = "present")]
    #[schemars(extend("x-clearable" = true, "x-may-be-empty" = true))]
    pub title: Option<Option<String>>,
    /// Merged into the metadata. A null inside it removes that field.
    #[serde(default, deserialize_with = "present")]
    #[schemars(extend("x-clearable" = true))]
    pub metadata: Option<Option<RawJson>>,
    /// The project that it belongs to from now on.
    #[serde(default, deserialize_with = "present")]
    #[schemars(extend("x-clearable" = true))]
    pub project_id: Option<Option<String>>,
    /// How long the thread lives after each use, starting with this one.
    #[serde(default, deserialize_with = "present_duration")]
    #[schemars(with = "Option<String>", extend("x-clearable" = true, "x-also" = "number"))]
    pub ttl: Option<Option<Duration>>,
    /// The new cap. Turns past it go at once, unless an archive_for was asked for.
    #[serde(default, deserialize_with = "present")]
    #[schemars(extend("x-clearable" = true))]
    pub max_turns: Option<Option<u32>>,
    /// How long the thread is archived after each use: a duration, forever or off.
    #[serde(default, deserialize_with = "present")]
    #[schemars(with = "Option<String>", extend("x-clearable" = true, "x-also" = "number"))]
    pub archive_for: Option<Option<Retention>>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
    /// `metadata` is no patch, but takes the place of what there is.
    #[serde(skip)]
    pub(crate) replaces: bool,
}

pub(super) fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

fn present_duration<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<Option<Duration>>, D::Error> {
    time::read_duration(from).map(Some)
}

impl UpdateThread {
    /// A patch that changes nothing yet.
    pub fn new(continuation_id: ThreadId) -> Self {
        Self {
            continuation_id,
            title: None,
            metadata: None,
            project_id: None,
            ttl: None,
            max_turns: None,
            archive_for: None,
            user_id: None,
            idempotency_key: None,
            replaces: false,
        }
    }

    fn fingerprint(&self) -> Fingerprint {
        let ttl = self.ttl.map(|ttl| ttl.map(|ttl| ttl.as_millis() as u64));
        let patch = json::Object::default()
            .with_some("title", self.title.as_ref())
            .with_some("metadata", self.metadata.as_ref())
            .with_some("project_id", self.project_id.as_ref())
            .with_some("ttl", ttl)
            .with_some("max_turns", self.max_turns)
            .with_some("archive_for", self.archive_for)
            .with_some("replaces", self.replaces.then_some(true));
        Fingerprint::of("update").json("patch", [&patch.to_json()])
    }

    /// If the patch touches the context: the count of edits that it builds on, the new one, and its facets.
    async fn patched(&self, place: Place<'_>) -> Result<(Option<u64>, Vec<u8>, Vec<u8>)> {
        if self.title.is_none() && self.metadata.is_none() && self.project_id.is_none() {
            return Ok(Default::default());
        }
        let Description { state, mut context, .. } = peek::hot(place).await?;
        if let Some(title) = &self.title {
            context.title.clone_from(title);
        }
        let mut facets = Vec::new();
        if let Some(project) = &self.project_id {
            context.project_id.clone_from(project);
            facets = [vec![Context::class(context.user_id.is_some())], context.facets()]
                .concat()
                .concat();
        }
        if let Some(metadata) = self.metadata.as_ref().filter(|_| self.replaces) {
            context.metadata.clone_from(metadata);
        } else if let Some(patch) = &self.metadata {
            let (old, patch) = (context.metadata.take(), patch.clone());
            let size = [&old, &patch].into_iter().flatten().map(|json| json.as_str().len()).sum();
            let merge = move || {
                Ok(patch
                    .map(|patch| json::merge_patch(old.as_ref().map(RawJson::raw), patch.raw())))
            };
            context.metadata = cpu::run(size, merge).await?;
        }
        Ok((Some(state.edits), context.encode()?, facets))
    }
}

pub(crate) async fn update_thread(
    keep: &Backend,
    caller: &Caller,
    request: UpdateThread,
) -> Result<ThreadContext> {
    let place = Place::new(keep, caller.writing(&request.user_id)?, request.continuation_id);
    let patch = request.metadata.as_ref().and_then(Option::as_ref);
    limits::check_size("metadata", patch.map(RawJson::as_str), limits::CONTEXT_BYTES)?;
    let policy = keep.policy();
    let ttl = request.ttl.map(|ttl| time::ttl_millis("ttl", ttl.unwrap_or(policy.thread_ttl)));
    let cap = request.max_turns.map(|cap| {
        limits::check_count("max_turns", cap.unwrap_or(policy.max_turns), limits::MAX_TURNS)
    });
    let limits = request.ttl.flatten().is_some() || request.max_turns.flatten().is_some();
    let by_default = default_retention(keep).filter(|_| request.archive_for == Some(None));
    let keep = request.archive_for.map(|retention| {
        retention_millis(keep, retention.or(policy.archive_for).or(by_default).unwrap_or_default())
    });
    let most = policy.max_retention.map_or(u64::MAX, |most| most.as_millis() as u64);
    let [ttl, keep] =
        [ttl.transpose()?, keep.transpose()?].map(|millis| millis.map(|millis| millis.min(most)));
    let cap = cap.transpose()?;
    let may_drop =
        request.max_turns.flatten().is_some() || (keep == Some(0) && by_default.is_none());
    let operation = Operation::new(request.idempotency_key.as_deref(), request.fingerprint())?;

    for round in 0..RACES {
        let ((edits, context, facets), refusal) = match request.patched(place).await {
            Ok(patched) => (patched, None),
            // It may have applied when it still fitted. With no count of edits, it is stale
            // unless it is such a repeat.
            Err(error) if error.code() == ErrorCode::TooLarge => {
                ((None, vec![0], Vec::new()), Some(error))
            }
            Err(error) => return Err(error),
        };
        let call = place
            .call(&UPDATE)
            .arg(operation.stamp())
            .arg(state::new_incarnation().to_vec())
            .optional(edits)
            .arg(context)
            .optional(ttl)
            .optional(cap)
            .optional(keep)
            .flag(limits)
            .flag(by_default.is_some())
            .arg(facets)
            .flag(may_drop);
        let answer = place.write(call, &operation).await?;
        if answer.word != Word::Stale {
            if request.project_id.is_some() {
                place.keep.hints().note(place.scope.tenant, Text::WholeThread, place.id.as_bytes());
            }
            return Ok(Description::read(place.id, &mut accepted(answer)?.values)?.into());
        }
        refusal.map_or(Ok(()), Err)?;
        retry::pause(1, round).await;
    }
    Err(contended())
}
