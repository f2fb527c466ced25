//! Lapses, expiry, large results, erasure and a store that loses tasks.

use reqwest::Method;
use serde_json::json;

use super::{Job, large, listed};
use crate::recovery::{redis, restored};
use crate::support::{
    Backend, Fault, ManualClock, Proxy, Replica, Reply, Rig, Workshop, eventually, on_all_objects,
    on_every_store,
};

on_every_store!(a_silent_workers_task_ends_and_says_why);
on_all_objects!(
    a_large_result_is_an_object_until_its_task_expires,
    an_erasure_takes_tasks_results_and_events
);

async fn a_silent_workers_task_ends_and_says_why(rig: Rig) {
    let server = rig.replica();
    let [waited, unread, stopped] = [
        Job::start(&server, json!({"lease": "1s"})).await,
        Job::start(&server, json!({"lease": "1s"})).await,
        Job::start(&server, json!({"lease": "3s"})).await,
    ];
    assert_eq!(stopped.send("cancel", json!({})).await.ok()["status"], "working");
    let failed = waited.get("wait=20").await.ok();
    assert_eq!(json!([failed["status"], failed["error"]["code"]]), json!(["failed", -32603]));
    assert!(failed["status_message"].as_str().unwrap().contains("lease"));
    waited.send("finish", json!({"result": "late"})).await.error(409, "conflict");
    eventually("its job has found it", async || {
        listed(&server, "status=failed").await.contains(&unread.id)
    })
    .await;
    let cancelled = stopped.get("wait=20").await.ok();
    assert!(cancelled["status"] == "cancelled" && cancelled.get("error").is_none());
}

fn results(shop: &Workshop) -> usize {
    shop.contents().iter().filter(|path| path.contains("/tasks/")).count()
}

async fn a_large_result_is_an_object_until_its_task_expires(shop: Workshop) {
    let (a, b) = (shop.replica(), shop.replica());
    let job = Job::start(&a, json!({"ttl": "1h"})).await;
    job.send("finish", json!({"token": "wrong", "result": large()})).await.error(409, "conflict");
    assert_eq!(results(&shop), 0);
    for _ in 0..2 {
        job.send("finish", json!({"result": large()})).await.ok();
    }
    job.send("finish", json!({"result": [large()]})).await.error(409, "conflict");
    assert!(job.through(&b).get("").await.ok()["result"] == large() && results(&shop) == 1);

    let damaged = Job::start(&a, json!({"ttl": "1h"})).await;
    damaged.send("finish", json!({"result": large()})).await.ok();
    shop.lose(shop.contents().iter().find(|path| path.contains(&damaged.id)).unwrap());
    damaged.get("").await.error(500, "damaged");

    let clock = ManualClock::new();
    clock.advance(3_601);
    shop.library(clock).await.run_due_jobs().await.unwrap();
    job.get("").await.error(404, "not_found");
    assert_eq!((results(&shop), listed(&a, "").await.len()), (0, 0));
}

#[tokio::test]
async fn without_object_storage_a_large_result_is_refused_and_an_expired_task_leaves_no_key() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let job = Job::start(&server.pinned("ada"), json!({"ttl": "4s", "idempotency_key": "k"})).await;
    let refusal = job.send("finish", json!({"result": large()})).await.error(413, "too_large");
    assert!(refusal["message"].as_str().unwrap().contains("--objects-url"));
    job.send("finish", json!({"result": "shorter"})).await.ok();
    eventually("all has gone", async || rig.key_count() == 0).await;
}

