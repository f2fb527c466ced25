//! A project's memories in their order, as one viewer sees them.

use std::collections::HashSet;

use bytes::Bytes;

use super::place::{BATCH, read_memories};
use super::record::Stored;
use super::{Memory, MemoryId};
use crate::Result;
use crate::base::caller::{Scope, Whose};
use crate::base::together::try_join_all;
use crate::storage::backend::Backend;
use crate::storage::index::{self, Direction, NameHash, Names};
use crate::storage::store::{Needs, Partition, Reader, reader};

static SHELVE: Reader = reader!("shelve_memories", "records/memory": "shelve");

/// The letters of the index entries that `entries` in `lua/memory.lua` writes.
pub(super) const EVERYONES: u8 = b'1';
pub(super) const OWN: u8 = b'2';
const SHARED: u8 = b'3';

/// A position is a time and an id.
pub(super) const POSITION_BYTES: usize = 16;

pub(crate) struct Shelves<'a> {
    keep: &'a Backend,
    viewer: Scope<'a>,
    project: NameHash,
    /// Two names may share that hash.
    name: Option<&'a str>,
    has_replaced: bool,
    direction: Direction,
    /// The last one that was looked at. `None` before the first.
    pub(super) position: Option<Bytes>,
    ended: bool,
    /// What their index entries start with, once that is known.
    shelves: Vec<Vec<u8>>,
}

impl<'a> Shelves<'a> {
    /// From the newest down.
    pub fn new(keep: &'a Backend, viewer: Scope<'a>, project: &'a str) -> Self {
        Self { name: Some(project), ..Self::by_hash(keep, viewer, index::hash(project)) }
    }

    pub fn by_hash(keep: &'a Backend, viewer: Scope<'a>, project: NameHash) -> Self {
        let (direction, shelves) = (Direction::Down, Vec::new());
        Self {
            keep,
            viewer,
            project,
            name: None,
            has_replaced: true,
            direction,
            position: None,
            ended: false,
            shelves,
        }
    }

    /// Without those that have been replaced.
    pub fn current(self) -> Self {
        Self { has_replaced: false, ..self }
    }

    pub(super) fn from(self, position: Option<Bytes>, direction: Direction) -> Self {
        Self { position, direction, ..self }
    }

    /// The next `count` that are still there. Some may have expired since they were indexed.
    pub async fn nearest(mut self, count: usize) -> Result<Vec<Memory>> {
        let (mut found, mut step) = (Vec::new(), count);
        while found.len() < count
            && let Some(more) = self.next(step).await?
        {
            found.extend(more.into_iter().map(|stored| stored.memory));
            step = (step * 4).min(BATCH);
        }
        found.truncate(count);
        Ok(found)
    }

    /// Looks at up to `count` more, and gives those that are still there. `None` at the end.
    pub async fn next(&mut self, count: usize) -> Result<Option<Vec<Stored>>> {
        self.next_among(count, |_| true).await
    }

    /// The same, reading only those whose ids are `wanted`.
    pub async fn next_among(
        &mut self,
        count: usize,
        wanted: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<Vec<Stored>>> {
        if self.ended {
            return Ok(None);
        }
        let (project, count) = (self.project, count.min(8 * BATCH));
        let (store, tenant) = (self.keep.store(), self.viewer.tenant);
        let partition = store.keyspace.numbered(project[0]);
        if self.shelves.is_empty() {
            let starts = shelves(self.keep, self.viewer, std::slice::from_ref(partition)).await?;
            self.shelves = starts.iter().map(|start| [&start[..], &project].concat()).collect();
        }
        let (shelves, range) = (&self.shelves, index::Range::new(store, partition, tenant));
        let past = self.position.as_deref();
        let reads: Vec<_> =
            shelves.iter().map(|shelf| range.read(shelf, past, self.direction, count)).collect();
        let mut positions = try_join_all(reads).await?.concat();
        positions.retain(|position| position.len() == POSITION_BYTES);
        positions.sort_unstable();
        positions.dedup();
        if self.direction == Direction::Down {
            positions.reverse();
        }
        positions.truncate(count);
        self.ended = positions.len() < count;
        self.position = positions.last().cloned().or(self.position.take());

        positions.retain(|position| wanted(&position[8..]));
        let ids = positions.iter().map(|position| MemoryId::from_bytes(&position[8..]));
        let found =
            read_memories(self.keep, self.viewer.tenant, &ids.collect::<Result<Vec<_>>>()?).await?;
        let belongs = |Stored { memory, .. }: &Stored| {
            self.name.is_none_or(|name| memory.project_id == name)
                && memory.is_listed_for(self.viewer)
                && (self.has_replaced || memory.replaced_by.is_none())
        };
        Ok(Some(found.into_iter().flatten().filter(belongs).collect()))
    }
}

/// Those in which the viewer finds a memory.
pub(crate) async fn memory_projects(
    keep: &Backend,
    viewer: Scope<'_>,
) -> Result<HashSet<NameHash>> {
    let (store, mut projects) = (keep.store(), HashSet::new());
    for start in shelves(keep, viewer, store.keyspace.partitions()).await? {
        let names = Names { store, tenant: viewer.tenant, start, owner: None };
        projects.extend(names.find(None).await?.into_iter().map(|(hash, _)| hash));
    }
    Ok(projects)
}

/// How the index entries of the viewer's memories in these partitions start, before the project.
pub(crate) async fn shelves(
    keep: &Backend,
    viewer: Scope<'_>,
    partitions: &[Partition],
) -> Result<Vec<Vec<u8>>> {
    let owner = match viewer.whose() {
        Whose::Everybody => return Ok(vec![vec![EVERYONES]]),
        Whose::User(user) => index::hash(user),
        Whose::Nobody => {
            let upgrades: Vec<_> =
                partitions.iter().map(|one| shelve_unowned(keep, viewer, one)).collect();
            try_join_all(upgrades).await.map(|_| [0; 8])?
        }
    };
    Ok(vec![[&[OWN][..], &owner].concat(), vec![SHARED]])
}

async fn shelve_unowned(keep: &Backend, viewer: Scope<'_>, partition: &Partition) -> Result<()> {
    let index = || partition.index(viewer.tenant);
    let mut call = SHELVE.peeking.on(partition).needs(Needs::Ledger).key(index());
    while let Some(after) = keep.store().run(&call).await?.values.optional()? {
        call = SHELVE.renewing.on(partition).needs(Needs::Ledger).key(index()).arg(after);
    }
    Ok(())
}

impl Stored {
    pub(super) fn position(&self) -> Bytes {
        [&(self.micros as f64).to_be_bytes(), self.memory.memory_id.as_bytes()].concat().into()
    }
}
