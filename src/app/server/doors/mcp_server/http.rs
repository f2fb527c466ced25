//! MCP over streamable HTTP, with no sessions in any revision.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::http::header;
use axum::response::Response;
use http_body_util::BodyExt;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::handler::Handler;
use super::wire::{self, Envelope};
use crate::app::server::doors::http::{Site, trace_context};
use crate::app::server::doors::report::Report;
use crate::app::server::doors::visit::{Door, Toolset};
use crate::app::server::doors::{Failure, body};
use crate::base::buffers::LIGHT_BYTES;
use crate::{Error, ErrorCode};

type Service = Arc<StreamableHttpService<Handler, NeverSessionManager>>;

pub(in crate::app::server::doors) fn service() -> Service {
    // `Site::admit` checks the host and the origin, as it does for every other route.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts()
        .disable_allowed_origins();
    Arc::new(StreamableHttpService::new(|| Ok(Handler::Http), Arc::default(), config))
}

pub(in crate::app::server::doors) async fn serve(
    site: Site,
    report: Arc<Report>,
    service: Service,
    request: Request,
) -> Result<Response, Failure> {
    let (mut parts, body) = request.into_parts();
    report.name("mcp", "unknown");
    let mut visit = match site.admit(&parts, &report, Door::Tool).await {
        Ok(visit) => visit,
        Err(refusal) => {
            body::dismiss(&parts.headers, body);
            return Err(refusal);
        }
    };
    // Ignored, a `?user_id=` would leave its client with the whole tenant.
    if parts.uri.query().is_some_and(|query| !query.is_empty()) {
        body::dismiss(&parts.headers, body);
        let message = "/mcp takes no query. Name a user or a project with the header X-User-Id or X-Project-Id.";
        return Err(Error::new(ErrorCode::Invalid, message).into());
    }
    if let Some(names) = parts.uri.path().strip_prefix("/mcp/") {
        let named =
            Toolset::parse_list(&percent_encoding::percent_decode_str(names).decode_utf8_lossy())?;
        visit.toolsets = visit.toolsets.iter().copied().filter(|set| named.contains(set)).collect();
    }
    let inbound = wire::inbound(body::read(&parts.headers, body, &visit).await?);
    report.name("mcp", inbound.operation);
    // rmcp reads it into values, which may take fifty times its size.
    if inbound.message.len() > LIGHT_BYTES {
        let message = "Apart from a tool's arguments, a message may have 1 MiB.";
        return Err(Error::new(ErrorCode::TooLarge, message).into());
    }
    // The message's context is that of the call; the header's may be only that of its transport.
    report.begin(inbound.trace.or_else(|| trace_context(&parts)).as_ref());
    parts.headers.remove(header::CONTENT_LENGTH);
    parts.extensions.insert(Envelope { visit, report, arguments: inbound.arguments });
    let response = service.handle(Request::from_parts(parts, Body::from(inbound.message))).await;
    if !inbound.is_tool_call {
        return Ok(response.map(Body::new));
    }
    let (mut parts, body) = response.into_parts();
    // A tool that has reported progress answers with a stream, in which each frame is one event.
    if parts.headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind == "text/event-stream") {
        let events = body.map_frame(|frame| {
            frame.map_data(|event| wire::outbound_event(&event).map_or(event, Into::into))
        });
        return Ok(Response::from_parts(parts, Body::new(events)));
    }
    let Ok(reply) = body.collect().await;
    let reply = reply.to_bytes();
    let unwrapped = str::from_utf8(&reply).ok().and_then(wire::outbound);
    parts.headers.remove(header::CONTENT_LENGTH);
    Ok(Response::from_parts(parts, unwrapped.map_or_else(|| Body::from(reply), Body::from)))
}
