//! Tells the subscribers on every replica of a change.

use futures_util::{StreamExt, stream};
use rmcp::service::{SubscriptionSendError, SubscriptionSink};
use serde::{Deserialize, Serialize};

use crate::records::notifications::{Listen, Publish};
use crate::{Caller, RawJson, Result, Threadkeep};

const TOPIC: &str = "mcp";

/// What `subscriptions/listen` tells. Published for a user it reaches that user's subscribers, and
/// otherwise the whole tenant's.
///
/// ```
/// # use threadkeep::{Caller, Threadkeep, mcp::Change};
/// # async fn edit(keep: Threadkeep, caller: Caller) -> threadkeep::Result<()> {
/// keep.publish(&caller, Change::Resource { uri: "notes://today".into() }.into()).await?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "method", content = "params")]
#[non_exhaustive]
pub enum Change {
    /// The list of tools has changed.
    #[serde(rename = "notifications/tools/list_changed")]
    Tools,
    /// The list of prompts has.
    #[serde(rename = "notifications/prompts/list_changed")]
    Prompts,
    /// The list of resources has.
    #[serde(rename = "notifications/resources/list_changed")]
    Resources,
    /// One resource has.
    #[serde(rename = "notifications/resources/updated")]
    Resource {
        /// Its URI.
        uri: String,
    },
}

impl From<Change> for Publish {
    fn from(change: Change) -> Self {
        Self::new(TOPIC, RawJson::encode(&change))
    }
}

/// Ends when the subscriber has gone, and with an error if it may have missed a change.
pub(super) async fn forward(
    keep: &Threadkeep,
    caller: &Caller,
    sink: SubscriptionSink,
) -> Result<()> {
    // rmcp has acknowledged the subscription by now, and the client may be acting on that.
    let request = Listen { since: Some(keep.backend().now()), ..Listen::new(TOPIC) };
    let mut topics = vec![keep.listen(caller, request.clone()).await?];
    if caller.user().is_some() {
        topics.push(keep.listen(&Caller::new(caller.tenant().clone()), request).await?);
    }
    let mut events = stream::select_all(topics);
    while let Some(event) = events.next().await {
        // The sink refuses what the subscriber has not asked for.
        let sent = match event?.decode() {
            Ok(Change::Tools) => sink.notify_tool_list_changed().await,
            Ok(Change::Prompts) => sink.notify_prompt_list_changed().await,
            Ok(Change::Resources) => sink.notify_resource_list_changed().await,
            Ok(Change::Resource { uri }) => sink.notify_resource_updated(uri).await,
            Err(_) => continue,
        };
        if !matches!(sent, Ok(()) | Err(SubscriptionSendError::NotificationNotAccepted(_))) {
            break;
        }
    }
    Ok(())
}
