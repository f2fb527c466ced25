//! Bounds on one request, on requests in flight and on slow clients.

use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::{admitted, rest_of};
use crate::support::{Backend, Rig, eventually, noise, numbered, user};

#[tokio::test]
async fn sizes_are_settings_on_both_doors() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica_with(&[
        "--max-turn-bytes",
        "2kB",
        "--max-body-bytes",
        "10kB",
        "--max-batch-turns",
        "3",
        "--max-depth",
        "4",
    ]);
    let id = server.create(json!({})).await;
    let nested = |levels| (1..levels).fold(json!(1), |inner, _| json!([inner]));
    for (turns, refusal) in [
        (json!([user("x".repeat(1_900))]), None),
        (json!([user("x".repeat(2_100))]), Some("too_large")),
        (json!(numbered(1..=3)), None),
        (json!(numbered(1..=4)), Some("too_large")),
        (json!([{"role": "user", "content": "x", "more": nested(4)}]), None),
        (json!([{"role": "user", "content": "x", "more": nested(5)}]), Some("invalid")),
    ] {
        let by_tool = server.tool("add_turn", json!({"continuation_id": id, "turns": turns})).await;
        for reply in [server.append(&id, json!({"turns": turns})).await.json(), by_tool] {
            assert_eq!(reply["error"]["code"].as_str(), refusal, "{reply}");
        }
    }
    let large = json!({"metadata": {"a": "x".repeat(10_000)}});
    server.post("/v1/threads", &large).await.error(413, "too_large");
    server.call("create_thread", &large).await.error(413, "too_large");
    assert_eq!(server.thread(&id, "").await.ok()["last_seq"], 10);
}

#[tokio::test]
async fn requests_past_the_bound_are_shed_while_probes_answer() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica_with(&["--max-in-flight", "2"]);
    let (mut finishing, vanishing) =
        (admitted(&server, "/v1/threads", 2).await, admitted(&server, "/v1/threads", 2).await);
    for reply in [server.list("").await, server.call("create_thread", "{}").await] {
        reply.error(503, "unavailable");
        assert_eq!(reply.header("Retry-After"), "1");
    }
    server.get("/readyz").await.ok();
    let in_flight = async |count: u32| {
        server
            .get("/metrics")
            .await
            .text
            .contains(&format!("\nthreadkeep_requests_in_flight {count}\n"))
    };
    assert!(in_flight(2).await);

    drop(vanishing);
    finishing.write_all(b"{}").await.unwrap();
    assert!(rest_of(finishing).await.starts_with("HTTP/1.1 200"));
    eventually("both places are free", async || in_flight(0).await).await;
    assert_eq!(server.list("").await.ok()["items"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_client_that_stalls_is_dropped_at_any_stage() {
    let rig = Rig::new(Backend::Embedded);
    let (patient, server) = (rig.replica(), rig.replica_with(&["--client-timeout", "500ms"]));
    let session = patient.start(json!({})).await;
    patient.upload(&session, "large", noise(24 << 20)).await.ok();
    let sending = async |text: &str| {
        let mut stream = server.connect().await.unwrap();
        stream.write_all(text.as_bytes()).await.unwrap();
        stream
    };
    let artifact = |method, name| {
        format!("{method} /v1/sessions/{session}/artifacts/{name} HTTP/1.1\r\nHost: localhost\r\n")
    };
    let unread = sending(&(artifact("GET", "large") + "\r\n")).await;

    assert_eq!(rest_of(sending("").await).await, "");
    assert!(!rest_of(sending("GET /v1/threads HTTP/1.1\r\nHo").await).await.contains("200 OK"));
    assert!(
        rest_of(admitted(&server, "/v1/threads", 2).await).await.contains("did not arrive whole")
    );
    let upload = sending(&(artifact("PUT", "half") + "Content-Length: 9\r\n\r\nhalf")).await;
    assert!(rest_of(upload).await.starts_with("HTTP/1.1 400"));
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    assert!(rest_of(unread).await.chars().count() < 20 << 20);
    patient.session(&session, "/artifacts/half").await.error(404, "not_found");
}
