//! From a task's start to its finish.

use futures_util::future::join_all;
use serde_json::{Map, Value, json};

use super::{Job, listed};
use crate::support::{Rig, eventually, on_every_store};

on_every_store!(
    a_task_is_asked_answered_and_finished_through_any_replica,
    a_key_has_one_worker,
    those_who_wait_are_woken,
    any_calls_leave_what_a_model_says,
    lists_follow_owner_status_and_thread,
    bad_requests_change_nothing,
);

async fn a_task_is_asked_answered_and_finished_through_any_replica(rig: Rig) {
    let (a, b) = (rig.replica(), rig.replica());
    let worker = Job::start(&a, json!({"name": "build", "metadata": {"n": 1}})).await;
    let client = worker.through(&b);
    let new = client.get("").await.ok();
    assert_eq!(
        json!([
            new["status"],
            new["name"],
            new["metadata"],
            new["ttl"],
            new["lease"],
            new["revision"]
        ]),
        json!(["working", "build", {"n": 1}, "1d", "30s", 1])
    );
    assert!(new.get("token").is_none());
    assert_eq!(worker.send("progress", json!({})).await.ok(), new);

    let asking =
        json!({"status_message": "Asking", "input_requests": {"x": {"q": 1}, "y": {"q": 2}}});
    assert_eq!(worker.send("progress", asking.clone()).await.ok()["status"], "input_required");
    let half = client.answer(json!({"x": "one", "unknown": 0})).await;
    assert_eq!(half["input_requests"], json!({"y": {"q": 2}}));
    assert_eq!(worker.send("progress", asking).await.ok(), half);
    let again = json!({"input_requests": {"x": {"q": 3}}});
    assert_eq!(
        worker.send("progress", again).await.error(409, "conflict")["field"],
        "input_requests"
    );
    let whole = client.answer(json!({"x": "changed", "y": null})).await;
    assert_eq!(
        json!([whole["status"], whole["input_responses"]]),
        json!(["working", {"x": "one", "y": null}])
    );

    for action in ["progress", "finish"] {
        let body = if action == "finish" {
            json!({"token": "x", "result": 1})
        } else {
            json!({"token": "x"})
        };
        assert_eq!(worker.send(action, body).await.error(409, "conflict")["field"], "token");
    }
    let result = r#"{"isError":true,"n":123456789012345678901234567890}"#;
    let finish = format!(r#"{{"token":{},"result":{result}}}"#, worker.token);
    let path = format!("/v1/tasks/{}/finish", worker.id);
    let done = a.post(&path, &finish).await;
    assert!(done.ok()["status"] == "completed" && done.text.contains(result));
    for late in [
        b.post(&path, &finish).await,
        client.send("cancel", json!({})).await,
        client.get("wait=1h").await,
    ] {
        assert_eq!(late.text, done.text);
    }
    worker.send("finish", json!({"result": 2})).await.error(409, "conflict");
    worker.send("progress", json!({})).await.error(409, "conflict");
}

async fn a_key_has_one_worker(rig: Rig) {
    let replicas = [rig.replica(), rig.replica()];
    for round in 0..10 {
        let body = |n: usize| json!({"name": "x", "idempotency_key": round.to_string(), "token": format!("t{n}")});
        let made =
            join_all((0..6).map(async |n| replicas[n % 2].post("/v1/tasks", body(n)).await.ok()))
                .await;
        let winners: Vec<_> = (0..6).filter(|n| made[*n]["created"] == true).collect();
        let [winner] = winners[..] else { panic!("{made:?}") };
        for (n, reply) in made.iter().enumerate() {
            assert_eq!(
                (&reply["task_id"], reply.get("token").is_some()),
                (&made[0]["task_id"], n == winner)
            );
        }
        assert_eq!(replicas[0].post("/v1/tasks", body(winner)).await.ok(), made[winner]);
    }
    let server = &replicas[0];
    let bare = json!({"name": "x", "idempotency_key": "0"});
    assert_eq!(server.post("/v1/tasks", &bare).await.ok()["created"], false);
    assert_eq!(server.pinned("ada").post("/v1/tasks", &bare).await.ok()["created"], true);
    server
        .post("/v1/tasks", json!({"name": "y", "idempotency_key": "0"}))
        .await
        .error(409, "conflict");

    let brief = json!({"ttl": "200ms", "idempotency_key": "brief"});
    let first = Job::start(server, brief.clone()).await;
    eventually("it has expired", async || first.get("").await.status == 404).await;
    assert_eq!(server.post("/v1/tasks", brief).await.ok()["created"], true);
}

/// A wait that nothing wakes reads again after 22 seconds at the earliest.
async fn those_who_wait_are_woken(rig: Rig) {
    let (a, b) = (rig.replica(), rig.replica());
    let worker = Job::start(&a, json!({"lease": "1h"})).await;
    let client = worker.through(&b);
    assert_eq!(worker.get("wait=50ms").await.ok()["revision"], 1);
    let steps = [
        (
            "",
            &client,
            "progress",
            json!({"input_requests": {"x": {}}}),
            "status",
            json!("input_required"),
        ),
        (
            "&after_revision=2",
            &client,
            "input",
            json!({"input_responses": {"x": 1}}),
            "input_responses",
            json!({"x": 1}),
        ),
        ("&after_revision=3", &client, "cancel", json!({}), "cancel_requested", json!(true)),
        (
            "&after_revision=99",
            &client,
            "finish",
            json!({"cancelled": true}),
            "status",
            json!("cancelled"),
        ),
    ];
    for (query, actor, action, body, field, expected) in steps {
        let acting = async {
            eventually("it waits", async || a.metric("followers").await == 1.0).await;
            actor.send(action, body).await.ok()
        };
        let query = format!("wait=55{query}");
        let waiting = tokio::time::timeout(std::time::Duration::from_secs(20), worker.get(&query));
        assert_eq!(tokio::join!(waiting, acting).0.unwrap().ok()[field], expected);
    }
}

async fn any_calls_leave_what_a_model_says(rig: Rig) {
    let replicas = [rig.replica(), rig.replica()];
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let job = Job::start(&replicas[0], json!({"lease": "1h"})).await;
        let (mut open, mut answers, mut cancel, mut end) = (Map::new(), Map::new(), false, None);
        let mut last = job.get("").await.ok();
        for step in 0..25 {
            let job = job.through(&replicas[random.usize(..2)]);
            let keys: Map<_, _> =
                (0..random.u8(..3)).map(|_| (random.u8(..6).to_string(), json!(step))).collect();
            let is_live = end.is_none();
            let (reply, is_refused) = match random.u8(..20) {
                0 => {
                    let (field, value, status) = [
                        ("result", json!(step), "completed"),
                        ("error", json!({"code": step, "message": ""}), "failed"),
                    ][random.usize(..2)]
                    .clone();
                    end.get_or_insert(status);
                    (job.send("finish", json!({field: value})).await, !is_live)
                }
                1 => {
                    cancel |= is_live;
                    (job.send("cancel", json!({})).await, false)
                }
                2..10 => {
                    let requests: Map<_, _> =
                        keys.keys().map(|key| (key.clone(), json!({}))).collect();
                    open = requests
                        .clone()
                        .into_iter()
                        .filter(|(key, _)| !answers.contains_key(key))
                        .collect();
                    (job.send("progress", json!({"input_requests": requests})).await, !is_live)
                }
                _ => {
                    answers.extend(
                        keys.clone()
                            .into_iter()
                            .filter(|(key, _)| is_live && open.remove(key).is_some()),
                    );
                    (job.send("input", json!({"input_responses": keys})).await, false)
                }
            };
            assert_eq!(reply.status, if is_refused { 409 } else { 200 }, "seed {seed}: {reply:?}");
            let status = end.unwrap_or(if open.is_empty() { "working" } else { "input_required" });
            let asked = (status == "input_required").then_some(&open);
            let seen = |task: &Value| {
                json!(
                    ["status", "input_requests", "input_responses", "cancel_requested"]
                        .map(|name| &task[name])
                )
            };
            let now = job.get("").await.ok();
            assert_eq!(
                seen(&now),
                json!([status, asked, answers, cancel]),
                "seed {seed}, step {step}"
            );
            assert!(
                seen(&now) == seen(&last) || now["revision"].as_u64() > last["revision"].as_u64()
            );
            assert!(listed(&job.server, &format!("status={status}")).await.contains(&job.id));
            last = now;
        }
    }
}

