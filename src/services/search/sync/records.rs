//! Follows an index's threads and summaries.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::threads::{self, Progress, Step};
use super::vectors::Pickup;
use crate::Result;
use crate::base::caller::{Scope, Whose};
use crate::base::together::join_all;
use crate::records::sessions::{SessionId, Summary, peek_session};
use crate::records::threads::{ThreadId, class};
use crate::services::search::Searcher;
use crate::services::search::cache::Index;
use crate::services::search::confirm::if_there;
use crate::services::search::corpus::Change;
use crate::services::search::extent::Extent;
use crate::services::search::passage::{Passage, Source};
use crate::storage::index::{self, Watch, kind};

/// Records that are read at once.
const READS: usize = 16;
/// During a long pass, how often what has been read is indexed and new changes are looked for.
const BEAT: Duration = Duration::from_millis(500);
const STEP_BYTES: usize = 4 << 20;
const THOROUGH_EVERY: Duration = Duration::from_secs(30);
/// How long object storage is left alone after it has failed.
const REST: Duration = Duration::from_secs(5);
/// What is kept here for each record that is watched, and for each thread that is indexed.
const WATCH_BYTES: usize = 80;
const THREAD_BYTES: usize = 170;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Record {
    Thread(ThreadId),
    Summary(SessionId),
}

pub(in crate::services::search) struct Records {
    watch: Watch,
    /// The records to read, next first. `dirty` has those that still count.
    queue: VecDeque<Record>,
    /// With at least how many of its texts are unread.
    dirty: HashMap<Record, u64>,
    /// Those that wait for object storage, and since when it is failing.
    parked: Vec<Record>,
    failed: Option<Instant>,
    /// With how many of its texts are missing. Each thorough look tries them again.
    damaged: HashMap<ThreadId, u64>,
    threads: HashMap<ThreadId, Progress>,
    pickup: Pickup,
    /// When the last look began, the last thorough one, and the last of a pass that ended.
    looked: Option<Instant>,
    thorough: Option<Instant>,
    settled: Option<Instant>,
}

impl Records {
    pub fn new(keep: &Searcher, extent: &Extent) -> Self {
        // A summary of format version 1 is under no facet by its time but its project's.
        let sessions =
            |owner| [index::facet(kind::SESSION_USER, owner), Summary::of_owner(Some(owner))];
        let facets = match (extent.viewer().whose(), &extent.project) {
            (Whose::User(user), _) => {
                [&[index::facet(kind::THREAD_USER, user)][..], &sessions(user)].concat()
            }
            (Whose::Nobody, _) => [&[class(false)][..], &sessions("")].concat(),
            (_, Some(project)) => {
                vec![index::facet(kind::THREAD_PROJECT, project), Summary::facets(project)[1]]
            }
            (_, None) => vec![
                class(false),
                class(true),
                index::facet(kind::SESSION_ANY, ""),
                Summary::of_owner(None),
            ],
        };
        Self {
            watch: Watch::new(keep.store(), facets),
            queue: VecDeque::new(),
            dirty: HashMap::new(),
            parked: Vec::new(),
            failed: None,
            damaged: HashMap::new(),
            threads: HashMap::new(),
            pickup: Pickup::default(),
            looked: None,
            thorough: None,
            settled: None,
        }
    }

    pub(super) async fn catch_up(
        &mut self,
        keep: &Searcher,
        index: &Index,
        asked: Instant,
    ) -> Result<()> {
        if self.settled.is_some_and(|settled| settled > asked) {
            return Ok(());
        }
        if self.failed.take_if(|failed| failed.elapsed() > REST).is_some() {
            self.queue.extend(self.parked.drain(..));
        }
        self.look(keep, index).await?;
        while !self.queue.is_empty() {
            let (began, mut changes, mut outcome) = (Instant::now(), Vec::<Change>::new(), Ok(()));
            while outcome.is_ok()
                && !self.queue.is_empty()
                && changes.iter().map(|change| change.bytes(0)).sum::<usize>() < STEP_BYTES
                && began.elapsed() < BEAT
            {
                outcome = self.read_some(keep, index, &mut changes).await;
            }
            index.apply(keep.search_cache(), changes).await?;
            self.report(index);
            outcome?;
            if !self.queue.is_empty() && self.looked.is_some_and(|looked| looked.elapsed() > BEAT) {
                self.look(keep, index).await?;
            }
        }
        self.pickup.run(keep, index).await?;
        self.settled = self.looked;
        Ok(())
    }

