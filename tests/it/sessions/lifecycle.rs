//! Starting, using, ending and reopening.

use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Backend, Client, Rig, each, eventually, on_every_store, racing};

on_every_store!(
    another_replica_picks_a_session_up_and_closes_it,
    an_unused_session_expires_and_says_so,
    a_session_in_use_outlives_its_first_deadline,
    a_key_finds_a_live_session_and_reopens_an_ended_one,
    sessions_are_listed_by_each_filter,
    nothing_remains_after_the_history,
    someone_elses_session_answers_like_an_unknown_one,
);

async fn another_replica_picks_a_session_up_and_closes_it(rig: Rig) {
    let (mut a, b) = (rig.replica(), rig.replica());
    let parent = a.start(json!({})).await;
    let given = json!({
        "project_id": "p", "model": "m", "agent_type": "coder", "parent_session_id": parent,
        "prompt_summary": "Fix it", "key": "k", "ttl": "90m", "metadata": {"z": []}, "user_id": "u",
    });
    let id = a.start(given.clone()).await;
    assert!(
        id.len() == 12 && id.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f')),
        "{id}"
    );
    a.set(&id, "step", json!(1)).await.ok();
    let thread = a.create(json!({"session_id": id})).await;
    a.kill();

    let session = b.session(&id, "").await.ok();
    for (field, value) in given.as_object().unwrap() {
        assert_eq!(&session[field], value, "{field}");
    }
    assert_eq!([&session["status"], &session["ended_at"]], [&json!("active"), &Value::Null]);
    assert_eq!(b.session(&id, "/state/step").await.ok(), json!({"value": 1, "version": 1}));

    let closed = b
        .send(Method::POST, &id, "/close", json!({"status": "failed", "result_summary": "No."}))
        .await
        .ok();
    assert!(
        closed["status"] == "failed"
            && closed["result_summary"] == "No."
            && closed["ended_at"].is_string()
    );
    assert_eq!([b.session(&id, "").await.ok(), b.close(&id).await], [closed.clone(), closed]);
    b.send(Method::POST, &id, "/close", json!({"status": "completed"}))
        .await
        .error(409, "conflict");
    b.send(Method::POST, &parent, "/close", json!({"status": "evicted"})).await.invalid("status");
    for reply in [b.session(&id, "/state/step").await, b.set(&id, "step", json!(2)).await] {
        assert!(reply.error(404, "not_found")["message"].to_string().contains("closed as failed"));
    }
    // Links are weak: nothing cascades.
    assert_eq!(b.status(&parent).await, "active");
    assert_eq!(
        each(&b.list(&format!("session_id={id}")).await.ok()["items"], "thread_id"),
        json!([thread])
    );
}

async fn an_unused_session_expires_and_says_so(rig: Rig) {
    let server = rig.replica_with(&["--session-ttl", "300ms"]);
    let started = server.post("/v1/sessions", "").await.ok();
    let id = started["session_id"].as_str().unwrap();
    eventually("it expires", async || server.status(id).await == "expired").await;
    assert_eq!(server.session(id, "").await.ok()["ended_at"], started["expires_at"]);
    let error = server.set(id, "k", json!(1)).await.error(404, "not_found");
    assert!(error["message"].to_string().contains("has expired, and its state"));
    assert_eq!(listed(&server, "status=active").await, json!([]));
    eventually("it is listed as expired", async || {
        listed(&server, "status=expired").await == json!([id])
    })
    .await;
    let closed =
        server.send(Method::POST, id, "/close", json!({"result_summary": "Late."})).await.ok();
    assert_eq!([&closed["status"], &closed["result_summary"]], ["expired", "Late."]);
}

async fn a_session_in_use_outlives_its_first_deadline(rig: Rig) {
    let server = rig.replica();
    let id = racing(3, async |renewed| {
        let id = server.start(json!({"ttl": "3s"})).await;
        server.set(&id, "k", json!(1)).await.ok();
        let until = Instant::now() + Duration::from_secs(7);
        eventually("twice its time to live has passed", async || {
            renewed.by(async { server.session(&id, "/state/k").await.ok() }).await;
            Instant::now() > until
        })
        .await;
        id
    })
    .await;
    eventually("it expires", async || server.status(&id).await == "expired").await;
}

