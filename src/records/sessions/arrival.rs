//! Puts a session together for an import. It appears only when it is finished.

use std::collections::HashSet;
use std::sync::LazyLock;

use bytes::Bytes;

use super::counters::Counters;
use super::events::{CAP, Stored};
use super::record::Context;
use super::strays::Homes;
use super::{EventLine, Place, SessionLine, StateLine, Status, Summary};
use crate::base::caller::Scope;
use crate::base::{limits, time};
use crate::storage::backend::Backend;
use crate::storage::index::{Claim, Fence};
use crate::storage::jobs::Lease;
use crate::storage::kinds::Records;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Script, Word, codec, script};
use crate::{Error, ErrorCode, RawJson, Result, TenantId};

static STAGE: LazyLock<Script> =
    script!("stage_session", Grows, "records/sessions": "session" "forget" "stage");
static ADMIT: LazyLock<Script> = script!("admit", Grows, "storage/index": "holder" "fence", "records/sessions": "session" "admit");

/// Scripts count in doubles.
const HIGHEST_NUMBER: u64 = 1 << 50;
/// What one script takes.
const BATCH_ITEMS: usize = 500;
const BATCH_BYTES: usize = 4 << 20;

pub(crate) struct Arrival<'a> {
    pub place: Place<'a>,
    /// On the job that removes its objects, once it has any.
    pub lease: Option<Lease<'a>>,
    line: SessionLine,
    counters: Counters,
    names: HashSet<String>,
    events: Vec<Bytes>,
    entries: Vec<Bytes>,
    waiting_bytes: usize,
    staged_events: u64,
    /// A recovery may have left out those before.
    first_event: u64,
    /// When something was last sent; 0 before that.
    staged_millis: i64,
}

fn lost() -> Error {
    Error::new(
        ErrorCode::Conflict,
        "A session's import stalled, or another one took its place. Try again.",
    )
}

impl SessionLine {
    /// Whether its record is past its history.
    pub fn has_expired(&self, keep: &Backend) -> bool {
        self.ended_at
            .is_some_and(|ended| (keep.now() - ended).to_std().is_ok_and(|age| age >= self.history))
    }

    fn context(&self) -> Context {
        Context {
            origin: self.origin.clone(),
            agent_type: self.agent_type.clone(),
            prompt_summary: self.prompt_summary.clone(),
            key: self.key.clone(),
            metadata: self.metadata.clone(),
            user_id: self.user_id.clone(),
            repository: self.repository.clone(),
        }
    }

    fn counters(&self) -> Result<Counters> {
        limits::check_names([
            ("user_id", &self.user_id),
            ("key", &self.key),
            ("agent_type", &self.agent_type),
            ("project_id", &self.origin.project_id),
        ])?;
        limits::check_size(
            "session",
            Some(RawJson::encode(self).as_str()),
            limits::VALUE_BYTES * 4,
        )?;
        for (field, sound) in [
            ("ended_at", self.ended_at.is_none() == (self.status == Status::Active)),
            ("created_at", self.created_at.timestamp() > 0),
            ("last_accessed", self.last_accessed.timestamp() > 0),
            ("tool_calls_count", self.tool_calls_count < HIGHEST_NUMBER),
            ("delegations_count", self.delegations_count < HIGHEST_NUMBER),
            ("highest_deleted_version", self.highest_deleted_version < HIGHEST_NUMBER),
            ("metadata", self.metadata.as_ref().is_none_or(RawJson::is_object)),
        ] {
            if !sound {
                return Err(Error::invalid(field, "does not fit the rest of the session"));
            }
        }
        Ok(Counters {
            status: self.status as i64,
            created_micros: self.created_at.timestamp_micros(),
            used_micros: self.last_accessed.timestamp_micros(),
            ended_millis: self.ended_at.map_or(0, |ended| ended.timestamp_millis()),
            ttl_millis: time::ttl_millis("ttl", self.ttl)? as i64,
            history_millis: time::ttl_millis("history", self.history)? as i64,
            calls: self.tool_calls_count as i64,
            delegations: self.delegations_count as i64,
            // Far from the lives of an earlier session with this id, whose objects may be on their way out.
            life: (1 << 30) + i64::from(uuid::Uuid::new_v4().as_fields().0 >> 2),
            floor: self.highest_deleted_version as i64,
            top: self.highest_deleted_version as i64,
            summarized_micros: self
                .summary
                .as_ref()
                .map_or(0, |summary| summary.updated_at.timestamp_micros().max(1)),
            ..Counters::default()
        })
    }
}

