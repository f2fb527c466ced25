//! A replica's index follows the store.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use threadkeep::memory::StoreMemory;
use threadkeep::search::SearchMemory;
use threadkeep::threads::{AddTurn, CreateThread};
use threadkeep::{Caller, Threadkeep};

use crate::archive::Desk;
use crate::support::{
    Backend, ManualClock, Model, Mood, RedisServer, Replica, Rig, Workshop, each, eventually,
    numbered, on_all_objects, on_every_store, user,
};

on_every_store!(each_search_sees_every_write_before_it_on_any_replica);
on_all_objects!(archived_turns_are_found_hot_or_cold_and_stay_so);

async fn each_search_sees_every_write_before_it_on_any_replica(rig: Rig) {
    let (servers, mut random) = ([rig.replica(), rig.replica()], fastrand::Rng::with_seed(5));
    let (mut memories, mut threads) = (Vec::<String>::new(), Vec::<(String, u64)>::new());
    for step in 0..60 {
        let (writer, text) = (&servers[random.usize(..2)], format!("word {step}"));
        match random.u8(..8) {
            0 if !memories.is_empty() => drop(
                writer.forget(&memories.swap_remove(random.usize(..memories.len())), "").await.ok(),
            ),
            1 if !threads.is_empty() => drop(
                writer.delete(&threads.swap_remove(random.usize(..threads.len())).0, "").await.ok(),
            ),
            2..=4 if !threads.is_empty() => {
                let chosen = random.usize(..threads.len());
                writer.append(&threads[chosen].0, user(text)).await.ok();
                threads[chosen].1 += 1;
            }
            5 | 6 => memories.push(writer.remember(&text, json!({})).await),
            _ => threads.push((
                writer
                    .create(json!({"project_id": "p", "max_turns": 2, "turns": [user(text)]}))
                    .await,
                1,
            )),
        }
        let turns = threads.iter().flat_map(|(id, last)| {
            ((*last).max(2) - 1..=*last).map(move |seq| format!("{id}:{seq}"))
        });
        let hits = servers[random.usize(..2)].settled_ids("word").await;
        assert_eq!(hits, turns.chain(memories.clone()).collect(), "step {step}");
    }
}

impl Replica {
    /// Turns may be pending on a busy machine, but memories never are.
    async fn settled_ids(&self, query: &str) -> BTreeSet<String> {
        let mut reply = Value::Null;
        eventually("nothing is pending", async || {
            reply = self.search(query, json!({"limit": 100})).await.ok();
            reply["pending"] == 0
        })
        .await;
        serde_json::from_value(each(&reply["items"], "id")).unwrap()
    }
}

fn in_project() -> Caller {
    Caller::local().with_project("p").unwrap()
}

async fn previews(keep: &Threadkeep, query: &str) -> Vec<String> {
    let mut previews = Vec::new();
    eventually("nothing is pending", async || {
        let found = keep.search_memory(&in_project(), SearchMemory::new(query)).await.unwrap();
        previews = found.items.into_iter().map(|hit| hit.preview).collect();
        found.pending == 0
    })
    .await;
    previews.sort();
    previews
}

async fn archived_turns_are_found_hot_or_cold_and_stay_so(shop: Workshop) {
    let desk = Desk::new(shop).await;
    let id = desk.create(json!({"project_id": "p", "turns": numbered(1..=700)})).await;
    desk.pass(11).await;
    assert_eq!(previews(&desk.keep, "t3 t699").await, ["t3", "t699"]);
    desk.append(&id, numbered(701..=730)).await;
    desk.cool(&id).await;
    let fresh = desk.shop.library(desk.clock.clone()).await;
    for keep in [&desk.keep, &fresh] {
        assert_eq!(previews(keep, "t3 t501 t715").await, ["t3", "t501", "t715"]);
    }
    assert!(!desk.shop.rig.is_hot(&id));
    // Its retention ends, and no job has noticed.
    desk.clock.advance(31 * 86_400);
    assert_eq!(previews(&fresh, "t3").await, [""; 0]);
}

#[tokio::test]
async fn without_object_storage_the_rest_is_found_and_the_archive_is_pending() {
    let desk = Desk::new(Workshop::redis_and_folder()).await;
    desk.cool(&desk.create(json!({"project_id": "p", "turns": numbered(1..=30)})).await).await;
    let server = desk.shop.rig.replica();
    server.create(json!({"project_id": "p", "turns": [user("t1 again")]})).await;
    let reply = server.search("t1", json!({})).await.ok();
    assert_eq!(
        (each(&reply["items"], "preview"), &reply["pending"]),
        (json!(["t1 again"]), &json!(30))
    );
}

