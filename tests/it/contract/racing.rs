//! Many writers, two replicas, one thread.

use std::collections::HashSet;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{Rig, each, on_every_store, user};

on_every_store!(
    sixteen_writers_leave_exactly_eight_hundred_turns,
    of_racing_guarded_appends_one_wins,
    racing_repeats_of_one_write_apply_once,
    racing_patches_all_apply,
);

async fn sixteen_writers_leave_exactly_eight_hundred_turns(rig: Rig) {
    let replicas = [rig.replica(), rig.replica()];
    let write = async |writer: usize| {
        let body = json!({"key": "shared", "max_turns": 1000});
        let thread = replicas[writer % 2].post("/v1/threads", body).await.ok();
        let id = thread["thread_id"].as_str().unwrap().to_owned();
        let batch = if writer < 12 { 1 } else { 5 };
        for start in (0..50).step_by(batch) {
            let turns: Vec<_> =
                (start..start + batch).map(|n| user(format!("{writer} {n}"))).collect();
            replicas[(writer + start) % 2].append(&id, json!({"turns": turns})).await.ok();
        }
        (id, thread["created"] == true)
    };
    let outcomes = join_all((0..16).map(write)).await;
    assert_eq!(outcomes.iter().map(|(id, _)| id).collect::<HashSet<_>>().len(), 1);
    assert_eq!(outcomes.iter().filter(|(_, created)| *created).count(), 1);

    let turns = replicas[0].turns(&outcomes[0].0).await;
    assert_eq!(each(&turns, "seq"), (1..=800).collect::<Value>());
    let (mut next, mut previous) = ([0; 16], 0);
    for turn in turns.as_array().unwrap() {
        let (writer, number) = turn["content"].as_str().unwrap().split_once(' ').unwrap();
        let writer: usize = writer.parse().unwrap();
        assert_eq!(number, next[writer].to_string(), "writer {writer} is out of order");
        assert!(writer < 12 || next[writer] % 5 == 0 || previous == writer, "a batch is split");
        (next[writer], previous) = (next[writer] + 1, writer);
    }
}

async fn of_racing_guarded_appends_one_wins(rig: Rig) {
    let replicas = [rig.replica(), rig.replica()];
    let id = replicas[0].create(json!({})).await;
    let body = json!({"turns": [user("x")], "expected_seq": 0});
    let replies = join_all((0..16).map(|n| replicas[n % 2].append(&id, &body))).await;
    let mut statuses: Vec<_> = replies.iter().map(|reply| reply.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [&[200][..], &[409; 15]].concat());
}

async fn racing_repeats_of_one_write_apply_once(rig: Rig) {
    let replicas = [rig.replica(), rig.replica()];
    let once = async |path: String, body: Value| {
        let replies = join_all((0..16).map(|n| replicas[n % 2].post(&path, &body))).await;
        let ids: HashSet<_> =
            replies.iter().map(|reply| reply.ok()["continuation_id"].take()).collect();
        assert_eq!(ids.len(), 1);
        ids.iter().next().unwrap().as_str().unwrap().to_owned()
    };
    let id = once("/v1/threads".into(), json!({"idempotency_key": "a"})).await;
    once(format!("/v1/threads/{id}/turns"), json!({"turns": [user("x")], "idempotency_key": "b"}))
        .await;
    once(format!("/v1/threads/{id}/fork"), json!({"idempotency_key": "c"})).await;
    assert_eq!(each(&replicas[0].list("").await.ok()["items"], "last_seq"), json!([1, 1]));
}

async fn racing_patches_all_apply(rig: Rig) {
    let replicas = [rig.replica(), rig.replica()];
    let id = replicas[0].create(json!({})).await;
    let patches =
        (0..16).map(|n| replicas[n % 2].patch(&id, json!({"metadata": {n.to_string(): n}})));
    join_all(patches).await.iter().for_each(|reply| drop(reply.ok()));
    let thread = replicas[0].thread(&id, "").await.ok();
    assert_eq!(
        (thread["metadata"].as_object().unwrap().len(), &thread["revision"]),
        (16, &json!(17))
    );
}
