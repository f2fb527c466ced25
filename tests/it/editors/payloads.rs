//! Which conversation an event is of, which model, and what is kept of odd ones.

use serde_json::{Value, json};

use super::{CONVERSATION, Laptop, only_thread};
use crate::support::{Backend, Outcome, Rig, each};

#[tokio::test]
async fn the_conversation_is_the_first_id_that_there_is() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let laptop = Laptop::new(&["--server", &server.base]);
    let mut ids = json!({"transcript_path": "C:\\logs\\t.jsonl", "conversation_id": " c ", "parent_conversation_id": "p", "session_id": "s", "generation_id": "g"});
    for (number, field) in ids.as_object().unwrap().clone().keys().enumerate() {
        let mut payload = if number % 2 == 0 { ids.clone() } else { json!({"input": ids}) };
        (payload["hook_event_name"], payload["prompt"]) = (json!("beforeSubmitPrompt"), json!("x"));
        laptop.hook("cursor", payload);
        ids[field] = json!(if number % 2 == 0 { "" } else { "not é ASCII" });
    }
    laptop.flush();
    assert_eq!(
        each(&server.list("").await.ok()["items"], "key"),
        json!(["cursor:g", "cursor:s", "cursor:p", "cursor:c", "cursor:t"])
    );
}

#[tokio::test]
async fn the_model_is_the_payloads_else_the_transcripts_else_this_conversations_last() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let laptop = Laptop::new(&["--server", &server.base]);
    laptop.hook(
        "claude-code",
        laptop.event("claude-code", "other", "SessionStart", json!({"model": "anothers"})),
    );
    let line =
        |model: &str| format!("{}\n", json!({"type": "assistant", "message": {"model": model}}));
    let filler =
        format!("{}\n", json!({"type": "user", "message": {"content": "x".repeat(300_000)}}));
    for (model, transcript) in [
        (None, String::new()),
        (Some(" m1 "), line("ignored")),
        (Some("DEFAULT"), String::new()),
        (None, line("old") + &filler + &line("m2") + &line("<synthetic>") + "{\"torn"),
        (None, line("old") + &line("m3") + &filler),
    ] {
        std::fs::write(laptop.path(&format!("{CONVERSATION}.jsonl")), transcript).unwrap();
        laptop.fire("claude-code", "Stop", json!({"last_assistant_message": "x", "model": model}));
    }
    laptop.flush();
    assert_eq!(
        each(&only_thread(&server).await["turns"], "model_name"),
        json!([null, "m1", "m1", "m2", "m3"])
    );
}

#[tokio::test]
async fn odd_payloads_are_kept_as_far_as_they_can_be() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let laptop = Laptop::new(&["--server", &server.base]);
    let half = laptop
        .event("claude-code", CONVERSATION, "UserPromptSubmit", json!({"prompt": "cut HALF"}))
        .to_string()
        .replace("HALF", "\\ud83d");
    let utf16: Vec<_> =
        format!("\u{feff}{half}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    Outcome::given(&mut laptop.command(&["hook", "claude-code"]), utf16).success();
    let deep = (0..100).fold(Value::Null, |inner, _| json!([inner]));
    laptop.fire(
        "claude-code",
        "PostToolUse",
        json!({"tool_input": deep, "tool_response": "😀".repeat(50_000)}),
    );
    laptop.fire("claude-code", "PostToolUse", json!({"tool_name": "Web", "tool_input": {"api_key": "k"}, "tool_response": {"auth": {"token": "t"}}}));
    laptop.fire("claude-code", "SomethingNew", json!({}));
    laptop.flush();
    let thread = only_thread(&server).await;
    let turns = &thread["turns"];
    assert_eq!(
        json!([thread["last_seq"], turns[0]["content"], turns[4]["content"]]),
        json!([5, "cut \u{fffd}", r#"{"auth":{"token":"[redacted]"}}"#])
    );
    assert!(turns[2]["content"].as_str().unwrap().contains("😀\n[183616 bytes left out]\n😀"));
    assert_eq!(turns[3]["tool_calls"][0]["function"]["arguments"], r#"{"api_key":"[redacted]"}"#);
    assert_eq!(
        server.history(thread["thread_id"].as_str().unwrap(), "format=anthropic").await.ok()["repairs"],
        json!([])
    );
}

#[tokio::test]
async fn a_prompt_is_recorded_without_the_editors_words() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let laptop = Laptop::new(&["--server", &server.base]);
    laptop.ask("[SYSTEM NOTIFICATION - NOT USER INPUT]\nA build has ended.");
    laptop.ask("<system-reminder>The day has changed.</system-reminder>\nShip it.");
    let event = laptop.event(
        "claude-code",
        CONVERSATION,
        "UserPromptSubmit",
        json!({"prompt": "<b>Now</b>"}),
    );
    laptop.hook("claude-code", format!("\u{feff}\u{feff}{event}"));
    laptop.flush();
    let thread = only_thread(&server).await;
    assert_eq!(
        json!([thread["title"], each(&thread["turns"], "content")]),
        json!(["Ship it.", ["Ship it.", "<b>Now</b>"]])
    );
}
