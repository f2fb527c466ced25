//! Looking at a thread and its runs without renewing it, and waiting until it has changed.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::Instant;

use super::record::{Chunk, RunId, RunRecord};
use crate::Result;
use crate::base::caller::Scope;
use crate::records::threads::archive::Stub;
use crate::records::threads::place::{Place, accepted};
use crate::records::threads::state::State;
use crate::storage::store::{Call, Effect, Reader, Word, reader};

static LOOK: Reader =
    reader!("look", "storage/leases": "lease", "records/threads": "thread" "runs" "look");

/// A run, with the offset from which its chunks are wanted.
#[derive(Clone, Copy)]
pub(in crate::records::threads) enum Wanted {
    Nothing,
    Current,
    Named(RunId, u64),
    /// The first that started at this microsecond or later. The offset counts only for one that started just then.
    From(u64, u64),
}

#[derive(Default)]
pub(in crate::records::threads) struct Sight {
    /// Of a cold thread, only what its stub has.
    pub state: State,
    /// The revision of its last write that was no append. For a cold thread, of its last write.
    pub edited: u64,
    pub current: Option<RunRecord>,
    pub wanted: Option<RunRecord>,
    /// Some of that run's.
    pub chunks: Vec<Chunk>,
    /// If the wanted run was not found: when the last one started.
    pub last_started: u64,
    /// Until then only a write can change what has been seen.
    pub lasts: Duration,
}

/// With `wakes`, later writes to the thread wake its [`Watch`](crate::storage::watch::Watch)es.
pub(in crate::records::threads) async fn look(
    place: Place<'_>,
    wanted: Wanted,
    wakes: bool,
) -> Result<Sight> {
    let (id, since, offset) = match wanted {
        Wanted::Nothing => (None, None, None),
        Wanted::Current => (None, None, Some(0)),
        Wanted::Named(id, offset) => (Some(id), None, Some(offset)),
        Wanted::From(since, offset) => (None, Some(since), Some(offset)),
    };
    // A follower cannot take back what it has told, so it tells nothing that a failover could undo.
    let is_told = matches!(wanted, Wanted::Current | Wanted::From(..));
    let arguments = |call: Call| {
        let call =
            if is_told && call.script.effect != Effect::Reads { call.replicated() } else { call };
        call.arg(id.map(|id| id.as_bytes().to_vec()).unwrap_or_default())
            .optional(since)
            .optional(offset)
    };
    // Asking to be woken is no use of the thread, so a caller who may only read can do it.
    let asker = Place { scope: Scope { may_renew: true, ..place.scope }, ..place };
    let mut answer =
        asker.read_once(&LOOK, wakes && place.keep.store().wakes_by_script(), &arguments).await?;
    let until = |millis: i64| {
        Duration::from_millis((millis - place.keep.now().timestamp_millis()).max(0) as u64 + 5)
    };
    if answer.word == Word::Cold {
        let thread = Stub::decode(place.id, answer.values.bytes()?)?.description;
        let (edited, lasts) = (thread.state.revision, until(thread.expires_millis));
        return Ok(Sight { state: thread.state, edited, lasts, ..Sight::default() });
    }
    let mut values = accepted(answer)?.values;
    let (state, life, edited) = (State::decode(values.bytes()?)?, values.int()?, values.count()?);
    let (current, found) = (RunRecord::optional(&mut values)?, RunRecord::optional(&mut values)?);
    let wanted = found.filter(|_| values.int().is_ok_and(|is_wanted| is_wanted == 1));
    let is_later = wanted.zip(since).is_some_and(|(run, since)| run.started_micros != since);
    let chunks = match wanted {
        Some(_) => Chunk::decode_all(values.strings()?, offset.filter(|_| !is_later).unwrap_or(0))?,
        None => Vec::new(),
    };
    let life =
        u64::try_from(life).map_or(Duration::MAX, |millis| Duration::from_millis(millis + 5));
    let lasts = current.map_or(life, |run| until(run.deadline_millis));
    Ok(Sight {
        state,
        edited,
        current,
        wanted,
        chunks,
        last_started: found.map_or(0, |run| run.started_micros),
        lasts,
    })
}

/// False if `holds` was not true in time, or the process is stopping.
pub(in crate::records::threads) async fn wait_until(
    place: Place<'_>,
    deadline: Instant,
    holds: impl Fn(&Sight) -> bool,
) -> Result<bool> {
    let mut watch = place.watch();
    loop {
        let sight = look(place, Wanted::Nothing, true).boxed().await?;
        let left = deadline.saturating_duration_since(Instant::now());
        if sight.current.is_some_and(|run| run.is_overdue(place.keep)) {
            super::settle(place, None).await?;
        } else if holds(&sight) {
            return Ok(true);
        } else if left.is_zero() || !watch.rest(left.min(sight.lasts)).await {
            return Ok(false);
        }
    }
}
