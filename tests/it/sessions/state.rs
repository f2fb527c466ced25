//! Values, versions and compare-and-set.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Backend, Reply, Rig, encoded, eventually, on_every_store};

on_every_store!(
    racing_increments_from_two_replicas_lose_no_update,
    versions_guard_writes_and_never_come_back,
    a_computed_write_is_repeated_with_its_first_value_or_not_at_all,
    any_json_value_comes_back_under_any_key,
    state_has_limits_and_a_refusal_changes_nothing,
);

async fn racing_increments_from_two_replicas_lose_no_update(rig: Rig) {
    let replicas = [rig.replica(), rig.replica()];
    let id = replicas[0].start(json!({})).await;
    replicas[0].set(&id, "n", json!(0)).await.ok();
    let increment = async |writer: usize| {
        let (server, mut done, mut conflicts) = (&replicas[writer % 2], 0, 0);
        while done < 25 {
            let read = server.session(&id, "/state/n").await.ok();
            let next = json!({"value": read["value"].as_u64().unwrap() + 1, "expected_version": read["version"]});
            match server.send(Method::PUT, &id, "/state/n", next).await {
                reply if reply.status == 200 => done += 1,
                reply => conflicts += usize::from(reply.error(409, "conflict").is_object()),
            }
        }
        conflicts
    };
    let conflicts: usize = join_all((0..8).map(increment)).await.into_iter().sum();
    assert_eq!(
        replicas[1].session(&id, "/state/n").await.ok(),
        json!({"value": 200, "version": 201})
    );
    assert!(conflicts > 0, "the writers never raced");
}

