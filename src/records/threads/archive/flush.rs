//! Puts a snapshot of a hot thread into object storage.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;

use super::head::Head;
use super::reconcile::look;
use super::{Folder, Manifest, Stub, Writer};
use crate::records::threads::context::Description;
use crate::records::threads::get::{self, Purpose};
use crate::records::threads::line::TurnLine;
use crate::records::threads::peek::{Peeked, peek};
use crate::records::threads::place::{Place, accepted};
use crate::records::threads::record::Record;
use crate::records::threads::state::State;
use crate::storage::jobs::Lease;
use crate::storage::store::{Call, Script, Word, codec, script};
use crate::storage::witness::witness;
use crate::{Error, ErrorCode, Result};

static SNAPSHOT: LazyLock<Script> =
    script!("snapshot", Reads, "records/threads": "thread" "read" "snapshot");
static ARCHIVE: LazyLock<Script> =
    script!("archive", Maintains, "records/threads": "thread" "push" "forget" "archive");

const STEP_TURNS: u64 = 500;

/// What `lua/snapshot.lua` returns.
pub(super) struct Snapshot {
    pub description: Description,
    pub manifest: Manifest,
    pub pins: Vec<Record>,
    pub fields: BTreeMap<String, Bytes>,
    /// They are only in Redis, so the thread has to stay there.
    pub has_runs: bool,
    era: Bytes,
    connection: u64,
}

impl Snapshot {
    /// `None` if the thread is cold.
    pub async fn take(place: Place<'_>) -> Result<Option<Self>> {
        let answer = place.run(&place.call(&SNAPSHOT)).await?;
        if answer.word == Word::Cold {
            return Ok(None);
        }
        let mut values = accepted(answer)?.values;
        let (description, pins) =
            (Description::read(place.id, &mut values)?, Record::decode_all(values.strings()?)?);
        let field =
            |pair: &[Bytes]| (String::from_utf8_lossy(&pair[0]).into_owned(), pair[1].clone());
        let mut fields: BTreeMap<_, _> = values.strings()?.chunks_exact(2).map(field).collect();
        let manifest =
            [fields.get("manifest").cloned(), fields.remove("deleted"), fields.remove("patched")];
        let (manifest, has_runs) = (
            Manifest::decode(manifest)?,
            fields.remove("ended").is_some() || description.run_id.is_some(),
        );
        let (era, connection) = (values.bytes()?, place.keep.store().connection(place.partition()));
        Ok(Some(Self { description, manifest, pins, fields, has_runs, era, connection }))
    }

    /// Builds on a head that has nothing that this snapshot lacks, as if it had been its own flush.
    pub async fn adopt(&self, folder: Folder<'_>, head: &Head) -> Result<()> {
        let base = self.fields.get("manifest").cloned();
        swap(folder, base, head, &head.state, [Bytes::new(), self.era.clone()], [0; 2])
            .await
            .map(drop)
    }

    /// It comes after a [`look`]. With `cool`, the thread goes cold unless it has been used since the
    /// snapshot. A flush that is overtaken by another ends quietly. Says whether it wrote a head.
    pub async fn flush(
        mut self,
        folder: Folder<'_>,
        cool: bool,
        mut lease: Option<&mut Lease<'_>>,
    ) -> Result<bool> {
        let (place, was) = (folder.place, self.description.state);
        let began = place.keep.now().timestamp_millis();
        let amended = self.manifest.amends.lengths;
        let (mut writer, mut after) = (Writer::new(folder, self.manifest), was.archived);
        writer.scrub(was.oldest).await?;
        while after < was.last {
            let limit = STEP_TURNS.min(was.last - after) as u32;
            let Some((page, _)) =
                get::hot(place, after, limit, Purpose::Copy, crate::base::limits::BODY_BYTES)
                    .await?
            else {
                return Ok(false);
            };
            let ours = page.description.state.incarnation() == was.incarnation()
                && page.description.state.archived == was.archived;
            let held = match &mut lease {
                Some(lease) => lease.hold().await?,
                None => true,
            };
            let Some(last) = page.turns.last().filter(|_| ours && held) else { return Ok(false) };
            after = last.seq;
            writer.push(page.turns).await?;
        }
        let manifest = Manifest {
            flushed_millis: began,
            activity_micros: was.activity_micros,
            ..writer.finish().await?
        };

        let mut state = State {
            first: was.last + 1,
            archived: was.last,
            saved: was.revision,
            backlog: 0,
            files: false,
            ..was.clone()
        };
        state.limit(place.keep.policy().max_retention);
        let (base, summary, preview) = (
            self.fields.remove("manifest"),
            self.fields.remove("summary"),
            self.fields.remove("preview"),
        );
        let head = Head {
            state,
            context: self.description.context,
            summary: get::read_summary(summary)?,
            preview: preview.and_then(|packed| codec::unpack(&packed)).unwrap_or_default(),
            pins: self.pins.iter().map(TurnLine::of).collect::<Result<_>>()?,
            manifest,
            remembered: self
                .fields
                .into_iter()
                .map(|(name, value)| (name, BASE64_STANDARD.encode(value)))
                .collect(),
        };
        witness(place.keep, place.partition()).await?;
        if place.keep.store().connection(place.partition()) != self.connection {
            return Ok(false);
        }
        head.write(folder).await?;

        let stub = if cool { Stub::encode(place.id, &head) } else { Bytes::new() };
        if !swap(folder, base, &head, &was, [stub, self.era], amended).await? {
            // The thread may have been deleted, or restored from an earlier head, while this was written.
            look(folder).await?;
        }
        Ok(true)
    }
}

async fn swap(
    folder: Folder<'_>,
    base: Option<Bytes>,
    head: &Head,
    was: &State,
    stub_and_era: [Bytes; 2],
    amended: [usize; 2],
) -> Result<bool> {
    let call =
        folder.place.call(&ARCHIVE).arg(folder.incarnation.to_vec()).arg(base.unwrap_or_default());
    // What it replaces is removed later, so a failover must not undo it.
    let call = call.arg(head.manifest.encode()).arg(was.encode()).args(stub_and_era);
    let call = amended.into_iter().fold(call, Call::number).replicated();
    Ok(folder.place.run(&call).await?.word == Word::Ok)
}

/// Flushes without waiting for the job: for an append that finds the backlog at its bound, as a fast
/// writer does, and for the delete of an archived turn.
pub(in crate::records::threads) async fn catch_up(place: Place<'_>) -> Result<()> {
    let flushing = async {
        let Peeked::Hot(thread, _) = peek(place).await? else { return Ok(()) };
        let folder = Folder::open(place, thread.state.incarnation()).await?;
        let Some(snapshot) = look(folder).await?.1 else { return Ok(()) };
        snapshot.flush(folder, false, None).await.map(drop)
    };
    flushing.await.map_err(|error| match error.code() {
        ErrorCode::Unavailable => {
            let message = "This thread has 10,000 turns or 32 MiB that wait for the archive, and takes no more until they are there.";
            let cause = format!("{message} {}", error.cause());
            Error::unchanged(ErrorCode::Unavailable, cause, "try again shortly")
        }
        _ => error,
    })
}
