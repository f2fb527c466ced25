//! An artifact on its way into an export, or out of one.

use std::pin::pin;
use std::sync::{LazyLock, OnceLock};

use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::artifact::Pointer;
use super::location::{self, Subject};
use super::measure::Meter;
use super::sweep::{self, CLEAR_JOB, Parts};
use crate::base::time;
use crate::records::sessions::{Arrival, Place};
use crate::storage::jobs::{self, Lease};
use crate::storage::store::{Script, script};
use crate::{Error, ErrorCode, Result};

static PARTS: LazyLock<Script> = script!("parts", Maintains, "records/sessions": "session", "records/workspace": "artifact" "parts");

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ArtifactLine {
    name: String,
    version: u64,
    pub size: u64,
    sha256: String,
    #[serde(serialize_with = "time::write_time", deserialize_with = "time::read_time")]
    updated_at: DateTime<Utc>,
}

pub(crate) async fn outgoing(
    place: Place<'_>,
    name: String,
    pointer: Bytes,
) -> Result<(ArtifactLine, BoxStream<'static, Result<Bytes>>)> {
    let Pointer { version, subject, content, millis } = Pointer::decode(pointer)?;
    let (path, size) = (subject.object(place.scope.tenant, &name)?, content.size);
    let bytes = match size {
        0 => Some(stream::empty().boxed()),
        _ => place.keep.objects().await?.read(&path, size, 0..size).await?,
    };
    let bytes =
        bytes.ok_or_else(|| Error::new(ErrorCode::Damaged, "An artifact's object is missing."))?;
    Ok((
        ArtifactLine {
            name,
            version,
            size,
            sha256: hex::encode(content.sha256),
            updated_at: time::from_millis(millis),
        },
        bytes,
    ))
}

impl ArtifactLine {
    /// Writes the object, under a job that removes it unless the session appears.
    pub async fn receive(
        self,
        session: &mut Arrival<'_>,
        body: impl Stream<Item = Result<Bytes>> + Send,
    ) -> Result<()> {
        location::check_name(&self.name)?;
        session.add_artifact(&self.name, self.version, self.size)?;
        let (place, start) = (session.place, session.subject());
        let (objects, tenant) = (place.keep.objects().await?, place.scope.tenant);
        if session.lease.is_none() {
            let (job, queue) = (
                jobs::name(CLEAR_JOB, &[&start[..], &[0; 6]].concat(), tenant),
                place.partition().object_jobs(),
            );
            session.lease = Some(
                Lease::take(place.keep, place.partition(), queue, job, Arrival::STAGED_MILLIS)
                    .await?,
            );
        }
        let subject =
            Subject::from_bytes(&[&start[..], &uuid::Uuid::new_v4().as_bytes()[..6]].concat())?;
        let (path, parts, mut meter) =
            (subject.object(tenant, &self.name)?, OnceLock::new(), Meter::default());
        let note = |parts: Bytes| async move {
            place
                .keep
                .store()
                .run(&place.call(&PARTS, None).arg(subject.0.to_vec()).arg(parts))
                .await?;
            Ok(())
        };
        let written = {
            let held = stream::try_unfold(
                (body.boxed(), &mut *session),
                |(mut body, session)| async move {
                    let Some(chunk) = body.try_next().await? else { return Ok(None) };
                    session.hold().await.map(|()| Some((chunk, (body, session))))
                },
            );
            let record = |id| {
                note(parts.get_or_init(|| Parts { path: path.to_string(), id }.encode()).clone())
            };
            let metered = pin!(held.inspect_ok(|chunk| meter.add(chunk)));
            objects.write(place.scope.tenant, &path, Some(self.size), metered, record).await
        };
        match (&written, parts.get()) {
            (Ok(()), Some(_)) => note(Bytes::new()).await?,
            (Err(_), Some(parts)) => drop(sweep::discard(objects, tenant, subject, parts).await),
            _ => {}
        }
        written?;
        let content = meter.finish();
        if content.size != self.size || hex::encode(content.sha256) != self.sha256 {
            return Err(Error::invalid("sha256", "of an artifact is not that of its bytes"));
        }
        let pointer = Pointer {
            version: self.version,
            subject,
            content,
            millis: self.updated_at.timestamp_millis(),
        };
        let rest = [&(content.size as f64).to_be_bytes()[..], &subject.0, &pointer.rest()].concat();
        session.entry("a:", &self.name, self.version, &rest)?;
        session.hold().await
    }
}
