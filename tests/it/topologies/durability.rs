//! `--durability auto`: when a write waits for a Redis replica, and when it does not.

use std::sync::mpsc;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::persist;
use crate::support::{
    Front, Group, Outcome, Proxy, RedisServer, Replica, Reply, Topology, binary, each, eventually,
    user, wait_until,
};

/// A primary, and a replica whose link to it can be cut.
fn pair() -> (RedisServer, RedisServer, Proxy) {
    let primary = RedisServer::start(&["--repl-diskless-sync-delay", "0"]);
    let (link, replica) = (Proxy::start(primary.port), RedisServer::start(&[]));
    replica.say(&format!("REPLICAOF 127.0.0.1 {}", link.port));
    wait_until("the replica answers", || {
        let write_and_wait = redis::pipe()
            .set("x", 1)
            .ignore()
            .del("x")
            .ignore()
            .cmd("WAIT")
            .arg(1)
            .arg(200)
            .query(&mut primary.connect());
        write_and_wait == Ok((1,))
    });
    (primary, replica, link)
}

fn serve(redis: &RedisServer) -> Replica {
    Replica::start(&["--redis-url", &redis.url()])
}

/// What `doctor` says of replication.
fn finding(url: &str) -> String {
    let said = Outcome::of(binary().args(["doctor", "--redis-url", url])).stdout;
    said.lines().find(|line| line.contains("replication")).unwrap().into()
}

/// A figure of `INFO`.
fn figure(redis: &RedisServer, start: &str) -> u64 {
    let info: String = redis.run(&["INFO", "everything"]);
    let rest = info.lines().find_map(|line| line.strip_prefix(start)).unwrap_or("0");
    rest.split(',').next().unwrap().parse().unwrap()
}

