//! After the store has been lost.

use serde_json::{Value, json};
use threadkeep::Caller;
use threadkeep::users::EraseUser;

use super::{Desk, texts};
use crate::support::{Keys, Rig, Workshop, each, eventually, numbered, on_all_objects, user};

on_all_objects!(
    a_restore_brings_back_what_was_archived_and_nothing_that_ended,
    the_command_restores_every_tenant
);

async fn a_restore_brings_back_what_was_archived_and_nothing_that_ended(shop: Workshop) {
    let mut desk = Desk::new(shop).await;
    let thread = async |mut fields: Value| {
        fields["turns"] = json!(numbered(1..=30));
        desk.create(fields).await
    };
    let (cold, deleted) =
        (thread(json!({"key": "k", "user_id": "ada"})).await, thread(json!({})).await);
    let (expired, erased) =
        (thread(json!({"archive_for": "2h"})).await, thread(json!({"user_id": "bob"})).await);
    desk.cool(&cold).await;
    let hot = thread(json!({})).await;
    desk.pass(11).await;
    desk.append(&hot, numbered(31..=31)).await;
    desk.call("delete", &deleted, json!({})).await;

    desk.keep.erase_user(&Caller::local(), EraseUser::new("bob")).await.unwrap();

    desk.shop.rig.wipe();
    if matches!(desk.shop.rig, Rig::Embedded(_)) {
        desk.keep = desk.shop.library(desk.clock.clone()).await;
    }
    desk.clock.advance(3_600);
    for expected in [[2, 0, 3], [0, 2, 3]] {
        let done = desk.keep.restore(|_| {}).await.unwrap();
        assert_eq!(
            ([done.restored, done.present, done.ended], done.skipped),
            (expected, Vec::new())
        );
    }
    assert_eq!(
        each(&desk.call("list", "", json!({})).await["items"], "thread_id"),
        json!([hot, cold])
    );
    assert_eq!(desk.create(json!({"key": "k", "user_id": "ada"})).await, cold);
    desk.append(&hot, numbered(31..=32)).await;
    assert_eq!(
        (desk.contents(&cold).await, desk.contents(&hot).await),
        (texts(1..=30), texts(1..=32))
    );

    desk.pass(1).await;
    desk.pass(61).await;
    let left = desk.shop.contents().concat();
    assert!([deleted, expired, erased].iter().all(|id| !left.contains(id)), "{left}");
}

#[tokio::test]
async fn a_restore_that_stops_midway_says_so() {
    let desk = Desk::new(Workshop::redis_and_folder()).await;
    for _ in 0..40 {
        desk.create(json!({})).await;
    }
    desk.pass(11).await;
    desk.shop.rig.wipe();
    let Rig::Redis(redis) = &desk.shop.rig else { unreachable!() };
    let error = desk.keep.restore(|_| redis.say("CONFIG SET maxmemory 1")).await.unwrap_err();
    assert!(error.message().ends_with("has applied. Repeat it to finish."), "{error}");
}

async fn the_command_restores_every_tenant(shop: Workshop) {
    let keys = Keys::new();
    let tenants = ["acme", "Ünusual/../{tenant}"].map(|tenant| keys.add(tenant, &[]));
    let start = || shop.replica_with(&["--keys-file", &keys.path]);
    let (server, mut ids) = (start(), Vec::new());
    for key in &tenants {
        ids.push(
            server
                .with(key)
                .create(json!({"ttl": "1s", "archive_for": "1d", "turns": [user("x")]}))
                .await,
        );
    }
    eventually("they are cold", async || !ids.iter().any(|id| shop.rig.is_hot(id))).await;
    drop(server);
    shop.rig.wipe();
    assert!(shop.run("restore", &[]).success().starts_with("Restored 2 threads"));
    let server = start();
    for (key, id) in tenants.iter().zip(&ids) {
        assert_eq!(each(&server.with(key).list("").await.ok()["items"], "thread_id"), json!([id]));
        assert_eq!(server.with(key).append(id, user("y")).await.ok()["last_seq"], 2);
    }
}

