//! Whose records a search covers, and what narrows and orders it.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Backend, Client, Model, Rig, assistant, each, on_every_store, user};

on_every_store!(with_no_project_all_of_a_users_records_are_found_and_no_others);

fn sorted(list: Value) -> Vec<String> {
    let mut texts: Vec<String> = serde_json::from_value(list).unwrap();
    texts.sort();
    texts
}

async fn summarize(server: &Client, session: &str, topic: &str) {
    let summary = json!({"topics": [topic], "project_id": "p"});
    server.send(Method::PUT, session, "/summary", summary).await.ok();
}

async fn with_no_project_all_of_a_users_records_are_found_and_no_others(rig: Rig) {
    let (server, reader) = (rig.replica(), rig.replica());
    let found = async |whose: Value| {
        let mut request = json!({"query": "otter"});
        request.as_object_mut().unwrap().extend(whose.as_object().unwrap().clone());
        sorted(each(&reader.post("/v1/search", request).await.ok()["items"], "preview"))
    };
    let session = server.start(json!({"user_id": "ada"})).await;
    assert_eq!(found(json!({"user_id": "ada"})).await, [""; 0]);
    assert_eq!(found(json!({"all_users": true})).await, [""; 0]);
    summarize(&server, &session, "otter summary").await;
    let id = server
        .create(json!({"user_id": "ada", "title": "otter title", "turns": [user("otter loose")]}))
        .await;
    server.create(json!({"user_id": "bob", "project_id": "p", "turns": [user("otter his")]})).await;
    server.create(json!({"turns": [user("otter nobody's")]})).await;
    server.remember("otter memory", json!({"user_id": "ada", "project_id": "q"})).await;
    server
        .remember("otter shared", json!({"user_id": "bob", "project_id": "r", "shared": true}))
        .await;
    let hers = ["otter loose", "otter memory", "otter shared", "otter summary", "otter title"];
    assert_eq!(found(json!({"user_id": "ada"})).await, hers);
    assert_eq!(found(json!({"user_id": "ada", "project_id": "*"})).await, hers);
    assert_eq!(found(json!({"user_id": "ada", "project_id": "p"})).await, ["otter summary"]);
    assert_eq!(found(json!({})).await, ["otter nobody's", "otter shared"]);
    assert_eq!(found(json!({"all_users": true})).await.len(), 7);
    assert_eq!(found(json!({"continuation_id": id})).await, ["otter loose", "otter title"]);
    reader
        .search("otter", json!({"user_id": "bob", "continuation_id": id}))
        .await
        .error(404, "not_found");

    server.patch(&id, json!({"title": "otter renamed"})).await.ok();
    let hits = reader.search("renamed loose", json!({"continuation_id": id})).await.ok();
    let hit = |kind: &str| {
        hits["items"].as_array().unwrap().iter().find(|hit| hit["kind"] == kind).unwrap().clone()
    };
    assert_eq!(
        (&hit("turn")["role"], &hit("turn")["title"]),
        (&json!("user"), &json!("otter renamed"))
    );
    let everywhere = json!({"user_id": "ada", "project_id": "*", "kinds": ["memory", "summary"]});
    let hits = reader.search("otter", everywhere).await.ok();
    assert_eq!(sorted(each(&hits["items"], "project_id")), ["p", "q", "r"]);
    assert_eq!(hit("thread")["continuation_id"], id);
}

#[tokio::test]
async fn a_user_costs_their_own_records_and_an_erasure_leaves_the_others_indexes() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    for name in ["ada", "bob"] {
        let turns = Vec::from_iter(
            (0..if name == "ada" { 1 } else { 1_000 }).map(|n| user(format!("otter {name}{n}"))),
        );
        server
            .create(json!({"user_id": name, "project_id": "p", "max_turns": 1_000, "turns": turns}))
            .await;
    }
    assert_eq!(server.found("otter", json!({"user_id": "ada"})).await, json!(["otter ada0"]));
    let hers = server.metric("search_cache_bytes").await;
    server.found("otter", json!({"user_id": "bob"})).await;
    assert!(server.metric("search_cache_bytes").await > 5.0 * hers);
    crate::support::Reply::of(server.request(Method::DELETE, "/v1/users/bob")).await.ok();
    crate::support::eventually("only hers is left", async || {
        (hers..2.0 * hers).contains(&server.metric("search_cache_bytes").await)
    })
    .await;
}

