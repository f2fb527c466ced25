//! The keys in Redis: their names, deadlines and format, and what happens when one goes missing.

use std::collections::HashSet;

use serde_json::json;
use threadkeep::{Config, ErrorCode, Threadkeep};

use crate::support::{RedisServer, Replica, each, eventually, user};

fn rig(options: &[&str]) -> (RedisServer, Replica) {
    let redis = RedisServer::start(options);
    let server = Replica::start(&["--redis-url", &redis.url()]);
    (redis, server)
}

async fn thread_with_three_keys(redis: &RedisServer, server: &Replica) -> (String, Vec<String>) {
    let turn = json!({"role": "user", "content": "x", "files": ["a"]});
    let id = server.create(json!({"user_id": "u", "key": "k", "turns": [turn]})).await;
    let keys = redis.keys().into_iter().filter(|key| key.contains(&id)).collect();
    (id, keys)
}

#[tokio::test]
async fn a_thread_is_a_hash_and_a_list_with_one_deadline() {
    let (redis, server) = rig(&[]);
    let (id, keys) = thread_with_three_keys(&redis, &server).await;
    let start = &keys[0][..8];
    let names = ["", ":files", ":turns"].map(|end| format!("{start}default:t:{id}{end}"));
    assert!(keys == names && start.starts_with("tk:{") && start.ends_with("}:"), "{keys:?}");
    assert_eq!(
        names.clone().map(|key| redis.run::<String>(&["TYPE", &key])),
        ["hash", "zset", "list"]
    );

    for n in 0..60 {
        let reply = if n % 2 == 0 {
            server.append(&id, user("y")).await
        } else {
            server.history(&id, "").await
        };
        reply.ok();
        let deadlines = names.clone().map(|key| redis.run::<i64>(&["PEXPIRETIME", &key]));
        assert!(deadlines[0] > 0 && deadlines == [deadlines[0]; 3], "{deadlines:?}");
    }
}

#[tokio::test]
async fn a_thread_that_lost_a_key_is_damaged_and_can_be_deleted() {
    let (redis, server) = rig(&[]);
    for lost in 0..3 {
        let (id, keys) = thread_with_three_keys(&redis, &server).await;
        redis.run::<()>(&["DEL", &keys[lost]]);
        for reply in [
            server.thread(&id, "user_id=u").await,
            server.history(&id, "").await,
            server.append(&id, user("x")).await,
            server.act(&id, "fork", "").await,
            server.post("/v1/threads", json!({"user_id": "u", "key": "k"})).await,
        ] {
            reply.error(500, "damaged");
        }
        server.thread(&id, "user_id=stranger").await.error(404, "not_found");
        server.delete(&id, "user_id=stranger").await.error(404, "not_found");
        server.list("").await.ok();
        server.delete(&id, "user_id=u").await.ok();
        assert_eq!(redis.keys(), [""; 0]);
    }
}

#[tokio::test]
async fn overwritten_values_are_damage_too_and_hide_no_other_thread() {
    let (redis, server) = rig(&[]);
    let healthy = server.create(json!({})).await;
    for (key, command) in [
        (2, &["LSET", "0", "not a turn, though long enough to be one"][..]),
        (2, &["LSET", "0", "short"]),
        (2, &["SET", "wrong type"]),
        (0, &["HSET", "context", "nonsense"]),
        (0, &["HSET", "state", "nonsense"]),
        (0, &["SET", "wrong type"]),
    ] {
        let (id, keys) = thread_with_three_keys(&redis, &server).await;
        redis.run::<()>(&[&[command[0], &keys[key]], &command[1..]].concat());
        server.thread(&id, "").await.error(500, "damaged");
        assert!(server.list("").await.text.contains(&healthy));
        server.delete(&id, "user_id=stranger").await.error(404, "not_found");
        server.delete(&id, "user_id=u").await.ok();
        assert!(!redis.keys().concat().contains(&id));
    }
}

#[tokio::test]
async fn a_later_format_stops_an_old_process() {
    let (redis, server) = rig(&[]);
    assert_eq!(redis.run::<String>(&["GET", "tk:{mm}:format"]), "\x002 64");
    let (id, keys) = thread_with_three_keys(&redis, &server).await;
    for partition in ["tk:{mm}:", &keys[0][..8]] {
        redis.run::<()>(&["SET", &format!("{partition}format"), "\x003 64"]);
    }
    for reply in [
        server.append(&id, user("x")).await,
        server.delete(&id, "").await,
        server.get("/readyz").await,
    ] {
        assert!(reply.error(503, "unavailable")["message"].to_string().contains("upgrade"));
    }
    assert_eq!(redis.run::<i64>(&["LLEN", &keys[2]]), 1);
    let refused = Threadkeep::open(Config::redis(redis.url())).await.unwrap_err();
    assert_eq!(refused.code(), ErrorCode::Unavailable);
}

/// A cluster of one node enforces the rule that a script's keys share a slot.
#[tokio::test]
async fn no_script_crosses_slots_and_threads_spread_over_them() {
    let bus = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let redis =
        RedisServer::start(&["--cluster-enabled", "yes", "--cluster-port", &bus.to_string()]);
    redis.run::<()>(&["CLUSTER", "ADDSLOTSRANGE", "0", "16383"]);
    eventually("the cluster is up", async || {
        redis.run::<String>(&["CLUSTER", "INFO"]).contains("state:ok")
    })
    .await;
    let server = Replica::start(&["--redis-url", &redis.url()]);

    let mut quarters = HashSet::new();
    for (n, name) in ["{}x", "a{b}c"].into_iter().cycle().take(64).enumerate() {
        let id = server
            .create(json!({"key": format!("{name}{n}"), "user_id": name, "project_id": name}))
            .await;
        server.append(&id, json!({"role": "user", "content": name, "files": [name]})).await.ok();
        let key = redis.keys().into_iter().find(|key| key.contains(&id)).unwrap();
        quarters.insert(redis.run::<u16>(&["CLUSTER", "KEYSLOT", &key]) / 4096);
        if n < 2 {
            server.act(&id, "fork", "").await.ok();
            server.patch(&id, json!({"ttl": "1h"})).await.ok();
            server.delete(&id, "idempotency_key={k}").await.ok();
        }
    }
    assert_eq!(quarters.len(), 4);
    assert_eq!(each(&server.list("limit=99").await.ok()["items"], "last_seq"), json!(vec![1; 64]));
}