async fn a_key_finds_a_live_session_and_reopens_an_ended_one(rig: Rig) {
    let server = rig.replica();
    let start = async |body: Value| {
        let session = server.post("/v1/sessions", body).await.ok();
        json!([
            session["session_id"],
            session["created"],
            session["reopened"],
            session["status"],
            session["model"]
        ])
    };
    let first = json!({"key": "k", "model": "first", "idempotency_key": "once"});
    let id = server.start(first.clone()).await;
    assert_eq!(start(first).await, json!([id, true, false, "active", "first"]));
    assert_eq!(
        start(json!({"key": "k", "model": "second"})).await,
        json!([id, false, false, "active", "first"])
    );
    assert_ne!(server.start(json!({"key": "k", "user_id": "u"})).await, id);
    server.set(&id, "k", json!(1)).await.ok();
    server.send(Method::POST, &id, "/tool-calls", json!({"tool_name": "t"})).await.ok();
    server.send(Method::POST, &id, "/close", json!({"result_summary": "Done."})).await.ok();

    assert_eq!(
        start(json!({"key": "k", "ttl": "300ms"})).await,
        json!([id, false, true, "active", "first"])
    );
    eventually("it expires", async || server.status(&id).await == "expired").await;
    assert_eq!(
        start(json!({"key": "k", "ttl": "1h"})).await,
        json!([id, false, true, "active", "first"])
    );
    let session = server.session(&id, "").await.ok();
    assert_eq!(
        json!([session["tool_calls_count"], session["ended_at"], session["result_summary"]]),
        json!([1, null, null])
    );
    assert_eq!(server.session(&id, "/state/k").await.error(404, "not_found")["field"], "key");
    assert_eq!(listed(&server, "status=completed").await, json!([]));

    let unnamed = json!({"idempotency_key": "twice"});
    assert_eq!(start(unnamed.clone()).await, start(unnamed).await);
    server
        .post("/v1/sessions", json!({"model": "m", "idempotency_key": "twice"}))
        .await
        .error(409, "conflict");
}

/// The ids on all pages of a listing.
pub async fn listed(server: &Client, query: &str) -> Value {
    let (mut ids, mut cursor) = (Vec::new(), String::new());
    loop {
        let query = server.widened(query);
        let page = server.get(&format!("/v1/sessions?{query}&limit=7&cursor={cursor}")).await.ok();
        ids.extend(each(&page["items"], "session_id").as_array().unwrap().clone());
        match page["next_cursor"].as_str() {
            Some(next) => cursor = next.into(),
            None => return ids.into(),
        }
    }
}

async fn sessions_are_listed_by_each_filter(rig: Rig) {
    let server = rig.replica();
    server.create(json!({"project_id": "0", "user_id": "0"})).await;
    let mut ids: Vec<String> = Vec::new();
    for n in 0..60 {
        let parent = ids.first().filter(|_| n % 7 == 0);
        let body = json!({"project_id": (n % 2).to_string(), "agent_type": (n % 3).to_string(), "user_id": (n % 5).to_string(), "parent_session_id": parent});
        ids.push(server.start(body).await);
        if n % 4 == 0 {
            server.close(&ids[n]).await;
        }
    }
    let every = |step: usize, from: usize| {
        ids.iter().step_by(step).skip(from).rev().cloned().collect::<Value>()
    };
    assert_eq!(listed(&server, "").await, every(1, 0));
    assert_eq!(listed(&server, "project_id=0&agent_type=0").await, every(6, 0));
    assert_eq!(listed(&server, "user_id=0").await, every(5, 0));
    assert_eq!(listed(&server, "status=completed&agent_type=0").await, every(12, 0));
    assert_eq!(listed(&server, &format!("parent_session_id={}", ids[0])).await, every(7, 1));
    assert_eq!(listed(&server, "status=active").await.as_array().unwrap().len(), 45);
    server.get("/v1/sessions?status=asleep").await.invalid("status");
}

