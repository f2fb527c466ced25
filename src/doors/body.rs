//! Reads a request's body, within limits of size and time.

use std::borrow::Cow;
use std::time::Duration;

use axum::body::{Body, BodyDataStream};
use axum::http::{HeaderMap, header};
use futures_util::StreamExt;
use http_body_util::BodyExt;

use crate::limits::BODY_BYTES;
use crate::{Error, ErrorCode, Result, json};

const PATIENCE: Duration = Duration::from_secs(60);
/// A body that is too large is still read this far, since a client that is cut off while it sends
/// often reports a broken pipe and never sees the reason.
const DRAIN_BYTES: usize = 4 * BODY_BYTES;

pub(super) fn too_large() -> Error {
    let message = "The request is larger than 16 MiB. Send fewer or smaller turns in each call.";
    Error::new(ErrorCode::TooLarge, message)
}

/// The body as text, with halves of surrogate pairs mended.
pub(super) async fn read(headers: &HeaderMap, body: Body) -> Result<String> {
    let length = headers.get(header::CONTENT_LENGTH);
    let length = length.and_then(|length| length.to_str().ok()?.parse::<usize>().ok()).unwrap_or(0);
    if length > DRAIN_BYTES || (length > BODY_BYTES && headers.contains_key(header::EXPECT)) {
        return Err(too_large());
    }
    let bytes = tokio::time::timeout(PATIENCE, collect(body)).await;
    text(bytes.unwrap_or_else(|_| Err(incomplete()))?)
}

pub(super) fn text(bytes: Vec<u8>) -> Result<String> {
    let mut text = String::from_utf8(bytes).map_err(|_| {
        Error::new(ErrorCode::Invalid, "The request is not UTF-8. Send JSON in UTF-8.")
    })?;
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(match json::mend_surrogates(&text) {
        Cow::Owned(mended) => mended,
        Cow::Borrowed(_) => text,
    })
}

async fn collect(mut body: Body) -> Result<Vec<u8>> {
    let (mut bytes, mut seen) = (Vec::new(), 0);
    while seen <= DRAIN_BYTES
        && let Some(frame) = body.frame().await
    {
        let data = frame.map_err(|_| incomplete())?.into_data().unwrap_or_default();
        seen += data.len();
        if seen <= BODY_BYTES {
            bytes.extend_from_slice(&data);
        }
    }
    if seen > BODY_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// Reads on, for a while, in a body that has been refused.
pub(super) async fn drain(mut chunks: BodyDataStream) {
    let reading = async {
        let mut seen = 0;
        while seen <= DRAIN_BYTES
            && let Some(Ok(chunk)) = chunks.next().await
        {
            seen += chunk.len();
        }
    };
    let _ = tokio::time::timeout(Duration::from_secs(2), reading).await;
}

fn incomplete() -> Error {
    Error::new(ErrorCode::Invalid, "The request's body did not arrive whole. Send it again.")
}
