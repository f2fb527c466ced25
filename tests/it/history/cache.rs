//! A replica that keeps turns shows what one that keeps none does.

use std::time::Duration;

use fastrand::Rng;
use reqwest::Method;
use serde_json::{Value, json};

use super::FORMATS;
use crate::support::{
    Backend, Client, RedisServer, Reply, Rig, assistant, calls, numbered, result, user,
};

type Snapshot = Vec<(String, Vec<u8>)>;

fn snapshot(redis: &RedisServer) -> Snapshot {
    let dump = |key: String| Some((redis.run::<Option<_>>(&["DUMP", &key])?, key));
    redis.keys().into_iter().filter_map(dump).map(|(dump, key)| (key, dump)).collect()
}

/// No connection breaks, so nothing but the thread itself can tell a replica.
fn roll_back(redis: &RedisServer, snapshot: &Snapshot) {
    let mut steps = redis::pipe();
    steps.atomic().cmd("FLUSHALL");
    for (key, dump) in snapshot {
        steps.cmd("RESTORE").arg(key).arg(0).arg(dump);
    }
    steps.exec(&mut redis.connect()).unwrap();
}

fn turns(random: &mut Rng) -> Vec<Value> {
    let text = format!("{} {}", random.u64(..), "word ".repeat(random.usize(..30)));
    let call = format!("call_{}", random.u32(..));
    match random.u8(..8) {
        0 => vec![json!({"role": "system", "content": text})],
        1 => vec![calls(&[&call]), result(&call, &text)],
        2 => vec![json!({"role": "user", "content": text, "files": [call]})],
        3 => vec![user(text)],
        _ => vec![assistant(text)],
    }
}

/// Some of these are refused, which is as good a step as any.
async fn change(server: &Client, id: &str, random: &mut Rng) {
    let last = server.thread(id, "limit=1").await.ok()["last_seq"].as_u64().unwrap();
    let seq = random.u64(last.saturating_sub(12).max(1)..=last.max(1));
    let turn = |method| server.request(method, &format!("/v1/threads/{id}/turns/{seq}"));
    let reply = match random.u8(..24) {
        0 => Reply::of(turn(Method::DELETE)).await,
        1 => Reply::of(turn(Method::PATCH).json(&json!({"metadata": {"n": seq}}))).await,
        2 => server.act(id, "rewind", json!({"to_seq": seq})).await,
        3 => {
            server
                .act(
                    id,
                    "compact",
                    json!({"summary": format!("{}", random.u64(..)), "through_seq": seq}),
                )
                .await
        }
        4 => server.patch(id, json!({"max_turns": random.u8(4..20)})).await,
        _ => server.append(id, json!({"turns": turns(random)})).await,
    };
    assert!(reply.status < 500, "{}", reply.text);
}

async fn check(rig: &Rig, flags: &[&str], thread: Value, mut disturb: impl AsyncFnMut(&mut Rng)) {
    let replicas = [0; 3].map(|_| rig.replica_with(flags));
    let witness = rig.replica_with(&[flags, &["--history-cache", "0"]].concat());
    for seed in 0..2 {
        let (mut random, id) = (Rng::with_seed(seed), witness.create(thread.clone()).await);
        let budgets =
            [[None, None, Some(300)], [Some(60), Some(400), Some(100_000)]][seed as usize];
        for step in 0..150 {
            change(&replicas[random.usize(..3)], &id, &mut random).await;
            disturb(&mut random).await;
            let (budget, format) =
                (random.choice(budgets).unwrap(), random.choice(FORMATS).unwrap());
            let query = format!(
                "format={format}&max_tokens={}",
                budget.map_or(String::new(), |most| format!("{most}"))
            );
            let reader = &replicas[random.usize(..3)];
            let mut seen = if random.u8(..4) == 0 {
                let history = json!({"max_tokens": budget, "format": format});
                reader
                    .append(&id, json!({"turns": turns(&mut random), "history": history}))
                    .await
                    .ok()["history"]
                    .take()
            } else {
                reader.history(&id, &query).await.ok()
            };
            let expected = witness.history(&id, &query).await.ok();
            // Between the two reads, a job may move turns to the archive, and their files with them.
            if let (false, Some(files)) = (flags.is_empty(), seen["files"].as_array_mut()) {
                files.truncate(expected["files"].as_array().unwrap().len());
            }
            assert_eq!(seen, expected, "seed {seed}, step {step}, {query}");
        }
    }
}

#[tokio::test]
async fn no_edit_delete_or_rollback_shows_a_stale_turn() {
    let rig = Rig::new(Backend::Redis);
    let (Rig::Redis(redis), mut step, mut saved) = (&rig, 0, Snapshot::new()) else {
        unreachable!()
    };
    let disturb = async |random: &mut Rng| {
        if step % 15 == 0 {
            saved = snapshot(redis);
        } else if random.u8(..5) == 0 {
            roll_back(redis, &saved);
        }
        step += 1;
    };
    check(&rig, &[], json!({"max_turns": 10}), disturb).await;
}

#[tokio::test]
async fn nor_does_a_turn_that_has_gone_to_the_archive() {
    let (rig, folder) = (Rig::new(Backend::Redis), tempfile::tempdir().unwrap());
    let objects = format!("file://{}", folder.path().display());
    let idle = async |random: &mut Rng| {
        tokio::time::sleep(Duration::from_millis(if random.u8(..100) == 0 { 2_500 } else { 0 }))
            .await
    };
    let thread = json!({"max_turns": 6, "ttl": "500ms", "archive_for": "1d"});
    check(&rig, &["--objects-url", &objects], thread, idle).await;
}

#[tokio::test]
async fn a_replica_reads_each_turn_once_and_shows_none_to_a_stranger() {
    let rig = Rig::new(Backend::Redis);
    let (Rig::Redis(redis), writer, reader) = (&rig, rig.replica(), rig.replica()) else {
        unreachable!()
    };
    let id = writer.create(json!({"user_id": "ada", "turns": numbered(1..=20)})).await;
    let first = reader.history(&id, "").await.ok();
    // Nothing but a replica's own copy can bring this turn back.
    let list = redis.keys().into_iter().find(|key| key.ends_with(":turns")).unwrap();
    redis.say(&format!("LSET {list} 5 unreadable"));
    writer.append(&id, assistant("new")).await.ok();
    let second = reader.history(&id, "").await.ok();
    assert_eq!(
        second["messages"],
        json!([first["messages"].as_array().unwrap(), &[assistant("new")][..]].concat())
    );
    reader.history(&id, "user_id=bob").await.error(404, "not_found");
    writer.delete(&id, "").await.ok();
    reader.history(&id, "").await.error(404, "not_found");
}
