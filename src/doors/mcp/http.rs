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
use crate::doors::endpoint::{Door, Toolset};
use crate::doors::http::Site;
use crate::doors::{Failure, body};

type Service = Arc<StreamableHttpService<Handler, NeverSessionManager>>;

pub(in crate::doors) fn service() -> Service {
    // `Site::admit` checks the host and the origin, as it does for every other route.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts()
        .disable_allowed_origins();
    Arc::new(StreamableHttpService::new(|| Ok(Handler), Arc::default(), config))
}

pub(in crate::doors) async fn serve(
    site: Site,
    service: Service,
    request: Request,
) -> Result<Response, Failure> {
    let (mut parts, body) = request.into_parts();
    let mut visit = site.admit(&parts, Door::Tool)?;
    if let Some(names) = parts.uri.path().strip_prefix("/mcp/") {
        let named =
            Toolset::parse_list(&percent_encoding::percent_decode_str(names).decode_utf8_lossy())?;
        visit.toolsets = visit.toolsets.iter().copied().filter(|set| named.contains(set)).collect();
    }
    let inbound = wire::inbound(body::read(&parts.headers, body).await?);
    parts.headers.remove(header::CONTENT_LENGTH);
    parts.extensions.insert(Envelope { visit, arguments: inbound.arguments });
    let response = service.handle(Request::from_parts(parts, Body::from(inbound.message))).await;
    if !inbound.is_tool_call {
        return Ok(response.map(Body::new));
    }
    // No tool sends anything before its result, so the reply is one JSON message and no stream.
    let (mut parts, body) = response.into_parts();
    let Ok(reply) = body.collect().await;
    let reply = reply.to_bytes();
    let unwrapped = str::from_utf8(&reply).ok().and_then(wire::outbound);
    parts.headers.remove(header::CONTENT_LENGTH);
    Ok(Response::from_parts(parts, unwrapped.map_or_else(|| Body::from(reply), Body::from)))
}
