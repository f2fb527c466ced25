//! Errors tell the truth when Redis, or the way to it, fails.

use serde_json::json;

use crate::support::{Fault, Proxy, RedisServer, Replica, each, eventually, numbered, user};

fn replica(url: &str) -> Replica {
    Replica::start(&["--redis-url", url])
}

/// Every write once, so that Redis knows each script and a fault hits the run that counts.
async fn warm_up(server: &Replica) {
    let id = server.create(json!({"turns": [user("x")]})).await;
    server.append(&id, user("x")).await.ok();
    server.delete(&id, "").await.ok();
}

#[tokio::test]
async fn a_lost_reply_or_request_is_repeated_and_applies_once() {
    let redis = RedisServer::start(&[]);
    let proxy = Proxy::start(redis.port);
    let server = replica(&proxy.url());
    warm_up(&server).await;
    for fault in [Fault::DropReply, Fault::DropRequest] {
        proxy.inject(fault, "first", 1);
        let thread = server.post("/v1/threads", json!({"turns": [user("first")]})).await.ok();
        let id = thread["thread_id"].as_str().unwrap();
        assert_eq!((proxy.pending(), &thread["created"]), (0, &json!(true)));

        proxy.inject(fault, "second", 1);
        let added = server.append(id, user("second")).await.ok();
        assert_eq!((proxy.pending(), &added["replayed"]), (0, &json!(false)));
        assert_eq!(each(&server.turns(id).await, "content"), json!(["first", "second"]));

        proxy.inject(fault, ":gone", 1);
        server.delete(id, "").await.ok();
        assert_eq!((proxy.pending(), redis.keys()), (0, Vec::new()));
    }
}

#[tokio::test]
async fn an_unconfirmed_write_gives_the_key_that_makes_a_retry_safe() {
    let redis = RedisServer::start(&[]);
    let proxy = Proxy::start(redis.port);
    let (a, b) = (replica(&proxy.url()), replica(&redis.url()));
    warm_up(&a).await;
    for fault in [Fault::Stall, Fault::DropRequest] {
        let id = b.create(json!({})).await;
        proxy.inject(fault, "unsure", 100);
        let error = a.append(&id, user("unsure")).await.error(504, "outcome_unknown");

        let retry = json!({"turns": [user("unsure")], "idempotency_key": error["idempotency_key"]});
        assert_eq!(b.append(&id, retry).await.ok()["replayed"], fault == Fault::Stall);
        assert_eq!(each(&b.turns(&id).await, "content"), json!(["unsure"]));
    }
}

#[tokio::test]
async fn an_outage_is_unavailable_and_never_expired() {
    let mut redis = RedisServer::start(&["--appendonly", "yes", "--appendfsync", "always"]);
    let server = replica(&redis.url());
    let id = server.create(json!({"turns": [user("before")]})).await;
    redis.stop();
    eventually("it is not ready", async || server.get("/readyz").await.status == 503).await;
    for reply in [
        server.append(&id, user("during")).await,
        server.post("/v1/threads", "").await,
        server.thread(&id, "").await,
        server.history(&id, "").await,
        server.list("").await,
        server.act(&id, "fork", "").await,
        server.delete(&id, "").await,
    ] {
        reply.error(503, "unavailable");
    }
    server.get("/healthz").await.ok();
    let late_starter = replica(&redis.url());
    late_starter.get("/readyz").await.error(503, "unavailable");

    redis.start_again();
    server.append(&id, user("after")).await.ok();
    assert_eq!(each(&late_starter.turns(&id).await, "content"), json!(["before", "after"]));
    late_starter.get("/readyz").await.ok();
}

#[tokio::test]
async fn an_outage_behind_a_proxy_that_takes_connections_is_unavailable_too() {
    let mut redis = RedisServer::start(&[]);
    let proxy = Proxy::start(redis.port);
    let server = replica(&proxy.url());
    let id = server.create(json!({})).await;
    redis.stop();
    server.get("/readyz").await.error(503, "unavailable");
    server.append(&id, user("x")).await.error(503, "unavailable");
}

