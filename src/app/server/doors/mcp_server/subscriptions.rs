//! Tells a client when a thread's resource has changed.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, future};
use rmcp::model::{ResourceUpdatedNotificationParam, SubscriptionFilter};
use rmcp::service::SubscriptionContext;
use rmcp::{Peer, RoleServer};
use tokio::task::AbortHandle;

use super::resources::{thread_of, unknown};
use super::wire::Envelope;
use crate::app::server::doors::visit::Toolset;
use crate::base::together;
use crate::records::threads::{EventData, FollowThread};
use crate::{Error, ErrorCode, Result};

/// The threads that one client may follow at once.
const MOST: usize = 100;

/// Those of the one client of a stdio process, in revisions before 2026-07-28.
static SUBSCRIBED: LazyLock<Mutex<HashMap<String, AbortHandle>>> = LazyLock::new(Mutex::default);

pub(super) fn accepted(requested: &SubscriptionFilter) -> SubscriptionFilter {
    let uris =
        requested.resource_subscriptions.iter().flatten().filter(|uri| thread_of(uri).is_some());
    SubscriptionFilter::builder().resource_subscriptions(uris.take(MOST).cloned()).build()
}

/// The resource's URI, each time that it changes.
async fn changes(envelope: &Envelope, uri: String) -> Result<BoxStream<'static, String>> {
    let Envelope { visit, report, .. } = envelope;
    let id = thread_of(&uri).filter(|_| visit.offers(Toolset::Threads)).ok_or_else(unknown)?;
    let events = visit.keep.follow_thread(&visit.caller, FollowThread::new(id)).await?;
    // rmcp has acknowledged the subscription by now, and the client may have acted on that.
    let is_missed = events.last_activity + report.age() + std::time::Duration::from_millis(1)
        >= visit.keep.backend().now();
    let events = events.filter(|event| {
        future::ready(!matches!(event, Ok(event) if matches!(event.data, EventData::Chunk { .. })))
    });
    let bursts = events.ready_chunks(100).map(drop);
    Ok(stream::iter(is_missed.then_some(())).chain(bursts).map(move |()| uri.clone()).boxed())
}

/// A thread that is unknown, or someone else's, never changes.
pub(super) async fn listen(envelope: &Envelope, subscription: &SubscriptionContext) -> Result<()> {
    let (mut seats, mut streams) = (vec![envelope.visit.sit_down()?], Vec::new());
    for uri in subscription.accepted().resource_subscriptions.iter().flatten() {
        match changes(envelope, uri.clone()).await {
            Err(error) if error.code() == ErrorCode::NotFound => continue,
            changes => streams.push(changes?),
        }
        seats.extend((streams.len() > 1).then(|| envelope.visit.sit_down()).transpose()?);
    }
    let mut changes = stream::select_all(streams);
    let telling = async {
        while let Some(Some(uri)) = seats[0].while_allowed(changes.next()).await {
            if subscription.sink().notify_resource_updated(uri).await.is_err() {
                break;
            }
        }
    };
    tokio::select! {
        () = telling => Ok(()),
        () = subscription.cancelled() => Ok(()),
    }
}

pub(super) async fn subscribe(
    envelope: &Envelope,
    uri: String,
    client: Peer<RoleServer>,
) -> Result<()> {
    if envelope.visit.admission.is_some() {
        let message = "Over HTTP, subscribe with subscriptions/listen of revision 2026-07-28, or follow /v1/threads/{id}/events.";
        return Err(Error::new(ErrorCode::Invalid, message));
    }
    let mut changes = changes(envelope, uri.clone()).await?;
    unsubscribe(&uri);
    let mut subscribed = SUBSCRIBED.lock().unwrap_or_else(PoisonError::into_inner);
    subscribed.retain(|_, task| !task.is_finished());
    if subscribed.len() >= MOST {
        return Err(Error::new(
            ErrorCode::TooLarge,
            "A client can subscribe to 100 threads at once.",
        ));
    }
    let telling = together::spawn(async move {
        while let Some(uri) = changes.next().await {
            let _ =
                client.notify_resource_updated(ResourceUpdatedNotificationParam::new(uri)).await;
        }
    });
    subscribed.insert(uri, telling.abort_handle());
    Ok(())
}

pub(super) fn unsubscribe(uri: &str) {
    if let Some(task) = SUBSCRIBED.lock().unwrap_or_else(PoisonError::into_inner).remove(uri) {
        task.abort();
    }
}
