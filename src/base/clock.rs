//! The source of time.

use chrono::{DateTime, Utc};

/// Tells the time. Order never depends on it, so replicas' clocks need not agree.
///
/// It stamps turns and activity, and drives expiry in the embedded store. Redis expires keys by
/// its own clock.
pub trait Clock: Send + Sync + 'static {
    /// The current time.
    fn now(&self) -> DateTime<Utc>;
}

#[derive(Debug)]
pub(crate) struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> DateTime<Utc> {
        Utc::now()
    }
}
