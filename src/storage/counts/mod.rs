//! Quotas of records. A replica counts a tenant's index at most once a second, and in between adds
//! what it has made itself.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::base::policy::{Quotas, REMEMBERED};
use crate::base::together::try_join_all;
use crate::storage::kinds::Records;
use crate::storage::store::{Fault, Needs, Script, Store, script};
use crate::{Clock, Error, ErrorCode, Result, TenantId};

static COUNT: LazyLock<Script> = script!("count", Reads, "storage/counts": "count");

const FRESH_MILLIS: i64 = 1_000;
/// For a count, with the wait behind another.
const PATIENCE: Duration = Duration::from_secs(4);

impl Quotas {
    /// For a kind that can have one: the quota, what it counts, and what to do once it is used up.
    fn of(
        &self,
        tenant: &TenantId,
        records: Records,
    ) -> Option<(Option<u64>, &'static str, &'static str)> {
        let (quotas, what, advice) = match records {
            Records::Threads => {
                (&self.threads, "threads", "delete some, or have --thread-quota raised")
            }
            Records::Sessions => (
                &self.sessions,
                "sessions, in which ended ones count until their history ends",
                "reopen one by its key, or have --session-quota raised",
            ),
            Records::Memories => {
                (&self.memories, "memories", "delete some, or have --memory-quota raised")
            }
            Records::Tasks => (
                &self.tasks,
                "tasks, in which ended ones count until they expire",
                "give tasks a shorter ttl, or have --task-quota raised",
            ),
            // Each has a fixed limit for its owner, or lasts for seconds.
            Records::Docs | Records::Models | Records::Notifications => return None,
        };
        Some((quotas.of(tenant), what, advice))
    }
}

type Tallies = HashMap<(TenantId, Records), Arc<Tally>>;

pub(crate) struct Census {
    quotas: Quotas,
    tallies: Mutex<Tallies>,
}

#[derive(Default)]
struct Tally {
    /// The last count, and its time in milliseconds.
    counted: tokio::sync::Mutex<(u64, i64)>,
    /// False before the first count, and after a delete.
    trusted: AtomicBool,
    /// Made here since that count began.
    made: AtomicU64,
    being_made: AtomicU64,
}

/// Room for one record. Dropping it gives the room back.
pub(crate) struct Room(Option<Arc<Tally>>);

impl Room {
    pub fn settle(self, used: bool) {
        if let Some(tally) = &self.0 {
            tally.made.fetch_add(used.into(), SeqCst);
        }
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        if let Some(tally) = &self.0 {
            tally.being_made.fetch_sub(1, SeqCst);
        }
    }
}

impl Census {
    pub fn new(quotas: Quotas) -> Self {
        Self { quotas, tallies: Mutex::default() }
    }

    /// Has the next record that is asked for start with a fresh count.
    pub fn note_removal(&self, tenant: &TenantId, records: Records) {
        if let Some(tally) = self.tallies().get(&(tenant.clone(), records)) {
            tally.trusted.store(false, SeqCst);
        }
    }

    fn tally(&self, tenant: &TenantId, records: Records) -> Arc<Tally> {
        let mut tallies = self.tallies();
        if tallies.len() > REMEMBERED {
            tallies.retain(|_, tally| Arc::strong_count(tally) > 1);
        }
        tallies.entry((tenant.clone(), records)).or_default().clone()
    }

    fn tallies(&self) -> MutexGuard<'_, Tallies> {
        self.tallies.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The inner error says that the quota is used up. The caller may still find an existing record.
    pub async fn room(
        &self,
        store: &Store,
        clock: &dyn Clock,
        tenant: &TenantId,
        records: Records,
    ) -> Result<Result<Room>> {
        let Some((Some(quota), what, advice)) = self.quotas.of(tenant, records) else {
            return Ok(Ok(Room(None)));
        };
        let tally = self.tally(tenant, records);
        let reserving = async {
            let mut counted = tally.counted.lock().await;
            let now = clock.now().timestamp_millis();
            if !tally.trusted.swap(true, SeqCst) || !(0..FRESH_MILLIS).contains(&(now - counted.1))
            {
                // Should this count fail, the next call makes its own.
                counted.1 = 0;
                tally.made.store(0, SeqCst);
                *counted = (count(store, tenant, records).await?, now);
            }
            if counted.0 + tally.being_made.load(SeqCst) + tally.made.load(SeqCst) >= quota {
                let cause = format!("This tenant has used its quota of {quota} {what}.");
                return Ok(Err(Error::unchanged(ErrorCode::StoreFull, cause, advice)));
            }
            tally.being_made.fetch_add(1, SeqCst);
            Ok(Ok(Room(Some(tally.clone()))))
        };
        let late = |_| Err(Fault::Unreachable("counting records took too long".into()).into());
        tokio::time::timeout(PATIENCE, reserving).await.unwrap_or_else(late)
    }
}

async fn count(store: &Store, tenant: &TenantId, records: Records) -> Result<u64> {
    let (row, _) = records.rows().unwrap_or_default();
    let count = |partition| async move {
        let call = COUNT
            .on(partition)
            .needs(Needs::Nothing)
            .key(partition.index(tenant))
            .arg(vec![b'[', row])
            .arg(vec![b'(', row + 1]);
        store.run(&call).await?.values.count()
    };
    let counts = try_join_all(store.keyspace.partitions().iter().map(count));
    Ok(counts.await?.into_iter().sum())
}