#[tokio::test]
async fn writes_wait_while_a_replica_is_expected_and_go_on_when_it_stays_away() {
    let (primary, replica, link) = pair();
    let first = serve(&primary);
    eventually("a replica has confirmed", async || first.waits_on().await == 1).await;
    assert!(finding(&primary.url()).contains("writes wait for a Redis replica"));
    let id = first.create(json!({"turns": [user("first")]})).await;
    assert!(replica.keys().concat().contains(&id));
    let other = first.create(json!({"user_id": "ada"})).await;

    link.cut_replication(None);
    // This one has never had a confirmation, and learns of it from the store.
    let second = serve(&primary);
    let body = json!({"turns": [user("second")], "idempotency_key": "second"});
    let erase = Reply::of(second.request(reqwest::Method::DELETE, "/v1/users/ada"));
    let replies = tokio::join!(
        first.append(&id, &body),
        second.append(&id, &body),
        erase,
        first.delete(&other, "")
    );
    for reply in <[Reply; 4]>::from(replies) {
        reply.error(504, "outcome_unknown");
    }
    // The thread is gone only from a primary that may yet be lost.
    first.delete(&other, "").await.error(504, "outcome_unknown");
    second.history(&id, "").await.ok();

    persist(&second, &id, "second").await;
    for server in [&first, &second] {
        eventually("writes no longer wait", async || server.waits_on().await == 0).await;
        assert_eq!(server.metric(r#"durability{mode="primary"}"#).await, 1.0);
    }
    link.mend_replication();
    primary.say("CLIENT KILL TYPE replica");
    eventually("they wait again", async || first.waits_on().await == 1).await;
    assert_eq!(each(&first.turns(&id).await, "content"), json!(["first", "second"]));
}

#[tokio::test]
async fn a_distant_replica_is_found_while_others_write() {
    let (primary, _replica, link) = pair();
    link.delay(Duration::from_millis(200));
    let (mut other, (_going_on, ended)) = (primary.connect(), mpsc::channel::<()>());
    std::thread::spawn(move || {
        while ended.recv_timeout(Duration::from_millis(5)) == Err(mpsc::RecvTimeoutError::Timeout) {
            let _ = redis::cmd("INCR").arg("other").exec(&mut other);
        }
    });
    let server = serve(&primary);
    eventually("a replica has confirmed", async || server.waits_on().await == 1).await;
}

#[tokio::test]
async fn a_promoted_replica_expects_no_replica_of_its_own() {
    let (mut primary, replica, _link) = pair();
    let server = serve(&primary);
    eventually("a replica has confirmed", async || server.waits_on().await == 1).await;
    let id = server.create(json!({})).await;
    // A whole copy has the note of that, until the next probe.
    let notes = |redis: &RedisServer| redis.run::<Vec<String>>(&["KEYS", "*:confirmed"]).len();
    let copy = RedisServer::start(&[]);
    copy.say(&format!("REPLICAOF 127.0.0.1 {}", primary.port));
    wait_until("the copy has the thread, and no note", || {
        copy.keys().concat().contains(&id) && notes(&copy) == 0
    });
    assert_eq!([&primary, &replica].map(notes), [1, 0]);
    primary.stop();
    for promoted in [&replica, &copy] {
        promoted.say("REPLICAOF NO ONE");
        serve(promoted).append(&id, user("x")).await.ok();
    }
}

#[tokio::test]
async fn of_several_replicas_the_one_that_is_promoted_has_every_acknowledged_write() {
    let mut group = Group::replicated(Topology::Sentinel, Front::Proxies, &[], 2);
    let server = group.replica(&[]);
    eventually("a replica has confirmed", async || server.waits_on().await == 1).await;
    let id = server.create(json!({})).await;
    // Between equals, Sentinel would take the one with the lower id.
    let run_id = |node: &usize| {
        let info: String = group.servers[*node].run(&["INFO", "server"]);
        info.lines().find(|line| line.starts_with("run_id:")).unwrap().to_owned()
    };
    let behind = [1, 2].into_iter().min_by_key(run_id).unwrap();
    group.proxies[0].cut_replication(Some(group.proxies[behind].port));
    let mut texts: Vec<Value> = Vec::new();
    for number in 0..20 {
        server.append(&id, user(number.to_string())).await.ok();
        texts.push(number.to_string().into());
    }
    assert!(!group.servers[behind].keys().concat().contains(":turns"));
    group.hasten_failovers();
    group.servers[0].stop();
    persist(&server, &id, "after").await;
    texts.push("after".into());
    assert_eq!(each(&server.turns(&id).await, "content"), json!(texts));
}

#[tokio::test]
async fn writes_that_come_together_share_a_wait() {
    let (primary, replica, _link) = pair();
    let server = serve(&primary);
    eventually("a replica has confirmed", async || server.waits_on().await == 1).await;
    let id = server.create(json!({"max_turns": 100})).await;
    let (list, before) = (
        replica.keys().into_iter().find(|key| key.ends_with(&id)).unwrap() + ":turns",
        figure(&primary, "cmdstat_wait:calls="),
    );
    replica.freeze(true);
    let body = |number: usize| json!({"turns": [user("x")], "idempotency_key": number.to_string()});
    let thaw = async {
        eventually("all have applied", async || primary.run::<u32>(&["LLEN", &list]) == 32).await;
        replica.freeze(false);
    };
    let (replies, ()) =
        tokio::join!(join_all((0..32).map(|number| server.append(&id, body(number)))), thaw);
    assert!(replies.iter().all(|reply| [200, 504].contains(&reply.status)));
    assert!(replies.iter().any(|reply| reply.status == 200));
    assert!(figure(&primary, "cmdstat_wait:calls=") - before < 16);
}

#[tokio::test]
async fn with_no_replica_or_no_wait_the_primary_alone_acknowledges() {
    let (lone, (primary, _replica, _link)) = (RedisServer::start(&[]), pair());
    primary.say("ACL SETUSER app on >secret ~* +@all -wait -info -role");
    for (url, why) in [
        (lone.url(), "it has no replica"),
        (primary.url().replace("//", "//app:secret@"), "WAIT is refused"),
    ] {
        let server = Replica::start(&["--redis-url", &url]);
        server.create(json!({})).await;
        assert_eq!(server.metric(r#"durability{mode="primary"}"#).await, 1.0);
        let finding = finding(&url);
        assert!(finding.contains("the primary alone") && finding.contains(why), "{finding}");
    }
    // Probes write nothing where nobody could confirm it.
    let _idle = serve(&lone);
    let [changes, probes] =
        ["rdb_changes_since_last_save:", "cmdstat_wait:calls="].map(|start| figure(&lone, start));
    wait_until("it has probed", || figure(&lone, "cmdstat_wait:calls=") >= probes + 3);
    assert_eq!(figure(&lone, "rdb_changes_since_last_save:"), changes);
}

#[tokio::test]
async fn the_manuals_acl_lets_writes_wait_and_the_log_says_so() {
    let (primary, _replica, _link) = pair();
    primary.say("ACL SETUSER app on >secret ~tk:* +@read +@write +@scripting +@connection +@transaction -@dangerous");
    let (url, log) =
        (primary.url().replace("//", "//app:secret@"), tempfile::NamedTempFile::new().unwrap());
    let mut command = binary();
    command.args(["serve", "--redis-url", &url, "--log", "info"]).stderr(log.reopen().unwrap());
    let _server = Replica::spawn(&mut command);
    wait_until("it is logged and noted", || {
        std::fs::read_to_string(&log).unwrap().contains("writes wait for a Redis replica")
            && !primary.run::<Vec<String>>(&["KEYS", "*:confirmed"]).is_empty()
    });
}
