//! A cold thread: reading it where it is, and bringing it back.

use std::sync::LazyLock;

use super::head::Head;
use super::{Folder, Stub};
use crate::base::{cpu, limits};
use crate::records::threads::batch;
use crate::records::threads::context::Description;
use crate::records::threads::peek::{self, Peeked};
use crate::records::threads::place::Place;
use crate::records::threads::record::{self, Record};
use crate::records::threads::repin::repin;
use crate::records::threads::review::review;
use crate::storage::store::{Call, Effect, Script, script};
use crate::{ErrorCode, Result};

static REVIVE: LazyLock<Script> = script!("revive", Grows, "records/threads": "thread" "revive");
/// For a delete, which must work where the store is full.
static REVIVE_ANYWAY: LazyLock<Script> =
    script!("revive_anyway", Maintains, "records/threads": "thread" "revive");

/// At most this much returns to Redis, in one script. Older turns are read from the archive.
const WINDOW_TURNS: u64 = 500;
const WINDOW_BYTES: usize = 4 << 20;

pub(in crate::records::threads) struct Cold<'a> {
    pub folder: Folder<'a>,
    pub head: Head,
    stub: bytes::Bytes,
}

impl<'a> Cold<'a> {
    /// `None` if it is hot after all.
    pub async fn open(place: Place<'a>) -> Result<Option<Self>> {
        match peek::peek(place).await? {
            Peeked::Cold(stub) => Self::of(place, &stub).await.map(Some),
            Peeked::Hot(..) => Ok(None),
        }
    }

    pub async fn of(place: Place<'a>, stub: &Stub) -> Result<Self> {
        let folder = Folder::open(place, stub.description.state.incarnation()).await?;
        let mut head = Head::read(folder, &stub.tag).await?;
        // A restore or a review changes these in the stub alone.
        let (state, listed) = (&mut head.state, &stub.description.state);
        (state.names, state.ttl_millis, state.keep_millis) =
            (listed.names.clone(), listed.ttl_millis, listed.keep_millis);
        Ok(Self { folder, head, stub: stub.entry.clone() })
    }

    pub fn description(&self) -> Description {
        let (state, context) = (self.head.state.clone(), self.head.context.clone());
        let own_data = [&context.metadata, &context.initial_context].into_iter().flatten();
        let length = own_data.map(|json| json.as_str().len()).sum();
        Description {
            id: self.folder.place.id,
            expires_millis: state.retained_until(),
            state,
            context,
            length,
            run_id: None,
        }
    }

    /// The call that puts it back, unless someone else does so first.
    async fn revival(&self, script: &'static Script) -> Result<Call> {
        let (mut state, mut bytes) = (self.head.state.clone(), 0);
        state.limit(self.folder.place.keep.policy().max_retention);
        let from = (state.last + 1).saturating_sub(state.cap.min(WINDOW_TURNS)).max(state.oldest);
        let enough = |turn: &Record| {
            bytes += turn.length;
            bytes > WINDOW_BYTES
        };
        let mut turns = self.head.manifest.newest(self.folder, from..=state.last, enough).await?;
        let (turns, paths) = cpu::run(record::total_length(&turns), move || {
            let mut paths: Vec<_> = turns.iter().map(batch::paths_of).collect::<Result<_>>()?;
            let mut count = 0;
            let crowding = paths.iter().rposition(|own| {
                count += own.len();
                count > limits::FILES
            });
            let start = crowding.map_or(0, |place| place + 1);
            let turns: Vec<_> = turns.split_off(start).iter().map(Record::packed).collect();
            Ok((turns, paths.split_off(start).concat()))
        })
        .await?;
        state.first = state.last + 1 - turns.len() as u64;
        state.files = !paths.is_empty();
        state.largest = turns.iter().map(|turn| turn.len() as u64).max().unwrap_or(0);
        let fields = self.head.fields(state.first)?;
        let call = self.folder.place.call(script).arg(self.stub.clone()).arg(state.encode());
        let call = call.number(fields.len()).number(turns.len()).args(fields).args(turns);
        Ok(call.args(batch::path_arguments(&paths)).bulk().unpromised())
    }
}

/// Nothing that a caller can see changes, except that it counts as a use.
pub(in crate::records::threads) async fn revive(place: Place<'_>) -> Result<()> {
    revive_with(place, &REVIVE).await
}

/// As `revive`, before a write that has this effect.
pub(in crate::records::threads) async fn revive_for(
    place: Place<'_>,
    effect: Effect,
) -> Result<()> {
    revive_with(place, if effect == Effect::Grows { &REVIVE } else { &REVIVE_ANYWAY }).await
}

async fn revive_with(place: Place<'_>, script: &'static Script) -> Result<()> {
    let revival = || async move {
        match Cold::open(place).await? {
            Some(cold) => Ok(Some((cold.revival(script).await?, cold.head.state.past == 0))),
            None => Ok(None),
        }
    };
    // A use must not renew what the ceiling has ended, even if the review has not come by yet.
    if let ceiling @ Some(_) = place.keep.policy().max_retention {
        review(place, ceiling).await?;
    }
    match super::twice_if_damaged(revival).await {
        Ok(Some((call, may_be_old))) => {
            place.run(&call).await?;
            if may_be_old { repin(place).await } else { Ok(()) }
        }
        // The caller's own script will say so.
        Err(error) if error.code() == ErrorCode::NotFound => Ok(()),
        outcome => outcome.map(drop),
    }
}
