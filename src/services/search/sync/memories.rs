//! Follows the memories of an index's projects.

use std::collections::{HashMap, HashSet};
use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use bytes::Bytes;
use indexmap::IndexSet;

use crate::Result;
use crate::base::together::try_join_all;
use crate::records::memory::{
    MemoryId, Shelves, Stored, memory_changes, memory_projects, read_memories,
};
use crate::services::search::Searcher;
use crate::services::search::cache::Index;
use crate::services::search::corpus::Change;
use crate::services::search::passage::{Passage, Source};
use crate::storage::index::{self, NameHash};

/// Memories that are read at once, and bytes that are indexed at once.
const STEP: usize = 1_000;
const STEP_BYTES: usize = 4 << 20;
/// Projects that are followed at once.
const PROJECTS: usize = 16;

#[derive(Default)]
pub(in crate::services::search) struct Memories {
    /// For each project, the last entry of its log that the index reflects. `None` while it is loaded.
    marks: HashMap<NameHash, Option<Bytes>>,
    /// When the last pass that ended began.
    began: Option<Instant>,
}

impl Memories {
    pub(super) async fn catch_up(
        &mut self,
        keep: &Searcher,
        index: &Index,
        asked: Instant,
    ) -> Result<()> {
        if self.began.is_some_and(|began| began > asked) {
            return Ok(());
        }
        let began = Instant::now();
        let projects = match &index.extent.project {
            Some(name) => [index::hash(name)].into(),
            None => memory_projects(keep, index.extent.viewer()).await?,
        };
        let gone = self.marks.extract_if(|project, _| !projects.contains(project));
        let gone = gone.map(|(project, _)| Change::KeepMemories(project, HashSet::new())).collect();
        index.apply(keep.search_cache(), gone).await?;
        for some in Vec::from_iter(projects).chunks(PROJECTS) {
            let following =
                some.iter().map(|one| follow(keep, index, *one, self.marks.insert(*one, None)));
            let marks = try_join_all(following).await?;
            self.marks.extend(some.iter().copied().zip(marks));
        }
        self.began = Some(began);
        Ok(())
    }
}

/// `known` is `None` for a project of which the index has nothing. Returns the new mark.
async fn follow(
    keep: &Searcher,
    index: &Index,
    project: NameHash,
    known: Option<Option<Bytes>>,
) -> Result<Option<Bytes>> {
    let (mut is_new, mut mark) = (known.is_none(), known.flatten());
    // The log holds no more than this, so later steps would be of later writes.
    for _ in 0..10 {
        let changes = memory_changes(keep, &index.tenant, project, mark).await?;
        // The log has all users' changes, and one user's own memories may be far fewer.
        let most = 64 + index.indexed.load(Relaxed) as usize;
        match changes.ids.filter(|ids| ids.len() <= most) {
            Some(ids) => reread(keep, index, ids).await?,
            None => return load(keep, index, project, is_new).await.map(|()| Some(changes.newest)),
        }
        (is_new, mark) = (false, Some(changes.mark));
        if mark == Some(changes.newest) {
            break;
        }
    }
    Ok(mark)
}

fn change(index: &Index, Stored { memory, embedding, .. }: Stored) -> Change {
    if !memory.is_searched_by(index.extent.viewer())
        || !index.extent.is_in(Some(&memory.project_id))
    {
        return Change::Remove(Source::Memory(memory.memory_id));
    }
    let sharer = memory.user_id.as_deref().filter(|_| memory.shared).map(index::hash);
    index.sharers.lock().unwrap_or_else(PoisonError::into_inner).extend(sharer);
    Change::Put(Passage::of_memory(memory), embedding)
}

async fn reread(keep: &Searcher, index: &Index, mut ids: Vec<MemoryId>) -> Result<()> {
    ids.retain(|id| index.extent.takes(id.as_bytes()));
    let ids = Vec::from_iter(IndexSet::<_>::from_iter(ids));
    let found = ids.iter().zip(read_memories(keep, &index.tenant, &ids).await?);
    let changes = found.map(|(id, found)| {
        found.map_or(Change::Remove(Source::Memory(*id)), |found| change(index, found))
    });
    index.apply(keep.search_cache(), changes.collect()).await
}

async fn load(keep: &Searcher, index: &Index, project: NameHash, is_new: bool) -> Result<()> {
    let (cache, mut shelves) =
        (keep.search_cache(), Shelves::by_hash(keep, index.extent.viewer(), project));
    let (mut ready, mut found, mut _turn) = (Vec::new(), HashSet::new(), None);
    loop {
        // The next batch is read while this one is indexed.
        let (applied, batch) = tokio::join!(index.apply(cache, ready), read(&mut shelves, index));
        let has_more;
        (ready, has_more) = applied.and(batch)?;
        found.extend(ready.iter().filter_map(|change| match change {
            Change::Put(passage, _) if !is_new => Some(passage.source),
            _ => None,
        }));
        if !has_more {
            // Only now, since other searches use the index meanwhile.
            ready.extend((!is_new).then_some(Change::KeepMemories(project, found)));
            return index.apply(cache, ready).await;
        } else if _turn.is_none() {
            _turn = cache.large_loads.acquire().await.ok();
        }
    }
}

/// Also says whether more may follow.
async fn read(shelves: &mut Shelves<'_>, index: &Index) -> Result<(Vec<Change>, bool)> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    while bytes < STEP_BYTES {
        let Some(found) = shelves.next_among(STEP, |id| index.extent.takes(id)).await? else {
            return Ok((batch, false));
        };
        for change in found.into_iter().map(|stored| change(index, stored)) {
            bytes += change.bytes(index.dimensions());
            batch.push(change);
        }
    }
    Ok((batch, true))
}
