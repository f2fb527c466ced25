//! A hold on one job, for work that may outlast a claim.

use std::sync::LazyLock;

use bytes::Bytes;

use super::{Job, LEASE_MILLIS};
use crate::Result;
use crate::storage::backend::Backend;
use crate::storage::store::{Needs, Partition, Script, Word, script};

static MOVE: LazyLock<Script> = script!("move", Maintains, "storage/jobs": "move");

/// The job runs elsewhere if its holder stops moving it on.
pub(crate) struct Lease<'a> {
    keep: &'a Backend,
    partition: &'a Partition,
    queue: String,
    pub name: Bytes,
    /// When the job is due.
    pub token: i64,
    millis: i64,
}

impl<'a> Lease<'a> {
    /// Of a job that has been claimed.
    pub fn of(keep: &'a Backend, partition: &'a Partition, queue: String, job: &Job) -> Self {
        Self {
            keep,
            partition,
            queue,
            name: job.name.clone(),
            token: job.token,
            millis: LEASE_MILLIS,
        }
    }

    /// Queues a job, and takes it from whoever holds it.
    pub async fn take(
        keep: &'a Backend,
        partition: &'a Partition,
        queue: String,
        name: Vec<u8>,
        millis: i64,
    ) -> Result<Self> {
        let token = keep.now().timestamp_millis() + millis;
        let lease = Self { keep, partition, queue, name: name.into(), token, millis };
        lease.send(None, Some(token)).await.map(|_| lease)
    }

    /// Renews it if a fifth has passed. False if it has been lost.
    pub async fn hold(&mut self) -> Result<bool> {
        let due = self.keep.now().timestamp_millis() + self.millis;
        if due - self.token < self.millis / 5 {
            return Ok(true);
        }
        let held = self.send(Some(self.token), Some(due)).await?;
        self.token = if held { due } else { self.token };
        Ok(held)
    }

    /// Renews it while `work` runs. That goes on if the lease is lost, since jobs may run twice.
    pub async fn hold_during<T>(&mut self, work: impl Future<Output = T>) -> T {
        let holding = async {
            loop {
                tokio::time::sleep(std::time::Duration::from_secs(1)).await;
                let _ = self.hold().await;
            }
        };
        tokio::select! {
            outcome = work => outcome,
            never = holding => never,
        }
    }

    /// Has the job come back at that time, unless someone has moved it meanwhile.
    pub async fn postpone(self, due_millis: i64) -> Result<()> {
        self.send(Some(self.token), Some(due_millis)).await.map(drop)
    }

    /// Takes the job off the queue, unless someone has moved it meanwhile.
    pub async fn finish(self) -> Result<()> {
        self.send(Some(self.token), None).await.map(drop)
    }

    async fn send(&self, token: Option<i64>, due: Option<i64>) -> Result<bool> {
        let call = MOVE
            .on(self.partition)
            .needs(Needs::Nothing)
            .key(self.queue.clone())
            .arg(self.name.clone());
        let call = call.optional(token).optional(due);
        // A job that is queued stands for work that is about to begin.
        let call = if token.is_none() { call.replicated() } else { call };
        Ok(self.keep.store().run(&call).await?.word == Word::Ok)
    }
}
