//! Gets a history's window: from the store, from what is known already, and from the archive.

use std::sync::Arc;

use futures_util::FutureExt;

use super::known::{Known, Mark};
use super::turn::{Measure, Turn};
use super::window::Window;
use super::{History, Plan, Repair, RepairKind};
use crate::base::buffers::{LIGHT_BYTES, SMALL_BYTES, before_read, first_room, more_room};
use crate::base::{cpu, limits};
use crate::records::threads::archive::{Cold, Folder, Manifest};
use crate::records::threads::get::read_summary;
use crate::records::threads::place::{Place, ROUNDS, accepted, contended};
use crate::records::threads::record::{self, Record};
use crate::records::threads::state::State;
use crate::storage::store::{Call, Reader, Values, Word, reader};
use crate::{ErrorCode, Result};

static HISTORY: Reader = reader!("history", "records/threads": "thread" "read" "history");

/// One history, on its way.
#[derive(Clone)]
pub(in crate::records::threads) struct Reading {
    plan: Plan,
    /// How many tokens to read, and how many bytes.
    budget: Option<u64>,
    room: usize,
    known: Option<Arc<Known>>,
}

/// What `window` in `lua/read.lua` returns.
#[derive(Default)]
pub(in crate::records::threads) struct Fetched {
    state: State,
    mark: Option<Mark>,
    /// The turns are those after the known ones, which are unchanged.
    follows_known: bool,
    summary: Option<String>,
    files: Vec<String>,
    pins: Vec<Record>,
    /// Oldest first.
    turns: Vec<Record>,
    /// If older turns are wanted, and are in the archive.
    manifest: Option<Manifest>,
    /// Those could not be read.
    cut_short: bool,
}

impl Fetched {
    pub fn read(values: &mut Values) -> Result<Self> {
        let mut values = values.list()?;
        let text = |path: bytes::Bytes| String::from_utf8_lossy(&path).into_owned();
        let mut fetched = Self {
            state: State::decode(values.bytes()?)?,
            mark: values.bytes()?.first_chunk().copied(),
            follows_known: values.int()? == 1,
            summary: read_summary(values.optional()?)?,
            files: values.strings()?.into_iter().map(text).collect(),
            pins: Record::decode_all(values.strings()?)?,
            turns: Record::decode_all(values.strings()?)?,
            manifest: Manifest::read(&mut values)?,
            cut_short: false,
        };
        fetched.turns.reverse();
        Ok(fetched)
    }
}

/// The oldest turn that a read may take.
fn floor(state: &State, budget: Option<u64>) -> u64 {
    let by_cap = budget.map_or((state.last + 1).saturating_sub(state.cap + state.removals), |_| 0);
    state.oldest().max(by_cap).max(state.summary.saturating_sub(31))
}

/// Given turns from the newest on, says at which one `tail` in `lua/read.lua` would stop.
fn stopper(budget: Option<u64>, room: usize) -> impl FnMut(Measure) -> bool {
    let (mut spent, mut past, mut bytes) = (0, 0, 0);
    move |turn| {
        (spent, bytes) = (spent + turn.tokens, bytes + turn.length);
        past += usize::from(budget.is_some_and(|budget| spent > budget) && !turn.is_result);
        past == 2 || bytes > room
    }
}

/// The place of the first of these turns that a read with this budget takes.
fn start_of(turns: &[Arc<Turn>], state: &State, budget: Option<u64>) -> usize {
    let (mut stops, floor) = (stopper(budget, limits::HISTORY_BYTES), floor(state, budget));
    let by_budget = turns.iter().rposition(|turn| stops(turn.measure)).unwrap_or(0);
    by_budget.max(turns.partition_point(|turn| turn.seq < floor))
}

impl Reading {
    pub fn new(place: Place<'_>, plan: Plan) -> Self {
        Self {
            plan,
            budget: plan.budget,
            room: first_room(),
            known: Known::find(place, plan.budget),
        }
    }

    /// Adds the arguments of the script's `window`.
    pub fn ask(this: Option<&Self>, call: Call) -> Call {
        let known = this.and_then(|this| this.known.as_deref()).map(Known::encode);
        let call = call.optional(this.and_then(|this| this.budget));
        call.optional(this.map(|this| this.room)).arg(known.unwrap_or_default())
    }

    pub(super) async fn fetch(&self, place: Place<'_>, renew: bool) -> Result<Fetched> {
        let ask = |call: Call| {
            Self::ask(Some(self), if self.room > LIGHT_BYTES { call.bulk() } else { call })
        };
        for _ in 0..ROUNDS {
            let answer = place.read(&HISTORY, renew, &ask).await?;
            if answer.word != Word::Cold {
                return Fetched::read(&mut accepted(answer)?.values);
            }
            if let Some(Cold { head, .. }) = Cold::open(place).boxed().await? {
                let (pins, manifest) = (head.pins()?, Some(head.manifest));
                let (state, summary) = (head.state, head.summary);
                return Ok(Fetched { state, summary, pins, manifest, ..Fetched::default() });
            }
        }
        Err(contended())
    }

