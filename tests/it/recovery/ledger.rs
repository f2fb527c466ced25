//! The ledger's pages: batches, marks, and writers that race.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use serde_json::json;
use threadkeep::memory::{DeleteMemory, MemoryId};
use threadkeep::{Caller, Threadkeep};

use super::redis;
use crate::archive::{Desk, Outage};
use crate::support::{Workshop, on_all_objects};

on_all_objects!(racing_writers_leave_exactly_the_records_that_are_there);

async fn remember(keep: &Threadkeep, content: &str, ttl: Option<&str>) -> MemoryId {
    let request = json!({"project_id": "p", "content": content, "ttl": ttl}).to_string();
    keep.store_memory(&Caller::local(), serde_json::from_str(&request).unwrap())
        .await
        .unwrap()
        .memory_id
}

async fn forget(keep: &Threadkeep, id: MemoryId) -> threadkeep::Result<()> {
    keep.delete_memory(&Caller::local(), DeleteMemory::new(id)).await.map(drop)
}

fn pages(shop: &Workshop) -> Vec<String> {
    shop.everything()
        .into_iter()
        .filter(|path| path.contains("/ledger/") && path.ends_with("zst"))
        .collect()
}

async fn racing_writers_leave_exactly_the_records_that_are_there(shop: Workshop) {
    let (desk, mut random) = (Desk::new(shop).await, fastrand::Rng::with_seed(1));
    let others =
        [desk.shop.library(desk.clock.clone()).await, desk.shop.library(desk.clock.clone()).await];
    let (keeps, mut model) = ([&desk.keep, &others[0], &others[1]], BTreeMap::new());
    for _ in 0..4 {
        for _ in 0..80 {
            let text: String =
                std::iter::repeat_with(|| random.alphanumeric()).take(3_000).collect();
            model.insert(remember(&desk.keep, &text, None).await, true);
        }
        desk.clock.advance(10);
        let living = model.iter().filter(|(_, lives)| **lives).map(|(id, _)| *id);
        let doomed = random.choose_multiple(living, 18);
        let deletes = join_all(doomed.iter().enumerate().map(|(n, id)| forget(keeps[n % 3], *id)));
        let (deletes, jobs) = tokio::join!(deletes, join_all(keeps.map(Threadkeep::run_due_jobs)));
        deletes.into_iter().chain(jobs).for_each(Result::unwrap);
        model.extend(doomed.into_iter().map(|id| (id, false)));
    }
    desk.pass(11).await;
    let held = desk.shop.bucket().held().await;
    for (id, lives) in &model {
        assert_eq!(held.has('m', &id.to_string()), *lives);
    }
    // No page overlaps another, so none has the text of a memory that has a mark.
    let spans: Vec<_> = pages(&desk.shop)
        .iter()
        .map(|path| path.rsplit('/').next().unwrap()[..35].to_owned())
        .collect();
    assert!(
        spans.is_sorted_by(|a, b| a[18..] < b[..17]) && (3..30).contains(&spans.len()),
        "{spans:?}"
    );
}

#[tokio::test]
async fn a_mark_has_no_text_and_stays_90_days_and_what_expires_leaves_none() {
    let desk = Desk::new(Workshop::embedded()).await;
    let (deleted, _) = (
        remember(&desk.keep, "secret", None).await,
        remember(&desk.keep, "brief", Some("1h")).await,
    );
    let lines = async || desk.shop.bucket().held().await.lines;
    desk.pass(10).await;
    assert_eq!((lines().await.len(), pages(&desk.shop).len()), (2, 1));
    forget(&desk.keep, deleted).await.unwrap();
    let mark = lines().await.remove(&format!("m{deleted}")).unwrap();
    assert_eq!((&mark["image"], &mark["owner"]), (&json!([]), &json!("")));
    desk.pass(3_601).await;
    desk.pass(10).await;
    assert_eq!(lines().await.len(), 1);
    for (days, has_mark) in [(89, true), (1, false)] {
        desk.clock.advance(days * 86_400);
        remember(&desk.keep, &days.to_string(), None).await;
        desk.pass(10).await;
        assert_eq!(lines().await.contains_key(&format!("m{deleted}")), has_mark);
    }
}

