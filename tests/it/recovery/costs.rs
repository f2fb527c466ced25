//! Each row of the manual's table of what a failure can cost.

use serde_json::{Value, json};

use super::{redis, restored};
use crate::archive::Outage;
use crate::support::{
    Client, Fault, Front, Group, Objects, Proxy, Records, RedisServer, Replica, Rig, Topology,
    Workshop, each, eventually, numbered, user,
};

macro_rules! rows {
    ($($failure:literal => $test:ident,)+) => {
        #[test]
        fn every_row_has_a_test() {
            let manual = include_str!("../../../docs/recovery.md");
            let table = manual.split_once("| Failure |").unwrap().1.split_once("\n\n").unwrap().0;
            let rows: Vec<_> = table.lines().skip(2).map(|row| row.split('|').nth(1).unwrap().trim()).collect();
            assert_eq!(rows, [$($failure),+]);
            $(let _: fn() = $test;)+
        }
    };
}

rows! {
    "A Threadkeep replica dies, or a connection breaks" => a_replica_dies,
    "Redis restarts, with `appendonly yes` and `appendfsync always`" => a_restart_with_a_synced_log,
    "A failover to a Redis replica that has confirmed the writes, as by default" => a_failover,
    "A failover to one that has not" => a_failover_to_a_replica_that_is_behind,
    "Redis restarts from a snapshot, or from a log that lacks its end" => a_restart_from_a_snapshot,
    "Redis, one node of a cluster or the embedded store's file is lost" => a_loss,
    "Redis loses data in one of those ways, and there is no object storage" => a_loss_with_no_object_storage,
    "Object storage is down" => an_outage,
    "Redis is lost while object storage is down" => a_loss_in_an_outage,
    "Object storage is lost" => a_loss_of_the_objects,
}

/// An archived thread, one that is not, and a project's memories.
struct Written {
    archived: String,
    unarchived: String,
}

impl Written {
    async fn new(server: &Client) -> Self {
        Self {
            archived: server.create(json!({})).await,
            unarchived: server.create(json!({"ttl": "1h"})).await,
        }
    }

    async fn add(&self, server: &Client, text: &str) {
        for id in [&self.archived, &self.unarchived] {
            server.append(id, user(text)).await.ok();
        }
        server.remember(text, json!({})).await;
    }

    /// What each of the three has, with `-` for a thread that is not found.
    async fn left(&self, server: &Client) -> [String; 3] {
        restored(server).await;
        let joined = |texts: Value| {
            let mut texts: Vec<_> =
                texts.as_array().unwrap().iter().map(|text| text.as_str().unwrap()).collect();
            texts.sort();
            texts.concat()
        };
        let thread = async |id| match server.thread(id, "").await {
            reply if reply.status == 404 => "-".into(),
            reply => joined(each(&reply.ok()["turns"], "content")),
        };
        [
            thread(&self.archived).await,
            thread(&self.unarchived).await,
            joined(server.memories("").await),
        ]
    }
}

/// `a` is written, and then `between` runs. `b` reaches object storage, and `c` is in Redis alone: the
/// server that took it is gone before its job is due.
async fn three_writes(shop: &mut Workshop, between: impl FnOnce(&mut Workshop)) -> Written {
    let server = shop.replica();
    let written = Written::new(&server).await;
    written.add(&server, "a").await;
    between(shop);
    written.add(&server, "b").await;
    shop.run_jobs().await;
    drop(server);
    written.add(&shop.rig.replica(), "c").await;
    written
}

fn shop_with(rig: Rig) -> Workshop {
    Workshop { rig, objects: Objects::Folder(tempfile::tempdir().unwrap()) }
}

#[tokio::test]
async fn a_replica_dies() {
    let mut shop = Workshop::redis_and_folder();
    let proxy = Proxy::start(redis(&mut shop).port);
    let mut server = Replica::spawn(shop.command().args(["--redis-url", &proxy.url()]));
    let written = Written::new(&server).await;
    proxy.inject(Fault::DropReply, "dropped", 1);
    written.add(&server, "dropped").await;
    server.kill();
    assert_eq!(
        (written.left(&shop.replica()).await, proxy.pending()),
        (["dropped"; 3].map(String::from), 0)
    );
}

#[tokio::test]
async fn a_restart_with_a_synced_log() {
    let mut shop = shop_with(Rig::Redis(RedisServer::start(&[
        "--appendonly",
        "yes",
        "--appendfsync",
        "always",
    ])));
    let written = three_writes(&mut shop, |_| {}).await;
    redis(&mut shop).crash();
    let server = shop.replica();
    assert_eq!(written.left(&server).await, ["abc"; 3]);
    assert_eq!(server.metric("partitions_lost_total").await, 0.0);
}