async fn versions_guard_writes_and_never_come_back(rig: Rig) {
    let server = rig.replica();
    let id = server.start(json!({})).await;
    let put = async |expected: u64, key: Option<&str>| {
        server
            .send(
                Method::PUT,
                &id,
                "/state/k",
                json!({"value": "v", "expected_version": expected, "idempotency_key": key}),
            )
            .await
    };
    put(1, None).await.error(409, "conflict");
    assert_eq!(put(0, Some("first")).await.ok(), json!({"value": "v", "version": 1}));
    assert!(
        put(0, None).await.error(409, "conflict")["message"].to_string().contains("which is 1")
    );
    for (header, tag, status) in
        [("If-None-Match", "*", 409), ("If-Match", "\"7\"", 409), ("If-Match", "*", 400)]
    {
        let request = server.in_session(Method::PUT, &id, "/state/k").header(header, tag);
        assert_eq!(Reply::of(request.body(r#"{"value":0}"#)).await.status, status);
    }
    assert_eq!(put(1, None).await.ok()["version"], 2);
    assert_eq!(put(0, Some("first")).await.ok()["version"], 1);
    assert_eq!(put(2, Some("first")).await.error(409, "conflict")["field"], "idempotency_key");

    server
        .send(Method::DELETE, &id, "/state/k?expected_version=1", "")
        .await
        .error(409, "conflict");
    for _ in 0..2 {
        server.send(Method::DELETE, &id, "/state/k?idempotency_key=d", "").await.ok();
    }
    server.send(Method::DELETE, &id, "/state/k", "").await.error(404, "not_found");
    assert_eq!(put(0, None).await.ok()["version"], 3);
}

async fn a_computed_write_is_repeated_with_its_first_value_or_not_at_all(rig: Rig) {
    let server = rig.replica();
    let id = server.start(json!({})).await;
    let put = async |key: &str, value: Value, expected: u64| {
        let body = json!({"value": value, "expected_version": expected, "computed": true, "idempotency_key": key});
        server.send(Method::PUT, &id, "/state/n", body).await
    };
    for (key, value) in [("a", 1), ("b", 2)] {
        put(key, json!(value), value - 1).await.ok();
    }
    server.set(&id, "n", json!(7)).await.ok();
    for (key, value) in [("a", 1), ("b", 2)] {
        assert_eq!(put(key, json!(8), 3).await.ok(), json!({"value": value, "version": value}));
    }
    assert_eq!(
        server.session(&id, "/state").await.ok()["items"],
        json!([{"key": "n", "version": 3}])
    );

    let mut random = fastrand::Rng::with_seed(1);
    let large: String = std::iter::repeat_with(|| random.alphanumeric()).take(1_000_000).collect();
    for version in 3..10 {
        put(&version.to_string(), json!(large), version).await.ok();
    }
    assert_eq!(put("9", json!(0), 10).await.ok(), json!({"value": large, "version": 10}));
    assert_eq!(put("a", json!(0), 10).await.error(409, "conflict")["field"], "idempotency_key");
    assert_eq!(server.session(&id, "/state/n").await.ok()["version"], 10);
}

async fn any_json_value_comes_back_under_any_key(rig: Rig) {
    let server = rig.replica();
    let id = server.start(json!({})).await;
    let keys = ["a/b", "a%2Fb", "会话 1", "live", "{}x", "a:x", "a?b#c", "../x"];
    let values = [
        "null",
        r#""""#,
        "0",
        "false",
        "[]",
        r#""{\"a\":1}""#,
        r#"{"z":1e999,"a":{}}"#,
        "123456789012345678901234567890",
    ];
    for (key, value) in keys.iter().zip(values) {
        server
            .send(
                Method::PUT,
                &id,
                &format!("/state/{}", encoded(key)),
                format!(r#"{{"value":{value}}}"#),
            )
            .await;
    }
    for (key, value) in keys.iter().zip(values) {
        let reply = server.session(&id, &format!("/state/{}", encoded(key))).await;
        assert_eq!(reply.text.trim(), format!(r#"{{"value":{value},"version":1}}"#));
    }
    assert_eq!(server.session(&id, "/state/a/b").await.ok()["version"], 1);
    server.send(Method::PUT, &id, "/state/k", "{}").await.invalid("value");

    for value in [json!(5), json!("5"), json!(""), Value::Null, json!([1]), json!({"a": 1})] {
        server.tool("set_state", json!({"session_id": id, "key": "k", "value": value})).await;
        assert_eq!(
            server.tool("get_state", json!({"session_id": id, "key": "k"})).await["value"],
            value
        );
    }
    let large = json!({"words": "word ".repeat(50_000)});
    server.brief("set_state", json!({"session_id": id, "key": "k", "value": large})).await;
    assert!(
        server
            .brief("get_state", json!({"session_id": id, "key": "k"}))
            .await
            .to_string()
            .contains("whole")
    );
    assert_eq!(
        server.tool("get_state", json!({"session_id": id, "key": "k", "whole": "true"})).await["value"],
        large
    );
}

async fn state_has_limits_and_a_refusal_changes_nothing(rig: Rig) {
    let server = rig.replica();
    let id = server.start(json!({})).await;
    assert_eq!(
        server.set(&id, "k", json!("x".repeat(1 << 20))).await.error(413, "too_large")["field"],
        "value"
    );
    let mut random = fastrand::Rng::with_seed(1);
    let value: String = (0..1_000_000).map(|_| random.alphanumeric()).collect();
    let mut stored = 0;
    while server.set(&id, &stored.to_string(), json!(value)).await.status == 200 {
        stored += 1;
        assert!(stored < 30);
    }
    server.set(&id, "more", json!(value)).await.error(413, "too_large");
    server.session(&id, "/state/more").await.error(404, "not_found");
    server.set(&id, "0", json!(value)).await.ok();
    server.send(Method::DELETE, &id, "/state/1", "").await.ok();
    server.set(&id, "more", json!(value)).await.ok();
}

#[tokio::test]
async fn an_outage_is_an_error_and_never_an_empty_value() {
    let mut rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let id = server.start(json!({})).await;
    let Rig::Redis(redis) = &mut rig else { unreachable!() };
    redis.stop();
    eventually("it is not ready", async || server.get("/readyz").await.status == 503).await;
    for reply in [
        server.session(&id, "/state/k").await,
        server.set(&id, "k", json!(1)).await,
        server.session(&id, "").await,
    ] {
        reply.error(503, "unavailable");
    }
}
