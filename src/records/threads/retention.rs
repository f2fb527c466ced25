//! Which retention a thread gets.

use std::time::Duration;

use crate::base::retention::Retention;
use crate::base::time;
use crate::storage::backend::Backend;
use crate::{Error, Result};

const DEFAULT: Retention = Retention::For(Duration::from_secs(90 * 24 * 3_600));

/// The retention of a thread for which nobody has asked for a limit or a retention, if it has one.
pub(super) fn default_retention(keep: &Backend) -> Option<Retention> {
    let policy = keep.policy();
    let applies = keep.has_objects() && !policy.limits_threads && policy.archive_for.is_none();
    applies.then_some(DEFAULT)
}

/// What is kept of a thread that asks for nothing, in words for whoever starts a server.
pub(crate) fn what_is_kept(keep: &Backend) -> String {
    let policy = keep.policy();
    let within = |span: Duration| {
        time::format_duration(policy.max_retention.map_or(span, |most| span.min(most)))
    };
    let every_turn =
        |span| format!("every turn is kept, until {} after the last use", within(span));
    match policy.archive_for.or(default_retention(keep)).unwrap_or_default() {
        Retention::Forever if policy.max_retention.is_none() => {
            "every turn is kept for good".into()
        }
        Retention::Forever => every_turn(time::LONGEST_TTL),
        Retention::For(span) => every_turn(span.max(policy.thread_ttl)),
        Retention::Off => format!(
            "only the newest {} turns are kept, until {} after the last use ({} keeps every turn)",
            policy.max_turns,
            within(policy.thread_ttl),
            match (keep.has_objects(), policy.limits_threads) {
                (true, _) => "--archive-for",
                (false, true) => "--objects-url with --archive-for",
                (false, false) => "--objects-url",
            }
        ),
    }
}

/// For a thread that asks for this.
pub(crate) fn retention_millis(keep: &Backend, retention: Retention) -> Result<u64> {
    if retention != Retention::Off && !keep.has_objects() {
        return Err(Error::invalid(
            "archive_for",
            "needs object storage; start the server with --objects-url",
        ));
    }
    retention.millis()
}
