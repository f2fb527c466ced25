//! `threadkeep doctor`.

use serde_json::Value;

use crate::support::{
    Backend, Front, Group, Issuer, Keys, Outcome, RedisServer, Rig, Signer, Topology, Workshop,
    binary, free_port,
};

/// Each check that is not `ok`, as `status check`, and the whole report.
fn examine(arguments: &[&str]) -> (Vec<String>, String) {
    let outcome = Outcome::of(binary().args(["doctor", "--json"]).args(arguments));
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let flawed =
        report["checks"].as_array().unwrap().iter().filter(|check| check["status"] != "ok");
    let name = |check: &Value| {
        assert!(check["remedy"].is_string(), "{check}");
        format!("{} {}", check["status"].as_str().unwrap(), check["check"].as_str().unwrap())
    };
    let flaws: Vec<_> = flawed.map(name).collect();
    assert_eq!(outcome.succeeded, !flaws.concat().contains("failed"));
    (flaws, outcome.stdout)
}

#[test]
fn a_sound_set_up_passes_and_is_left_as_it_was() {
    for topology in [Topology::Single, Topology::Sentinel, Topology::Cluster] {
        let (group, objects) = (
            Group::start(topology, Front::Plain, &["--appendonly", "yes"]),
            tempfile::tempdir().unwrap(),
        );
        let mut arguments = group.arguments();
        arguments.extend(["--objects-url".into(), format!("file://{}", objects.path().display())]);
        let (flaws, report) = examine(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(flaws, [""; 0]);
        assert_eq!(
            report.matches("\"version\"").count(),
            if topology == Topology::Cluster { 3 } else { 1 }
        );
        assert!(group.servers.iter().all(|redis| redis.run::<u32>(&["DBSIZE"]) == 0));
        assert_eq!(std::fs::read_dir(objects.path().join(".threadkeep")).unwrap().count(), 0);
    }
    let table =
        Outcome::of(binary().arg("doctor").args(Rig::new(Backend::Embedded).arguments())).success();
    assert!(
        table.lines().count() >= 3 && table.lines().all(|line| line.starts_with("ok ")),
        "{table}"
    );
}

#[test]
fn each_flaw_of_redis_is_named_with_its_remedy() {
    let redis = RedisServer::start(&["--maxmemory", "1", "--maxmemory-policy", "allkeys-lru"]);
    let (flaws, report) = examine(&["--redis-url", &redis.url(), "--durability", "replicated"]);
    assert_eq!(
        flaws,
        [
            "failed eviction",
            "failed memory",
            "warning persistence",
            "failed replication",
            "warning objects"
        ]
    );
    assert!(report.contains("noeviction") && report.contains("appendonly yes"));

    let nowhere = format!("redis://:hunter2@127.0.0.1:{}", free_port());
    let (flaws, report) = examine(&["--redis-url", &nowhere]);
    assert!(flaws[0] == "failed store" && !report.contains("hunter2"), "{report}");
    assert_eq!(
        examine(&["--redis-url", &redis.url(), "--thread-ttl", "soon"]).0,
        ["failed settings"]
    );
}

#[test]
fn under_an_acl_it_says_what_is_denied_and_what_it_could_not_check() {
    let redis = RedisServer::start(&[]);
    let url = redis.url().replace("//", "//app:secret@");
    redis.say("ACL SETUSER app on >secret ~tk:* +@all -config -keys -module -info");
    let unknown = ["eviction", "memory", "persistence"].map(|check| format!("unknown {check}"));
    assert_eq!(examine(&["--redis-url", &url]).0[..3], unknown);

    redis.say("ACL SETUSER app -ltrim");
    let (flaws, report) = examine(&["--redis-url", &url]);
    assert!(
        flaws[0] == "failed acl"
            && report.contains("denies LTRIM")
            && report.contains("+@scripting"),
        "{report}"
    );
}

#[tokio::test]
async fn objects_that_are_not_the_stores_or_cannot_be_reached_fail() {
    let shop = Workshop::redis_and_folder();
    shop.replica().get("/readyz").await.ok();
    let (arguments, other) = (shop.rig.arguments(), tempfile::tempdir().unwrap());
    let flaws =
        |objects: &str| examine(&[&arguments[0], &arguments[1], "--objects-url", objects]).0;
    assert_eq!(flaws(&shop.url().unwrap()), ["warning persistence"]);
    assert_eq!(
        flaws(&format!("file://{}", other.path().display())),
        ["warning persistence", "failed objects"]
    );
    std::fs::remove_dir(other.path().join(".threadkeep")).unwrap();
    std::fs::write(other.path().join(".threadkeep"), "in the way").unwrap();
    assert_eq!(
        flaws(&format!("file://{}", other.path().display())),
        ["warning persistence", "failed objects"]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn credentials_are_tried_against_settings_or_a_server() {
    let (rig, keys, issuer) = (Rig::new(Backend::Embedded), Keys::new(), Issuer::start().await);
    let (key, store) = (keys.add("acme", &[]), rig.arguments());
    let flaws = |more: &[&str]| examine(&[&[&store[0][..], &store[1]], more].concat()).0;
    assert_eq!(flaws(&["--keys-file", &keys.path, "--token", &key]), [""; 0]);
    assert_eq!(flaws(&["--keys-file", &keys.path, "--token", "tk_wrong"]), ["failed token"]);
    assert_eq!(flaws(&["--listen", "0.0.0.0:1", "--no-auth"]), ["warning auth", "warning hosts"]);
    assert_eq!(flaws(&issuer.arguments()), ["failed auth"]);
    issuer.publish(Some(serde_json::json!([Signer::new("one").jwk()])));
    assert_eq!(flaws(&issuer.arguments()), [""; 0]);

    let mut server = rig.replica_with(&["--keys-file", &keys.path]);
    let (flaws, report) = examine(&["--server", &server.base, "--token", &key]);
    assert!(
        flaws.is_empty() && report.contains("tenant acme") && !report.contains(&key),
        "{report}"
    );
    assert_eq!(examine(&["--server", &server.base, "--token", "tk_wrong"]).0, ["failed token"]);
    server.kill();
    assert_eq!(examine(&["--server", &server.base]).0, ["failed server"]);
}
