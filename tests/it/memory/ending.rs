//! Expiry, deletion, erasure and export.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Backend, Reply, Rig, each, eventually, on_every_store, racing};

on_every_store!(what_ends_leaves_no_key, an_erased_user_is_in_no_list_or_search);

async fn what_ends_leaves_no_key(rig: Rig) {
    let server = rig.replica();
    let (short, saved) = racing(1, async |_| {
        // What an attempt before has left is gone first.
        for memory in
            server.get("/v1/memories?project_id=p").await.ok()["items"].as_array().unwrap()
        {
            server.forget(memory["memory_id"].as_str().unwrap(), "").await;
        }
        let key = fastrand::u64(..).to_string();
        let brief = json!({"ttl": "1s", "user_id": "ada", "shared": true, "idempotency_key": key});
        let short = server.remember("short lived", brief).await;
        let saved = server.remember("long lived", json!({"ttl": 1})).await;
        assert_eq!(server.remember("long lived", json!({})).await, saved);
        assert!(server.memory(&short).await["expires_at"].is_string());
        (short, saved)
    })
    .await;
    eventually("one has expired", async || server.memory(&short).await.is_null()).await;
    assert_eq!(server.found("short lived", json!({})).await, json!(["long lived"]));
    server.forget(&short, "").await.error(404, "not_found");
    let again = server.store("short lived", json!({"ttl": 1, "user_id": "ada"})).await.ok();
    assert!(again["deduplicated"] == false && again["memory_id"] != short);
    server.forget(&saved, "").await.ok();
    eventually("no key is left", async || rig.key_count() == 0).await;
}

async fn an_erased_user_is_in_no_list_or_search(rig: Rig) {
    let (a, b) = (rig.replica(), rig.replica());
    for start in (0..250).step_by(25) {
        let store = async |n: usize| {
            let about = json!({"user_id": "u1", "shared": n.is_multiple_of(2), "project_id": (["p", "q", "r"][n % 3])});
            a.remember(&format!("secret {n}"), about).await
        };
        join_all((start..start + 25).map(store)).await;
    }
    a.create(
        json!({"user_id": "u1", "project_id": "p", "turns": [crate::support::user("secret")]}),
    )
    .await;
    a.remember("another's secret", json!({"user_id": "u10"})).await;
    assert_eq!(b.found("secret", json!({})).await.as_array().unwrap().len(), 10);
    let erased = Reply::of(a.request(Method::DELETE, "/v1/users/u1")).await.ok();
    assert_eq!((&erased["memories"], &erased["threads"]), (&json!(250), &json!(1)));
    for server in [&a, &b] {
        assert_eq!(server.found("secret", json!({})).await, json!(["another's secret"]));
        assert_eq!(server.memories("").await, json!(["another's secret"]));
    }
    assert_eq!(
        each(&b.get("/v1/projects?all_users").await.ok()["items"], "project_id"),
        json!(["p"])
    );
}

#[tokio::test]
async fn memories_and_summaries_move_to_another_store_whole_and_in_order() {
    let (from, to) = (Rig::new(Backend::Embedded), Rig::new(Backend::Redis));
    let (old, new) = (from.replica(), to.replica());
    for n in 0..80 {
        let owner = if n % 2 == 0 { old.pinned("ada") } else { (*old).clone() };
        let about = json!({"shared": n % 3 == 0, "tags": ["会话", n.to_string()], "ttl": (n == 7).then_some("1d"), "origin": {"branch": "main"}});
        owner.remember(&format!("note {n} \"\u{0}\n"), about).await;
    }
    old.remember("elsewhere", json!({"project_id": "q"})).await;
    old.send(
        Method::PUT,
        &old.start(json!({})).await,
        "/summary",
        json!({"topics": ["pools"], "project_id": "p"}),
    )
    .await
    .ok();
    assert_eq!(new.found("note pools", json!({})).await, json!([]));

    let export = old.get("/v1/export").await.text;
    for (added, present) in [(81, 0), (0, 82)] {
        let done = new.post("/v1/import", &export).await.ok();
        assert_eq!((&done["memories"], &done["present"]), (&json!(added), &json!(present)));
    }
    assert_eq!(new.get("/v1/export").await.text, export);
    let list = "/v1/memories?project_id=p&limit=100&all_users";
    assert_eq!(new.get(list).await.ok(), old.get(list).await.ok());
    assert_eq!(new.found("pools", json!({})).await, json!(["pools"]));
    assert_eq!(new.store("elsewhere", json!({"project_id": "q"})).await.ok()["deduplicated"], true);
    for (query, count) in [("user_id=ada", 40), ("project_id=q", 1)] {
        let part = old.get(&format!("/v1/export?{query}")).await.text;
        assert_eq!(
            serde_json::from_str::<Value>(part.lines().last().unwrap()).unwrap()["end"]["memories"],
            count
        );
    }
    let moved = export.replace(r#""project_id":"q""#, r#""project_id":"another""#);
    assert!(
        new.post("/v1/import", moved).await.error(400, "invalid")["message"]
            .as_str()
            .unwrap()
            .contains("project_id")
    );
}
