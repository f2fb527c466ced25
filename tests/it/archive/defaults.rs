//! What is kept of a thread when nobody has asked for a limit, and when somebody has.

use std::time::Duration;

use serde_json::{Value, json};
use threadkeep::Threadkeep;

use super::{Desk, texts};
use crate::support::{
    Backend, Client, ManualClock, Rig, Workshop, assistant, each, eventually, numbered,
    on_all_objects, on_every_store, user,
};

on_all_objects!(
    a_long_chat_with_no_options_is_whole_after_a_restart_and_a_day,
    a_lower_ceiling_reaches_threads_that_are_cold_or_hot,
);
on_every_store!(a_leading_run_of_system_turns_is_pinned);

const DAY: i64 = 86_400;

fn system(text: impl Into<String>) -> Value {
    json!({"role": "system", "content": text.into()})
}

/// With the README's requests.
async fn a_long_chat_with_no_options_is_whole_after_a_restart_and_a_day(shop: Workshop) {
    let replicas = [shop.replica(), shop.replica()];
    assert!(replicas[0].banner.contains("every turn is kept, until 90d after"));
    let id = replicas[0].create(json!({"project_id": "shop", "title": "Red build"})).await;
    for number in 1..=400 {
        let role = ["assistant", "user"][number % 2];
        let turn = json!({"role": role, "content": format!("t{number}")});
        assert_eq!(replicas[number % 2].append(&id, turn).await.ok()["dropped_turns"], 0);
    }
    let limited = [
        replicas[0].create(json!({"ttl": "3h", "turns": numbered(1..=400)})).await,
        replicas[0].create(json!({"max_turns": 50, "turns": numbered(1..=400)})).await,
    ];
    for id in &limited {
        assert_eq!(each(&replicas[1].turns(id).await, "content"), json!(texts(351..=400)));
        let thread = replicas[1].thread(id, "peek").await.ok();
        let time = |field: &str| {
            thread[field].as_str().unwrap().parse::<chrono::DateTime<chrono::Utc>>().unwrap()
        };
        assert_eq!(
            (time("expires_at") - time("last_activity") + chrono::TimeDelta::minutes(30))
                .num_hours(),
            3
        );
    }
    drop(replicas);

    let desk = Desk::new(shop).await;
    desk.pass(DAY).await;
    assert!(!desk.shop.rig.is_hot(&id));
    assert_eq!(desk.contents(&id).await, texts(1..=400));
    // Redis's own clock has not moved.
    if matches!(desk.shop.rig, Rig::Embedded(_)) {
        for id in &limited {
            assert_eq!(desk.call("get", id, json!({})).await, "not_found");
        }
    }
    for server in [desk.shop.replica(), desk.shop.replica()] {
        let history = server.history(&id, "max_tokens=4000").await.ok();
        assert_eq!(each(&history["messages"], "content"), json!(texts(1..=400)));
    }
}

async fn policy(server: &Client, id: &str) -> Value {
    let thread = server.thread(id, "peek").await.ok();
    json!([thread["archive_for"], thread["first_seq"]])
}

#[tokio::test]
async fn a_flag_or_a_variable_is_a_limit_too_and_the_start_says_what_is_kept() {
    let (shop, bare) = (Workshop::embedded(), Rig::new(Backend::Redis));
    let by_variable = |name, value| {
        crate::support::Replica::spawn(shop.command().args(shop.rig.arguments()).env(name, value))
    };
    for (server, says, expected) in [
        (
            shop.replica_with(&["--thread-ttl", "3h"]),
            "newest 50 turns are kept, until 3h",
            json!([null, 11]),
        ),
        (shop.replica_with(&["--max-turns", "40"]), "newest 40 turns", json!([null, 21])),
        (by_variable("CONVERSATION_TIMEOUT_HOURS", "2"), "until 2h", json!([null, 11])),
        (by_variable("MAX_CONVERSATION_TURNS", "50"), "newest 50 turns", json!([null, 11])),
        (shop.replica_with(&["--archive-for", "off"]), "newest 50 turns", json!([null, 11])),
        (
            shop.replica_with(&["--archive-for", "7d", "--max-turns", "5"]),
            "until 7d",
            json!(["7d", 1]),
        ),
        (
            bare.replica(),
            "only the newest 50 turns are kept, until 3h after the last use (--objects-url",
            json!([null, 11]),
        ),
    ] {
        assert!(server.banner.contains(says), "{}", server.banner);
        assert_eq!(
            policy(&server, &server.create(json!({"turns": numbered(1..=60)})).await).await,
            expected
        );
    }
}

