//! The pause before something is tried again.

use std::time::Duration;

/// Waits for a random part of a span that starts at `first_millis` and doubles with each attempt, up to 64
/// times as much. The chance keeps callers that have collided from doing so again.
pub(crate) async fn pause(first_millis: u64, attempt: impl TryInto<u32>) {
    let span = first_millis << attempt.try_into().unwrap_or(u32::MAX).min(6);
    tokio::time::sleep(Duration::from_millis(fastrand::u64(..=span))).await;
}
