//! A transcript is a tree, of which a thread has the live branch.

use serde_json::{Value, json};

use super::{Dock, counts, fixture, skipped, texts};
use crate::support::{each, user};

const CLAUDES: [&str; 10] = [
    "Why is the page slow?",
    "tool_use",
    "tool_result",
    "tool_result",
    "Look at the images too.",
    "Nothing is cached.",
    "/fix cache in the browser",
    "Done.",
    "Is \"cost_per_token\": 0.000004, right?",
    "Yes, eos_token=128001 is.",
];
const CODEXS: [&str; 4] =
    ["Why is the page slow?", "Nothing is cached.", "Cache in the browser.", "Done."];

#[tokio::test]
async fn undone_turns_are_left_out_or_deleted_and_no_others() {
    for (name, live, before) in
        [("claude-code-rewound.jsonl", &CLAUDES[..], 13), ("codex-rolled-back.jsonl", &CODEXS, 8)]
    {
        let (dock, whole) = (Dock::new(), fixture(name));
        assert_eq!(skipped(&dock.import(name, &whole), "was undone")[0], 4);
        let thread = dock.thread().await;
        assert_eq!(
            (texts(&thread), &thread["title"], &thread["project_id"]),
            (live.into(), &json!(live[0]), &json!("shop"))
        );
        dock.server.delete(thread["thread_id"].as_str().unwrap(), "").await.ok();

        let earlier = String::from_iter(whole.split_inclusive('\n').take(before));
        dock.import(name, &earlier);
        let found = async || dock.server.found("Varnish", json!({"project_id": "shop"})).await;
        assert_eq!(found().await.as_array().unwrap().len(), 2);
        let id = dock.thread().await["thread_id"].take();
        dock.server.append(id.as_str().unwrap(), user("yes")).await.ok();
        assert_eq!(dock.import(name, &whole)["deleted"], 4);
        for again in [&whole, &earlier, &whole] {
            assert_eq!(counts(&dock.import(name, again)), json!([0, 0, 1, 0]));
        }
        let (shared, later) =
            live.split_at(1 + live.iter().position(|text| text.contains("cached")).unwrap());
        assert_eq!(texts(&dock.thread().await), [shared, &["yes"], later].concat());
        assert_eq!(found().await, json!([]));
    }
}

#[tokio::test]
async fn a_random_tree_that_is_imported_as_it_grows_ends_as_its_live_branch() {
    let (dock, mut random) = (Dock::new(), fastrand::Rng::with_seed(4));
    for case in 0..8 {
        let (mut file, mut nodes) = (String::new(), Vec::<(Option<usize>, [&str; 2])>::new());
        for at in 0..10 {
            let parent = if random.bool() { at } else { random.usize(..=at) }.checked_sub(1);
            let said =
                [["yes", "no"], ["Done.", "Why?"]].map(|words| random.choice(words).unwrap());
            nodes.push((parent, said));
            let parents =
                [parent.map(|parent| format!("assistant{parent}")), Some(format!("user{at}"))];
            for (second, ((role, text), parent)) in
                ["user", "assistant"].into_iter().zip(said).zip(parents).enumerate()
            {
                let time = (case % 2 == 0).then_some(1_772_445_600 + 2 * at + second);
                let message = json!({"role": role, "content": text});
                let line = json!({"type": role, "uuid": format!("{role}{at}"), "parentUuid": parent, "sessionId": case.to_string(), "timestamp": time, "message": message});
                file += &format!("{line}\n");
            }
            if at == 9 || random.bool() {
                dock.import("a.jsonl", &file);
                let mut live = Vec::from_iter(
                    std::iter::successors(Some(at), |at| nodes[*at].0).map(|at| nodes[at].1),
                );
                live.reverse();
                let thread = dock.threads(&format!("key=claude-code:{case}")).await.remove(0);
                assert_eq!(
                    (texts(&thread), &thread["title"]),
                    (live.concat(), &json!(live[0][0])),
                    "{file}"
                );
            }
        }
    }
}

/// The fixture is that release's export, after it had imported these files.
#[tokio::test]
async fn what_version_1_imported_is_not_doubled() {
    let dock = Dock::new();
    let export = fixture("version-1-export.jsonl");
    assert_eq!(dock.server.post("/v1/import", export).await.ok()["threads"], 5);
    for (name, deleted) in [
        ("claude-code.jsonl", 0),
        ("codex.jsonl", 0),
        ("chatgpt-tools.json", 0),
        ("claude-code-rewound.jsonl", 4),
        ("codex-rolled-back.jsonl", 4),
    ] {
        for deleted in [deleted, 0] {
            let report = dock.import(name, fixture(name));
            assert_eq!(
                (counts(&report), &report["deleted"]),
                (json!([0, 0, 1, 0]), &json!(deleted)),
                "{name}"
            );
        }
    }
    let threads = Value::from(dock.threads("project_id=*").await);
    assert!(!threads.to_string().contains("Varnish"));
    assert_eq!(each(&threads, "title").to_string().matches("\"Why is the page slow?\"").count(), 2);
}

#[tokio::test]
async fn only_what_a_person_undid_is_deleted() {
    let line = |id: &str, parent: &str, role: &str| json!({"type": role, "uuid": id, "parentUuid": parent, "sessionId": "s", "message": {"role": role, "content": id}});
    let boundary = |about: Value| json!({"type": "system", "uuid": "x", "parentUuid": null, "logicalParentUuid": "a1", "compactMetadata": about});
    let mut resuming = line("x", "a1", "user");
    (resuming["isMeta"], resuming["message"]["content"]) =
        (json!(true), json!("Continue from where you left off."));
    let claudes = |fork| {
        vec![
            line("q1", "", "user"),
            line("a1", "q1", "assistant"),
            line("q2", "a1", "user"),
            fork,
            line("q3", "x", "user"),
        ]
    };
    let item = |role: &str, text: &str| json!({"type": "response_item", "payload": {"role": role, "content": text}});
    let codexs = |text: &str| {
        vec![
            json!({"type": "session_meta", "payload": {"id": "s"}}),
            item("user", "q1"),
            item("assistant", "a1"),
            item("user", text),
            item("assistant", "a2"),
            json!({"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}),
        ]
    };
    for (lines, live) in [
        (claudes(boundary(json!({}))), "q1 a1 q3"),
        (claudes(boundary(json!({"messagesSummarized": 1}))), "q1 a1 q2 q3"),
        (claudes(resuming), "q1 a1 q2 q3"),
        (codexs("# Files mentioned by the user:\n## a.png\n## My request:\n"), "q1 a1"),
        (codexs("Warning: apply_patch was requested via shell."), ""),
    ] {
        let dock = Dock::new();
        for end in [3, lines.len()] {
            dock.import(
                "a.jsonl",
                String::from_iter(lines[..end].iter().map(|line| format!("{line}\n"))),
            );
        }
        let thread = dock.thread().await;
        assert_eq!(
            (&texts(&thread).join(" ")[..], thread["title"] == "q1"),
            (live, !live.is_empty())
        );
    }
}
