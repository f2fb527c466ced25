//! Reads a request's body, within limits of size and time.

use std::borrow::Cow;
use std::time::Duration;

use axum::body::{Body, BodyDataStream};
use axum::http::{HeaderMap, header};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http_body_util::BodyExt;

use crate::base::json::{self, Object};
use crate::base::limits::{self, BODY_BYTES};
use crate::base::text::mark_length;
use crate::{Error, ErrorCode, Result};

/// A body that is too large is still read this far, since a client that is cut off while it sends
/// often reports a broken pipe and never sees the reason.
const DRAIN_BYTES: usize = 4 * BODY_BYTES;

/// The bounds on a request that are settings.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Bounds {
    pub body_bytes: usize,
    pub depth: usize,
    /// How long a client may keep the server waiting.
    pub patience: Duration,
}

impl Bounds {
    /// Longer than the 60 seconds for which most load balancers keep an idle connection.
    const PATIENCE: Duration = Duration::from_secs(75);
    /// The defaults.
    pub const WIDEST: Self =
        Self { body_bytes: BODY_BYTES, depth: limits::DEPTH, patience: Self::PATIENCE };

    pub(super) fn too_large(&self) -> Error {
        let size = limits::format_size(self.body_bytes);
        let message =
            format!("The request is larger than {size}. Send fewer or smaller turns in each call.");
        Error::new(ErrorCode::TooLarge, message)
    }

    /// `RawJson` itself keeps to the highest bound, so only a lower one needs a check.
    pub(super) fn check_depth(&self, arguments: &Object<'_>) -> Result<()> {
        let too_deep = |(name, value): &(&str, &serde_json::value::RawValue)| {
            // A list of turns is no level of any turn.
            json::is_deeper(
                value.get(),
                self.depth + usize::from(matches!(*name, "turns" | "items")),
            )
        };
        match (self.depth < limits::DEPTH).then(|| arguments.iter().find(too_deep)).flatten() {
            Some((name, _)) => Err(Error::invalid(
                name,
                format!("must not be nested more than {} levels deep", self.depth),
            )),
            None => Ok(()),
        }
    }
}

/// The body as text, with halves of surrogate pairs mended.
pub(super) async fn read(headers: &HeaderMap, body: Body, bounds: Bounds) -> Result<String> {
    let length = headers.get(header::CONTENT_LENGTH);
    let length = length.and_then(|length| length.to_str().ok()?.parse::<usize>().ok()).unwrap_or(0);
    if length > DRAIN_BYTES || (length > bounds.body_bytes && headers.contains_key(header::EXPECT))
    {
        return Err(bounds.too_large());
    }
    let bytes = tokio::time::timeout(bounds.patience, collect(body, bounds)).await;
    text(bytes.unwrap_or_else(|_| Err(incomplete()))?)
}

pub(super) fn text(bytes: Vec<u8>) -> Result<String> {
    let mut text = String::from_utf8(bytes).map_err(|_| {
        Error::new(ErrorCode::Invalid, "The request is not UTF-8. Send JSON in UTF-8.")
    })?;
    text.drain(..mark_length(text.as_bytes()));
    Ok(match json::mend_surrogates(&text) {
        Cow::Owned(mended) => mended,
        Cow::Borrowed(_) => text,
    })
}

async fn collect(mut body: Body, bounds: Bounds) -> Result<Vec<u8>> {
    let (mut bytes, mut seen) = (Vec::new(), 0);
    while seen <= DRAIN_BYTES
        && let Some(frame) = body.frame().await
    {
        let data = frame.map_err(|_| incomplete())?.into_data().unwrap_or_default();
        seen += data.len();
        if seen <= bounds.body_bytes {
            bytes.extend_from_slice(&data);
        }
    }
    if seen > bounds.body_bytes { Err(bounds.too_large()) } else { Ok(bytes) }
}

/// A body of any size, to be read in pieces.
pub(super) struct Incoming {
    chunks: BodyDataStream,
    patience: Duration,
    /// A client that waits for leave to send has sent nothing, until it is asked to.
    flowing: bool,
}

impl Incoming {
    pub fn new(headers: &HeaderMap, body: Body, bounds: Bounds) -> Self {
        Self {
            chunks: body.into_data_stream(),
            patience: bounds.patience,
            flowing: !headers.contains_key(header::EXPECT),
        }
    }

    pub fn chunks(&mut self) -> impl Stream<Item = Result<Bytes, &'static str>> + Send {
        stream::unfold(self, |incoming| async move {
            incoming.flowing = true;
            let chunk = match tokio::time::timeout(incoming.patience, incoming.chunks.next()).await
            {
                Ok(chunk) => chunk?.map_err(|_| "the connection broke"),
                Err(_) => Err("nothing came for too long"),
            };
            Some((chunk, incoming))
        })
    }

    /// Lets a client that is still sending hear of a failure.
    pub async fn settle<T>(self, outcome: Result<T>) -> Result<T> {
        if outcome.is_err() && self.flowing {
            drain(self.chunks).await;
        }
        outcome
    }
}

/// For the body of a request that was not admitted. The refusal does not wait for it.
pub(super) fn dismiss(headers: &HeaderMap, body: Body) {
    // A client that waits for leave to send has sent nothing.
    if !headers.contains_key(header::EXPECT) {
        tokio::spawn(drain(body.into_data_stream()));
    }
}

/// Reads on, for a while, in a body that has been refused.
async fn drain(mut chunks: BodyDataStream) {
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