#[tokio::test]
async fn a_damaged_archive_is_reported_and_an_evicted_thread_is_mended() {
    let desk = Desk::new(Workshop::redis_and_folder()).await;
    let thread = async || desk.create(json!({"turns": numbered(1..=30)})).await;
    let (evicted, broken) = (thread().await, thread().await);
    desk.pass(11).await;
    let Rig::Redis(redis) = &desk.shop.rig else { unreachable!() };
    redis
        .keys()
        .iter()
        .filter(|key| key.contains(":t:"))
        .for_each(|key| redis.say(&format!("DEL {key}")));
    desk.shop.lose(
        desk.shop
            .contents()
            .iter()
            .find(|path| path.contains(&broken) && path.contains("/1-"))
            .unwrap(),
    );
    desk.pass(2 * 3_600).await;
    assert_eq!(desk.call("get", &evicted, json!({})).await, "damaged");

    let outcome = desk.shop.run("restore", &[]);
    assert!(!outcome.succeeded && outcome.stderr.contains(&broken), "{outcome:?}");
    assert_eq!(desk.contents(&evicted).await, texts(1..=30));
    assert_eq!(desk.call("delete", &broken, json!({})).await["deleted"], true);
}

#[tokio::test]
async fn a_store_that_is_lost_in_the_middle_of_flushes_loses_no_archive() {
    let desk = Desk::new(Workshop::redis_and_folder()).await;
    let mut ids = Vec::new();
    for _ in 0..40 {
        ids.push(desk.create(json!({"turns": numbered(1..=30)})).await);
    }
    desk.pass(11).await;
    for id in &ids {
        desk.append(id, numbered(31..=31)).await;
    }
    desk.clock.advance(11);
    let losing = async {
        while !desk.shop.contents().concat().contains(".2-") {
            tokio::task::yield_now().await;
        }
        desk.shop.rig.wipe();
    };
    let _ = tokio::join!(desk.keep.run_due_jobs(), losing);
    desk.pass(1).await;
    for id in &ids {
        assert_eq!(desk.contents(id).await[..30], texts(1..=30));
    }
}

#[tokio::test]
async fn a_redis_that_is_behind_the_archive_or_lacks_a_key_is_mended() {
    let mut desk = Desk::new(Workshop::redis_and_folder()).await;
    let thread = async || desk.create(json!({"turns": numbered(1..=30)})).await;
    let (read, deleted) = (thread().await, thread().await);
    desk.cool(&read).await;
    let (written, evicted) = (thread().await, thread().await);
    desk.pass(11).await;
    let Rig::Redis(redis) = &desk.shop.rig else { unreachable!() };
    redis.say(&format!(
        "DEL {}",
        redis.keys().iter().find(|key| key.ends_with(&format!("{evicted}:turns"))).unwrap()
    ));
    redis.say("SAVE");
    desk.call("get", &read, json!({})).await;
    desk.append(&written, numbered(31..=40)).await;
    desk.cool(&read).await;
    desk.call("delete", &deleted, json!({})).await;

    let Rig::Redis(redis) = &mut desk.shop.rig else { unreachable!() };
    redis.stop();
    redis.start_again();
    assert_eq!(desk.keep.restore(|_| {}).await.unwrap().restored, 3);
    for (id, last) in [(read, 30), (written, 40), (evicted, 30)] {
        assert_eq!(desk.contents(&id).await, texts(1..=last));
    }
    assert_eq!(desk.call("get", &deleted, json!({})).await, "not_found");
}

#[tokio::test]
async fn a_late_read_counts_and_a_folder_without_its_head_is_left_alone() {
    let desk = Desk::new(Workshop::redis_and_folder()).await;
    let read = desk.create(json!({"archive_for": "2h"})).await;
    let headless = desk.create(json!({"turns": numbered(1..=3)})).await;
    desk.cool(&read).await;
    desk.clock.advance(3_500);
    desk.call("get", &read, json!({})).await;
    desk.pass(11).await;
    desk.shop.lose(
        desk.shop
            .contents()
            .iter()
            .find(|path| path.contains(&headless) && path.contains("head."))
            .unwrap(),
    );
    desk.shop.rig.wipe();
    desk.clock.advance(600);
    let done = desk.keep.restore(|_| {}).await.unwrap();
    assert_eq!((done.restored, done.skipped.len()), (1, 1));
    desk.pass(61).await;
    assert!(desk.shop.contents().concat().contains(&headless));
}
