//! Reads a request's body, within limits of size and time.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, BodyDataStream, HttpBody};
use axum::http::{HeaderMap, header};
use bytes::Bytes;
use futures_util::future::OptionFuture;
use futures_util::{Stream, StreamExt, stream};

use super::visit::Visit;
use crate::base::buffers::{Allowance, SMALL_BYTES};
use crate::base::json::{self, Object};
use crate::base::limits::{self, BODY_BYTES};
use crate::base::text::mark_length;
use crate::base::together;
use crate::{Error, ErrorCode, Result};

/// A body that has been refused is still read for this long, unless it stalls. A client that is cut off
/// while it sends often reports a broken pipe, and never sees the reason.
const DRAIN: Duration = Duration::from_secs(60);
const STALL: Duration = Duration::from_secs(2);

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
pub(super) async fn read(headers: &HeaderMap, body: Body, visit: &Visit) -> Result<String> {
    let (length, mut incoming) = (body.size_hint().exact(), Incoming::new(headers, body, visit));
    let outcome =
        tokio::time::timeout(visit.bounds.patience, collect(&mut incoming, length, visit)).await;
    let bytes = incoming.settle(outcome.unwrap_or_else(|_| Err(incomplete())))?;
    if let Some(allowance) = visit.allowance() {
        allowance.received(bytes.len()).await?;
    }
    text(bytes)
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

async fn collect(incoming: &mut Incoming, length: Option<u64>, visit: &Visit) -> Result<Vec<u8>> {
    let (most, length) = (visit.bounds.body_bytes, length.unwrap_or(0));
    let length = usize::try_from(length).ok().filter(|length| *length <= most);
    let length = length.ok_or_else(|| visit.bounds.too_large())?;
    let (mut bytes, mut expected) = (Vec::with_capacity(length), length.max(SMALL_BYTES));
    incoming.expect(length).await?;
    incoming.flowing = true;
    while let Some(chunk) = incoming.chunks.next().await {
        bytes.extend_from_slice(&chunk.map_err(|_| incomplete())?);
        if bytes.len() > most {
            return Err(visit.bounds.too_large());
        } else if bytes.len() > expected {
            expected = most.min(2 * bytes.len());
            incoming.expect(expected).await?;
        }
    }
    Ok(bytes)
}

/// A body of any size, to be read in pieces.
pub(super) struct Incoming {
    chunks: BodyDataStream,
    patience: Duration,
    /// A client that waits for leave to send has sent nothing, until it is asked to.
    flowing: bool,
    allowance: Option<Arc<Allowance>>,
}

impl Incoming {
    pub fn new(headers: &HeaderMap, body: Body, visit: &Visit) -> Self {
        Self {
            chunks: body.into_data_stream(),
            patience: visit.bounds.patience,
            allowance: visit.allowance(),
            flowing: !headers.contains_key(header::EXPECT),
        }
    }

    /// Makes room for so many of its bytes at once.
    pub async fn expect(&mut self, size: usize) -> Result<()> {
        let size = HttpBody::size_hint(&self.chunks)
            .exact()
            .map_or(size, |all| all.min(size as u64) as usize);
        OptionFuture::from(self.allowance.as_ref().map(|allowance| allowance.expect_body(size)))
            .await
            .unwrap_or(Ok(()))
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
    pub fn settle<T>(self, outcome: Result<T>) -> Result<T> {
        if outcome.is_err() && self.flowing {
            together::spawn(drain(self.chunks));
        }
        outcome
    }
}

/// For the body of a request that was not admitted. The refusal does not wait for it.
pub(super) fn dismiss(headers: &HeaderMap, body: Body) {
    // A client that waits for leave to send has sent nothing.
    if !headers.contains_key(header::EXPECT) {
        together::spawn(drain(body.into_data_stream()));
    }
}

/// Reads on, for a while, in a body that has been refused.
async fn drain(mut chunks: BodyDataStream) {
    let reading =
        async { while let Ok(Some(Ok(_))) = tokio::time::timeout(STALL, chunks.next()).await {} };
    let _ = tokio::time::timeout(DRAIN, reading).await;
}

fn incomplete() -> Error {
    Error::new(ErrorCode::Invalid, "The request's body did not arrive whole. Send it again.")
}
