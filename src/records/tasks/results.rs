//! Results that are too large for the store. Each is one object in its task's folder.

use futures_util::TryStreamExt;
use serde::de::IgnoredAny;

use super::place::Place;
use super::record::{Outcome, Stored};
use super::{Task, TaskId};
use crate::base::caller::Scope;
use crate::base::hash::digest;
use crate::base::{buffers, limits};
use crate::storage::backend::Backend;
use crate::storage::jobs::{Job, Lease};
use crate::storage::objects::{Objects, Packed, Path, tenant_folder};
use crate::storage::witness::witness;
use crate::{Error, ErrorCode, RawJson, Result, TenantId};

/// Removes a task's folder once the task has gone. `lua/update.lua` queues it.
pub(crate) const RESULT_JOB: u8 = b'q';

fn tasks_folder(tenant: &TenantId) -> Path {
    tenant_folder(tenant).join("tasks")
}

/// By its content, so that a repeat writes the same object, and another result cannot replace it.
pub(super) fn object_name(result: &RawJson) -> String {
    hex::encode(digest::<16>(&[result.as_str().as_bytes()]))
}

impl Place<'_> {
    fn path(self, name: &str) -> Path {
        tasks_folder(self.scope.tenant)
            .join(self.id.to_string())
            .join([name, Objects::EXTENSION].concat())
    }

    pub async fn write_result(self, name: &str, result: &RawJson) -> Result<()> {
        witness(self.keep, self.partition()).await?;
        let label =
            serde_json::json!({"format": Objects::FORMAT, "tenant": self.scope.tenant.as_str()});
        self.keep
            .objects()
            .await?
            .write_packed(&self.path(name), &label, result.as_str().into())
            .await
    }

    /// The task with its result, wherever that is.
    pub async fn whole(self, stored: Stored) -> Result<Task> {
        let Some(Outcome::Object(name)) = &stored.outcome else { return Ok(stored.into()) };
        buffers::before_read(limits::BODY_BYTES).await?;
        let result = match self.keep.objects().await?.read_packed(&self.path(name)).await? {
            Packed::Whole(IgnoredAny, json) => serde_json::from_slice(&json).ok(),
            Packed::Missing | Packed::Damaged => None,
        };
        if result.is_none() {
            // It may have just expired.
            self.read(false).await?;
            let message =
                "The task's result is missing from object storage, or damaged. Run it again.";
            return Err(Error::new(ErrorCode::Damaged, message));
        }
        Ok(Task { result, ..stored.into() })
    }

    pub async fn remove_objects(self) -> Result<()> {
        let objects = self.keep.objects().await?;
        objects.remove(&tasks_folder(self.scope.tenant), &self.id.to_string(), true).await
    }

    /// Removes the task's objects if it has gone. If not, says when it will.
    async fn collect(self) -> Result<Option<i64>> {
        match self.read(false).await {
            Ok(task) => Ok(Some(task.state.expires_millis)),
            Err(error) if error.code() == ErrorCode::NotFound => {
                self.remove_objects().await.map(|()| None)
            }
            Err(error) => Err(error),
        }
    }
}

pub(crate) async fn remove_result(keep: &Backend, job: Job) -> Result<()> {
    let place = Place { keep, scope: Scope::housekeeping(&job.tenant), id: TaskId(job.subject) };
    let lease = Lease::of(keep, place.partition(), place.partition().object_jobs(), &job);
    match place.collect().await? {
        Some(due) => lease.postpone(due).await,
        None => lease.finish().await,
    }
}

/// Removes the objects of a tenant's tasks that the store does not know.
pub(crate) async fn sweep_results(keep: &Backend, tenant: &TenantId) -> Result<()> {
    let mut folders = keep.objects().await?.subfolders(&tasks_folder(tenant));
    while let Some((name, _)) = folders.try_next().await? {
        let Ok(id) = name.parse() else { continue };
        Place { keep, scope: Scope::housekeeping(tenant), id }.collect().await?;
    }
    Ok(())
}
