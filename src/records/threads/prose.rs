//! A thread as search sees it: the words of its turns, whatever their dialect.

use chrono::DateTime;

use super::ThreadId;
use super::archive::Incarnation;
use super::context::Description;
use super::get::{self, Purpose};
use super::history::{Message, parse};
use super::peek::{self, Peeked};
use super::place::Place;
use super::record::{self, Record};
use crate::base::caller::Scope;
use crate::base::cpu;
use crate::base::json::Object;
use crate::storage::backend::Backend;
use crate::{ErrorCode, Result, TenantId};

/// Which turns a thread holds, and whose it is.
#[derive(Debug, Clone)]
pub(crate) struct Outline {
    pub id: ThreadId,
    pub project_id: Option<String>,
    pub session_id: Option<String>,
    pub user_id: Option<String>,
    pub title: Option<String>,
    /// Where two outlines agree in this, they are of one thread, and not of an import in its place.
    pub identity: (i64, Option<Incarnation>),
    pub revision: u64,
    /// How many of its turns have been deleted.
    pub removals: u64,
    /// Every turn from this one to `last` is kept.
    pub oldest: u64,
    pub last: u64,
    /// Turns before this one need object storage.
    pub hot_from: u64,
    /// The last leading turn and the latest human one, which are kept besides, or 0. A cold thread's
    /// stub does not tell, and nothing leaves it.
    pins: Option<[u64; 2]>,
}

impl Outline {
    fn of(found: Description, hot: bool) -> Self {
        let Description { id, state, context, .. } = found;
        Self {
            id,
            project_id: context.project_id,
            session_id: context.session_id,
            user_id: context.user_id,
            title: context.title,
            identity: (context.created_millis, state.incarnation()),
            revision: state.revision,
            removals: state.removals,
            oldest: state.oldest(),
            last: state.last,
            hot_from: state.first,
            pins: hot.then_some([state.lead, state.human]),
        }
    }

    pub fn holds(&self, seq: u64) -> bool {
        let is_pinned = self.pins.is_none_or(|[lead, human]| seq <= lead || seq == human);
        seq <= self.last && (seq >= self.oldest || is_pinned)
    }
}

/// What one turn says. A model's private reasoning is no part of it.
#[derive(Debug, Default)]
pub(crate) struct Prose {
    pub seq: u64,
    /// Its `timestamp`.
    pub millis: i64,
    pub role: &'static str,
    /// Its `name`.
    pub speaker: Option<String>,
    pub text: String,
    pub files: Vec<String>,
}

impl Prose {
    /// A turn that cannot be read says nothing.
    fn of(record: &Record) -> Self {
        let (json, seq) = (record.json().unwrap_or_default(), record.seq);
        let turn = Object::parse(&json).unwrap_or_default();
        let messages = parse::messages(&turn, record.header.dialect).unwrap_or_default();
        let stated =
            turn.string("timestamp").and_then(|time| DateTime::parse_from_rfc3339(&time).ok());
        Self {
            seq,
            millis: stated.map_or(record.header.millis, |time| time.timestamp_millis()),
            role: messages.last().map_or("user", |message| message.role.as_str()),
            speaker: turn.string("name").filter(|_| turn.has("role")),
            text: messages.iter().flat_map(Message::words).collect::<Vec<_>>().join("\n"),
            files: turn.strings("files").unwrap_or_default(),
        }
    }
}

/// It needs no object storage.
pub(crate) async fn outline(keep: &Backend, tenant: &TenantId, id: ThreadId) -> Result<Outline> {
    Ok(match peek::peek(Place::new(keep, Scope::housekeeping(tenant), id)).await? {
        Peeked::Hot(description, _) => Outline::of(description, true),
        Peeked::Cold(stub) => Outline::of(stub.description, false),
    })
}

/// Whether a turn is still there. That takes a read of it once the thread has had one deleted.
pub(crate) async fn has_turn(
    keep: &Backend,
    tenant: &TenantId,
    thread: &Outline,
    seq: u64,
) -> Result<bool> {
    if thread.removals == 0 || !thread.holds(seq) {
        return Ok(thread.holds(seq));
    }
    let place = Place::new(keep, Scope::housekeeping(tenant), thread.id);
    match get::fetch(place, seq - 1, 1, Purpose::Peek).await {
        Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::Damaged) => Ok(false),
        page => Ok(page?.take_after(0).iter().any(|turn| turn.seq == seq && !turn.is_deleted())),
    }
}

/// Up to `limit` turns after one, and those that are pinned before them.
pub(crate) async fn prose(
    keep: &Backend,
    tenant: &TenantId,
    id: ThreadId,
    after: u64,
    limit: u32,
) -> Result<(Outline, Vec<Prose>)> {
    let place = Place::new(keep, Scope::housekeeping(tenant), id);
    let purpose = if limit > 100 { Purpose::Copy } else { Purpose::Peek };
    let mut page = get::fetch(place, after, limit, purpose).await?;
    let records = page.take_after(after);
    let reading = cpu::run(record::total_length(&records), move || {
        Ok(records.iter().map(Prose::of).collect())
    });
    Ok((Outline::of(page.description, true), reading.await?))
}
