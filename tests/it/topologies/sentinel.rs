//! A primary and its replica, under Sentinel.

use serde_json::json;

use super::persist;
use crate::support::{
    Front, Group, Outcome, RedisServer, Replica, Topology, binary, each, eventually, user,
};

fn refusal(arguments: &[&str]) -> String {
    Outcome::of(binary().args(["serve", "--listen", "127.0.0.1:0"]).args(arguments)).refusal()
}

#[tokio::test]
async fn it_goes_on_through_failovers_whether_the_old_primary_runs_or_not() {
    let mut group =
        Group::start(Topology::Sentinel, Front::Plain, &["--min-replicas-to-write", "1"]);
    let server = group.replica(&["--durability", "replicated"]);
    let id = server.create(json!({"turns": [user("first")]})).await;
    group.fail_over();
    persist(&server, &id, "second").await;

    group.settle();
    group.hasten_failovers();
    let primary = group.primary();
    group.servers[primary].stop();
    // With the only replica promoted, reads answer, and writes wait for a new one.
    eventually("it reads", async || server.history(&id, "").await.status == 200).await;
    server.append(&id, user("refused")).await.error(503, "unavailable");
    group.servers[primary].start_again();
    persist(&server, &id, "third").await;

    group.settle();
    group.sentinels.iter_mut().for_each(RedisServer::stop);
    persist(&server, &id, "fourth").await;
    assert_eq!(
        each(&server.turns(&id).await, "content"),
        json!(["first", "second", "third", "fourth"])
    );
}

/// Nothing tells this primary that it has been replaced, so it would take writes and lose them.
#[tokio::test]
async fn a_replaced_primary_that_still_takes_writes_is_left() {
    let group = Group::start(Topology::Sentinel, Front::Plain, &[]);
    let server = group.replica(&["--durability", "primary"]);
    let id = group.replica(&["--durability", "replicated"]).create(json!({})).await;
    group.servers[0].say("ACL SETUSER default -slaveof -replicaof");
    group.fail_over();
    eventually("writes reach the new primary", async || {
        server.append(&id, user("x")).await.ok();
        group.servers[1].keys().iter().any(|key| key.ends_with(":turns"))
    })
    .await;
    assert!(group.servers[0].run::<String>(&["INFO", "replication"]).contains("role:master"));
}

#[tokio::test]
async fn a_sentinel_that_missed_a_failover_does_not_lead_back() {
    let (mut group, old) =
        (Group::start(Topology::Sentinel, Front::Plain, &[]), RedisServer::start(&[]));
    group.fail_over();
    group.settle();
    let behind = RedisServer::start(&["--sentinel"]);
    behind.say(&format!("SENTINEL MONITOR main 127.0.0.1 {} 2", old.port));
    let server = Replica::start(&[
        "--redis-url",
        &group.url().replace("/main", &format!(",127.0.0.1:{}/main", behind.port)),
    ]);
    let id = server.create(json!({})).await;
    group.sentinels.iter_mut().for_each(RedisServer::stop);
    for _ in 0..10 {
        tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        server.append(&id, user("x")).await.ok();
    }
    assert_eq!(old.run::<u32>(&["DBSIZE"]), 0);
}

#[tokio::test]
async fn a_write_that_no_replica_confirms_is_never_acknowledged() {
    let (primary, replica) =
        (RedisServer::start(&["--repl-diskless-sync-delay", "0"]), RedisServer::start(&[]));
    let id = Replica::start(&["--redis-url", &primary.url()]).create(json!({})).await;
    let server = Replica::start(&["--redis-url", &primary.url(), "--durability", "replicated"]);
    let body = json!({"turns": [user("x")], "idempotency_key": "x"});
    // The repeat writes nothing, and must wait all the same.
    for _ in 0..2 {
        assert_eq!(
            server.append(&id, &body).await.error(504, "outcome_unknown")["idempotency_key"],
            "x"
        );
    }
    let create = async || server.post("/v1/threads", json!({"idempotency_key": "y"})).await;
    for reply in [create().await, create().await] {
        reply.error(504, "outcome_unknown");
    }
    server.history(&id, "").await.ok();
    replica.say(&format!("REPLICAOF 127.0.0.1 {}", primary.port));
    persist(&server, &id, "x").await;
    let copy = replica.keys().into_iter().find(|key| key.ends_with(":turns")).unwrap();
    assert_eq!(replica.run::<u32>(&["LLEN", &copy]), 1);
}

#[tokio::test]
async fn sentinels_may_have_no_password_the_same_one_or_their_own() {
    let group = Group::start(Topology::Sentinel, Front::Plain, &[]);
    group.servers.iter().for_each(|redis| redis.say("ACL SETUSER app on >theirs ~* +@all"));
    let url = group.url().replace("//", "//app:theirs@");
    let id = Replica::start(&["--redis-url", &url]).create(json!({})).await;
    for (wrong, hint) in [
        (group.url().replace("/main", "/other"), "no primary of the name"),
        (format!("redis+sentinel://127.0.0.1:{}/main", group.servers[0].port), "is no Sentinel"),
        (group.sentinels[0].url(), "redis+sentinel://"),
    ] {
        let message = refusal(&["--redis-url", &wrong]);
        assert!(message.contains(hint), "{message}");
    }

    let mut admins: Vec<_> = group.sentinels.iter().map(RedisServer::connect).collect();
    let mut set_user = |rules: &[&str]| {
        admins
            .iter_mut()
            .for_each(|admin| redis::cmd("ACL").arg("SETUSER").arg(rules).exec(admin).unwrap());
    };
    set_user(&["default", ">their-own"]);
    set_user(&["app", "on", ">theirs", "+@all"]);
    Replica::start(&["--redis-url", &url]).thread(&id, "").await.ok();

    set_user(&["app", "off"]);
    assert!(refusal(&["--redis-url", &url]).contains("--sentinel-password-file"));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "their-own\n").unwrap();
    let arguments =
        ["--redis-url", &url, "--sentinel-password-file", file.path().to_str().unwrap()];
    Replica::start(&arguments).thread(&id, "").await.ok();

    let rules = "+@connection +sentinel|master +sentinel|get-master-addr-by-name";
    set_user(&[vec!["watcher", "on", ">watches"], rules.split(' ').collect()].concat());
    std::fs::write(&file, "watches").unwrap();
    assert!(refusal(&arguments).contains("--sentinel-user"));
    let as_watcher = [&arguments[..], &["--sentinel-user", "watcher"]].concat();
    Replica::start(&as_watcher).thread(&id, "").await.ok();
    let alone = refusal(&["--redis-url", &url, "--sentinel-user", "watcher"]);
    assert!(alone.contains("needs --sentinel-password-file"), "{alone}");
}
