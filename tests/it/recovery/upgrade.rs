//! From version 1: the marks that stop its replicas, and the job that brings its records to the ledger.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::json;

use super::{redis, restored};
use crate::support::{Fault, Proxy, RedisServer, Replica, Workshop, eventually, user};
use crate::versions::{Witness, json_of, opening, releases};

/// Version 1 makes this check before every write.
const OLD_WRITE: &str = r"local marker = redis.call('GET', KEYS[1])
if marker and string.sub(marker, 1, 3) ~= '\0' .. '1 ' then return 0 end
return 1";

fn version_1() -> (Workshop, Witness, String) {
    let fixture = releases().next().unwrap().join("redis");
    (
        opening::open(&fixture),
        json_of(fixture.join("witness.json")),
        fixture.join("keys.json").display().to_string(),
    )
}

fn marked(redis: &RedisServer) -> usize {
    let keys: Vec<String> = redis.run(&["KEYS", "*}:format"]);
    keys.iter().filter(|key| redis.run::<String>(&["GET", key]).starts_with("\x002")).count()
}

#[tokio::test(flavor = "multi_thread")]
async fn an_interrupted_upgrade_is_finished_and_records_stay_readable() {
    let (mut shop, witness, keys) = version_1();
    let (proxy, before) = (Proxy::start(redis(&mut shop).port), shop.everything());
    // The first partition is marked last, in a call that names its queue of jobs.
    proxy.inject(Fault::DropRequest, "tk:{mm}:jobs\r\n", usize::MAX);
    let mut first =
        Replica::spawn(shop.command().args(["--redis-url", &proxy.url(), "--keys-file", &keys]));
    let id = witness.id("capped");
    eventually("the others are marked", async || marked(redis(&mut shop)) == 63).await;
    first.with(&witness.ada).append(id, user("refused")).await.error(503, "unavailable");
    first.kill();
    assert_eq!((marked(redis(&mut shop)), shop.everything()), (63, before));
    assert!(shop.run("export", &["--tenant", "Acme Inc"]).success().contains(id));

    let second = shop.replica_with(&["--keys-file", &keys]);
    assert_eq!(second.with(&witness.ada).append(id, user("x")).await.ok()["last_seq"], 11);
    assert_eq!(marked(redis(&mut shop)), 64);
}

#[tokio::test(flavor = "multi_thread")]
async fn no_old_write_is_taken_once_a_new_one_has_been() {
    let (mut shop, witness, keys) = version_1();
    let mut connection = redis(&mut shop).connect();
    let tags = include_str!("../../../src/storage/store/keys.rs")
        .split_once("64] = [")
        .unwrap()
        .1
        .split_once(']')
        .unwrap()
        .0;
    let markers: Vec<_> =
        tags.split('"').skip(1).step_by(2).map(|tag| format!("tk:{{{tag}}}:format")).collect();
    let has_written = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let old_writer = scope.spawn(|| {
            let mut taken = 0;
            loop {
                let is_late = has_written.load(SeqCst);
                let write = |marker| {
                    ::redis::Script::new(OLD_WRITE)
                        .key(marker)
                        .invoke::<usize>(&mut connection)
                        .unwrap()
                };
                let now: usize = markers.iter().map(write).sum();
                if is_late {
                    return (taken, now);
                }
                taken += now;
            }
        });
        let replica = shop.replica_with(&["--keys-file", &keys]);
        let server = replica.with(&witness.ada);
        let (read, write) = tokio::task::block_in_place(|| {
            let both = async {
                tokio::join!(server.list(""), server.append(witness.id("capped"), user("x")))
            };
            tokio::runtime::Handle::current().block_on(both)
        });
        has_written.store(true, SeqCst);
        assert!(read.ok()["items"][0].is_object() && write.status == 200);
        assert!(matches!(old_writer.join().unwrap(), (64.., 0)));
    });
}

#[tokio::test]
async fn what_version_1_stored_reaches_the_ledger_and_survives_a_loss() {
    let (mut shop, witness, keys) = version_1();
    let replica = shop.replica_with(&["--keys-file", &keys]);
    let server = replica.with(&witness.admin);
    let bucket = shop.bucket();
    eventually("the job has run", async || {
        let is_queue = |key: &String| key.ends_with(":reviews") || key.ends_with(":ledger");
        bucket.held().await.has('m', witness.id("memory"))
            && !redis(&mut shop).keys().iter().any(is_queue)
    })
    .await;
    let lasting = async || {
        let export = server.get("/v1/export").await.text;
        let is_kept = |line: &&str| {
            ["memory", "doc", "event", "state", "artifact", "bytes"]
                .iter()
                .any(|kind| line.starts_with(&format!("{{\"{kind}\"")))
        };
        export.lines().filter(is_kept).map(String::from).collect::<Vec<_>>()
    };
    let before = lasting().await;
    redis(&mut shop).say("FLUSHALL");
    restored(&server).await;
    assert!(before.len() > 10);
    assert_eq!(lasting().await, before);
    assert_eq!(replica.with(&witness.ada).start(json!({"key": "live"})).await, witness.id("live"));
}

#[tokio::test]
async fn turns_that_version_1_did_not_recognise_are_pinned_by_the_review() {
    let mut shop = Workshop::redis_and_folder();
    let replica = shop.replica();
    let said = |kind: &str, text: &str| json!({"type": kind, "data": {"content": text}});
    let mut turns =
        vec![said("system", "Be brief."), said("system", "Be kind."), said("human", "Why?")];
    turns.extend((0..40).map(|n| said("ai", &format!("Reason {n}, at some length or other."))));
    let id = replica.create(json!({"turns": turns})).await;
    let seen = async || {
        let history = replica.history(&id, "max_tokens=60").await.ok()["messages"].take();
        (history, replica.list("").await.ok()["items"][0]["preview"].take())
    };
    let right = seen().await;
    assert_eq!((&right.0[1]["content"], &right.1), (&json!("Be kind."), &json!("Why?")));

    // Version 1 took these for turns of no kind, in the first dialect.
    let as_version_1 = r"for i = 0, 42 do
          local turn = redis.call('LINDEX', KEYS[1] .. ':turns', i)
          redis.call('LSET', KEYS[1] .. ':turns', i, turn:sub(1, 1) .. '\0\0' .. turn:sub(4))
        end
        local state = redis.call('HGET', KEYS[1], 'state')
        state = state:sub(1, 25) .. struct.pack('>d', 0) .. state:sub(34, 137) .. '\0' .. state:sub(139)
        redis.call('HDEL', KEYS[1], 'preview')
        return redis.call('HSET', KEYS[1], 'state', state)";
    let hash = redis(&mut shop).keys().into_iter().find(|key| key.ends_with(&id)).unwrap();
    redis(&mut shop).run::<u8>(&["EVAL", as_version_1, "1", &hash]);
    assert_ne!(seen().await.0, right.0);
    let review = format!("r{}default", "\0".repeat(16));
    redis(&mut shop).run::<u8>(&["ZADD", "tk:{mm}:jobs:reviews", "0", &review]);
    eventually("the review has run", async || seen().await == right).await;
}
