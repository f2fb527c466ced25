//! Keeps long computations off the threads that serve requests.

use crate::{Error, ErrorCode, Result};

/// About a millisecond of counting tokens.
const LONG_BYTES: usize = 48 * 1024;

/// Runs `work` over `bytes` of input: in place if that is quick, and otherwise on another thread.
pub(crate) fn run<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    run_boxed(bytes, Box::new(work))
}

async fn run_boxed<T: Send + 'static>(
    bytes: usize,
    work: Box<dyn FnOnce() -> Result<T> + Send>,
) -> Result<T> {
    if bytes < LONG_BYTES {
        return work();
    }
    let (sender, receiver) = tokio::sync::oneshot::channel();
    elsewhere(Box::new(move || drop(sender.send(work())))).await?;
    receiver.await.map_err(|_| stopping())?
}

/// Takes a box, since each type of task costs the compiler a copy of much of tokio.
async fn elsewhere(work: Box<dyn FnOnce() + Send>) -> Result<()> {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(()) => Ok(()),
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_)) => Err(stopping()),
    }
}

fn stopping() -> Error {
    Error::new(ErrorCode::Unavailable, "The server is stopping; try again.")
}
