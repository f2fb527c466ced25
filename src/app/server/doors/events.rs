//! A thread's events, and notifications, over HTTP, as server-sent events.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::extract::Request;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures_util::{FutureExt, Stream, StreamExt, TryStreamExt, stream};

use super::endpoint::Responding;
use super::http::{Seat, header_text};
use super::input;
use super::visit::Visit;
use crate::base::json::Object;
use crate::records::threads::{FollowThread, ThreadEvent};
use crate::{RawJson, Result};

pub(super) const EVENTS: &str = "text/event-stream";
/// Well within the time for which proxies let a connection stay silent.
const HEARTBEAT: Duration = Duration::from_secs(15);

pub(super) fn follow(visit: Visit, arguments: &Object<'_>, request: Request) -> Result<Responding> {
    let mut follow: FollowThread = input::decode(arguments)?;
    let (parts, _) = request.into_parts();
    follow.last_event_id =
        header_text(&parts, "Last-Event-ID")?.map(String::from).or(follow.last_event_id);
    let seat = visit.sit_down()?;
    Ok(async move {
        let events = visit.keep.follow_thread(&visit.caller, follow).await?;
        // With this id, a client that is cut off before its first event misses nothing either.
        let opening = format!("id: {}\n", events.start);
        let frames = events.map_ok(|ThreadEvent { id, data, .. }| {
            format!("id: {id}\nevent: {}\ndata: {}\n\n", <&str>::from(&data), RawJson::text(&data))
        });
        Ok(respond(&opening, frames, seat))
    }
    .boxed())
}

pub(super) fn listen(visit: Visit, arguments: &Object<'_>, _: Request) -> Result<Responding> {
    let (listen, seat) = (input::decode(arguments)?, visit.sit_down()?);
    Ok(async move {
        let events = visit.keep.listen(&visit.caller, listen).await?;
        Ok(respond("", events.map_ok(|event| format!("data: {event}\n\n")), seat))
    }
    .boxed())
}

/// A frame is asked for only when the client has taken the last, so a slow one holds up nothing but itself.
/// After an error the client comes again, and is then told of it.
fn respond(
    opening: &str,
    frames: impl Stream<Item = Result<String>> + Send + 'static,
    seat: Seat,
) -> Response {
    let frames = stream::unfold((frames.boxed(), seat), |(mut frames, mut seat)| async move {
        let frame = match seat.while_allowed(tokio::time::timeout(HEARTBEAT, frames.next())).await?
        {
            Ok(frame) => frame?.ok()?,
            Err(_) => ":\n\n".into(),
        };
        Some((frame, (frames, seat)))
    });
    let frames = stream::iter([format!("retry: 1000\n{opening}\n")]).chain(frames);
    let headers = [
        (header::CONTENT_TYPE, EVENTS),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    (headers, Body::from_stream(frames.map(Ok::<_, Infallible>))).into_response()
}