#[tokio::test]
async fn a_lost_object_leaves_the_rest_of_its_thread_found_and_is_pending_until_it_is_back() {
    let desk = Desk::new(Workshop::redis_and_folder()).await;
    let id = desk.create(json!({"project_id": "p", "turns": numbered(1..=30)})).await;
    desk.pass(11).await;
    let objects = desk.shop.contents().into_iter();
    let segment = objects.filter(|path| path.contains(&id) && path.contains("/1-")).min().unwrap();
    let segment = desk.shop.root().join(segment);
    let bytes = std::fs::read(&segment).unwrap();
    std::fs::remove_file(&segment).unwrap();
    let search = SearchMemory::new("t2 t30");
    let found = desk.keep.search_memory(&in_project(), search).await.unwrap();
    assert_eq!(each(&json!(found.items), "preview"), json!(["t30"]));
    assert_eq!((found.pending, found.hint.is_some()), (20, true));
    std::fs::write(&segment, bytes).unwrap();
    tokio::time::sleep(Duration::from_secs(25)).await;
    assert_eq!(previews(&desk.keep, "t2 t30").await, ["t2", "t30"]);
}

/// A search that waits for the model ranks long after it has brought the index up to date.
#[tokio::test]
async fn a_users_memories_stay_found_while_others_writes_have_them_loaded_again() {
    let (rig, model) = (Rig::new(Backend::Redis), Model::start());
    let (keep, server) = (rig.library().await, rig.replica_with(&["--embeddings", &model.url]));
    let hers = json!({"user_id": "ada", "kinds": ["memory"]});
    server.remember("otter", json!({"user_id": "ada"})).await;
    server.found("otter", hers.clone()).await;
    model.set(Mood::Hanging);
    let search = async |at: u64| {
        tokio::time::sleep(Duration::from_millis(5 * at)).await;
        assert_eq!(server.found("otter", hers.clone()).await, json!(["otter"]));
    };
    let (caller, mut others) = (in_project(), 0..);
    let crowding = async {
        loop {
            let store = |n: u32| keep.store_memory(&caller, StoreMemory::new(n.to_string()));
            join_all(others.by_ref().take(70).map(store)).await;
            let _ = tokio::time::timeout(Duration::from_millis(20), search(0)).await;
        }
    };
    tokio::select! { _ = join_all((0..200).map(search)) => {}, () = crowding => {} }
}

#[tokio::test]
async fn pinned_turns_stay_found_and_an_expired_thread_does_not() {
    let rig = Rig::new(Backend::Redis);
    let (keep, server) = (rig.library().await, rig.replica());
    let say = |role, text| json!({"role": role, "content": format!("{text} word")});
    let turns = [
        say("system", "rules"),
        say("user", "question"),
        say("assistant", "lost"),
        say("assistant", "kept"),
    ];
    let id = server.create(json!({"project_id": "p", "max_turns": 1, "turns": turns})).await;
    assert_eq!(previews(&keep, "word").await, ["kept word", "question word", "rules word"]);
    server.append(&id, say("user", "another")).await.ok();
    assert_eq!(previews(&keep, "word").await, ["another word", "rules word"]);
    server.patch(&id, json!({"ttl": "1ms"})).await.ok();
    drop(server);
    eventually("it has expired", async || !rig.is_hot(&id)).await;
    assert_eq!(previews(&keep, "word").await, [""; 0]);
}

#[tokio::test]
async fn a_write_with_a_slow_clock_and_one_among_many_threads_are_seen() {
    let (rig, slow) = (Rig::new(Backend::Embedded), ManualClock::new());
    slow.advance(-60);
    let (keep, behind) =
        (rig.library().await, Threadkeep::open(rig.config().clock(slow)).await.unwrap());
    let (caller, mut ids) = (in_project(), Vec::new());
    for _ in 0..30 {
        ids.push(
            keep.create_thread(&caller, CreateThread::default()).await.unwrap().thread.thread_id,
        );
    }
    assert_eq!(previews(&keep, "word").await, [""; 0]);
    keep.add_turn(&caller, AddTurn::text(ids[0], "user", "word one")).await.unwrap();
    assert_eq!(previews(&keep, "word").await, ["word one"]);
    behind.add_turn(&caller, AddTurn::text(ids[0], "user", "word two")).await.unwrap();
    let late =
        behind.create_thread(&caller, CreateThread::default()).await.unwrap().thread.thread_id;
    behind.add_turn(&caller, AddTurn::text(late, "user", "word three")).await.unwrap();
    assert_eq!(previews(&keep, "word").await, ["word one", "word three", "word two"]);
}

