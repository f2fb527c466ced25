//! The job that removes an expired thread from the index.

use std::sync::LazyLock;

use super::place::Place;
use super::{ThreadId, script};
use crate::caller::Scope;
use crate::jobs::Job;
use crate::store::Script;
use crate::{Result, Threadkeep};

static PRUNE: LazyLock<Script> = script!("prune", Maintains, "thread", "forget", "prune");

/// The job's kind in the queue.
pub(crate) const PRUNE_JOB: u8 = b'p';

impl Threadkeep {
    pub(crate) async fn prune_thread(&self, job: &Job) -> Result<()> {
        let scope = Scope { tenant: &job.tenant, user: None, may_renew: false };
        let place = Place::new(self, scope, ThreadId::from_bytes(&job.subject)?);
        let call = place.call_with_jobs(&PRUNE).arg(place.job()).number(job.token);
        self.store().run(&call).await?;
        Ok(())
    }
}
