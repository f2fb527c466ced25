//! A proxy in front of Redis answers with an error of its own, before or after Redis has run a script.
//! Whatever the call, its reply tells the truth.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{
    Answer, Call, Client, Gateway, Objects, Records, Replica, Reply, Rig, Workshop, each, user,
};

struct Scene {
    server: Replica,
    gateway: Gateway,
    _shop: Workshop,
}

impl Scene {
    fn new() -> Self {
        let shop = Workshop::redis_and_folder();
        let Rig::Redis(redis) = &shop.rig else { unreachable!() };
        let gateway = Gateway::start(redis.port);
        let server = Replica::spawn(shop.command().args(["--redis-url", &gateway.url()]));
        Self { server, gateway, _shop: shop }
    }
}

/// Without what a renewal changes.
fn settled(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(settled).collect(),
        Value::Object(fields) => {
            let lasts = |name: &str| {
                !["last_activity", "last_accessed", "expires_at", "text", "next_cursor"]
                    .contains(&name)
            };
            fields
                .iter()
                .filter(|(name, _)| lasts(name))
                .map(|(name, value)| (name, settled(value)))
                .collect()
        }
        other => other.clone(),
    }
}

async fn exported(owner: &Client) -> Vec<Value> {
    let reply = owner.get("/v1/export").await;
    let lines = reply.text.lines().map(|line| settled(&serde_json::from_str(line).unwrap()));
    let lines: Vec<_> = lines.collect();
    assert!(lines.last().unwrap()["end"]["damaged"] == json!([]), "{reply:?}");
    lines
}

/// The code of an error, also of one that ends an export.
fn code(answer: &Answer) -> String {
    let last = answer.body["lines"].as_array().and_then(|lines| lines.last()?.as_str());
    let last = last.and_then(|line| serde_json::from_str::<Value>(line).ok()).unwrap_or_default();
    last["error"]["code"].as_str().unwrap_or(&answer.code).into()
}

#[tokio::test]
async fn when_every_script_fails_so_does_every_call() {
    let Scene { server, gateway, _shop } = Scene::new();
    let ada = server.pinned("ada");
    let calls = Call::all(&ada).await;
    for applies in [false, true] {
        let records = Records::make(&ada, None, "the secret words").await;
        gateway.fail(applies, None);
        let tried =
            calls.iter().filter(|call| call.extra.is_none() && !call.is_route("/v1/whoami"));
        let answers = tried.map(async |call| {
            let client = if call.needs_admin() { &server } else { &ada };
            let answer = call.make(client, &records, &records).await;
            let allowed = &["unavailable", "outcome_unknown"][..1 + usize::from(call.writes)];
            assert!(allowed.contains(&&*code(&answer)), "{call:?} {answer:?}");
            assert!(!answer.body.to_string().contains("othing was changed"), "{call:?} {answer:?}");
        });
        assert!(futures_util::future::join_all(answers).await.len() >= 80);
        gateway.heal();
    }
}

#[tokio::test]
async fn a_read_one_of_whose_scripts_fails_is_whole_or_says_that_it_is_not() {
    let Scene { server, gateway, _shop } = Scene::new();
    let ada = server.pinned("ada");
    let records = Records::make(&ada, None, "the secret words").await;
    // Search then has to read a turn to know that it is still there.
    let item = format!("/v1/conversations/{}/items", records.thread);
    let added = ada.post(&item, json!({"items": [user("gone")]})).await.ok()["last_id"].take();
    Reply::of(ada.request(Method::DELETE, &format!("{item}/{}", added.as_str().unwrap())))
        .await
        .ok();
    for call in Call::all(&ada).await.iter().filter(|call| !call.writes && call.extra.is_none()) {
        let whole = settled(&call.make(&ada, &records, &records).await.body);
        for script in 0.. {
            gateway.fail(true, Some(script));
            let answer = call.make(&ada, &records, &records).await;
            let has_struck = gateway.heal() > script;
            let is_honest = match &*code(&answer) {
                "ok" => {
                    settled(&answer.body) == whole
                        || answer.body["hint"].is_string()
                        || call.needs_admin()
                }
                code => code == "unavailable",
            };
            assert!(is_honest, "script {script} of {call:?}: {answer:?} {whole}");
            if !has_struck {
                break;
            }
        }
    }
    let found = ada.search("secret", json!({"project_id": "shop", "kinds": ["turn"]})).await.ok();
    assert_eq!(each(&found["items"], "seq"), json!([2, 1]));
}

