//! Whose the objects are: a store takes them by itself only if they are surely its own.

use serde_json::json;

use super::restored;
use crate::support::{Objects, Outcome, RedisServer, Replica, Rig, Workshop, eventually, user};

/// A store with one thread and one memory in object storage.
async fn used() -> (Workshop, Replica, String) {
    let shop = Workshop::redis_and_folder();
    let server = shop.replica();
    let id = server.create(json!({"turns": [user("x")]})).await;
    server.remember("kept", json!({})).await;
    shop.run_jobs().await;
    (shop, server, id)
}

fn refusal(shop: &Workshop, url: &str, more: &[&str]) -> String {
    Outcome::of(shop.command().args(["--listen", "127.0.0.1:0", "--redis-url", url]).args(more))
        .refusal()
}

async fn assert_has_both(server: &Replica, id: &str) {
    restored(server).await;
    assert!(server.list("").await.text.contains(id));
    assert_eq!(server.memories("").await, json!(["kept"]));
}

#[tokio::test]
async fn a_mistyped_prefix_database_or_host_does_not_adopt_them() {
    let (shop, server, id) = used().await;
    let (url, other, before) =
        (shop.rig.arguments().remove(1), RedisServer::start(&[]), shop.everything());
    for (url, more) in [(url.clone(), &["--key-prefix", "kt"][..]), (format!("{url}/1"), &[])] {
        assert!(refusal(&shop, &url, more).contains("threadkeep restore"));
    }
    assert!(refusal(&shop, &other.url(), &[]).contains("another store, which is running"));
    let mut restore = crate::support::binary();
    restore.args(["restore", "--redis-url", &other.url(), "--objects-url", &shop.url().unwrap()]);
    assert!(Outcome::of(&mut restore).refusal().contains("another store, which is running"));
    assert_eq!((other.keys(), shop.everything()), (Vec::new(), before));
    assert_has_both(&server, &id).await;
}

#[tokio::test]
async fn a_new_replica_on_a_new_redis_restores_it() {
    let (mut shop, server, id) = used().await;
    drop(server);
    shop.rig = Rig::Redis(RedisServer::start(&[]));
    let doctor = shop.run("doctor", &[]);
    assert!(doctor.stdout.contains("this one is empty"), "{doctor:?}");
    assert_has_both(&shop.replica(), &id).await;
}

#[tokio::test]
async fn restore_moves_them_to_another_store_and_the_first_then_refuses() {
    let (mut shop, server, id) = used().await;
    drop(server);
    let first = std::mem::replace(&mut shop.rig, Rig::Embedded(tempfile::tempdir().unwrap()));
    let keep = threadkeep::Threadkeep::open(shop.config()).await.unwrap();
    assert!(keep.ready().await.unwrap_err().message().contains("threadkeep restore"));
    assert_eq!(keep.restore(|_| {}).await.unwrap().restored, 1);
    keep.ready().await.unwrap();
    assert_has_both(&shop.replica(), &id).await;
    assert!(refusal(&shop, &first.arguments()[1], &[]).contains("threadkeep restore"));
}

/// Gives the objects another store's marker, and an artifact that this store does not know.
fn share(shop: &Workshop, marker: &str) -> std::path::PathBuf {
    let stray = shop.root().join("default/sessions/010203040506/1-0a0b0c0d0e0f");
    std::fs::create_dir_all(&stray).unwrap();
    std::fs::write(stray.join("a"), "theirs").unwrap();
    let path = shop.root().join(".threadkeep").join("0".repeat(32));
    std::fs::write(&path, marker).unwrap();
    if !marker.is_empty() {
        std::fs::write(path.with_extension("0.0000000000000001"), "").unwrap();
    }
    assert!(shop.run("doctor", &[]).stdout.contains("another store has used them"));
    stray
}

/// With no server, whose jobs might hold a lease.
async fn is_swept(shop: &Workshop, stray: &std::path::Path) -> bool {
    assert!(stray.exists());
    let clock = crate::support::ManualClock::new();
    let keep = shop.library(clock.clone()).await;
    for seconds in [11, 86_401] {
        clock.advance(seconds);
        keep.run_due_jobs().await.unwrap();
    }
    !stray.exists()
}

#[tokio::test]
async fn beside_another_stores_marker_nothing_is_restored_or_swept_until_restore_has_run() {
    let (shop, server, id) = used().await;
    let stray = share(&shop, r#"{"key_prefix": "other", "database": 0}"#);
    shop.rig.wipe();
    server.thread(&id, "").await.ok();
    let failed = r#"jobs_total{queue="recovery",outcome="failed"}"#;
    eventually("the job has refused", async || server.metric(failed).await > 0.0).await;
    server.list("").await.error(503, "unavailable");
    shop.run("restore", &[]).success();
    assert_has_both(&server, &id).await;
    drop(server);
    assert!(is_swept(&shop, &stray).await);
}

#[tokio::test]
async fn the_marker_of_a_store_that_version_1_lost_holds_up_only_the_sweep() {
    let (shop, server, id) = used().await;
    let stray = share(&shop, "");
    drop(server);
    shop.rig.wipe();
    assert_has_both(&shop.replica(), &id).await;
    assert!(!is_swept(&shop, &stray).await);
}

#[tokio::test]
async fn an_empty_store_starts_afresh_under_another_prefix() {
    let (mut shop, server, id) = used().await;
    drop(server);
    shop.rig.wipe();
    let _old = std::mem::replace(&mut shop.objects, Objects::Folder(tempfile::tempdir().unwrap()));
    let server = shop.replica();
    server.thread(&id, "").await.error(404, "not_found");
    assert_eq!(server.memories("").await, json!([]));
}
