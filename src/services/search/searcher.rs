//! The backend, with what this process holds for search.

use std::ops::Deref;
use std::sync::Arc;

use super::cache::Cache;
use crate::services::embeddings::Embedder;
use crate::storage::backend::Backend;

/// Cheap to clone.
#[derive(Clone)]
pub(crate) struct Searcher {
    backend: Backend,
    embedder: Option<Arc<Embedder>>,
    cache: Arc<Cache>,
}

impl Searcher {
    pub fn new(backend: Backend, embedder: Option<Arc<Embedder>>) -> Self {
        if embedder.is_some() {
            backend.hints().want();
        }
        let bytes = backend.policy().search_cache_bytes.try_into().unwrap_or(usize::MAX);
        Self { backend, embedder, cache: Arc::new(Cache::new(bytes)) }
    }

    pub fn embedder(&self) -> Option<&Arc<Embedder>> {
        self.embedder.as_ref()
    }

    pub fn search_cache(&self) -> &Cache {
        &self.cache
    }
}

impl Deref for Searcher {
    type Target = Backend;

    fn deref(&self) -> &Backend {
        &self.backend
    }
}
