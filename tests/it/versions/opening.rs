//! A release's stores open whole, and can be worked in.

use std::path::Path;

use reqwest::Method;
use serde_json::{Value, json};

use super::{LASTING, Witness, copy, json_of, read, releases};
use crate::support::{
    Client, ManualClock, Model, Objects, Outcome, RedisServer, Replica, Reply, Rig, Workshop,
    binary, each, eventually, noise, user,
};

#[tokio::test]
async fn the_embedded_store_of_each_release() {
    for release in releases() {
        check(&release.join("embedded")).await;
    }
}

#[tokio::test]
async fn the_redis_dump_of_each_release() {
    for release in releases() {
        check(&release.join("redis")).await;
    }
}

/// Works on copies.
pub async fn check(fixture: &Path) {
    let (witness, model): (Witness, _) = (json_of(fixture.join("witness.json")), Model::start());
    let export = std::fs::read_to_string(fixture.join("export.jsonl")).unwrap();
    let keys = fixture.join("keys.json");
    let flags = ["--keys-file", keys.to_str().unwrap(), "--embeddings", &model.url];
    let serve = |shop: &Workshop| shop.replica_with(&[&LASTING[..], &flags].concat());

    let shop = open(fixture);
    // The jobs that were left in it take away what was deleted, and nothing else. No replica runs
    // yet, since this clock would end its leases and grace periods while it works.
    let later = ManualClock::new();
    let keep = shop.library(later.clone()).await;
    eventually("the objects of deleted records are gone", async || {
        later.advance(86_400);
        keep.run_due_jobs().await.unwrap();
        let left = shop.contents().concat();
        !["deleted", "erased", "closed"].iter().any(|name| left.contains(witness.id(name)))
    })
    .await;
    let replica = serve(&shop);
    let server = replica.with(&witness.admin);
    let others = replica.with(&witness.reader).turns(witness.id("of_another_tenant")).await;
    assert_eq!(each(&others, "content"), json!(["kept"]));
    let torn = format!("/v1/sessions/{}/artifacts?peek", witness.id("torn"));
    assert_eq!(read(&replica.with(&witness.reader), &torn).await["items"], json!([]));
    replica.with(&witness.reader).post("/v1/threads", "").await.error(403, "forbidden");
    for (path, then) in &witness.reads {
        assert_holds(&read(&server, &super::breaks::upgraded(path)).await, then, path);
    }
    assert_exports(&server, &export).await;
    // Version 1 did not find a session from a tenant of another name by its key.
    if let Some(moved) = witness.ids.get("moved") {
        assert_eq!(*moved, server.start(json!({"user_id": "eve", "key": "moved"})).await);
    }
    go_on(&replica.with(&witness.ada), &witness).await;
    deliver_the_spool(fixture, &replica, &witness).await;
    let erased = Reply::of(server.request(Method::DELETE, "/v1/users/ada")).await.ok();
    assert_eq!(erased["threads"], export.matches("\n{\"thread\":").count());

    let empty = Workshop::redis_and_folder();
    let replica = serve(&empty);
    replica.with(&witness.admin).post("/v1/import", &export).await.ok();
    assert_exports(&replica.with(&witness.admin), &export).await;

    let lost = open(fixture);
    lost.rig.wipe();
    copy(&fixture.join("erased-objects"), lost.root());
    lost.run("restore", &[]).success();
    let replica = serve(&lost);
    for name in ["deleted", "erased"] {
        replica.with(&witness.admin).thread(witness.id(name), "").await.error(404, "not_found");
    }
    for name in ["cold", "cold_with_large_metadata"] {
        let then = &witness.reads[&format!("/v1/threads/{}?peek", witness.id(name))];
        assert_holds(
            &replica.with(&witness.ada).turns(witness.id(name)).await,
            &then["turns"],
            name,
        );
    }
}

pub fn open(fixture: &Path) -> Workshop {
    let folder = tempfile::tempdir().unwrap();
    let shop = if fixture.join("dump.rdb").exists() {
        copy(&fixture.join("dump.rdb"), &folder.path().join("dump.rdb"));
        let objects = Objects::Folder(tempfile::tempdir().unwrap());
        Workshop { rig: Rig::Redis(RedisServer::start_in(folder, &[])), objects }
    } else {
        copy(&fixture.join("threadkeep.db"), &folder.path().join("threadkeep.db"));
        Workshop {
            objects: Objects::Beside(folder.path().join("objects")),
            rig: Rig::Embedded(folder),
        }
    };
    copy(&fixture.join("objects"), shop.root());
    shop
}

