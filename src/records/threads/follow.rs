//! Following a thread: its turns, runs and chunks, in order and from a position.

use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, Stream, StreamExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::get::{self, Purpose};
use super::place::Place;
use super::runs::{self, RunId, RunRecord, RunStatus, Sight, Wanted};
use super::{ConversationTurn, ThreadId};
use crate::base::time;
use crate::storage::backend::Backend;
use crate::storage::watch::Watch;
use crate::{Caller, Error, ErrorCode, RawJson, Result};

/// About as much of the turns as is read at once, and so as much as waits for a slow follower.
const STEP_BYTES: u64 = 256 << 10;
const AFTER_FAILURE: Duration = Duration::from_millis(500);

/// Follows a thread.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FollowThread {
    /// The thread to follow.
    pub continuation_id: ThreadId,
    /// Start with the turns after this seq. If omitted, only new turns come.
    pub after_seq: Option<u64>,
    /// Go on after the event with this id, whatever after_seq says. The header Last-Event-ID sets it.
    pub last_event_id: Option<String>,
    /// The user to act for.
    pub user_id: Option<String>,
}

impl FollowThread {
    /// Follows from now on, and from the start of a run in progress.
    pub fn new(continuation_id: ThreadId) -> Self {
        Self { continuation_id, after_seq: None, last_event_id: None, user_id: None }
    }
}

/// One thing that has happened in a thread.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ThreadEvent {
    /// Pass it as `last_event_id` to go on from here, on any replica.
    pub id: String,
    /// What it was.
    pub data: EventData,
}

/// What a [`ThreadEvent`] says.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(untagged)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum EventData {
    /// A turn was added.
    Turn(ConversationTurn),
    /// A run has started or ended.
    #[schemars(title = "RunEvent")]
    Run {
        /// Which.
        run_id: RunId,
        /// How it stands.
        status: RunStatus,
    },
    /// A run has said more.
    #[schemars(title = "ChunkEvent")]
    Chunk {
        /// Which run.
        run_id: RunId,
        /// The chunk's place in it, from 0.
        offset: u64,
        /// The object, as it was added.
        #[schemars(with = "serde_json::Value")]
        chunk: RawJson,
    },
    /// What was read before may be out of date, so read the thread again.
    #[schemars(title = "ChangedEvent")]
    Changed {
        /// The thread's revision now.
        revision: u64,
    },
    /// The thread is gone. Nothing follows.
    #[schemars(title = "EndedEvent")]
    Ended {},
}

/// A thread's events. It waits out an outage of the store, and ends when the thread does.
pub struct ThreadEvents {
    /// The id of the place before its first event.
    pub(crate) start: String,
    /// The thread's last use before that.
    pub(crate) last_activity: DateTime<Utc>,
    events: BoxStream<'static, Result<ThreadEvent>>,
}

impl Stream for ThreadEvents {
    type Item = Result<ThreadEvent>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.events.poll_next_unpin(context)
    }
}

impl fmt::Debug for ThreadEvents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadEvents").finish_non_exhaustive()
    }
}

/// How far a follower has come.
#[derive(Clone, Copy)]
struct Position {
    seq: u64,
    /// Of that turn, or 0 if it is not known. After a failover, another turn may have its `seq`.
    millis: u64,
    revision: u64,
    /// Runs that started before this microsecond have been told to their end.
    runs_from: u64,
    /// The next chunk of the run that started just then, once that run has been announced.
    offset: Option<u64>,
}

impl Position {
    fn parse(id: &str) -> Result<Self> {
        let numbers: Option<Vec<u64>> = id
            .split('-')
            .map(|number| u64::from_str_radix(number, 16).ok().filter(|number| *number < 1 << 53))
            .collect();
        let Some(&[seq, millis, revision, runs_from, offset]) = numbers.as_deref() else {
            return Err(Error::invalid(
                "last_event_id",
                "is not the id of an event; omit it to start afresh",
            ));
        };
        Ok(Self { seq, millis, revision, runs_from, offset: offset.checked_sub(1) })
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seq, millis, revision, runs_from, offset } = self;
        write!(
            f,
            "{seq:x}-{millis:x}-{revision:x}-{runs_from:x}-{:x}",
            offset.map_or(0, |offset| offset + 1)
        )
    }
}

