//! Hot, cold, hot again, and gone.

use futures_util::future::join_all;
use serde_json::json;
use threadkeep::Threadkeep;

use super::{Desk, bulky, texts};
use crate::support::{
    Backend, Outcome, Rig, Workshop, binary, each, eventually, numbered, on_all_objects, user,
};

on_all_objects!(
    five_thousand_turns_go_cold_and_return_on_another_replica,
    a_cold_thread_is_listed_and_read_without_being_revived,
    every_write_finds_a_cold_thread,
    a_long_thread_forks_into_one_that_outlives_it,
    when_retention_ends_nothing_remains,
    a_deleted_thread_leaves_only_a_tombstone_for_90_days,
);

const AWKWARD: &str = r#"{"role":"user","content":"é\u0000","x":{"a":[],"o":{},"n":9007199254740993,"f":1.10,"z":null}}"#;

async fn five_thousand_turns_go_cold_and_return_on_another_replica(shop: Workshop) {
    let first =
        shop.replica_with(&["--archive-for", "1d", "--thread-ttl", "2s", "--max-turns", "10"]);
    let id =
        first.post("/v1/threads", format!(r#"{{"turns":[{AWKWARD}]}}"#)).await.ok()["thread_id"]
            .take();
    let (id, turns) = (id.as_str().unwrap(), bulky(2..=5_000));
    for batch in turns.chunks(500) {
        assert_eq!(first.append(id, json!({"turns": batch})).await.ok()["dropped_turns"], 0);
    }
    let before = first.turns(id).await;
    assert_eq!(
        each(&before, "content").as_array().unwrap()[1..],
        *each(&turns.into(), "content").as_array().unwrap()
    );
    eventually("it is cold", async || !shop.rig.is_hot(id)).await;
    drop(first);

    let others = [shop.replica(), shop.replica()];
    let reviving =
        others.iter().map(async |server| server.history(id, "").await.ok()["messages"].take());
    for messages in join_all(reviving).await {
        assert_eq!(messages.as_array().unwrap().len(), 10);
    }
    assert_eq!(others[0].turns(id).await, before);
    assert!(
        others[0].thread(id, "limit=1").await.text.contains(AWKWARD.strip_suffix('}').unwrap())
    );
    assert_eq!(others[1].append(id, user("again")).await.ok()["last_seq"], 5_001);
}

async fn a_cold_thread_is_listed_and_read_without_being_revived(shop: Workshop) {
    let desk = Desk::new(shop).await;
    let labels = json!({"user_id": "ada", "project_id": "p", "title": "t", "key": "k", "metadata": {"a": 1}, "turns": numbered(1..=30)});
    let id = desk.create(labels).await;
    desk.pass(1).await;
    desk.create(json!({"initial_context": "x".repeat(5_000), "metadata": {"b": 2}})).await;
    let looks = async || {
        let mut listed = desk.call("list", "", json!({})).await;
        // The store's own clock sets a hot thread's deadline.
        listed["items"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|item| item["expires_at"] = json!(null));
        json!([
            listed,
            desk.contents(&id).await,
            desk.call("history", &id, json!({"peek": true})).await
        ])
    };
    let hot = looks().await;
    desk.cool(&id).await;
    assert_eq!(looks().await, hot);
    assert_eq!(
        each(
            &desk.call("list", "", json!({"user_id": "ada", "key": "k"})).await["items"],
            "first_seq"
        ),
        json!([1])
    );
    for call in ["get", "history", "fork", "delete"] {
        assert_eq!(desk.call(call, &id, json!({"user_id": "bob"})).await, "not_found");
    }
    assert!(!desk.shop.rig.is_hot(&id));
    assert_eq!(desk.call("get", &id, json!({"user_id": "ada"})).await["archive_for"], "30d");
    assert!(desk.shop.rig.is_hot(&id));
}

async fn every_write_finds_a_cold_thread(shop: Workshop) {
    let desk = Desk::new(shop).await;
    let made = json!({"key": "k", "ttl": "60s", "metadata": {"large": "x".repeat(5_000)}, "turns": numbered(1..=30)});
    let id = desk.create(made.clone()).await;
    let cool = async || {
        desk.pass(61).await;
        assert!(!desk.shop.rig.is_hot(&id));
    };
    let append = json!({"turns": numbered(31..=31), "idempotency_key": "once", "expected_seq": 30});
    for replayed in [false, true] {
        cool().await;
        assert_eq!(desk.call("append", &id, append.clone()).await["replayed"], replayed);
    }
    cool().await;
    assert_eq!(desk.create(made).await, id);
    cool().await;
    let patched = desk.call("patch", &id, json!({"metadata": {"more": 1}})).await;
    assert_eq!(patched["metadata"], json!({"large": "x".repeat(5_000), "more": 1}));
    cool().await;
    desk.call("compact", &id, json!({"summary": "early on", "through_seq": 5})).await;
    cool().await;
    let history = desk.call("history", &id, json!({"max_tokens": 5_000})).await;
    assert_eq!(each(&history["messages"], "content").as_array().unwrap()[1..], texts(6..=31));
    assert_eq!(desk.contents(&id).await, texts(1..=31));
}

async fn a_long_thread_forks_into_one_that_outlives_it(shop: Workshop) {
    let desk = Desk::new(shop).await;
    let parent = desk.create(json!({"turns": [{"role": "system", "content": "t1"}]})).await;
    desk.append(&parent, numbered(2..=2_500)).await;
    desk.cool(&parent).await;
    let mut children = Vec::new();
    for at_seq in [2_400, 7] {
        let child = desk.call("fork", &parent, json!({"at_seq": at_seq})).await;
        children.push((at_seq, child["thread_id"].as_str().unwrap().to_owned()));
    }
    assert_eq!(desk.call("delete", &parent, json!({})).await["deleted"], true);
    for (at_seq, child) in children {
        assert_eq!(desk.contents(&child).await, texts(1..=at_seq));
        desk.cool(&child).await;
        assert_eq!(desk.call("history", &child, json!({})).await["messages"][0]["role"], "system");
        assert_eq!(desk.contents(&child).await, texts(1..=at_seq));
    }
}

async fn when_retention_ends_nothing_remains(shop: Workshop) {
    let desk = Desk::new(shop).await;
    let id = desk.create(json!({"key": "k", "user_id": "ada", "turns": numbered(1..=30)})).await;
    desk.create(json!({})).await;
    desk.cool(&id).await;
    desk.pass(29 * 86_400).await;
    assert_eq!(desk.contents(&id).await, texts(1..=30));

    desk.clock.advance(86_400);
    assert_eq!(desk.call("append", &id, user("late")).await, "not_found");
    assert_eq!(desk.call("list", "", json!({})).await["items"], json!([]));
    desk.pass(0).await;
    desk.pass(1).await;
    assert_eq!((desk.shop.contents(), desk.shop.rig.key_count()), (Vec::new(), 0));
}

async fn a_deleted_thread_leaves_only_a_tombstone_for_90_days(shop: Workshop) {
    let desk = Desk::new(shop).await;
    let id = desk.create(json!({"turns": numbered(1..=30)})).await;
    desk.cool(&id).await;
    for _ in 0..2 {
        assert_eq!(
            desk.call("delete", &id, json!({"idempotency_key": "once"})).await["deleted"],
            true
        );
    }
    assert!(desk.shop.everything().concat().contains("deleted"));
    assert_eq!(desk.call("get", &id, json!({})).await, "not_found");
    for seconds in [1, 61, 89 * 86_400] {
        desk.pass(seconds).await;
        assert_eq!(desk.shop.everything().len(), 1);
    }
    desk.pass(86_400).await;
    assert_eq!(desk.shop.everything(), [""; 0]);
}

#[tokio::test]
async fn a_thread_that_grows_slowly_has_few_objects_and_few_turns_in_redis() {
    let desk = Desk::new(Workshop::redis_and_folder()).await;
    let id = desk.create(json!({})).await;
    for start in (1..1_000).step_by(5) {
        desk.append(&id, bulky(start..=start + 4)).await;
        desk.pass(11).await;
        assert!(desk.shop.contents().len() <= 12, "{:?}", desk.shop.contents());
    }
    let Rig::Redis(redis) = &desk.shop.rig else { unreachable!() };
    let list = redis.keys().into_iter().find(|key| key.ends_with(":turns")).unwrap();
    assert_eq!(redis.run::<u32>(&["LLEN", &list]), 10);
    desk.cool(&id).await;
    assert!(desk.shop.contents().len() <= 6, "{:?}", desk.shop.contents());
    assert_eq!(json!(desk.contents(&id).await), each(&bulky(1..=1_000).into(), "content"));
}

#[tokio::test]
async fn the_archive_can_be_switched_on_later_and_off_again() {
    let desk = Desk::new(Workshop::embedded()).await;
    let id = desk
        .create(json!({"archive_for": "off", "turns": [{"role": "system", "content": "t1"}]}))
        .await;
    desk.call("append", &id, json!({"turns": numbered(2..=30)})).await;
    assert_eq!(desk.call("patch", &id, json!({"archive_for": "forever"})).await["first_seq"], 21);
    desk.append(&id, numbered(31..=60)).await;
    desk.cool(&id).await;
    desk.pass(50 * 365 * 86_400).await;
    assert_eq!(desk.contents(&id).await, [texts(1..=1), texts(21..=60)].concat());

    assert_eq!(
        desk.call("patch", &id, json!({"archive_for": null})).await["archive_for"],
        json!(null)
    );
    desk.pass(3_601).await;
    desk.pass(1).await;
    assert_eq!(
        (desk.call("get", &id, json!({})).await, desk.shop.contents()),
        (json!("not_found"), Vec::new())
    );
}

#[tokio::test]
async fn a_ceiling_bounds_new_threads_and_old_ones_as_they_cool() {
    let mut desk = Desk::new(Workshop::redis_and_folder()).await;
    let old = desk.create(json!({"archive_for": "forever"})).await;
    let config = desk
        .shop
        .config()
        .clock(desk.clock.clone())
        .max_retention(std::time::Duration::from_secs(86_400));
    desk.keep = Threadkeep::open(config).await.unwrap();
    let new = desk.create(json!({"ttl": "9d", "archive_for": "forever"})).await;
    let patched = desk.call("patch", &new, json!({"archive_for": "5d"})).await;
    assert_eq!(json!([patched["ttl"], patched["archive_for"]]), json!(["1d", "1d"]));
    desk.cool(&old).await;
    desk.pass(86_400).await;
    assert_eq!(desk.call("get", &old, json!({})).await, "not_found");
}

#[tokio::test]
async fn without_object_storage_there_is_no_archive() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    server.post("/v1/threads", json!({"archive_for": "1d"})).await.invalid("archive_for");
    server
        .patch(&server.create(json!({})).await, json!({"archive_for": "1d"}))
        .await
        .invalid("archive_for");
    let mut serve = binary();
    serve.args(["serve", "--listen", "127.0.0.1:0", "--archive-for", "1d"]).args(rig.arguments());
    assert!(Outcome::of(&mut serve).refusal().contains("--objects-url"));
}