#[tokio::test]
async fn only_an_archive_that_nobody_asked_for_gives_way_to_a_limit() {
    let (shop, other) = (Workshop::embedded(), Workshop::redis_and_folder());
    let (server, elsewhere) = (shop.replica(), other.replica());
    let make = async |more: Value| {
        let id = server.create(more).await;
        server.append(&id, json!({"turns": numbered(1..=60)})).await.ok();
        id
    };
    for (start, patches, expected) in [
        (json!({}), json!([{"title": "x"}, {"ttl": null, "max_turns": null}]), json!(["90d", 1])),
        (json!({}), json!([{"ttl": "1h"}]), json!([null, 1])),
        (
            json!({}),
            json!([{"ttl": "1h", "max_turns": null, "archive_for": null}]),
            json!([null, 1]),
        ),
        (json!({}), json!([{"ttl": "1h", "max_turns": 50}]), json!([null, 11])),
        (json!({}), json!([{"ttl": "1h"}, {"max_turns": 5}]), json!([null, 56])),
        (json!({}), json!([{"ttl": "1h", "archive_for": "off"}]), json!([null, 11])),
        (json!({}), json!([{"archive_for": "off"}, {"max_turns": 5}]), json!([null, 56])),
        (json!({}), json!([{"max_turns": 5, "archive_for": "7d"}]), json!(["7d", 1])),
        (json!({}), json!([{"archive_for": "90d"}, {"max_turns": 5}]), json!(["90d", 1])),
        (json!({"archive_for": "90d"}), json!([{"max_turns": 5}]), json!(["90d", 1])),
        (json!({"archive_for": "7d"}), json!([{"archive_for": null}]), json!(["90d", 1])),
        (
            json!({"archive_for": "7d"}),
            json!([{"archive_for": null}, {"max_turns": 5}]),
            json!([null, 56]),
        ),
        (json!({"archive_for": "off"}), json!([]), json!([null, 11])),
        (json!({}), json!([{"archive_for": "off"}]), json!([null, 11])),
        (json!({}), json!([{"archive_for": "off"}, {"archive_for": null}]), json!(["90d", 11])),
        (json!({"max_turns": 50}), json!([{"archive_for": null}]), json!([null, 11])),
        (json!({}), json!([{"ttl": "3h"}, {"archive_for": null}]), json!([null, 1])),
        (
            json!({"ttl": "3h"}),
            json!([{"ttl": null, "max_turns": null, "archive_for": null}]),
            json!(["90d", 11]),
        ),
    ] {
        let id = make(start.clone()).await;
        for patch in patches.as_array().unwrap() {
            server.patch(&id, patch.clone()).await.ok();
        }
        assert_eq!(policy(&server, &id).await, expected, "{start} {patches}");
    }

    let id = make(json!({"user_id": "ada"})).await;
    let export = server.get("/v1/export?user_id=ada").await.text;
    elsewhere.post("/v1/import", &export).await.ok();
    let fork = server.act(&id, "fork", "").await.ok()["thread_id"].as_str().unwrap().to_owned();
    for (server, id) in [(&server, &fork), (&elsewhere, &id)] {
        assert_eq!(policy(server, id).await, json!(["90d", 1]));
        server.patch(id, json!({"max_turns": 5})).await.ok();
        assert_eq!(policy(server, id).await, json!([null, 56]));
    }
    let bare = Rig::new(Backend::Redis);
    let server = bare.replica();
    server.post("/v1/import", &export).await.ok();
    assert_eq!(each(&server.turns(&id).await, "content"), json!(texts(1..=60)));
}

#[tokio::test]
async fn a_later_time_to_live_costs_no_turn_that_is_there() {
    let desk = Desk::new(Workshop::embedded()).await;
    for (count, first) in [(400, 1), (50, 11)] {
        let turns = numbered(1..=count);
        let unset = json!({"ttl": null, "max_turns": null, "archive_for": null, "turns": turns});
        let id = &desk.create(unset).await;
        desk.pass(11).await;
        desk.call("patch", id, json!({"ttl": "365d"})).await;
        desk.call("append", id, json!({"turns": numbered(count + 1..=count + 10)})).await;
        for seconds in [11, 11, 100 * DAY] {
            desk.pass(seconds).await;
        }
        let thread = desk.call("get", id, json!({"limit": 1_000})).await;
        assert_eq!(each(&thread["turns"], "content"), json!(texts(first..=count + 10)));
    }
}