    /// Builds the history. Reading stops by each turn's stored count, so a format that leaves much out
    /// can have room for more than was read; then this reads further back.
    pub async fn complete(mut self, place: Place<'_>, fetched: Fetched) -> Result<History> {
        let mut window = self.window(place, fetched).await?;
        loop {
            let (plan, exhausted, tokens) = (self.plan, window.exhausted, window.tokens());
            let built = cpu::run(window.length() / 8, move || Ok(plan.build(&window))).await?;
            if !built.wants_more || exhausted {
                return Ok(built.history);
            }
            self.budget = Some(tokens.saturating_mul(2));
            self.known = Known::find(place, self.budget);
            match self.fetch(place, false).boxed().await {
                Ok(fetched) => window = self.window(place, fetched).boxed().await?,
                // A shorter history is still valid, and an append before this has already applied.
                Err(_) => {
                    let mut history = built.history;
                    let cut_short =
                        Repair::new(RepairKind::ArchiveUnavailable, history.from_seq, None);
                    history.repairs.push(cut_short);
                    return Ok(history);
                }
            }
        }
    }

    async fn window(&mut self, place: Place<'_>, mut fetched: Fetched) -> Result<Window> {
        let mut retried = false;
        loop {
            let reached = match fetched.manifest.take() {
                Some(manifest) => self.reach_back(place, &mut fetched, manifest).boxed().await,
                None => Ok(()),
            };
            match reached {
                // The segment may only have been replaced since the window was read.
                Err(error) if error.code() == ErrorCode::Damaged && !retried => {
                    retried = true;
                    fetched = self.fetch(place, false).boxed().await.map_err(|_| error)?;
                }
                Err(error) => return Err(error),
                Ok(())
                    if self.room <= LIGHT_BYTES
                        && record::total_length(&fetched.turns) > self.room =>
                {
                    fetched.turns.clear();
                    self.room = more_room(self.room, limits::HISTORY_BYTES).boxed().await?;
                    fetched = self.fetch(place, false).boxed().await?;
                }
                Ok(()) => return self.join(place, fetched).await,
            }
        }
    }

    /// Goes on in the archive from where the script ran out of turns.
    async fn reach_back(
        &self,
        place: Place<'_>,
        fetched: &mut Fetched,
        manifest: Manifest,
    ) -> Result<()> {
        let (state, mut stops) = (&fetched.state, stopper(self.budget, self.room));
        let mut enough = |turn: &Record| stops(Measure::of(turn));
        if fetched.turns.iter().rev().any(&mut enough) {
            return Ok(());
        }
        let reading = async {
            let folder = Folder::open(place, state.incarnation()).await?;
            manifest.newest(folder, floor(state, self.budget)..=state.first - 1, &mut enough).await
        };
        match reading.await {
            Ok(older) => drop(fetched.turns.splice(0..0, older)),
            // The conversation can go on with what Redis has.
            Err(error) if error.code() == ErrorCode::Unavailable && !fetched.turns.is_empty() => {
                fetched.cut_short = true
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// Reads the new turns, puts the known ones before them, and keeps all for the next time.
    async fn join(&self, place: Place<'_>, fetched: Fetched) -> Result<Window> {
        let Fetched { state, mark, summary, files, pins, turns, cut_short, .. } = fetched;
        let known = self.known.as_ref().filter(|_| fetched.follows_known);
        let length = record::total_length(&turns) + record::total_length(&pins);
        let (mut pins, new) =
            cpu::run(length, move || Ok((Turn::read_all(&pins)?, Turn::read_all(&turns)?))).await?;
        let mut turns = known.map_or_else(Vec::new, |known| known.turns.clone());
        turns.extend(new);
        match (mark.filter(|_| !cut_short), known) {
            (Some(mark), Some(known)) if mark == known.mark => known.clone().keep(place),
            (Some(mark), _) => {
                let budget = known.map_or(self.budget, |known| known.budget);
                let turns = turns[start_of(&turns, &state, budget)..].to_vec();
                Arc::new(Known { mark, last: state.last, budget, turns }).keep(place);
            }
            (None, _) => place.keep.cache().remove(place.id.as_bytes()),
        }

        let first = turns.first().map_or(state.last + 1, |turn| turn.seq);
        pins.retain(|pin| pin.seq < first);
        let mut window = Window { exhausted: false, state, summary, files, pins, turns, cut_short };
        window.drop_first(start_of(&window.turns, &window.state, self.budget));
        let first = window.turns.first().map_or(first, |turn| turn.seq);
        window.exhausted = cut_short
            || window.turns.is_empty()
            || first <= floor(&window.state, self.budget)
            || window.length() > limits::HISTORY_BYTES;
        if self.budget.is_none() && window.state.removals > 0 {
            window.keep_to_cap();
        }
        if window.length() > SMALL_BYTES {
            before_read(window.length()).boxed().await?;
        }
        Ok(window)
    }
}
