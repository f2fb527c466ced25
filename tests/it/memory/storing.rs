//! Storing, deduplicating and retrying.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{Backend, Fault, Proxy, RedisServer, Replica, Rig, each, on_every_store};

on_every_store!(equal_content_is_one_memory_for_one_owner_in_one_project, a_retry_applies_once);

async fn equal_content_is_one_memory_for_one_owner_in_one_project(rig: Rig) {
    let servers = [rig.replica(), rig.replica()];
    let store = |n: usize| {
        servers[n % 2].store(
            "Use one pool.",
            json!({"tags": [format!("t{n}"), " db ", ""], "user_id": "ada"}),
        )
    };
    let replies: Vec<_> =
        join_all((0..16).map(store)).await.iter().map(|reply| reply.ok()).collect();
    assert_eq!(replies.iter().filter(|reply| reply["deduplicated"] == false).count(), 1);
    assert!(replies.iter().all(|reply| reply["memory_id"] == replies[0]["memory_id"]));
    let (server, id) = (&servers[0], replies[0]["memory_id"].as_str().unwrap());
    let first = server.memory(id).await;
    assert_eq!(first["tags"].as_array().unwrap().len(), 17);
    assert_eq!(
        (&first["memory_type"], &first["shared"], &first["expires_at"]),
        (&json!("context"), &json!(false), &Value::Null)
    );

    let again = json!({"user_id": "ada", "memory_type": "decision", "shared": true, "ttl": "1h"});
    assert_eq!(server.remember(" Use one pool.\n", again).await, id);
    let mut expected = first;
    expected["shared"] = json!(true);
    assert_eq!(server.memory(id).await, expected);
    for other in
        [json!({"user_id": "bob"}), json!({}), json!({"user_id": "ada", "project_id": "q"})]
    {
        assert_eq!(server.store("Use one pool.", other).await.ok()["deduplicated"], false);
    }
    assert_eq!(
        server.store("use one pool.", json!({"user_id": "ada"})).await.ok()["deduplicated"],
        false
    );
}

async fn a_retry_applies_once(rig: Rig) {
    let (a, b, key) = (rig.replica(), rig.replica(), json!({"idempotency_key": "k"}));
    let first = a.store("Once.", key.clone()).await.ok();
    assert_eq!(b.store("Once.", key.clone()).await.ok(), first);
    b.store("Twice.", key.clone()).await.error(409, "conflict");
    let id = first["memory_id"].as_str().unwrap();
    for server in [&a, &b] {
        assert_eq!(server.forget(id, "idempotency_key=d").await.ok(), json!({"deleted": true}));
    }
    a.forget(id, "").await.error(404, "not_found");
    assert_eq!(b.store("Once.", key).await.ok(), first);
    assert_eq!(a.memories("").await, json!([]));
    assert_ne!(a.remember("Once.", json!({})).await, id);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lost_reply_from_redis_changes_no_answer() {
    let redis = RedisServer::start(&[]);
    let proxy = Proxy::start(redis.port);
    let server = Replica::start(&["--redis-url", &proxy.url()]);
    server.remember("Its script is loaded.", json!({})).await;
    proxy.inject(Fault::DropReply, "Lost on the way.", 1);
    assert_eq!(server.store("Lost on the way.", json!({})).await.ok()["deduplicated"], false);
    assert_eq!(proxy.pending(), 0);
    assert_eq!(server.memories("").await, json!(["Lost on the way.", "Its script is loaded."]));
}

#[tokio::test]
async fn the_origin_comes_from_arguments_then_the_object_then_the_session_then_the_caller() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let session = server
        .start(json!({"project_id": "shop", "model": "m", "origin": {"branch": "main"}}))
        .await;
    let more = json!({"project_id": " ", "session_id": session, "origin": {"branch": " fix ", "commit": ""}});
    assert_eq!(
        server.memory(&server.remember("a", more).await).await["origin"],
        json!({"org_id": "default", "project_id": "shop", "session_id": session, "model_id": "m", "branch": "fix"})
    );
    let elsewhere = server.remember("b", json!({"session_id": "the editor's own"})).await;
    assert_eq!(server.memory(&elsewhere).await["origin"]["session_id"], "the editor's own");
    let by_header =
        server.request(reqwest::Method::POST, "/v1/memories").header("X-Project-Id", "h");
    crate::support::Reply::of(by_header.json(&json!({"content": "c"}))).await.ok();

    server.store("d", json!({"origin": {"project_id": "q"}})).await.invalid("project_id");
    server.store("d", json!({"origin": {"org_id": "acme"}})).await.error(403, "forbidden");
    server.create(json!({"project_id": "t"})).await;
    let unnamed = json!({"project_id": null});
    for reply in [server.store("d", unnamed).await, server.get("/v1/memories").await] {
        reply.invalid("project_id");
        assert!(reply.text.contains("(t, h, p, shop)"), "{}", reply.text);
    }
    assert_eq!(
        each(&server.get("/v1/projects").await.ok()["items"], "project_id"),
        json!(["t", "h", "p", "shop"])
    );
}

#[tokio::test]
async fn bad_input_is_named_and_changes_nothing() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica_with(&["--memory-quota", "1"]);
    let tags =
        |from: usize| json!({"tags": (from..from + 60).map(|n| n.to_string()).collect::<Vec<_>>()});
    let id = server.remember("kept", tags(0)).await;
    let before = server.memory(&id).await;
    server.store("kept", tags(60)).await.error(413, "too_large");
    server.store(&"x".repeat(70_000), json!({})).await.error(413, "too_large");
    server.store("one too many", json!({})).await.error(507, "store_full");
    assert_eq!(server.remember("kept", json!({})).await, id);
    server.store(" \n", json!({})).await.invalid("content");
    for (field, value) in
        [("memory_type", "idea"), ("ttl", "0"), ("project_id", "*"), ("tags", "a")]
    {
        server.store("x", json!({field: value})).await.invalid(field);
    }
    for (query, field) in [
        ("ids=1", "ids[0]"),
        ("memory_types=code,idea", "memory_types[1]"),
        ("since=May", "since"),
        ("cursor=AA", "cursor"),
    ] {
        server.get(&format!("/v1/memories?project_id=p&{query}")).await.invalid(field);
    }
    server.forget("nonsense", "").await.invalid("memory_id");
    server.get(&format!("/v1/memories/{id}/timeline?depth_after=101")).await.invalid("depth_after");
    server.search(" ", json!({})).await.invalid("query");
    server.search("x", json!({"kinds": ["turns"]})).await.invalid("kinds[0]");
    assert_eq!((server.memory(&id).await, server.memories("").await), (before, json!(["kept"])));
}
