//! A write applies once.

use reqwest::Method;
use serde_json::json;
use threadkeep::threads::{AddTurn, CreateThread};
use threadkeep::{Caller, Threadkeep};

use crate::support::{
    Client, Fault, ManualClock, Proxy, Reply, Rig, each, numbered, on_every_store, user,
};

on_every_store!(
    retried_append_on_another_replica_applies_once,
    an_append_whose_reply_never_reached_the_client_is_replayed_elsewhere,
    every_other_write_replays_too,
    a_key_is_remembered_for_a_thousand_writes_or_fifteen_minutes,
);

async fn retried_append_on_another_replica_applies_once(rig: Rig) {
    let (a, b) = (rig.replica(), rig.replica());
    let id = a.create(json!({})).await;
    let body = json!({"turns": [user("é")], "expected_seq": 0, "idempotency_key": "k"});
    let mut first = a.append(&id, &body).await.ok();
    a.append(&id, user("yes")).await.ok();
    a.append(&id, user("yes")).await.ok();

    // Another client library may order, space and escape the same request differently.
    let same = r#"{"expected_seq": 0, "content": "\u00e9", "role": "user", "history": {}}"#;
    let request = b.request(Method::POST, &format!("/v1/threads/{id}/turns"));
    let mut again = Reply::of(request.header("Idempotency-Key", "k").body(same)).await.ok();
    let history = again.as_object_mut().unwrap().remove("history").unwrap();
    first["replayed"] = true.into();
    assert_eq!((again, &history["last_seq"]), (first, &json!(3)));

    let other = json!({"turns": [user("e")], "expected_seq": 0, "idempotency_key": "k"});
    assert_eq!(b.append(&id, other).await.error(409, "conflict")["field"], "idempotency_key");
    assert_eq!(each(&b.turns(&id).await, "content"), json!(["é", "yes", "yes"]));
    let elsewhere = a.create(json!({})).await;
    assert_eq!(b.append(&elsewhere, &body).await.ok()["replayed"], false);
}

async fn an_append_whose_reply_never_reached_the_client_is_replayed_elsewhere(rig: Rig) {
    let (a, b) = (rig.replica(), rig.replica());
    let id = a.create(json!({})).await;
    let proxy = Proxy::start(a.base.rsplit(':').next().unwrap().parse().unwrap());
    proxy.inject(Fault::DropReply, "unheard", 1);
    let body = json!({"turns": [user("unheard")], "idempotency_key": "k"});
    let through_proxy = Client::new(&format!("http://127.0.0.1:{}", proxy.port));
    let request = through_proxy.request(Method::POST, &format!("/v1/threads/{id}/turns"));
    assert!(Reply::try_of(request.json(&body)).await.is_err());
    b.append(&id, user("later")).await.ok();

    let again = b.append(&id, &body).await.ok();
    assert_eq!(json!([again["replayed"], again["last_seq"]]), json!([true, 1]));
    assert_eq!(each(&b.turns(&id).await, "content"), json!(["unheard", "later"]));
}

async fn every_other_write_replays_too(rig: Rig) {
    let server = rig.replica();
    let create = json!({"turns": numbered(1..=5), "idempotency_key": "create"});
    let id = server.create(create.clone()).await;
    let again = server.post("/v1/threads", &create).await.ok();
    assert_eq!(
        json!([again["thread_id"], again["created"], again["last_seq"]]),
        json!([id, true, 5])
    );
    server.post("/v1/threads", json!({"idempotency_key": "create"})).await.error(409, "conflict");
    let keyed = json!({"key": "k", "idempotency_key": "keyed"});
    server.create(keyed.clone()).await;
    assert_eq!(server.post("/v1/threads", keyed).await.ok()["created"], true);

    let patch = json!({"title": "first", "idempotency_key": "patch"});
    let compact = json!({"summary": "s", "through_seq": 2, "idempotency_key": "compact"});
    server.patch(&id, patch.clone()).await.ok();
    server.act(&id, "compact", &compact).await.ok();
    server.patch(&id, json!({"title": "second"})).await.ok();
    let latest = server.act(&id, "compact", json!({"summary": "t", "through_seq": 4})).await.ok();
    assert_eq!(server.patch(&id, patch).await.ok(), latest);
    assert_eq!(server.act(&id, "compact", &compact).await.ok(), latest);
    server
        .patch(&id, json!({"title": null, "idempotency_key": "patch"}))
        .await
        .error(409, "conflict");

    let large = |old: &str, new: &str| json!({"metadata": {old: null, new: "x".repeat(600_000)}, "idempotency_key": new});
    for patch in [large("none", "a"), large("a", "b"), large("none", "a")] {
        server.patch(&id, patch).await.ok();
    }
    server.patch(&id, large("none", "c")).await.error(413, "too_large");
    server.delete(&id, "idempotency_key=patch").await.error(409, "conflict");
    server.delete(&id, "user_id=").await.invalid("user_id");

    let fork = server.act(&id, "fork", json!({"idempotency_key": "fork"})).await.ok();
    for _ in 0..2 {
        server.delete(&id, "idempotency_key=delete").await.ok();
    }
    server.delete(&id, "idempotency_key=another").await.error(404, "not_found");
    assert_eq!(server.act(&id, "fork", json!({"idempotency_key": "fork"})).await.ok(), fork);
    assert_eq!(server.list("").await.ok()["items"].as_array().unwrap().len(), 2);
}

async fn a_key_is_remembered_for_a_thousand_writes_or_fifteen_minutes(rig: Rig) {
    let (clock, caller) = (ManualClock::new(), Caller::local());
    let keep = Threadkeep::open(rig.config().clock(clock.clone())).await.unwrap();
    let create = async || {
        let mut request = CreateThread::default();
        request.idempotency_key = Some("create".into());
        keep.create_thread(&caller, request).await.unwrap().thread.thread_id
    };
    let id = create().await;
    let replayed = async |key: usize| {
        let mut request = AddTurn::text(id, "user", "x");
        request.idempotency_key = Some(key.to_string());
        keep.add_turn(&caller, request).await.unwrap().replayed
    };
    assert!(!replayed(0).await);
    // So few at once that none waits long enough to be sent again.
    for keys in Vec::from_iter(1..1000).chunks(20) {
        let writes = futures_util::future::join_all(keys.iter().copied().map(&replayed)).await;
        assert!(!writes.contains(&true));
    }
    assert!(replayed(0).await);
    assert!(!replayed(1000).await);
    assert!(replayed(0).await, "the server itself may still be repeating it");
    clock.advance(11);
    assert!(!replayed(0).await);

    clock.advance(888);
    assert!(replayed(1000).await && create().await == id);
    clock.advance(2);
    assert!(!replayed(1000).await && create().await != id);
}