/// The events that have been read and not yet taken, and the position after them.
struct Telling {
    at: Position,
    ready: VecDeque<ThreadEvent>,
    /// Nothing has been read since the follower came, so it may have missed a rollback.
    is_fresh: bool,
    /// It has been told that it has more chunks than the store.
    is_ahead: bool,
}

impl Telling {
    fn tell(&mut self, data: EventData) {
        self.ready.push_back(ThreadEvent { id: self.at.to_string(), data });
    }

    fn tell_changed(&mut self) {
        self.tell(EventData::Changed { revision: self.at.revision });
    }

    /// Tells some of what has been seen, and returns how long it may rest before it looks again.
    async fn take(&mut self, place: Place<'_>, sight: Sight) -> Result<Duration> {
        let (state, at) = (&sight.state, &mut self.at);
        let run = sight.wanted;
        let is_in_run = run.is_some_and(|run| run.started_micros == at.runs_from);
        let is_ahead = is_in_run && at.offset > run.map(|run| run.count);
        let revived = sight.current.filter(|run| run.started_micros < at.runs_from);
        let is_lost = state.revision < at.revision
            || revived.is_some()
            || state.last < at.seq
            || (at.seq + 1 < state.oldest() && at.seq < state.last)
            || (at.offset.is_some() && !is_in_run)
            || (is_ahead && !self.is_ahead);
        let has_changed = is_lost || sight.edited > at.revision;
        (at.revision, at.offset, self.is_ahead) =
            (state.revision, at.offset.filter(|_| is_in_run), is_ahead);
        if state.last < at.seq {
            (at.seq, at.millis) = (state.last, 0);
        }
        if let Some(run) = revived {
            (at.runs_from, at.offset) = (run.started_micros, None);
        }
        if has_changed {
            self.tell_changed();
        }
        if revived.is_some() {
            return Ok(Duration::ZERO);
        }
        let is_fresh = std::mem::take(&mut self.is_fresh);
        if is_fresh && self.at.seq == state.last && self.at.millis > 0 {
            self.read_turns(place, &sight, state.last).await?;
        }
        let is_done = match run {
            Some(run) => self.take_run(place, &sight, run, is_fresh).await?,
            None => true,
        };
        let is_done = is_done && self.turns_through(place, &sight, state.last).await?;
        if is_done && sight.current.is_some_and(|run| run.is_overdue(place.keep)) {
            return runs::settle(place, None).await.map(|()| Duration::ZERO);
        }
        Ok(if is_done { sight.lasts } else { Duration::ZERO })
    }

    /// True if it has told all there is of a run that goes on.
    async fn take_run(
        &mut self,
        place: Place<'_>,
        sight: &Sight,
        run: RunRecord,
        is_fresh: bool,
    ) -> Result<bool> {
        let (run_id, is_current) =
            (run.id, sight.current.is_some_and(|current| current.id == run.id));
        if self.at.offset.is_none() || (is_fresh && is_current) {
            if !self.turns_through(place, sight, run.start_seq).await? {
                return Ok(false);
            }
            (self.at.runs_from, self.at.offset) = (run.started_micros, self.at.offset.or(Some(0)));
            self.tell(EventData::Run { run_id, status: RunStatus::Running });
        }
        for chunk in &sight.chunks {
            if !self.turns_through(place, sight, chunk.after_seq).await? {
                return Ok(false);
            }
            self.at.offset = Some(chunk.offset + 1);
            self.tell(EventData::Chunk { run_id, offset: chunk.offset, chunk: chunk.json.clone() });
        }
        if self.at.offset < Some(run.count) || is_current {
            return Ok(self.at.offset >= Some(run.count));
        }
        if self.turns_through(place, sight, run.end_seq).await? {
            (self.at.runs_from, self.at.offset) = (run.started_micros + 1, None);
            self.tell(EventData::Run { run_id, status: run.status });
        }
        Ok(false)
    }

    /// True if all up to that turn had been told, or one more read has done so and little waits.
    async fn turns_through(&mut self, place: Place<'_>, sight: &Sight, seq: u64) -> Result<bool> {
        if self.at.seq >= seq {
            return Ok(true);
        }
        self.read_turns(place, sight, seq).await?;
        Ok(self.at.seq >= seq && self.ready.len() < 16)
    }

