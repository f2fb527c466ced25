//! Erasing a user.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::json;
use threadkeep::users::EraseUser;
use threadkeep::{Caller, ErrorCode};

use super::Desk;
use super::trouble::Outage;
use crate::support::{
    Client, Fault, Proxy, Replica, Reply, Rig, Workshop, each, eventually, numbered, on_all_objects,
};

on_all_objects!(
    one_user_goes_from_everywhere_and_a_namesake_stays_whole,
    archived_turns_and_summaries_leave_every_replicas_search,
    no_fork_gets_past_an_erasure
);

async fn erase(server: &Client, user: &str) -> Reply {
    Reply::of(server.request(Method::DELETE, &format!("/v1/users/{user}"))).await
}

/// 250 threads, of which 10 go cold, and two sessions with an artifact in the live one.
async fn settle_in(server: &Client, user: &str) -> Vec<String> {
    let thread = |n: usize| match n % 25 {
        0 => {
            json!({"user_id": user, "key": n.to_string(), "ttl": "1s", "archive_for": "1d", "turns": numbered(1..=3)})
        }
        _ => json!({"user_id": user, "project_id": "p"}),
    };
    let mut ids = Vec::new();
    for start in (0..250).step_by(25) {
        ids.extend(join_all((start..start + 25).map(|n| server.create(thread(n)))).await);
    }
    let (live, ended) = (
        server.start(json!({"user_id": user})).await,
        server.start(json!({"user_id": user})).await,
    );
    server.upload(&live, "a", "x").await.ok();
    server.set(&live, "k", json!(1)).await.ok();
    server.close(&ended).await;
    [ids, vec![live, ended]].concat()
}

async fn export(server: &Client, query: &str) -> String {
    server.get(&format!("/v1/export?{query}")).await.text
}

async fn one_user_goes_from_everywhere_and_a_namesake_stays_whole(shop: Workshop) {
    let server = shop.replica();
    let (theirs, others) = (settle_in(&server, "u1").await, settle_in(&server, "u10").await);
    eventually("some are cold", async || {
        !shop.rig.is_hot(&theirs[0]) && !shop.rig.is_hot(&others[0])
    })
    .await;
    let before = export(&server, "user_id=u10").await;
    for blank in ["", "%20"] {
        erase(&server, blank).await.invalid("user_id");
    }

    assert_eq!(
        erase(&server, "u1").await.ok(),
        json!({"threads": 250, "sessions": 2, "artifacts": 1, "memories": 0, "docs": 0, "tasks": 0})
    );
    assert_eq!(export(&server, "").await, before);
    assert_eq!(server.list("user_id=u1").await.ok()["items"], json!([]));
    assert_eq!(server.get("/v1/sessions?user_id=u1").await.ok()["items"], json!([]));
    let kept = |path: &String| theirs.iter().any(|id| path.contains(id));
    eventually("only tombstones are left", async || !shop.contents().iter().any(kept)).await;
    assert_eq!(
        erase(&server, "u1").await.ok(),
        json!({"threads": 0, "sessions": 0, "artifacts": 0, "memories": 0, "docs": 0, "tasks": 0})
    );

    let again = server.post("/v1/threads", json!({"user_id": "u1", "key": "0"})).await.ok();
    assert_eq!(again["created"], true);
    server.act(again["thread_id"].as_str().unwrap(), "fork", "").await.ok();
}

async fn archived_turns_and_summaries_leave_every_replicas_search(shop: Workshop) {
    let (servers, mut threads) = ([shop.replica(), shop.replica()], Vec::new());
    let server = &servers[0];
    for user in ["u1", "u10"] {
        let text = format!("otter of {user}");
        let turns = json!([{"role": "user", "content": text}]);
        let thread = json!({"user_id": user, "project_id": "p", "ttl": "1s", "archive_for": "1d", "turns": turns});
        threads.push(server.create(thread).await);
        let session = server.start(json!({"user_id": user, "project_id": "p"})).await;
        server.send(Method::PUT, &session, "/summary", json!({"topics": [text]})).await.ok();
        server.remember(&text, json!({"user_id": user})).await;
    }
    eventually("they are cold", async || !threads.iter().any(|id| shop.rig.is_hot(id))).await;
    for server in &servers {
        assert_eq!(server.settled("otter", "keyword").await.as_array().unwrap().len(), 6);
    }

    erase(server, "u1").await.ok();
    for server in &servers {
        let hits = server.settled("otter", "keyword").await;
        assert_eq!(each(&hits, "preview"), json!(vec!["otter of u10"; 3]));
    }
}

