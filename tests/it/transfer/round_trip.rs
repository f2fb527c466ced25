//! What goes out comes back the same.

use reqwest::Method;
use serde_json::json;

use super::{AWKWARD, assert_same, counts, export, furnish, import};
use crate::support::{
    Backend, Keys, Reply, Workshop, each, eventually, noise, numbered, on_all_objects, user,
};

on_all_objects!(an_export_of_the_embedded_store_is_imported_whole);

#[tokio::test]
async fn from_the_embedded_store_into_a_cluster() {
    an_export_of_the_embedded_store_is_imported_whole(Workshop::with_folder(Backend::Cluster))
        .await;
}

async fn an_export_of_the_embedded_store_is_imported_whole(shop: Workshop) {
    let origin = Workshop::embedded();
    let (source, target) = (origin.replica(), shop.replica());
    let (long, session) = furnish(&source).await;
    let stream = export(&source, "").await;
    assert_eq!(stream.matches(AWKWARD).count(), 3);
    assert_eq!(import(&target, &stream).await.ok(), counts(153, 2, 0));
    assert_same(&export(&target, "").await, &stream);
    assert_eq!(import(&target, &stream).await.ok(), counts(0, 0, 155));
    eventually("the long thread is cold", async || !shop.rig.is_hot(&long)).await;
    assert_same(&export(&target, "").await, &stream);

    // The records work as they did, and not only read so.
    let pinned = source.list("user_id=bob").await.ok()["items"][0].take();
    assert_eq!(target.list("user_id=bob").await.ok()["items"][0]["preview"], pinned["preview"]);
    for id in [pinned["thread_id"].as_str().unwrap(), &long] {
        assert_eq!(target.history(id, "").await.ok(), source.history(id, "").await.ok());
    }
    assert_eq!(target.create(json!({"user_id": "ada", "key": "long"})).await, long);
    for n in 0..150 {
        assert_eq!(
            target.post("/v1/threads", json!({"key": n.to_string()})).await.ok()["created"],
            false
        );
    }
    assert_eq!(target.start(json!({"user_id": "ada", "key": "s"})).await, session);
    for key in ["twice", "gone"] {
        assert_eq!(
            target.set(&session, key, json!(3)).await.ok(),
            source.set(&session, key, json!(3)).await.ok()
        );
    }
    assert_eq!(target.download(&session, "large").await, noise(9 << 20));
    assert_eq!(
        each(
            &target.get("/v1/sessions?all_users&status=failed").await.ok()["items"],
            "result_summary"
        ),
        json!(["no"])
    );
    target.close(&session).await;
    eventually("its objects are gone", async || !shop.contents().concat().contains(&session)).await;
}

#[tokio::test]
async fn a_user_or_a_project_goes_alone_also_into_another_tenant() {
    let (shop, keys) = (Workshop::redis_and_folder(), Keys::new());
    let (one, two) = (keys.add("one", &["--admin"]), keys.add("two", &["--admin"]));
    let server = shop.replica_with(&["--keys-file", &keys.path]);
    let (one, two) = (server.with(&one), server.with(&two));
    furnish(&one).await;
    assert_eq!(import(&two, &export(&one, "user_id=bob").await).await.ok(), counts(1, 1, 0));
    assert_eq!(import(&two, &export(&one, "project_id=shop").await).await.ok(), counts(1, 1, 0));
    assert_same(&export(&two, "user_id=ada").await, &export(&one, "user_id=ada").await);
    for blank in ["user_id", "project_id"] {
        one.get(&format!("/v1/export?{blank}=")).await.invalid(blank);
    }
    server.with(&keys.add("one", &[])).get("/v1/export").await.error(403, "forbidden");
}

#[tokio::test]
async fn what_was_erased_can_be_imported_while_its_old_objects_are_still_leaving() {
    let shop = Workshop::redis_and_folder();
    let server = shop.replica();
    let (long, _) = furnish(&server).await;
    eventually("the long thread is cold", async || !shop.rig.is_hot(&long)).await;
    let stream = export(&server, "user_id=ada").await;
    Reply::of(server.request(Method::DELETE, "/v1/users/ada")).await.ok();
    assert_eq!(import(&server, &stream).await.ok(), counts(1, 1, 0));
    eventually("it is cold again", async || !shop.rig.is_hot(&long)).await;
    let later = crate::support::ManualClock::new();
    later.advance(120);
    shop.library(later).await.run_due_jobs().await.unwrap();
    assert_same(&export(&server, "user_id=ada").await, &stream);
}

#[tokio::test]
async fn a_thread_whose_cap_moves_on_during_the_export_is_begun_again() {
    use futures_util::TryStreamExt;
    let (shop, elsewhere) = (Workshop::redis_and_folder(), Workshop::embedded());
    let (server, keep) = (shop.replica(), shop.rig.library().await);
    let id =
        server.create(json!({"max_turns": 2_000, "turns": crate::archive::bulky(1..=1_000)})).await;
    let fill = async || server.append(&id, json!({"turns": numbered(1..=1_000)})).await.ok();
    fill().await;
    let mut chunks = keep.export(&threadkeep::Caller::local(), Default::default()).await.unwrap();
    let first = chunks.try_next().await.unwrap().unwrap();
    fill().await;
    server.append(&id, user("last")).await.ok();
    let stream =
        String::from_utf8([vec![first], chunks.try_collect().await.unwrap()].concat().concat())
            .unwrap();
    assert!(stream.contains(r#"{"cancel":{}}"#));

    let target = elsewhere.replica();
    assert_eq!(import(&target, &stream).await.ok(), counts(1, 0, 0));
    assert_eq!(target.turns(&id).await, server.turns(&id).await);
}

#[tokio::test]
async fn an_old_thread_whose_archive_was_switched_off_arrives_whole_under_a_ceiling() {
    let (origin, shop) = (Workshop::embedded(), Workshop::redis_and_folder());
    let (source, target) = (origin.replica(), shop.replica_with(&["--max-retention", "30d"]));
    let id = source
        .create(
            json!({"ttl": "90d", "archive_for": "1d", "max_turns": 10, "turns": numbered(1..=100)}),
        )
        .await;
    let used =
        source.patch(&id, json!({"archive_for": "off"})).await.ok()["last_activity"].to_string();
    let stream = export(&source, "").await.replace(
        &format!("\"last_activity\":{used}"),
        "\"last_activity\":\"2020-01-01T00:00:00Z\"",
    );
    assert_eq!(import(&target, &stream).await.ok(), counts(1, 0, 0));
    shop.run_jobs().await;
    assert!(!shop.rig.is_hot(&id));
    assert_eq!(target.turns(&id).await, source.turns(&id).await);
}

#[tokio::test]
async fn of_two_exports_of_one_thread_that_are_imported_at_once_one_arrives_whole() {
    let (origin, shop) = (Workshop::embedded(), Workshop::redis_and_folder());
    let (source, target) = (origin.replica(), shop.replica());
    let id = source.create(json!({"max_turns": 5, "turns": numbered(1..=5)})).await;
    let earlier = export(&source, "").await;
    source.append(&id, json!({"turns": numbered(6..=7)})).await.ok();
    let later = export(&source, "").await;
    for _ in 0..40 {
        tokio::join!(import(&target, &earlier), import(&target, &later));
        let arrived = export(&target, "").await;
        assert!(arrived == earlier || arrived == later, "{arrived}");
        target.delete(&id, "").await.ok();
    }
}