/// A later release may add fields, and nothing else.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        // Version 1 left reasoning out without saying so.
        (Value::Array(now), Value::Array(then)) if place.ends_with(".repairs") => {
            let is_known =
                |repair: &&Value| then.contains(repair) || repair["kind"] != "dropped_reasoning";
            assert!(now.iter().filter(is_known).eq(then), "{place}: {now:?}");
        }
        (Value::Object(now), Value::Object(then)) => {
            for (name, value) in then {
                let found = now.get(name).unwrap_or_else(|| panic!("{place} has lost `{name}`"));
                assert_holds(found, value, &format!("{place}.{name}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (index, value) in then.iter().enumerate() {
                assert_holds(&now[index], value, &format!("{place}[{index}]"));
            }
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

async fn assert_exports(server: &Client, then: &str) {
    // The first line names the stream's version.
    let lines =
        |text: &str| text.lines().skip(1).map(|line| line.parse::<Value>().unwrap()).collect();
    assert_holds(&lines(&server.get("/v1/export").await.text), &lines(then), "the export");
}

/// What only a write or a search shows: keys, counters, undo, indexes.
async fn go_on(own: &Client, witness: &Witness) {
    let id = |name| witness.id(name);
    // Version 1 had no tasks.
    if witness.ids.contains_key("large_task") {
        let again = json!({"name": "large_task", "idempotency_key": "large_task", "metadata": {}});
        assert!(own.post("/v1/tasks", again).await.ok()["result"] == "x".repeat(2 << 20));
    }
    for (query, found) in
        [("red automobile", id("memory")), ("feed feline", &format!("{}:1", id("cold")))]
    {
        let hits = each(&own.settled(query, "hybrid").await, "id");
        assert!(hits.as_array().unwrap().contains(&json!(found)), "{query}: {hits}");
    }
    assert_eq!(
        own.found("ledger", json!({"project_id": "shop"})).await.as_array().unwrap().len(),
        1
    );
    assert_eq!(own.remember("the car is red", json!({})).await, id("memory"));

    assert_eq!(own.create(json!({"key": "capped"})).await, id("capped"));
    for (name, last) in
        [("capped", 10), ("fork", 9), ("hot", 12), ("cold", 12), ("conversation", 5)]
    {
        own.append(id(name), json!({"turns": [user("later")], "expected_seq": last})).await.ok();
        assert_eq!(own.turns(id(name)).await.as_array().unwrap().last().unwrap()["seq"], last + 1);
    }
    let items = own.get(&format!("/v1/conversations/{}/items", id("conversation"))).await;
    assert!(items.text.contains("kept") && !items.text.contains("taken back"), "{}", items.text);

    assert_eq!(own.start(json!({"key": "live"})).await, id("live"));
    assert_eq!(own.set(id("live"), "twice", json!(3)).await.ok()["version"], 3);
    assert_eq!(own.download(id("live"), "noise").await, noise(600));

    let repo = own.visit(json!({"session_id": id("repo")}));
    repo.call("read_code_components", json!({"component_ids": ["a.py::A"]})).await;
    repo.call("edit_doc_file", json!({"filename": "a.md", "command": "undo"})).await;
    assert_eq!(own.doc("a.md").await.ok()["content"], "# First");
}

async fn deliver_the_spool(fixture: &Path, replica: &Replica, witness: &Witness) {
    let data = tempfile::tempdir().unwrap();
    copy(&fixture.join("hooks"), &data.path().join("hooks"));
    let mut flush = binary();
    flush.args(["hook", "flush", "--all", "--server", &replica.base, "--token", &witness.ada]);
    Outcome::of(flush.env("THREADKEEP_DATA_DIR", data.path())).success();
    let own = replica.with(&witness.ada);
    let thread = own.create(json!({"key": "claude-code:day"})).await;
    assert_eq!(each(&own.turns(&thread).await, "content"), json!(["delivered", "waiting"]));
}
