//! Creating, reading, changing and deleting.

use serde_json::{Value, json};

use crate::support::{Rig, assistant, each, numbered, on_every_store, user};

on_every_store!(
    a_conversation_continues_on_another_replica,
    a_key_names_one_thread_while_it_lives,
    turns_come_in_pages,
    a_patch_merges_and_null_clears,
    a_deleted_thread_leaves_nothing,
    an_unknown_id_is_never_a_new_thread,
);

async fn a_conversation_continues_on_another_replica(rig: Rig) {
    let (mut a, b) = (rig.replica(), rig.replica());
    let given = json!({
        "tool_name": "chat", "title": "Red build", "initial_context": {"repo": "api"},
        "metadata": {"z": 1, "a": []}, "key": "k", "project_id": "p", "session_id": "s", "user_id": "u",
        "parent_thread_id": "0b7c1c0e-5d55-4c1e-9a53-0d6a3f1f7b11", "ttl": "90m", "max_turns": 7,
    });
    let id = a.create(given.clone()).await;
    let added = a.append(&id, user("Why is it red?")).await.ok();
    assert_eq!(
        added,
        json!({"continuation_id": id, "last_seq": 1, "remaining_turns": 6, "dropped_turns": 0, "replayed": false})
    );
    a.kill();

    b.append(&id, json!({"role": "assistant", "content": "A test.", "model_name": "m"})).await.ok();
    let thread = b.thread(&id, "").await.ok();
    for (field, value) in given.as_object().unwrap() {
        assert_eq!(&thread[field], value, "{field}");
    }
    assert_eq!([&thread["thread_id"], &thread["continuation_id"]], [&id, &id]);
    assert_eq!([&thread["first_seq"], &thread["last_seq"], &thread["revision"]], [1, 2, 3]);
    assert_eq!(each(&thread["turns"], "model_name"), json!([null, "m"]));
    let time =
        |value: &Value| chrono::DateTime::parse_from_rfc3339(value.as_str().unwrap()).unwrap();
    assert!(time(&thread["created_at"]) <= time(&thread["turns"][1]["timestamp"]));
    assert_eq!((time(&thread["expires_at"]) - time(&thread["last_activity"])).num_minutes(), 90);
    let history = b.history(&id, "").await.ok();
    assert_eq!(history["messages"], json!([user("Why is it red?"), assistant("A test.")]));
}

async fn a_key_names_one_thread_while_it_lives(rig: Rig) {
    let server = rig.replica();
    let create = async |body: Value| server.post("/v1/threads", body).await.ok();
    let first = create(json!({"key": "k", "turns": [user("one")]})).await;
    let again = create(json!({"key": "k", "title": "other", "turns": [user("two")]})).await;
    assert_eq!([&first["created"], &again["created"]], [true, false]);
    assert_eq!(again["thread_id"], first["thread_id"]);
    assert_eq!([&again["last_seq"], &again["title"]], [&json!(1), &Value::Null]);
    assert_eq!(create(json!({"key": "k", "user_id": "u"})).await["created"], true);

    server.delete(first["thread_id"].as_str().unwrap(), "").await.ok();
    let next = create(json!({"key": "k"})).await;
    assert_eq!(next["created"], true);
    assert_ne!(next["thread_id"], first["thread_id"]);
}

async fn turns_come_in_pages(rig: Rig) {
    let server = rig.replica();
    let id = server.create(json!({"max_turns": 1000, "turns": numbered(1..=700)})).await;
    let page = async |query: &str| {
        let page = server.thread(&id, query).await.ok();
        (each(&page["turns"], "seq"), page["has_more"].as_bool().unwrap())
    };
    assert_eq!(page("").await, ((1..=100).collect(), true));
    assert_eq!(page("after_seq=100&limit=600").await, ((101..=700).collect(), false));
    assert_eq!(page("after_seq=698&limit=1").await, (json!([699]), true));
    assert_eq!(page("after_seq=18446744073709551615").await, (json!([]), false));
}

async fn a_patch_merges_and_null_clears(rig: Rig) {
    let server = rig.replica();
    let metadata = json!({"a": {"x": 1, "y": 2}, "b": 1, "kept": null});
    let id = server
        .create(json!({"title": "old", "metadata": metadata, "turns": numbered(1..=9)}))
        .await;

    let patch =
        json!({"metadata": {"a": {"x": null, "z": []}, "b": null}, "max_turns": 3, "ttl": 120});
    let thread = server.patch(&id, patch).await.ok();
    assert_eq!(thread["metadata"], json!({"a": {"y": 2, "z": []}, "kept": null}));
    assert_eq!([&thread["title"], &thread["ttl"]], ["old", "2m"]);
    assert_eq!([&thread["first_seq"], &thread["revision"]], [7, 2]);
    assert_eq!(each(&server.turns(&id).await, "seq"), json!([7, 8, 9]));

    let cleared = json!({"title": null, "metadata": null, "max_turns": null, "ttl": null});
    let thread = server.patch(&id, cleared).await.ok();
    let fields = ["title", "metadata", "max_turns", "ttl"].map(|field| thread[field].clone());
    assert_eq!(json!(fields), json!([null, null, 50, "3h"]));
}

async fn a_deleted_thread_leaves_nothing(rig: Rig) {
    let server = rig.replica();
    let turn = json!({"role": "user", "content": "x", "files": ["a.rs"]});
    let id = server
        .create(
            json!({"key": "k", "project_id": "p", "user_id": "u", "ttl": "3h", "turns": [turn]}),
        )
        .await;
    server.append(&id, user("more")).await.ok();
    assert!(rig.key_count() >= 3);

    assert_eq!(server.delete(&id, "").await.ok(), json!({"deleted": true}));
    assert_eq!(rig.key_count(), 0);
    server.delete(&id, "").await.error(404, "not_found");
}

async fn an_unknown_id_is_never_a_new_thread(rig: Rig) {
    let server = rig.replica();
    let id = "0b7c1c0e-5d55-4c1e-9a53-0d6a3f1f7b11";
    for reply in [
        server.append(id, user("x")).await,
        server.thread(id, "").await,
        server.history(id, "").await,
        server.act(id, "fork", "").await,
        server.act(id, "compact", json!({"summary": "s", "through_seq": 1})).await,
        server.patch(id, json!({"title": "t"})).await,
        server.patch(id, json!({"ttl": "1h"})).await,
    ] {
        let message = reply.error(404, "not_found")["message"].to_string();
        assert!(
            message.contains("not found or has expired") && message.contains("Start again without")
        );
    }
    assert_eq!(rig.key_count(), 0);
}
