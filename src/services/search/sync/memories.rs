//! Follows a project's memories.

use std::time::Instant;

use bytes::Bytes;
use indexmap::IndexSet;

use crate::Result;
use crate::base::caller::Scope;
use crate::records::memory::{MemoryId, Shelves, Stored, memory_changes, read_memories};
use crate::services::search::cache::Project;
use crate::services::search::corpus::Change;
use crate::services::search::passage::{Passage, Source};
use crate::services::search::{Kind, Searcher};

/// Memories that are read at once, and bytes that are indexed at once.
const STEP: usize = 1_000;
const STEP_BYTES: usize = 4 << 20;

#[derive(Default)]
pub(in crate::services::search) struct Memories {
    /// The last entry of the log that the index reflects.
    mark: Option<Bytes>,
    /// When the last pass that ended began.
    began: Option<Instant>,
}

impl Memories {
    pub(super) async fn catch_up(
        &mut self,
        keep: &Searcher,
        project: &Project,
        asked: Instant,
    ) -> Result<()> {
        if self.began.is_some_and(|began| began > asked) {
            return Ok(());
        }
        let began = Instant::now();
        // The log holds no more than this, so later steps would be of later writes.
        for _ in 0..10 {
            let changes =
                memory_changes(keep, &project.tenant, &project.name, self.mark.clone()).await?;
            match changes.ids {
                Some(ids) => reread(keep, project, ids).await?,
                None => {
                    self.mark = None;
                    load(keep, project).await?;
                }
            }
            self.mark = Some(changes.mark);
            if !changes.more {
                break;
            }
        }
        self.began = Some(began);
        Ok(())
    }
}

fn put(Stored { memory, embedding, .. }: Stored) -> Change {
    Change::Put(Passage::of_memory(memory), embedding)
}

async fn reread(keep: &Searcher, project: &Project, ids: Vec<MemoryId>) -> Result<()> {
    let (ids, cache) = (Vec::from_iter(IndexSet::<_>::from_iter(ids)), keep.search_cache());
    let found = read_memories(keep, &project.tenant, &ids).await?;
    let change = |(id, found): (_, Result<Stored>)| {
        found
            .ok()
            .filter(|found| found.memory.project_id == project.name)
            .map_or(Change::Remove(Source::Memory(id)), put)
    };
    project.apply(cache, ids.iter().copied().zip(found).map(change).collect()).await
}

/// Newest first, for as long as there is room.
async fn load(keep: &Searcher, project: &Project) -> Result<()> {
    let cache = keep.search_cache();
    let mut shelves = Shelves::new(keep, Scope::housekeeping(&project.tenant), &project.name);
    let (mut ready, mut _turn) = (vec![Change::RemoveMemories], None);
    loop {
        // The next batch is read while this one is indexed.
        let (applied, batch) =
            tokio::join!(project.apply(cache, ready), read(&mut shelves, project.dimensions()));
        let (next, oldest) = applied.and(batch)?;
        match oldest {
            Some(millis) if !project.is_past(Kind::Memory, millis).await => ready = next,
            _ => return project.apply(cache, next).await,
        }
        if _turn.is_none() {
            _turn = cache.large_loads.acquire().await.ok();
        }
    }
}

/// If more may follow, it also says when the last of these was stored.
async fn read(shelves: &mut Shelves<'_>, dimensions: usize) -> Result<(Vec<Change>, Option<i64>)> {
    let (mut batch, mut bytes, mut oldest) = (Vec::new(), 0, None);
    while bytes < STEP_BYTES {
        let Some(found) = shelves.next(STEP).await? else { return Ok((batch, None)) };
        for stored in found {
            oldest = Some(stored.memory.created_at.timestamp_millis());
            let change = put(stored);
            bytes += change.bytes(dimensions);
            batch.push(change);
        }
    }
    Ok((batch, oldest))
}
