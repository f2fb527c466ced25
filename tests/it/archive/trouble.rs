//! Object storage that is down or has lost something, and a Redis that is full.

use serde_json::json;

use super::{Desk, bulky, texts};
use crate::support::{Rig, Workshop, each, numbered, user};

/// Until it is dropped, a file stands in the way of all of the tenant's objects.
pub struct Outage(std::path::PathBuf);

impl Outage {
    pub fn begin(shop: &Workshop) -> Self {
        Self::of(shop.root().join("default"))
    }

    /// Of another folder, such as that of all objects.
    pub fn of(folder: std::path::PathBuf) -> Self {
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::rename(&folder, folder.with_extension("away")).unwrap();
        std::fs::write(&folder, "").unwrap();
        Self(folder)
    }
}

impl Drop for Outage {
    fn drop(&mut self) {
        std::fs::remove_file(&self.0).unwrap();
        std::fs::rename(self.0.with_extension("away"), &self.0).unwrap();
    }
}

#[tokio::test]
async fn in_an_outage_hot_threads_go_on_up_to_a_bound_and_nothing_is_dropped() {
    let desk = Desk::new(Workshop::redis_and_folder()).await;
    let cold = desk
        .create(json!({"turns": numbered(1..=30), "metadata": {"large": "x".repeat(5_000)}}))
        .await;
    desk.cool(&cold).await;
    let hot = desk.create(json!({"turns": numbered(1..=30)})).await;
    desk.pass(11).await;

    let outage = Outage::begin(&desk.shop);
    let history = desk.call("history", &hot, json!({"max_tokens": 1_000})).await;
    assert_eq!(each(&history["messages"], "content"), json!(texts(21..=30)));
    assert_eq!(each(&history["repairs"], "kind"), json!(["archive_unavailable"]));
    for (call, fields) in [("get", json!({})), ("history", json!({})), ("append", user("x"))] {
        assert_eq!(desk.call(call, &cold, fields).await, "unavailable");
    }
    assert!(desk.call("list", "", json!({})).await["items"][1]["metadata"]["left_out"].is_string());

    desk.append(&hot, numbered(31..=10_030)).await;
    desk.clock.advance(2 * 3_600);
    assert!(desk.keep.run_due_jobs().await.is_err());
    let refusal =
        desk.keep.add_turn(&threadkeep::Caller::local(), super::request(&hot, user("x"))).await;
    assert!(refusal.unwrap_err().message().contains("10,000 turns"));

    drop(outage);
    desk.append(&hot, numbered(10_031..=10_031)).await;
    desk.cool(&hot).await;
    assert_eq!(desk.contents(&hot).await, texts(1..=10_031));
}

#[tokio::test]
async fn a_delete_without_its_tombstone_is_not_acknowledged() {
    let desk = Desk::new(Workshop::redis_and_folder()).await;
    let id = desk.create(json!({"turns": numbered(1..=30)})).await;
    desk.cool(&id).await;
    let (outage, delete) = (Outage::begin(&desk.shop), json!({"idempotency_key": "once"}));
    assert_eq!(desk.call("delete", &id, delete.clone()).await, "outcome_unknown");
    drop(outage);
    assert_eq!(desk.keep.restore(|_| {}).await.unwrap().restored, 0);
    assert_eq!(desk.call("delete", &id, delete).await["deleted"], true);
    assert!(desk.shop.everything().concat().contains("deleted"));
}

#[tokio::test]
async fn a_damaged_segment_is_damaged_and_never_a_shorter_history() {
    let desk = Desk::new(Workshop::redis_and_folder()).await;
    let id = desk.create(json!({})).await;
    desk.append(&id, bulky(1..=1_000)).await;
    desk.pass(11).await;
    let segment = |start: &str| {
        desk.shop
            .root()
            .join(desk.shop.contents().into_iter().find(|path| path.contains(start)).unwrap())
    };
    let (first, head) = (segment("/1-"), std::fs::read(segment("/head.")).unwrap());
    let sound = std::fs::read(&first).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 1;
    for broken in
        [Some(flipped), Some(sound[..sound.len() - 9].to_vec()), Some(Vec::new()), Some(head), None]
    {
        broken
            .map_or_else(|| std::fs::remove_file(&first), |bytes| std::fs::write(&first, bytes))
            .unwrap();
        for (call, fields) in
            [("get", json!({})), ("history", json!({"max_tokens": 900_000})), ("fork", json!({}))]
        {
            assert_eq!(desk.call(call, &id, fields).await, "damaged", "{call}");
        }
    }
    let added = desk
        .call("append", &id, json!({"turns": [user("x")], "history": {"max_tokens": 900_000}}))
        .await;
    assert_eq!(json!([added["last_seq"], added["history"]]), json!([1_001, null]));
    desk.cool(&id).await;
    std::fs::write(&first, sound).unwrap();
    assert_eq!(desk.contents(&id).await.len(), 1_001);
}

#[tokio::test]
async fn a_full_redis_is_drained_by_the_archive_and_read_through_it() {
    let desk = Desk::new(Workshop::redis_and_folder()).await;
    let id = desk.create(json!({"turns": numbered(1..=30)})).await;
    let Rig::Redis(redis) = &desk.shop.rig else { unreachable!() };
    redis.say("CONFIG SET maxmemory 1");
    desk.cool(&id).await;
    assert_eq!(
        each(&desk.call("history", &id, json!({})).await["messages"], "content"),
        json!(texts(21..=30))
    );
    assert_eq!(desk.call("append", &id, user("x")).await, "store_full");
}

#[tokio::test]
async fn objects_of_a_flush_that_never_committed_are_removed() {
    let desk = Desk::new(Workshop::redis_and_folder()).await;
    let id = desk.create(json!({"turns": numbered(1..=30)})).await;
    desk.pass(11).await;
    let folder = desk.shop.root().join(&desk.shop.contents()[0]).with_file_name("");
    std::fs::write(folder.join("1-31.2-00000000.jsonl.zst"), "left by a crash").unwrap();
    desk.cool(&id).await;
    assert_eq!((desk.shop.contents().len(), desk.contents(&id).await), (2, texts(1..=30)));
}
