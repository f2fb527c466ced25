//! Accepts connections, drops those of clients that stall, and drains the rest at the end.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutStream;

use super::Site;
use crate::base::together;

/// How long requests in flight may take once the server is told to stop.
const DRAIN: Duration = Duration::from_secs(20);
/// Beside those of followers. More wait in the system's queue.
const CONNECTIONS: usize = 16_384;
/// For a request's head, and for what is read of its body at once.
const BUFFER_BYTES: usize = 128 << 10;

/// Serves until `stop` completes, and then until the requests in flight have their replies.
pub(crate) async fn serve(mut listener: TcpListener, site: &Site, stop: impl Future<Output = ()>) {
    let (service, patience) =
        (TowerToHyperService::new(super::router(site)), site.visit().bounds.patience);
    let mut protocol = http1::Builder::new();
    // This also ends a connection that stays idle.
    protocol.timer(TokioTimer::new()).header_read_timeout(patience);
    // Otherwise a reply would be copied into a buffer that no budget counts, and that the connection keeps.
    protocol.writev(true).max_buf_size(BUFFER_BYTES);
    let (graceful, room, mut stop) = (
        GracefulShutdown::new(),
        Arc::new(Semaphore::new(CONNECTIONS + site.policy.max_followers as usize)),
        pin!(stop),
    );
    loop {
        let accept =
            async { (room.clone().acquire_owned().await, Listener::accept(&mut listener).await.0) };
        let (place, stream) = tokio::select! {
            accepted = accept => accepted,
            () = &mut stop => break,
        };
        let _ = stream.set_nodelay(true);
        let mut stream = TimeoutStream::new(stream);
        stream.set_write_timeout(Some(patience));
        let connection = graceful
            .watch(protocol.serve_connection(TokioIo::new(Box::pin(stream)), service.clone()));
        together::spawn(async move {
            let _ = connection.await;
            drop(place);
        });
    }
    drop(listener);
    // Followers go on through another replica.
    site.keep().backend().store().wakes.close();
    // A task is still in flight when its request has been answered.
    let draining = async {
        graceful.shutdown().await;
        site.idle().await;
    };
    if tokio::time::timeout(DRAIN, draining).await.is_err() {
        tracing::warn!("stopping with requests still in flight");
    }
}
