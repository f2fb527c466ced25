//! Artifacts. Each scenario runs on a folder with each store, and on S3 with Redis.

mod artifacts;
mod cleanup;
mod faults;
mod tools;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::support::{Client, Workshop, eventually, noise};

/// Sends the head of an upload named `half`.
async fn start_upload(server: &Client, id: &str, size: usize) -> TcpStream {
    let mut stream = TcpStream::connect(server.base.trim_start_matches("http://")).await.unwrap();
    let head = format!(
        "PUT /v1/sessions/{id}/artifacts/half HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

/// An upload of 20 MiB of which 17 have been sent, once object storage shows it.
async fn half_an_upload(shop: &Workshop, server: &Client, id: &str) -> TcpStream {
    let mut stream = start_upload(server, id, 20 << 20).await;
    stream.write_all(&noise(17 << 20)).await.unwrap();
    eventually("the upload has begun", async || shop.contents().concat().contains("half")).await;
    stream
}

async fn status_of(stream: &mut TcpStream) -> u16 {
    let mut start = [0; "HTTP/1.1 200".len()];
    let reading =
        tokio::time::timeout(std::time::Duration::from_secs(30), stream.read_exact(&mut start));
    reading.await.unwrap().unwrap();
    String::from_utf8_lossy(&start[9..]).parse().unwrap()
}
