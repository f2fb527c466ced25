//! The indexes that one replica holds, within a bound on their memory.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::{RwLock, Semaphore};

use super::corpus::{Change, Corpus};
use super::passage::Source;
use super::sync::{Editions, Memories, Records};
use super::{Kind, Searcher};
use crate::base::cpu;
use crate::services::embeddings::{Model, ModelId};
use crate::{Result, TenantId};

/// An index that is not used for this long is dropped.
const IDLE: Duration = Duration::from_secs(30 * 60);

type Indexes = HashMap<(TenantId, String), (Arc<Project>, Instant)>;

pub(crate) struct Cache {
    /// In bytes.
    bound: usize,
    /// Each with its last use.
    indexes: Mutex<Indexes>,
    /// For loading many memories. An index that is being built cannot be dropped to make room.
    pub(super) large_loads: Semaphore,
}

/// One project's index, and how far it has followed the store.
pub(super) struct Project {
    pub tenant: TenantId,
    pub name: String,
    /// With its dimensions.
    pub model: Option<(ModelId, usize)>,
    pub corpus: Arc<RwLock<Corpus>>,
    pub memories: Arc<tokio::sync::Mutex<Memories>>,
    pub records: Arc<tokio::sync::Mutex<Records>>,
    pub editions: Arc<tokio::sync::Mutex<Editions>>,
    /// Its documents.
    pub indexed: AtomicU64,
    /// Turns and summaries that are known of and not yet read.
    pub unread: AtomicU64,
    /// When records were last sent to be embedded, and when each was.
    pub asked: Mutex<(Option<Instant>, HashMap<Source, Instant>)>,
    /// It has failed, and the next search builds another.
    spent: AtomicBool,
    corpus_bytes: AtomicUsize,
    /// What `records` takes.
    pub ledger_bytes: AtomicUsize,
}

impl Cache {
    pub fn new(bound: usize) -> Self {
        Self { bound, indexes: Mutex::default(), large_loads: Semaphore::new(2) }
    }

    pub(super) fn project(
        &self,
        keep: &Searcher,
        tenant: &TenantId,
        name: &str,
        model: Option<&Model>,
    ) -> Arc<Project> {
        let (key, model) =
            ((tenant.clone(), name.to_owned()), model.map(|model| (model.id, model.dimensions)));
        let mut indexes = self.indexes();
        if let Some((project, used)) = indexes.get_mut(&key)
            && (project.model == model || model.is_none())
            && !project.spent.load(Relaxed)
        {
            *used = Instant::now();
            return project.clone();
        }
        let corpus = Corpus::new(model);
        let project = Arc::new(Project {
            tenant: tenant.clone(),
            name: name.to_owned(),
            model,
            corpus_bytes: corpus.bytes().into(),
            corpus: Arc::new(corpus.into()),
            memories: Arc::default(),
            editions: Arc::default(),
            records: Arc::new(Records::new(keep, name).into()),
            indexed: AtomicU64::default(),
            unread: AtomicU64::default(),
            asked: Mutex::default(),
            spent: AtomicBool::default(),
            ledger_bytes: AtomicUsize::default(),
        });
        indexes.insert(key, (project.clone(), Instant::now()));
        drop(indexes);
        self.tidy();
        project
    }

    /// Drops the indexes that are idle, and the least recently used down to the bound.
    pub fn tidy(&self) {
        let mut indexes = self.indexes();
        let mut bytes: usize = indexes.values().map(|(project, _)| project.bytes()).sum();
        let mut dropped = Vec::new();
        while let Some((key, (project, used))) = indexes.iter().min_by_key(|(_, (_, used))| *used)
            && (used.elapsed() > IDLE || (bytes > self.bound && indexes.len() > 1))
        {
            bytes = bytes.saturating_sub(project.bytes());
            let key = key.clone();
            dropped.push(indexes.remove(&key));
        }
        metrics::gauge!("threadkeep_search_cache_bytes").set(bytes as f64);
        // Freeing a large one takes a while.
        drop(indexes);
    }

    /// For an erasure, after which this process should hold none of the user's words.
    pub fn forget(&self, tenant: &TenantId) {
        let _dropped: Vec<_> = self.indexes().extract_if(|(own, _), _| own == tenant).collect();
    }

    fn indexes(&self) -> MutexGuard<'_, Indexes> {
        self.indexes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Project {
    fn bytes(&self) -> usize {
        self.corpus_bytes.load(Relaxed) + self.ledger_bytes.load(Relaxed)
    }

    /// Whether a record of this kind that was last written then is older than some that had to go.
    pub async fn is_past(&self, kind: Kind, millis: i64) -> bool {
        self.corpus.read().await.horizon(kind).is_some_and(|horizon| millis < horizon)
    }

    pub fn dimensions(&self) -> usize {
        self.model.map_or(0, |(_, dimensions)| dimensions)
    }

    pub async fn apply(&self, cache: &Cache, changes: Vec<Change>) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let mut corpus = self.corpus.clone().write_owned().await;
        let bound = cache.bound - self.ledger_bytes.load(Relaxed).min(cache.bound / 2);
        let applying = move || {
            corpus.apply(changes);
            corpus.shrink_to(bound);
            Ok((corpus.bytes(), corpus.slots.len()))
        };
        let applied = cpu::run(usize::MAX, applying).await;
        self.spent.fetch_or(applied.is_err(), Relaxed);
        let (bytes, documents) = applied?;
        self.corpus_bytes.store(bytes, Relaxed);
        self.indexed.store(documents as u64, Relaxed);
        cache.tidy();
        Ok(())
    }
}
