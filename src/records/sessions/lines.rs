//! A session, its events and its state as lines of an export.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::{EventKind, Repository, SessionId, Status, Summary};
use crate::base::time;
use crate::{Origin, RawJson};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SessionLine {
    pub session_id: SessionId,
    pub user_id: Option<String>,
    pub(super) status: Status,
    pub(super) key: Option<String>,
    pub(super) agent_type: Option<String>,
    /// Also holds the project, the model and the parent.
    pub origin: Origin,
    #[serde(serialize_with = "time::write_time", deserialize_with = "time::read_time")]
    pub(super) created_at: DateTime<Utc>,
    #[serde(serialize_with = "time::write_time", deserialize_with = "time::read_time")]
    pub(super) last_accessed: DateTime<Utc>,
    #[serde(
        default,
        serialize_with = "time::write_optional_time",
        deserialize_with = "time::read_optional_time"
    )]
    pub(super) ended_at: Option<DateTime<Utc>>,
    #[serde(
        serialize_with = "time::write_duration",
        deserialize_with = "time::read_some_duration"
    )]
    pub(super) ttl: Duration,
    #[serde(
        serialize_with = "time::write_duration",
        deserialize_with = "time::read_some_duration"
    )]
    pub(super) history: Duration,
    pub(super) tool_calls_count: u64,
    pub(super) delegations_count: u64,
    /// New entries start above this.
    pub(super) highest_deleted_version: u64,
    pub(super) prompt_summary: Option<String>,
    pub(super) result_summary: Option<String>,
    pub(super) summary: Option<Summary>,
    pub(super) metadata: Option<RawJson>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) repository: Option<Repository>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct EventLine {
    pub(super) seq: u64,
    #[serde(serialize_with = "time::write_time", deserialize_with = "time::read_time")]
    pub(super) timestamp: DateTime<Utc>,
    pub(super) success: bool,
    pub(super) duration_ms: Option<u64>,
    #[serde(flatten)]
    pub(super) kind: EventKind,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StateLine {
    pub(super) key: String,
    pub(super) version: u64,
    pub(super) value: RawJson,
}
