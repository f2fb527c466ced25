//! A session as callers see it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counters::Counters;
use super::{SessionId, Summary};
use crate::base::time;
use crate::storage::index::{self, Claim, Facet, kind};
use crate::storage::store::{Values, codec, shared};
use crate::{Error, Origin, RawJson, Result};

/// Whether a session is live, or else how it ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// It is live.
    Active = shared::SESSION_ACTIVE,
    /// It was closed as a success.
    Completed = 1,
    /// It was closed as a failure.
    Failed = 2,
    /// It was not used for its time to live.
    Expired = shared::SESSION_EXPIRED,
    /// It was its owner's least recently used when the owner passed the cap.
    Evicted = shared::SESSION_EVICTED,
}

impl Status {
    pub(super) fn numbered(number: i64) -> Result<Self> {
        let all = [Self::Active, Self::Completed, Self::Failed, Self::Expired, Self::Evicted];
        let status = all.into_iter().find(|status| *status as i64 == number);
        status.ok_or_else(|| Error::unreadable("session"))
    }

    /// As `entries` in `lua/session.lua` writes it.
    pub(super) fn facet(self) -> Facet {
        let mut facet = [self as u8; 9];
        facet[0] = kind::SESSION_STATUS;
        facet
    }
}

/// A session's record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Session {
    /// Pass it to any replica to go on.
    pub session_id: SessionId,
    /// Whether it is live, or else how it ended.
    pub status: Status,
    /// The project that it belongs to.
    pub project_id: Option<String>,
    /// The model that works in it.
    pub model: Option<String>,
    /// The kind of agent.
    pub agent_type: Option<String>,
    /// The session that started it.
    pub parent_session_id: Option<SessionId>,
    /// What it was asked to do.
    pub prompt_summary: Option<String>,
    /// The owner's own name for it.
    pub key: Option<String>,
    /// The caller's own data.
    pub metadata: Option<RawJson>,
    /// The user who owns it.
    pub user_id: Option<String>,
    /// Where it comes from.
    pub origin: Origin,
    /// When it was first started.
    #[serde(serialize_with = "time::write_time")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub created_at: DateTime<Utc>,
    /// When it was last used while it was live.
    #[serde(serialize_with = "time::write_time")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_accessed: DateTime<Utc>,
    /// While it is live, when it ends unless it is used. After that, when its record goes.
    #[serde(serialize_with = "time::write_time")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub expires_at: DateTime<Utc>,
    /// When it ended, if it has.
    #[serde(serialize_with = "time::write_optional_time")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub ended_at: Option<DateTime<Utc>>,
    /// How long it stays live after each use.
    #[serde(serialize_with = "time::write_duration")]
    #[schemars(with = "String")]
    pub ttl: Duration,
    /// What it was closed with.
    pub result_summary: Option<String>,
    /// Its summary, if one was written.
    pub summary: Option<Summary>,
    /// How many tool calls were logged.
    pub tool_calls_count: u64,
    /// How many delegations were logged.
    pub delegations_count: u64,
    /// What it documents, if `analyze_repo` has started it.
    #[serde(flatten)]
    pub repository: Option<Repository>,
}

/// The repository that a session documents.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Repository {
    /// The name of its folder.
    pub repo_name: String,
    /// Where it was analysed.
    pub repo_path: String,
    /// Where its docs go there.
    pub output_dir: String,
    /// The name under which the project keeps those docs, which is the same for every clone.
    pub docs_folder: String,
    /// `HEAD` when the analysis began.
    pub analyzed_commit: Option<String>,
    /// The analysis was uploaded, so those paths are not the server's.
    #[serde(default)]
    pub uploaded: bool,
}

/// The `context` field of a session's record: what it was started with.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Context {
    /// Also holds the project, the model and the parent.
    pub origin: Origin,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metadata: Option<RawJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<Repository>,
}

impl Context {
    /// What a session, or a filter, is listed by besides its owner and its status.
    pub fn facets(&self) -> Vec<Facet> {
        index::facets([
            (kind::SESSION_KEY, self.key.as_deref()),
            (kind::SESSION_PARENT, self.origin.parent_session_id.as_deref()),
            (kind::SESSION_PROJECT, self.origin.project_id.as_deref()),
            (kind::SESSION_AGENT, self.agent_type.as_deref()),
            (kind::SESSION_REPOSITORY, self.repository.as_ref().map(|_| "")),
        ])
    }

    /// The claim and the facets, as the counters keep them.
    pub fn names(&self, claim: Claim) -> bytes::Bytes {
        claim.names(
            [Self::owner(self.user_id.as_deref()), Self::everything()]
                .into_iter()
                .chain(self.facets()),
        )
    }

    /// Sessions with no user have one owner between them: the tenant.
    pub fn owner(user: Option<&str>) -> Facet {
        index::facet(kind::SESSION_USER, user.unwrap_or_default())
    }

    /// The facet that every session has.
    pub fn everything() -> Facet {
        index::facet(kind::SESSION_ANY, "")
    }
}

impl Session {
    /// Reads what `describe` in `lua/session.lua` returns.
    pub(super) fn read(id: SessionId, values: &mut Values) -> Result<Self> {
        Self::with_counters(id, values).map(|(session, _)| session)
    }

    pub(super) fn with_counters(id: SessionId, values: &mut Values) -> Result<(Self, Counters)> {
        let mut values = values.list()?;
        let counters = Counters::decode(values.bytes()?)?;
        let context: Context = codec::unpack_json(&values.bytes()?, "session")?;
        let summary = values.optional()?.map(|packed| codec::unpack_json(&packed, "summary"));
        let result = values.optional()?.map(|packed| codec::unpack_json(&packed, "session"));
        let status = Status::numbered(counters.status)?;
        let ended = (status != Status::Active).then_some(counters.ended_millis);
        let expires =
            ended.map_or(counters.deadline_millis, |ended| ended + counters.history_millis);
        let origin = Origin { session_id: Some(id.to_string()), ..context.origin };
        Ok((
            Self {
                session_id: id,
                status,
                project_id: origin.project_id.clone(),
                model: origin.model_id.clone(),
                agent_type: context.agent_type,
                parent_session_id: origin.parent_session_id.as_ref().and_then(|id| id.parse().ok()),
                prompt_summary: context.prompt_summary,
                key: context.key,
                metadata: context.metadata,
                user_id: context.user_id,
                origin,
                created_at: time::from_millis(counters.created_micros / 1_000),
                last_accessed: time::from_millis(counters.used_micros / 1_000),
                expires_at: time::from_millis(expires),
                ended_at: ended.map(time::from_millis),
                ttl: Duration::from_millis(counters.ttl_millis as u64),
                result_summary: result.transpose()?,
                summary: summary.transpose()?,
                tool_calls_count: counters.calls as u64,
                delegations_count: counters.delegations as u64,
                repository: context.repository,
            },
            counters,
        ))
    }
}
