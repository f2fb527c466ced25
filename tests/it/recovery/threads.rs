//! Threads in a store that has gone back, or is being restored.

use serde_json::{Value, json};
use threadkeep::Caller;
use threadkeep::users::EraseUser;

use super::{redis, remove_witnesses};
use crate::archive::{Desk, texts};
use crate::support::{Workshop, each, numbered, user};

async fn desk() -> Desk {
    Desk::new(Workshop::redis_and_folder()).await
}

/// A write that is sent before the old connection is seen to be closed would be left in doubt.
async fn crash(desk: &mut Desk) {
    redis(&mut desk.shop).crash();
    tokio::time::sleep(std::time::Duration::from_millis(10)).await;
}

/// A snapshot is taken at each point of a thread's life, and the thread then goes on.
#[tokio::test]
async fn a_snapshot_of_any_age_costs_nothing_that_the_archive_has() {
    for steps in 0..6 {
        let mut desk = desk().await;
        desk.pass(0).await;
        let id = desk.create(json!({"turns": numbered(1..=30)})).await;
        let mut last = 30;
        for step in 0..7 {
            if step == steps {
                redis(&mut desk.shop).say("SAVE");
            }
            match step {
                1 | 4 | 5 => {
                    desk.append(&id, numbered(last + 1..=last + 20)).await;
                    last += 20;
                }
                3 => desk.cool(&id).await,
                _ => desk.pass(11).await,
            }
        }
        desk.pass(11).await;
        crash(&mut desk).await;
        if steps % 2 == 0 {
            desk.pass(11).await;
        }
        desk.append(&id, numbered(last + 1..=last + 1)).await;
        for _ in 0..3 {
            desk.pass(11).await;
            assert_eq!(desk.contents(&id).await, texts(1..=last + 1), "{steps}");
        }
        assert_eq!(desk.shop.bucket().held().await.threads[&id].len() as u64, last + 1);
        assert_eq!(
            each(&desk.call("list", "", json!({})).await["items"], "thread_id"),
            json!([id])
        );
    }
}

/// Returns a thread whose archive has 50 turns, in a store that has gone back to 32 of them.
async fn rolled_back(desk: &mut Desk) -> String {
    let id = desk.create(json!({"key": "k", "turns": numbered(1..=30)})).await;
    desk.pass(11).await;
    desk.append(&id, numbered(31..=32)).await;
    redis(&mut desk.shop).say("SAVE");
    desk.append(&id, numbered(33..=50)).await;
    desk.pass(11).await;
    desk.pass(11).await;
    crash(desk).await;
    id
}

async fn assert_both_lines(desk: &Desk, id: &str) {
    for _ in 0..3 {
        desk.clock.advance(11);
        let _ = desk.keep.run_due_jobs().await;
    }
    assert_eq!(desk.contents(id).await, texts(1..=50));
    let forks = desk.call("list", "", json!({"parent_thread_id": id})).await;
    assert_eq!(each(&forks["items"], "forked_at_seq"), json!([32]));
    let fork = forks["items"][0]["thread_id"].as_str().unwrap();
    assert_eq!(desk.contents(fork).await, [texts(1..=32), vec![json!("meanwhile")]].concat());
    assert_eq!(desk.create(json!({"key": "k"})).await, id);
}

#[tokio::test]
async fn a_write_while_object_storage_is_down_too_is_kept_in_a_fork() {
    let mut desk = desk().await;
    let id = rolled_back(&mut desk).await;
    // This process has not seen what the first has written.
    let tie = desk
        .shop
        .config()
        .objects_url("s3://bucket")
        .objects_option("AWS_ENDPOINT", "http://127.0.0.1:1");
    let cut_off = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
        .into_iter()
        .fold(tie, |config, name| config.objects_option(name, "x"));
    let cut_off = threadkeep::Threadkeep::open(
        cut_off.objects_option("AWS_ALLOW_HTTP", "true").clock(desk.clock.clone()),
    )
    .await
    .unwrap();
    let first = std::mem::replace(&mut desk.keep, cut_off);
    assert_eq!(desk.call("append", &id, user("meanwhile")).await["last_seq"], 33);
    let unknown = "0b7c1c0e-5d55-4c1e-9a53-0d6a3f1f7b11";
    for (call, id) in [("get", unknown), ("list", "")] {
        assert_eq!(desk.call(call, id, json!({})).await, "unavailable");
    }
    desk.keep = first;
    let log = desk.shop.run("restore", &[]).stderr;
    assert!(
        log.contains("the others in a fork") && log.contains(&id[..8]) && !log.contains(&id),
        "{log}"
    );
    assert_both_lines(&desk, &id).await;
}