impl<'a> Arrival<'a> {
    /// How long a half-made session stays after it was last held.
    pub const STAGED_MILLIS: i64 = 60_000;

    /// `None` if the tenant already has a session with this id.
    pub async fn begin(
        keep: &'a Backend,
        tenant: &'a TenantId,
        line: SessionLine,
    ) -> Result<Option<Self>> {
        let place = Place { keep, scope: Scope::housekeeping(tenant), id: line.session_id };
        let (lease, names, events, entries) = Default::default();
        let counters = line.counters()?;
        let mut arrival = Self {
            place,
            lease,
            line,
            counters,
            names,
            events,
            entries,
            waiting_bytes: 0,
            staged_events: 0,
            first_event: 1,
            staged_millis: 0,
        };
        Ok(arrival.stage().await?.then_some(arrival))
    }

    /// What the names of its objects start with.
    pub fn subject(&self) -> Vec<u8> {
        [self.place.id.as_bytes(), &(self.counters.life as u32).to_be_bytes()].concat()
    }

    /// The seqs of the events that it must have.
    fn expected(&self) -> std::ops::Range<u64> {
        let end = self.line.tool_calls_count + self.line.delegations_count + 1;
        end.saturating_sub(CAP.into()).max(self.first_event)..end
    }

    pub async fn add_event(&mut self, event: EventLine) -> Result<()> {
        if self.staged_events == 0 && self.events.is_empty() {
            self.first_event = event.seq.max(1);
        }
        let next = self.expected().nth(self.staged_events as usize + self.events.len());
        if next != Some(event.seq) {
            return Err(Error::invalid("seq", "is not that of the session's next event"));
        }
        let EventLine { timestamp, success, duration_ms, kind, .. } = event;
        let stored = RawJson::encode(&Stored {
            millis: timestamp.timestamp_millis(),
            kind,
            success,
            duration_ms,
        });
        limits::check_size("event", Some(stored.as_str()), limits::VALUE_BYTES)?;
        self.waiting_bytes += stored.as_str().len();
        self.events.push(codec::pack(stored.as_str()).into());
        self.hold().await
    }

    pub async fn add_state(&mut self, state: StateLine) -> Result<()> {
        limits::check_name("key", &state.key)?;
        limits::check_size("value", Some(state.value.as_str()), limits::VALUE_BYTES)?;
        let entry = self.entry("v:", &state.key, state.version, &codec::pack_json(&state.value))?;
        self.counters.values += 1;
        self.counters.value_bytes += entry as i64;
        if self.counters.values > limits::STATE_KEYS as i64
            || self.counters.value_bytes > limits::STATE_BYTES as i64
        {
            return Err(Error::too_large(
                "value",
                "takes the session's state past 10,000 keys or 16 MiB",
            ));
        }
        self.hold().await
    }

    /// Counts an artifact before its bytes are written.
    pub fn add_artifact(&mut self, name: &str, version: u64, size: u64) -> Result<()> {
        let (policy, counters) = (self.place.keep.policy(), &mut self.counters);
        counters.artifacts += 1;
        counters.artifact_bytes += size.min(policy.max_artifact_bytes) as i64;
        for (setting, within) in [
            ("--max-artifact-bytes", size <= policy.max_artifact_bytes),
            ("--max-artifacts", counters.artifacts <= policy.max_artifacts.into()),
            ("--max-workspace-bytes", counters.artifact_bytes as u64 <= policy.max_workspace_bytes),
        ] {
            if !within {
                return Err(Error::too_large("artifact", format!("is more than {setting} allows")));
            }
        }
        self.check_entry("a:", name, version)
    }

    fn check_entry(&self, kind: &str, name: &str, version: u64) -> Result<()> {
        if self.line.status != Status::Active || self.names.contains(&[kind, name].concat()) {
            return Err(Error::new(
                ErrorCode::Invalid,
                "The session has ended, or has this entry already.",
            ));
        }
        if (1..HIGHEST_NUMBER).contains(&version) {
            Ok(())
        } else {
            Err(Error::invalid("version", "is out of range"))
        }
    }

