//! The ends of a task that no caller brings about: its lapse, its expiry, and its user's erasure.

use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use bytes::{Buf, Bytes};

use super::TaskId;
use super::place::Place;
use crate::Result;
use crate::base::caller::Scope;
use crate::base::together::try_join_all;
use crate::storage::backend::Backend;
use crate::storage::index::{Direction, Fence, Range, kind};
use crate::storage::jobs::Job;
use crate::storage::store::{Partition, Script, Word, script};

static ERASE: LazyLock<Script> =
    script!("erase_task", Maintains, "storage/index": "fence", "records/tasks": "task" "erase");

/// Follows a task's lease, and then its expiry.
pub(crate) const TASK_JOB: u8 = b'k';

pub(crate) async fn tend_task(keep: &Backend, job: &Job) -> Result<()> {
    Place { keep, scope: Scope::housekeeping(&job.tenant), id: TaskId(job.subject) }.tend().await
}

/// Removes some of a user's tasks. For each, it says whether it was still there, or `None` if the erasure
/// has been finished by someone else. With `ended_millis` it is an erasure that a store has gone back behind.
pub(crate) async fn erase_tasks(
    keep: &Backend,
    fence: Fence<'_>,
    partition: &Partition,
    ended_millis: Option<i64>,
    objects_failed: &AtomicBool,
) -> Result<Vec<Option<bool>>> {
    let facet = [&[kind::TASK_OWNER][..], &fence.user].concat();
    let mut found = Range::new(keep.store(), partition, fence.tenant)
        .read(&facet, None, Direction::Up, 32)
        .await?;
    let made_millis =
        |position: &Bytes| position.clone().try_get_f64().unwrap_or(0.0) as i64 / 1_000;
    found.retain(|position| ended_millis.is_none_or(|ended| made_millis(position) <= ended));
    let erase = async |position: Bytes| {
        let id = TaskId::from_bytes(position.get(8..).unwrap_or_default())?;
        let place = Place { keep, scope: Scope::housekeeping(fence.tenant), id };
        let call =
            place.call(&ERASE).key(fence.key(partition)).arg([&facet[..], &position].concat());
        let mut answer = keep.store().run(&call.flag(ended_millis.is_none()).promised()).await?;
        if answer.word != Word::Ok {
            return Ok(None);
        }
        let was_there = answer.values.int()? == 1;
        if answer.values.int()? == 1 && !objects_failed.load(Relaxed) {
            objects_failed.fetch_or(place.remove_objects().await.is_err(), Relaxed);
        }
        Ok(Some(was_there))
    };
    let mut erasures = Vec::new();
    for position in found {
        erasures.push(erase(position));
    }
    try_join_all(erasures).await
}
