//! API keys, and the command that keeps them.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Backend, Keys, Outcome, Rig, binary, each, eventually};

#[tokio::test]
async fn a_key_works_as_soon_as_it_is_added_and_until_it_is_revoked() {
    let (rig, keys) = (Rig::new(Backend::Embedded), Keys::new());
    let first = keys.add("acme", &["--admin"]);
    let server = rig.replica_with(&["--keys-file", &keys.path]);
    let whoami = async |key: &str| server.with(key).get("/v1/whoami").await;
    assert_eq!(
        whoami(&first).await.ok(),
        json!({"tenant": "acme", "user_id": null, "role": "admin"})
    );

    let second = keys.add("acme", &["--user", "ada", "--read-only", "--name", "a dashboard"]);
    assert_eq!(
        whoami(&second).await.ok(),
        json!({"tenant": "acme", "user_id": "ada", "role": "read_only"})
    );
    let listed: Value = serde_json::from_str(&keys.run(&["list", "--json"]).success()).unwrap();
    assert_eq!(each(&listed["items"], "name"), json!([null, "a dashboard"]));

    keys.run(&["revoke", listed["items"][1]["id"].as_str().unwrap()]).success();
    eventually("it is refused", async || whoami(&second).await.status == 401).await;
    whoami(&first).await.ok();
    keys.run(&["revoke", &first]).success();
    eventually("no key is no open door", async || whoami(&first).await.status == 401).await;
    server.get("/v1/whoami").await.error(401, "unauthorized");
    assert!(keys.run(&["revoke", &first]).refusal().contains("no such key"));
}

#[test]
fn the_file_is_private_holds_no_key_and_loses_none_of_many_added_at_once() {
    let keys = Keys::new();
    let made: Vec<String> = std::thread::scope(|scope| {
        let adding: Vec<_> = (0..8).map(|_| scope.spawn(|| keys.add("acme", &[]))).collect();
        adding.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let (file, table) =
        (std::fs::read_to_string(&keys.path).unwrap(), keys.run(&["list"]).success());
    for key in made {
        let (id, secret) = key.strip_prefix("tk_").unwrap().split_once('_').unwrap();
        assert!(table.contains(id) && !table.contains(secret) && !file.contains(secret));
    }
    assert_eq!(std::fs::metadata(&keys.path).unwrap().permissions().mode() & 0o777, 0o600);
}

#[tokio::test]
async fn a_broken_file_stops_a_start_and_changes_nothing_in_a_running_server() {
    let (rig, keys) = (Rig::new(Backend::Embedded), Keys::new());
    let key = keys.add("acme", &[]);
    let server = rig.replica_with(&["--keys-file", &keys.path]);
    let stale = async || server.with(&key).get("/metrics").await.text.contains("keys_file_stale 1");
    let sound = std::fs::read_to_string(&keys.path).unwrap();
    for broken in [
        sound.replace("\"user\"", "\"usr\""),
        sound.replace("\"version\": 1", "\"version\": 2"),
        sound.replace("\"user\": null,", ""),
        sound.replace("acme", " "),
        sound[..sound.len() / 2].to_owned(),
        key.clone(),
    ] {
        std::fs::write(&keys.path, &broken).unwrap();
        let mut serve = binary();
        serve
            .args(["serve", "--listen", "127.0.0.1:0", "--keys-file", &keys.path])
            .args(rig.arguments());
        for message in
            [Outcome::of(&mut serve).refusal(), keys.run(&["add", "--tenant", "t"]).refusal()]
        {
            assert!(message.contains("--keys-file") && !message.contains(&key), "{message}");
        }
        assert_eq!(std::fs::read_to_string(&keys.path).unwrap(), broken);
    }
    for slip in ["{", ""] {
        std::fs::write(&keys.path, slip).unwrap();
        eventually("the server says so", stale).await;
        server.with(&key).get("/v1/whoami").await.ok();
        std::fs::write(&keys.path, format!("\u{feff}{}", sound.replace('\n', "\r\n"))).unwrap();
        eventually("it is mended", async || !stale().await).await;
        server.with(&key).get("/v1/whoami").await.ok();
    }
}

#[test]
fn a_key_that_would_mean_something_else_is_not_made() {
    let keys = Keys::new();
    for arguments in [
        &["add", "--tenant", " "][..],
        &["add", "--tenant", "t", "--user", ""],
        &["add", "--tenant", "t", "--user", "u", "--admin"],
        &["add", "--tenant", "t", "--read-only", "--admin"],
        &["add", "--tenant", "acme "],
        &["add", "--tenant", "t", "--user", "u\r"],
        &["list"],
    ] {
        keys.run(arguments).refusal();
    }
    assert!(!std::fs::exists(&keys.path).unwrap());
    keys.add("t", &["--name", "\u{1b}[2J"]);
    assert!(!keys.run(&["list"]).success().contains('\u{1b}'));
}

#[tokio::test]
async fn a_tenant_wide_key_sees_its_users_and_a_user_sees_no_metrics() {
    let (rig, keys) = (Rig::new(Backend::Embedded), Keys::new());
    let (ada, all) = (keys.add("acme", &["--user", "ada"]), keys.add("acme", &[]));
    let server = rig.replica_with(&["--keys-file", &keys.path]);
    let (ada, all) = (server.with(&ada), server.with(&all));
    let (own, for_her) = (ada.create(json!({})).await, all.create(json!({"user_id": "ada"})).await);
    all.create(json!({"user_id": "bob"})).await;
    assert_eq!(each(&ada.list("").await.ok()["items"], "thread_id"), json!([for_her, own]));
    assert_eq!(all.thread(&own, "").await.ok()["user_id"], "ada");
    all.thread(&own, "user_id=bob").await.error(404, "not_found");
    ada.get("/metrics").await.error(403, "forbidden");
}
