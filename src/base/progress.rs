//! How long work says how far it is, to whichever door is listening.

use tokio::sync::watch;

/// What has been done, of how much if that is known, and of what.
pub(crate) type Step = (u64, Option<u64>, &'static str);

tokio::task_local! {
    static LISTENER: watch::Sender<Step>;
}

/// It costs nothing where no one listens. A count that does not grow is not passed on.
pub(crate) fn report(done: u64, total: Option<u64>, what: &'static str) {
    let advance = |step: &mut Step| (done > step.0).then(|| *step = (done, total, what)).is_some();
    let _ = LISTENER.try_with(|listener| listener.send_if_modified(advance));
}

/// Runs `work`, and passes on its latest step ten times a second at most.
pub(crate) async fn follow<T, Telling: Future<Output = ()>>(
    work: impl Future<Output = T>,
    tell: impl Fn(Step) -> Telling,
) -> T {
    let (listener, mut steps) = watch::channel((0, None, ""));
    let telling = async {
        while steps.changed().await.is_ok() {
            let step = *steps.borrow_and_update();
            tell(step).await;
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
        std::future::pending().await
    };
    tokio::select! {
        done = LISTENER.scope(listener, work) => done,
        never = telling => never,
    }
}
