//! The indexes that one replica holds, within a bound on their memory.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hashlink::LinkedHashMap;
use tokio::sync::{RwLock, Semaphore};

use super::Searcher;
use super::corpus::{Change, Corpus};
use super::extent::Extent;
use super::passage::Source;
use super::sync::{Editions, Memories, Records};
use crate::base::caller::Whose;
use crate::base::cpu;
use crate::services::embeddings::{Model, ModelId};
use crate::storage::index::{self, Fence, NameHash};
use crate::{Error, ErrorCode, Result, TenantId};

/// An index that is not used for this long is dropped.
const IDLE: Duration = Duration::from_secs(30 * 60);

#[derive(Default)]
struct Held {
    /// Each with its last use, the earliest first.
    indexes: LinkedHashMap<Extent, (Arc<Index>, Instant)>,
    /// Those that are too large for one index, each with its last use.
    split: HashMap<Extent, Instant>,
}

pub(crate) struct Cache {
    /// In bytes.
    bound: usize,
    held: Mutex<Held>,
    /// For loading many memories. An index that is being built cannot be dropped to make room.
    pub(super) large_loads: Semaphore,
    /// Held by a search that goes part by part, each of which may fill the cache.
    pub(super) in_parts: tokio::sync::Mutex<()>,
}

/// The index of one extent, and how far it has followed the store.
pub(super) struct Index {
    pub tenant: TenantId,
    pub extent: Extent,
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
    /// The users whose shared memories it has had.
    pub sharers: Mutex<HashSet<NameHash>>,
    /// It has failed, and the next search builds another.
    spent: AtomicBool,
    /// It has outgrown the cache, and its quarters take its place.
    split: AtomicBool,
    corpus_bytes: AtomicUsize,
    /// What `records` takes.
    pub ledger_bytes: AtomicUsize,
}

impl Cache {
    pub fn new(bound: usize) -> Self {
        let (held, in_parts) = Default::default();
        Self { bound, held, large_loads: Semaphore::new(2), in_parts }
    }

    /// `None` if it is known to be too large.
    pub(super) fn index(
        &self,
        keep: &Searcher,
        extent: &Extent,
        model: Option<&Model>,
    ) -> Option<Arc<Index>> {
        let (mut held, model) = (self.held(), model.map(|model| (model.id, model.dimensions)));
        if let Some(used) = held.split.get_mut(extent) {
            *used = Instant::now();
            return None;
        }
        if let Some((index, used)) = held.indexes.to_back(extent)
            && (index.model == model || model.is_none())
            && !index.spent.load(Relaxed)
        {
            *used = Instant::now();
            return Some(index.clone());
        }
        let corpus = Corpus::new(model);
        let index = Arc::new(Index {
            tenant: extent.tenant.clone(),
            extent: extent.clone(),
            model,
            corpus_bytes: corpus.bytes().into(),
            corpus: Arc::new(corpus.into()),
            memories: Arc::default(),
            editions: Arc::default(),
            records: Arc::new(Records::new(keep, extent).into()),
            indexed: AtomicU64::default(),
            unread: AtomicU64::default(),
            asked: Mutex::default(),
            sharers: Mutex::default(),
            spent: AtomicBool::default(),
            split: AtomicBool::default(),
            ledger_bytes: AtomicUsize::default(),
        });
        held.indexes.insert(extent.clone(), (index.clone(), Instant::now()));
        drop(held);
        self.tidy();
        Some(index)
    }

    /// Drops the indexes that are idle, and the least recently used down to the bound.
    pub fn tidy(&self) {
        let (mut held, mut dropped) = (self.held(), Vec::new());
        held.split.retain(|_, used| used.elapsed() < IDLE);
        let mut bytes: usize = held.indexes.values().map(|(index, _)| index.bytes()).sum();
        while let Some((_, (index, used))) = held.indexes.front()
            && (used.elapsed() > IDLE || (bytes > self.bound && held.indexes.len() > 1))
        {
            bytes = bytes.saturating_sub(index.bytes());
            dropped.push(held.indexes.pop_front());
        }
        metrics::gauge!("threadkeep_search_cache_bytes").set(bytes as f64);
        // Freeing a large one takes a while.
        drop(held);
    }

    /// For an erasure, after which this process should hold none of the user's words.
    pub fn forget(&self, user: Fence<'_>) {
        let has_words = |index: &Index| match index.extent.viewer().whose() {
            Whose::Everybody => true,
            Whose::User(own) if index::hash(own) == user.user => true,
            _ => index.sharers.lock().unwrap_or_else(PoisonError::into_inner).contains(&user.user),
        };
        self.held()
            .indexes
            .retain(|extent, (index, _)| extent.tenant != *user.tenant || !has_words(index));
        self.tidy();
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Index {
    fn bytes(&self) -> usize {
        self.corpus_bytes.load(Relaxed) + self.ledger_bytes.load(Relaxed)
    }

    pub fn is_split(&self) -> bool {
        self.split.load(Relaxed)
    }

    pub fn dimensions(&self) -> usize {
        self.model.map_or(0, |(_, dimensions)| dimensions)
    }

    /// It fails once the index is split, which ends all work on it.
    pub async fn apply(&self, cache: &Cache, changes: Vec<Change>) -> Result<()> {
        if !changes.is_empty() && !self.is_split() {
            let mut corpus = self.corpus.clone().write_owned().await;
            let bound = cache.bound - self.ledger_bytes.load(Relaxed).min(cache.bound / 2);
            let applying = move || {
                corpus.apply(changes);
                Ok((
                    corpus.bytes(),
                    corpus.slots.len(),
                    corpus.bytes() > bound && corpus.has_several_records(),
                ))
            };
            let applied = cpu::run(usize::MAX, applying).await;
            self.spent.fetch_or(applied.is_err(), Relaxed);
            let (bytes, documents, is_too_large) = applied?;
            self.corpus_bytes.store(bytes, Relaxed);
            self.indexed.store(documents as u64, Relaxed);
            if is_too_large {
                let mut held = cache.held();
                self.split.store(true, Relaxed);
                held.split.insert(self.extent.clone(), Instant::now());
                held.indexes.remove(&self.extent);
            }
            cache.tidy();
        }
        match self.is_split() {
            true => {
                Err(Error::new(ErrorCode::Unavailable, "The index has outgrown --search-cache."))
            }
            false => Ok(()),
        }
    }
}
