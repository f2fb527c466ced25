//! Tells an MCP client where to get a token: RFC 9728's metadata, and the challenge that points at it.

use std::sync::Arc;

use axum::extract::State;
use axum::http::HeaderValue;
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::response::Response;
use axum::routing::get;
use axum::{Extension, Router};
use serde_json::json;
use url::Url;

use super::{Policy, Site, header_text, json_response};
use crate::app::server::doors::Failure;
use crate::app::server::doors::report::Report;
use crate::app::server::doors::visit::Toolset;
use crate::base::error::Right;
use crate::{Error, ErrorCode, RawJson, Result};

const METADATA: &str = "/.well-known/oauth-protected-resource";

/// Where clients reach the server, with no slash at its end.
pub(crate) struct PublicUrl {
    base: String,
    pub host: String,
}

impl PublicUrl {
    pub fn parse(text: &str) -> Result<Self> {
        let plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.as_str() == url.origin().ascii_serialization() + url.path()
        };
        let wrong =
            || Error::invalid("public_url", "must be a URL such as https://memory.example.com");
        let url = Url::parse(text).ok().filter(plain).ok_or_else(wrong)?;
        let base = url.as_str().trim_end_matches('/');
        Ok(Self {
            base: base
                .strip_suffix("/mcp")
                .filter(|_| url.path() != "/")
                .unwrap_or(base)
                .to_owned(),
            host: url.host_str().ok_or_else(wrong)?.to_owned(),
        })
    }
}

pub(super) fn routes() -> Router<Site> {
    let paths = ["", "/mcp", "/mcp/{toolsets}"].map(|resource| [METADATA, resource].concat());
    paths.iter().fold(Router::new(), |router, path| router.route(path, get(describe)))
}

async fn describe(
    State(site): State<Site>,
    report: Extension<Arc<Report>>,
    request: Parts,
) -> Result<Response, Failure> {
    report.name("rest", "resource_metadata");
    site.policy.guard.check(&request)?;
    let Some(oidc) = &site.policy.auth.oidc else {
        let message = "This server names no authorization server. If it asks for a credential, send an API key.";
        return Err(Error::new(ErrorCode::NotFound, message).into());
    };
    let path = request.uri.path().strip_prefix(METADATA).unwrap_or_default();
    let mut metadata = json!({
        "resource": base(&site.policy, &request) + resource(path),
        "resource_name": "Threadkeep",
        "authorization_servers": [oidc.issuer.name],
        "bearer_methods_supported": ["header"],
    });
    // Clients ask for all that is listed, so the admin's scope is not.
    if let Some(scopes) = oidc.asked_scope() {
        metadata["scopes_supported"] = scopes.split(' ').collect();
    }
    Ok(json_response(RawJson::encode(&metadata)))
}

/// The value of `WWW-Authenticate`.
pub(super) fn challenge(policy: &Policy, request: &Parts, had_credential: bool) -> String {
    let mut fields = vec![("realm", "threadkeep".to_owned())];
    fields.extend(had_credential.then(|| ("error", "invalid_token".into())));
    if let Some(oidc) = &policy.auth.oidc {
        fields.push(("resource_metadata", metadata_url(policy, request)));
        fields.extend(oidc.asked_scope().map(|scope| ("scope", scope.into())));
    }
    bearer(&fields)
}

/// The same, for a request whose token lacked a scope that the issuer could grant.
pub(super) fn step_up(policy: &Policy, report: &Report) -> Option<HeaderValue> {
    let (oidc, (right, metadata)) = (policy.auth.oidc.as_ref()?, report.shortfall()?);
    let scope = match right {
        Right::Write => oidc.asked_scope()?,
        Right::Admin => oidc.admin_scope.as_deref()?,
    };
    let fields = [
        ("realm", "threadkeep".into()),
        ("error", "insufficient_scope".into()),
        ("resource_metadata", metadata),
        ("scope", scope.into()),
    ];
    bearer(&fields).try_into().ok()
}

pub(super) fn metadata_url(policy: &Policy, request: &Parts) -> String {
    base(policy, request) + METADATA + resource(request.uri.path())
}

fn bearer(fields: &[(&str, String)]) -> String {
    let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name}=\"{value}\"")).collect();
    format!("Bearer {}", fields.join(", "))
}

/// The path of an MCP endpoint. Any other belongs to the server as a whole.
fn resource(path: &str) -> &str {
    let toolsets =
        path.strip_prefix("/mcp/").is_some_and(|names| Toolset::parse_list(names).is_ok());
    if path == "/mcp" || toolsets { path } else { "" }
}

fn base(policy: &Policy, request: &Parts) -> String {
    if let Some(url) = &policy.public_url {
        return url.base.clone();
    }
    let header = |name| header_text(request, name).ok().flatten().unwrap_or_default();
    let scheme = if header("X-Forwarded-Proto").starts_with("https") { "https" } else { "http" };
    let host = header("Host").parse().unwrap_or(Authority::from_static("localhost"));
    format!("{scheme}://{host}")
}
