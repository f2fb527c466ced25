//! Steps that must be done before something expires by a clock that the test cannot hold.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::time::{Duration, Instant};

use futures_util::FutureExt;

/// No later than when the record was last renewed.
pub struct Renewed(Cell<Instant>);

impl Renewed {
    pub async fn by<T>(&self, call: impl Future<Output = T>) -> T {
        let sent = Instant::now();
        let outcome = call.await;
        self.0.set(sent);
        outcome
    }
}

/// If the steps fail within `seconds` of their start or of the last renewal, the test fails. Later,
/// the machine has stalled and the record was right to expire, so they start again.
pub async fn racing<T>(seconds: u64, steps: impl AsyncFn(&Renewed) -> T) -> T {
    for _ in 0..5 {
        let renewed = Renewed(Cell::new(Instant::now()));
        match AssertUnwindSafe(steps(&renewed)).catch_unwind().await {
            Ok(outcome) => return outcome,
            Err(panic) if renewed.0.get().elapsed() < Duration::from_secs(seconds) => {
                resume_unwind(panic)
            }
            Err(_) => {}
        }
    }
    panic!("the machine stalled every time");
}
