//! The job that removes an expired thread from the index.

use std::sync::LazyLock;

use super::ThreadId;
use super::place::Place;
use crate::caller::Scope;
use crate::jobs::Job;
use crate::store::{Script, script};
use crate::{Result, Threadkeep};

static PRUNE: LazyLock<Script> = script!("prune", Maintains, threads: "thread" "forget" "prune");

/// The job's kind in the queue.
pub(crate) const PRUNE_JOB: u8 = b'p';

impl Threadkeep {
    pub(crate) async fn prune_thread(&self, job: &Job) -> Result<()> {
        let scope = Scope::housekeeping(&job.tenant);
        let place = Place::new(self, scope, ThreadId::from_bytes(&job.subject)?);
        let call = place.call(&PRUNE).number(job.token);
        place.run(&call).await?;
        Ok(())
    }
}
