//! A turn's metadata, deleting a turn, rewinding, and paging backwards.

use serde_json::{Value, json};

use super::contents;
use crate::archive::{Desk, bulky, texts};
use crate::support::{
    Backend, Client, Model, Rig, Workshop, assistant, each, eventually, numbered, on_every_store,
    user,
};

on_every_store!(
    metadata_is_merged,
    files_summary_search_and_preview_follow_a_delete,
    copies_are_found_behind_forks_that_have_ended,
    rewound_turns_take_no_room,
    any_edits_leave_what_a_list_would,
    an_edited_thread_is_pinned_paged_and_moved_like_any_other,
    a_thread_moves_to_another_project,
    a_sessions_keys_are_listed,
);

async fn metadata_is_merged(rig: Rig) {
    let server = rig.replica();
    let id = server
        .create(json!({"max_turns": 2, "turns": [user("q"), assistant("a"), assistant("b")]}))
        .await;
    for seq in [1, 3] {
        server.rate(&id, seq, json!({"stars": 2, "why": {"slow": true}})).await.ok();
        let turn = server.rate(&id, seq, json!({"stars": null, "why": {"wrong": true}})).await.ok();
        assert_eq!(
            [&turn["seq"], &turn["metadata"]],
            [&json!(seq), &json!({"why": {"slow": true, "wrong": true}})]
        );
    }
    let ratings = (0..8).map(|n| server.rate(&id, 2, json!({n.to_string(): n})));
    futures_util::future::join_all(ratings).await.iter().for_each(|reply| drop(reply.ok()));
    server.rate(&id, 3, Value::Null).await.ok();
    let transcript = server.get(&format!("/v1/threads/{id}/transcript?order=desc")).await.ok();
    let sizes = transcript["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|turn| turn["metadata"].as_object().map(|fields| fields.len()));
    assert_eq!(sizes.collect::<Vec<_>>(), [None, Some(8), Some(1)]);
    server.rate(&id, 4, json!({})).await.error(404, "not_found");
    server.rate(&id, 2, json!(5)).await.invalid("metadata");
}

async fn files_summary_search_and_preview_follow_a_delete(rig: Rig) {
    let server = rig.replica();
    let naming =
        |text: &str, files: &[&str]| json!({"role": "user", "content": text, "files": files});
    let turns = [
        naming("first", &["a", "b"]),
        assistant("x"),
        naming("xylophone", &["a", "c"]),
        assistant("y"),
    ];
    let id = server.create(json!({"turns": turns, "project_id": "p"})).await;
    let fork = async |id: &str, at: u64| {
        server.act(id, "fork", json!({"at_seq": at})).await.ok()["thread_id"].take()
    };
    let (early, copy) = (fork(&id, 2).await, fork(&id, 4).await);
    let its_copy = fork(copy.as_str().unwrap(), 3).await;
    server
        .act(&id, "compact", json!({"summary": "About a xylophone.", "through_seq": 3}))
        .await
        .ok();

    assert_eq!(server.delete_turn(&id, 3).await.ok()["still_in"], json!([copy, its_copy]));
    server.delete_turn(&id, 3).await.error(404, "not_found");
    let history = server.history(&id, "").await.ok();
    assert_eq!(history["messages"], json!([user("first"), assistant("x"), assistant("y")]));
    assert_eq!(history["files"], server.history(early.as_str().unwrap(), "").await.ok()["files"]);
    assert_eq!(
        server.list("").await.ok()["items"]
            .as_array()
            .unwrap()
            .iter()
            .find(|item| item["thread_id"] == id)
            .unwrap()["preview"],
        "first"
    );
    assert!(!server.search("xylophone", json!({})).await.text.contains(&format!("threads/{id}")));
    assert!(!server.thread(&id, "").await.text.contains("xylophone"));
}

async fn copies_are_found_behind_forks_that_have_ended(rig: Rig) {
    let server = rig.replica();
    let fork = async |id: &str, at: u64| {
        let mut made = server.act(id, "fork", json!({"at_seq": at})).await.ok();
        made["thread_id"].take().as_str().unwrap().to_owned()
    };
    let root = server.create(json!({"turns": [user("a"), assistant("b")]})).await;
    let (child, early) = (fork(&root, 2).await, fork(&root, 1).await);
    server.append(&early, assistant("its own")).await.ok();
    let (between, stranger) = (fork(&child, 2).await, fork(&early, 2).await);
    let last = fork(&between, 2).await;
    let children = server.list(&format!("parent_thread_id={root}")).await.ok();
    assert_eq!(children["items"].as_array().unwrap().len(), 2);
    for ended in [&between, &early] {
        server.delete(ended, "").await.ok();
    }

    assert_eq!(server.delete_turn(&root, 2).await.ok()["still_in"], json!([child, last]));
    assert_eq!(server.delete_turn(&child, 2).await.ok()["still_in"], json!([last]));
    assert_eq!(server.delete_turn(&root, 1).await.ok()["still_in"], json!([child, stranger, last]));
}

async fn rewound_turns_take_no_room(rig: Rig) {
    let server = rig.replica();
    for archive_for in
        ["off", "1d"].into_iter().take(1 + usize::from(matches!(rig, Rig::Embedded(_))))
    {
        let turns = [assistant("hello"), user("q1"), assistant("a1"), user("q2"), assistant("a2")];
        let id = server
            .create(json!({"max_turns": 6, "turns": turns, "archive_for": archive_for}))
            .await;
        server.act(&id, "compact", json!({"summary": "s", "through_seq": 4})).await.ok();
        server
            .act(&id, "rewind", json!({"to_seq": 3, "expected_seq": 4}))
            .await
            .error(409, "conflict");
        server.act(&id, "rewind", json!({"to_seq": 6})).await.invalid("to_seq");
        for round in 0..8 {
            let last = 5 + 2 * round;
            assert_eq!(
                server.act(&id, "rewind", json!({"to_seq": 3, "expected_seq": last})).await.ok()["last_seq"],
                last
            );
            assert_eq!(
                server.append(&id, json!({"turns": [user("q"), assistant("a")]})).await.ok()["dropped_turns"],
                0
            );
        }
        let history = server.history(&id, "").await.ok();
        assert_eq!(each(&history["messages"], "content"), json!(["hello", "q1", "a1", "q", "a"]));
        assert_eq!(history["omitted_turns"], 0);

        server.act(&id, "rewind", json!({"to_seq": 3})).await.ok();
        server.append(&id, json!({"turns": vec![assistant("more"); 6]})).await.ok();
        let messages = server.history(&id, "").await.ok()["messages"].take();
        assert_eq!((&messages[0], messages.as_array().unwrap().len()), (&user("q1"), 7));
    }
}

/// Every `seq`, newest first, over pages of this size.
async fn backwards(server: &Client, id: &str, limit: usize) -> Vec<u64> {
    let mut seqs: Vec<u64> = Vec::new();
    loop {
        let before = seqs.last().map_or(String::new(), |seq| format!("&before_seq={seq}"));
        let page = server.thread(id, &format!("peek&order=desc&limit={limit}{before}")).await.ok();
        seqs.extend(
            page["turns"].as_array().unwrap().iter().map(|turn| turn["seq"].as_u64().unwrap()),
        );
        if page["has_more"] == false {
            return seqs;
        }
    }
}

async fn any_edits_leave_what_a_list_would(rig: Rig) {
    let (server, mut random) = (rig.replica(), fastrand::Rng::with_seed(20));
    let id = server.create(json!({"max_turns": 500})).await;
    let mut model: Vec<(u64, Value)> = Vec::new();
    for step in 0..70 {
        let at = random.usize(..model.len().max(1));
        match random.u8(..if model.is_empty() { 1 } else { 8 }) {
            0..4 => {
                let mut turn = if random.bool() {
                    user(format!("u{step}"))
                } else {
                    assistant(format!("a{step}"))
                };
                turn["files"] = json!([format!("f{}", random.u8(..4))]);
                model.push((
                    server.append(&id, &turn).await.ok()["last_seq"].as_u64().unwrap(),
                    turn,
                ));
            }
            4 | 5 => {
                model[at].1["metadata"] =
                    server.rate(&id, model[at].0, json!({"step": step})).await.ok()["metadata"]
                        .take()
            }
            6 => drop(server.delete_turn(&id, model.remove(at).0).await.ok()),
            _ => {
                model.truncate(at.max(model.len().saturating_sub(3)) + 1);
                server.act(&id, "rewind", json!({"to_seq": model.last().unwrap().0})).await.ok();
            }
        }
        let (seqs, turns): (Vec<u64>, Vec<Value>) = model.iter().cloned().unzip();
        assert_eq!(
            backwards(&server, &id, 3).await,
            Vec::from_iter(seqs.into_iter().rev()),
            "step {step}"
        );
        let (stored, fresh) =
            (server.turns(&id).await, server.create(json!({"turns": turns})).await);
        assert_eq!(each(&stored, "metadata"), each(&json!(turns), "metadata"));
        let (history, expected) =
            (server.history(&id, "").await.ok(), server.history(&fresh, "").await.ok());
        for field in ["messages", "files", "tokens", "omitted"] {
            assert_eq!(history[field], expected[field], "step {step}");
        }
    }
}

async fn an_edited_thread_is_pinned_paged_and_moved_like_any_other(rig: Rig) {
    let server = rig.replica();
    let image = json!({"role": "user", "content": [{"type": "image_url", "image_url": {"url": "https://a.example/a.png"}}]});
    let id = server.create(json!({"max_turns": 3, "turns": [user("xylophone"), image]})).await;
    server.delete_turn(&id, 1).await.ok();
    assert!(!server.list("").await.text.contains("xylophone"));

    server.act(&id, "rewind", json!({"to_seq": 0})).await.ok();
    server.append(&id, json!({"role": "system", "content": "s"})).await.ok();
    server.append(&id, json!({"turns": numbered(1..=4)})).await.ok();
    server.act(&id, "rewind", json!({"to_seq": 6})).await.ok();
    assert_eq!(server.thread(&id, "after_seq=5&limit=1").await.ok()["has_more"], false);
    server.append(&id, user("new")).await.ok();
    assert_eq!(contents(&server, &id).await, json!(["s", "t2", "t3", "new"]));

    let export = server.get("/v1/export").await.text;
    let other = Rig::new(Backend::Embedded);
    let copy = other.replica();
    copy.post("/v1/import", export).await.ok();
    for server in [&server, &copy] {
        server.append(&id, user("newer")).await.ok();
        assert_eq!(contents(server, &id).await, json!(["s", "t3", "new", "newer"]));
    }
}

#[tokio::test]
async fn a_limit_that_is_set_after_a_rewind_counts_only_live_turns() {
    for (count, is_flushed) in [(10, false), (200, true)] {
        let desk = Desk::new(Workshop::redis_and_folder()).await;
        let id = desk.create(json!({"ttl": null, "max_turns": null, "archive_for": null})).await;
        desk.append(&id, numbered(1..=count)).await;
        desk.call("rewind", &id, json!({"to_seq": 3})).await;
        desk.pass(if is_flushed { 11 } else { 0 }).await;
        desk.call("patch", &id, json!({"max_turns": 5})).await;
        assert_eq!(desk.contents(&id).await, texts(1..=3));
        for number in 4..=12 {
            desk.call("append", &id, json!({"turns": numbered(number..=number)})).await;
            assert!(
                desk.contents(&id).await.ends_with(&texts(number.max(5) - 4..=number)),
                "{count} {number}"
            );
        }
        assert_eq!(desk.contents(&id).await, texts(8..=12));
    }
}

async fn a_thread_moves_to_another_project(rig: Rig) {
    let server = rig.replica();
    let id = server.create(json!({"project_id": "old", "turns": [user("xylophone")]})).await;
    let found = async |project| {
        let hits = server.search("xylophone", json!({"project_id": project})).await.ok();
        let listed = server.list(&format!("project_id={project}")).await.ok();
        [hits, listed].map(|page| page["items"].as_array().unwrap().len())
    };
    assert_eq!(found("old").await, [1, 1]);
    assert_eq!(server.patch(&id, json!({"project_id": "new"})).await.ok()["project_id"], "new");
    assert_eq!([found("old").await, found("new").await], [[0, 0], [1, 1]]);
    assert_eq!(
        server.patch(&id, json!({"project_id": null})).await.ok()["project_id"],
        Value::Null
    );
    assert_eq!(found("new").await, [0, 0]);
}

async fn a_sessions_keys_are_listed(rig: Rig) {
    let server = rig.replica();
    let id = server.start(json!({})).await;
    let mut versions = Vec::new();
    for key in ["cart/b", "cart/a", "cart/*", "other"] {
        versions.push(server.set(&id, key, json!(1)).await.ok()["version"].take());
    }
    let first = server.session(&id, "/state?prefix=cart/&limit=2").await.ok();
    assert_eq!(
        first["items"],
        json!([{"key": "cart/*", "version": versions[2]}, {"key": "cart/a", "version": versions[1]}])
    );
    let rest = server
        .session(
            &id,
            &format!("/state?prefix=cart/&cursor={}", first["next_cursor"].as_str().unwrap()),
        )
        .await
        .ok();
    assert_eq!(
        [&each(&rest["items"], "key"), &rest["next_cursor"]],
        [&json!(["cart/b"]), &Value::Null]
    );
}

#[tokio::test]
async fn edits_reach_the_archive_and_outlast_a_restore() {
    let desk = Desk::new(Workshop::redis_and_folder()).await;
    let id = desk.create(json!({})).await;
    desk.append(&id, bulky(1..=700)).await;
    desk.cool(&id).await;
    let server = desk.shop.replica();
    let check = async |stage: &str| {
        let expected: Vec<u64> = (1..=400).rev().filter(|seq| *seq != 7).collect();
        assert_eq!(backwards(&server, &id, 150).await, expected, "{stage}");
        assert_eq!(
            server.turns(&id).await[4]["metadata"],
            json!({"stars": 5, "seen": true}),
            "{stage}"
        );
        let messages = server.history(&id, "peek").await.ok()["messages"].take();
        assert_eq!(messages, json!(bulky(391..=400)), "{stage}");
    };
    server.rate(&id, 5, json!({"stars": 5})).await.ok();
    server.delete_turn(&id, 7).await.ok();
    server.act(&id, "rewind", json!({"to_seq": 400})).await.ok();
    server.rate(&id, 5, json!({"seen": true})).await.ok();
    check("hot").await;
    desk.cool(&id).await;
    check("cold").await;
    desk.shop.rig.wipe();
    desk.shop.run("restore", &[]).success();
    check("restored").await;
    assert_eq!(server.append(&id, user("next")).await.ok()["last_seq"], 701);
}

#[tokio::test]
async fn an_item_is_found_by_its_id_without_reading_the_others() {
    let rig = Rig::new(Backend::Redis);
    let (server, Rig::Redis(redis)) = (rig.replica(), &rig) else { unreachable!() };
    let item = |n: u64| json!({"type": "function_call", "id": format!("fc_{n}"), "call_id": format!("c{n}"), "name": "f", "arguments": "{}"});
    let id = server.post("/v1/conversations", "{}").await.ok()["id"].as_str().unwrap().to_owned();
    for batch in Vec::from_iter((0..5_000).map(item)).chunks(1_000) {
        server.append(&id, json!({"turns": batch})).await.ok();
    }
    let items = format!("/v1/conversations/{id}/items");
    server.post(&items, json!({"items": [item(5_000)]})).await.ok();
    redis.say("CONFIG RESETSTAT");
    server.post(&items, json!({"items": [item(5_001)]})).await.ok();
    assert_eq!(server.get(&format!("{items}/fc_2500")).await.ok()["call_id"], "c2500");
    assert_eq!(
        server.get(&format!("{items}?order=asc&limit=1&after=fc_4000")).await.ok()["first_id"],
        "fc_4001"
    );
    server.get(&format!("{items}/fc_none")).await.error(404, "not_found");
    let stats = redis.run::<String>(&["INFO", "stats"]);
    let sent = stats.lines().find_map(|line| line.strip_prefix("total_net_output_bytes:")).unwrap();
    assert!(sent.parse::<u64>().unwrap() < 60_000, "Redis sent {sent} bytes");
    assert_eq!(contents(&server, &id).await.as_array().unwrap().len(), 5_002);
}

#[tokio::test]
async fn a_deleted_turns_embedding_goes_and_the_others_are_still_found() {
    for archive_for in ["off", "1d"] {
        let (shop, model) = (Workshop::redis_and_folder(), Model::start());
        let Rig::Redis(redis) = &shop.rig else { unreachable!() };
        let server = shop.replica_with(&["--embeddings", &model.url, "--archive-for", archive_for]);
        let id = server
            .create(json!({"project_id": "p", "turns": [user("a red car"), user("a black cat")]}))
            .await;
        assert_eq!(server.settled("automobile", "hybrid").await[0]["seq"], 1);
        let stored = || {
            let key = redis.keys().into_iter().find(|key| key.ends_with(&id)).unwrap();
            let objects = shop.contents().into_iter().filter(|name| name.contains("embeddings"));
            let unpacked = objects.filter_map(|name| {
                zstd::decode_all(std::fs::File::open(shop.root().join(name)).ok()?).ok()
            });
            redis.run::<usize>(&["HSTRLEN", &key, "e0"])
                + unpacked.map(|bytes| bytes.len()).sum::<usize>()
        };
        let both = stored();
        server.delete_turn(&id, 1).await.ok();
        assert!(stored() < both);
        assert_eq!(each(&server.settled("automobile feline", "hybrid").await, "seq"), json!([2]));
        eventually("the other is stored again", async || (1..both).contains(&stored())).await;
    }
}
