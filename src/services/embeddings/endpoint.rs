//! A model behind OpenAI's embeddings API.

use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::setting::web_address;
use super::{Model, Probe, Role, Runner, client, failed, unavailable};
use crate::Result;
use crate::base::hash::digest;

const PATIENCE: Duration = Duration::from_secs(60);
const LARGEST_REPLY: usize = 32 << 20;
/// Every model takes this.
const TRIAL: &str = "hello";

pub(super) struct Endpoint {
    http: reqwest::Client,
    url: Url,
    model: String,
    key: Option<String>,
}

#[derive(Deserialize)]
struct Reply {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Endpoint {
    pub fn new(url: &str, model: &str, key: Option<String>) -> Result<Self> {
        let mut url = web_address("embeddings", url)?;
        let path = match url.path().trim_end_matches('/').trim_end_matches("/embeddings") {
            "" if !url.path().contains("embeddings") => "/v1/embeddings".into(),
            base => format!("{base}/embeddings"),
        };
        url.set_path(&path);
        Ok(Self { http: client(&url)?, url, model: model.into(), key })
    }

    /// Some servers ignore the model's name, so their address and the size of a vector count too.
    pub async fn into_model(self) -> Result<Model> {
        let dimensions = self.trial().await?;
        let (origin, size) = (self.url.origin().ascii_serialization(), dimensions.to_string());
        let id = digest(&[&origin, self.url.path(), &self.model, &size].map(str::as_bytes));
        Ok(Model { id, dimensions, runner: Runner::Endpoint(self) })
    }

    async fn trial(&self) -> Result<usize> {
        let vectors = self.ask(&[TRIAL.into()]).await?;
        let vectors = vectors.ok_or_else(|| {
            unavailable("its endpoint fails on every text; check --embeddings-model")
        })?;
        Ok(vectors[0].len())
    }

    pub async fn run(
        &self,
        role: Role,
        texts: &[String],
        dimensions: usize,
    ) -> Result<Vec<Vec<f32>>> {
        let vectors = match self.ask(texts).await? {
            Some(vectors) => vectors,
            None if role == Role::Query => vec![Vec::new()],
            // One text must not hold up the others for good, unless the fault is not theirs at all.
            None => {
                self.trial().await?;
                let mut vectors = Vec::new();
                for text in texts {
                    vectors.push(self.ask_for_some_of(text).await?);
                }
                vectors
            }
        };
        if vectors.iter().any(|vector| !vector.is_empty() && vector.len() != dimensions) {
            return Err(unavailable(
                "its endpoint has changed the size of its vectors; restart this server",
            ));
        }
        Ok(vectors)
    }

    /// Most refusals are of a text that is too long for the model.
    async fn ask_for_some_of(&self, text: &str) -> Result<Vec<f32>> {
        for bytes in [text.len(), text.len() / 4] {
            let start = &text[..text.ceil_char_boundary(bytes.max(1))];
            if let Some(mut vectors) = self.ask(&[start.into()]).await? {
                return Ok(vectors.remove(0));
            }
        }
        self.trial().await.map(|_| Vec::new())
    }

    /// A vector for each text, or `None` if it refuses them.
    async fn ask(&self, texts: &[String]) -> Result<Option<Vec<Vec<f32>>>> {
        let body = json!({"model": self.model, "input": texts}).to_string();
        let request = self.http.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        let request = self.key.iter().fold(request, reqwest::RequestBuilder::bearer_auth);
        let mut response = request.body(body).timeout(PATIENCE).send().await.map_err(failed)?;
        let (status, mut body) = (response.status(), Vec::new());
        while body.len() <= LARGEST_REPLY
            && let Some(chunk) = response.chunk().await.map_err(failed)?
        {
            body.extend_from_slice(&chunk);
        }
        match status.as_u16() {
            200..300 => {}
            400 | 413 | 422 => return Ok(None),
            500 if says_too_long(&body) => return Ok(None),
            _ => return Err(unavailable(format!("its endpoint answered {status}"))),
        }
        let is_sound = |item: &Item| {
            (1..=Probe::MOST_DIMENSIONS).contains(&item.embedding.len())
                && item.embedding.iter().all(|value| value.is_finite())
        };
        let items = serde_json::from_slice(&body).ok().map(|reply: Reply| reply.data);
        let items = items.filter(|items| items.len() == texts.len() && items.iter().all(is_sound));
        let mut items = items.ok_or_else(|| {
            unavailable("its endpoint did not answer with a vector for each text")
        })?;
        items.sort_by_key(|item| item.index);
        Ok(Some(items.into_iter().map(|item| item.embedding).collect()))
    }
}

/// Some servers answer 500 to a text that is too long. Any other 500 is an outage.
fn says_too_long(body: &[u8]) -> bool {
    let text = String::from_utf8_lossy(body).to_lowercase();
    ["input is too l", "text is too l", "context length", "context size"]
        .iter()
        .any(|words| text.contains(words))
}
