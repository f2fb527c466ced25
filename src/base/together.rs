//! Runs futures side by side.
//!
//! The functions of the same names in `futures_util` and `tokio` are compiled again, with all their machinery, for
//! each type of future. These box what they are given, so that one copy serves the whole crate.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::task::JoinHandle;

/// Starts a task of its own.
pub(crate) fn spawn(work: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
    tokio::spawn(work.boxed())
}

/// Every outcome, in the order of `work`.
pub(crate) fn join_all<'a, T: Send + 'a>(
    work: impl IntoIterator<Item = impl Future<Output = T> + Send + 'a>,
) -> BoxFuture<'a, Vec<T>> {
    while_so(work.into_iter().map(FutureExt::boxed).collect(), |_| true)
}

/// Every value, in the order of `work`. An error drops the work that is left.
pub(crate) fn try_join_all<'a, T: Send + 'a, E: Send + 'a>(
    work: impl IntoIterator<Item = impl Future<Output = Result<T, E>> + Send + 'a>,
) -> BoxFuture<'a, Result<Vec<T>, E>> {
    let outcomes = while_so(work.into_iter().map(FutureExt::boxed).collect(), Result::is_ok);
    outcomes.map(Result::from_iter).boxed()
}

/// The outcomes that there are when all work has ended, or `goes_on` is false of one.
fn while_so<'a, T: Send + 'a>(
    work: Vec<BoxFuture<'a, T>>,
    goes_on: fn(&T) -> bool,
) -> BoxFuture<'a, Vec<T>> {
    Box::pin(async move {
        let mut outcomes = Vec::from_iter(work.iter().map(|_| None));
        let mut steps = Vec::with_capacity(work.len());
        for (work, outcome) in work.into_iter().zip(&mut outcomes) {
            let note = move |ended| goes_on(outcome.insert(ended)).then_some(()).ok_or(());
            steps.push(work.map(note).boxed());
        }
        let _ = futures_util::future::try_join_all(steps).await;
        outcomes.into_iter().flatten().collect()
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::time::{Instant, sleep};

    use super::*;

    async fn after<T>(seconds: u64, outcome: T) -> T {
        sleep(Duration::from_secs(seconds)).await;
        outcome
    }

    #[tokio::test(start_paused = true)]
    async fn work_runs_at_once_keeps_its_order_and_ends_at_an_error() {
        // `futures_util` has another way for more than 30.
        for count in [0, 3, 100] {
            let (start, all) = (Instant::now(), Vec::from_iter(0..count));
            assert_eq!(join_all((0..count).map(|at| after(count - at, at))).await, all);
            assert_eq!(start.elapsed().as_secs(), count);
            let values = try_join_all((0..count).map(|at| after(count - at, Ok::<_, ()>(at))));
            assert_eq!(values.await, Ok(all));

            let (start, slow) = (Instant::now(), (0..count).map(|at| after(60, Ok(at))));
            let work = [after(1, Ok(0)), after(2, Err("no"))].into_iter().chain(slow);
            assert_eq!((try_join_all(work).await, start.elapsed().as_secs()), (Err("no"), 2));
        }
    }
}
