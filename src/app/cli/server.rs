//! A client for a Threadkeep server.

use std::process::Stdio;
use std::sync::{PoisonError, RwLock};
use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response};

use super::output::printable;
use crate::app::server::doors::direct;
use crate::base::error::explain;
use crate::base::host::is_loopback;
use crate::base::text;
use crate::{Error, ErrorCode, RawJson, Result};

/// Where a token comes from.
#[derive(Clone)]
pub(super) enum Credential {
    Token(String),
    File(String),
    /// A line for the shell, which prints one.
    Command(String),
}

impl Credential {
    pub async fn token(&self) -> Result<String> {
        let refuse = |flag: &str, problem: String| {
            Error::new(ErrorCode::Unauthorized, format!("{flag} {problem}."))
        };
        let (flag, bytes) = match self {
            Self::Token(token) => ("--token", token.clone().into_bytes()),
            Self::File(path) => {
                let unreadable = |error| refuse("--token-file", format!("cannot be read: {error}"));
                ("--token-file", tokio::fs::read(path).await.map_err(unreadable)?)
            }
            Self::Command(line) => {
                let (shell, flag) = if cfg!(windows) { ("cmd", "/C") } else { ("sh", "-c") };
                let mut command = tokio::process::Command::new(shell);
                // What it says may hold the secret, and it must not keep an editor's pipes open.
                command
                    .args([flag, line])
                    .stdin(Stdio::null())
                    .stderr(Stdio::null())
                    .kill_on_drop(true);
                let running = tokio::time::timeout(Duration::from_secs(60), command.output()).await;
                let ran = running.unwrap_or_else(|_| Err(std::io::ErrorKind::TimedOut.into()));
                let output = ran.map_err(|error| {
                    refuse("--token-command", format!("could not be run: {error}"))
                })?;
                if !output.status.success() {
                    return Err(refuse(
                        "--token-command",
                        format!("failed ({}); run it by hand to see why", output.status),
                    ));
                }
                ("--token-command", output.stdout)
            }
        };
        let token = text::lossy(&bytes).trim().to_owned();
        let is_one = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        is_one
            .then_some(token)
            .ok_or_else(|| refuse(flag, "must give one token and nothing else".into()))
    }
}

pub(super) struct Server {
    base: String,
    credential: Option<Credential>,
    token: RwLock<Option<String>>,
    http: reqwest::Client,
}

/// For a request that may have arrived. A read passes it through [`of_read`].
fn in_doubt(cause: String) -> Error {
    Error::new(ErrorCode::OutcomeUnknown, cause).advising(
        "The request may or may not have applied. Check before you repeat it, unless it has an idempotency_key.",
    )
}

/// What changes nothing is never in doubt.
pub(super) fn of_read(error: Error) -> Error {
    match error.code() {
        ErrorCode::OutcomeUnknown => Error::new(ErrorCode::Unavailable, error.cause()),
        _ => error,
    }
}

pub(super) fn of_call(name: &str, error: Error) -> Error {
    if direct::writes(name) { error } else { of_read(error) }
}

pub(super) fn unreached(error: reqwest::Error) -> Error {
    let is_unsent = error.is_connect() || error.is_builder();
    let why = explain(&error.without_url());
    match is_unsent {
        true => {
            Error::new(ErrorCode::Unavailable, format!("the server could not be reached: {why}."))
        }
        false => in_doubt(format!("the server's answer did not arrive: {why}.")),
    }
}

pub(super) fn foreign() -> Error {
    in_doubt("the server did not answer as Threadkeep does.".into())
}

/// A server's URL without the path of either door.
pub(super) fn base_url(url: &str) -> Result<&str> {
    let base = url.trim().trim_end_matches('/').trim_end_matches("/mcp").trim_end_matches("/v1");
    let is_web = url::Url::parse(base).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    is_web
        .then_some(base)
        .ok_or_else(|| Error::invalid("server", "must be a URL such as http://127.0.0.1:7411"))
}

impl Server {
    pub async fn new(url: &str, credential: Option<Credential>) -> Result<Self> {
        let base = base_url(url)?;
        let mut http = reqwest::Client::builder()
            .connect_timeout(Duration::from_secs(10))
            .redirect(reqwest::redirect::Policy::none());
        if base.starts_with("http://") {
            // Loading the system's certificates would take most of a hook's time.
            http = http.tls_certs_only([]);
        }
        if url::Url::parse(base).is_ok_and(|url| url.host_str().is_some_and(is_loopback)) {
            http = http.no_proxy();
        }
        let server = Self {
            base: base.into(),
            credential,
            token: RwLock::default(),
            http: http.build().map_err(unreached)?,
        };
        server.renew().await.map(|()| server)
    }

    async fn renew(&self) -> Result<()> {
        if let Some(credential) = &self.credential {
            let token = credential.token().await?;
            *self.token.write().unwrap_or_else(PoisonError::into_inner) = Some(token);
        }
        Ok(())
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let token = self.token.read().unwrap_or_else(PoisonError::into_inner);
        token.iter().fold(
            self.http.request(method, [&self.base, path].concat()),
            RequestBuilder::bearer_auth,
        )
    }

    /// Sends a request, and once more if its token has expired since it was fetched.
    pub async fn exchange(&self, request: impl Fn() -> RequestBuilder) -> Result<Response> {
        let used = self.token.read().unwrap_or_else(PoisonError::into_inner).clone();
        let response = request().send().await.map_err(unreached)?;
        if response.status() == 401 {
            self.renew().await?;
            if *self.token.read().unwrap_or_else(PoisonError::into_inner) != used {
                return request().send().await.map_err(unreached);
            }
        }
        Ok(response)
    }

    /// A refusal becomes the server's own error.
    pub async fn accepted(response: Response) -> Result<Response> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        Err(Self::refusal(status, &response.bytes().await.unwrap_or_default()))
    }

    pub fn refusal(status: reqwest::StatusCode, body: &[u8]) -> Error {
        let mut reply: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
        let error = reply.get_mut("error").map(serde_json::Value::take).unwrap_or_default();
        let said = error["message"]
            .as_str()
            .map_or_else(|| format!("the server answered {status}."), printable);
        // A proxy may answer in its place, also after it has passed the request on.
        let code = match (serde_json::from_value(error["code"].clone()), status.as_u16()) {
            (Ok(code), _) => code,
            (_, 401) => ErrorCode::Unauthorized,
            (_, 403) => ErrorCode::Forbidden,
            (_, 413) => ErrorCode::TooLarge,
            (_, 500..) => return in_doubt(said),
            _ => ErrorCode::Unavailable,
        };
        Error::new(code, said)
    }

    pub async fn call(&self, name: &str, arguments: &RawJson) -> Result<RawJson> {
        let (method, path, body) = direct::request(name, arguments)?;
        let body = body.map(|json| bytes::Bytes::from(String::from(json)));
        let request = || {
            let request = self.request(method.clone(), &path).timeout(Duration::from_secs(120));
            body.iter().fold(request, |request, body| {
                request.header("Content-Type", "application/json").body(body.clone())
            })
        };
        let reply = Self::accepted(self.exchange(request).await?)
            .await?
            .bytes()
            .await
            .map_err(unreached)?;
        // A page of turns is deeper than any of them may be.
        let raw: &serde_json::value::RawValue =
            serde_json::from_slice(&reply).map_err(|_| foreign())?;
        Ok(RawJson::encode(raw))
    }
}
