//! The cap on an owner's live sessions.

use serde_json::json;

use super::lifecycle::listed;
use crate::support::{Backend, Keys, Rig, eventually, on_every_store};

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

#[tokio::test]
async fn sessions_from_a_tenant_of_another_name_keep_their_keys_and_count() {
    let (rig, keys) = (Rig::new(Backend::Redis), Keys::new());
    let admins = ["old", "new"].map(|tenant| keys.add(tenant, &["--admin"]));
    let replica = rig.replica_with(&["--keys-file", &keys.path, "--max-sessions", "3"]);
    let [old, new] = [0, 1].map(|at| replica.with(&admins[at]));
    let keyed = |key: &str| json!({"user_id": "ada", "key": key});
    let [a, b, _] =
        [old.start(keyed("a")).await, old.start(keyed("b")).await, old.start(keyed("c")).await];
    let c = new.start(keyed("c")).await;
    let report = new.post("/v1/import", old.get("/v1/export").await.text).await.ok();
    assert_eq!(json!([report["sessions"], report["present"]]), json!([2, 1]));
    assert_eq!(new.start(keyed("a")).await, a);
    new.start(keyed("d")).await;
    assert_eq!(
        [new.status(&a).await, new.status(&b).await, new.status(&c).await],
        ["active", "evicted", "active"]
    );
    assert_eq!(new.start(keyed("b")).await, b);
    assert_eq!(new.status(&c).await, "evicted");

    // As after a loss of Redis, or an import by version 1: the session's job notes it again.
    let Rig::Redis(redis) = &rig else { unreachable!() };
    let notes = || Vec::from_iter(redis.keys().into_iter().filter(|key| key.contains(":strays:")));
    assert_eq!(redis.run::<u32>(&["DEL", &notes()[0]]), 1);
    for queue in redis.keys().into_iter().filter(|key| key.ends_with("jobs")) {
        redis.run::<u32>(&["ZUNIONSTORE", &queue, "1", &queue, "WEIGHTS", "0"]);
    }
    eventually("it is noted again", async || notes().len() == 1).await;
    assert_eq!(new.start(keyed("a")).await, a);
}
