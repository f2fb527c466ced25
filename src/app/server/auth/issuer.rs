//! The signing keys of an OIDC issuer, which it may rotate at any time.

use std::convert::Infallible;
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{AlgorithmFamily, DecodingKey};
use serde_json::Value;
use url::Url;

use crate::base::error::{excerpt, explain};
use crate::base::host::is_loopback;
use crate::{Error, ErrorCode, Result};

/// How long a key that the issuer has withdrawn may still be accepted.
const EVERY: Duration = Duration::from_secs(60);
/// Tokens with unknown keys have the issuer asked no more often than this.
const AT_MOST_EVERY: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(3);
const LARGEST_DOCUMENT: usize = 1 << 20;

pub(super) struct SigningKey {
    pub id: Option<String>,
    pub key: DecodingKey,
}

pub(crate) struct Issuer {
    /// Exactly as it was given.
    pub name: String,
    url: Url,
    http: reqwest::Client,
    keys: RwLock<Arc<[SigningKey]>>,
    /// When the last fetch began, and how it ended.
    last: tokio::sync::Mutex<Option<(Instant, Result<usize, String>)>>,
}

impl Issuer {
    /// Checks the URL. It does not reach the issuer yet.
    pub fn new(name: &str) -> Result<Self> {
        let wrong = |problem: String| Error::invalid("oidc_issuer", problem);
        let plain = |url: &Url| {
            url.query().is_none() && url.fragment().is_none() && url.password().is_none()
        };
        let url = Url::parse(name).ok().filter(is_secure).filter(plain);
        let url =
            url.ok_or_else(|| wrong("must be an https:// URL, or http:// on loopback".into()))?;
        let redirects = reqwest::redirect::Policy::custom(|next| {
            match next.previous().len() < 4 && is_secure(next.url()) {
                true => next.follow(),
                false => next.stop(),
            }
        });
        let mut http = reqwest::Client::builder().redirect(redirects).user_agent("threadkeep");
        if url.scheme() == "http" {
            http = http.no_proxy();
        }
        let http = http
            .build()
            .map_err(|error| wrong(format!("cannot be reached: {}", explain(&error))))?;
        Ok(Self { name: name.to_owned(), url, http, keys: RwLock::default(), last: None.into() })
    }

    pub(super) fn keys(&self) -> Arc<[SigningKey]> {
        self.keys.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// Notices withdrawn keys.
    pub async fn watch(&self) -> Infallible {
        loop {
            let pause = if self.refresh().await.is_ok() { EVERY } else { EVERY / 6 };
            tokio::time::sleep(pause).await;
        }
    }

    /// The keys as they are now. A token must not be called invalid because the issuer is down.
    pub(super) async fn fresh_keys(&self) -> Result<Arc<[SigningKey]>> {
        match tokio::time::timeout(PATIENCE + AT_MOST_EVERY, self.refresh()).await {
            Ok(Ok(_)) => Ok(self.keys()),
            _ => Err(Error::new(
                ErrorCode::Unavailable,
                "The issuer's keys cannot be fetched; the server's log says why. Try again shortly.",
            )),
        }
    }

    /// Returns the outcome of a fetch that began after this call did: how many keys there are, or
    /// why the old ones stay.
    pub async fn refresh(&self) -> Result<usize, String> {
        let asked = Instant::now();
        let mut last = self.last.lock().await;
        match &*last {
            Some((began, outcome)) if *began >= asked => return outcome.clone(),
            Some((began, _)) => tokio::time::sleep_until((*began + AT_MOST_EVERY).into()).await,
            None => {}
        }
        let (began, late) = (Instant::now(), Err("it did not answer in time".to_owned()));
        // This stands if the caller goes away meanwhile, so that the pace holds then too.
        let before = last.replace((began, late.clone()));
        let outcome = match tokio::time::timeout(PATIENCE, self.fetch()).await {
            Ok(Ok(keys)) => {
                *self.keys.write().unwrap_or_else(PoisonError::into_inner) = keys.clone();
                Ok(keys.len())
            }
            Ok(Err(why)) => Err(why),
            Err(_) => late,
        };
        if let Err(why) = &outcome
            && before.is_none_or(|(_, earlier)| earlier != outcome)
        {
            tracing::warn!(why, "the OIDC issuer's keys cannot be fetched");
        }
        *last = Some((began, outcome.clone()));
        outcome
    }

    async fn fetch(&self) -> Result<Arc<[SigningKey]>, String> {
        let (origin, path) =
            (self.url.origin().ascii_serialization(), self.url.path().trim_end_matches('/'));
        let metadata =
            match self.get(&format!("{origin}{path}/.well-known/openid-configuration")).await {
                Ok(metadata) => metadata,
                Err(why) => {
                    let plain_oauth =
                        format!("{origin}/.well-known/oauth-authorization-server{path}");
                    self.get(&plain_oauth).await.map_err(|_| why)?
                }
            };
        let own_name = metadata["issuer"].as_str().unwrap_or_default();
        if own_name != self.name {
            return Err(format!(
                "it calls itself `{}`, which --oidc-issuer must match exactly",
                excerpt(own_name)
            ));
        }
        let address = metadata["jwks_uri"]
            .as_str()
            .filter(|url| Url::parse(url).is_ok_and(|url| is_secure(&url)));
        let set = self.get(address.ok_or("its metadata has no https:// jwks_uri")?).await?;
        let keys = set["keys"].as_array().ok_or("its jwks_uri holds no key set")?;
        Ok(keys.iter().filter_map(signing_key).collect())
    }

    async fn get(&self, url: &str) -> Result<Value, String> {
        let response =
            self.http.get(url).send().await.and_then(reqwest::Response::error_for_status);
        let mut response = response.map_err(|error| explain(&error))?;
        let mut body = Vec::new();
        while body.len() <= LARGEST_DOCUMENT
            && let Some(chunk) = response.chunk().await.map_err(|error| explain(&error))?
        {
            body.extend_from_slice(&chunk);
        }
        serde_json::from_slice(&body).map_err(|_| format!("{url} holds no JSON of up to 1 MiB"))
    }
}

/// `None` for a key of an unknown kind, one for encryption, and a shared secret, which is public here.
fn signing_key(jwk: &Value) -> Option<SigningKey> {
    let jwk: Jwk = serde_json::from_value(jwk.clone()).ok()?;
    let key =
        DecodingKey::from_jwk(&jwk).ok().filter(|key| key.family() != AlgorithmFamily::Hmac)?;
    let signs = jwk.common.public_key_use.is_none_or(|purpose| purpose == PublicKeyUse::Signature);
    signs.then_some(SigningKey { id: jwk.common.key_id, key })
}

fn is_secure(url: &Url) -> bool {
    let loopback = url.host_str().is_some_and(is_loopback);
    url.scheme() == "https" || (url.scheme() == "http" && loopback)
}
