//! The HTTP server's routes, and what they all share.

mod connections;
mod discovery;
mod followers;
mod guard;
mod probes;
mod site;

use std::sync::{Arc, LazyLock};

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Extension, Router};
use http_body_util::BodyExt;

pub(crate) use self::connections::serve;
pub(crate) use self::discovery::PublicUrl;
pub(super) use self::followers::{Admission, Seat};
pub(crate) use self::guard::Guard;
pub(crate) use self::site::{Policy, Site};
use super::report::Report;
use super::visit::Door;
use super::{Failure, console, mcp_server, openapi, rest};
use crate::app::server::telemetry::TraceContext;
use crate::base::buffers::{Allowance, SMALL_BYTES};
use crate::{Error, ErrorCode, RawJson, Result};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

fn router(site: &Site) -> Router {
    let tools = mcp_server::http::service();
    let tools = any(move |State(site), Extension(report), request| {
        mcp_server::http::serve(site, report, tools, request)
    });
    let router = Router::new()
        .merge(rest::routes())
        .route("/mcp", tools.clone())
        .route("/mcp/{toolsets}", tools)
        .route("/openapi.json", get(describe))
        .merge(console::routes())
        .merge(probes::routes())
        .merge(discovery::routes())
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method);
    let router = site.policy.guard.cors().into_iter().fold(router, Router::layer);
    router
        .layer(axum::middleware::from_fn_with_state(site.clone(), observe))
        .with_state(site.clone())
}

/// Gives a request its id and its report.
async fn observe(State(site): State<Site>, mut request: Request, next: Next) -> Response {
    let given = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok());
    let report = Report::new(given);
    request.extensions_mut().insert(report.clone());
    let mut response = next.run(request).await;
    // Also in place of a tool's error, since this is what has an MCP client ask for more.
    if let Some(challenge) = discovery::step_up(&site.policy, &report) {
        *response.status_mut() = StatusCode::FORBIDDEN;
        response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
    }
    report.answered(response.status(), response.extensions().get().copied());
    if let Ok(id) = HeaderValue::from_str(report.id()) {
        response.headers_mut().insert(REQUEST_ID, id);
    }
    // Clients that keep their connections then move to another replica while this one still serves.
    if site.is_stopping() {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    match report.allowance() {
        Some(allowance) => counted(response, allowance).await,
        None => response,
    }
}

/// Has a reply's bytes count until they have been sent.
async fn counted(response: Response, allowance: Arc<Allowance>) -> Response {
    let (parts, body) = response.into_parts();
    let body = match body.size_hint().exact() {
        Some(size) if size <= SMALL_BYTES as u64 => body,
        // It is all there, and so keeps its length.
        Some(_) => allowance.sending(body.collect().await.unwrap_or_default().to_bytes()).into(),
        None => {
            Body::new(body.map_frame(move |frame| frame.map_data(|data| allowance.sending(data))))
        }
    };
    Response::from_parts(parts, body)
}

async fn describe(
    State(site): State<Site>,
    Extension(report): Extension<Arc<Report>>,
    request: Parts,
) -> Result<Response, Failure> {
    static DOCUMENT: LazyLock<RawJson> = LazyLock::new(|| RawJson::encode(&openapi::document()));
    report.name("rest", "openapi");
    site.admit(&request, &report, Door::Rest).await?;
    Ok(json_response(DOCUMENT.clone()))
}

async fn no_route(State(site): State<Site>, request: Parts) -> Failure {
    let message = "There is no such route. The console is at /, MCP at /mcp, and /openapi.json lists the REST routes.";
    let refusal = site.policy.guard.check(&request).err();
    refusal.unwrap_or_else(|| Error::new(ErrorCode::NotFound, message)).into()
}

async fn wrong_method(request: Request) -> Response {
    let message = format!(
        "This route does not take {}. The Allow header lists the methods that it takes.",
        crate::base::error::excerpt(request.method().as_str())
    );
    (StatusCode::METHOD_NOT_ALLOWED, Failure::from(Error::new(ErrorCode::Invalid, message)))
        .into_response()
}

/// A header's value, unless it is absent or blank.
pub(super) fn header_text<'a>(request: &'a Parts, name: &str) -> Result<Option<&'a str>> {
    let value = request.headers.get(name).map(|value| str::from_utf8(value.as_bytes()));
    let text = value.transpose().map_err(|_| Error::invalid(name, "must be UTF-8"))?;
    Ok(text.map(str::trim).filter(|text| !text.is_empty()))
}

pub(super) fn trace_context(request: &Parts) -> Option<TraceContext> {
    let text = |name| Some(header_text(request, name).ok()??.to_owned());
    Some(TraceContext { parent: text("traceparent")?, state: text("tracestate") })
}

pub(super) fn json_response(json: impl Into<String>) -> Response {
    let headers = [
        (header::CONTENT_TYPE, HeaderValue::from_static("application/json")),
        (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
    ];
    // The line break keeps a shell's prompt off the end of the reply.
    (headers, json.into() + "\n").into_response()
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let code = self.error.code();
        let mut response = json_response(RawJson::encode(&self));
        *response.status_mut() =
            StatusCode::from_u16(code.http_status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        response.extensions_mut().insert(code);
        let advice = self.advice.and_then(|advice| HeaderValue::from_str(&advice).ok());
        let header = match code {
            ErrorCode::Unauthorized => {
                advice.map(|challenge| (header::WWW_AUTHENTICATE, challenge))
            }
            ErrorCode::RateLimited | ErrorCode::Unavailable => {
                Some((header::RETRY_AFTER, advice.unwrap_or(1.into())))
            }
            _ => None,
        };
        response.headers_mut().extend(header);
        response
    }
}
