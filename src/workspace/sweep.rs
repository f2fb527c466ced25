//! The jobs that remove objects.

use std::sync::LazyLock;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::location::Subject;
use crate::caller::Scope;
use crate::jobs::{self, Job};
use crate::objects::{Objects, Path};
use crate::sessions::Place;
use crate::store::{Script, script};
use crate::{RawJson, Result, TenantId, Threadkeep};

static SWEEP: LazyLock<Script> =
    script!("sweep", Maintains, sessions: "session", workspace: "artifact" "sweep");

/// Removes all objects of one life of a session. The sessions' `lua/session.lua` queues it.
pub(crate) const CLEAR_JOB: u8 = b'w';
/// Removes one object that was abandoned, replaced or deleted. `lua/artifact.lua` queues it.
pub(crate) const DISCARD_JOB: u8 = b'o';

/// An upload in parts, as a cloud knows it.
#[derive(Serialize, Deserialize)]
pub(super) struct Parts {
    pub path: String,
    pub id: String,
}

impl Parts {
    pub fn encode(&self) -> Bytes {
        String::from(RawJson::encode(self)).into()
    }
}

impl Threadkeep {
    pub(crate) async fn remove_objects(&self, objects: &Objects, job: Job) -> Result<()> {
        let subject = Subject(job.subject);
        let place =
            Place { keep: self, scope: Scope::housekeeping(&job.tenant), id: subject.session()? };
        let call = |done: bool| {
            let call =
                place.call(&SWEEP, None).arg(jobs::name(job.kind, &job.subject, &job.tenant));
            call.number(job.token).arg(job.subject.to_vec()).flag(done)
        };
        // A failover must not bring back a pointer to what is removed next.
        let mut answer = self.store().run(&call(false).promised()).await?;
        if answer.word != "ok" {
            return Ok(());
        }
        match job.kind {
            CLEAR_JOB => {
                objects.remove(&subject.workspace(&job.tenant)?, &subject.life(), false).await?
            }
            _ => discard(objects, &job.tenant, subject, &answer.values.bytes()?).await?,
        }
        self.store().run(&call(true)).await?;
        Ok(())
    }
}

/// Removes one object, whole or not. `parts` is empty or what [`Parts::encode`] wrote.
pub(super) async fn discard(
    objects: &Objects,
    tenant: &TenantId,
    subject: Subject,
    parts: &[u8],
) -> Result<()> {
    if let Ok(parts) = serde_json::from_slice::<Parts>(parts)
        && let Ok(path) = Path::parse(&parts.path)
    {
        objects.abort(&path, &parts.id).await?;
    }
    objects.remove(&subject.workspace(tenant)?, &subject.folder(), true).await
}
