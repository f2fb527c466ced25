//! Fetches a thread's stored turns, from Redis or from its archive.

use bytes::Bytes;
use futures_util::FutureExt;

use super::archive::{self, Cold, Folder, Manifest};
use super::context::Description;
use super::place::{Place, ROUNDS, accepted, contended};
use super::record::{self, Record};
use crate::base::buffers::{LIGHT_BYTES, first_room, make_way, more_room};
use crate::base::limits;
use crate::storage::store::{Call, Reader, Word, codec, reader};
use crate::{Error, Result};

static GET: Reader = reader!("get", "records/threads": "thread" "read" "get");

/// A page as it is stored.
pub(super) struct Stored {
    pub description: Description,
    pub summary: Option<Bytes>,
    /// The pinned turns that the cap has passed.
    pub pins: Vec<Record>,
    pub turns: Vec<Record>,
}

#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Use,
    Peek,
    Copy,
}

/// Reads a page, from wherever its turns are.
pub(super) async fn fetch(
    place: Place<'_>,
    after: u64,
    limit: u32,
    purpose: Purpose,
) -> Result<Stored> {
    if matches!(purpose, Purpose::Copy) {
        make_way();
    }
    let mut room = first_room();
    loop {
        let page = within(place, after, limit, purpose, room).await?;
        let ends = page.turns.last().is_none_or(|turn| turn.seq == page.description.state.last);
        let besides =
            record::total_length(&page.pins) + page.summary.as_ref().map_or(0, Bytes::len);
        let fits = record::total_length(&page.turns) + besides <= room;
        if room > LIGHT_BYTES || (fits && (ends || page.turns.len() == limit as usize)) {
            return Ok(page);
        }
        drop(page);
        room = more_room(room, limits::BODY_BYTES).await?;
    }
}

/// At least one turn, and then `room` bytes.
async fn within(
    place: Place<'_>,
    after: u64,
    limit: u32,
    purpose: Purpose,
    room: usize,
) -> Result<Stored> {
    let read = || async move {
        for _ in 0..ROUNDS {
            if let Some((page, manifest)) = hot(place, after, limit, purpose, room).await? {
                let Some(manifest) = manifest else { return Ok(page) };
                let folder = Folder::open(place, page.description.state.incarnation()).await?;
                return page.completed(folder, &manifest, after, limit, room).await;
            }
            if let Some(cold) = Cold::open(place).await? {
                let summary = cold.head.summary.as_ref().map(|summary| codec::pack(summary).into());
                let page = Stored {
                    description: cold.description(),
                    summary,
                    pins: cold.head.pins()?,
                    turns: Vec::new(),
                };
                return page.completed(cold.folder, &cold.head.manifest, after, limit, room).await;
            }
        }
        Err(contended())
    };
    let mut page = archive::twice_if_damaged(read).boxed().await?;
    page.pins.retain(|pin| pin.seq < page.description.state.oldest() && !pin.is_deleted());
    Ok(page)
}

/// What Redis has of a page, and the manifest if the rest is archived. `None` for a cold thread.
pub(super) async fn hot(
    place: Place<'_>,
    after: u64,
    limit: u32,
    purpose: Purpose,
    room: usize,
) -> Result<Option<(Stored, Option<Manifest>)>> {
    let arguments = |call: Call| {
        let call = call.number(after).number(limit).number(room);
        if room > LIGHT_BYTES || matches!(purpose, Purpose::Copy) { call.bulk() } else { call }
    };
    let answer = place.read(&GET, matches!(purpose, Purpose::Use), &arguments).await?;
    if answer.word == Word::Cold {
        return Ok(None);
    }
    let mut values = accepted(answer)?.values;
    let page = Stored {
        description: Description::read(place.id, &mut values)?,
        summary: values.optional()?,
        pins: Record::decode_all(values.strings()?)?,
        turns: Record::decode_all(values.strings()?)?,
    };
    Ok(Some((page, Manifest::read(&mut values)?)))
}

impl Stored {
    /// Its pinned and other turns after one, in order.
    pub fn take_after(&mut self, seq: u64) -> Vec<Record> {
        self.pins.drain(..).chain(self.turns.drain(..)).filter(|turn| turn.seq > seq).collect()
    }

    /// Puts the archived turns of the page before the others.
    async fn completed(
        mut self,
        folder: Folder<'_>,
        manifest: &Manifest,
        after: u64,
        limit: u32,
        room: usize,
    ) -> Result<Self> {
        let state = &self.description.state;
        let from = after.saturating_add(1).max(state.oldest);
        let wanted = from..=from.saturating_add(u64::from(limit) - 1).min(state.first - 1);
        let mut turns = manifest.oldest(folder, wanted, room).await?;
        let joins = turns.last().is_some_and(|turn| turn.seq + 1 == state.first);
        if joins && record::total_length(&turns) + record::total_length(&self.turns) <= room {
            turns.append(&mut self.turns);
        }
        Ok(Self { turns, ..self })
    }
}

pub(super) fn read_summary(stored: Option<Bytes>) -> Result<Option<String>> {
    let unpack = |packed: Bytes| codec::unpack(&packed).ok_or_else(|| Error::unreadable("summary"));
    stored.map(unpack).transpose()
}