async fn nothing_remains_after_the_history(rig: Rig) {
    let server = rig.replica_with(&[
        "--session-ttl",
        "3s",
        "--session-history",
        "1s",
        "--max-sessions",
        "2",
    ]);
    racing(3, async |_| {
        for n in 0..4 {
            let id = server
                .start(json!({"key": n.to_string(), "project_id": "p", "user_id": "u"}))
                .await;
            server.set(&id, "k", json!(1)).await.ok();
            server.send(Method::PUT, &id, "/summary", json!({"topics": ["t"]})).await.ok();
            server.send(Method::POST, &id, "/tool-calls", json!({"tool_name": "t"})).await.ok();
            if n == 0 {
                server.close(&id).await;
            }
        }
        assert!(rig.key_count() > 6);
    })
    .await;
    drop(server);
    // With no replica running, the records expire before any job has seen their sessions end.
    if let Rig::Redis(redis) = &rig {
        eventually("only the index and the queue are left", async || redis.keys().len() == 2).await;
    }
    let _another = rig.replica();
    eventually("no key remains", async || rig.key_count() == 0).await;
}

async fn someone_elses_session_answers_like_an_unknown_one(rig: Rig) {
    let folder = tempfile::tempdir().unwrap();
    let server =
        rig.replica_with(&["--objects-url", &format!("file://{}", folder.path().display())]);
    let id = server.start(json!({"user_id": "u1", "project_id": "p"})).await;
    server.set(&id, "k", json!(1)).await.ok();
    server.upload(&id, "a", "x").await.ok();
    let document = server.get("/openapi.json").await.ok();
    let mut tried = 0;
    for (path, methods) in document["paths"].as_object().unwrap() {
        let Some(rest) = path.strip_prefix("/v1/sessions/{id}") else { continue };
        for (method, operation) in methods.as_object().unwrap() {
            let body = match operation["operationId"].as_str().unwrap() {
                "set_state" => r#"{"value":2}"#,
                "summarize_session" => r#"{"topics":["t"]}"#,
                "log_tool_call" => r#"{"tool_name":"t"}"#,
                "log_delegation" => r#"{"child_session_id":"c"}"#,
                _ => "",
            };
            let rest = rest.replace("{key}", "k").replace("{name}", "a") + "?user_id=u10";
            let send = async |id| {
                server.send(method.to_uppercase().parse().unwrap(), id, &rest, body).await
            };
            let unknown = send("0123456789ab").await.error(404, "not_found");
            assert_eq!(send(&id).await.error(404, "not_found"), unknown, "{method} {path}");
            tried += 1;
        }
    }
    assert!(tried >= 14);
    assert_eq!(listed(&server, "user_id=u10").await, json!([]));
    assert_eq!(server.session(&id, "/state/k?user_id=u1").await.ok()["value"], 1);
}

#[tokio::test]
async fn a_session_that_lost_a_key_is_damaged_and_never_empty() {
    let rig = Rig::new(Backend::Redis);
    let (Rig::Redis(redis), server) = (&rig, rig.replica()) else { unreachable!() };
    for (lost, rest) in [(":live", "/state/k"), (":events", "/events"), ("", "/state/k")] {
        let id = server.start(json!({"user_id": "u"})).await;
        server.set(&id, "k", json!(1)).await.ok();
        server.send(Method::POST, &id, "/tool-calls", json!({"tool_name": "t"})).await.ok();
        let key =
            redis.keys().into_iter().find(|key| key.ends_with(&format!("{id}{lost}"))).unwrap();
        redis.run::<()>(&["DEL", &key]);
        server.session(&id, rest).await.error(500, "damaged");
        server.session(&id, &format!("{rest}?user_id=stranger")).await.error(404, "not_found");
        let closed = server.send(Method::POST, &id, "/close", "").await;
        assert_eq!(closed.status, if lost.is_empty() { 404 } else { 200 });
        assert!(!redis.keys().concat().contains(&format!("{id}:live")));
    }
}