async fn a_write_one_of_whose_scripts_fails_says_what_it_may_have_done(applies: bool) {
    let Scene { server, gateway, _shop } = Scene::new();
    // The other tools are routes too.
    let is_tried = |call: &&Call| {
        let is_tool_alone = ["_artifact", "_file", "_tree", "_components"]
            .iter()
            .any(|end| call.name().ends_with(end));
        call.writes
            && call.extra.is_none()
            && !call.needs_admin()
            && (!call.is_tool() || is_tool_alone)
    };
    let stored = async |owner: &Client| (exported(owner).await, owner.get("/v1/tasks").await.ok());
    let (mut owners, mut untouched) = (0.., None);
    for call in Call::all(&server).await.iter().filter(is_tried) {
        for script in 0.. {
            let (owner, records, before) = match untouched.take() {
                Some(untouched) => untouched,
                None => {
                    let owner = server.pinned(&format!("u{}", owners.next().unwrap()));
                    let records = Records::make(&owner, None, "the secret words").await;
                    let before = stored(&owner).await;
                    (owner, records, before)
                }
            };
            let named = Records { session: records.repo.clone(), ..records.clone() };
            gateway.fail(applies, Some(script));
            let answer = call.make(&owner, &records, &named).await;
            let has_struck = gateway.heal() > script;
            let has_changed = stored(&owner).await != before;
            let is_honest = match &*answer.code {
                // Model records, runs and events are in no export.
                "ok" => {
                    has_changed
                        || call.name().contains("/runs")
                        || call.is_route("/v1/capture/models")
                        || call.is_route("/v1/notifications")
                        || answer.body["verdict"] == "diverged"
                }
                "unavailable" => !has_changed,
                code => code == "outcome_unknown",
            };
            assert!(is_honest, "script {script} of {call:?}: {answer:?}");
            if !has_struck {
                assert_eq!(answer.code, "ok");
                break;
            }
            untouched = (!has_changed).then_some((owner, records, before));
        }
    }
}

#[tokio::test]
async fn a_write_whose_script_never_ran() {
    a_write_one_of_whose_scripts_fails_says_what_it_may_have_done(false).await;
}

#[tokio::test]
async fn a_write_whose_script_has_run() {
    a_write_one_of_whose_scripts_fails_says_what_it_may_have_done(true).await;
}

#[tokio::test]
async fn an_erasure_that_fails_anywhere_never_says_that_nothing_was_changed() {
    let Scene { server, gateway, _shop } = Scene::new();
    let ada = server.pinned("ada");
    let erase = || Reply::of(server.request(Method::DELETE, "/v1/users/ada"));
    let mut doubts = 0;
    for script in 0.. {
        let (thread, session) = (ada.create(json!({})).await, ada.start(json!({})).await);
        gateway.fail(true, Some(script));
        let reply = erase().await;
        let has_struck = gateway.heal() > script;
        // The script that failed may have been a job's.
        if reply.status == 503 {
            // It was the check that comes before the erasure is queued.
            ada.thread(&thread, "").await.ok();
            ada.session(&session, "").await.ok();
            erase().await.ok();
        } else if reply.status != 200 {
            assert!(
                !reply.error(504, "outcome_unknown").to_string().contains("othing was changed")
            );
            erase().await.ok();
            doubts += 1;
        }
        ada.thread(&thread, "").await.error(404, "not_found");
        ada.session(&session, "").await.error(404, "not_found");
        if !has_struck {
            break;
        }
    }
    assert!(doubts >= 5, "{doubts}");
}

#[tokio::test]
async fn a_folder_that_is_not_mounted_is_an_outage_and_no_damage() {
    let shop = Workshop::redis_and_folder();
    let Objects::Folder(folder) = &shop.objects else { unreachable!() };
    let server = shop.replica();
    let session = server.start(json!({})).await;
    server.upload(&session, "a", "x").await.ok();
    let id = server.create(json!({"ttl": "1ms", "archive_for": "1d", "turns": [user("x")]})).await;
    crate::support::eventually("it is cold", async || !shop.rig.is_hot(&id)).await;
    let away = folder.path().with_extension("away");
    std::fs::rename(folder, &away).unwrap();
    let download = Reply::of(server.artifact(Method::GET, &session, "a")).await;
    let replies = [download, server.thread(&id, "").await];
    let _ = std::fs::remove_dir_all(folder);
    std::fs::rename(&away, folder).unwrap();
    for reply in replies {
        reply.error(503, "unavailable");
    }
    assert_eq!(each(&server.turns(&id).await, "content"), json!(["x"]));
}
