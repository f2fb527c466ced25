//! Bounds the memory that a server's requests take.
//!
//! Bodies and replies count against one budget. Work on a large one needs several times its size, and
//! so also waits for a turn.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::limits::BODY_BYTES;
use super::shares::{Share, Shares};
use crate::{Error, ErrorCode, Result, TenantId};

/// Up to this size, the count of requests in flight is bound enough.
pub(crate) const SMALL_BYTES: usize = 64 << 10;
/// Up to this size a read needs only a place. One that finds more than its room starts again with
/// [`more_room`].
pub(crate) const LIGHT_BYTES: usize = 1 << 20;
const PATIENCE: Duration = Duration::from_secs(2);
/// Those that wait for a turn have their room already, and those that wait for a place hold little.
const TURN_PATIENCE: Duration = Duration::from_secs(20);

tokio::task_local! {
    static ALLOWANCE: Option<Arc<Allowance>>;
}

pub(crate) struct Buffers {
    pub bytes: Arc<Shares>,
    /// Places for light reads, whose size is not known before they are in memory.
    reads: Arc<Shares>,
    /// In KiB of what is worked on.
    turns: Arc<Semaphore>,
    all_turns: usize,
    /// What a read of unknown size is taken for.
    large_read: usize,
}

impl Buffers {
    pub fn new(limit: usize, greed: Option<usize>) -> Arc<Self> {
        let (bytes, all_turns) = (Shares::new(limit, greed), (limit / 16).div_ceil(1 << 10));
        let (turns, large_read) = (Arc::new(Semaphore::new(all_turns)), BODY_BYTES.min(limit / 2));
        let reads = Shares::new(limit / 4 / LIGHT_BYTES, greed);
        Arc::new(Self { bytes, reads, turns, all_turns, large_read })
    }

    pub fn admit(self: &Arc<Self>, tenant: &TenantId) -> Result<Arc<Allowance>> {
        if self.bytes.is_overdrawn_by(tenant) {
            return Err(full());
        }
        Ok(Arc::new(Allowance {
            buffers: self.clone(),
            tenant: tenant.clone(),
            held: Mutex::default(),
        }))
    }
}

/// What one request has taken.
pub(crate) struct Allowance {
    buffers: Arc<Buffers>,
    tenant: TenantId,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    body: Option<Share>,
    read: Option<Share>,
    reply: Option<Share>,
    turn: Option<OwnedSemaphorePermit>,
}

impl Allowance {
    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn reserve(&self, size: usize) -> Result<Share> {
        self.buffers.bytes.take_within(&self.tenant, size, PATIENCE).await.ok_or_else(full)
    }

    /// Comes before a body is read.
    pub async fn expect_body(&self, size: usize) -> Result<()> {
        if size > SMALL_BYTES {
            let share = self.reserve(size).await?;
            self.held().body = Some(share);
        }
        Ok(())
    }

    /// Comes before the work on a body, which may be smaller than was expected.
    pub async fn received(&self, size: usize) -> Result<()> {
        if size > SMALL_BYTES {
            self.held().body = Some(self.buffers.bytes.count(&self.tenant, size));
        }
        self.take_turn(size).await
    }

    async fn take_turn(&self, size: usize) -> Result<()> {
        if size > LIGHT_BYTES / 4 && self.held().turn.is_none() {
            let Buffers { turns, all_turns, .. } = &*self.buffers;
            let turn = turns.clone().acquire_many_owned((size >> 10).min(*all_turns) as u32);
            let turn = tokio::time::timeout(TURN_PATIENCE, turn).await.map_err(|_| full())?;
            self.held().turn = turn.ok();
        }
        Ok(())
    }

    /// Refuses the reply to a read if there is no room to hold it.
    pub fn expect_reply(&self, size: usize) -> Result<()> {
        let mut held = self.held();
        // A large read has made its room, and it would be a waste to drop it now.
        if size > SMALL_BYTES && held.reply.is_none() {
            held.body = None;
            held.reply = Some(self.buffers.bytes.take(&self.tenant, size).ok_or_else(full)?);
        }
        Ok(())
    }

    /// The same bytes, which count in place of all that the request had until they have been sent.
    pub fn sending(&self, bytes: Bytes) -> Bytes {
        struct Counted {
            bytes: Bytes,
            _share: Share,
        }
        impl AsRef<[u8]> for Counted {
            fn as_ref(&self) -> &[u8] {
                &self.bytes
            }
        }
        if bytes.len() <= SMALL_BYTES {
            return bytes;
        }
        let _share = self.buffers.bytes.count(&self.tenant, bytes.len());
        *self.held() = Held::default();
        Bytes::from_owner(Counted { bytes, _share })
    }
}

/// Runs a request's work, so that its large reads are known.
pub(crate) fn scope<T>(
    allowance: Option<Arc<Allowance>>,
    work: impl Future<Output = T>,
) -> impl Future<Output = T> {
    let done = |_: &T| drop(ALLOWANCE.with(|own| own.as_ref()?.held().read.take()));
    ALLOWANCE.scope(allowance, work.inspect(done))
}

/// How many bytes a read may fetch without a wait.
pub(crate) fn first_room() -> usize {
    let Ok(Some(allowance)) = ALLOWANCE.try_with(Option::clone) else { return LIGHT_BYTES };
    let mut held = allowance.held();
    held.read = held.read.take().or_else(|| allowance.buffers.reads.take(&allowance.tenant, 1));
    if held.read.is_some() { LIGHT_BYTES } else { SMALL_BYTES }
}

/// The next size of room, up to `most`.
pub(crate) async fn more_room(room: usize, most: usize) -> Result<usize> {
    let room = if room < LIGHT_BYTES { LIGHT_BYTES } else { most };
    before_read(room).await.map(|()| room)
}

/// Waits for room, or fails. Outside a server's request there is always room.
pub(crate) async fn before_read(size: usize) -> Result<()> {
    let Ok(Some(allowance)) = ALLOWANCE.try_with(Option::clone) else { return Ok(()) };
    if size <= LIGHT_BYTES {
        if size > SMALL_BYTES && allowance.held().read.is_none() {
            let place = allowance.buffers.reads.take_within(&allowance.tenant, 1, TURN_PATIENCE);
            let place = place.await.ok_or_else(full)?;
            allowance.held().read = Some(place);
        }
        return Ok(());
    }
    let size = allowance.buffers.large_read;
    if allowance.held().reply.is_none() {
        let share = allowance.reserve(size).await?;
        allowance.held().reply = Some(share);
    }
    allowance.take_turn(size / 2).await
}

/// Waits for room for what an upload keeps of its body, which then counts in the body's place.
pub(crate) async fn before_upload(size: usize, patience: Duration) -> Result<Option<Share>> {
    let Ok(Some(allowance)) = ALLOWANCE.try_with(Option::clone) else { return Ok(None) };
    allowance.held().body = None;
    let share = allowance.buffers.bytes.take_within(&allowance.tenant, size, patience).await;
    share.map(Some).ok_or_else(full)
}

/// Gives back the turn, and a read's room. It comes before a wait, and between the steps of long work.
pub(crate) fn make_way() {
    let _ = ALLOWANCE.try_with(|allowance| {
        if let Some(mut held) = allowance.as_ref().map(|allowance| allowance.held()) {
            (held.turn, held.read, held.reply) = (None, None, None);
        }
    });
}

fn full() -> Error {
    Error::unchanged(
        ErrorCode::Unavailable,
        "This replica holds too many large requests and replies.",
        "try again shortly",
    )
}
