//! A small OIDC issuer, with keys that a test rotates.

use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use axum::routing::get;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

pub struct Signer {
    id: String,
    pair: rcgen::KeyPair,
}

impl Signer {
    pub fn new(id: &str) -> Self {
        Self {
            id: id.into(),
            pair: rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap(),
        }
    }

    pub fn jwk(&self) -> Value {
        let (x, y) = self.pair.public_key_raw()[1..].split_at(32);
        json!({"kty": "EC", "crv": "P-256", "kid": self.id, "x": BASE64.encode(x), "y": BASE64.encode(y)})
    }

    pub fn sign(&self, claims: &Value) -> String {
        let mut header = Header::new(Algorithm::ES256);
        header.kid = Some(self.id.clone());
        jsonwebtoken::encode(&header, claims, &EncodingKey::from_ec_der(&self.pair.serialize_der()))
            .unwrap()
    }
}

#[derive(Default)]
struct State {
    /// `None` while it is down.
    keys: Option<Value>,
    fetches: usize,
}

pub struct Issuer {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Issuer {
    pub const AUDIENCE: &str = "https://memory.example";

    /// It is down until it has keys to publish, and runs until the test's runtime ends.
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/realm", listener.local_addr().unwrap());
        let metadata = json!({"issuer": url, "jwks_uri": format!("{url}/keys")}).to_string();
        let issuer = Self { url, state: Arc::default() };
        let state = issuer.state.clone();
        let keys = async move || {
            let mut state = state.lock().unwrap();
            state.fetches += 1;
            state
                .keys
                .as_ref()
                .map(|keys| json!({"keys": keys}).to_string())
                .ok_or(StatusCode::BAD_GATEWAY)
        };
        let routes = axum::Router::new()
            .route("/realm/.well-known/openid-configuration", get(metadata))
            .route("/realm/keys", get(keys));
        tokio::spawn(axum::serve(listener, routes).into_future());
        issuer
    }

    pub fn publish(&self, keys: Option<Value>) {
        self.state.lock().unwrap().keys = keys;
    }

    pub fn fetches(&self) -> usize {
        self.state.lock().unwrap().fetches
    }

    pub fn arguments(&self) -> [&str; 4] {
        ["--oidc-issuer", &self.url, "--oidc-audience", Self::AUDIENCE]
    }

    /// Those of a good token, with `changes`. A null removes one.
    pub fn claims(&self, changes: Value) -> Value {
        let expiry = chrono::Utc::now().timestamp() + 600;
        let mut claims =
            json!({"iss": self.url, "aud": Self::AUDIENCE, "sub": "ada", "exp": expiry});
        let fields = claims.as_object_mut().unwrap();
        fields.extend(changes.as_object().unwrap().clone());
        fields.retain(|_, value| !value.is_null());
        claims
    }
}
