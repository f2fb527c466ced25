//! Artifacts. Each scenario runs on a folder with each store, and on S3 with Redis.

mod artifacts;
mod cleanup;
mod faults;
mod tools;

use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::support::{Client, Workshop, eventually, noise};

/// An upload of 20 MiB of which 17 have been sent, once object storage shows it.
async fn half_an_upload(shop: &Workshop, server: &Client, id: &str) -> TcpStream {
    let mut stream = TcpStream::connect(server.base.trim_start_matches("http://")).await.unwrap();
    let head = format!(
        "PUT /v1/sessions/{id}/artifacts/half HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
        20 << 20
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream.write_all(&noise(17 << 20)).await.unwrap();
    eventually("the upload has begun", async || shop.contents().concat().contains("half")).await;
    stream
}
