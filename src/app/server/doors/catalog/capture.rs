//! The endpoints that `threadkeep hook` and `threadkeep import` use. No tool offers them.

use axum::http::Method;
use tracing::Instrument;

use crate::app::capture::{self, CaptureTurns, FindCapture, RecordEvents, Recorded, Standing};
use crate::app::server::doors::endpoint::{About, Endpoint, Nature};
use crate::app::server::doors::visit::Visit;
use crate::base::effects::as_one_write;
use crate::records::model_records::{self, NoteModels, NotedModels};
use crate::{Error, Result};

pub(super) fn endpoints() -> Vec<Endpoint> {
    let records =
        "Record what an editor's hooks saw in one conversation. It may be repeated at any time.";
    let finds = "Say how far imports and hooks have brought a conversation.";
    let captures =
        "Add the next turns of an imported conversation, and make its thread if it has none.";
    let notes = "Record which models editors' conversations ran on. Records last 24 hours.";
    vec![
        Endpoint::new(
            About::new("record_events", Nature::Adds, "Record hooks' events", records)
                .route(Method::POST, "/v1/capture/events"),
            record_events,
        ),
        Endpoint::new(
            About::new("find_capture", Nature::Reads, "Find where an import stands", finds)
                .route(Method::GET, "/v1/capture/turns"),
            find_capture,
        ),
        Endpoint::new(
            About::new("capture_turns", Nature::Adds, "Import turns", captures)
                .route(Method::POST, "/v1/capture/turns"),
            capture_turns,
        ),
        Endpoint::new(
            About::new("note_models", Nature::Adds, "Record models", notes)
                .route(Method::POST, "/v1/capture/models"),
            note_models,
        ),
    ]
}

/// A hook hangs up at its deadline, and what it has sent should still be recorded whole.
async fn record_events(visit: Visit, request: RecordEvents) -> Result<Recorded> {
    let recording =
        async move { capture::record_events(&visit.keep, &visit.caller, request).await };
    let stopped = |_| Err(Error::outcome_unknown(None));
    tokio::spawn(as_one_write(recording).in_current_span()).await.unwrap_or_else(stopped)
}

async fn find_capture(visit: Visit, request: FindCapture) -> Result<Standing> {
    capture::find_capture(&visit.keep, &visit.caller, request).await
}

async fn capture_turns(visit: Visit, request: CaptureTurns) -> Result<Standing> {
    capture::capture_turns(&visit.keep, &visit.caller, request).await
}

async fn note_models(visit: Visit, request: NoteModels) -> Result<NotedModels> {
    model_records::note_models(visit.keep.backend(), &visit.caller, request).await
}
