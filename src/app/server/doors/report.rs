//! What is told of one request: a line of the log, a count, a timing and a span.
//!
//! It holds the code of an error and never its message, which may quote the caller.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use axum::http::StatusCode;
use tracing::Span;

use crate::app::server::auth::Identity;
use crate::app::server::telemetry::{self, TraceContext};
use crate::base::buffers::Allowance;
use crate::base::error::Right;
use crate::base::shares::Share;
use crate::{Caller, Error, ErrorCode, TenantId};

/// The door of requests that are logged only in detail.
pub(super) const PROBES: &str = "probes";

/// It is told when the last holder drops it, and so also if the client goes away.
pub(super) struct Report {
    id: String,
    start: Instant,
    notes: Mutex<Notes>,
}

struct Notes {
    door: &'static str,
    operation: &'static str,
    tenant: Option<TenantId>,
    key_id: Option<String>,
    /// For a caller with a token: where to learn how to get another.
    metadata_url: Option<String>,
    lacks: Option<Right>,
    status: Option<u16>,
    /// `Some(None)` for success.
    ending: Option<Option<ErrorCode>>,
    span: Span,
    place: Option<Share>,
    allowance: Option<Arc<Allowance>>,
    /// It waits for others, so its duration says nothing of the server.
    waits: bool,
}

impl Report {
    /// Takes the caller's id for the request, if it looks like one.
    pub fn new(id: Option<&str>) -> Arc<Self> {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.:=+/".contains(&byte);
        let id = id.filter(|id| (1..=128).contains(&id.len()) && id.bytes().all(plain));
        let notes = Notes {
            door: "rest",
            operation: "unknown",
            tenant: None,
            key_id: None,
            metadata_url: None,
            lacks: None,
            status: None,
            ending: None,
            span: Span::none(),
            place: None,
            allowance: None,
            waits: false,
        };
        Arc::new(Self {
            id: id.map_or_else(|| format!("{:032x}", fastrand::u128(..)), str::to_owned),
            start: Instant::now(),
            notes: Mutex::new(notes),
        })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn name(&self, door: &'static str, operation: &'static str) {
        let mut notes = self.notes();
        (notes.door, notes.operation) = (door, operation);
    }

    pub fn identified(&self, identity: Identity) -> Caller {
        let mut notes = self.notes();
        (notes.tenant, notes.key_id) = (Some(identity.caller.tenant().clone()), identity.key_id);
        identity.caller
    }

    pub fn by_token(&self, metadata_url: String) {
        self.notes().metadata_url = Some(metadata_url);
    }

    pub fn refused(&self, error: &Error) {
        self.notes().lacks = error.lacks();
    }

    /// The right that the caller's token turned out to lack, and where to learn how to get it.
    pub fn shortfall(&self) -> Option<(Right, String)> {
        let mut notes = self.notes();
        Some((notes.lacks?, notes.metadata_url.take()?))
    }

    /// Keeps a place among the requests in flight.
    pub fn hold(&self, place: Share, allowance: Arc<Allowance>) {
        let mut notes = self.notes();
        (notes.place, notes.allowance) = (Some(place), Some(allowance));
    }

    pub fn allowance(&self) -> Option<Arc<Allowance>> {
        self.notes().allowance.clone()
    }

    /// Gives that place up.
    pub fn step_aside(&self) {
        let mut notes = self.notes();
        (notes.place, notes.waits) = (None, true);
    }

    pub fn age(&self) -> std::time::Duration {
        self.start.elapsed()
    }

    /// Starts the span in which the request's work is to be done.
    pub fn begin(&self, context: Option<&TraceContext>) -> Span {
        let mut notes = self.notes();
        let (request_id, door) = (self.id.as_str(), notes.door);
        // At this level, so that whatever is logged within it has the request's id.
        notes.span = tracing::error_span!(parent: None, "request", request_id, door, otel.name = notes.operation, otel.kind = "server");
        context.into_iter().for_each(|context| telemetry::continue_trace(&notes.span, context));
        notes.span.clone()
    }

    pub fn span(&self) -> Span {
        self.notes().span.clone()
    }

    /// The first word counts: a tool's error travels in a response that is itself a success.
    pub fn ended(&self, error: Option<ErrorCode>) {
        self.notes().ending.get_or_insert(error);
    }

    pub fn answered(&self, status: StatusCode, error: Option<ErrorCode>) {
        self.notes().status = Some(status.as_u16());
        self.ended(error.or((status.as_u16() >= 400).then_some(ErrorCode::Invalid)));
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        let (notes, took) = (self.notes(), self.start.elapsed());
        let Notes { door, operation, status, .. } = *notes;
        let code = notes.ending.map_or("cancelled", |error| error.map_or("ok", ErrorCode::as_str));
        let failed = notes.ending.flatten().is_some_and(|code| code.http_status() >= 500);
        metrics::counter!("threadkeep_requests_total", "door" => door, "operation" => operation, "code" => code).increment(1);
        if !notes.waits {
            metrics::histogram!("threadkeep_request_duration_seconds", "door" => door, "operation" => operation).record(took);
        }
        let trace_id = telemetry::end_trace(&notes.span, code, failed);
        macro_rules! tell {
            ($level:ident) => {
                tracing::$level!(
                    target: "threadkeep::request",
                    parent: None,
                    request_id = self.id,
                    trace_id,
                    door,
                    operation,
                    code,
                    status,
                    duration_ms = took.as_micros() as f64 / 1_000.0,
                    tenant = notes.tenant.as_ref().map(TenantId::as_str),
                    key_id = notes.key_id,
                    "request"
                )
            };
        }
        match (door, failed) {
            (PROBES, _) => tell!(debug),
            (_, true) => tell!(warn),
            _ => tell!(info),
        }
    }
}