async fn fail_over(is_behind: bool) -> ([String; 3], f64) {
    let mut shop = shop_with(Rig::Group(Group::start(Topology::Sentinel, Front::Proxies, &[])));
    let durability = ["--durability", if is_behind { "primary" } else { "auto" }];
    let server = shop.replica_with(&durability);
    eventually("it has heard of the Redis replica", async || {
        is_behind || server.waits_on().await == 1
    })
    .await;
    let written = Written::new(&server).await;
    written.add(&server, "a").await;
    let Rig::Group(group) = &mut shop.rig else { unreachable!() };
    if is_behind {
        let index = group.servers[0].keys();
        eventually("it has copied that", async || group.servers[1].keys() == index).await;
        group.proxies[0].cut_replication(None);
        written.add(&server, "b").await;
        let bucket = shop.bucket();
        eventually("it is in object storage", async || {
            let held = bucket.held().await;
            held.lines.len() == 2
                && held.threads.get(&written.archived).is_some_and(|turns| turns.len() == 2)
        })
        .await;
    }
    let Rig::Group(group) = &mut shop.rig else { unreachable!() };
    group.hasten_failovers();
    group.servers[0].stop();
    (written.left(&server).await, server.metric("partitions_lost_total").await)
}

#[tokio::test]
async fn a_failover() {
    assert_eq!(fail_over(false).await, (["a"; 3].map(String::from), 0.0));
}

#[tokio::test]
async fn a_failover_to_a_replica_that_is_behind() {
    assert_eq!(fail_over(true).await.0, ["ab", "a", "ab"]);
}

#[tokio::test]
async fn a_restart_from_a_snapshot() {
    let mut shop = Workshop::redis_and_folder();
    let written = three_writes(&mut shop, |shop| redis(shop).say("SAVE")).await;
    redis(&mut shop).crash();
    assert_eq!(written.left(&shop.replica()).await, ["ab", "a", "ab"]);
}

#[tokio::test]
async fn a_loss() {
    let mut shop = Workshop::redis_and_folder();
    let written = three_writes(&mut shop, |_| {}).await;
    redis(&mut shop).lose_disk();
    assert_eq!(written.left(&shop.replica()).await, ["ab", "-", "ab"]);
}

#[tokio::test]
async fn a_loss_with_no_object_storage() {
    let mut redis = RedisServer::start(&[]);
    let server = Replica::start(&["--redis-url", &redis.url()]);
    let written = Written::new(&server).await;
    written.add(&server, "a").await;
    redis.say("SAVE");
    written.add(&server, "b").await;
    redis.crash();
    assert_eq!(written.left(&server).await, ["a"; 3]);
    redis.lose_disk();
    assert_eq!(written.left(&server).await, ["-", "-", ""]);
}

async fn through_an_outage(is_lost: bool) -> [String; 3] {
    let mut shop = Workshop::redis_and_folder();
    let server = shop.replica();
    let written = Written::new(&server).await;
    written.add(&server, "a").await;
    shop.run_jobs().await;
    let outage = Outage::of(shop.root().into());
    written.add(&server, "b").await;
    if is_lost {
        shop.rig.wipe();
        server.thread(&written.archived, "").await.error(503, "unavailable");
    }
    drop(outage);
    if !is_lost {
        shop.run_jobs().await;
        redis(&mut shop).say("FLUSHALL");
    }
    written.left(&server).await
}

/// Redis is lost after it, to show that object storage has caught up.
#[tokio::test]
async fn an_outage() {
    assert_eq!(through_an_outage(false).await, ["ab", "-", "ab"]);
}

#[tokio::test]
async fn a_loss_in_an_outage() {
    assert_eq!(through_an_outage(true).await, ["a", "-", "a"]);
}

#[tokio::test]
async fn a_loss_of_the_objects() {
    let mut shop = Workshop::redis_and_folder();
    let server = shop.replica();
    let written = Written::new(&server).await;
    written.add(&server, "a").await;
    let long = server.create(json!({"turns": numbered(1..=60)})).await;
    let cold = server.create(json!({"turns": [user("x")], "ttl": "1s", "archive_for": "1d"})).await;
    let records = Records::make(&server, None, "words").await;
    eventually("it is cold", async || !shop.rig.is_hot(&cold)).await;
    shop.run_jobs().await;
    drop(server);
    let _old = std::mem::replace(&mut shop.objects, Objects::Folder(tempfile::tempdir().unwrap()));
    let refusal = shop.run("serve", &["--listen", "127.0.0.1:0"]).refusal();
    let marker = refusal.split_once("an empty object named ").unwrap().1.split(' ').next().unwrap();
    std::fs::create_dir(shop.root().join(".threadkeep")).unwrap();
    std::fs::write(shop.root().join(marker), "").unwrap();
    let server = shop.replica();
    assert_eq!(written.left(&server).await, ["a"; 3]);
    for path in [
        format!("/v1/threads/{long}"),
        format!("/v1/threads/{cold}"),
        format!("/v1/sessions/{}/artifacts/a", records.session),
        "/v1/docs/a.md?project_id=shop&folder=shop/docs".into(),
    ] {
        server.get(&path).await.error(500, "damaged");
    }
    let bucket = shop.bucket();
    eventually("the ledger is there again", async || {
        let held = bucket.held().await;
        held.has('m', &records.memory) && held.has('s', &records.session)
    })
    .await;
}
