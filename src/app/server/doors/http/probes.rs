//! The routes that a platform calls. It calls them by address, so none checks `Host`, and none
//! counts against a limit.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::header;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use serde_json::json;

use super::{Site, json_response};
use crate::app::server::doors::Failure;
use crate::app::server::doors::report::{PROBES, Report};
use crate::{Error, ErrorCode, RawJson};

const PATIENCE: Duration = Duration::from_secs(2);

type Reporting = Extension<Arc<Report>>;

pub(super) fn routes() -> Router<Site> {
    Router::new()
        .route("/healthz", get(alive))
        .route("/readyz", get(ready))
        .route("/metrics", get(scrape))
}

async fn alive(report: Reporting) -> Response {
    report.name(PROBES, "healthz");
    json_response(RawJson::encode(&json!({"status": "ok"})))
}

async fn ready(State(site): State<Site>, report: Reporting) -> Result<Response, Failure> {
    report.name(PROBES, "readyz");
    let not_ready = |why: &str| Failure::from(Error::new(ErrorCode::Unavailable, why));
    if site.is_stopping() {
        return Err(not_ready("This replica is stopping."));
    }
    match tokio::time::timeout(PATIENCE, site.keep().ready()).await {
        Ok(Ok(())) => Ok(json_response(RawJson::encode(&json!({"status": "ready"})))),
        // The reason names hosts, and this route takes no credential.
        Ok(Err(_)) if site.policy.auth.is_on() => {
            Err(not_ready("The store cannot be used now; `threadkeep doctor` says why."))
        }
        Ok(Err(error)) => Err(not_ready(error.message())),
        Err(_) => Err(not_ready("The store did not answer in time.")),
    }
}

async fn scrape(
    State(site): State<Site>,
    report: Reporting,
    request: Parts,
) -> Result<Response, Failure> {
    report.name(PROBES, "metrics");
    if site.identify(&request, &report).await?.user().is_some() {
        let message = "Metrics are not for one user's credential. Use a tenant-wide one, which may be read-only.";
        return Err(Error::new(ErrorCode::Forbidden, message).into());
    }
    metrics::gauge!("threadkeep_requests_in_flight").set(site.in_flight());
    metrics::gauge!("threadkeep_followers").set(site.followers.total() as f64);
    metrics::gauge!("threadkeep_buffered_bytes").set(site.buffers.bytes.total() as f64);
    let text = site.metrics.render(site.keep()).await;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}
