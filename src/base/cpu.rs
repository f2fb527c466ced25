//! Keeps long computations off the threads that serve requests.

use crate::{Error, ErrorCode, Result};

/// About a millisecond of counting tokens.
const LONG_BYTES: usize = 48 * 1024;

/// Runs `work` over `bytes` of input: in place if that is quick, and otherwise on another thread.
pub(crate) async fn run<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    if bytes < LONG_BYTES {
        return work();
    }
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(outcome) => outcome,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        Err(Err(_)) => {
            Err(Error::new(ErrorCode::Unavailable, "The server is stopping; try again."))
        }
    }
}