#[tokio::test]
async fn pages_follow_each_other_and_until_bounds_them() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let turn = |day| json!({"role": "user", "content": format!("otter x{day}"), "timestamp": format!("2030-01-{day}T09:00:00Z")});
    server.create(json!({"project_id": "p", "turns": Vec::from_iter((10..17).map(turn))})).await;
    let (mut paged, mut cursor) = (Vec::new(), Value::Null);
    for length in [3, 3, 1] {
        let page = server.search("otter", json!({"limit": 3, "cursor": cursor})).await.ok();
        assert_eq!(page["items"].as_array().unwrap().len(), length);
        paged.extend(page["items"].as_array().unwrap().clone());
        cursor = page["next_cursor"].clone();
    }
    assert_eq!(
        (json!(paged), cursor),
        (server.search("otter", json!({})).await.ok()["items"].take(), Value::Null)
    );
    let between =
        server.found("otter", json!({"since": "2030-01-11", "until": "2030-01-13"})).await;
    assert_eq!(sorted(between), ["otter x11", "otter x12"]);
    server.search("otter", json!({"cursor": "x"})).await.invalid("cursor");
}

#[tokio::test]
async fn exact_forms_and_the_answer_that_is_asked_for_rank_first() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    let more = " was what the team settled on after a long and tiring debate";
    let texts = [format!("C++{more}"), format!("C#{more}"), format!("v1.2.3{more}")];
    for text in texts.iter().map(String::as_str).chain(["C C", "3.2.1", "1 2 3"]) {
        server.remember(text, json!({})).await;
    }
    for (query, text) in ["c++", "C#", "1.2.3"].into_iter().zip(&texts) {
        assert_eq!(server.found(query, json!({})).await[0], **text);
    }
    let answer =
        format!("Raise the pool's timeout with pgbouncer. {}", "There is more to say. ".repeat(60));
    let mut turns = vec![user("The pool has a timeout again"); 15];
    turns.insert(7, assistant(answer));
    server.create(json!({"project_id": "p", "turns": turns})).await;
    let hits =
        server.search("what did you say of pgbouncer and the pool timeout", json!({})).await.ok();
    assert_eq!(hits["items"][0]["role"], "assistant");
}

#[tokio::test]
async fn a_long_text_is_found_by_the_meaning_of_its_end_and_shows_that() {
    let (rig, model) = (Rig::new(Backend::Embedded), Model::start());
    let server = rig.replica_with(&["--embeddings", &model.url]);
    let long = ["filler ".repeat(800), "the car is red ".repeat(130)].concat();
    server
        .create(
            json!({"project_id": "p", "turns": [user("feed the cat"), user(long), user("filler")]}),
        )
        .await;
    let hits = server.settled("automobile", "hybrid").await;
    assert!(
        hits[0]["seq"] == 2 && hits[0]["preview"].as_str().unwrap().contains("car is red"),
        "{hits}"
    );
}

