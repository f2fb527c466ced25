//! Forks and summaries.

use serde_json::{Value, json};

use crate::support::{Rig, assistant, calls, each, numbered, on_every_store, result, user};

on_every_store!(
    a_fork_is_independent_and_outlives_its_parent,
    a_fork_keeps_pins_summary_and_files,
    a_long_busy_thread_forks_whole,
    a_summary_stands_for_older_turns,
    a_summary_does_not_part_a_call_from_its_result,
);

fn id_of(thread: &Value) -> &str {
    thread["continuation_id"].as_str().unwrap()
}

async fn a_fork_is_independent_and_outlives_its_parent(rig: Rig) {
    let server = rig.replica();
    let parent = server
        .create(json!({"key": "k", "title": "t", "user_id": "u", "turns": numbered(1..=5)}))
        .await;
    let fork = server.act(&parent, "fork", json!({"at_seq": 3})).await.ok();
    let fields =
        ["parent_thread_id", "title", "user_id", "key", "last_seq"].map(|field| &fork[field]);
    assert_eq!(json!(fields), json!([parent, "t", "u", null, 3]));
    assert_eq!(server.act(&parent, "fork", json!({"at_seq": 0})).await.ok()["last_seq"], 0);
    server.act(&parent, "fork", json!({"at_seq": 6})).await.invalid("at_seq");

    server.append(id_of(&fork), assistant("other")).await.ok();
    assert_eq!(server.thread(&parent, "").await.ok()["last_seq"], 5);
    server.delete(&parent, "").await.ok();
    let kept = server.thread(id_of(&fork), "user_id=u").await.ok();
    assert_eq!(each(&kept["turns"], "content"), json!(["t1", "t2", "t3", "other"]));
    assert_eq!(server.list("user_id=u").await.ok()["items"][0]["preview"], "t3");
}

async fn a_fork_keeps_pins_summary_and_files(rig: Rig) {
    let server = rig.replica();
    let mut turns = vec![json!({"role": "system", "content": "s"}), user("q")];
    turns.extend(
        (3..=8).map(|n| json!({"role": "assistant", "content": "a", "files": [n.to_string()]})),
    );
    let parent = server.create(json!({"max_turns": 4, "turns": turns})).await;
    server.act(&parent, "compact", json!({"summary": "so far", "through_seq": 6})).await.ok();

    let whole = server.act(&parent, "fork", "").await.ok();
    assert_eq!(server.turns(id_of(&whole)).await, server.turns(&parent).await);
    assert_eq!(
        server.history(id_of(&whole), "").await.ok(),
        server.history(&parent, "").await.ok()
    );

    // This summary tells of turns that the fork does not have.
    let early = server.act(&parent, "fork", json!({"at_seq": 5})).await.ok();
    let history = server.history(id_of(&early), "").await.ok();
    assert_eq!(each(&history["messages"], "content"), json!(["s", "q", "a"]));
    assert_eq!(history["files"], json!(["5"]));
    server.act(&parent, "fork", json!({"at_seq": 4})).await.invalid("at_seq");
}

async fn a_long_busy_thread_forks_whole(rig: Rig) {
    let server = rig.replica();
    let parent = server.create(json!({"max_turns": 1600, "turns": numbered(1..=1000)})).await;
    server.append(&parent, json!({"turns": numbered(1001..=1600)})).await.ok();
    let writing = async {
        for number in 1601..=1640 {
            server.append(&parent, user(format!("t{number}"))).await.ok();
        }
    };
    let ((), fork) = tokio::join!(writing, server.act(&parent, "fork", ""));
    let fork = fork.ok();
    let last = fork["last_seq"].as_u64().unwrap();
    let expected = json!(numbered(last - 1599..=last));
    assert_eq!(each(&server.turns(id_of(&fork)).await, "content"), each(&expected, "content"));
}

async fn a_summary_stands_for_older_turns(rig: Rig) {
    let server = rig.replica();
    let id = server.create(json!({"max_turns": 100, "turns": numbered(1..=50)})).await;
    server.append(&id, json!({"turns": numbered(51..=53)})).await.ok();
    let compact = async |summary: &str, through: u64| {
        server.act(&id, "compact", json!({"summary": summary, "through_seq": through})).await
    };
    assert_eq!(compact("Fifty turns.", 50).await.ok()["summary_through_seq"], 50);
    assert_eq!(compact("Thirty turns.", 30).await.error(409, "conflict")["field"], "through_seq");
    compact("Too many.", 54).await.invalid("through_seq");
    compact(" ", 50).await.invalid("summary");

    let history = server.history(&id, "").await.ok();
    assert_eq!(
        each(&history["messages"], "content"),
        json!(["Summary of the conversation so far:\nFifty turns.", "t51", "t52", "t53"])
    );
    assert_eq!([&history["from_seq"], &history["omitted_turns"]], [51, 50]);
    let thread = server.thread(&id, "").await.ok();
    assert_eq!(
        (thread["turns"].as_array().unwrap().len(), &thread["summary"]),
        (53, &json!("Fifty turns."))
    );
}

async fn a_summary_does_not_part_a_call_from_its_result(rig: Rig) {
    let server = rig.replica();
    let id = server.create(json!({"turns": [user("q"), assistant("old"), calls(&["c"])]})).await;
    server.act(&id, "compact", json!({"summary": "s", "through_seq": 3})).await.ok();
    assert_eq!(server.history(&id, "").await.ok()["pending_tool_calls"], json!(["c"]));
    server.append(&id, result("c", "late")).await.ok();
    let messages = server.history(&id, "").await.ok()["messages"].take();
    assert_eq!(messages.as_array().unwrap()[1..], [user("q"), calls(&["c"]), result("c", "late")]);
}
