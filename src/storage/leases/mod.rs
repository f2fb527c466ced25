//! The lease by which a writer holds a run or a task. `lua/lease.lua` has its rules.

use std::time::Duration;

use crate::base::time;
use crate::{Error, ErrorCode, Result};

pub(crate) const DEFAULT_LEASE: Duration = Duration::from_secs(30);
const LONGEST_LEASE: Duration = Duration::from_secs(3_600);

/// A request's `lease`, checked.
pub(crate) fn lease_millis(lease: Option<Duration>) -> Result<u64> {
    match lease.unwrap_or(DEFAULT_LEASE) {
        lease if lease > LONGEST_LEASE => {
            Err(Error::invalid("lease", "must be at most 1h; each write renews it"))
        }
        lease => time::ttl_millis("lease", lease),
    }
}

/// Whether an error of a holder's write says that it holds nothing any more.
pub(crate) fn is_lost(error: &Error) -> bool {
    matches!(error.code(), ErrorCode::Conflict | ErrorCode::NotFound)
}

/// Renews a lease until it is lost. Several renewals in a row may fail before it lapses.
pub(crate) async fn keep_renewing<T, Renewal: Future<Output = Result<T>>>(
    lease: Duration,
    renew: impl Fn() -> Renewal,
) {
    loop {
        tokio::time::sleep(lease / 6).await;
        if renew().await.is_err_and(|error| is_lost(&error)) {
            return;
        }
    }
}

/// Runs `work`, which learns by itself whether the lease has been lost, and renews that meanwhile.
pub(crate) async fn renewing<T, U, Renewal: Future<Output = Result<U>>>(
    lease: Duration,
    renew: impl Fn() -> Renewal,
    work: impl Future<Output = T>,
) -> T {
    let mut work = std::pin::pin!(work);
    tokio::select! {
        done = &mut work => done,
        () = keep_renewing(lease, renew) => work.await,
    }
}
