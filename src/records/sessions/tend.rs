//! The job that settles a session's end, and at last removes it from the index.

use std::sync::LazyLock;

use super::{Place, SessionId};
use crate::Result;
use crate::base::caller::Scope;
use crate::storage::backend::Backend;
use crate::storage::index::Facet;
use crate::storage::jobs::{Job, Queue};
use crate::storage::store::{Partition, Script, script};

static TEND: LazyLock<Script> =
    script!("tend", Maintains, "records/sessions": "session" "forget" "tend");

/// The job's kind in the queue. `job` in `lua/session.lua` writes it.
pub(crate) const SESSION_JOB: u8 = b's';

pub(crate) async fn tend_session(keep: &Backend, job: Job) -> Result<()> {
    let id = SessionId::from_bytes(&job.subject)?;
    let place = Place { keep, scope: Scope::housekeeping(&job.tenant), id };
    let mut values = keep.store().run(&place.call(&TEND, None).number(job.token)).await?.values;
    let Ok(owner) = values.bytes() else { return Ok(()) };
    // A zero byte, and with a user its facet and name.
    let user = owner.get(1 + size_of::<Facet>()..).and_then(|name| str::from_utf8(name).ok());
    Place { scope: Scope { user, ..place.scope }, ..place }.note_if_stray(values.int()?).await
}

pub(super) async fn tend_due_sessions(keep: &Backend) -> Result<()> {
    let queue = Queue {
        name: "records",
        key: Partition::jobs,
        kinds: &[SESSION_JOB],
        batch: 32,
        to_the_end: false,
        removes_objects: false,
    };
    queue.drain(keep.store(), keep.clock(), &|job| Box::pin(tend_session(keep, job))).await
}