/// As after a failover, in which counters go back and their numbers are used again.
#[tokio::test]
async fn a_store_that_has_gone_back_in_time_is_followed() {
    let redis = RedisServer::start(&[]);
    let server = Replica::start(&["--redis-url", &redis.url()]);
    server.remember("first memory", json!({})).await;
    let id = server.create(json!({"project_id": "p", "turns": [user("first turn")]})).await;
    let snapshot: Vec<(String, Vec<u8>)> =
        redis.keys().into_iter().map(|key| (key.clone(), redis.run(&["DUMP", &key]))).collect();
    let write = async |word: &str| {
        server.remember(&format!("{word} memory"), json!({})).await;
        server.append(&id, user(format!("{word} turn"))).await.ok();
    };
    write("lost").await;
    assert_eq!(server.found("lost", json!({})).await, json!(["lost memory", "lost turn"]));
    let mut connection = redis::Client::open(redis.url()).unwrap().get_connection().unwrap();
    for (key, dump) in snapshot {
        redis::cmd("RESTORE").arg((key, 0, dump, "REPLACE")).exec(&mut connection).unwrap();
    }
    write("later").await;
    assert_eq!(server.found("lost later", json!({})).await, json!(["later memory", "later turn"]));
}

#[tokio::test]
async fn with_a_cache_a_tenth_of_a_projects_size_every_record_is_found() {
    let rig = Rig::new(Backend::Redis);
    let (keep, server) = (rig.library().await, rig.replica_with(&["--search-cache", "1MB"]));
    let caller = in_project();
    let text = |n: usize| {
        format!("g{} {}", n % 21, String::from_iter((0..120).map(|word| format!("n{n}w{word} "))))
    };
    join_all((0..600).map(|n| keep.store_memory(&caller, StoreMemory::new(text(n))))).await;
    let thread = |n| server.create(json!({"project_id": "p", "turns": [user(text(n))]}));
    join_all((600..840).map(thread)).await;
    let whole = rig.replica();
    let expected = whole.search("g0 g1", json!({"limit": 100})).await.ok();
    assert!(whole.metric("search_cache_bytes").await > 10e6);
    let ids = |reply: &Value| {
        BTreeSet::from_iter(
            each(&reply["items"], "id").as_array().unwrap().iter().map(Value::to_string),
        )
    };
    let reply = server.search("g0 g1", json!({"limit": 100})).await.ok();
    assert_eq!(
        (ids(&reply), &reply["pending"], &reply["hint"]),
        (ids(&expected), &json!(0), &Value::Null)
    );
    assert_eq!(ids(&reply).len(), 80);
    let best = server.search("g0 n21w5 n21w6", json!({"limit": 1})).await.ok();
    assert!(best["items"][0]["preview"].as_str().unwrap().contains("n21w5"), "{best}");
    // A rare word outweighs those that a part happens to have only once.
    let rare = server.search("g1 g2 g3 n404w5", json!({"limit": 1})).await.ok();
    assert!(rare["items"][0]["preview"].as_str().unwrap().contains("n404w5"), "{rare}");
    // A word that is common in one part and rare in all.
    let turns = Vec::from_iter((0..15).map(|_| user("kafka note")));
    server.create(json!({"project_id": "p", "turns": turns})).await;
    let note = || server.create(json!({"project_id": "p", "turns": [user("timeout note")]}));
    join_all((0..30).map(|_| note())).await;
    let mut paged = BTreeSet::new();
    for (cursor, limit) in [("0", 5), ("5", 10), ("15", 30)] {
        let page = json!({"cursor": cursor, "limit": limit});
        paged.extend(ids(&server.search("kafka timeout", page).await.ok()));
    }
    assert_eq!(paged.len(), 45);
    for project in 0..20 {
        let about = json!({"project_id": project.to_string()});
        server.remember("small", about.clone()).await;
        assert_eq!(server.found("small", about).await, json!(["small"]));
        let metrics = server.get("/metrics").await.text;
        let bytes = metrics.lines().find_map(|line| {
            line.strip_prefix("threadkeep_search_cache_bytes ")?.parse::<f64>().ok()
        });
        assert!(bytes.is_some_and(|bytes| bytes <= 1e6), "{bytes:?}");
    }
}

#[tokio::test]
async fn a_thread_that_is_larger_than_the_cache_is_searched_whole() {
    let rig = Rig::new(Backend::Redis);
    let server = rig.replica_with(&["--search-cache", "1MB"]);
    let memory = server.remember("precious", json!({})).await;
    let turn = |n: u64| {
        user(format!(
            "t{n} {}",
            (0..20).map(|_| format!("{:x} ", fastrand::u128(..))).collect::<String>()
        ))
    };
    let id = server.create(json!({"project_id": "p", "max_turns": 5_000})).await;
    for start in [1, 701] {
        server
            .append(&id, json!({"turns": (start..start + 700).map(turn).collect::<Vec<_>>()}))
            .await
            .ok();
    }
    assert_eq!(
        server.settled_ids("precious t1 t1400").await,
        [memory, format!("{id}:1"), format!("{id}:1400")].into()
    );
    for seq in 1_401..1_404 {
        server.append(&id, turn(seq)).await.ok();
        let reply = server.search(&format!("t{seq}"), json!({})).await.ok();
        assert_eq!((each(&reply["items"], "seq"), &reply["pending"]), (json!([seq]), &json!(0)));
    }
}
