//! Metrics.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{Client, Records, Reply, Workshop, eventually, user};

pub async fn misbehave(server: &Client, word: &str) {
    server.get(&format!("/{word}")).await;
    server.thread(word, word).await;
    server.post("/v1/threads", json!({word: word})).await;
    server.post("/v1/threads", format!("{{{word}")).await;
    server.rpc(word, "{}").await;
    server.call(word, "{}").await;
    server.call("add_turn", json!({"continuation_id": word, "content": word})).await;
    server.rpc("resources/read", json!({"uri": word})).await;
    server.with(word).list("").await;
    Reply::of(server.request(word.parse().unwrap(), "/v1/threads")).await;
}

async fn sample(server: &Client, series: &str) -> f64 {
    let text = server.get("/metrics").await.text;
    let value = text.lines().find_map(|line| line.strip_prefix(&format!("threadkeep_{series} ")));
    value.unwrap_or_else(|| panic!("no {series} in {text}")).parse().unwrap()
}

#[tokio::test]
async fn metrics_count_what_happened_in_series_that_callers_cannot_multiply() {
    let shop = Workshop::redis_and_folder();
    let server = shop.replica();
    let records = Records::make(&server, None, "x").await;
    for _ in 0..3 {
        server.append(&records.thread, user("x")).await.ok();
    }
    server
        .tool(
            "add_turn",
            json!({"continuation_id": records.thread, "expected_seq": 0, "turns": [user("x")]}),
        )
        .await;
    for (series, value) in [
        (r#"requests_total{door="rest",operation="add_turn",code="ok"}"#, 3.0),
        (r#"requests_total{door="mcp",operation="add_turn",code="conflict"}"#, 1.0),
        (r#"request_duration_seconds_count{door="rest",operation="add_turn"}"#, 3.0),
        (r#"store_calls_total{script="append",outcome="ok"}"#, 4.0),
        ("store_up", 1.0),
    ] {
        assert_eq!(sample(&server, series).await, value, "{series}");
    }
    let writes = sample(&server, r#"object_calls_total{operation="write",outcome="ok"}"#).await;
    assert!(writes >= shop.contents().len() as f64);
    let series = async || -> BTreeSet<String> {
        let text = server.get("/metrics").await.text;
        let of_requests = text.lines().filter(|line| line.starts_with("threadkeep_request"));
        of_requests.map(|line| line.rsplit_once(' ').unwrap().0.into()).collect()
    };
    misbehave(&server, "one").await;
    let before = series().await;
    misbehave(&server, "another").await;
    assert_eq!(series().await, before);

    let documented = include_str!("../../../docs/telemetry.md");
    for line in server
        .get("/metrics")
        .await
        .text
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE threadkeep_"))
    {
        assert!(documented.contains(&format!("`{}`", line.split(' ').next().unwrap())), "{line}");
    }
}

#[tokio::test]
async fn jobs_that_nobody_runs_show_as_a_backlog_that_ages() {
    let shop = Workshop::redis_and_folder();
    let writer = shop.replica();
    let session = writer.start(json!({"ttl": "2s"})).await;
    writer.upload(&session, "a", "x").await.ok();
    drop(writer);
    let without_objects = shop.rig.replica();
    let age =
        async || sample(&without_objects, r#"jobs_oldest_age_seconds{queue="objects"}"#).await;
    eventually("a job has waited", async || age().await >= 1.0).await;
    assert!(sample(&without_objects, r#"jobs_due{queue="objects"}"#).await >= 1.0);
    let _worker = shop.replica();
    eventually("it has been run", async || age().await == 0.0).await;
}
