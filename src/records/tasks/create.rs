//! Making a task, once for each idempotency key.

use std::sync::LazyLock;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::list::{every, facets};
use super::place::{Place, RACES, contended};
use super::record::{About, State, Stored, token_digest};
use super::{Task, TaskId, TaskStatus};
use crate::base::{limits, time};
use crate::records::threads::ThreadId;
use crate::storage::backend::Backend;
use crate::storage::index::{Claim, kind};
use crate::storage::kinds::Records;
use crate::storage::leases::lease_millis;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Script, Word, codec, script};
use crate::{Caller, Error, ErrorCode, RawJson, Result};

static CREATE: LazyLock<Script> =
    script!("create_task", Grows, "storage/index": "holder", "records/tasks": "task" "create");

const DEFAULT_TTL: Duration = Duration::from_secs(24 * 3_600);

/// Makes a task, whose worker is the caller.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CreateTask {
    /// What it does, such as a tool's name.
    pub name: Option<String>,
    /// The thread that it is for, to list it by.
    pub continuation_id: Option<ThreadId>,
    /// A random secret of the worker's own, so that a repeat gives the first reply. One is made if omitted.
    pub token: Option<String>,
    /// How long it lives from now, with its result: 24h if omitted.
    #[serde(deserialize_with = "time::read_duration")]
    #[schemars(with = "Option<String>", extend("x-also" = "number"))]
    pub ttl: Option<Duration>,
    /// How long the worker may stay silent: 30s if omitted, 1h at most.
    #[serde(deserialize_with = "time::read_duration")]
    #[schemars(with = "Option<String>", extend("x-also" = "number"))]
    pub lease: Option<Duration>,
    /// The caller's own data.
    pub metadata: Option<RawJson>,
    /// The user who owns it.
    pub user_id: Option<String>,
    /// A unique string that stands for this task for as long as it lives.
    pub idempotency_key: Option<String>,
}

/// A task that has been made, or found by its key.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct CreatedTask {
    /// The task.
    #[serde(flatten)]
    pub task: Task,
    /// The work is the caller's to do. If not, another worker has it.
    pub created: bool,
    /// If it is the caller's: pass this with each write.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

pub(crate) async fn create_task(
    keep: &Backend,
    caller: &Caller,
    request: CreateTask,
) -> Result<CreatedTask> {
    let scope = caller.writing(&request.user_id)?;
    let CreateTask { name, continuation_id, metadata, token, .. } = request;
    limits::check_names([("name", &name), ("token", &token)])?;
    if metadata.as_ref().is_some_and(|metadata| !metadata.is_object()) {
        return Err(Error::invalid("metadata", "must be an object"));
    }
    limits::check_size("metadata", metadata.as_ref().map(RawJson::as_str), limits::NOTE_BYTES)?;
    let ttl = time::ttl_millis("ttl", request.ttl.unwrap_or(DEFAULT_TTL))?;
    let ttl = keep.policy().max_retention.map_or(ttl, |most| ttl.min(most.as_millis() as u64));
    let lease_millis = lease_millis(request.lease)? as i64;
    let fingerprint = Fingerprint::of("task")
        .text("name", name.as_ref())
        .value("continuation_id", continuation_id)
        .json("metadata", &metadata);
    let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
    let token = token.unwrap_or_else(|| uuid::Uuid::new_v4().simple().to_string());
    let about = About { name, continuation_id, metadata, user_id: scope.user.map(String::from) };

    // The task shares its claim's partition, so that one script sees both.
    let (claim, mut id) =
        (Claim::new("task", scope.user, None, &operation), uuid::Uuid::new_v4().into_bytes());
    id[0] = claim.hash[0];
    let place = Place { keep, scope, id: TaskId(id) };
    let listed = facets(Some(TaskStatus::Working), Some(scope.user), continuation_id);
    let names = claim.names(listed.into_iter().rev().chain([every()]));
    let room = keep.room(scope.tenant, Records::Tasks).await?;
    for _ in 0..RACES {
        let now = keep.now();
        let state = State {
            revision: 1,
            created_millis: now.timestamp_millis(),
            updated_millis: now.timestamp_millis(),
            expires_millis: now.timestamp_millis() + ttl as i64,
            deadline_millis: now.timestamp_millis() + lease_millis,
            lease_millis,
            token: token_digest(&token),
            fingerprint: *operation.fingerprint(),
            ..State::default()
        };
        let row =
            [&[kind::TASK_ROW][..], &id, &(now.timestamp_micros() as f64).to_be_bytes(), &names];
        let call = place.call(&CREATE).arg(state.encode()).arg(row.concat());
        let call = call.arg(codec::pack_json(&about)).flag(room.is_ok());
        let mut answer = keep.store().run(&call).await.map_err(|fault| operation.failed(fault))?;
        let found = match answer.word {
            Word::Ok => Stored::read(place.id, &mut answer.values)?,
            Word::Exists => {
                let other = Place { id: TaskId::from_bytes(&answer.values.bytes()?)?, ..place };
                match other.read(true).await {
                    Err(error) if error.code() == ErrorCode::NotFound => {
                        other.tend().await?;
                        continue;
                    }
                    Err(_) if answer.resent => return Err(operation.unknown()),
                    found => found?,
                }
            }
            _ => return Err(room.err().unwrap_or_else(contended)),
        };
        if found.state.fingerprint != state.fingerprint {
            return Err(Operation::reused());
        }
        room.into_iter().for_each(|room| room.settle(found.id == place.id));
        let created = found.state.token == state.token;
        let task = Place { id: found.id, ..place }.whole(found).await?;
        return Ok(CreatedTask { task, created, token: created.then_some(token) });
    }
    Err(contended())
}
