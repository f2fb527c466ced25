//! The sliding time to live, and what is left after it.

use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    Reply, Rig, Workshop, eventually, numbered, on_all_objects, on_every_store, racing, user,
};

on_every_store!(
    use_renews_and_looking_does_not,
    an_expired_thread_is_gone_and_its_key_is_free,
    nothing_remains_of_expired_threads,
    a_thread_in_use_outlives_its_first_deadline,
);
on_all_objects!(nothing_remains_of_items_sessions_and_memories_whose_writers_hung_up);

async fn use_renews_and_looking_does_not(rig: Rig) {
    let server = rig.replica();
    let id = server.create(json!({"key": "k", "turns": [user("x")]})).await;
    let times = async || {
        let thread = server.thread(&id, "peek=true").await.ok();
        ["last_activity", "expires_at"].map(|field| thread[field].to_string())
    };
    let before = times().await;
    // Times are in milliseconds, so a renewal now would show.
    tokio::time::sleep(Duration::from_millis(3)).await;
    server.list("").await.ok();
    server.history(&id, "peek=true").await.ok();
    server.act(&id, "fork", "").await.ok();
    assert_eq!(times().await, before);

    for action in 0..4 {
        let before = times().await;
        tokio::time::sleep(Duration::from_millis(3)).await;
        let reply = match action {
            0 => server.thread(&id, "").await,
            1 => server.history(&id, "").await,
            2 => server.append(&id, user("y")).await,
            _ => server.post("/v1/threads", json!({"key": "k"})).await,
        };
        reply.ok();
        let after = times().await;
        assert!(after[0] > before[0] && after[1] > before[1], "action {action}");
    }
}

async fn an_expired_thread_is_gone_and_its_key_is_free(rig: Rig) {
    let server = rig.replica();
    let id = server.create(json!({"key": "k", "ttl": "300ms", "turns": [user("x")]})).await;
    eventually("it expires", async || server.thread(&id, "peek").await.status == 404).await;
    server.append(&id, user("late")).await.error(404, "not_found");
    assert_eq!(server.list("").await.ok()["items"], json!([]));

    let next = server.post("/v1/threads", json!({"key": "k", "ttl": "1h"})).await.ok();
    assert!(next["created"] == true && next["thread_id"] != id && next["last_seq"] == 0);
    // Pruning the old thread must not take the key from the new one.
    eventually("the old thread is pruned", async || rig.key_count() == 3).await;
    assert_eq!(server.create(json!({"key": "k"})).await, next["thread_id"]);
}

async fn nothing_remains_of_expired_threads(rig: Rig) {
    let server = rig.replica();
    let with_file = json!({"role": "user", "content": "x", "files": ["a"]});
    // The long time to live keeps a slow machine from expiring a thread between two steps.
    let id = server
        .create(json!({"key": "k", "user_id": "u", "max_turns": 9, "turns": numbered(1..=20)}))
        .await;
    server.append(&id, json!({"turns": [with_file], "idempotency_key": "a"})).await.ok();
    server.act(&id, "compact", json!({"summary": "s", "through_seq": 15})).await.ok();
    server.patch(&id, json!({"ttl": "2s", "title": "t"})).await.ok();
    for (n, action) in ["fork", "turns"].into_iter().cycle().take(40).enumerate() {
        // These clients hang up at various points of their request.
        let body = if action == "fork" { json!({}) } else { with_file.clone() };
        let request =
            server.request(Method::POST, &format!("/v1/threads/{id}/{action}")).json(&body);
        let _ = request.timeout(Duration::from_micros(n as u64 * 250)).send().await;
    }
    server.act(&id, "fork", "").await;
    racing(2, async |_| {
        let deleted = server.create(json!({"ttl": "2s", "idempotency_key": "b"})).await;
        server.delete(&deleted, "idempotency_key=c").await.ok();
        assert!(rig.key_count() > 0);
    })
    .await;
    drop(server);

    let _another = rig.replica();
    eventually("no key remains", async || rig.key_count() == 0).await;
}

async fn nothing_remains_of_items_sessions_and_memories_whose_writers_hung_up(shop: Workshop) {
    let server = shop.replica_with(&["--session-history", "1s"]);
    // Once to the end, and then by clients that hang up at various points of their request.
    let write = async |method: Method, path: String, body: Value| {
        let request = || {
            let request = server.request(method.clone(), &path);
            if body.is_null() { request } else { request.json(&body) }
        };
        Reply::of(request()).await.ok();
        for micros in [250, 500, 1_000, 2_000, 4_000, 8_000] {
            let _ = request().timeout(Duration::from_micros(micros)).send().await;
        }
    };

    let id = server.create(json!({"project_id": "p", "user_id": "u", "ttl": "1h"})).await;
    let item = json!({"role": "user", "content": "x", "id": "own"});
    for (method, rest, body) in [
        (Method::POST, "/items", json!({"items": [item]})),
        (Method::DELETE, "/items/own", Value::Null),
        (Method::POST, "", json!({"metadata": {"a": "b"}})),
    ] {
        write(method, format!("/v1/conversations/{id}{rest}"), body).await;
    }
    write(Method::PATCH, format!("/v1/threads/{id}"), json!({"ttl": "2s"})).await;

    let about = json!({"ttl": "2s", "project_id": "p", "user_id": "u"});
    write(Method::POST, "/v1/threads".into(), about.clone()).await;
    write(Method::POST, "/v1/sessions".into(), about.clone()).await;
    for (method, rest, body) in [
        (Method::PUT, "/state/k", json!({"value": 2})),
        (Method::DELETE, "/state/k", Value::Null),
        (Method::PUT, "/artifacts/a", json!("y")),
        (Method::DELETE, "/artifacts/a", Value::Null),
        (Method::PUT, "/summary", json!({"topics": ["t"]})),
        (Method::POST, "/tool-calls", json!({"tool_name": "t"})),
        (Method::POST, "/delegations", json!({"child_session_id": "c"})),
        (Method::POST, "/close", json!({})),
    ] {
        // A session for each, so that none has to last long.
        racing(2, async |_| {
            let id = server.start(about.clone()).await;
            server.set(&id, "k", json!(1)).await.ok();
            server.upload(&id, "a", "x").await.ok();
            write(method.clone(), format!("/v1/sessions/{id}{rest}"), body.clone()).await;
        })
        .await;
    }

    racing(2, async |_| {
        let deleted = server.remember("deleted", about.clone()).await;
        write(Method::DELETE, format!("/v1/memories/{deleted}?idempotency_key=d"), Value::Null)
            .await;
        let mut memory = about.clone();
        (memory["content"], memory["idempotency_key"]) = (json!("expired"), json!("k"));
        write(Method::POST, "/v1/memories".into(), memory).await;
        assert!(shop.rig.key_count() > 0);
    })
    .await;

    eventually("no object remains", async || shop.contents().is_empty()).await;
    eventually("no key remains", async || shop.rig.key_count() == 0).await;
}

async fn a_thread_in_use_outlives_its_first_deadline(rig: Rig) {
    let server = rig.replica();
    racing(3, async |renewed| {
        let id = server.create(json!({"ttl": "3s", "turns": [user("x")]})).await;
        // By then the job that was queued for the first deadline has run.
        let until = Instant::now() + Duration::from_secs(7);
        eventually("twice its time to live has passed", async || {
            renewed.by(async { server.history(&id, "").await.ok() }).await;
            Instant::now() > until
        })
        .await;
        assert_eq!(server.list("").await.ok()["items"][0]["thread_id"], id);
    })
    .await;
    eventually("no key remains", async || rig.key_count() == 0).await;
}
