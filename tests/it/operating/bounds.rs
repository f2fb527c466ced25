//! The budget for bodies and replies, a tenant's share of it, and refusals that come before the cost.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

use super::{admitted, rest_of};
use crate::support::{Backend, Client, Keys, Reply, Rig, eventually, user};

const BUFFERED: &str = "buffered_bytes";

/// Sends all of a request before it reads, and then reads only the status.
async fn status_of(server: &Client, line: &str, body: &str) -> (u16, TcpStream) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4_096).unwrap();
    let address = server.connect().await.unwrap().peer_addr().unwrap();
    let (mut stream, mut start) = (socket.connect(address).await.unwrap(), [0; 12]);
    let head = format!(
        "{line} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    stream.write_all((head + body).as_bytes()).await.unwrap();
    stream.read_exact(&mut start).await.unwrap();
    (str::from_utf8(&start[9..]).unwrap().parse().unwrap(), stream)
}

#[tokio::test]
async fn a_body_counts_from_its_head_on_and_small_calls_go_on() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica_with(&["--max-buffered-bytes", "1MB"]);
    let large = json!({"turns": [user("a ".repeat(300_000))]});
    let held = admitted(&server, "/v1/threads", 600_000).await;
    assert_eq!(server.metric(BUFFERED).await, 600_000.0);
    let pieces = futures_util::stream::iter([Ok::<_, std::io::Error>(large.to_string())]);
    let chunked =
        server.request(Method::POST, "/v1/threads").body(reqwest::Body::wrap_stream(pieces));
    let refusals = tokio::join!(
        server.post("/v1/threads", &large),
        server.call("create_thread", &large),
        Reply::of(chunked)
    );
    for reply in <[Reply; 3]>::from(refusals) {
        reply.error(503, "unavailable");
        assert_eq!(reply.header("Retry-After"), "1");
    }
    server.create(json!({})).await;
    drop(held);
    // Alone, one may be larger than the budget.
    server.create(json!({"turns": [user("a ".repeat(600_000))]})).await;
    assert_eq!(server.list("").await.ok()["items"].as_array().unwrap().len(), 2);
    eventually("all is given back", async || server.metric(BUFFERED).await == 0.0).await;
}

#[tokio::test]
async fn a_reply_counts_until_its_last_byte_is_sent() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica_with(&["--max-buffered-bytes", "40MB"]);
    let id = server.create(json!({"turns": vec![user("=".repeat(3_000_000)); 4]})).await;
    for line in [format!("GET /v1/threads/{id}/history"), format!("GET /v1/threads/{id}")] {
        let replies = join_all((0..6).map(|_| status_of(&server, &line, ""))).await;
        let (served, refused): (Vec<_>, Vec<_>) =
            replies.into_iter().partition(|reply| reply.0 == 200);
        assert!(
            !served.is_empty() && !refused.is_empty() && refused.iter().all(|reply| reply.0 == 503)
        );
        assert!((12e6 * served.len() as f64..=40e6).contains(&server.metric(BUFFERED).await));
        let added = server.create(json!({"turns": [user("small")]})).await;
        server.history(&added, "").await.ok();
        for (_, stream) in served {
            assert!(rest_of(stream).await.len() > 12_000_000);
        }
        eventually("all is given back", async || server.metric(BUFFERED).await == 0.0).await;
    }
}

#[tokio::test]
async fn reads_that_find_no_place_wait_for_one_and_are_whole() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica_with(&["--max-buffered-bytes", "40MB"]);
    let Rig::Redis(redis) = &rig else { unreachable!() };
    let turns = vec![user("word ".repeat(4_000)); 10];
    let ids = join_all((0..2).map(|_| server.create(json!({"turns": turns})))).await;
    redis.run::<()>(&["CLIENT", "PAUSE", "500"]);
    let read = async |at: usize| {
        let (history, page) = tokio::join!(server.history(&ids[at % 2], ""), server.turns(&ids[0]));
        assert_eq!(history.ok()["messages"], json!(turns));
        assert_eq!(page.as_array().unwrap().len(), 10);
    };
    join_all((0..20).map(read)).await;
}

