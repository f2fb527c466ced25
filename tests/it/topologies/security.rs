//! TLS with a private authority, and ACL users.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{
    Authority, Call, Front, Group, Outcome, Records, RedisServer, Replica, Topology, binary, each,
    numbered,
};

pub fn trusting(ca: &Authority, identity: &Authority) -> std::process::Command {
    let mut command = binary();
    command.args(["serve", "--listen", "127.0.0.1:0", "--redis-ca-file", &ca.file("ca")]);
    command.args([
        "--redis-cert-file",
        &identity.file("cert"),
        "--redis-key-file",
        &identity.file("key"),
    ]);
    command
}

#[tokio::test]
async fn every_topology_is_reached_over_tls_with_a_client_certificate() {
    let authority = Authority::for_host("127.0.0.1");
    for topology in [Topology::Single, Topology::Sentinel, Topology::Cluster] {
        let group = Group::start(topology, Front::Tls(&authority), &[]);
        let server = Replica::spawn(trusting(&authority, &authority).args(group.arguments()));
        let id = server.create(json!({"turns": numbered(1..=2)})).await;
        // A fork goes over a connection of the pool.
        server.act(&id, "fork", "").await.ok();
        assert_eq!(
            each(&server.list("").await.ok()["items"], "last_seq"),
            json!([2, 2]),
            "{topology:?}"
        );
    }
}

#[tokio::test]
async fn a_certificate_that_is_not_trusted_is_refused_on_either_side() {
    let (ours, another, misnamed) = (
        Authority::for_host("127.0.0.1"),
        Authority::for_host("127.0.0.1"),
        Authority::for_host("other.example"),
    );
    for (signer, trusted) in [(&another, &ours), (&misnamed, &misnamed)] {
        let redis = Group::start(Topology::Single, Front::Tls(signer), &[]);
        let message = Outcome::of(trusting(trusted, signer).args(redis.arguments())).refusal();
        assert!(
            message.contains("not trusted") && message.contains("--redis-ca-file"),
            "{message}"
        );
    }
    let redis = Group::start(Topology::Single, Front::Tls(&ours), &[]);
    let unwelcome = Replica::spawn(trusting(&ours, &another).args(redis.arguments()));
    assert!(
        unwelcome
            .get("/readyz")
            .await
            .error(503, "unavailable")
            .to_string()
            .contains("--redis-cert-file")
    );
    unwelcome.post("/v1/threads", "").await.error(503, "unavailable");

    let plain = Outcome::of(trusting(&ours, &ours).args(["--redis-url", &redis.servers[0].url()]))
        .refusal();
    assert!(plain.contains("must start with rediss"), "{plain}");
}

/// The rules are those that `doctor` and the docs give.
#[tokio::test]
async fn the_documented_acl_is_enough_for_every_call() {
    let rules = "~tk:* +@read +@write +@scripting +@connection +@transaction -@dangerous";
    assert!(include_str!("../../../docs/redis.md").contains(rules));
    let (group, objects) =
        (Group::start(Topology::Sentinel, Front::Plain, &[]), tempfile::tempdir().unwrap());
    group.servers[0].say(&format!("ACL SETUSER app on >secret {rules}"));
    let (url, objects) = (
        group.url().replace("//", "//app:secret@"),
        format!("file://{}", objects.path().display()),
    );
    let limits =
        ["--thread-quota", "1000", "--rate-limit", "100000/h", "--durability", "replicated"];
    let server =
        Replica::start(&[&["--redis-url", &url, "--objects-url", &objects], &limits[..]].concat());
    for call in Call::all(&server).await.iter().filter(|call| call.extra.is_none()) {
        let records = Records::make(&server, None, "x").await;
        let named = Records { session: server.start(json!({})).await, ..records.clone() };
        assert_eq!(call.make(&server, &records, &named).await.code, "ok", "{call:?}");
    }
    assert!(server.get("/metrics").await.text.contains("threadkeep_store_up 1"));
    let denials: Vec<std::collections::HashMap<String, redis::Value>> =
        group.servers[0].run(&["ACL", "LOG"]);
    let denied = denials
        .into_iter()
        .map(|entry| redis::from_redis_value_ref::<String>(&entry["object"]).unwrap());
    assert_eq!(denied.filter(|command| command != "info").collect::<Vec<_>>(), [""; 0]);
}

#[tokio::test]
async fn an_acl_that_denies_a_needed_command_is_no_outage_of_unknown_cause() {
    let redis = RedisServer::start(&[]);
    redis.say("ACL SETUSER app on >secret ~other:* +@all");
    let url = redis.url().replace("//", "//app:secret@");
    let message =
        Outcome::of(binary().args(["serve", "--listen", "127.0.0.1:0", "--redis-url", &url]))
            .refusal();
    assert!(message.contains("ACL") && !message.contains("secret"), "{message}");

    redis.say("ACL SETUSER app ~tk:*");
    let server = Replica::start(&["--redis-url", &url]);
    let id = server.create(json!({})).await;
    redis.say("ACL SETUSER app -pexpireat");
    server.append(&id, json!({"turns": numbered(1..=1)})).await.error(504, "outcome_unknown");
    let late =
        Outcome::of(binary().args(["serve", "--listen", "127.0.0.1:0", "--redis-url", &url]));
    assert!(late.refusal().contains("denies PEXPIREAT"));
}

#[test]
fn doctor_asks_about_every_command_that_a_script_uses() {
    let search =
        ["-rhoE", "--include=*.lua", "'[A-Z]{3,}'", concat!(env!("CARGO_MANIFEST_DIR"), "/src")];
    let found = Outcome::of(std::process::Command::new("grep").args(search)).success();
    let redis = RedisServer::start(&[]);
    let is_command = |word: &&str| {
        redis.run::<Vec<redis::Value>>(&["COMMAND", "INFO", word]) != [redis::Value::Nil]
    };
    let words: BTreeSet<_> = found.lines().map(|line| line.trim_matches('\'')).collect();
    let used: BTreeSet<_> = words.into_iter().filter(is_command).collect();
    let list = include_str!("../../../src/storage/store/lua/allowed.lua")
        .split_once("COMMANDS = {")
        .unwrap()
        .1;
    let asked = list.split_once('}').unwrap().0.split(|letter: char| !letter.is_ascii_uppercase());
    assert_eq!(asked.filter(|word| !word.is_empty()).collect::<BTreeSet<_>>(), used);
}