async fn no_fork_gets_past_an_erasure(shop: Workshop) {
    let (server, other) = (shop.replica(), shop.replica());
    let root = server.create(json!({"user_id": "u1", "turns": numbered(1..=3)})).await;
    let forking = (0..4).map(async |_| {
        let (mut id, mut count) = (root.clone(), 0);
        while let Reply { status: 200, text, .. } = other.act(&id, "fork", "").await {
            (id, count) = (text.split('"').nth(3).unwrap().into(), count + 1);
            assert!(count < 5_000, "the forks go on");
        }
    });
    let erasing = async {
        eventually("there are forks", async || {
            server.list("").await.ok()["next_cursor"].is_string()
        })
        .await;
        erase(&server, "u1").await.ok();
    };
    tokio::join!(join_all(forking), erasing);
    assert_eq!(server.list("").await.ok()["items"], json!([]));
}

#[tokio::test]
async fn another_replica_finishes_an_erasure_that_was_cut_short() {
    let shop = Workshop::redis_and_folder();
    let Rig::Redis(redis) = &shop.rig else { unreachable!() };
    let proxy = Proxy::start(redis.port);
    let mut server = Replica::spawn(shop.command().args(["--redis-url", &proxy.url()]));
    let ids = settle_in(&server, "u1").await;
    proxy.inject(Fault::Stall, &format!("{}:gone", ids[100]), 1);
    let request = server.request(Method::DELETE, "/v1/users/u1");
    let crashing = async {
        eventually("it is under way", async || proxy.pending() == 0).await;
        server.kill();
    };
    assert!(tokio::join!(Reply::try_of(request), crashing).0.is_err());

    let _another = shop.replica();
    let passing = |key: &String| key.contains(":fence:") || key.contains(":jobs:");
    eventually("no record is left", async || redis.keys().iter().all(passing)).await;
}

#[tokio::test]
async fn an_erasure_takes_all_that_came_before_it_while_an_earlier_one_ends() {
    let desk = Desk::new(Workshop::redis_and_folder()).await;
    let erase =
        async || desk.keep.erase_user(&Caller::local(), EraseUser::new("u1")).await.unwrap();
    for count in 1..30 {
        let second = async {
            for _ in 0..count {
                desk.create(json!({"user_id": "u1", "archive_for": "off"})).await;
            }
            erase().await;
            assert_eq!(desk.call("list", "", json!({})).await["items"], json!([]));
        };
        tokio::join!(erase(), second);
    }
}

#[tokio::test]
async fn with_object_storage_down_records_go_at_once_and_objects_later() {
    let desk = Desk::new(Workshop::redis_and_folder()).await;
    let id = desk.create(json!({"user_id": "u1", "turns": numbered(1..=30)})).await;
    desk.cool(&id).await;
    let outage = Outage::begin(&desk.shop);
    let error = desk.keep.erase_user(&Caller::local(), EraseUser::new("u1")).await.unwrap_err();
    assert_eq!(
        (error.code(), desk.call("get", &id, json!({})).await),
        (ErrorCode::OutcomeUnknown, json!("not_found"))
    );
    let later = desk.create(json!({"user_id": "u1", "archive_for": "off"})).await;
    drop(outage);
    desk.pass(11).await;
    desk.pass(61).await;
    assert_eq!(desk.call("get", &later, json!({})).await["last_seq"], 0);
    assert_eq!(
        desk.shop.contents().iter().map(|path| path.split('/').nth(1).unwrap()).collect::<Vec<_>>(),
        ["erased"]
    );
}
