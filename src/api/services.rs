//! The public methods for a whole tenant or store.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::Stream;
use futures_util::stream::BoxStream;

use crate::services::erasure::{self, EraseUser, Erased};
use crate::services::projects::{self, ListProjects, Project};
use crate::services::transfer::{self, Export, Imported};
use crate::services::{recovery, worker};
use crate::storage::restoring::Restored;
use crate::{Caller, Page, Result, Threadkeep};

impl Threadkeep {
    /// Lists projects, most recently active first.
    pub async fn list_projects(
        &self,
        caller: &Caller,
        request: ListProjects,
    ) -> Result<Page<Project>> {
        projects::list_projects(self.backend(), caller, request).await
    }

    /// Brings back every tenant's records that object storage has and the store lacks, as
    /// [`run_jobs`](Self::run_jobs) does by itself after a loss. This also takes over the objects of a
    /// store that had other settings, and mends records of which Redis has evicted a part. It may be
    /// repeated, and run while replicas serve. `progress` is told after each record.
    pub async fn restore(&self, progress: impl FnMut(&Restored) + Send) -> Result<Restored> {
        recovery::restore(self.backend(), progress).await
    }

    /// Streams records for an admin, in bounded memory, and renews none. Each is whole; the stream is
    /// no snapshot of one instant. If it fails midway, its last line says why, and then so does an item.
    pub async fn export(
        &self,
        caller: &Caller,
        request: Export,
    ) -> Result<BoxStream<'static, Result<Bytes>>> {
        transfer::export(self.backend(), caller, request).await
    }

    /// Adds the records of an export to an admin's tenant, under their own ids, in bounded memory.
    /// Each appears whole or not at all, and none is replaced. After an error, those before it stay,
    /// and the import can be repeated.
    pub async fn import<E: std::fmt::Display>(
        &self,
        caller: &Caller,
        body: impl Stream<Item = Result<Bytes, E>> + Send,
    ) -> Result<Imported> {
        transfer::import(self.backend(), caller, body).await
    }

    /// Erases a user's records and objects, for an admin. It may be repeated, and it is finished by
    /// a job if it is cut short. The user may make new records afterwards.
    pub async fn erase_user(&self, caller: &Caller, request: EraseUser) -> Result<Erased> {
        erasure::erase_user(self.services(), caller, request).await
    }

    /// Does background work, such as removing what has expired, until the future is dropped. At
    /// least one process on each store should run it; any number may.
    pub async fn run_jobs(&self) -> Infallible {
        worker::run_jobs(self.services()).await
    }

    /// Does the background work that is due now, for a program that prefers its own schedule.
    pub async fn run_due_jobs(&self) -> Result<()> {
        worker::run_due_jobs(self.services()).await
    }
}