/// One twin is archived by default, and the other has only a cap that it never reaches.
#[tokio::test]
async fn after_a_limit_a_thread_is_like_one_that_was_never_archived() {
    fn comparable(mut reply: Value) -> Value {
        let own = ["thread_id", "continuation_id", "parent_thread_id", "expires_at"];
        reply.as_object_mut().unwrap().retain(|name, _| !own.contains(&name.as_str()));
        reply
    }
    let desk = Desk::new(Workshop::embedded()).await;
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let lead: Vec<_> = (0..random.usize(..4)).map(|n| system(format!("s{n}"))).collect();
        let unset = json!({"ttl": null, "max_turns": null, "archive_for": null, "turns": lead});
        let plain = json!({"ttl": null, "max_turns": 100_000, "archive_for": null, "turns": lead});
        let twins = [desk.create(unset).await, desk.create(plain).await];
        for step in 0..14 {
            let turn = |n| {
                if random.u8(..40) == 0 {
                    user(format!("{step} {n}"))
                } else {
                    assistant(format!("{step} {n}"))
                }
            };
            let (call, fields) = match step {
                5 | 10 => (
                    "patch",
                    json!({"max_turns": ([3, 50, 70, 120, 1_000][(seed as usize + step / 10) % 5])}),
                ),
                _ => (
                    "append",
                    json!({"turns": (0..[1, 9, 45][(seed as usize + step) % 3]).map(turn).collect::<Vec<_>>()}),
                ),
            };
            let reads = [
                ("get", json!({"limit": 1_000})),
                ("history", json!({"max_tokens": 99_999})),
                ("fork", json!({})),
            ];
            for (call, fields) in
                [(call, fields)].into_iter().chain(reads.into_iter().filter(|_| step >= 5))
            {
                let one = comparable(desk.call(call, &twins[0], fields.clone()).await);
                let other = comparable(desk.call(call, &twins[1], fields).await);
                assert!(
                    step < 5 || one == other,
                    "seed {seed}, step {step}, {call}:\n{one}\n{other}"
                );
            }
            desk.pass(if step == 4 && seed % 2 == 0 { 11 } else { random.i64(0..8) }).await;
        }
    }
    for _ in 0..3 {
        desk.pass(4 * 3_600).await;
    }
    assert_eq!(desk.shop.contents(), [""; 0]);
    desk.pass(90 * DAY).await;
    eventually("no key is left", async || desk.shop.rig.key_count() == 0).await;
}

#[tokio::test]
async fn turns_that_a_later_cap_drops_leave_object_storage() {
    let desk = Desk::new(Workshop::embedded()).await;
    let id = desk.create(json!({"ttl": null, "max_turns": null, "archive_for": null})).await;
    let turns: Vec<_> = (0..400).map(|number| user(format!("{number:4000}"))).collect();
    for turns in turns.chunks(100) {
        desk.call("append", &id, json!({"turns": turns})).await;
    }
    desk.pass(11).await;
    let first_stored = || {
        let first = |path: &String| path.rsplit('/').next()?.split_once('-')?.0.parse().ok();
        desk.shop.contents().iter().filter_map(first).min()
    };
    assert_eq!(first_stored(), Some(1));
    desk.call("patch", &id, json!({"max_turns": 200, "ttl": "365d"})).await;
    for _ in 0..2 {
        desk.pass(11).await;
    }
    assert_eq!(first_stored(), Some(201));
    let thread = desk.call("get", &id, json!({"limit": 1_000})).await;
    assert_eq!(each(&thread["turns"], "content"), each(&json!(turns[200..]), "content"));
}

async fn a_lower_ceiling_reaches_threads_that_are_cold_or_hot(shop: Workshop) {
    let mut desk = Desk::new(shop).await;
    let old = desk.create(json!({"turns": numbered(1..=20), "user_id": "ada"})).await;
    let used = desk.create(json!({"turns": numbered(1..=20)})).await;
    desk.cool(&old).await;
    desk.pass(25 * DAY).await;
    let recent =
        desk.create(json!({"turns": numbered(1..=20), "user_id": "ada", "key": "k"})).await;
    desk.cool(&recent).await;
    let hot = desk.create(json!({"ttl": "20d"})).await;
    let plain = desk.create(json!({"ttl": "20d", "archive_for": "off"})).await;
    let below = desk.create(json!({"archive_for": "2d"})).await;
    let describe = async |desk: &Desk, id: &str| {
        let thread = desk.call("get", id, json!({"peek": true})).await;
        let end = thread["expires_at"]
            .as_str()
            .unwrap()
            .parse::<chrono::DateTime<chrono::Utc>>()
            .unwrap();
        (json!([thread["ttl"], thread["archive_for"]]), end, thread["last_activity"].clone())
    };
    let mut before = Vec::new();
    for id in [&recent, &hot, &plain, &below] {
        before.push((id, describe(&desk, id).await));
    }

    let clock: std::sync::Arc<ManualClock> = desk.clock.clone();
    let config =
        desk.shop.config().clock(clock).max_retention(Duration::from_secs(10 * DAY as u64));
    desk.keep = Threadkeep::open(config).await.unwrap();
    assert_eq!(desk.call("get", &used, json!({})).await, "not_found");
    desk.pass(0).await;
    assert_eq!(desk.call("get", &old, json!({"peek": true})).await, "not_found");
    let expected = [
        (json!(["1h", "10d"]), 20),
        (json!(["10d", "10d"]), 20),
        (json!(["10d", null]), 10),
        (json!(["1h", "2d"]), 0),
    ];
    for ((id, (_, end, used)), (policy, days)) in before.into_iter().zip(expected) {
        assert_eq!(describe(&desk, id).await, (policy, end - chrono::TimeDelta::days(days), used));
    }
    assert_eq!(desk.contents(&recent).await, texts(1..=20));
    for id in [&hot, &plain, &below] {
        desk.call("delete", id, json!({})).await;
    }
    desk.pass(11 * DAY).await;
    desk.pass(61).await;
    assert_eq!(desk.shop.contents(), [""; 0]);
    assert_eq!(desk.call("list", "", json!({})).await["items"], json!([]));
}

