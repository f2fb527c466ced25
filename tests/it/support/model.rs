//! A stand-in for an embeddings endpoint. Texts are alike where they share words, or synonyms.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use serde_json::{Value, json};

const SYNONYMS: [(&str, &str); 3] =
    [("automobile", "car"), ("physician", "doctor"), ("feline", "cat")];

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mood {
    #[default]
    Working,
    Failing,
    /// As `Failing`, but only for requests with a long text.
    Overloaded,
    /// It answers those with a 500 that says so.
    Small,
    Hanging,
}

#[derive(Default)]
struct Shared {
    mood: Mood,
    /// Each text that has been embedded, with the model's name.
    seen: Vec<(String, String)>,
    authorization: Option<String>,
}

pub struct Model {
    pub url: String,
    shared: Arc<Mutex<Shared>>,
    _stop: tokio::sync::oneshot::Sender<()>,
}

impl Model {
    /// It has a thread of its own, so it answers while a test blocks.
    pub fn start() -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let (url, shared) = (
            format!("http://{}/v1", listener.local_addr().unwrap()),
            Arc::<Mutex<Shared>>::default(),
        );
        let router = axum::Router::new()
            .route("/v1/embeddings", axum::routing::post(embed))
            .with_state(shared.clone());
        let (_stop, stopped) = tokio::sync::oneshot::channel();
        std::thread::spawn(|| {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(
                async {
                    let serving =
                        axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router);
                    tokio::select! { _ = serving.into_future() => {}, _ = stopped => {} }
                },
            )
        });
        Self { url, shared, _stop }
    }

    pub fn set(&self, mood: Mood) {
        self.shared.lock().unwrap().mood = mood;
    }

    /// How often this model has embedded this text.
    pub fn count(&self, model: &str, text: &str) -> usize {
        self.shared
            .lock()
            .unwrap()
            .seen
            .iter()
            .filter(|seen| (&*seen.0, &*seen.1) == (model, text))
            .count()
    }

    pub fn authorization(&self) -> Option<String> {
        self.shared.lock().unwrap().authorization.clone()
    }
}

/// It refuses any text with the word `poison`, and fails on `venom`.
async fn embed(
    State(shared): State<Arc<Mutex<Shared>>>,
    headers: HeaderMap,
    body: String,
) -> Result<String, (StatusCode, &'static str)> {
    let mood = shared.lock().unwrap().mood;
    match mood {
        Mood::Overloaded | Mood::Small if body.len() < 600 => {}
        Mood::Working => {}
        Mood::Failing | Mood::Overloaded => {
            return Err((StatusCode::INTERNAL_SERVER_ERROR, "out of memory"));
        }
        Mood::Small => {
            return Err((StatusCode::INTERNAL_SERVER_ERROR, "input is too large to process"));
        }
        Mood::Hanging => std::future::pending().await,
    }
    let body: Value = serde_json::from_str(&body).unwrap();
    let (model, texts) = (body["model"].as_str().unwrap(), body["input"].as_array().unwrap());
    let texts: Vec<_> = texts.iter().map(|text| text.as_str().unwrap()).collect();
    if texts.iter().any(|text| text.is_empty() || text.contains("poison")) {
        return Err((StatusCode::BAD_REQUEST, ""));
    }
    if texts.iter().any(|text| text.contains("venom")) {
        return Err((StatusCode::INTERNAL_SERVER_ERROR, ""));
    }
    let mut shared = shared.lock().unwrap();
    shared.authorization = headers.get("authorization").map(|value| value.to_str().unwrap().into());
    shared.seen.extend(texts.iter().map(|text| (model.into(), text.to_string())));
    let item =
        |(index, text): (usize, &&str)| json!({"index": index, "embedding": vector(model, text)});
    Ok(json!({"data": texts.iter().enumerate().rev().map(item).collect::<Vec<_>>()}).to_string())
}

fn vector(model: &str, text: &str) -> Vec<i32> {
    let mut sum = vec![0; 384];
    for word in text.split_whitespace() {
        let mut hasher = DefaultHasher::new();
        (model, SYNONYMS.iter().find(|(rare, _)| *rare == word).map_or(word, |(_, plain)| plain))
            .hash(&mut hasher);
        let mut random = fastrand::Rng::with_seed(hasher.finish());
        (0..24).for_each(|_| sum[random.usize(..384)] += random.i32(-9..=9));
    }
    sum
}