async fn lists_follow_owner_status_and_thread(rig: Rig) {
    let server = rig.replica();
    let (ada, thread) = (server.pinned("ada"), server.create(json!({})).await);
    let nobodys = Job::start(&server, json!({"continuation_id": thread})).await.id;
    let done = Job::start(&ada, json!({"continuation_id": thread})).await;
    let working = Job::start(&ada, json!({})).await.id;
    done.send("finish", json!({"result": "large"})).await.ok();

    assert_eq!(listed(&server, "").await, [&*nobodys]);
    assert_eq!(listed(&ada, "").await, [&*working, &done.id]);
    assert_eq!(listed(&ada, "status=working").await, [&*working]);
    assert_eq!(listed(&server, "all_users").await, [&*working, &done.id, &nobodys]);
    assert_eq!(
        listed(&server, &format!("all_users&continuation_id={thread}")).await,
        [&*done.id, &nobodys]
    );
    let cursor = ada.get("/v1/tasks?limit=1").await.ok()["next_cursor"].take();
    let rest = ada.get(&format!("/v1/tasks?cursor={}", cursor.as_str().unwrap())).await.ok();
    assert!(rest["items"][0]["status"] == "completed" && rest["items"][0].get("result").is_none());
    done.through(&server.pinned("bob")).get("").await.error(404, "not_found");
}

