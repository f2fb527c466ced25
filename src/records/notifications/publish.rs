//! Sending an event.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::topic::Topic;
use crate::base::limits;
use crate::storage::backend::Backend;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Call, Script, Word, codec, script};
use crate::{Caller, Error, ErrorCode, RawJson, Result};

static PUBLISH: LazyLock<Script> =
    script!("publish", Grows, "records/notifications": "topic" "publish");

/// Sends an event to those who listen to a topic now, and have the same user or, like it, none.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Publish {
    /// Any name.
    pub topic: String,
    /// Any JSON value, of up to 64 KiB.
    #[schemars(extend("x-also" = "any", "x-clearable" = true, "x-may-be-empty" = true))]
    pub event: RawJson,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry within 5 seconds apply once.
    pub idempotency_key: Option<String>,
}

impl Publish {
    /// Sends this event.
    pub fn new(topic: impl Into<String>, event: RawJson) -> Self {
        Self { topic: topic.into(), event, user_id: None, idempotency_key: None }
    }
}

/// The outcome of sending an event.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "PublishedEvent")]
#[non_exhaustive]
pub struct Published {
    /// Always true, whether or not anyone listens.
    pub published: bool,
}

pub(crate) async fn publish(
    keep: &Backend,
    caller: &Caller,
    request: Publish,
) -> Result<Published> {
    let topic = Topic::new(keep, caller.writing(&request.user_id)?, &request.topic)?;
    limits::check_size("event", Some(request.event.as_str()), limits::NOTE_BYTES)?;
    let fingerprint = Fingerprint::of("publish").json("event", [&request.event]);
    let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
    let call = topic.call(&PUBLISH).key(topic.partition.wakes());
    let call = topic
        .all
        .into_iter()
        .fold(call, Call::key)
        .arg(topic.subject.to_vec())
        .arg(operation.stamp());
    let call = call.number(keep.now().timestamp_micros()).arg(codec::pack(request.event.as_str()));
    let sending = keep.store().run(&call.flag(keep.store().wakes_by_script())).await;
    match sending.map_err(|fault| operation.failed(fault))?.word {
        Word::Reused => Err(Operation::reused()),
        Word::Crowded => Err(Error::unchanged(
            ErrorCode::RateLimited,
            "A topic takes 10,000 events or 16 MiB in 5 seconds.",
            "try again shortly",
        )),
        _ => Ok(Published { published: true }),
    }
}