#[tokio::test]
async fn a_flush_looks_first_and_so_finds_what_no_epoch_shows() {
    let mut desk = desk().await;
    let id = rolled_back(&mut desk).await;
    remove_witnesses(&desk.shop).await;
    desk.keep = desk.shop.library(desk.clock.clone()).await;
    assert_eq!(desk.call("append", &id, user("meanwhile")).await["last_seq"], 33);
    assert_both_lines(&desk, &id).await;
}

#[tokio::test]
async fn until_the_restore_a_thread_is_fetched_and_nothing_is_said_to_be_missing() {
    let mut desk = desk().await;
    let ada = json!({"user_id": "ada"});
    let id = desk.create(json!({"key": "k", "user_id": "ada", "turns": numbered(1..=30)})).await;
    let (other, deleted) = (desk.create(json!({})).await, desk.create(json!({})).await);
    desk.pass(11).await;
    redis(&mut desk.shop).say("FLUSHALL");

    assert_eq!(desk.call("get", &id, json!({"user_id": "bob"})).await, "not_found");
    assert_eq!(desk.call("append", &id, user("t31")).await["last_seq"], 31);
    assert_eq!(desk.call("list", "", ada.clone()).await, "unavailable");
    let keyed = serde_json::from_str(r#"{"key": "other"}"#).unwrap();
    let refusal = desk.keep.create_thread(&Caller::local(), keyed).await.unwrap_err();
    assert!(refusal.message().contains("has lost records"), "{refusal}");
    let erasure = desk.keep.erase_user(&Caller::local(), EraseUser::new("ada")).await.unwrap_err();
    assert!(erasure.message().contains("Nothing was changed"), "{erasure}");
    assert_eq!(desk.call("delete", &deleted, json!({})).await["deleted"], true);
    let new = desk.create(json!({"turns": [user("new")]})).await;
    desk.append(&new, numbered(2..=2)).await;

    desk.pass(1).await;
    assert_eq!(desk.contents(&id).await, texts(1..=31));
    assert_eq!(desk.create(json!({"key": "k", "user_id": "ada"})).await, id);
    let listed = each(&desk.call("list", "", json!({})).await["items"], "thread_id");
    assert_eq!(listed, json!([id, new, other]));
}

#[tokio::test]
async fn what_was_deleted_or_erased_after_a_snapshot_of_89_days_ago_stays_so() {
    let mut desk = desk().await;
    let thread = async |mut more: Value| {
        (more["turns"], more["ttl"]) = (json!(numbered(1..=30)), json!("365d"));
        desk.create(more).await
    };
    let deleted = thread(json!({"key": "k", "archive_for": "365d"})).await;
    let erased = thread(json!({"user_id": "bob", "archive_for": "365d"})).await;
    let unarchived = thread(json!({"user_id": "bob", "archive_for": "off"})).await;
    let switched_on = thread(json!({"archive_for": "off"})).await;
    desk.pass(11).await;
    redis(&mut desk.shop).say("SAVE");
    desk.pass(1).await;
    desk.call("patch", &switched_on, json!({"archive_for": "365d"})).await;
    for id in [&deleted, &switched_on] {
        desk.call("delete", id, json!({})).await;
    }
    erase(&desk, "bob").await;
    desk.pass(61).await;
    let later = desk.create(json!({"user_id": "bob", "archive_for": "365d"})).await;
    let successor = desk.create(json!({"key": "k", "archive_for": "365d"})).await;
    desk.pass(11).await;
    desk.pass(89 * 86_400).await;

    for on_demand in [true, false] {
        crash(&mut desk).await;
        if !on_demand {
            desk.pass(0).await;
        }
        for id in [&deleted, &erased, &unarchived, &switched_on] {
            assert_eq!(desk.call("get", id, json!({})).await, "not_found");
        }
        desk.pass(1).await;
        assert_eq!(desk.call("get", &later, json!({"peek": true})).await["last_seq"], 0);
        assert_eq!(desk.create(json!({"key": "k"})).await, successor);
    }
}

#[tokio::test]
async fn a_thread_whose_archive_was_switched_on_or_off_after_the_snapshot_goes_on() {
    let mut desk = desk().await;
    let on = desk.create(json!({"archive_for": "off", "turns": numbered(1..=3)})).await;
    let request = serde_json::from_str(&json!({"turns": numbered(1..=3)}).to_string()).unwrap();
    let off = desk
        .keep
        .create_thread(&Caller::local(), request)
        .await
        .unwrap()
        .thread
        .thread_id
        .to_string();
    desk.pass(11).await;
    redis(&mut desk.shop).say("SAVE");
    desk.call("patch", &on, json!({"archive_for": "1d"})).await;
    desk.append(&on, numbered(4..=30)).await;
    desk.call("patch", &off, json!({"archive_for": "off"})).await;
    desk.pass(11).await;
    assert!(!desk.shop.contents().concat().contains(&off));
    crash(&mut desk).await;
    desk.pass(1).await;
    assert_eq!(
        (desk.contents(&on).await, desk.contents(&off).await),
        (texts(1..=30), texts(1..=3))
    );
    assert_eq!(desk.call("get", &off, json!({})).await["archive_for"], Value::Null);
}

#[tokio::test]
async fn a_thread_that_has_lost_a_segment_comes_back_damaged_and_can_be_erased() {
    let mut desk = desk().await;
    let id = desk.create(json!({"user_id": "bob", "turns": numbered(1..=30)})).await;
    desk.pass(11).await;
    desk.shop.lose(desk.shop.contents().iter().find(|path| path.contains("/1-30.")).unwrap());
    redis(&mut desk.shop).say("FLUSHALL");
    desk.pass(1).await;
    assert_eq!(desk.call("get", &id, json!({})).await, "damaged");
    let erased = desk.keep.erase_user(&Caller::local(), EraseUser::new("bob")).await.unwrap();
    assert!(erased.threads == 1 && !desk.shop.contents().concat().contains(&id));
}

/// Nothing is witnessed between the snapshot and the restart, so no epoch shows it.
#[tokio::test]
async fn a_restart_in_the_middle_of_a_flush_leaves_no_turn_counted_as_archived_that_is_not() {
    let mut desk = desk().await;
    let id = desk.create(json!({"turns": numbered(1..=3)})).await;
    desk.pass(11).await;
    desk.append(&id, numbered(4..=4)).await;
    redis(&mut desk.shop).say("SAVE");
    desk.append(&id, (0..30).map(|_| user("lost")).collect()).await;
    desk.clock.advance(11);
    let (keep, shop) = (&desk.keep, &mut desk.shop);
    let crashing = async {
        while !shop.contents().concat().contains("-34.") {
            tokio::task::yield_now().await;
        }
        redis(shop).crash();
    };
    let _ = tokio::join!(keep.run_due_jobs(), crashing);
    let last = desk.call("append", &id, user("later")).await["last_seq"].as_u64().unwrap();
    desk.pass(11).await;
    desk.cool(&id).await;
    let turns = desk.contents(&id).await;
    assert_eq!((turns.len() as u64, turns.last()), (last, Some(&json!("later"))));
}

async fn erase(desk: &Desk, user: &str) {
    desk.keep.erase_user(&Caller::local(), EraseUser::new(user)).await.unwrap();
}

/// The user's hash and the time in the one note of an erasure.
fn noted(desk: &Desk) -> ([u8; 8], i64) {
    let paths = desk.shop.everything();
    let note = paths.iter().find_map(|path| path.split_once("/erased/")).unwrap().1;
    (u64::from_str_radix(&note[..16], 16).unwrap().to_be_bytes(), note[17..].parse().unwrap())
}

/// The snapshot has both jobs of the erasure, and an epoch from after the time in its note.
#[tokio::test]
async fn a_snapshot_from_the_end_of_an_erasure_does_not_erase_the_users_later_records() {
    let mut desk = desk().await;
    erase(&desk, "bob").await;
    let (hash, millis) = noted(&desk);
    let job = |millis: i64| [&b"e"[..], &hash, &millis.to_be_bytes(), b"default"].concat();
    let (queue, mut commands) = ("tk:{mm}:jobs:erasures", ::redis::pipe());
    commands.zadd(queue, job(0), 0).zadd(queue, job(millis), 0);
    commands.cmd("SAVE").del(queue);
    commands.exec(&mut redis(&mut desk.shop).connect()).unwrap();
    desk.pass(61).await;
    let later = desk.create(json!({"user_id": "bob", "turns": numbered(1..=3)})).await;
    desk.pass(11).await;
    erase(&desk, "eve").await;
    crash(&mut desk).await;
    desk.pass(11).await;
    assert_eq!(desk.contents(&later).await, texts(1..=3));
}

#[tokio::test]
async fn a_second_recovery_knows_of_an_erasure_since_the_first() {
    let mut desk = desk().await;
    let id = desk.create(json!({"user_id": "bob", "archive_for": "off"})).await;
    desk.pass(1).await;
    redis(&mut desk.shop).say("SAVE");
    for is_erased in [false, true] {
        desk.clock.advance(1);
        erase(&desk, if is_erased { "bob" } else { "eve" }).await;
        crash(&mut desk).await;
        assert_eq!(desk.call("get", &id, json!({"peek": true})).await == "not_found", is_erased);
        desk.keep.restore(|_| {}).await.unwrap();
    }
}

/// Redis has evicted the index, which is all that it had of these threads.
#[tokio::test]
async fn an_erasure_reaches_archives_that_the_store_does_not_know() {
    for after_a_recovery in [false, true] {
        let mut desk = desk().await;
        let thread = |user| json!({"user_id": user, "turns": numbered(1..=30)});
        let [his, hers] = [desk.create(thread("bob")).await, desk.create(thread("ada")).await];
        desk.cool(&his).await;
        if after_a_recovery {
            desk.shop.rig.wipe();
            desk.pass(1).await;
        }
        let server = redis(&mut desk.shop);
        for key in server.keys().iter().filter(|key| key.contains("default")) {
            server.say(&format!("DEL {key}"));
        }
        assert_eq!(desk.call("get", &his, json!({})).await, "not_found");
        erase(&desk, "bob").await;
        desk.clock.advance(1);
        let later = desk.create(thread("bob")).await;
        desk.pass(if after_a_recovery { 11 } else { 86_400 }).await;
        let left = desk.shop.contents().concat();
        assert_eq!([his, hers, later].map(|id| left.contains(&id)), [false, true, true]);
    }
}

#[tokio::test]
async fn an_erasure_that_a_snapshot_has_begun_is_finished_though_the_user_was_erased_before() {
    let mut desk = desk().await;
    erase(&desk, "bob").await;
    desk.clock.advance(3_600);
    let id = desk.create(json!({"user_id": "bob", "archive_for": "off"})).await;
    let job = [&b"e"[..], &noted(&desk).0, &[0; 8], b"default"].concat();
    let (queue, mut commands) = ("tk:{mm}:jobs:erasures", ::redis::pipe());
    commands.zadd(queue, job, 0).cmd("SAVE").del(queue);
    commands.exec(&mut redis(&mut desk.shop).connect()).unwrap();
    erase(&desk, "eve").await;
    crash(&mut desk).await;
    desk.pass(11).await;
    assert_eq!(desk.call("get", &id, json!({})).await, "not_found");
}
