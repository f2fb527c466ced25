//! Turns text into vectors, with a model in this process or behind an endpoint.

mod endpoint;
#[cfg(feature = "semantic")]
mod local;
mod setting;
mod vector;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use self::endpoint::Endpoint;
pub use self::setting::Embeddings;
use self::setting::Source;
use self::vector::TEXT_BYTES;
pub(crate) use self::vector::{ModelId, Probe, TextHash, Vector, passages, text_hash};
use crate::base::host::is_loopback;
use crate::{Error, ErrorCode, Result};

/// How long a search waits for the model, and then for its query's vector.
const PATIENCE: Duration = Duration::from_secs(3);
/// After a failure, searches do not try for this long.
const REST: Duration = Duration::from_secs(3);
/// A download is not begun again so soon.
#[cfg(feature = "semantic")]
const DOWNLOAD_REST: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Role {
    Query,
    Passage,
}

enum Runner {
    Endpoint(Endpoint),
    #[cfg(feature = "semantic")]
    Local(Arc<local::Local>),
}

pub(crate) struct Model {
    /// Vectors compare only where this is the same.
    pub id: ModelId,
    pub dimensions: usize,
    runner: Runner,
}

impl Model {
    async fn load(source: &Source) -> Result<Self> {
        match source {
            Source::Endpoint { url, model, key } => {
                Endpoint::new(url, model, key.clone())?.into_model().await
            }
            #[cfg(feature = "semantic")]
            Source::Folder(folder) => local::load(folder.clone()).await,
            #[cfg(feature = "semantic")]
            Source::Download { hub, cache } => {
                local::load(local::download(hub, cache).await?).await
            }
        }
    }

    /// An embedding as it is stored, for each text.
    pub async fn passages(&self, texts: &[&str]) -> Result<Vec<Vec<u8>>> {
        let all = Vec::from_iter(texts.iter().flat_map(|text| passages(text)));
        let mut vectors = self.run(Role::Passage, &all).await?.into_iter();
        let pack = |text: &&str| {
            let own = vectors.by_ref().take(passages(text).count());
            Vector::pack(self.id, text_hash(text), own, self.dimensions)
        };
        Ok(texts.iter().map(pack).collect())
    }

    /// A text that the model refuses gets an empty vector.
    async fn run(&self, role: Role, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let start = |text: &&str| text[..text.floor_char_boundary(TEXT_BYTES)].to_owned();
        let texts: Vec<_> = texts.iter().map(start).collect();
        match &self.runner {
            _ if texts.is_empty() => Ok(Vec::new()),
            Runner::Endpoint(endpoint) => endpoint.run(role, &texts, self.dimensions).await,
            #[cfg(feature = "semantic")]
            Runner::Local(local) => local.clone().run(role, texts).await,
        }
    }
}

/// The model that the settings name. It is loaded on first use, and again until that works.
pub(crate) struct Embedder {
    source: Source,
    model: OnceLock<Model>,
    /// Held while it loads. It has the last failure.
    loading: Arc<tokio::sync::Mutex<Option<(Instant, Error)>>>,
    /// Searches do without it until then.
    resting: Mutex<Instant>,
}

impl Embedder {
    pub fn new(setting: Embeddings) -> Result<Arc<Self>> {
        let (model, loading) = Default::default();
        Ok(Arc::new(Self {
            source: setting.checked()?,
            model,
            loading,
            resting: Instant::now().into(),
        }))
    }

    pub async fn model(self: &Arc<Self>) -> Result<&Model> {
        if let Some(model) = self.model.get() {
            return Ok(model);
        }
        let (this, mut failure) = (self.clone(), self.loading.clone().lock_owned().await);
        let rest = match self.source {
            #[cfg(feature = "semantic")]
            Source::Download { .. } => DOWNLOAD_REST,
            _ => Duration::from_secs(1),
        };
        // In a task of its own, so that it goes on when a search stops waiting.
        let loading = tokio::spawn(async move {
            if this.model.get().is_none()
                && failure.as_ref().is_none_or(|(when, _)| when.elapsed() > rest)
            {
                let loaded =
                    Model::load(&this.source).await.map(|model| drop(this.model.set(model)));
                *failure = loaded.err().map(|error| (Instant::now(), error));
            }
            failure.as_ref().map(|(_, error)| error.clone())
        });
        let failure = loading.await.ok().flatten();
        self.model.get().ok_or_else(|| failure.unwrap_or_else(|| unavailable("it stopped loading")))
    }

    /// The model, if it is there soon.
    pub async fn model_in_time(self: &Arc<Self>) -> Option<&Model> {
        match self.model.get() {
            None => self.attempt(self.model()).await,
            loaded => loaded,
        }
    }

    /// The query's vector, if it is there soon.
    pub async fn probe(&self, query: &str) -> Option<Probe> {
        let vectors = self.attempt(self.model.get()?.run(Role::Query, &[query])).await?;
        vectors.first().filter(|vector| !vector.is_empty()).map(|vector| Probe::new(vector))
    }

    async fn attempt<T>(&self, work: impl Future<Output = Result<T>>) -> Option<T> {
        let resting = || self.resting.lock().unwrap_or_else(PoisonError::into_inner);
        if Instant::now() < *resting() {
            return None;
        }
        let (error, rest) = match tokio::time::timeout(PATIENCE, work).await {
            Ok(Ok(done)) => return Some(done),
            Ok(Err(error)) => (error, REST),
            Err(_) => (unavailable("it takes too long"), 5 * REST),
        };
        tracing::warn!(%error, "searching by keyword alone");
        *resting() = Instant::now() + rest;
        None
    }
}

fn unavailable(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::Unavailable, format!("The embedding model is unavailable: {why}."))
}

fn client(url: &url::Url) -> Result<reqwest::Client> {
    let builder = reqwest::Client::builder()
        .user_agent("threadkeep")
        .connect_timeout(Duration::from_secs(10));
    let is_local = url.host_str().is_some_and(is_loopback);
    let builder = if is_local { builder.no_proxy() } else { builder };
    builder.read_timeout(Duration::from_secs(120)).build().map_err(failed)
}

/// A URL may hold a secret.
fn failed(error: reqwest::Error) -> Error {
    unavailable(crate::base::error::explain(&error.without_url()))
}
