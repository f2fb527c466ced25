//! A thread on its way into an export, or out of one.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::assembly::Assembly;
use super::batch::{Batch, Given};
use super::context::Context;
use super::creation::{Creation, Published};
use super::get::{self, Purpose};
use super::line::TurnLine;
use super::place::{Place, contended};
use super::record::{self, Kind, Record};
use super::retention::retention_millis;
use super::state::{Keeping, State};
use super::{Retention, ThreadId};
use crate::base::caller::Scope;
use crate::base::{cpu, limits, time};
use crate::storage::backend::Backend;
use crate::storage::index::{self, Walk, kind};
use crate::storage::kinds::Records;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::codec;
use crate::storage::store::shared::MOST_LEADING;
use crate::{Error, RawJson, Result, TenantId};

/// Scripts count in doubles, and rank paths by 1,024 times a `seq`.
const HIGHEST_NUMBER: u64 = 1 << 40;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ThreadLine {
    pub thread_id: ThreadId,
    pub user_id: Option<String>,
    pub project_id: Option<String>,
    session_id: Option<String>,
    parent_thread_id: Option<ThreadId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    forked_at_seq: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    root_thread_id: Option<ThreadId>,
    key: Option<String>,
    tool_name: Option<String>,
    title: Option<String>,
    #[serde(serialize_with = "time::write_time", deserialize_with = "time::read_time")]
    created_at: DateTime<Utc>,
    #[serde(serialize_with = "time::write_time", deserialize_with = "time::read_time")]
    last_activity: DateTime<Utc>,
    #[serde(
        serialize_with = "time::write_duration",
        deserialize_with = "time::read_some_duration"
    )]
    ttl: Duration,
    max_turns: u32,
    archive_for: Option<Retention>,
    first_seq: u64,
    last_seq: u64,
    revision: u64,
    summary_through_seq: Option<u64>,
    summary: Option<String>,
    initial_context: Option<RawJson>,
    metadata: Option<RawJson>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    drops_no_turn: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    archived_by_default: bool,
    /// By how many its `seq`s exceed its cap, since deleted turns take no room.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    past_cap: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    source: Option<RawJson>,
}

/// Reads a thread as it was when this began, but for turns that are deleted meanwhile.
pub(crate) struct Departure<'a> {
    place: Place<'a>,
    ready: Vec<Record>,
    after: u64,
    last: u64,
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
            Records::Threads,
            index::facets([(kind::THREAD_USER, user), (kind::THREAD_PROJECT, project)]),
        )
    }

    pub async fn open(
        keep: &'a Backend,
        scope: Scope<'a>,
        id: &[u8],
    ) -> Result<(ThreadLine, Self)> {
        let place = Place::new(keep, scope, ThreadId::from_bytes(id)?);
        let stored = get::fetch(place, 0, limits::PAGE_ITEMS, Purpose::Copy).await?;
        let (state, context) = (stored.description.state, stored.description.context);
        let line = ThreadLine {
            thread_id: place.id,
            user_id: context.user_id,
            project_id: context.project_id,
            session_id: context.session_id,
            parent_thread_id: context.parent_thread_id,
            forked_at_seq: context.forked_at_seq,
            root_thread_id: context.root,
            key: context.key,
            tool_name: context.tool_name,
            title: context.title,
            created_at: time::from_millis(context.created_millis),
            last_activity: time::from_millis((state.activity_micros / 1_000) as i64),
            ttl: Duration::from_millis(state.ttl_millis),
            max_turns: state.cap as u32,
            archive_for: Retention::stored(state.keep_of_a_copy()),
            past_cap: Some((state.last + 1 - state.oldest()).saturating_sub(state.cap) as u32)
                .filter(|excess| {
                    *excess > 0 && !state.drops_none() && state.keeping != Keeping::Whole
                }),
            first_seq: state.oldest(),
            last_seq: state.last,
            revision: state.revision,
            summary_through_seq: (state.summary > 0).then_some(state.summary),
            summary: get::read_summary(stored.summary)?,
            initial_context: context.initial_context,
            metadata: context.metadata,
            drops_no_turn: state.keeping == Keeping::Whole,
            archived_by_default: state.keeping == Keeping::ByDefault,
            source: context.source,
        };
        let after = stored.turns.last().map_or(state.last, |turn| turn.seq);
        Ok((
            line,
            Self { place, ready: [stored.pins, stored.turns].concat(), after, last: state.last },
        ))
    }

    /// None at the end. If the cap has passed them meanwhile, that is a conflict.
    pub async fn next(&mut self) -> Result<Vec<TurnLine>> {
        let mut turns = std::mem::take(&mut self.ready);
        if turns.is_empty() && self.after < self.last {
            let limit = (self.last - self.after).min(limits::PAGE_ITEMS.into()) as u32;
            turns = get::fetch(self.place, self.after, limit, Purpose::Copy).await?.turns;
            if turns.first().is_none_or(|turn| turn.seq != self.after + 1) {
                return Err(contended());
            }
            self.after += turns.len() as u64;
        }
        let line = |turn: &Record| Ok(TurnLine { derived: None, ..TurnLine::of(turn)? });
        cpu::run(record::total_length(&turns), move || turns.iter().map(line).collect()).await
    }
}

