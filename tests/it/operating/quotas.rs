//! What one tenant may use, over all replicas.

use std::time::Instant;

use futures_util::future::join_all;
use serde_json::json;

use crate::support::{Backend, Keys, Rig, eventually, on_every_store, user};

on_every_store!(a_rate_holds_across_replicas, a_quota_holds_across_replicas);

async fn a_rate_holds_across_replicas(rig: Rig) {
    let keys = Keys::new();
    let (small, other, large) =
        (keys.add("small", &[]), keys.add("other", &[]), keys.add("large", &[]));
    let replicas = [(); 3].map(|()| {
        rig.replica_with(&["--keys-file", &keys.path, "--rate-limit", "20/h,large=1000/h"])
    });
    let mut served = 0;
    for server in replicas.iter().cycle().take(36) {
        let reports = async || {
            server.with(&other).metric(r#"store_calls_total{script="spend",outcome="ok"}"#).await
        };
        let before = reports().await;
        if server.with(&small).get("/v1/whoami").await.status == 200 {
            served += 1;
            eventually("it has told the others", async || reports().await > before).await;
        }
    }
    // A replica learns of the others when it reports, so each but the last to do so admits one more.
    assert_eq!(served, 22);
    for server in replicas.iter().cycle().take(36) {
        server.with(&large).get("/v1/whoami").await.ok();
    }
    let server = replicas[0].with(&small);
    for reply in [server.post("/v1/threads", "").await, server.call("create_thread", "{}").await] {
        reply.error(429, "rate_limited");
        assert!(reply.header("Retry-After").parse::<u32>().unwrap() > 100);
    }
    replicas[0].with(&other).get("/v1/whoami").await.ok();
}

async fn a_quota_holds_across_replicas(rig: Rig) {
    let keys = Keys::new();
    let (small, large) = (keys.add("small", &[]), keys.add("large", &[]));
    let replicas = [(); 2].map(|()| {
        rig.replica_with(&[
            "--keys-file",
            &keys.path,
            "--thread-quota",
            "5,large=50",
            "--session-quota",
            "1",
        ])
    });
    let [a, b] = replicas.each_ref().map(|server| server.with(&small));
    let (keyed, repeatable) = (json!({"key": "k"}), json!({"idempotency_key": "once"}));
    let (first, second) = (a.create(keyed.clone()).await, a.create(repeatable.clone()).await);
    let replies = join_all((0..12).map(|_| a.post("/v1/threads", ""))).await;
    assert_eq!(replies.iter().filter(|reply| reply.status == 200).count(), 3);

    assert!(
        b.post("/v1/threads", "")
            .await
            .error(507, "store_full")
            .to_string()
            .contains("--thread-quota")
    );
    b.act(&first, "fork", "").await.error(507, "store_full");
    b.append(&first, user("x")).await.ok();
    assert_eq!(
        (b.create(keyed.clone()).await, b.create(repeatable).await),
        (first.clone(), second)
    );
    for _ in 0..6 {
        replicas[1].with(&large).create(json!({})).await;
    }
    a.delete(&first, "").await.ok();
    eventually("the other replica has room", async || {
        b.post("/v1/threads", "").await.status == 200
    })
    .await;

    let session = a.start(keyed.clone()).await;
    b.post("/v1/sessions", "").await.error(507, "store_full");
    assert_eq!(b.start(keyed).await, session);
}

#[tokio::test]
async fn a_tenant_that_waits_is_served_again_and_leaves_no_key() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica_with(&["--rate-limit", "2/s"]);
    eventually("it is refused", async || {
        join_all((0..8).map(|_| server.get("/v1/whoami")))
            .await
            .iter()
            .any(|reply| reply.status == 429)
    })
    .await;
    eventually("it is served", async || server.list("").await.status == 200).await;
    eventually("the debt is gone", async || rig.key_count() == 0).await;
}

#[tokio::test]
async fn limits_add_no_round_trip_to_an_append() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica_with(&["--rate-limit", "10000/h", "--thread-quota", "5"]);
    let (began, id) = (Instant::now(), server.create(json!({})).await);
    let calls = async |script: &str| {
        server.metric(&format!(r#"store_calls_total{{script="{script}",outcome="ok"}}"#)).await
            as u128
    };
    let counts = calls("count").await;
    assert!(counts > 0);
    join_all((0..200).map(async |_| server.append(&id, user("x")).await.ok())).await;
    assert_eq!((calls("append").await, calls("count").await), (200, counts));
    let reports = calls("spend").await;
    assert!(reports <= 1 + began.elapsed().as_millis() / 100, "requests are reported in batches");
}
