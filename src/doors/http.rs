//! The HTTP server: its routes, its probes and its shutdown.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::serve::ListenerExt;
use futures_util::FutureExt;
use serde_json::json;
use tokio::net::TcpListener;

use super::endpoint::{Door, Visit};
use super::{Failure, Guard, guard, mcp, openapi, rest};
use crate::{Error, ErrorCode, RawJson, Result};

/// How long requests in flight may take once the server is told to stop.
const DRAIN: Duration = Duration::from_secs(20);

/// What every route shares.
#[derive(Clone)]
pub(super) struct Site(Arc<Shared>);

struct Shared {
    visit: Visit,
    guard: Guard,
}

impl Site {
    /// Decides whether a request is served, and as whom.
    pub fn admit(&self, request: &Parts, door: Door) -> Result<Visit> {
        self.0.guard.check(request)?;
        let mut visit = Visit { door, brief: door == Door::Tool, ..self.0.visit.clone() };
        if let Some(project) = header_text(request, "X-Project-Id")? {
            visit.caller = visit.caller.with_project(project)?;
        }
        visit.local &= guard::is_direct(request);
        Ok(visit)
    }
}

/// Serves until `stop` completes, and then until the requests in flight have their replies.
pub(crate) async fn serve(
    listener: TcpListener,
    mut visit: Visit,
    guard: Guard,
    stop: impl Future<Output = ()> + Send + 'static,
) -> std::io::Result<()> {
    visit.local = listener.local_addr()?.ip().is_loopback();
    let tools = mcp::http::service();
    let tools = any(move |State(site), request| mcp::http::serve(site, tools, request));
    let app = Router::new()
        .merge(rest::routes())
        .route("/mcp", tools.clone())
        .route("/mcp/{toolsets}", tools)
        .route("/openapi.json", get(describe))
        .route(
            "/healthz",
            get(|| async { json_response(RawJson::encode(&json!({"status": "ok"}))) }),
        )
        .route("/readyz", get(ready))
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .with_state(Site(Arc::new(Shared { visit, guard })));
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let stop = stop.shared();
    tokio::select! {
        outcome = axum::serve(listener, app).with_graceful_shutdown(stop.clone()) => outcome,
        () = stop.then(|()| tokio::time::sleep(DRAIN)) => {
            tracing::warn!("stopping with requests still in flight");
            Ok(())
        }
    }
}

async fn ready(State(site): State<Site>) -> Result<Response, Failure> {
    site.0
        .visit
        .keep
        .ready()
        .await
        .map_err(|error| Error::new(ErrorCode::Unavailable, error.message()))?;
    Ok(json_response(RawJson::encode(&json!({"status": "ready"}))))
}

async fn describe(State(site): State<Site>, request: Parts) -> Result<Response, Failure> {
    static DOCUMENT: LazyLock<RawJson> = LazyLock::new(|| RawJson::encode(&openapi::document()));
    site.0.guard.check(&request)?;
    Ok(json_response(DOCUMENT.clone()))
}

async fn no_route(State(site): State<Site>, request: Parts) -> Failure {
    let message =
        "There is no such route. MCP is at /mcp, and /openapi.json lists the REST routes.";
    site.0
        .guard
        .check(&request)
        .err()
        .unwrap_or_else(|| Error::new(ErrorCode::NotFound, message))
        .into()
}

async fn wrong_method(request: Request) -> Response {
    let message = format!(
        "This route does not take {}. The Allow header lists the methods that it takes.",
        crate::error::excerpt(request.method().as_str())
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

pub(super) fn json_response(json: RawJson) -> Response {
    let headers = [
        (header::CONTENT_TYPE, HeaderValue::from_static("application/json")),
        (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
    ];
    // The line break keeps a shell's prompt off the end of the reply.
    (headers, String::from(json) + "\n").into_response()
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.error.code().http_status());
        let body = json_response(RawJson::encode(&self));
        (status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), body).into_response()
    }
}
