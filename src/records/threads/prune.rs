//! The job that removes an expired thread from the index.

use std::sync::LazyLock;

use super::ThreadId;
use super::place::Place;
use crate::Result;
use crate::base::caller::Scope;
use crate::storage::backend::Backend;
use crate::storage::jobs::Job;
use crate::storage::store::{Script, script};

static PRUNE: LazyLock<Script> =
    script!("prune", Maintains, "records/threads": "thread" "forget" "prune");

/// The job's kind in the queue.
pub(crate) const PRUNE_JOB: u8 = b'p';

pub(crate) async fn prune_thread(keep: &Backend, job: &Job) -> Result<()> {
    let scope = Scope::housekeeping(&job.tenant);
    let place = Place::new(keep, scope, ThreadId::from_bytes(&job.subject)?);
    let call = place.call(&PRUNE).number(job.token);
    place.run(&call).await?;
    Ok(())
}