#[tokio::test]
async fn one_tenant_cannot_take_all_places_or_bytes() {
    let (rig, keys) = (Rig::new(Backend::Embedded), Keys::new());
    let [greedy, other] = ["greedy", "other"].map(|tenant| keys.add(tenant, &[]));
    let flags = ["--keys-file", &keys.path, "--max-in-flight", "32", "--max-buffered-bytes", "8MB"];
    let server = rig.replica_with(&flags);
    let mut held = Vec::new();
    for length in [1_000_000; 10].into_iter().chain([10; 40]) {
        let head = format!(
            "POST /v1/threads HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {greedy}\r\nContent-Length: {length}\r\n\r\n{{"
        );
        held.push(server.connect().await.unwrap());
        held.last_mut().unwrap().write_all(head.as_bytes()).await.unwrap();
    }
    let (greedy, other) = (server.with(&greedy), server.with(&other));
    eventually("it has its share", async || greedy.list("").await.status == 503).await;
    other.create(json!({"turns": [user("a ".repeat(400_000))]})).await;
}

#[tokio::test]
async fn what_is_far_too_large_is_told_so() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let huge = " ".repeat(100_000_000);
    assert_eq!(status_of(&server, "POST /v1/threads", &huge).await.0, 413);
    assert_eq!(status_of(&server, "POST /mcp", &huge).await.0, 413);
    let zeros = vec![0; 10_001];
    for (field, body) in [("turns", json!({"turns": zeros})), ("files", json!({"files": zeros}))] {
        let reply = server.append("00000000-0000-4000-8000-000000000000", body).await;
        assert_eq!(reply.error(413, "too_large")["field"], field);
    }
    server.rpc("ping", json!({"_meta": {"a": vec![0; 600_000]}})).await.error(413, "too_large");
    let blank = server.post("/v1/import", "\n".repeat(2 << 20)).await;
    assert!(blank.error(413, "too_large")["message"].as_str().unwrap().contains("blank lines"));
}

#[tokio::test]
async fn a_call_that_waits_or_trickles_holds_no_more_than_it_has_sent() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let id = server.create(json!({"turns": vec![user("=".repeat(1_000_000)); 2]})).await;
    let mut trickling = server.connect().await.unwrap();
    let head = "POST /v1/threads HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n11000\r\n";
    trickling.write_all((head.to_owned() + &" ".repeat(0x11000)).as_bytes()).await.unwrap();
    let polls = join_all((0..3).map(|_| server.thread(&id, "order=desc&after_seq=2&wait=60s")));
    let appending = async {
        let is_settled = async || {
            server.metric("followers").await == 3.0
                && (65e3..2e5).contains(&server.metric(BUFFERED).await)
        };
        eventually("all wait, and hold little", is_settled).await;
        server.append(&id, user("=".repeat(300_000))).await.ok();
    };
    for poll in tokio::join!(polls, appending).0 {
        assert_eq!(poll.ok()["turns"][0]["seq"], 3);
    }
}

#[tokio::test]
async fn an_upload_counts_and_waits_for_room() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica_with(&["--max-buffered-bytes", "20MB"]);
    let path = format!("/v1/sessions/{}/artifacts", server.start(json!({})).await);
    let mut slow = server.connect().await.unwrap();
    let head =
        format!("PUT {path}/a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99000000\r\n\r\n");
    slow.write_all((head + &"a".repeat(300_000)).as_bytes()).await.unwrap();
    let holds = async |bytes: u32| server.metric(BUFFERED).await == f64::from(bytes);
    eventually("two parts count", async || holds(16 << 20).await).await;
    let second = server.request(Method::PUT, &format!("{path}/b")).body(vec![0; 9 << 20]);
    let mut second = std::pin::pin!(Reply::of(second));
    assert!(
        tokio::time::timeout(std::time::Duration::from_millis(500), &mut second).await.is_err()
    );
    drop(slow);
    assert_eq!(second.await.ok()["size"], 9 << 20);
    eventually("all is given back", async || holds(0).await).await;
}