/// Puts a thread together. It appears only when it is finished.
pub(crate) struct Arrival<'a> {
    place: Place<'a>,
    line: ThreadLine,
    assembly: Assembly<'a>,
    pinned: u64,
}

impl ThreadLine {
    fn context(&self) -> Context {
        Context {
            created_millis: self.created_at.timestamp_millis(),
            tool_name: self.tool_name.clone(),
            title: self.title.clone(),
            key: self.key.clone(),
            initial_context: self.initial_context.clone(),
            metadata: self.metadata.clone(),
            parent_thread_id: self.parent_thread_id,
            forked_at_seq: self.forked_at_seq,
            root: self.root_thread_id,
            project_id: self.project_id.clone(),
            session_id: self.session_id.clone(),
            user_id: self.user_id.clone(),
            source: self.source.clone(),
        }
    }

    /// For a store with no archive, in which a thread that did not ask for one can still be whole.
    fn unarchived(mut self) -> Result<Self> {
        let is_unasked = self.drops_no_turn || self.archived_by_default;
        if let Some(retention) = self.archive_for.take_if(|_| is_unasked) {
            let turns = self.last_seq.saturating_sub(self.first_seq).saturating_add(1);
            self.ttl = self.ttl.max(Duration::from_millis(retention.millis()?));
            self.max_turns = turns.try_into().unwrap_or(u32::MAX).max(limits::CAPTURED_TURNS);
        }
        Ok(self)
    }

    fn state(&self, keep: &Backend) -> Result<State> {
        self.context().check()?;
        limits::check_names([("user_id", &self.user_id)])?;
        limits::check_size("summary", self.summary.as_deref(), limits::SUMMARY_BYTES)?;
        let summary = self.summary_through_seq.unwrap_or(0);
        let archived = self.archive_for.is_some_and(|retention| retention != Retention::Off);
        for (field, sound) in [
            ("last_seq", self.last_seq < HIGHEST_NUMBER),
            ("first_seq", self.first_seq > 0 && self.first_seq - 1 <= self.last_seq),
            (
                "max_turns",
                archived
                    || self.drops_no_turn
                    || self.last_seq
                        < self.first_seq.saturating_add(
                            u64::from(self.max_turns) + u64::from(self.past_cap.unwrap_or(0)),
                        ),
            ),
            ("revision", (1..HIGHEST_NUMBER).contains(&self.revision)),
            (
                "summary_through_seq",
                summary <= self.last_seq && (summary > 0) == self.summary.is_some(),
            ),
            ("created_at", self.created_at.timestamp() > 0),
            ("last_activity", self.last_activity.timestamp() > 0),
        ] {
            if !sound {
                return Err(Error::invalid(field, "does not fit the rest of the thread"));
            }
        }
        Ok(State {
            first: self.first_seq,
            revision: self.revision,
            summary,
            keeping: match (self.drops_no_turn, self.archived_by_default && archived) {
                (true, _) => Keeping::Whole,
                (_, true) => Keeping::ByDefault,
                _ => Keeping::AsSet,
            },
            unlimited: self.archived_by_default,
            cap: limits::check_count("max_turns", self.max_turns, limits::MAX_TURNS)?.into(),
            ttl_millis: time::ttl_millis("ttl", self.ttl)?,
            keep_millis: retention_millis(keep, self.archive_for.unwrap_or_default())?,
            activity_micros: self.last_activity.min(keep.now()).timestamp_micros() as u64,
            ..State::default()
        })
    }
}

