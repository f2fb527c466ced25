//! What is particular to the embedded store: crashes, sharing and its file.

use std::cell::RefCell;
use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use threadkeep::{Config, Threadkeep};

use crate::support::{Backend, Client, Reply, Rig, each, eventually, user};

/// Appends until the server goes away, and notes each turn that was acknowledged.
async fn write(server: &Client, id: &str, name: String, acknowledged: &RefCell<Vec<String>>) {
    for number in 0..2_000 {
        let text = format!("{name} {number}");
        let request =
            server.request(Method::POST, &format!("/v1/threads/{id}/turns")).json(&user(&text));
        let Ok(reply) = Reply::try_of(request).await else { return };
        reply.ok();
        acknowledged.borrow_mut().push(text);
    }
}

async fn no_acknowledged_turn_is_lost(processes: usize) {
    let rig = Rig::new(Backend::Embedded);
    let id = rig.replica().create(json!({"max_turns": 100_000})).await;
    let acknowledged = RefCell::new(Vec::new());
    for round in 0..4 {
        let replicas: Vec<_> = (0..processes).map(|_| rig.replica()).collect();
        let clients: Vec<Client> = replicas.iter().map(|replica| Client::clone(replica)).collect();
        let writers = (0..8)
            .map(|n| write(&clients[n % processes], &id, format!("{round}.{n}"), &acknowledged));
        // One dies while the other goes on writing, perhaps in the middle of a transaction.
        let killer = async {
            for mut replica in replicas {
                let goal = acknowledged.borrow().len() + 60;
                eventually("more turns are acknowledged", async || {
                    acknowledged.borrow().len() >= goal
                })
                .await;
                replica.kill();
            }
        };
        tokio::join!(join_all(writers), killer);
    }

    let turns = rig.replica().turns(&id).await;
    let count = turns.as_array().unwrap().len();
    assert_eq!(each(&turns, "seq"), (1..=count).collect::<Value>());
    let stored: HashSet<String> = serde_json::from_value(each(&turns, "content")).unwrap();
    assert_eq!(stored.len(), count, "a turn is there twice");
    let lost: Vec<_> =
        acknowledged.take().into_iter().filter(|text| !stored.contains(text)).collect();
    assert_eq!(lost, [""; 0]);
}

#[tokio::test]
async fn kill_9_loses_no_acknowledged_turn() {
    no_acknowledged_turn_is_lost(1).await;
}

#[tokio::test]
async fn kill_9_loses_no_acknowledged_turn_of_two_processes() {
    no_acknowledged_turn_is_lost(2).await;
}

#[tokio::test]
async fn processes_that_start_together_share_one_new_store() {
    let rig = Rig::new(Backend::Embedded);
    let replicas = std::thread::scope(|scope| {
        let starting: Vec<_> = (0..6).map(|_| scope.spawn(|| rig.replica())).collect();
        starting.into_iter().map(|thread| thread.join().unwrap()).collect::<Vec<_>>()
    });
    let ids = join_all(replicas.iter().map(|replica| replica.create(json!({"key": "k"})))).await;
    assert_eq!(ids.iter().collect::<HashSet<_>>().len(), 1);
}

#[tokio::test]
async fn only_its_user_can_read_the_store() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("new folder?/会话");
    let _keep = Threadkeep::open(Config::embedded(&folder)).await.unwrap();
    let files = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = files.chain([folder]).collect();
    assert!(paths.len() > 1);
    for path in paths {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[tokio::test]
async fn a_file_that_is_not_ours_is_refused_and_left_alone() {
    let later = "PRAGMA application_id = 1414219088; PRAGMA user_version = 2";
    for (sql, reason) in
        [("", "not a database"), ("CREATE TABLE t (a)", "another program"), (later, "upgrade")]
    {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("threadkeep.db");
        match sql {
            "" => std::fs::write(&path, "someone's notes\n".repeat(100)).unwrap(),
            sql => rusqlite::Connection::open(&path).unwrap().execute_batch(sql).unwrap(),
        }
        let before = std::fs::read(&path).unwrap();
        let error = Threadkeep::open(Config::embedded(folder.path())).await.unwrap_err();
        assert!(error.field() == Some("data_dir") && error.message().contains(reason), "{error}");
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}