    async fn look(&mut self, keep: &Searcher, index: &Index) -> Result<()> {
        let (now, thorough) =
            (Instant::now(), self.thorough.is_none_or(|last| last.elapsed() > THOROUGH_EVERY));
        for (letter, id) in
            self.watch.look(keep.store(), &index.tenant, thorough).await?.into_iter().rev()
        {
            let record = match letter {
                kind::THREAD_PROJECT | kind::THREAD_USER | kind::THREAD_CLASS => {
                    ThreadId::from_bytes(&id).map(Record::Thread)
                }
                _ => SessionId::from_bytes(&id).map(Record::Summary),
            };
            if let (Ok(record), true) = (record, index.extent.takes(&id)) {
                self.dirty.entry(record).or_insert(1);
                self.queue.push_front(record);
            }
        }
        for (id, count) in self.damaged.extract_if(|_, _| thorough) {
            self.threads.entry(id).and_modify(Progress::restart);
            self.dirty.insert(Record::Thread(id), count);
            self.queue.push_back(Record::Thread(id));
        }
        (self.looked, self.thorough) =
            (Some(now), if thorough { Some(now) } else { self.thorough });
        self.report(index);
        Ok(())
    }

    fn report(&self, index: &Index) {
        index.unread.store(self.dirty.values().chain(self.damaged.values()).sum(), Relaxed);
        index
            .ledger_bytes
            .store(self.watch.len() * WATCH_BYTES + self.threads.len() * THREAD_BYTES, Relaxed);
    }

    /// Takes one step for each of the next few records. What fails stays in the queue.
    async fn read_some(
        &mut self,
        keep: &Searcher,
        index: &Index,
        changes: &mut Vec<Change>,
    ) -> Result<()> {
        let mut batch = Vec::new();
        while batch.len() < READS
            && let Some(record) = self.queue.pop_front()
        {
            batch.extend(
                (self.dirty.contains_key(&record) && !batch.contains(&record)).then_some(record),
            );
        }
        let (known, use_archive) = (&self.threads, self.failed.is_none());
        let read = |record| async move {
            match record {
                Record::Thread(id) => {
                    threads::step(keep, index, id, known.get(&id).copied(), use_archive).await
                }
                Record::Summary(id) => summary(keep, index, id).await,
            }
        };
        let reads: Vec<_> = batch.iter().copied().map(read).collect();
        let (steps, mut outcome) = (join_all(reads).await, Ok(()));
        for (record, step) in batch.into_iter().zip(steps) {
            let Ok(step) = step.map_err(|error| outcome = Err(error)) else {
                self.queue.push_front(record);
                continue;
            };
            changes.extend(step.changes);
            if let Record::Thread(id) = record {
                match step.progress {
                    Some(progress) => drop(self.threads.insert(id, progress)),
                    None => drop((self.threads.remove(&id), self.damaged.remove(&id))),
                }
                if step.damaged > 0 {
                    *self.damaged.entry(id).or_default() += step.damaged;
                }
            }
            self.dirty.insert(record, step.unread);
            if step.unread == 0 {
                self.dirty.remove(&record);
            } else if step.blocked {
                self.failed.get_or_insert_with(Instant::now);
                self.parked.push(record);
            } else {
                self.queue.push_front(record);
            }
        }
        outcome
    }
}

async fn summary(keep: &Searcher, index: &Index, id: SessionId) -> Result<Step> {
    let session = if_there(peek_session(keep, Scope::housekeeping(&index.tenant), id).await)?;
    let passage = session.and_then(|session| {
        let summary = session.summary?;
        let is_ours = index.extent.has(Some(&summary.project_id), session.user_id.as_deref());
        is_ours.then(|| Passage::of_summary(&summary))
    });
    let change = passage.map_or(Change::Remove(Source::Summary(id)), |passage| {
        Change::Put(passage, Default::default())
    });
    Ok(Step { changes: vec![change], ..Step::default() })
}