impl<'a> Arrival<'a> {
    /// `None` if the tenant already has a thread with this id.
    pub async fn begin(
        keep: &'a Backend,
        tenant: &'a TenantId,
        line: ThreadLine,
    ) -> Result<Option<Self>> {
        let line = if keep.has_objects() { line } else { line.unarchived()? };
        let place = Place::new(keep, Scope::housekeeping(tenant), line.thread_id);
        let mut assembly = Assembly::new(place, line.state(keep)?);
        Ok(assembly.vacant().await?.then_some(Self { place, line, assembly, pinned: 0 }))
    }

    pub async fn add(&mut self, turn: TurnLine) -> Result<()> {
        let (first, next) = (self.line.first_seq, self.assembly.last() + 1);
        let record = cpu::run(turn.data.as_str().len(), move || {
            if turn.deleted {
                let millis = turn.added_at.timestamp_millis();
                return Record::tombstone(turn.data.as_str(), turn.seq, turn.dialect, millis);
            }
            let most = limits::BatchLimits { turns: 1, turn_bytes: limits::BODY_BYTES };
            let batch = Batch::new(
                &[turn.data],
                Given::Alone,
                Some(turn.dialect),
                turn.added_at.timestamp_millis(),
                most,
            )?;
            Record::numbered(
                &batch.into_records().concat(),
                turn.seq,
                turn.follows_reasoning,
                false,
            )
        })
        .await?;
        let pinnable =
            record.is(Kind::Human) || (record.is(Kind::System) && record.seq <= MOST_LEADING);
        if pinnable && next == first && (self.pinned + 1..first).contains(&record.seq) {
            self.pinned = record.seq;
            self.assembly.pin(&record);
            return Ok(());
        }
        if record.seq != next || next > self.line.last_seq {
            return Err(Error::invalid("seq", "is not that of the thread's next turn"));
        }
        if self.assembly.push(vec![record]).await? { Ok(()) } else { Err(contended()) }
    }

    /// False if its id or its key has come to be another thread's.
    pub async fn finish(self) -> Result<bool> {
        let (keep, Self { place, line, assembly, .. }) = (self.place.keep, self);
        if assembly.last() != line.last_seq {
            return Err(Error::invalid("last_seq", "of the thread before is past its last turn"));
        }
        let room = keep.room(place.scope.tenant, Records::Threads).await??;
        let summary = line.summary.as_ref().map(|summary| codec::pack(summary).into());
        let draft = assembly.finish(line.context(), summary, keep.now().timestamp_millis()).await?;
        let owner = Scope { user: line.user_id.as_deref(), ..place.scope };
        let operation = Operation::new(None, Fingerprint::of("import"))?;
        let mut creation = Creation::new(keep, owner, line.key.as_deref(), operation).quietly();
        if line.key.is_some() && !creation.fits(place.id) {
            return Err(Error::invalid(
                "key",
                "of the thread before is not the one that it was made with",
            ));
        }
        let made = match creation.publish(place.id, draft.ok_or_else(contended)?).await? {
            Published::Thread(thread) => thread.created,
            Published::Exists => false,
            Published::Lost => return Err(contended()),
        };
        room.settle(made);
        Ok(made)
    }
}