#[tokio::test]
async fn a_server_applies_its_ceiling_to_more_threads_than_one_step_reads() {
    let desk = Desk::new(Workshop::embedded()).await;
    futures_util::future::join_all((0..600).map(|_| desk.create(json!({"archive_for": "off"}))))
        .await;
    let _server = desk.shop.replica_with(&["--max-retention", "1ms"]);
    eventually("no key is left", async || desk.shop.rig.key_count() == 0).await;
}

async fn a_leading_run_of_system_turns_is_pinned(rig: Rig) {
    let server = rig.replica();
    let developer = json!({"role": "developer", "content": "s2"});
    let id = server.create(json!({"max_turns": 4, "turns": [system("s1"), developer]})).await;
    let later = [system("s3"), user("q"), system("late")]
        .into_iter()
        .chain((1..=9).map(|n| assistant(format!("a{n}"))));
    let added = server.append(&id, json!({"turns": later.collect::<Vec<_>>()})).await.ok();
    assert_eq!(added["dropped_turns"], 6);
    let fork = server.act(&id, "fork", "").await.ok()["thread_id"].as_str().unwrap().to_owned();
    let export = server.get("/v1/export").await.text;
    server.delete(&id, "").await.ok();
    server.post("/v1/import", export).await.ok();
    let shown = async |id: &str, query: &str| {
        each(&server.history(id, query).await.ok()["messages"], "content")
    };
    for id in [&id, &fork] {
        let kept = json!(["s1", "s2", "s3", "q", "a6", "a7", "a8", "a9"]);
        assert_eq!(
            (each(&server.turns(id).await, "content"), shown(id, "").await),
            (kept.clone(), kept)
        );
        let tokens = server.history(id, "").await.ok()["tokens"].as_u64().unwrap();
        assert_eq!(
            shown(id, &format!("max_tokens={}", tokens * 5 / 8)).await,
            json!(["s1", "s2", "s3", "q", "a9"])
        );
    }
    server.act(&id, "compact", json!({"summary": "so far", "through_seq": 13})).await.ok();
    let summary = "Summary of the conversation so far:\nso far";
    assert_eq!(shown(&id, "").await, json!(["s1", "s2", "s3", summary, "q", "a9"]));

    // A thread of nothing but system turns is still bounded.
    let log: Vec<_> = (0..300).map(|n| system(n.to_string())).collect();
    let id = server.create(json!({"max_turns": 4, "turns": log})).await;
    assert_eq!(server.turns(&id).await.as_array().unwrap().len(), 104);
}

#[tokio::test]
async fn leading_turns_stay_pinned_through_the_archive_and_may_be_deleted() {
    let desk = Desk::new(Workshop::embedded()).await;
    let turns: Vec<_> =
        ["s1", "s2", "s3"].map(system).into_iter().chain(numbered(4..=30)).collect();
    let id = desk.create(json!({"turns": turns, "max_turns": 2})).await;
    desk.cool(&id).await;
    for peek in [true, false, false] {
        let history = desk.call("history", &id, json!({"peek": peek})).await;
        assert_eq!(each(&history["messages"], "content"), json!(["s1", "s2", "s3", "t29", "t30"]));
    }
    let server = desk.shop.replica();
    let items = format!("/v1/conversations/{id}/items");
    let second = server.get(&format!("{items}?order=asc")).await.ok()["data"][1]["id"].take();
    let request =
        server.request(reqwest::Method::DELETE, &format!("{items}/{}", second.as_str().unwrap()));
    crate::support::Reply::of(request).await.ok();
    let fork = server.act(&id, "fork", "").await.ok()["thread_id"].as_str().unwrap().to_owned();
    for id in [&id, &fork] {
        let history = server.history(id, "").await.ok();
        assert_eq!(each(&history["messages"], "content"), json!(["s1", "s3", "t29", "t30"]));
    }
}