#[tokio::test]
async fn a_replaced_memory_leaves_search_and_contexts_and_its_content_can_come_back() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let hers = |replaces: Option<&str>| json!({"user_id": "ada", "memory_type": "preference", "replaces": replaces});
    let tea = server.remember("drinks tea", hers(None)).await;
    assert_eq!(server.found("drinks", json!({"user_id": "ada"})).await, json!(["drinks tea"]));
    assert_eq!(
        server.store("x", json!({"user_id": "bob", "replaces": tea})).await.error(404, "not_found")
            ["field"],
        "replaces"
    );
    let coffee = server.remember("drinks coffee", hers(Some(&tea))).await;
    assert_eq!(server.remember("drinks coffee", hers(Some(&coffee))).await, coffee);
    assert_eq!(server.found("drinks", json!({"user_id": "ada"})).await, json!(["drinks coffee"]));
    assert_eq!(server.context(json!({"user_id": "ada"})).await["ids"], json!([coffee]));
    let old = server.memory(&tea).await;
    assert_eq!((&old["content"], &old["replaced_by"]), (&json!("drinks tea"), &json!(coffee)));
    assert_ne!(server.remember("drinks tea", hers(Some(&coffee))).await, tea);

    let other = Rig::new(Backend::Embedded);
    let copy = other.replica();
    copy.post("/v1/import", server.get("/v1/export").await.text).await.ok();
    for server in [&server, &copy] {
        assert_eq!(server.found("drinks", json!({"user_id": "ada"})).await, json!(["drinks tea"]));
        assert_eq!(server.memory(&tea).await["replaced_by"], coffee);
    }
}

#[tokio::test]
async fn replacing_leaves_nobody_with_neither_memory_and_can_be_repeated() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    for (shared, user, field) in [(true, Some("ada"), "shared"), (false, None, "user_id")] {
        let old = server.remember(field, json!({"user_id": "ada", "shared": shared})).await;
        let refused = server.store("new", json!({"user_id": user, "replaces": old})).await;
        assert_eq!(refused.error(400, "invalid")["field"], field);
        assert_eq!(server.found(field, json!({"user_id": "ada"})).await, json!([field]));
    }
    let old = server.remember("old", json!({})).await;
    let about = json!({"replaces": old, "idempotency_key": "k"});
    let new = server.remember("new", about.clone()).await;
    server.forget(&old, "").await.ok();
    assert_eq!(server.remember("new", about).await, new);
    server.store("new", json!({"replaces": old})).await.error(404, "not_found");
}

#[tokio::test]
async fn a_context_recalls_a_thread_by_its_title() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let thread = |title| json!({"project_id": "p", "title": title, "turns": [user("Hello")]});
    let id = server.create(thread("Refund policy")).await;
    server.create(thread("Other")).await;
    assert_eq!(server.context(json!({"query": "refund"})).await["ids"], json!([id]));
}

#[tokio::test]
async fn a_context_has_the_newest_summary_however_early_its_session_began() {
    let rig = Rig::new(Backend::Redis);
    let (Rig::Redis(redis), server) = (&rig, rig.replica()) else { unreachable!() };
    let first = server.start(json!({"user_id": "ada"})).await;
    for _ in 0..25 {
        summarize(&server, &server.start(json!({"user_id": "ada"})).await, "earlier").await;
    }
    summarize(&server, &first, "newest").await;
    summarize(&server, &server.start(json!({"user_id": "bob"})).await, "his").await;
    assert_eq!(server.context(json!({"user_id": "ada"})).await["ids"], json!([first]));
    // As format version 1 has left the index.
    for key in redis.keys().iter().filter(|key| key.ends_with(":index")) {
        redis.say(&format!("ZREMRANGEBYLEX {key} [N (O"));
    }
    assert_eq!(server.context(json!({"user_id": "ada"})).await["ids"], json!([first]));
    assert_eq!(server.found("newest", json!({"user_id": "ada"})).await, json!(["newest"]));
}

#[tokio::test]
async fn a_tool_takes_the_word_null_for_a_missing_value_but_not_for_a_text() {
    let rig = Rig::new(Backend::Embedded);
    let server = rig.replica();
    server.remember("null pointers", json!({})).await;
    for word in ["null", "undefined", "None"] {
        let request = json!({"project_id": "p", "query": "null", "session_id": word, "tags": word, "since": word, "limit": word});
        assert_eq!(
            each(&server.tool("search_memory", request).await["items"], "preview"),
            json!(["null pointers"])
        );
    }
}
