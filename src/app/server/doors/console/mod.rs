//! The web console: files that hold no data, and so need no credential. In the browser they call the
//! REST routes as any client does.

use std::sync::Arc;

use axum::extract::State;
use axum::http::request::Parts;
use axum::routing::{MethodRouter, get};
use axum::{Extension, Router};

use super::Failure;
use super::http::Site;
use super::report::Report;

/// With Trusted Types required and no policy allowed, a script cannot make markup of a string.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! assets {
    ($($name:literal),+ $(,)?) => {
        &[$((concat!("/console/", $name), include_str!(concat!("assets/", $name)))),+]
    };
}

const ASSETS: &[(&str, &str)] = assets![
    "answer.js",
    "api.js",
    "app.js",
    "artifacts.js",
    "confirm.js",
    "conversation.js",
    "delegations.js",
    "dom.js",
    "filters.js",
    "follow.js",
    "format.js",
    "header.js",
    "highlight.js",
    "history.js",
    "icon.svg",
    "ids.js",
    "live.js",
    "markdown-it.LICENSE.txt",
    "markdown-it.esm.min.mjs",
    "markdown.js",
    "memories.js",
    "parts.js",
    "place.js",
    "search.js",
    "session.js",
    "sessions.js",
    "sign-in.js",
    "state.js",
    "style.css",
    "tasks.js",
    "thread.js",
    "threads.js",
    "turn.js",
];

pub(super) fn routes() -> Router<Site> {
    let page = Router::new().route("/", file("index.html", include_str!("assets/index.html")));
    ASSETS.iter().fold(page, |router, (path, content)| router.route(path, file(path, content)))
}

fn file(name: &str, content: &'static str) -> MethodRouter<Site> {
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("txt") => "text/plain; charset=utf-8",
        _ => "text/javascript; charset=utf-8",
    };
    let headers = [
        ("content-type", kind),
        ("content-security-policy", POLICY),
        ("x-content-type-options", "nosniff"),
        ("referrer-policy", "same-origin"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cache-control", "no-cache"),
    ];
    get(async move |State(site): State<Site>, report: Extension<Arc<Report>>, request: Parts| {
        report.name("rest", "console");
        site.policy.guard.check_page(&request)?;
        Ok::<_, Failure>((headers, content))
    })
}
