//! A day's work in each editor.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::{CONVERSATION, Laptop, only_thread};
use crate::importers::fixture;
use crate::support::{
    Backend, Outcome, Replica, Rig, Workshop, binary, each, free_port, on_every_store,
};

on_every_store!(claude_code_with_the_server_down_for_part_of_it);

const DECISION: &str = "We decided to keep 32 connections.";

/// What hooks see of the conversation in `claude-code.jsonl`.
fn claude_codes_day() -> Vec<(&'static str, Value)> {
    let (yes, done) = (
        ("UserPromptSubmit", json!({"prompt": "yes"})),
        ("Stop", json!({"last_assistant_message": "Done."})),
    );
    vec![
        ("SessionStart", json!({"source": "startup"})),
        ("UserPromptSubmit", json!({"prompt": "Why does checkout time out?"})),
        (
            "PostToolUse",
            json!({"tool_name": "Bash", "tool_input": {"command": "env"}, "tool_response": {"stdout": "DB_PASSWORD=swordfish"}, "tool_use_id": "toolu_2", "duration_ms": 12}),
        ),
        (
            "PostToolUseFailure",
            json!({"tool_name": "Read", "tool_input": {"file_path": "src/pool.rs"}, "error": "It is empty.", "tool_use_id": "toolu_1"}),
        ),
        ("SubagentStart", json!({"agent_id": "a1", "agent_type": "Explore"})),
        (
            "PostToolUse",
            json!({"agent_id": "a1", "tool_name": "Grep", "tool_input": {}, "tool_response": [], "tool_use_id": "toolu_9"}),
        ),
        (
            "SubagentStop",
            json!({"agent_id": "a1", "agent_type": "Explore", "last_assistant_message": "One pool."}),
        ),
        (
            "Stop",
            json!({"last_assistant_message": format!("The pool is too small. {DECISION}"), "model": "claude-m1"}),
        ),
        yes.clone(),
        done.clone(),
        (
            "PostCompact",
            json!({"compact_summary": "<analysis>Hm.</analysis>\n<summary>The pool was raised to 32.</summary>"}),
        ),
        yes,
        done,
        ("SessionEnd", json!({"reason": "other"})),
    ]
}

/// A server at one address, which can be stopped and started again.
fn serve(rig: &Rig, port: u16) -> Replica {
    crate::support::wait_until("the port is free", || {
        TcpListener::bind(("127.0.0.1", port)).is_ok()
    });
    Replica::spawn(
        binary().args(["serve", "--listen", &format!("127.0.0.1:{port}")]).args(rig.arguments()),
    )
}

fn import(laptop: &Laptop, transcript: &str) -> String {
    let path = laptop.path(&format!("{CONVERSATION}.jsonl"));
    std::fs::write(&path, transcript).unwrap();
    Outcome::of(laptop.command(&["import"]).arg(path)).success()
}

