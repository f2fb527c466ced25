//! Makes the fixtures that this build would be released with, and tries them as a release's are.

use std::path::Path;

use reqwest::Method;
use serde_json::{Map, Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{CENTURY, LASTING, Witness, contracts, copy, opening, read};
use crate::support::{
    Client, Keys, ManualClock, Model, Outcome, Reply, Rig, Workshop, assistant, binary, calls,
    eventually, free_port, noise, numbered, result, user,
};

const AWKWARD: &str = r#"{"a":[],"o":{},"n":9007199254740993,"f":1.10,"z":null,"é":"😀"}"#;

#[tokio::test]
async fn fixtures_of_this_build_pass_the_tests_of_a_release() {
    let scratch = tempfile::tempdir().unwrap();
    let kept = std::env::var_os("KEEP_FIXTURES");
    let folder = kept.as_ref().map_or(scratch.path(), Path::new);
    assert!(!folder.join("tools.json").exists(), "a release's fixtures are never made again");
    let (embedded, redis) = (folder.join("embedded"), folder.join("redis"));
    tokio::join!(make(Workshop::embedded(), &embedded), make(Workshop::redis_and_folder(), &redis));
    contracts::save(folder).await;
    tokio::join!(opening::check(&embedded), opening::check(&redis));
}

async fn make(shop: Workshop, folder: &Path) {
    let (keys, model) = (Keys::new(), Model::start());
    let (admin, ada) =
        (keys.add("Acme Inc", &["--admin"]), keys.add("Acme Inc", &["--user", "ada"]));
    let reader = keys.add("other", &["--read-only", "--name", "a dashboard"]);
    let (writer, former) = (keys.add("other", &[]), keys.add("former", &["--admin"]));
    let flags = ["--keys-file", &keys.path, "--embeddings", &model.url, "--max-sessions", "3"];
    let mut replica = shop.replica_with(&[&LASTING[..], &flags].concat());
    let (server, own) = (replica.with(&admin), replica.with(&ada));

    let mut ids = Map::new();
    sessions(&server, &own, &mut ids).await;
    threads(&own, &mut ids).await;
    memories_and_docs(&own, &mut ids).await;
    tasks(&own, &mut ids).await;
    let former = replica.with(&former);
    ids.insert(
        "moved".into(),
        former.start(json!({"user_id": "eve", "key": "moved"})).await.into(),
    );
    server.post("/v1/import", former.get("/v1/export").await.text).await.ok();
    let (other, said) = (replica.with(&writer), json!({"items": [user("kept")]}));
    ids.insert(
        "of_another_tenant".into(),
        other.post("/v1/conversations", said).await.ok()["id"].take(),
    );
    ids.insert("torn".into(), other.start(json!({})).await.into());
    let hooks = hooks(&replica.base, &ada);
    let doomed =
        json!({"user_id": "gone", "archive_for": "forever", "ttl": "1s", "turns": [user("x")]});
    ids.insert("erased".into(), server.create(doomed).await.into());

    for name in ["cold", "cold_with_large_metadata", "deleted", "erased"] {
        eventually("it is cold", async || !shop.rig.is_hot(ids[name].as_str().unwrap())).await;
    }
    own.settled("automobile", "hybrid").await;
    let later = ManualClock::new();
    later.advance(120);
    shop.library(later).await.run_due_jobs().await.unwrap();

    // What a restored backup of the bucket would bring back.
    let erased =
        shop.contents().into_iter().filter(|path| path.contains(ids["erased"].as_str().unwrap()));
    for path in erased {
        let kept = folder.join("erased-objects").join(&path);
        std::fs::create_dir_all(kept.parent().unwrap()).unwrap();
        copy(&shop.root().join(path), &kept);
    }
    let _upload = leave_work_for_jobs(&server, &ids, &writer).await;

    let witness = Witness { reads: reads(&server, &ids).await, admin, ada, reader, ids };
    let export = server.get("/v1/export").await.text;
    // Last of all, so that no flush has dealt with it.
    let items = format!("/v1/conversations/{}/items", witness.id("of_another_tenant"));
    let newest =
        other.post(&items, json!({"items": [user("taken back")]})).await.ok()["first_id"].take();
    Reply::of(other.request(Method::DELETE, &format!("{items}/{}", newest.as_str().unwrap())))
        .await
        .ok();
    replica.kill();

    copy(shop.root(), &folder.join("objects"));
    copy(&hooks.path().join("hooks"), &folder.join("hooks"));
    copy(keys.path.as_ref(), &folder.join("keys.json"));
    std::fs::write(folder.join("export.jsonl"), export).unwrap();
    std::fs::write(folder.join("witness.json"), serde_json::to_string(&witness).unwrap()).unwrap();
    match &shop.rig {
        Rig::Redis(redis) => {
            redis.say("SAVE");
            let [_, kept]: [String; 2] = redis.run(&["CONFIG", "GET", "dir"]);
            copy(&Path::new(&kept).join("dump.rdb"), &folder.join("dump.rdb"));
        }
        Rig::Embedded(data) => {
            let file = data.path().join("threadkeep.db");
            let database = rusqlite::Connection::open(&file).unwrap();
            database.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
            copy(&file, &folder.join("threadkeep.db"));
        }
        Rig::Group(_) => unreachable!(),
    }
}

/// Gives the connection of an upload that is never finished. An upload keeps renewing its session,
/// so this one is made with the key of the other tenant, whose records the witness does not read.
async fn leave_work_for_jobs(server: &Client, ids: &Map<String, Value>, key: &str) -> TcpStream {
    let id = |name: &str| ids[name].as_str().unwrap();
    let mut upload = server.connect().await.unwrap();
    let head = format!(
        "PUT /v1/sessions/{}/artifacts/torn HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\nExpect: 100-continue\r\nContent-Length: 9000000\r\n\r\n",
        id("torn")
    );
    upload.write_all(head.as_bytes()).await.unwrap();
    let mut status = [0; 12];
    upload.read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 100", "the upload is admitted");
    upload.write_all(b"the start").await.unwrap();
    Reply::of(server.request(Method::DELETE, "/v1/users/gone")).await.ok();
    server.delete(id("deleted"), "").await.ok();
    server.upload(id("live"), "empty", "").await.ok();
    server.close(id("closed")).await;
    let items = format!("/v1/conversations/{}/items", id("conversation"));
    Reply::of(server.request(Method::DELETE, &format!("{items}/rs_1"))).await.ok();
    upload
}

async fn sessions(server: &Client, own: &Client, ids: &mut Map<String, Value>) {
    let about = json!({
        "project_id": "p", "key": "live", "model": "m", "agent_type": "lead", "prompt_summary": "Mend the pool",
        "metadata": {"a": 1}, "origin": {"branch": "main"},
    });
    let live = own.start(about).await;
    own.send(Method::PUT, &live, "/state/odd", format!(r#"{{"value":{AWKWARD}}}"#)).await.ok();
    for (key, value) in [("gone", json!(1)), ("twice", json!(1)), ("twice", json!(null))] {
        own.set(&live, key, value).await.ok();
    }
    let old = own.remember("Prefers tea", json!({"memory_type": "preference"})).await;
    own.remember("Prefers coffee", json!({"memory_type": "preference", "replaces": old})).await;
    let computed = json!({"value": 1, "computed": true, "idempotency_key": "count"});
    own.send(Method::PUT, &live, "/state/count", computed).await.ok();
    own.send(Method::DELETE, &live, "/state/gone", "").await.ok();
    for (name, bytes) in
        [("empty", vec![]), ("notes/é.md", "# Notes".into()), ("noise", noise(600))]
    {
        own.upload(&live, name, bytes).await.ok();
    }
    let failed = own.start(json!({"project_id": "p", "parent_session_id": live})).await;
    let call = json!({"tool_name": "ls", "success": false, "error_message": "no", "duration_ms": 7, "idempotency_key": "k"});
    let summary = json!({"topics": ["see a doctor"], "decisions": ["one pool"], "next_steps": ["ship"], "key_files": ["a.rs"]});
    for id in [&live, &failed] {
        own.send(Method::POST, id, "/tool-calls", &call).await.ok();
        own.send(Method::PUT, id, "/summary", &summary).await.ok();
    }
    let delegation = json!({"child_session_id": failed, "prompt": "Look", "result": "Nothing"});
    own.send(Method::POST, &live, "/delegations", delegation).await.ok();
    own.send(Method::POST, &failed, "/close", json!({"status": "failed", "result_summary": "no"}))
        .await
        .ok();
    let expired = own.start(json!({"ttl": "1ms"})).await;
    eventually("it has expired", async || own.status(&expired).await == "expired").await;
    let evicted = server.start(json!({"user_id": "bob"})).await;
    for _ in 0..3 {
        server.start(json!({"user_id": "bob"})).await;
    }
    assert_eq!(server.status(&evicted).await, "evicted");
    let closed = server.start(json!({})).await;
    server.upload(&closed, "a", "goes with its session").await.ok();
    let named = [
        ("closed", closed),
        ("live", live),
        ("failed", failed),
        ("expired", expired),
        ("evicted", evicted),
    ];
    ids.extend(named.map(|(name, id)| (name.into(), id.into())));
}

async fn threads(own: &Client, ids: &mut Map<String, Value>) {
    let pinned =
        [json!({"role": "system", "content": "rules", "files": ["a.rs"]}), user("the question")];
    let rest =
        [calls(&["c1"]), result("c1", &"long enough to compress. ".repeat(40)), assistant("done")];
    let turns = [&pinned[..], &numbered(3..=6), &rest].concat();
    let labels = json!({
        "project_id": "p", "key": "capped", "title": "Capped", "tool_name": "debug", "session_id": ids["live"],
        "max_turns": 5, "initial_context": {"pool": 1}, "turns": turns,
    });
    let capped = own.create(labels).await;
    own.act(&capped, "compact", json!({"summary": "Some numbers.", "through_seq": 6})).await.ok();
    let odd = format!(
        r#"{{"role":"user","content":"odd","files":["b.rs"],"metadata":{AWKWARD},"idempotency_key":"k"}}"#
    );
    own.append(&capped, odd).await.ok();
    let fork = own.act(&capped, "fork", json!({"at_seq": 9})).await.ok()["thread_id"].take();
    let blocks = json!([
        user("Look"),
        {"role": "assistant", "content": [
            {"type": "thinking", "thinking": "Hm.", "signature": "s"},
            {"type": "tool_use", "id": "u1", "name": "ls", "input": {}},
        ]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "u1", "content": "a.rs"}]},
    ]);
    let anthropic = own.create(json!({"turns": blocks})).await;

    let archived = async |ttl: &str, metadata: Value| {
        let turns = [vec![user("feed the cat")], numbered(2..=12)].concat();
        let fields = json!({"project_id": "p", "archive_for": "forever", "ttl": ttl, "max_turns": 4, "metadata": metadata, "turns": turns});
        own.create(fields).await
    };
    let looping = [user("pinned as the question"), assistant("1"), assistant("2"), assistant("3")];
    own.create(json!({"max_turns": 2, "turns": looping})).await;
    ids.insert("deleted".into(), archived("1s", Value::Null).await.into());
    let large: String = noise(3_000).iter().map(|byte| char::from(b'a' + byte % 26)).collect();
    let hot = archived(CENTURY, Value::Null).await;
    let cold = archived("1s", json!({"a": 1})).await;
    let bulky = archived("1s", json!({"large": large})).await;

    let items = json!([
        user("kept"), user("taken back"),
        {"type": "reasoning", "id": "rs_1", "summary": []},
        {"type": "function_call", "call_id": "f1", "name": "ls", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "f1", "output": "a.rs"},
    ]);
    let talk = own
        .post("/v1/conversations", json!({"items": items, "metadata": {"a": "1"}}))
        .await
        .ok()["id"]
        .take();
    let items = format!("/v1/conversations/{}/items", talk.as_str().unwrap());
    let second = own.get(&format!("{items}?order=asc")).await.ok()["data"][1]["id"].take();
    Reply::of(own.request(Method::DELETE, &format!("{items}/{}", second.as_str().unwrap())))
        .await
        .ok();

    let frameworks = json!([
        {"type": "human", "content": "Where?"},
        {"role": "model", "parts": [{"text": "North."}]},
        {"role": "user", "parts": [{"type": "text", "text": "Sure?"}]},
        assistant("rewound"),
    ]);
    let edited = own.create(json!({"max_turns": 4, "turns": frameworks})).await;
    own.rate(&edited, 2, json!({"stars": 5})).await.ok();
    own.act(&edited, "rewind", json!({"to_seq": 3})).await.ok();
    let run = own.run(&edited, json!({})).await;
    run.say(0, &["Qui", "te"]).await.ok();
    run.send("cancel", json!({})).await.ok();

    let named = [
        ("edited", edited),
        ("capped", capped),
        ("anthropic", anthropic),
        ("hot", hot),
        ("cold", cold),
        ("cold_with_large_metadata", bulky),
    ];
    ids.extend(named.map(|(name, id)| (name.into(), id.into())));
    ids.extend([("fork".into(), fork), ("conversation".into(), talk)]);
}

async fn memories_and_docs(own: &Client, ids: &mut Map<String, Value>) {
    let about =
        json!({"memory_type": "decision", "tags": ["db", "é"], "origin": {"file_path": "a.rs"}});
    ids.insert("memory".into(), own.remember("the car is red", about).await.into());
    own.remember("for everyone", json!({"shared": true, "ttl": CENTURY})).await;
    own.remember(&"embedded in two passages. ".repeat(100), json!({})).await;
    own.forget(&own.remember("forgotten", json!({})).await, "").await.ok();

    let repo = own.upload_analysis("project_id=shop", "class A: ledger = 1").await;
    repo.write("a.md", "# First").await;
    repo.replace("a.md", "First", "Second").await;
    repo.call("save_module_tree", json!({"module_tree": {"a": {"components": ["a.py::A"]}}})).await;
    ids.insert("repo".into(), repo.id.into());
}

/// A data folder whose hooks have delivered one event, and hold another.
fn hooks(server: &str, key: &str) -> tempfile::TempDir {
    let data = tempfile::tempdir().unwrap();
    let hook = |words: &[&str], server: &str, prompt: &str| {
        let event = json!({"hook_event_name": "UserPromptSubmit", "session_id": "day", "cwd": "/shop", "model": "m", "prompt": prompt});
        let mut command = binary();
        command.arg("hook").args(words).args(["--server", server, "--token", key]);
        command.env("THREADKEEP_DATA_DIR", data.path()).env("THREADKEEP_PROJECT", "p");
        Outcome::given(&mut command, event.to_string()).success();
    };
    hook(&["claude-code"], server, "delivered");
    hook(&["flush"], server, "");
    hook(&["claude-code"], &format!("http://127.0.0.1:{}", free_port()), "waiting");
    data
}

async fn tasks(own: &Client, ids: &mut Map<String, Value>) {
    for (name, result) in [("task", json!({"a": 1})), ("large_task", json!("x".repeat(2 << 20)))] {
        let task = json!({"name": name, "ttl": "36500d", "token": "t", "idempotency_key": name, "metadata": {}});
        let id = own.post("/v1/tasks", task).await.ok()["task_id"].take();
        for (action, body) in [
            (
                "progress",
                json!({"token": "t", "status_message": "Asking", "input_requests": {"q": {}}}),
            ),
            ("input", json!({"input_responses": {"q": "yes"}})),
            ("finish", json!({"token": "t", "result": result})),
        ] {
            own.post(&format!("/v1/tasks/{}/{action}", id.as_str().unwrap()), body).await.ok();
        }
        ids.insert(name.into(), id);
    }
}

/// Every record, as the routes that renew nothing show it.
async fn reads(server: &Client, ids: &Map<String, Value>) -> Map<String, Value> {
    let id = |name: &str| ids[name].as_str().unwrap();
    let mut paths = vec![
        "/v1/threads?project_id=*".to_owned(),
        "/v1/threads?project_id=p&user_id=ada".into(),
        "/v1/threads?project_id=*&tool_name=debug".into(),
        format!("/v1/threads?project_id=*&session_id={}", id("live")),
        format!("/v1/threads?project_id=*&parent_thread_id={}", id("capped")),
        "/v1/sessions?project_id=*".into(),
        "/v1/sessions?project_id=p&status=active&agent_type=lead".into(),
        format!("/v1/sessions?project_id=*&parent_session_id={}", id("live")),
        format!("/v1/sessions/{}/artifacts?peek", id("live")),
        format!("/v1/sessions/{}/artifacts?peek", id("repo")),
        format!("/v1/sessions/{}/artifacts/notes%2F%C3%A9.md?peek", id("live")),
        "/v1/projects".into(),
        "/v1/tasks?user_id=ada&status=completed".into(),
        format!("/v1/tasks/{}", id("task")),
        "/v1/memories?project_id=p".into(),
        "/v1/memories?project_id=p&tags=db&memory_types=decision".into(),
        format!("/v1/memories/{}/timeline", id("memory")),
        "/v1/docs?project_id=shop&folder=shop/docs&user_id=ada".into(),
        "/v1/docs/a.md?project_id=shop&folder=shop/docs&user_id=ada".into(),
    ];
    for (kind, field, parts) in
        [("threads", "thread_id", ["", "/history"]), ("sessions", "session_id", ["", "/events"])]
    {
        for record in read(server, &format!("/v1/{kind}?project_id=*&all_users")).await["items"]
            .as_array()
            .unwrap()
        {
            paths.extend(
                parts.map(|part| {
                    format!("/v1/{kind}/{}{part}?peek", record[field].as_str().unwrap())
                }),
            );
        }
    }
    let mut reads = Map::new();
    for path in paths.iter().map(|path| super::breaks::upgraded(path)) {
        let reply = read(server, &path).await;
        assert!(path.contains("/events") || reply["items"] != json!([]), "{path} shows nothing");
        reads.insert(path, reply);
    }
    reads
}
