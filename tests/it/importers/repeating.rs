//! A second import adds only what is new.

use serde_json::{Value, json};

use super::{Dock, counts, fixture, skipped};
use crate::support::{
    Backend, Fault, Outcome, Proxy, RedisServer, Replica, Rig, assistant, binary, each, numbered,
    user,
};

#[tokio::test]
async fn a_torn_last_line_comes_in_next_time() {
    let (dock, whole) = (Dock::new(), fixture("claude-code.jsonl"));
    let torn = &whole[..whole.find("toolu_2").unwrap()];
    let report = dock.import("day.jsonl", torn);
    assert_eq!(
        (counts(&report), skipped(&report, "cut short")),
        (json!([1, 0, 0, 2]), json!([1, 8]))
    );
    assert_eq!(counts(&dock.import("day.jsonl", &whole)), json!([0, 1, 0, 8]));
    for again in [&whole, torn, &whole.repeat(2)] {
        assert_eq!(counts(&dock.import("day.jsonl", again)), json!([0, 0, 1, 0]));
    }
    let turns = dock.thread().await["turns"].to_string();
    assert_eq!(
        [r#""id":"toolu_1""#, r#""id":"toolu_2""#, r#""yes""#]
            .map(|text| turns.matches(text).count()),
        [1, 1, 2]
    );
}

#[tokio::test]
async fn an_edited_conversation_has_the_branch_that_is_shown() {
    let dock = Dock::new();
    dock.import("conversations.json", fixture("chatgpt.json"));
    let first = each(&dock.thread().await["turns"], "content");
    let edited =
        fixture("chatgpt.json").replace(r#""current_node": "e""#, r#""current_node": "c""#);
    let report = dock.import("conversations.json", &edited);
    assert_eq!((counts(&report), &report["deleted"]), (json!([0, 1, 0, 1]), &json!(2)));
    assert_eq!(counts(&dock.import("conversations.json", edited)), json!([0, 0, 1, 0]));
    assert_eq!(super::texts(&dock.thread().await)[1..], ["An answer that was replaced."]);
    dock.import("conversations.json", fixture("chatgpt.json"));
    assert_eq!(each(&dock.thread().await["turns"], "content"), first);
}

#[tokio::test]
async fn the_position_moves_with_the_thread_to_another_store() {
    let (first, mut second) = (Dock::new(), Dock::new());
    first.import("a.json", json!([user("yes"), assistant("ok")]).to_string());
    second.server.post("/v1/import", first.server.get("/v1/export").await.text).await.ok();
    second.folder = first.folder;
    let grown = json!([user("yes"), assistant("ok"), user("yes"), assistant("ok")]);
    assert_eq!(counts(&second.import("a.json", grown.to_string())), json!([0, 1, 0, 2]));
    assert_eq!(
        counts(&second.import("a.json", json!([user("Another matter.")]).to_string())),
        json!([1, 0, 0, 1])
    );
}

#[tokio::test]
async fn imports_that_race_or_lose_replies_add_each_turn_once() {
    let redis = RedisServer::start(&[]);
    let proxy = Proxy::start(redis.port);
    let dock = Dock {
        server: Replica::start(&["--redis-url", &proxy.url()]),
        folder: tempfile::tempdir().unwrap(),
        rig: Rig::Redis(redis),
    };
    dock.write("long.json", Value::from(numbered(1..=1_200)).to_string());
    proxy.inject(Fault::DropReply, "t600", 2);
    std::thread::scope(|scope| {
        (0..3).for_each(|_| drop(scope.spawn(|| dock.run(&["long.json"]).success())))
    });
    assert_eq!(
        (each(&dock.thread().await["turns"], "content"), proxy.pending()),
        (each(&numbered(1..=1_200).into(), "content"), 0)
    );
}

#[tokio::test]
async fn a_servers_lower_limits_cost_only_the_turn_that_passes_them() {
    let dock = Dock::on(
        Rig::new(Backend::Embedded),
        &["--max-batch-turns", "3", "--max-turn-bytes", "200"],
    );
    let mut turns = numbered(1..=9);
    (turns[4], turns[8]) = (user("x".repeat(300)), user("y".repeat(300)));
    let text: String = turns.iter().map(|turn| format!("{turn}\n")).collect();
    let report = dock.import("a.jsonl", &text);
    assert_eq!((counts(&report), skipped(&report, "larger")), (json!([1, 0, 0, 7]), json!([2, 5])));
    assert_eq!(counts(&dock.import("a.jsonl", &text)), json!([0, 0, 1, 0]));
}

#[tokio::test]
async fn a_file_that_cannot_be_read_is_named_and_the_others_go_on() {
    let dock = Dock::new();
    dock.write("notes.json", "\n\nDear diary");
    dock.write("roles.json", json!([{"role": "wizard", "content": "x"}]).to_string());
    dock.write("cut.zst", &zstd::encode_all(fixture("codex.jsonl").as_bytes(), 1).unwrap()[..99]);
    dock.write("good.jsonl", fixture("messages.jsonl"));
    let outcome = dock.run(&["notes.json", "roles.json", "cut.zst", "good.jsonl"]);
    for words in [
        "notes.json: line 3 is not valid JSON",
        "roles.json: line 1 is no message: `role` must be",
        "cut.zst: it cannot be read",
        "3 of 4 files",
    ] {
        assert!(!outcome.succeeded && outcome.stderr.contains(words), "{outcome:?}");
    }
    assert_eq!(dock.thread().await["last_seq"], 5);
    dock.write("folder/a.json", fixture("chatgpt.json").replacen("\"No tree\"", "[", 1));
    dock.write("folder/b.json", fixture("zen.json").replace("\"total\": 12", "\"total\": 12,"));
    let outcome = dock.run(&["folder"]);
    assert!(!outcome.succeeded && outcome.stdout.contains("added 1 threads"), "{outcome:?}");
    assert!(
        outcome.stderr.contains("is cut short, or lacks")
            && outcome.stderr.contains("line 36 is not valid JSON: "),
        "{outcome:?}"
    );
    assert!(dock.run(&["good.jsonl", "typo.json"]).refusal().contains("typo.json"));
    let nowhere = format!("http://127.0.0.1:{}", crate::support::free_port());
    assert!(
        Outcome::of(binary().current_dir(&dock.folder).args([
            "import",
            "good.jsonl",
            "--server",
            &nowhere
        ]))
        .refusal()
        .contains("could not be reached")
    );
}

#[tokio::test]
async fn an_older_copy_a_mended_line_and_a_late_title_double_nothing() {
    let (dock, whole) = (Dock::new(), fixture("claude-code.jsonl"));
    let start = |lines: usize| whole.split_inclusive('\n').take(lines).collect::<String>();
    assert_eq!(
        counts(&dock.import("a.jsonl", start(17).replace("The pool is too", "\""))),
        json!([1, 0, 0, 8])
    );
    let mended = dock.import("a.jsonl", start(17));
    assert_eq!(
        (counts(&mended), skipped(&mended, "delete the thread")),
        (json!([0, 0, 1, 0]), json!([1, 11]))
    );

    let dock = Dock::new();
    for text in [start(17), whole.clone(), start(5), start(15), whole.clone()] {
        dock.import("a.jsonl", text);
    }
    let thread = dock.thread().await;
    assert_eq!(
        json!([thread["last_seq"], thread["summary_through_seq"], thread["title"]]),
        json!([9, 7, "Checkout timeouts"])
    );
    dock.server.patch(thread["thread_id"].as_str().unwrap(), json!({"title": "Mine"})).await.ok();
    dock.import("a.jsonl", whole);
    assert_eq!(dock.thread().await["title"], "Mine");
}

#[tokio::test]
async fn lists_are_told_apart_by_all_of_their_first_exchange() {
    let dock = Dock::new();
    let piped = |list: Value| {
        counts(
            &serde_json::from_str(
                &Outcome::given(dock.command().args(["-", "--json"]), list.to_string()).success(),
            )
            .unwrap(),
        )
    };
    let (template, system) =
        ("x".repeat(2_000), |text: &str| json!({"role": "system", "content": text}));
    let [one, other] = ["1", "2"].map(|end| user(format!("{template}{end}")));
    assert_eq!(piped(json!([system("Monday"), one, assistant("yes")])), json!([1, 0, 0, 3]));
    assert_eq!(piped(json!([system("Monday"), other, assistant("yes")])), json!([1, 0, 0, 3]));
    assert_eq!(
        piped(json!([system("Tuesday"), one, assistant("yes"), user("more")])),
        json!([0, 1, 0, 1])
    );
    let [old, new] = ["ho", "hey"].map(|answer| json!([user("hi"), assistant(answer)]));
    piped(json!([old]));
    assert_eq!(piped(json!([new, old])), json!([1, 0, 1, 2]));
}
