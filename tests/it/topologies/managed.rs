//! What managed services do that a plain Redis does not.

use serde_json::json;

use super::security::trusting;
use crate::support::{
    Authority, Front, Gateway, Group, Outcome, RedisServer, Replica, Topology, binary, eventually,
    numbered,
};

/// Over the shared connection, and over one of the pool.
async fn creates_and_forks(server: &Replica) {
    let id = server.create(json!({"turns": numbered(1..=1)})).await;
    server.act(&id, "fork", "").await.ok();
}

#[tokio::test]
async fn nodes_may_announce_addresses_under_the_certificate_of_the_urls_name() {
    let authority = Authority::for_host("localhost");
    for topology in [Topology::Cluster, Topology::Sentinel] {
        let group = Group::start(topology, Front::Tls(&authority), &[]);
        let url = group.url().replace("127.0.0.1", "localhost");
        let server = Replica::spawn(trusting(&authority, &authority).args(["--redis-url", &url]));
        for _ in 0..12 {
            creates_and_forks(&server).await;
        }
        let by_address = Outcome::of(trusting(&authority, &authority).args(group.arguments()));
        assert!(by_address.refusal().contains("not trusted"));
    }
}

#[tokio::test]
async fn a_password_that_is_rotated_needs_no_restart() {
    let (redis, file) = (RedisServer::start(&[]), tempfile::NamedTempFile::new().unwrap());
    let rotate = |password: &str, written: &str| {
        redis.say(&format!("ACL SETUSER app on resetpass >{password} ~* +@all"));
        std::fs::write(&file, written).unwrap();
        redis.run::<i64>(&["CLIENT", "KILL", "USER", "app"]);
    };
    rotate("first", "first");
    let url = redis.url().replace("//", "//app@");
    let path = file.path().to_str().unwrap();
    let server = Replica::start(&["--redis-url", &url, "--redis-password-file", path]);
    let recovers = async || {
        eventually("it is ready", async || server.get("/readyz").await.status == 200).await;
        creates_and_forks(&server).await;
    };
    recovers().await;
    rotate("second", "second\n");
    recovers().await;
    // A file that is being written leaves the last password in use.
    rotate("second", "");
    recovers().await;

    rotate("third", "second");
    eventually("it is refused", async || server.get("/readyz").await.status == 503).await;
    std::fs::write(&file, "third").unwrap();
    recovers().await;
}

#[tokio::test]
async fn certificates_that_are_rotated_need_no_restart() {
    let (old, new) = (Authority::for_host("127.0.0.1"), Authority::for_host("127.0.0.1"));
    let group = Group::start(Topology::Single, Front::Tls(&old), &[]);
    let server = Replica::spawn(trusting(&old, &old).args(group.arguments()));
    creates_and_forks(&server).await;

    let [ca, cert, key] = ["ca", "cert", "key"].map(|name| new.file(name));
    let redis = &group.servers[0];
    redis.say(&format!("CONFIG SET tls-ca-cert-file {ca} tls-cert-file {cert} tls-key-file {key}"));
    redis.run::<i64>(&["CLIENT", "KILL", "TYPE", "normal"]);
    eventually("it is refused", async || server.get("/readyz").await.status == 503).await;
    for name in ["ca", "cert", "key"] {
        std::fs::copy(new.file(name), old.file(name)).unwrap();
    }
    eventually("it is ready", async || server.get("/readyz").await.status == 200).await;
    creates_and_forks(&server).await;
}

#[tokio::test]
async fn a_service_with_fewer_scripting_features_serves_and_passes_doctor() {
    let redis = RedisServer::start(&["--appendonly", "yes"]);
    let gateway = Gateway::start(redis.port);
    gateway.narrow();
    creates_and_forks(&Replica::start(&["--redis-url", &gateway.url()])).await;
    let report = Outcome::of(binary().args(["doctor", "--redis-url", &gateway.url()])).success();
    assert!(!report.contains("EVAL"), "{report}");
}
