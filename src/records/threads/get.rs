//! Reading a thread and its turns as they were stored.

use bytes::Bytes;
use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::archive::{self, Cold, Folder, Manifest};
use super::context::Description;
use super::place::{Place, ROUNDS, accepted, contended};
use super::record::{self, Record};
use super::{ConversationTurn, ThreadContext, ThreadId, excerpt};
use crate::base::{cpu, limits};
use crate::storage::backend::Backend;
use crate::storage::store::{Call, Reader, Word, codec, reader};
use crate::{Caller, Error, Result};

static GET: Reader = reader!("get", "records/threads": "thread" "read" "get");

const DEFAULT_LIMIT: u32 = 100;

/// Reads a thread and a page of its turns.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct GetThread {
    /// The thread to read.
    pub continuation_id: ThreadId,
    /// Start after the turn with this seq.
    pub after_seq: Option<u64>,
    /// At most this many turns: 100 if omitted, 1,000 at most.
    pub limit: Option<u32>,
    /// At most this many tokens of turns. A turn that alone is larger comes in excerpts.
    pub max_tokens: Option<u64>,
    /// Where to go on inside a turn that comes in excerpts.
    pub offset: Option<u64>,
    /// Do not renew the thread.
    #[serde(default)]
    pub peek: bool,
    /// The user to act for.
    pub user_id: Option<String>,
}

impl GetThread {
    /// Reads the first page.
    pub fn new(continuation_id: ThreadId) -> Self {
        Self {
            continuation_id,
            after_seq: None,
            limit: None,
            max_tokens: None,
            offset: None,
            peek: false,
            user_id: None,
        }
    }
}

/// A thread and a page of its turns.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ThreadPage {
    /// The thread.
    #[serde(flatten)]
    pub thread: ThreadContext,
    /// The summary that compaction stored, if any.
    pub summary: Option<String>,
    /// The turns, oldest first.
    pub turns: Vec<ConversationTurn>,
    /// Whether more follows this page.
    pub has_more: bool,
    /// With `has_more`: how to get the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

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
    let read = || async move {
        for _ in 0..ROUNDS {
            if let Some((page, manifest)) = hot(place, after, limit, purpose).await? {
                let Some(manifest) = manifest else { return Ok(page) };
                let folder = Folder::open(place, page.description.state.incarnation()).await?;
                return page.completed(folder, &manifest, after, limit).await;
            }
            if let Some(cold) = Cold::open(place).await? {
                let summary = cold.head.summary.as_ref().map(|summary| codec::pack(summary).into());
                let page = Stored {
                    description: cold.description(),
                    summary,
                    pins: cold.head.pins()?,
                    turns: Vec::new(),
                };
                return page.completed(cold.folder, &cold.head.manifest, after, limit).await;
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
) -> Result<Option<(Stored, Option<Manifest>)>> {
    let arguments = |call: Call| {
        let call = call.number(after).number(limit).number(limits::BODY_BYTES);
        if matches!(purpose, Purpose::Copy) { call.bulk() } else { call }
    };
    let answer = place.read(&GET, matches!(purpose, Purpose::Use), arguments).await?;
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
    ) -> Result<Self> {
        let state = &self.description.state;
        let from = after.saturating_add(1).max(state.oldest);
        let wanted = from..=from.saturating_add(u64::from(limit) - 1).min(state.first - 1);
        let mut turns = manifest.oldest(folder, wanted, limits::BODY_BYTES).await?;
        let joins = turns.last().is_some_and(|turn| turn.seq + 1 == state.first);
        if joins
            && record::total_length(&turns) + record::total_length(&self.turns)
                <= limits::BODY_BYTES
        {
            turns.append(&mut self.turns);
        }
        Ok(Self { turns, ..self })
    }
}

pub(super) fn read_summary(stored: Option<Bytes>) -> Result<Option<String>> {
    let unpack = |packed: Bytes| codec::unpack(&packed).ok_or_else(|| Error::unreadable("summary"));
    stored.map(unpack).transpose()
}

pub(crate) async fn get_thread(
    keep: &Backend,
    caller: &Caller,
    request: GetThread,
) -> Result<ThreadPage> {
    let place = Place::new(keep, caller.reading(&request.user_id)?, request.continuation_id);
    let limit = request.limit.unwrap_or(DEFAULT_LIMIT);
    let limit = limits::check_count("limit", limit, limits::PAGE_ITEMS)?;
    let budget = excerpt::Budget::new(request.max_tokens, request.offset)?;
    let after = request.after_seq.unwrap_or(0);
    let purpose = if request.peek { Purpose::Peek } else { Purpose::Use };
    let mut stored = fetch(place, after, limit, purpose).await?;

    // `through` is the last turn that has been taken or passed over.
    let (mut records, mut through) = (Vec::new(), after);
    loop {
        let read = stored.take_after(through);
        let had_tombstones = read.iter().any(Record::is_deleted);
        for turn in read {
            if !turn.is_deleted() && records.len() == limit as usize {
                break;
            }
            through = turn.seq;
            records.extend((!turn.is_deleted()).then_some(turn));
        }
        let is_short = records.len() < limit as usize
            && record::total_length(&records) < limits::BODY_BYTES / 16;
        if !(had_tombstones && is_short && through < stored.description.state.last) {
            break;
        }
        stored = fetch(place, through, limit.max(DEFAULT_LIMIT), Purpose::Peek).await?;
    }
    let last = stored.description.state.last;
    let end = records.last().filter(|_| through >= last).map_or(last, |turn| turn.seq);
    let cut = cpu::run(record::total_length(&records), move || budget.take(&records)).await?;
    let shown = cut.turns.last().map(ConversationTurn::seq);
    let hint = match (shown, cut.next_offset) {
        (Some(seq), Some(offset)) => Some(format!(
            "Turn {seq} goes on. For the rest, repeat this call with after_seq {} and offset \
             {offset}.",
            seq - 1
        )),
        (Some(seq), None) if seq < end => Some(format!(
            "More turns follow. For them, repeat this call with after_seq {seq} and no offset."
        )),
        _ => None,
    };
    Ok(ThreadPage {
        thread: stored.description.into(),
        summary: read_summary(stored.summary)?,
        turns: cut.turns,
        has_more: hint.is_some(),
        hint,
    })
}
