//! Reads a whole session for an export, and renews nothing.

use std::sync::LazyLock;
use std::time::Duration;

use bytes::{Buf, Bytes};

use super::events::{EVENTS, STEP, Stored};
use super::{EventLine, Place, Session, SessionId, SessionLine, StateLine, Status, accepted};
use crate::base::caller::Scope;
use crate::base::time;
use crate::storage::backend::Backend;
use crate::storage::index::{self, Walk, kind};
use crate::storage::kinds::Records;
use crate::storage::store::{Call, Script, codec, script};
use crate::{Error, ErrorCode, Origin, Result, TenantId};

static DEPART: LazyLock<Script> = script!("depart", Reads, "records/sessions": "session" "depart");
static ENTRIES: LazyLock<Script> =
    script!("entries", Reads, "records/sessions": "session" "entries");

/// Values of state in one read. Each may have 1 MiB.
const VALUES: usize = 16;

pub(crate) struct Departure<'a> {
    pub place: Place<'a>,
    /// The seqs of the events that are still to be read.
    events: std::ops::Range<u64>,
    /// The first of those, as stored.
    ready: Vec<Bytes>,
    /// The fields of the live part that are still to be read, from the end: state, then artifacts.
    fields: Vec<Bytes>,
}

impl<'a> Departure<'a> {
    pub fn all(
        keep: &'a Backend,
        tenant: &'a TenantId,
        user: Option<&str>,
        project: Option<&str>,
    ) -> Walk<'a> {
        Walk::new(
            keep.store(),
            tenant,
            Records::Sessions,
            index::facets([(kind::SESSION_USER, user), (kind::SESSION_PROJECT, project)]),
        )
    }

    pub async fn open(
        keep: &'a Backend,
        scope: Scope<'a>,
        id: &[u8],
    ) -> Result<(SessionLine, Self)> {
        let place = Place { keep, scope, id: SessionId::from_bytes(id)? };
        let call = place.call(&DEPART, None).number(STEP).bulk();
        let mut values = accepted(keep.store().run(&call).await?)?.values;
        let ((session, counters), length, ready) =
            (Session::with_counters(place.id, &mut values)?, values.count()?, values.strings()?);
        let live = session.status == Status::Active;
        let mut fields = if live { entries(place, Vec::new()).await? } else { Vec::new() };
        fields.retain(|field| field.starts_with(b"v:") || field.starts_with(b"a:"));
        fields.sort_unstable_by(|a, b| a.first().cmp(&b.first()).then(b.cmp(a)));
        let end = session.tool_calls_count + session.delegations_count + 1;
        let line = SessionLine {
            session_id: place.id,
            user_id: session.user_id,
            status: session.status,
            key: session.key,
            agent_type: session.agent_type,
            origin: Origin { session_id: None, ..session.origin },
            created_at: session.created_at,
            last_accessed: session.last_accessed,
            ended_at: session.ended_at,
            ttl: session.ttl,
            history: Duration::from_millis(counters.history_millis as u64),
            tool_calls_count: session.tool_calls_count,
            delegations_count: session.delegations_count,
            highest_deleted_version: if live { counters.floor } else { counters.top } as u64,
            prompt_summary: session.prompt_summary,
            result_summary: session.result_summary,
            summary: session.summary,
            metadata: session.metadata,
            repository: session.repository,
        };
        Ok((line, Self { place, events: end.saturating_sub(length)..end, ready, fields }))
    }

    /// None at the end. If the cap has passed them meanwhile, that is a conflict.
    pub async fn events(&mut self) -> Result<Vec<EventLine>> {
        let (start, mut stored) = (self.events.start, std::mem::take(&mut self.ready));
        if stored.is_empty() && !self.events.is_empty() {
            let count = (self.events.end - start).min(STEP as u64);
            let arguments = |call: Call| call.number(start - 1).number(count);
            let mut values = self.place.read(&EVENTS, true, &arguments).await?.values;
            if [values.count()?, values.count()?][0] != start {
                return Err(Error::new(
                    ErrorCode::Conflict,
                    "A session kept changing while it was read. Try again.",
                ));
            }
            stored = values.strings()?;
        }
        self.events.start += stored.len() as u64;
        let line = |(seq, packed): (u64, Bytes)| {
            let Stored { millis, kind, success, duration_ms } =
                codec::unpack_json(&packed, "event")?;
            Ok(EventLine { seq, timestamp: time::from_millis(millis), success, duration_ms, kind })
        };
        (start..).zip(stored).map(line).collect()
    }

    /// Some more of the state, or `None` at its end.
    pub async fn state(&mut self) -> Result<Option<Vec<StateLine>>> {
        let line = |(key, mut entry): (String, Bytes)| {
            let version = entry
                .try_get_u8()
                .and_then(|_| entry.try_get_f64())
                .map_err(|_| Error::unreadable("state"))?;
            Ok(StateLine {
                key,
                version: version as u64,
                value: codec::unpack_json(&entry, "state")?,
            })
        };
        self.next(b"v:", VALUES)
            .await?
            .map(|found| found.into_iter().map(line).collect())
            .transpose()
    }

    /// The name and the pointer of the next artifact, unless it has gone. `None` at the end.
    pub async fn artifact(&mut self) -> Result<Option<Vec<(String, Bytes)>>> {
        self.next(b"a:", 1).await
    }

    async fn next(&mut self, kind: &[u8], most: usize) -> Result<Option<Vec<(String, Bytes)>>> {
        let wanted: Vec<_> =
            std::iter::from_fn(|| self.fields.pop_if(|field| field.starts_with(kind)))
                .take(most)
                .collect();
        if wanted.is_empty() {
            return Ok(None);
        }
        let pair =
            |pair: &[Bytes]| (String::from_utf8_lossy(&pair[0][2..]).into_owned(), pair[1].clone());
        Ok(Some(entries(self.place, wanted).await?.chunks_exact(2).map(pair).collect()))
    }
}

async fn entries(place: Place<'_>, fields: Vec<Bytes>) -> Result<Vec<Bytes>> {
    let call = place.call(&ENTRIES, None).args(fields).bulk();
    accepted(place.keep.store().run(&call).await?)?.values.strings()
}
