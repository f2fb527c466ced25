//! Hearing a topic's events.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures_util::Stream;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::topic::Topic;
use crate::base::together;
use crate::storage::backend::Backend;
use crate::storage::store::shared::TOPIC_LIFE_MILLIS;
use crate::storage::store::{Call, Script, Word, codec, script};
use crate::storage::watch::Watch;
use crate::{Caller, Error, ErrorCode, RawJson, Result};

static LISTEN: LazyLock<Script> =
    script!("listen", Reads, "records/notifications": "topic" "listen");

/// Events that wait for a listener to take them, besides those of one read.
const QUEUE: usize = 16;
/// A listener that has not read for longer may have missed events, and with them all sign of that.
const PATIENCE: Duration = Duration::from_millis(TOPIC_LIFE_MILLIS);

/// Listens to a topic.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Listen {
    /// Its name.
    pub topic: String,
    /// The user to act for.
    pub user_id: Option<String>,
    /// For a listener that has been promised events before it could ask for them.
    #[serde(skip)]
    pub(crate) since: Option<DateTime<Utc>>,
}

impl Listen {
    /// Listens to this one.
    pub fn new(topic: impl Into<String>) -> Self {
        Self { topic: topic.into(), user_id: None, since: None }
    }
}

/// A topic's events, in order and each once. If it may have missed one, because the store was out or it
/// was read too slowly, it gives an error and ends.
#[derive(Debug)]
pub struct Notifications(mpsc::Receiver<Result<RawJson>>);

impl Stream for Notifications {
    type Item = Result<RawJson>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.0.poll_recv(context)
    }
}

struct Listener {
    keep: Backend,
    call: Call,
    watch: Watch,
    origin: Bytes,
    after: Option<u64>,
    ready: VecDeque<RawJson>,
    has_more: bool,
}

pub(crate) async fn listen(
    keep: &Backend,
    caller: &Caller,
    request: Listen,
) -> Result<Notifications> {
    let topic = Topic::new(keep, caller.reading(&request.user_id)?, &request.topic)?;
    let (call, watch) = (topic.call(&LISTEN), Watch::new(keep, topic.partition, topic.subject));
    let (origin, after, ready, has_more) = Default::default();
    let mut listener = Listener { keep: keep.clone(), call, watch, origin, after, ready, has_more };
    listener.read(request.since).await?;
    let (sender, receiver) = mpsc::channel(QUEUE);
    // Events do not wait, so they are fetched whether or not the stream is polled.
    together::spawn(async move {
        tokio::select! {
            () = sender.closed() => {}
            outcome = listener.forward(&sender) => if let Err(error) = outcome {
                let _ = sender.send(Err(error)).await;
            }
        }
    });
    Ok(Notifications(receiver))
}

impl Listener {
    async fn read(&mut self, since: Option<DateTime<Utc>>) -> Result<()> {
        let call = self.call.clone().arg(self.origin.clone()).optional(self.after);
        let call = call.optional(since.map(|time| time.timestamp_micros()));
        let mut answer = self.keep.store().run(&call).await?;
        if answer.word != Word::Ok {
            return Err(missed());
        }
        (self.origin, self.after) = (answer.values.bytes()?, Some(answer.values.count()?));
        for event in answer.values.strings()? {
            self.ready.push_back(codec::unpack_json(&event, "event")?);
        }
        self.has_more = answer.values.int()? == 1;
        Ok(())
    }

    /// Ends without an error when the process stops.
    async fn forward(&mut self, sender: &mpsc::Sender<Result<RawJson>>) -> Result<()> {
        let mut last_read = Instant::now();
        loop {
            for event in self.ready.drain(..) {
                let _ = sender.send(Ok(event)).await;
            }
            if !self.has_more && !self.watch.rest(PATIENCE / 2).await {
                return Ok(());
            }
            let before = std::mem::replace(&mut last_read, Instant::now());
            self.read(None).await?;
            if before.elapsed() >= PATIENCE {
                return Err(missed());
            }
        }
    }
}

fn missed() -> Error {
    Error::new(
        ErrorCode::Unavailable,
        "This listener has fallen behind, and may have missed events. Listen again.",
    )
}
