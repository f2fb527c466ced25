//! A session's summary.

use std::sync::LazyLock;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{NoProject, Place, Session, SessionId, accepted, get};
use crate::base::caller::Scope;
use crate::base::{limits, time};
use crate::storage::backend::Backend;
use crate::storage::hints::Text;
use crate::storage::index::{self, Facet, kind};
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Script, codec, script};
use crate::{Caller, Error, ErrorCode, Origin, RawJson, Result};

static SUMMARIZE: LazyLock<Script> = script!("summarize", Grows, "storage/operation": "replay", "records/sessions": "session" "writing" "summarize");
static PRUNE: LazyLock<Script> = script!("prune_summary", Maintains, "storage/operation": "replay", "records/sessions": "session" "writing" "prune_summary");

/// Replaces a session's summary or, if all four lists are empty, reads it.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct SummarizeSession {
    /// The session.
    pub session_id: SessionId,
    /// What was worked on.
    #[serde(default)]
    pub topics: Vec<String>,
    /// What was decided, and why.
    #[serde(default)]
    pub decisions: Vec<String>,
    /// What is left to do.
    #[serde(default)]
    pub next_steps: Vec<String>,
    /// The files that matter.
    #[serde(default)]
    pub key_files: Vec<String>,
    /// The project; the session's if omitted.
    pub project_id: Option<String>,
    /// Where it comes from, if not from where the session does.
    #[schemars(extend("x-folded" = true))]
    pub origin: Option<Origin>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

impl SummarizeSession {
    /// Reads this session's summary, until a list is filled.
    pub fn new(session_id: SessionId) -> Self {
        Self {
            session_id,
            topics: Vec::new(),
            decisions: Vec::new(),
            next_steps: Vec::new(),
            key_files: Vec::new(),
            project_id: None,
            origin: None,
            user_id: None,
            idempotency_key: None,
        }
    }
}

/// What a session established, for whoever comes next.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Summary {
    /// The session.
    pub session_id: SessionId,
    /// The project that it belongs to.
    pub project_id: String,
    /// What was worked on.
    pub topics: Vec<String>,
    /// What was decided.
    pub decisions: Vec<String>,
    /// What is left to do.
    pub next_steps: Vec<String>,
    /// The files that matter.
    pub key_files: Vec<String>,
    /// Where it comes from.
    pub origin: Origin,
    /// When it was written.
    #[serde(serialize_with = "time::write_time", deserialize_with = "time::read_time")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub updated_at: DateTime<Utc>,
}

impl Summary {
    /// What a session with a summary in this project is listed by: in the order of starts, as by its
    /// other facets, and in the order in which summaries were written.
    pub(crate) fn facets(project: &str) -> [Facet; 2] {
        [index::facet(kind::SUMMARY_PROJECT, project), index::facet(kind::SUMMARY_WRITTEN, project)]
    }

    /// The facet of an owner's summaries, or of all, by when they were written. Nobody's name is empty.
    pub(crate) fn of_owner(name: Option<&str>) -> Facet {
        let all = std::array::from_fn(|at| if at == 0 { kind::SUMMARY_OWNER } else { 0xff });
        name.map_or(all, |name| index::facet(kind::SUMMARY_OWNER, name))
    }
}

impl Session {
    /// The summary, or `not_found` if none was written.
    pub(crate) fn into_summary(self) -> Result<Summary> {
        let message = "The session has no summary yet. Write one with topics, decisions, next_steps or key_files.";
        self.summary.ok_or_else(|| Error::new(ErrorCode::NotFound, message))
    }
}

pub(crate) async fn summarize_session(
    keep: &Backend,
    caller: &Caller,
    request: SummarizeSession,
    no_project: NoProject,
) -> Result<Summary> {
    let SummarizeSession { session_id, topics, decisions, next_steps, key_files, .. } = request;
    let named = Origin {
        project_id: request.project_id,
        session_id: Some(session_id.to_string()),
        ..Origin::default()
    };
    let stated = named.stated(request.origin, caller)?;
    let lists = [
        ("topics", &topics),
        ("decisions", &decisions),
        ("next_steps", &next_steps),
        ("key_files", &key_files),
    ];
    if lists.iter().all(|(_, list)| list.is_empty()) {
        let place = Place { keep, scope: caller.reading(&request.user_id)?, id: session_id };
        return get::fetch(place, false).await?.into_summary();
    }

    let place = Place { keep, scope: caller.writing(&request.user_id)?, id: session_id };
    let mut fingerprint = Fingerprint::of("summarize").json("origin", [&RawJson::encode(&stated)]);
    for (field, list) in lists {
        let list = RawJson::encode(list);
        limits::check_size(field, Some(list.as_str()), limits::NOTE_BYTES)?;
        fingerprint = fingerprint.json(field, [&list]);
    }
    let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
    // What a session's origin holds is never replaced, so this read needs no version check.
    let origin = stated.completed(get::fetch(place, true).await?.origin, caller)?;
    let Some(project_id) = origin.project_id.clone() else {
        return Err(no_project(keep, place.scope).await);
    };
    let updated_at = keep.now();
    let summary = Summary {
        session_id,
        project_id,
        topics,
        decisions,
        next_steps,
        key_files,
        origin,
        updated_at,
    };
    let facets = Summary::facets(&summary.project_id).concat();
    let writing = place
        .write(&SUMMARIZE, &operation, |call| call.arg(codec::pack_json(&summary)).arg(facets));
    let stored = accepted(writing.await?)?.values.bytes()?;
    keep.hints().note(place.scope.tenant, Text::Summary, session_id.as_bytes());
    codec::unpack_json(&stored, "summary")
}

/// Puts less in a summary's place, or nothing. It stays as old as it was.
pub(crate) async fn prune_summary(
    keep: &Backend,
    scope: Scope<'_>,
    id: SessionId,
    rest: Option<Summary>,
) -> Result<()> {
    let (place, operation) =
        (Place { keep, scope, id }, Operation::new(None, Fingerprint::of("prune"))?);
    let rest = rest.as_ref().map(codec::pack_json).unwrap_or_default();
    accepted(place.write(&PRUNE, &operation, |call| call.arg(rest)).await?)?;
    keep.hints().note(scope.tenant, Text::Summary, id.as_bytes());
    Ok(())
}