async fn an_erasure_takes_tasks_results_and_events(shop: Workshop) {
    let server = shop.replica();
    let mut jobs = Vec::new();
    for user in ["ada", "ada2"].map(|user| server.pinned(user)) {
        let (done, working) =
            (Job::start(&user, json!({})).await, Job::start(&user, json!({"lease": "1h"})).await);
        done.send("finish", json!({"result": large()})).await.ok();
        jobs.push([done, working]);
    }
    let erasing = async {
        eventually("its worker waits", async || server.metric("followers").await == 1.0).await;
        for topic in 0..120 {
            let event = json!({"topic": topic.to_string(), "event": "private"});
            server.pinned("ada").post("/v1/notifications", event).await.ok();
        }
        Reply::of(server.request(Method::DELETE, "/v1/users/ada")).await.ok()
    };
    let (heard, erased) = tokio::join!(jobs[0][1].get("wait=55"), erasing);
    if let Rig::Redis(redis) = &shop.rig {
        assert!(
            !redis.keys().iter().any(|key| key.contains(":topic") || key.contains(&jobs[0][0].id))
        );
    }
    heard.error(404, "not_found");
    assert_eq!((&erased["tasks"], results(&shop)), (&json!(2), 1));
    assert_eq!(listed(&server, "all_users").await, [&*jobs[1][1].id, &jobs[1][0].id]);
    assert_eq!(jobs[1][0].get("").await.ok()["result"], large());
}

#[tokio::test]
async fn a_snapshot_brings_no_erased_task_back_and_a_loss_leaves_no_result_behind() {
    let mut shop = Workshop::redis_and_folder();
    let server = shop.replica();
    let hers = Job::start(&server.pinned("ada"), json!({})).await;
    let his = Job::start(&server.pinned("bob"), json!({})).await;
    his.send("finish", json!({"result": large()})).await.ok();
    redis(&mut shop).say("SAVE");
    Reply::of(server.request(Method::DELETE, "/v1/users/ada")).await.ok();
    redis(&mut shop).crash();
    assert_ne!(hers.get("").await.status, 200);
    restored(&server).await;
    hers.get("").await.error(404, "not_found");
    assert_eq!(his.get("").await.ok()["result"], large());

    shop.rig.wipe();
    restored(&server).await;
    his.get("").await.error(404, "not_found");
    Reply::of(server.request(Method::DELETE, "/v1/users/bob")).await.ok();
    assert_eq!(results(&shop), 0);
}

#[tokio::test]
async fn a_full_store_takes_renewals_cancels_and_failures() {
    let rig = Rig::new(Backend::Redis);
    let (Rig::Redis(redis), server) = (&rig, rig.replica()) else { unreachable!() };
    let job = Job::start(&server, json!({})).await;
    redis.say("CONFIG SET maxmemory 1");
    job.send("finish", json!({"result": 1})).await.error(507, "store_full");
    job.send("progress", json!({})).await.ok();
    job.send("cancel", json!({})).await.ok();
    job.send("finish", json!({"error": {"code": 1, "message": "No room."}})).await.ok();
}

#[tokio::test]
async fn a_lost_reply_of_redis_costs_nothing() {
    let rig = Rig::new(Backend::Redis);
    let Rig::Redis(redis) = &rig else { unreachable!() };
    let proxy = Proxy::start(redis.port);
    let server = Replica::start(&["--redis-url", &proxy.url()]);
    let other = rig.replica();
    let mut listener = super::notifications::listen(&other, "t").await;
    for is_faulty in [false, true] {
        let lose = |mark| is_faulty.then(|| proxy.inject(Fault::DropReply, mark, 1));
        lose(":k:");
        let job = Job::start(&server, json!({})).await;
        lose(":k:");
        assert_eq!(job.send("finish", json!({"result": 1})).await.ok()["revision"], 2);
        lose(":topic:");
        server.post("/v1/notifications", json!({"topic": "t", "event": is_faulty})).await.ok();
    }
    assert_eq!(listed(&server, "").await.len(), 2);
    server.post("/v1/notifications", json!({"topic": "t", "event": "last"})).await.ok();
    for event in [json!(false), json!(true), json!("last")] {
        assert_eq!(listener.next().await.unwrap().1, event);
    }
}
