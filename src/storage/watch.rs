//! Waiting for a record to change.

use std::time::Duration;

use tokio::sync::watch::Receiver;

use crate::base::together;
use crate::storage::backend::Backend;
use crate::storage::store::{Partition, Subject};

/// The longest that a lost hint delays a follower.
const LONGEST_REST: Duration = Duration::from_secs(30);

/// Make it before the first read, so that no change falls between the two.
pub(crate) struct Watch {
    keep: Backend,
    partition: usize,
    subject: Subject,
    /// `None` only while it is dropped.
    hints: Option<Receiver<()>>,
}

impl Watch {
    pub fn new(keep: &Backend, partition: &Partition, subject: Subject) -> Self {
        let (keep, partition) = (keep.clone(), partition.number());
        let (hints, is_first) = keep.store().wakes.join(partition, subject);
        if is_first {
            let keep = keep.clone();
            together::spawn(async move { keep.store().listen(partition).await });
        }
        Self { keep, partition, subject, hints: Some(hints) }
    }

    /// Returns when it is time to read again. False if the process is stopping.
    pub async fn rest(&mut self, most: Duration) -> bool {
        crate::base::buffers::make_way();
        let wakes = &self.keep.store().wakes;
        if let Some(hints) = self.hints.as_mut().filter(|_| !most.is_zero() && !wakes.is_closed()) {
            // The jitter keeps followers that came together from reading together.
            let longest = LONGEST_REST.mul_f64(1.0 - fastrand::f64() / 4.0);
            let _ = tokio::time::timeout(most.min(longest), hints.changed()).await;
        }
        !wakes.is_closed()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        if let Some(hints) = self.hints.take() {
            self.keep.store().wakes.leave(self.partition, self.subject, hints);
        }
    }
}
