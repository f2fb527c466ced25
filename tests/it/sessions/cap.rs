//! The cap on an owner's live sessions.

use serde_json::json;

use super::lifecycle::listed;
use crate::support::{Rig, eventually, on_every_store};

on_every_store!(
    the_least_recently_used_session_of_that_owner_is_evicted,
    ended_sessions_take_no_room,
    random_use_evicts_what_a_simple_model_evicts,
);

async fn the_least_recently_used_session_of_that_owner_is_evicted(rig: Rig) {
    let server = rig.replica_with(&["--max-sessions", "2"]);
    let others = [server.start(json!({"user_id": "v"})).await, server.start(json!({})).await];
    let (a, b) =
        (server.start(json!({"user_id": "u"})).await, server.start(json!({"user_id": "u"})).await);
    server.set(&b, "k", json!(1)).await.ok();
    server.session(&a, "").await.ok();
    server.session(&b, "?peek").await.ok();
    let c = server.start(json!({"user_id": "u"})).await;

    let error = server.session(&b, "/state/k").await.error(404, "not_found");
    assert!(error["message"].to_string().contains("evicted"));
    assert_eq!(listed(&server, "status=active").await, json!([c, a, others[1], others[0]]));
    eventually("it is listed as evicted", async || {
        listed(&server, "status=evicted").await == json!([b])
    })
    .await;
}

async fn ended_sessions_take_no_room(rig: Rig) {
    let server = rig.replica_with(&["--max-sessions", "2"]);
    let oldest = server.start(json!({})).await;
    let brief = server.start(json!({"ttl": "50ms"})).await;
    eventually("it expires", async || server.status(&brief).await == "expired").await;
    server.close(&server.start(json!({})).await).await;
    server.start(json!({})).await;
    assert_eq!(server.status(&oldest).await, "active");
    server.start(json!({})).await;
    assert_eq!([server.status(&oldest).await, server.status(&brief).await], ["evicted", "expired"]);
}

async fn random_use_evicts_what_a_simple_model_evicts(rig: Rig) {
    let replicas = [(); 2].map(|()| rig.replica_with(&["--max-sessions", "3"]));
    let mut random = fastrand::Rng::with_seed(1);
    let mut ids = Vec::new();
    for key in 0..6 {
        ids.push(replicas[0].start(json!({"key": key.to_string()})).await);
    }
    // The live sessions, least recently used first, and whether each has a value.
    let mut live: Vec<(usize, bool)> = vec![(3, false), (4, false), (5, false)];
    for step in 0..300 {
        let (server, key) = (&replicas[step % 2], random.usize(0..6));
        let was = live.iter().position(|(live, _)| *live == key).map(|at| live.remove(at));
        match random.u8(0..8) {
            0 => drop(server.close(&ids[key]).await),
            1..=3 => {
                assert_eq!(
                    server.post("/v1/sessions", json!({"key": key.to_string()})).await.ok()["reopened"],
                    was.is_none()
                );
                live.push(was.unwrap_or((key, false)));
                live.drain(..live.len().saturating_sub(3));
            }
            4..=5 => {
                assert_eq!(
                    server.set(&ids[key], "k", json!(1)).await.status == 200,
                    was.is_some(),
                    "step {step}"
                );
                live.extend(was.map(|_| (key, true)));
            }
            _ => {
                let found = server.session(&ids[key], "/state/k").await.status == 200;
                assert_eq!(found, was.is_some_and(|(_, has)| has), "step {step}");
                live.extend(was);
            }
        }
        let expected: Vec<_> = (0..6)
            .rev()
            .filter(|key| live.iter().any(|(live, _)| live == key))
            .map(|key| &ids[key])
            .collect();
        assert_eq!(listed(server, "status=active").await, json!(expected), "step {step}");
    }
}