    /// Adds to the live part, and returns the entry's size. `rest` follows its version.
    pub fn entry(&mut self, kind: &str, name: &str, version: u64, rest: &[u8]) -> Result<usize> {
        self.check_entry(kind, name, version)?;
        let (field, entry) = (
            [kind, name].concat(),
            [&[codec::PLAIN][..], &(version as f64).to_be_bytes(), rest].concat(),
        );
        let size = entry.len();
        self.names.insert(field.clone());
        self.entries.extend([field.into(), Bytes::from(entry)]);
        self.waiting_bytes += size;
        self.counters.top = self.counters.top.max(version as i64);
        Ok(size)
    }

    /// Sends what is waiting if that is much, or to keep what has been sent from expiring.
    pub async fn hold(&mut self) -> Result<()> {
        let much = self.events.len() + self.entries.len() >= BATCH_ITEMS
            || self.waiting_bytes >= BATCH_BYTES;
        let stale =
            self.place.keep.now().timestamp_millis() - self.staged_millis > Self::STAGED_MILLIS / 5;
        let leased = match &mut self.lease {
            Some(lease) => lease.hold().await?,
            None => true,
        };
        if leased && (!(much || stale) || self.stage().await?) { Ok(()) } else { Err(lost()) }
    }

    fn mark(&self) -> Vec<u8> {
        [&[codec::PLAIN][..], &self.counters.life.to_be_bytes()].concat()
    }

    async fn stage(&mut self) -> Result<bool> {
        let call = self.place.call(&STAGE, None).arg(self.mark()).flag(self.staged_millis == 0);
        let call =
            call.number(Self::STAGED_MILLIS).number(self.staged_events).number(self.events.len());
        self.staged_events += self.events.len() as u64;
        (self.waiting_bytes, self.staged_millis) = (0, self.place.keep.now().timestamp_millis());
        let call = call.args(self.events.drain(..)).args(self.entries.drain(..)).bulk();
        Ok(self.place.keep.store().run(&call).await?.word == Word::Ok)
    }

    /// False if its id or its key has come to be another session's.
    pub async fn finish(mut self) -> Result<bool> {
        if self.expected().count() != self.staged_events as usize + self.events.len() {
            return Err(Error::invalid(
                "tool_calls_count",
                "of the session before is more than its events",
            ));
        }
        if self.waiting_bytes > 0 && !self.stage().await? {
            return Err(lost());
        }
        let (keep, line, context) = (self.place.keep, &self.line, self.line.context());
        let room = keep.room(self.place.scope.tenant, Records::Sessions).await??;
        let place = Place {
            scope: Scope { user: line.user_id.as_deref(), ..self.place.scope },
            ..self.place
        };
        let operation = Operation::new(None, Fingerprint::of("import"))?;
        let claim = Claim::new("session", place.scope.user, line.key.as_deref(), &operation);
        if line.key.is_some() && Homes::of(keep, place.scope).await?.holder(claim).await?.is_some()
        {
            room.settle(false);
            return Ok(false);
        }
        place.note_if_stray(self.counters.ttl_millis + self.counters.history_millis).await?;
        let fields = [
            ("context", Some(codec::pack_json(&context))),
            ("summary", line.summary.as_ref().map(codec::pack_json)),
            ("result", line.result_summary.as_ref().map(codec::pack_json)),
        ];
        let fields =
            fields.into_iter().filter_map(|(name, value)| Some([name.into(), Bytes::from(value?)]));
        let summary_facets =
            line.summary.iter().flat_map(|summary| Summary::facets(&summary.project_id).concat());
        let names: Vec<_> = context.names(claim).into_iter().chain(summary_facets).collect();
        let answer = place.write(&ADMIT, &operation, |call| {
            let call = call
                .key(Fence::around(place.scope.tenant, place.scope.user).key(place.partition()));
            let call =
                call.arg(self.mark()).arg(self.counters.encode(&names)).number(self.staged_events);
            let call =
                call.arg(self.lease.as_ref().map(|lease| lease.name.clone()).unwrap_or_default());
            call.optional(self.lease.as_ref().map(|lease| lease.token)).args(fields.flatten())
        });
        let answer = answer.await?;
        let made = match answer.word {
            Word::Fenced => return Err(Fence::refusal()),
            Word::Lost => return Err(lost()),
            word => word == Word::Ok || (word == Word::Exists && answer.resent),
        };
        room.settle(made);
        Ok(made)
    }
}
