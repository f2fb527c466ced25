//! The endpoints that need an admin. No tool offers them.

use axum::body::Body;
use axum::extract::Request;
use axum::http::{Method, header};
use axum::response::IntoResponse;
use futures_util::{FutureExt, StreamExt, future};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::app::server::doors::endpoint::{About, Endpoint, Handler, Nature, Responding};
use crate::app::server::doors::http::json_response;
use crate::app::server::doors::report::Report;
use crate::app::server::doors::visit::Visit;
use crate::app::server::doors::{body, input};
use crate::base::json::LINE_BYTES;
use crate::base::json::Object;
use crate::services::erasure::{EraseUser, Erased};
use crate::services::transfer::{Export, Imported};
use crate::{Error, RawJson, Result};

pub(in crate::app::server::doors) const LINES: &str = "application/x-ndjson";

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

pub(super) fn endpoints() -> Vec<Endpoint> {
    let exports = "Stream the records of the tenant, a user or a project as JSON lines. Only a stream \
                   whose last line is `end` is whole. It needs an admin.";
    let imports =
        "Add the records of an export that the tenant does not have yet. It needs an admin.";
    let erases = "Erase all records and objects of a user, and count them. It needs an admin.";
    vec![
        Endpoint::with_handler::<Export, ()>(
            About::new("export", Nature::Reads, "Export records", exports)
                .route(Method::GET, "/v1/export"),
            Handler::Raw(export),
        ),
        Endpoint::with_handler::<Nothing, Imported>(
            About::new("import", Nature::Adds, "Import records", imports)
                .route(Method::POST, "/v1/import"),
            Handler::Raw(import),
        ),
        Endpoint::new(
            About::new("erase_user", Nature::Destroys, "Erase a user", erases)
                .route(Method::DELETE, "/v1/users/{user_id}"),
            erase_user,
        ),
    ]
}

fn export(visit: Visit, arguments: &Object<'_>, request: Request) -> Result<Responding> {
    // Elsewhere a blank argument counts as absent. Here that would hand over the whole tenant.
    let mut query = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    if let Some((name, _)) = query.find(|(_, value)| value.is_empty()) {
        return Err(Error::invalid(&name, "is blank; give it a value or omit it"));
    }
    let (export, report) =
        (input::decode(arguments)?, request.extensions().get::<std::sync::Arc<Report>>().cloned());
    Ok(async move {
        // The request is in flight for as long as its bytes are, and a failure is their last line.
        let lines = visit.keep.export(&visit.caller, export).await?.filter(move |chunk| {
            let _ = &report;
            future::ready(chunk.is_ok())
        });
        let headers = [
            (header::CONTENT_TYPE, LINES),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::CACHE_CONTROL, "no-store"),
        ];
        Ok((headers, Body::from_stream(lines)).into_response())
    }
    .boxed())
}

fn import(visit: Visit, _: &Object<'_>, request: Request) -> Result<Responding> {
    Ok(async move {
        let (parts, body) = request.into_parts();
        let mut incoming = body::Incoming::new(&parts.headers, body, &visit);
        let outcome = match incoming.expect(LINE_BYTES).await {
            Ok(()) => visit.keep.import(&visit.caller, incoming.chunks()).await,
            Err(refusal) => Err(refusal),
        };
        Ok(json_response(RawJson::encode(&incoming.settle(outcome)?)))
    }
    .boxed())
}

async fn erase_user(visit: Visit, request: EraseUser) -> Result<Erased> {
    visit.keep.erase_user(&visit.caller, request).await
}