    /// It reads the last turn again where that is cheap, to see whether it is still the same.
    async fn read_turns(&mut self, place: Place<'_>, sight: &Sight, through: u64) -> Result<()> {
        let Position { seq: told, millis, .. } = self.at;
        let after = told - u64::from(millis > 0 && told >= sight.state.first);
        if after >= through {
            return Ok(());
        }
        let limit = (STEP_BYTES / sight.state.largest.max(2_048)).max(2).min(through - after);
        let turns = get::fetch(place, after, limit as u32, Purpose::Peek).await?.take_after(after);
        for turn in turns.iter().filter(|turn| turn.seq <= through) {
            (self.at.seq, self.at.millis) = (turn.seq, turn.header.millis as u64);
            if turn.seq == told && self.at.millis != millis {
                self.tell_changed();
            } else if turn.seq > told && !turn.is_deleted() {
                self.tell(EventData::Turn(ConversationTurn::read(turn)?));
            }
        }
        if self.at.seq == told && told < through {
            // That turn has filled the page.
            self.at.millis = 0;
        }
        // The cap has taken those that are missing, or the store has gone back.
        if turns.last().is_none_or(|turn| turn.seq > through) && self.at.seq < through {
            (self.at.seq, self.at.millis) = (through, 0);
        }
        Ok(())
    }
}

struct Follower {
    keep: Backend,
    caller: Caller,
    request: FollowThread,
    watch: Watch,
    telling: Telling,
    /// `None` once nothing more can come.
    rest: Option<Duration>,
}

impl Follower {
    async fn read(&mut self) -> Result<Duration> {
        let scope = self.caller.reading(&self.request.user_id)?;
        let (place, at) =
            (Place::new(&self.keep, scope, self.request.continuation_id), self.telling.at);
        let sight =
            runs::look(place, Wanted::From(at.runs_from, at.offset.unwrap_or(0)), true).await?;
        self.telling.take(place, sight).await
    }

    async fn next(&mut self) -> Option<Result<ThreadEvent>> {
        while self.telling.ready.is_empty() {
            if !self.watch.rest(self.rest.take()?).await {
                return None;
            }
            match self.read().boxed().await {
                Ok(rest) => self.rest = Some(rest),
                Err(error) => match error.code() {
                    ErrorCode::NotFound if error.field() == Some("continuation_id") => {
                        self.telling.tell(EventData::Ended {})
                    }
                    ErrorCode::Damaged => return Some(Err(error)),
                    _ => self.rest = Some(AFTER_FAILURE),
                },
            }
        }
        self.telling.ready.pop_front().map(Ok)
    }
}

pub(crate) async fn follow_thread(
    keep: &Backend,
    caller: &Caller,
    request: FollowThread,
) -> Result<ThreadEvents> {
    let place = Place::new(keep, caller.reading(&request.user_id)?, request.continuation_id);
    let resumed = request.last_event_id.as_deref().map(Position::parse).transpose()?;
    let watch = place.watch();
    let wanted =
        resumed.map_or(Wanted::Current, |at| Wanted::From(at.runs_from, at.offset.unwrap_or(0)));
    let sight = runs::look(place, wanted, true).await?;
    let at = resumed.unwrap_or(Position {
        seq: request.after_seq.unwrap_or(sight.state.last).min(1 << 52),
        millis: 0,
        revision: sight.state.revision,
        runs_from: sight.current.map_or(sight.last_started + 1, |run| run.started_micros),
        offset: None,
    });
    let last_activity = time::from_millis((sight.state.activity_micros / 1_000) as i64);
    let mut telling = Telling { at, ready: VecDeque::new(), is_fresh: true, is_ahead: false };
    let rest = Some(telling.take(place, sight).boxed().await?);
    let follower =
        Follower { keep: keep.clone(), caller: caller.clone(), request, watch, telling, rest };
    let events =
        stream::unfold(follower, |mut follower| async { Some((follower.next().await?, follower)) });
    Ok(ThreadEvents { start: at.to_string(), last_activity, events: events.fuse().boxed() })
}
