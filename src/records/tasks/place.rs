//! Where one task is, and how it is read and changed.

use std::sync::LazyLock;

use bytes::Bytes;

use super::input::Input;
use super::record::{Stored, token_digest};
use super::{TaskId, TaskStatus};
use crate::base::caller::Scope;
use crate::base::retry;
use crate::storage::backend::Backend;
use crate::storage::index;
use crate::storage::store::{Call, Needs, Partition, Script, Word, script};
use crate::{Error, ErrorCode, Result};

static READ: LazyLock<Script> =
    script!("read_task", Reads, "storage/leases": "lease", "records/tasks": "task" "read");
static TEND: LazyLock<Script> =
    script!("tend_task", Maintains, "storage/leases": "lease", "records/tasks": "task" "tend");
static UPDATE: LazyLock<Script> =
    script!("update_task", Grows, "storage/leases": "lease", "records/tasks": "task" "update");
/// For a renewal, a cancel or an end with no result, which must work where the store is full.
static SIGNAL: LazyLock<Script> =
    script!("signal_task", Maintains, "storage/leases": "lease", "records/tasks": "task" "update");

/// Each round has a winner, so this many changes of input can race and all apply.
pub(super) const RACES: u32 = 64;

/// One task, as one caller may reach it.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub keep: &'a Backend,
    pub scope: Scope<'a>,
    pub id: TaskId,
}

/// What `lua/update.lua` takes.
#[derive(Clone, Default)]
pub(super) struct Change<'a> {
    pub token: Option<&'a str>,
    pub revision: Option<i64>,
    pub status: Option<TaskStatus>,
    pub cancel: bool,
    pub spills: bool,
    pub fields: Vec<(&'static str, Bytes)>,
}

pub(super) enum Updated {
    Now(Stored),
    /// It had ended before.
    Ended(Stored),
    Stale,
}

impl<'a> Place<'a> {
    pub fn partition(&self) -> &'a Partition {
        self.keep.store().keyspace.numbered(self.id.0[0])
    }

    /// A call with the keys and arguments that `lua/task.lua` takes.
    pub fn call(&self, script: &'static Script) -> Call {
        let (partition, tenant) = (self.partition(), self.scope.tenant);
        let own = [partition.task(tenant, self.id), partition.index(tenant)];
        own.into_iter()
            .chain([partition.jobs(), partition.object_jobs(), partition.wakes()])
            .fold(script.on(partition).needs(Needs::Record).about(self.id.0), Call::key)
            .arg([self.id.as_bytes(), tenant.as_str().as_bytes()].concat())
            .arg(index::viewer(self.scope.user))
            .number(self.keep.now().timestamp_micros())
            .flag(self.keep.store().wakes_by_script())
    }

    /// Ends it if its lease has lapsed, and removes it if it has expired.
    pub async fn tend(self) -> Result<()> {
        let place = Place { scope: Scope::housekeeping(self.scope.tenant), ..self };
        Ok(self.keep.store().run(&place.call(&TEND).replicated()).await.map(drop)?)
    }

    /// A lapse is stored before it is shown, so that no renewal by a slower clock can undo it.
    pub async fn read(self, with_result: bool) -> Result<Stored> {
        for _ in 0..RACES {
            let mut answer = self.keep.store().run(&self.call(&READ).flag(!with_result)).await?;
            match answer.word {
                Word::Ok => return Stored::read(self.id, &mut answer.values),
                Word::Overdue => self.tend().await?,
                _ => return Err(not_found()),
            }
        }
        Err(contended())
    }

    pub async fn update(self, change: &Change<'_>) -> Result<Updated> {
        let is_small = change.fields.is_empty()
            || matches!(change.status, Some(TaskStatus::Failed | TaskStatus::Cancelled));
        let token = change.token.map(|token| token_digest(token).to_vec()).unwrap_or_default();
        let fields =
            change.fields.iter().flat_map(|(name, value)| [Bytes::from(*name), value.clone()]);
        for _ in 0..RACES {
            let call = self.call(if is_small { &SIGNAL } else { &UPDATE });
            let call = call.arg(token.clone()).optional(change.revision);
            let call = call.optional(change.status.map(|status| status as u8));
            let call = call.flag(change.cancel).flag(change.spills).args(fields.clone());
            let mut answer = self.keep.store().run(&call.promised()).await?;
            return match answer.word {
                Word::Ok => Stored::read(self.id, &mut answer.values).map(Updated::Now),
                Word::Ended => Stored::read(self.id, &mut answer.values).map(Updated::Ended),
                Word::Stale => Ok(Updated::Stale),
                Word::Overdue => {
                    self.tend().await?;
                    continue;
                }
                Word::Foreign => {
                    let problem = "is not the one that this task's worker was given";
                    Err(Error::about(ErrorCode::Conflict, "token", problem))
                }
                _ => Err(not_found()),
            };
        }
        Err(contended())
    }

    /// As `update`, with the input that `edit` makes of the present one. An error names `field`.
    pub async fn update_input(
        self,
        change: Change<'_>,
        field: &str,
        edit: impl Fn(&mut Input) -> Result<()>,
    ) -> Result<Updated> {
        for round in 0..RACES {
            let Stored { state, mut input, .. } = self.read(false).await?;
            let (before, mut change) = (input.encode(field)?, change.clone());
            edit(&mut input)?;
            let after = input.encode(field)?;
            if after != before {
                (change.revision, change.status) = (Some(state.revision), Some(input.status()));
                change.fields.push(("input", after.into()));
            }
            match self.update(&change).await? {
                Updated::Stale => retry::pause(1, round).await,
                updated => return Ok(updated),
            }
        }
        Err(contended())
    }
}

pub(super) fn not_found() -> Error {
    Error::new(ErrorCode::NotFound, "The task was not found or has expired.").with_field("task_id")
}

pub(super) fn contended() -> Error {
    Error::unchanged(
        ErrorCode::Unavailable,
        "The task kept changing while this call ran.",
        "try again",
    )
}
