//! Only a person's words are the user's, and only their own work is recalled.

use serde_json::{Value, json};

use super::{Dock, counts, fixture, skipped, texts};
use crate::support::each;

fn file(lines: impl IntoIterator<Item = Value>) -> String {
    lines.into_iter().map(|line| format!("{line}\n")).collect()
}

fn line(role: &str, content: impl Into<Value>) -> Value {
    json!({"type": role, "sessionId": "main", "cwd": "/home/dev/shop", "message": {"role": role, "content": content.into()}})
}

#[tokio::test]
async fn chatgpts_calls_have_results_and_its_markers_and_thinking_are_gone() {
    let dock = Dock::new();
    assert_eq!(skipped(&dock.import("a.json", fixture("chatgpt-tools.json")), "thinking")[0], 1);
    let thread = dock.thread().await;
    let answer = "At ten past two in Brest. ([Table](https://tides.example))";
    assert_eq!(
        texts(&thread),
        ["When is high tide?", "assistant", "High: 14:10", "assistant", "Low: 20:25", answer]
    );
    let history =
        dock.server.history(thread["thread_id"].as_str().unwrap(), "format=openai_chat").await.ok();
    assert_eq!(history["repairs"], json!([]));
    assert_eq!(
        each(&history["messages"], "role"),
        json!(["user", "assistant", "tool", "assistant", "tool", "assistant"])
    );
}

#[tokio::test]
async fn cursors_transcripts_and_claudes_exports_are_read() {
    let dock = Dock::new();
    dock.import("agent-transcripts/c1/c1.jsonl", fixture("cursor.jsonl"));
    assert_eq!(
        texts(&dock.threads("key=cursor:c1").await[0]),
        ["Why is the page slow?", "Nothing is cached."]
    );
    assert_eq!(
        skipped(&dock.import("conversations.json", fixture("claude-ai.json")), "undone")[0],
        1
    );
    assert_eq!(
        texts(&dock.threads("key=claude-ai:tides").await[0]),
        ["When is high tide?\n\nPort: Brest", "assistant", "High: 14:10", "At ten past two."]
    );
}

#[tokio::test]
async fn a_file_with_nothing_to_show_fails_and_makes_no_thread() {
    let dock = Dock::new();
    let said = |role: &str| json!({"type": role, "content": "Hello."});
    dock.write(
        "a.jsonl",
        file([
            said("user"),
            json!({"type": "reasoning", "id": "r", "summary": []}),
            said("assistant"),
        ]),
    );
    assert!(!dock.run(&["a.jsonl"]).succeeded);
    assert!(dock.threads("").await.is_empty());
}

#[tokio::test]
async fn a_queued_prompt_comes_once_and_a_withdrawn_one_never() {
    let queue = |operation: &str, text: Option<&str>| json!({"type": "queue-operation", "sessionId": "main", "operation": operation, "content": text});
    let attached = |text: &str| json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": text}});
    let dock = Dock::new();
    let mut lines = vec![line("user", "go")];
    lines.extend(
        ["a", "b", "c", "d", "<task-notification>x</task-notification>", "e"]
            .map(|text| queue("enqueue", Some(text))),
    );
    lines.extend([
        queue("dequeue", None),
        line("user", "a"),
        queue("remove", Some("b")),
        attached("b"),
    ]);
    lines.extend([
        attached("c"),
        queue("remove", None),
        queue("remove", None),
        queue("remove", None),
    ]);
    lines.extend([queue("popAll", Some("e")), line("assistant", "ok"), attached("d")]);
    dock.import("a.jsonl", file(lines));
    assert_eq!(texts(&dock.thread().await), ["go", "a", "b", "c", "d", "ok"]);
}

#[tokio::test]
async fn signed_thinking_with_a_secret_is_left_out_and_named() {
    let dock = Dock::new();
    let thinking =
        json!([{"type": "thinking", "thinking": "DB_PASSWORD=swordfish", "signature": "c2ln"}]);
    let report = dock.import(
        "a.jsonl",
        file([line("user", "go"), line("assistant", thinking), line("assistant", "ok")]),
    );
    assert_eq!(skipped(&report, "signed thinking"), json!([1, 2]));
    assert_eq!(texts(&dock.thread().await), ["go", "ok"]);
}

#[tokio::test]
async fn subagents_follow_their_parent_and_stay_out_of_a_starting_context() {
    let dock = Dock::new();
    let subagent = |id: usize, prompt: &str| {
        file([line("user", prompt), line("assistant", "Found the pool.")].map(|mut line| {
            (line["isSidechain"], line["agentId"]) = (json!(true), json!(id.to_string()));
            line
        }))
    };
    let report = dock.import("agent-0.jsonl", subagent(0, "Warmup"));
    assert_eq!(
        (counts(&report), &skipped(&report, "warm-up")[0]),
        (json!([0, 0, 0, 0]), &json!(2))
    );
    dock.import("agent-1.jsonl", subagent(1, "Find the pool."));
    dock.write("all/main.jsonl", file([line("user", "Raise the pool.")]));
    (2..14).for_each(|id| {
        dock.write(&format!("all/main/subagents/agent-{id}.jsonl"), subagent(id, "Find the pool."))
    });
    let source = json!({"subagent": {"thread_spawn": {"parent_thread_id": "other"}}});
    let head = json!({"type": "session_meta", "payload": {"id": "sub", "cwd": "/home/dev/shop", "source": source}});
    dock.write("all/rollout.jsonl", file([head, json!({"type": "response_item", "payload": {"role": "user", "content": "Find the pool."}})]));
    dock.run(&["all"]).success();
    let id = dock.threads("key=claude-code:main").await[0]["thread_id"].take();
    assert_eq!(dock.threads(&format!("parent_thread_id={}", id.as_str().unwrap())).await.len(), 13);
    assert_eq!(
        dock.threads("key=codex:sub").await[0]["parent_thread_id"],
        dock.threads("key=codex:other").await[0]["thread_id"]
    );
    for query in ["", "pool"] {
        let context = dock
            .server
            .post("/v1/context", json!({"project_id": "shop", "query": query}))
            .await
            .ok();
        assert_eq!(context["ids"], json!([id]));
    }
}
