//! The jobs that remove objects.

use std::sync::LazyLock;

use bytes::Bytes;
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::location::Subject;
use crate::base::caller::Scope;
use crate::records::sessions::{COPIER, Place};
use crate::storage::backend::Backend;
use crate::storage::jobs::{self, Job};
use crate::storage::ledger::settle;
use crate::storage::objects::{Objects, Path, sessions_folder};
use crate::storage::store::{Needs, Script, Word, script};
use crate::{RawJson, Result, TenantId};

static SWEEP: LazyLock<Script> = script!("sweep", Maintains, "records/sessions": "session", "records/workspace": "artifact" "sweep");
static STRAYS: LazyLock<Script> = script!("stray_artifacts", Reads, "records/sessions": "session", "records/workspace": "artifact" "strays");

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

pub(crate) async fn remove_objects(keep: &Backend, objects: &Objects, job: Job) -> Result<()> {
    let subject = Subject(job.subject);
    let place = Place { keep, scope: Scope::housekeeping(&job.tenant), id: subject.session()? };
    let call = |done: bool| {
        let call = place.call(&SWEEP, None).arg(jobs::name(job.kind, &job.subject, &job.tenant));
        call.number(job.token).arg(job.subject.to_vec()).flag(done)
    };
    // Neither a failover nor a recovery must bring back a pointer to what is removed next.
    settle(keep, &COPIER, &job.tenant, place.id.as_bytes()).await?;
    let mut answer = keep.store().run(&call(false).needs(Needs::Ledger).promised()).await?;
    if answer.word != Word::Ok {
        return Ok(());
    }
    match job.kind {
        CLEAR_JOB => {
            objects.remove(&subject.workspace(&job.tenant)?, &subject.life(), false).await?
        }
        _ => discard(objects, &job.tenant, subject, &answer.values.bytes()?).await?,
    }
    keep.store().run(&call(true)).await?;
    Ok(())
}

/// Removes the objects that no session of a tenant can reach.
pub(crate) async fn sweep_artifacts(keep: &Backend, tenant: &TenantId) -> Result<()> {
    let objects = keep.objects().await?;
    let mut folders = objects.subfolders(&sessions_folder(tenant));
    while let Some((name, paths)) = folders.try_next().await? {
        let Ok(id) = name.parse() else { continue };
        let place = Place { keep, scope: Scope::housekeeping(tenant), id };
        let found = paths.iter().filter_map(|path| Subject::in_path(id, path));
        let call =
            place.call(&STRAYS, None).args(found.map(|subject| Bytes::from_owner(subject.0)));
        let mut answer = keep.store().run(&call.needs(Needs::Ledger)).await?;
        for subject in answer.values.strings().unwrap_or_default() {
            discard(objects, tenant, Subject::from_bytes(&subject)?, &[]).await?;
        }
    }
    Ok(())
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