async fn bad_requests_change_nothing(rig: Rig) {
    let server = rig.replica_with(&["--task-quota", "3", "--max-retention", "2d"]);
    for (field, value) in
        [("ttl", json!(0)), ("lease", json!("2h")), ("metadata", json!([])), ("token", json!(" "))]
    {
        server.post("/v1/tasks", json!({field: value})).await.invalid(field);
    }
    server.get("/v1/tasks/nonsense").await.invalid("task_id");
    server.get("/v1/tasks?status=done").await.invalid("status");
    let keyed = json!({"idempotency_key": "k", "ttl": "30d"});
    let job = Job::start(&server, keyed.clone()).await;
    let before = job.get("").await.ok();
    assert_eq!(before["ttl"], "2d");
    for (field, body) in [
        ("result", json!({})),
        ("result", json!({"result": 1, "cancelled": true})),
        ("error", json!({"error": {"message": "no code"}})),
    ] {
        job.send("finish", body).await.invalid(field);
    }
    job.send("progress", json!({"status_message": "x".repeat(5_000)}))
        .await
        .error(413, "too_large");
    job.send("progress", json!({"input_requests": {"a": "x".repeat(1 << 20)}}))
        .await
        .error(413, "too_large");
    assert_eq!(job.get("").await.ok(), before);

    for result in [Value::Null, json!("")] {
        let other = Job::start(&server, json!({})).await;
        other.send("finish", json!({"result": result, "error": null})).await.ok();
        assert_eq!(other.get("").await.ok().get("result"), Some(&result));
    }
    let refusal = server.post("/v1/tasks", json!({})).await.error(507, "store_full");
    assert!(refusal["message"].as_str().unwrap().contains("--task-quota"));
    assert_eq!(server.post("/v1/tasks", keyed).await.ok()["task_id"], job.id);
}
