//! A model of the e5 family, run in this process.

mod bert;
mod download;
mod layers;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};
use tokenizers::{Tokenizer, TruncationParams};

use self::bert::Bert;
pub(super) use self::download::download;
use super::{Model, Role, Runner, unavailable};
use crate::Result;
use crate::base::hash::digest;

/// Tokens that go through the model at once.
const BATCH_TOKENS: usize = 512;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

pub(super) struct Local {
    tokenizer: Tokenizer,
    bert: Bert,
    /// Each has half of the cores, so that a backlog delays neither searches nor writes.
    for_queries: ThreadPool,
    for_passages: ThreadPool,
    /// Bounds the queries that wait, since one cannot be called off once it has been handed over.
    turns: Arc<tokio::sync::Semaphore>,
}

pub(super) async fn load(folder: PathBuf) -> Result<Model> {
    let loading = tokio::task::spawn_blocking(move || {
        read(&folder).map_err(|error| {
            unavailable(format!("{} holds no model that can be used ({error})", folder.display()))
        })
    });
    loading.await.map_err(unavailable)?
}

fn read(folder: &Path) -> Outcome<Model> {
    let file =
        |name: &str| std::fs::read(folder.join(name)).map_err(|error| format!("{name}: {error}"));
    let (config, words, weights) =
        (file("config.json")?, file("tokenizer.json")?, file("model.safetensors")?);
    let (id, config) =
        (digest(&[&words, &weights]), serde_json::from_slice::<bert::Config>(&config)?);
    let mut tokenizer = str::from_utf8(&words)?.parse::<Tokenizer>()?;
    let max_length = config.max_position_embeddings;
    tokenizer
        .with_padding(None)
        .with_truncation(Some(TruncationParams { max_length, ..TruncationParams::default() }))?;
    let threads = std::thread::available_parallelism().map_or(1, usize::from).div_ceil(2);
    let pool = || {
        ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "embeddings".into()).build()
    };
    let local = Local {
        tokenizer,
        bert: Bert::new(&config, &weights)?,
        for_queries: pool()?,
        for_passages: pool()?,
        turns: Arc::new(tokio::sync::Semaphore::new(threads + 2)),
    };
    Ok(Model { id, dimensions: config.hidden_size, runner: Runner::Local(local.into()) })
}

impl Local {
    pub async fn run(self: Arc<Self>, role: Role, texts: Vec<String>) -> Result<Vec<Vec<f32>>> {
        let prefix = if role == Role::Query { "query" } else { "passage" };
        let encode = |text| {
            Ok(self.tokenizer.encode_fast(format!("{prefix}: {text}"), true)?.get_ids().to_vec())
        };
        let mut waiting =
            texts.iter().map(encode).collect::<Outcome<Vec<_>>>().map_err(unavailable)?;
        let mut vectors = Vec::new();
        // In short steps, so that a process that is stopping need not wait long.
        while !waiting.is_empty() {
            let mut tokens = 0;
            let fitting = waiting.iter().take_while(|ids| {
                tokens += ids.len();
                tokens <= BATCH_TOKENS
            });
            let batch: Vec<_> = waiting.drain(..fitting.count().max(1)).collect();
            let (this, turn) = (self.clone(), self.turns.clone().acquire_owned().await);
            let running = tokio::task::spawn_blocking(move || {
                let _turn = turn;
                let pool = if role == Role::Query { &this.for_queries } else { &this.for_passages };
                pool.install(|| this.bert.mean_states(&batch))
            });
            vectors.extend(running.await.map_err(unavailable)?.map_err(unavailable)?);
        }
        Ok(vectors)
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::super::{Embedder, Embeddings, Role};

    #[derive(Deserialize)]
    struct Sample {
        role: String,
        text: String,
        vector: Vec<f32>,
    }

    /// `reference.py`, beside the samples, makes them.
    #[tokio::test]
    async fn the_vectors_are_those_of_the_reference_implementation() {
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
        let samples = std::fs::read(root.join("tests/fixtures/e5/reference.json")).unwrap();
        let samples: Vec<Sample> = serde_json::from_slice(&samples).unwrap();
        let embedder = Embedder::new(Embeddings::local(root.join(".tools/models"))).unwrap();
        let model = embedder.model().await.unwrap();
        for (role, name) in [(Role::Query, "query"), (Role::Passage, "passage")] {
            let samples: Vec<_> = samples.iter().filter(|sample| sample.role == name).collect();
            let texts: Vec<_> = samples.iter().map(|sample| sample.text.as_str()).collect();
            let vectors = model.run(role, &texts).await.unwrap();
            assert!(vectors.len() == samples.len() && samples.len() > 1);
            for (sample, vector) in samples.iter().zip(vectors) {
                let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
                let gaps = vector
                    .iter()
                    .zip(&sample.vector)
                    .map(|(ours, theirs)| (ours / length - theirs).abs());
                assert!(vector.len() == 384 && gaps.fold(0.0, f32::max) < 1e-4, "{}", sample.text);
            }
        }
    }
}
