//! The fence around a user who is being erased. `lua/fence.lua` says what it holds.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use bytes::Bytes;
use futures_util::TryStreamExt;
use tokio::sync::OnceCell;

use super::listing::SCAN;
use super::{Facet, NameHash};
use crate::base::together::try_join_all;
use crate::storage::objects::{self, Objects, Path};
use crate::storage::store::{Needs, Partition, Script, Store, script};
use crate::{Error, ErrorCode, Result, TenantId};

static RAISE: LazyLock<Script> = script!("raise", Maintains, "storage/index": "raise");

/// Longer than the last steps of a fork that read its parent before the erasure.
const LINGER_MILLIS: i64 = 60_000;

/// One user of a tenant, known by the hash in their facets.
#[derive(Clone, Copy)]
pub(crate) struct Fence<'a> {
    pub tenant: &'a TenantId,
    pub user: NameHash,
}

impl<'a> Fence<'a> {
    /// Records with no user get one that is never raised.
    pub fn around(tenant: &'a TenantId, user: Option<&str>) -> Self {
        Self { tenant, user: super::hash(user.unwrap_or_default()) }
    }

    pub fn name(&self) -> String {
        hex::encode(self.user)
    }

    /// The object that records an erasure at this time.
    pub fn note(&self, millis: i64) -> Path {
        erasure_folder(&objects::tenant_folder(self.tenant))
            .join(format!("{}.{millis}", self.name()))
    }

    pub fn key(&self, partition: &Partition) -> String {
        partition.fence(self.tenant, &self.name())
    }

    /// A time that is far away, and that tells one sweep from another.
    pub fn draw_mark() -> i64 {
        (1 << 52) + i64::from(uuid::Uuid::new_v4().as_fields().0)
    }

    /// Raises it in every partition. With a time, it says that the sweep has ended, wherever no
    /// later one has raised it since.
    pub async fn set(&self, store: &Store, mark: i64, ended_millis: Option<i64>) -> Result<()> {
        let (time, life) = ended_millis.map_or((mark, 86_400_000), |time| (time, LINGER_MILLIS));
        let call = |partition| {
            RAISE
                .on(partition)
                .needs(Needs::Thread)
                .key(self.key(partition))
                .number(time)
                .number(life)
                .optional(ended_millis.map(|_| mark))
                .promised()
        };
        let calls: Vec<_> = store.keyspace.partitions().iter().map(call).collect();
        let runs: Vec<_> = calls.iter().map(|call| store.run(call)).collect();
        Ok(try_join_all(runs).await.map(drop)?)
    }

    /// Some of the user's index entries of this kind, each a facet, a time and an id.
    pub async fn entries(
        &self,
        store: &Store,
        partition: &Partition,
        kind: u8,
    ) -> Result<Vec<Bytes>> {
        let mut facet: Facet = [kind; 9];
        facet[1..].copy_from_slice(&self.user);
        let call = SCAN
            .on(partition)
            .needs(Needs::Thread)
            .key(partition.index(self.tenant))
            .arg(vec![0xff])
            .number(16);
        let positions = store.run(&call.arg(facet.to_vec())).await?.values.strings()?;
        Ok(positions.iter().map(|position| [&facet[..], position].concat().into()).collect())
    }

    pub fn refusal() -> Error {
        Error::new(
            ErrorCode::Conflict,
            "This record's user is being erased, or has just been. Try again in a minute.",
        )
    }
}

fn erasure_folder(tenant: &Path) -> Path {
    tenant.clone().join("erased")
}

type Noted = Arc<OnceCell<HashMap<String, i64>>>;

/// Tenants' [`erasures`] during a recovery, in which none is added.
#[derive(Default)]
pub(crate) struct NotedErasures(Mutex<HashMap<(TenantId, u64), Noted>>);

impl NotedErasures {
    pub fn of(&self, tenant: &TenantId, era: u64) -> Noted {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.entry((tenant.clone(), era)).or_default().clone()
    }

    pub fn clear(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

/// When each user of a tenant's folder was last erased, by the name of the user's fence.
pub(crate) async fn erasures(objects: &Objects, tenant: &Path) -> Result<HashMap<String, i64>> {
    let mut latest = HashMap::new();
    let mut notes = objects.below(&erasure_folder(tenant));
    while let Some(path) = notes.try_next().await? {
        let name = path.filename().unwrap_or_default();
        if let Some((user, Ok(time))) =
            name.split_once('.').map(|(user, time)| (user, time.parse::<i64>()))
        {
            latest
                .entry(user.to_owned())
                .and_modify(|known| *known = time.max(*known))
                .or_insert(time);
        }
    }
    Ok(latest)
}