#[tokio::test]
async fn flushed_scripts_and_killed_connections_go_unnoticed() {
    let redis = RedisServer::start(&[]);
    let server = replica(&redis.url());
    let id = server.create(json!({})).await;
    for (n, turn) in numbered(1..=10).into_iter().enumerate() {
        redis.run::<()>(if n % 2 == 0 {
            &["SCRIPT", "FLUSH"]
        } else {
            &["CLIENT", "KILL", "TYPE", "normal"]
        });
        assert_eq!(server.append(&id, turn).await.ok()["last_seq"], n + 1);
        assert_eq!(server.act(&id, "fork", "").await.ok()["last_seq"], n + 1);
    }
}

#[tokio::test]
async fn a_full_redis_refuses_writes_whole_and_can_be_read_and_drained() {
    let redis = RedisServer::start(&["--maxmemory", "5mb", "--maxmemory-policy", "noeviction"]);
    let server = replica(&redis.url());
    let id = server.create(json!({"key": "k", "max_turns": 10_000})).await;
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise =
        || user(std::iter::repeat_with(|| random.alphanumeric()).take(20_000).collect::<String>());
    let early = json!({"turns": [user("a"), user("b")], "idempotency_key": "early"});
    server.append(&id, &early).await.ok();
    let mut accepted = 2;
    let refusal = loop {
        let reply = server.append(&id, json!({"turns": [noise(), noise()]})).await;
        if reply.status != 200 || accepted > 1_000 {
            break reply;
        }
        accepted += 2;
    };
    refusal.error(507, "store_full");
    // Buffers come and go, so make sure that it stays over the limit.
    redis.run::<()>(&["CONFIG", "SET", "maxmemory", "3mb"]);
    server.post("/v1/threads", "").await.error(507, "store_full");
    server.act(&id, "fork", "").await.error(507, "store_full");
    assert_eq!(server.append(&id, &early).await.ok()["replayed"], true);

    assert_eq!(server.turns(&id).await.as_array().unwrap().len(), accepted);
    server.history(&id, "max_tokens=100").await.ok();
    assert_eq!(server.create(json!({"key": "k"})).await, id);
    assert_eq!(each(&server.list("").await.ok()["items"], "last_seq"), json!([accepted]));
    server.get("/readyz").await.ok();
    server.delete(&id, "").await.ok();
    eventually("there is room", async || server.post("/v1/threads", "").await.status == 200).await;
}

#[tokio::test]
async fn reads_answer_where_redis_refuses_writes() {
    let redis = RedisServer::start(&[]);
    let id = replica(&redis.url()).create(json!({"turns": [user("x")]})).await;
    redis.run::<()>(&["CONFIG", "SET", "min-replicas-to-write", "1"]);
    let server = replica(&redis.url());
    server.append(&id, user("y")).await.error(503, "unavailable");
    assert_eq!(server.history(&id, "").await.ok()["messages"], json!([user("x")]));
    assert_eq!(server.thread(&id, "").await.ok()["last_seq"], 1);
}

#[tokio::test]
async fn an_acl_without_administrative_commands_is_enough() {
    let redis = RedisServer::start(&[]);
    let rules = "ACL SETUSER app on >secret ~tk:* +@all -@dangerous -@admin -config -keys -module -info -scan -script";
    redis.run::<()>(&rules.split(' ').collect::<Vec<_>>());
    let server = replica(&redis.url().replace("//", "//app:secret@"));
    let id = server.create(json!({"key": "k", "ttl": "1h", "turns": numbered(1..=3)})).await;
    server
        .append(&id, json!({"role": "user", "content": "x", "files": ["a"], "history": {}}))
        .await
        .ok();
    server.act(&id, "compact", json!({"summary": "s", "through_seq": 1})).await.ok();
    let fork = server.act(&id, "fork", "").await.ok();
    server.patch(fork["thread_id"].as_str().unwrap(), json!({"ttl": "100ms"})).await.ok();
    server.list("").await.ok();
    server.delete(&id, "").await.ok();
    eventually("the fork is pruned", async || redis.keys().is_empty()).await;
}