#[tokio::test]
async fn a_delete_is_not_acknowledged_until_object_storage_has_it() {
    let desk = Desk::new(Workshop::redis_and_folder()).await;
    let ids = [remember(&desk.keep, "a", None).await, remember(&desk.keep, "b", None).await];
    desk.pass(10).await;
    let outage = Outage::begin(&desk.shop);
    let without = desk.shop.rig.library().await;
    for (keep, id) in [&desk.keep, &without].into_iter().zip(ids) {
        for _ in 0..2 {
            assert_eq!(forget(keep, id).await.unwrap_err().code().as_str(), "outcome_unknown");
        }
    }
    drop(outage);
    desk.pass(11).await;
    let held = desk.shop.bucket().held().await;
    assert!(ids.iter().all(|id| !held.has('m', &id.to_string())));
}

#[tokio::test]
async fn a_delete_that_a_restart_undoes_is_not_acknowledged() {
    let mut desk = Desk::new(Workshop::redis_and_folder()).await;
    let id = remember(&desk.keep, "a", None).await;
    desk.pass(10).await;
    let server = redis(&mut desk.shop);
    server.say("SAVE");
    let crashing = async {
        while server.keys().iter().any(|key| key.ends_with(&id.to_string())) {
            tokio::task::yield_now().await;
        }
        server.crash();
    };
    let (outcome, ()) = tokio::join!(forget(&desk.keep, id), crashing);
    desk.pass(0).await;
    let is_back = forget(&desk.keep, id).await.is_ok();
    assert!(outcome.map_or_else(|error| error.code().as_str() == "outcome_unknown", |()| !is_back));
}

#[tokio::test]
async fn an_evicted_memory_is_not_taken_for_deleted_and_a_damaged_page_is_named() {
    let mut desk = Desk::new(Workshop::redis_and_folder()).await;
    let id = remember(&desk.keep, "kept", None).await;
    desk.pass(10).await;
    remember(&desk.keep, "kept", None).await;
    let key = redis(&mut desk.shop)
        .keys()
        .into_iter()
        .find(|key| key.ends_with(&id.to_string()))
        .unwrap();
    redis(&mut desk.shop).say(&format!("DEL {key}"));
    desk.pass(10).await;
    assert_eq!(desk.keep.restore(|_| {}).await.unwrap().others, 1);

    let page = pages(&desk.shop).remove(0);
    std::fs::write(desk.shop.root().join(&page), "not a page").unwrap();
    remember(&desk.keep, "later", None).await;
    desk.pass(10).await;
    desk.shop.rig.wipe();
    let done = desk.keep.restore(|_| {}).await.unwrap();
    assert_eq!((done.others, done.skipped), (1, vec![page]));
}

#[tokio::test]
async fn an_erasure_whose_marks_are_missing_stays_done_after_a_rollback() {
    let mut desk = Desk::new(Workshop::redis_and_folder()).await;
    let request =
        serde_json::from_str(r#"{"project_id": "p", "content": "his", "user_id": "bob"}"#);
    let id = desk.keep.store_memory(&Caller::local(), request.unwrap()).await.unwrap().memory_id;
    desk.pass(10).await;
    redis(&mut desk.shop).say("SAVE");
    let (ledger, before) = (desk.shop.root().join("default/ledger"), tempfile::tempdir().unwrap());
    crate::versions::copy(&ledger, before.path());
    desk.clock.advance(1);
    desk.keep.erase_user(&Caller::local(), threadkeep::users::EraseUser::new("bob")).await.unwrap();
    std::fs::remove_dir_all(&ledger).unwrap();
    crate::versions::copy(before.path(), &ledger);

    redis(&mut desk.shop).crash();
    desk.pass(1).await;
    assert_eq!(forget(&desk.keep, id).await.unwrap_err().code().as_str(), "not_found");
    assert!(!desk.shop.bucket().held().await.has('m', &id.to_string()));
}