async fn claude_code_with_the_server_down_for_part_of_it(rig: Rig) {
    let port = free_port();
    let (laptop, mut server) =
        (Laptop::new(&["--server", &format!("http://127.0.0.1:{port}")]), serve(&rig, port));
    for (number, (name, fields)) in claude_codes_day().into_iter().enumerate() {
        match number {
            3 => server.kill(),
            11 => {
                assert!(
                    laptop
                        .spooled()
                        .iter()
                        .all(|file| !std::fs::read_to_string(file).unwrap().contains("swordfish"))
                );
                server = serve(&rig, port);
            }
            _ => {}
        }
        assert_eq!(laptop.fire("claude-code", name, fields).is_null(), name != "SessionStart");
    }
    laptop.flush();

    let thread = only_thread(&server).await;
    let answer = format!("The pool is too small. {DECISION}");
    let said = json!([
        "Why does checkout time out?",
        null,
        "DB_PASSWORD=[redacted]",
        null,
        "Error: It is empty.",
        answer,
        "yes",
        "Done.",
        "yes",
        "Done."
    ]);
    assert_eq!(each(&thread["turns"], "content"), said);
    assert_eq!(
        json!([
            thread["project_id"],
            thread["title"],
            thread["summary_through_seq"],
            thread["turns"][9]["model_name"]
        ]),
        json!(["shop", said[0], 8, "claude-m1"])
    );
    let id = thread["session_id"].as_str().unwrap();
    let session = server.session(id, "").await.ok();
    assert_eq!(
        json!([session["status"], session["model"], session["summary"]["key_files"]]),
        json!(["completed", "claude-m1", ["src/pool.rs"]])
    );
    assert_eq!(
        json!([
            session["prompt_summary"],
            server.thread(thread["thread_id"].as_str().unwrap(), "").await.ok()["summary"]
        ]),
        json!([said[0], "The pool was raised to 32."])
    );
    let events = server.session(id, "/events").await.ok()["items"].take();
    assert_eq!(
        json!([each(&events, "tool_name"), each(&events, "success"), events[3]["result"]]),
        json!([["Bash", "Read", "Grep", null], [true, false, true, true], "One pool."])
    );
    let history =
        server.history(thread["thread_id"].as_str().unwrap(), "max_tokens=500").await.ok();
    let counted: usize = history["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|message| 4 + crate::support::tokens(message["content"].as_str().unwrap()))
        .sum();
    assert_eq!(history["tokens"], counted);

    let reply = laptop.start("claude-code", "next");
    let context = reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap();
    assert!(
        context.contains(DECISION)
            && context.contains("raised to 32")
            && reply.get("systemMessage").is_none(),
        "{reply}"
    );
    assert_eq!(
        std::fs::read_to_string(laptop.path("data/hooks/last-context.txt")).unwrap(),
        context
    );
    assert!(Outcome::of(&mut laptop.command(&["hook", "status"])).success().contains(DECISION));

    let transcript = fixture("claude-code.jsonl");
    assert!(import(&laptop, &transcript).contains("added 0 threads and 0 turns"));
    let later = json!({"type": "user", "uuid": "later", "sessionId": CONVERSATION, "message": {"role": "user", "content": "yes"}});
    for added in ["and 1 turns", "and 0 turns"] {
        assert!(import(&laptop, &format!("{transcript}{later}\n")).contains(added));
    }
    assert_eq!(only_thread(&server).await["last_seq"], 11);
}

#[tokio::test]
async fn an_import_may_overtake_the_spool() {
    let (rig, port) = (Rig::new(Backend::Redis), free_port());
    let (laptop, mut server) =
        (Laptop::new(&["--server", &format!("http://127.0.0.1:{port}")]), serve(&rig, port));
    for (number, (name, fields)) in claude_codes_day().into_iter().enumerate() {
        if number == 10 {
            laptop.flush();
            server.kill();
        }
        laptop.fire("claude-code", name, fields);
    }
    server = serve(&rig, port);
    // The transcript lags, and lacks the last answer.
    let transcript = fixture("claude-code.jsonl");
    let lagging: String =
        transcript.split_inclusive('\n').filter(|line| !line.contains(r#""m4""#)).collect();
    assert!(import(&laptop, &lagging).contains("and 1 turns"));
    laptop.ask("yes");
    laptop.flush();
    let mut thread = only_thread(&server).await;
    assert_eq!(
        json!([thread["summary_through_seq"], thread["title"], thread["turns"][9]["content"]]),
        json!([8, "Checkout timeouts", "Done."])
    );
    let turns = thread["turns"].take();
    assert_eq!(
        (turns.as_array().unwrap().len(), turns.to_string().matches(r#""yes""#).count()),
        (11, 3)
    );
}

#[tokio::test]
async fn an_import_may_overtake_a_tool_that_is_running() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let (laptop, transcript) =
        (Laptop::new(&["--server", &server.base]), fixture("claude-code.jsonl"));
    import(&laptop, &transcript.split_inclusive('\n').take(8).collect::<String>());
    for (name, fields) in claude_codes_day().drain(2..4) {
        laptop.fire("claude-code", name, fields);
    }
    laptop.flush();
    assert_eq!(
        each(&only_thread(&server).await["turns"], "role"),
        json!(["user", "assistant", "tool", "tool"])
    );
}

#[tokio::test]
async fn cursor_with_the_server_down_for_part_of_it_and_with_claude_codes_hooks_too() {
    let (rig, port) = (Rig::new(Backend::Redis), free_port());
    let (laptop, mut server) =
        (Laptop::new(&["--server", &format!("http://127.0.0.1:{port}")]), serve(&rig, port));
    let yes =
        ("beforeSubmitPrompt", "UserPromptSubmit", json!({"prompt": "yes", "model": "default"}));
    let day = [
        ("sessionStart", "SessionStart", json!({"session_id": "other", "model": "gpt-m1"})),
        yes.clone(),
        yes,
        (
            "postToolUse",
            "PostToolUse",
            json!({"tool_name": "Shell", "tool_input": "{\"command\":\"ls\"}", "tool_output": "{\"stdout\":\"a.rs\"}", "tool_use_id": "t1", "duration": 1.5}),
        ),
        (
            "afterFileEdit",
            "",
            json!({"file_path": "a.rs", "edits": [{"old_string": "8", "new_string": "32"}]}),
        ),
        ("afterAgentResponse", "", json!({"text": DECISION, "model": "Auto"})),
        ("", "UserPromptSubmit", json!({"prompt": "Seen by one hook only."})),
        ("sessionEnd", "SessionEnd", json!({"reason": "error", "final_status": "error"})),
    ];
    for (number, (own, other, fields)) in day.into_iter().enumerate() {
        match number {
            2 => server.kill(),
            6 => server = serve(&rig, port),
            _ => {}
        }
        let mut hooks = [("cursor", own), ("claude-code", other)];
        hooks.rotate_left(number % 2);
        for (editor, name) in hooks.into_iter().filter(|(_, name)| !name.is_empty()) {
            let reply =
                laptop.hook(editor, laptop.event("cursor", CONVERSATION, name, fields.clone()));
            assert_eq!(reply == json!({"continue": true}), name == "beforeSubmitPrompt");
        }
    }
    laptop.flush();
    let thread = only_thread(&server).await;
    assert_eq!(
        each(&thread["turns"], "content"),
        json!(["yes", "yes", null, "a.rs", null, "Edited.", DECISION, "Seen by one hook only."])
    );
    assert_eq!(
        json!([thread["tool_name"], thread["turns"][6]["model_name"], thread["turns"][4]["files"]]),
        json!(["cursor", "gpt-m1", ["a.rs"]])
    );
    let sessions = server.get("/v1/sessions").await.ok()["items"].take();
    assert_eq!(
        json!([each(&sessions, "status"), sessions[0]["tool_calls_count"]]),
        json!([["failed"], 1])
    );
    assert!(
        laptop.start("cursor", "next")["additional_context"].as_str().unwrap().contains(DECISION)
    );
}

#[tokio::test]
async fn with_no_server_hooks_use_the_embedded_store_and_leave_a_written_summary_alone() {
    let shop = Workshop::embedded();
    let (laptop, server) = (
        Laptop::new(&shop.rig.arguments().iter().map(String::as_str).collect::<Vec<_>>()),
        shop.replica(),
    );
    std::thread::scope(|scope| {
        (0..8).for_each(|number| {
            drop(scope.spawn({
                let laptop = &laptop;
                move || laptop.ask(&format!("t{number}"))
            }))
        })
    });
    laptop.flush();
    let thread = only_thread(&server).await;
    assert_eq!((&thread["last_seq"], &thread["archive_for"]), (&json!(8), &json!("90d")));
    let long: Vec<_> = (0..400).map(|number| format!("{number} {}", "=".repeat(120))).collect();
    server
        .send(
            reqwest::Method::PUT,
            thread["session_id"].as_str().unwrap(),
            "/summary",
            json!({"decisions": long}),
        )
        .await
        .ok();
    laptop.fire("claude-code", "Stop", json!({"last_assistant_message": DECISION}));
    laptop.flush();
    let context =
        laptop.start("claude-code", "next")["hookSpecificOutput"]["additionalContext"].take();
    assert!(
        context.as_str().is_some_and(|text| text.len() <= 10_000
            && text.contains("0 ===")
            && !text.contains(DECISION)),
        "{context}"
    );
}

#[tokio::test]
async fn an_import_may_come_between_parallel_calls_or_just_before_an_answers_hook() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let (laptop, day) = (Laptop::new(&["--server", &server.base]), claude_codes_day());
    let fire = |number: usize| {
        laptop.fire("claude-code", day[number].0, day[number].1.clone());
        laptop.flush();
    };
    [1, 2].into_iter().for_each(fire);
    import(
        &laptop,
        &fixture("claude-code.jsonl").split_inclusive('\n').take(11).collect::<String>(),
    );
    [3, 7].into_iter().for_each(fire);
    let thread = only_thread(&server).await;
    assert_eq!(
        each(&thread["turns"], "role"),
        json!(["user", "assistant", "tool", "assistant", "user", "assistant"])
    );
    assert_eq!(
        server.history(thread["thread_id"].as_str().unwrap(), "").await.ok()["repairs"],
        json!([])
    );
}

#[tokio::test]
async fn an_import_takes_back_what_hooks_recorded_before_a_rewind() {
    let (rig, port) = (Rig::new(Backend::Redis), free_port());
    let (laptop, server) =
        (Laptop::new(&["--server", &format!("http://127.0.0.1:{port}")]), serve(&rig, port));
    let mut transcript = String::new();
    for (at, (parent, prompt, answer)) in [
        (None, "Why is it slow?", "Done."),
        (Some("assistant0"), "Add Varnish.", "We decided on Varnish."),
        (Some("assistant1"), "yes", "Done."),
        (Some("assistant0"), "yes", "We decided on headers."),
    ]
    .into_iter()
    .enumerate()
    {
        for (role, parent, text) in [
            ("user", parent.map(String::from), prompt),
            ("assistant", Some(format!("user{at}")), answer),
        ] {
            let (id, message) = (format!("{role}{at}"), json!({"role": role, "content": text}));
            let line = json!({"type": role, "uuid": id, "parentUuid": parent, "sessionId": CONVERSATION, "timestamp": chrono::Utc::now(), "message": message});
            transcript += &format!("{line}\n");
            let event = if role == "user" { "UserPromptSubmit" } else { "Stop" };
            laptop.fire(
                "claude-code",
                event,
                json!({"prompt": text, "last_assistant_message": text}),
            );
        }
    }
    laptop.flush();
    assert!(laptop.start("claude-code", "next").to_string().contains("Varnish"));
    assert!(import(&laptop, &transcript).contains("deleted 4 turns"));
    assert!(!import(&laptop, &transcript).contains("deleted"));
    assert_eq!(
        each(&only_thread(&server).await["turns"], "content"),
        json!(["Why is it slow?", "Done.", "yes", "We decided on headers."])
    );
    let context = laptop.start("claude-code", "next").to_string();
    assert!(context.contains("headers") && !context.contains("Varnish"), "{context}");
}

#[tokio::test]
async fn what_is_deleted_of_a_conversation_is_not_recalled_from_its_summary() {
    let (rig, port) = (Rig::new(Backend::Redis), free_port());
    let (laptop, server) =
        (Laptop::new(&["--server", &format!("http://127.0.0.1:{port}")]), serve(&rig, port));
    let names = ["otter", "heron", "newt"];
    for name in names {
        laptop.ask(&format!("Which one? Not the {name}?"));
        let answer = format!("Yes.\n- We decided on  the {name}. {}", "More. ".repeat(400));
        laptop.fire("claude-code", "Stop", json!({"last_assistant_message": answer}));
    }
    laptop.flush();
    let thread = only_thread(&server).await;
    let id = thread["thread_id"].as_str().unwrap();
    let recalled = async || {
        let context =
            server.post("/v1/context", json!({"project_id": "shop"})).await.ok()["context"].take();
        let hits = server
            .found("otter heron newt", json!({"project_id": "shop", "kinds": ["summary"]}))
            .await;
        let left = names.map(|name| context.to_string().contains(name));
        assert_eq!(hits != json!([]), left.contains(&true));
        left
    };
    assert_eq!(recalled().await, [true; 3]);
    server.act(id, "rewind", json!({"to_seq": 4})).await.ok();
    assert_eq!(recalled().await, [true, true, false]);
    for seq in [3, 4] {
        server.delete(&format!("{id}/turns/{seq}"), "").await.ok();
    }
    assert_eq!(recalled().await, [true, false, false]);
    server.delete(id, "").await.ok();
    assert_eq!(recalled().await, [false; 3]);
}

#[tokio::test]
async fn an_answer_on_several_lines_is_the_one_that_a_hook_recorded() {
    let (rig, port) = (Rig::new(Backend::Redis), free_port());
    let (laptop, _server) =
        (Laptop::new(&["--server", &format!("http://127.0.0.1:{port}")]), serve(&rig, port));
    laptop.ask("Count.");
    laptop.fire("claude-code", "Stop", json!({"last_assistant_message": "One.\nTwo."}));
    laptop.flush();
    let lines =
        [("user", "Count."), ("assistant", "One."), ("assistant", "Two.")].map(|(role, text)| {
            let message =
                json!({"id": "m", "role": role, "content": [{"type": "text", "text": text}]});
            format!("{}\n", json!({"type": role, "sessionId": CONVERSATION, "message": message}))
        });
    assert!(import(&laptop, &lines.concat()).contains("and 0 turns"));
}
