//! With Redis down, every call says so within its deadline, and service resumes by itself.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use tokio::time::timeout;

use crate::support::{Call, Front, Group, Records, Topology, eventually, user};

/// A call's deadline is 4 seconds. The rest is for a busy machine.
const DEADLINE: Duration = Duration::from_secs(7);
const RESUMES_WITHIN: Duration = Duration::from_secs(5);

async fn outage(topology: Topology, frozen: bool) {
    let mut group =
        Group::start(topology, Front::Plain, &["--appendonly", "yes", "--appendfsync", "always"]);
    let objects = tempfile::tempdir().unwrap();
    let server = group.replica(&["--objects-url", &format!("file://{}", objects.path().display())]);
    let (records, mut calls) = (Records::make(&server, None, "x").await, Call::all(&server).await);
    let named = Records { session: server.start(json!({})).await, ..records.clone() };
    let kept = server.create(json!({"turns": [user("before")]})).await;
    calls.retain(|call| !call.is_route("/v1/whoami"));

    group
        .servers
        .iter_mut()
        .for_each(|redis| if frozen { redis.freeze(true) } else { redis.stop() });
    let answers = calls.iter().map(async |call| {
        let answer = timeout(DEADLINE, call.make(&server, &records, &named)).await;
        let answer = answer.unwrap_or_else(|_| panic!("{call:?} is past its deadline"));
        // A server that is only silent may yet apply what it was sent.
        let unsure = frozen && call.writes && answer.code == "outcome_unknown";
        assert!(answer.code == "unavailable" || unsure, "{call:?} {answer:?}");
    });
    join_all(answers).await;
    server.get("/healthz").await.ok();
    server.get("/readyz").await.error(503, "unavailable");
    assert!(server.get("/metrics").await.text.contains("threadkeep_store_up 0"));

    group
        .servers
        .iter_mut()
        .for_each(|redis| if frozen { redis.freeze(false) } else { redis.start_again() });
    group.settle();
    let resumed = eventually("it serves", async || {
        server.get("/readyz").await.status == 200
            && server.append(&kept, user("after")).await.status == 200
    });
    timeout(RESUMES_WITHIN, resumed).await.expect("service resumes within 5 seconds");
    assert_eq!(server.turns(&kept).await[0]["content"], "before");
}

#[tokio::test]
async fn one_server_is_killed() {
    outage(Topology::Single, false).await;
}

#[tokio::test]
async fn one_server_is_silent() {
    outage(Topology::Single, true).await;
}

#[tokio::test]
async fn a_primary_and_its_replica_are_killed() {
    outage(Topology::Sentinel, false).await;
}

#[tokio::test]
async fn a_cluster_is_killed() {
    outage(Topology::Cluster, false).await;
}

#[tokio::test]
async fn a_cluster_is_silent() {
    outage(Topology::Cluster, true).await;
}
