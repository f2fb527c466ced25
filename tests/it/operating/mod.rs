//! What an operator sets and sees: limits, telemetry, shutdown and `doctor`.

mod bounds;
mod doctor;
mod limits;
mod quotas;
mod round_trips;
mod shutdown;
mod telemetry;
#[cfg(feature = "otlp")]
mod traces;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::Client;

/// A POST that the server has admitted, and whose body it now waits for.
async fn admitted(server: &Client, path: &str, length: usize) -> TcpStream {
    let mut stream = server.connect().await.unwrap();
    let head = format!(
        "POST {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nExpect: 100-continue\r\nContent-Length: {length}\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    let mut leave = *b"HTTP/1.1 100 Continue\r\n\r\n";
    stream.read_exact(&mut leave).await.unwrap();
    assert!(leave.starts_with(b"HTTP/1.1 100"));
    stream
}

/// All that comes until the server closes the connection.
async fn rest_of(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    let reading =
        tokio::time::timeout(std::time::Duration::from_secs(30), stream.read_to_end(&mut bytes));
    let _ = reading.await.expect("the server closes the connection");
    String::from_utf8_lossy(&bytes).into()
}
