//! Redis is emptied, goes back to a snapshot or loses a node, while clients write, delete and erase
//! through three replicas. Nobody steps in. What object storage held at a loss must stay readable, and
//! what was deleted must stay so.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::setting;
use crate::support::{Backend, Client, Held, Reply, Rig, Workshop, each, eventually, user};

/// Long enough for a memory to reach object storage.
const CALM: Duration = Duration::from_secs(13);

#[derive(Debug, Clone, Copy)]
enum Loss {
    FlushAll,
    /// The second comes during the recovery from the first.
    FlushAllTwice,
    /// Of one node, in a cluster.
    OldSnapshot,
    Disk,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Record {
    Thread(String),
    Memory(String),
    Session(String),
}

impl Record {
    fn is_in(&self, held: &Held) -> bool {
        match self {
            Self::Thread(id) => held.threads.contains_key(id),
            Self::Memory(id) => held.has('m', id),
            Self::Session(id) => held.has('s', id),
        }
    }
}

/// What the clients have been told.
#[derive(Default)]
struct Notes {
    /// Never deleted.
    kept: Vec<Record>,
    /// Those of them that object storage has been seen to hold.
    held: BTreeSet<Record>,
    /// The turns that it has been seen to hold of each long thread.
    turns: BTreeMap<String, HashSet<String>>,
    deleted: Vec<Record>,
    erasures: usize,
    /// How often each kind of flaw was seen, and an example.
    flaws: BTreeMap<&'static str, (usize, String)>,
}

struct Scene {
    clients: Vec<Client>,
    /// The ids of the long threads, whose keys are their places here.
    threads: Vec<String>,
    notes: Mutex<Notes>,
    stopped: AtomicBool,
}

impl Scene {
    fn note<T>(&self, change: impl FnOnce(&mut Notes) -> T) -> T {
        change(&mut self.notes.lock().unwrap())
    }

    fn flaw(&self, kind: &'static str, example: impl std::fmt::Debug) {
        self.note(|notes| notes.flaws.entry(kind).or_insert((0, format!("{example:?}"))).0 += 1);
    }

    /// `None` if it is told to try again.
    async fn send(&self, method: Method, path: &str, body: Value) -> Option<Reply> {
        let request = fastrand::choice(&self.clients).unwrap().request(method, path);
        let reply = Reply::of(if body.is_null() { request } else { request.json(&body) }).await;
        if ![200, 404, 409, 503, 504].contains(&reply.status) {
            self.flaw("an unexpected error", (path, &reply.text));
        }
        [200, 404].contains(&reply.status).then_some(reply)
    }

    async fn is_there(&self, record: &Record) -> Option<bool> {
        let path = match record {
            Record::Thread(id) => format!("/v1/threads/{id}?peek"),
            Record::Memory(id) => format!("/v1/memories?ids={id}"),
            Record::Session(id) => format!("/v1/sessions/{id}?peek"),
        };
        let reply = self.send(Method::GET, &path, Value::Null).await?;
        Some(reply.status == 200 && reply.json()["items"] != json!([]))
    }

    /// One of each kind, unless it is refused.
    async fn make(&self, owner: &str, archive_for: &str, random: &mut Rng) -> Vec<Record> {
        let (text, project) = (format!("words {}", random.u64(..)), format!("p{}", random.u8(..9)));
        let turns = [user(&text)];
        let mut made = Vec::new();
        for (path, mut body, field, kind) in [
            (
                "/v1/threads",
                json!({"ttl": if archive_for == "off" { "1h" } else { "1s" }, "archive_for": archive_for, "turns": turns}),
                "thread_id",
                Record::Thread as fn(String) -> Record,
            ),
            (
                "/v1/memories",
                json!({"content": text, "project_id": project}),
                "memory_id",
                Record::Memory,
            ),
            ("/v1/sessions", json!({}), "session_id", Record::Session),
        ] {
            body["user_id"] = json!(owner);
            let reply = self.send(Method::POST, path, body).await;
            made.extend(reply.map(|reply| kind(reply.ok()[field].as_str().unwrap().into())));
        }
        made
    }

    async fn write(&self, random: &mut Rng) {
        let place = random.usize(..self.threads.len());
        let (id, turn) = (&self.threads[place], user(format!("turn {}", random.u64(..))));
        let reply = self.send(Method::POST, &format!("/v1/threads/{id}/turns"), turn).await;
        if reply.is_some_and(|reply| reply.status == 404) {
            self.flaw("not_found for a record that object storage had", id);
        }
        let found = self.send(Method::POST, "/v1/threads", long_thread(place)).await;
        if found.is_some_and(|reply| reply.ok()["thread_id"] != *id) {
            self.flaw("a second thread for a key", place);
        }
    }

    async fn keep(&self, random: &mut Rng) {
        let made = self.make(&format!("keeper {}", random.u8(..)), "7d", random).await;
        self.note(|notes| notes.kept.extend(made));
        sleep(Duration::from_millis(300)).await;
    }

    async fn check(&self, record: &Record, should_be_there: bool) -> bool {
        match self.is_there(record).await {
            Some(false) if should_be_there => {
                self.flaw("not_found for a record that object storage had", record)
            }
            Some(true) if !should_be_there => self.flaw("a deleted record is back", record),
            seen => return seen.is_some(),
        }
        true
    }

    async fn read(&self, random: &mut Rng) {
        let (held, deleted) = self.note(|notes| {
            (random.choice(&notes.held).cloned(), random.choice(&notes.deleted).cloned())
        });
        for (record, should_be_there) in [(held, true), (deleted, false)] {
            if let Some(record) = record {
                self.check(&record, should_be_there).await;
            }
        }
        if let Some(page) = self.send(Method::GET, "/v1/threads?project_id=long", Value::Null).await
            && !self.threads.iter().all(|id| page.text.contains(id))
        {
            self.flaw("a short list", page.text.len());
        }
    }

    async fn delete(&self, random: &mut Rng) {
        let made = self.make("deleter", "7d", random).await;
        sleep(Duration::from_millis(random.u64(..16_000))).await;
        for record in made {
            let path = match &record {
                Record::Thread(id) => format!("/v1/threads/{id}"),
                Record::Memory(id) => format!("/v1/memories/{id}"),
                Record::Session(_) => continue,
            };
            let reply = self.send(Method::DELETE, &path, Value::Null).await;
            self.note(|notes| {
                notes.deleted.extend(reply.filter(|one| one.status == 200).map(|_| record))
            });
        }
    }

    /// The user then starts again, and what follows the erasure must stay.
    async fn erase(&self, random: &mut Rng) {
        let owner = format!("user-{}", random.u64(..));
        let mut made = self.make(&owner, "7d", random).await;
        made.extend(self.make(&owner, "off", random).await);
        sleep(Duration::from_millis(random.u64(..16_000))).await;
        let (path, mut attempts) = (format!("/v1/users/{owner}"), 1);
        while self.send(Method::DELETE, &path, Value::Null).await.is_none() {
            attempts += 1;
            sleep(Duration::from_millis(200)).await;
        }
        // An attempt that was left in doubt may yet be finished by a job.
        let later = if attempts == 1 { self.make(&owner, "7d", random).await } else { Vec::new() };
        self.note(|notes| {
            notes.deleted.extend(made);
            notes.kept.extend(later);
            notes.erasures += 1;
        });
    }

    fn take_stock(&self, held: &Held) {
        self.note(|notes| {
            let found = notes.kept.iter().filter(|record| record.is_in(held)).cloned();
            notes.held.extend(found.collect::<Vec<_>>());
            for id in &self.threads {
                let turns = held.threads.get(id).into_iter().flatten().cloned();
                notes.turns.entry(id.clone()).or_default().extend(turns);
            }
        });
    }

    async fn check_all(&self) {
        let (held, deleted, turns) =
            self.note(|notes| (notes.held.clone(), notes.deleted.clone(), notes.turns.clone()));
        let all = held.iter().map(|one| (one, true)).chain(deleted.iter().map(|one| (one, false)));
        for (record, should_be_there) in all {
            eventually("it answers", async || self.check(record, should_be_there).await).await;
        }
        let client = &self.clients[0];
        eventually("it lists", async || client.get("/v1/threads").await.status == 200).await;
        for (id, mut wanted) in turns {
            let forks = client.get(&format!("/v1/threads?parent_thread_id={id}")).await.ok();
            let forks = each(&forks["items"], "thread_id");
            for line in
                forks.as_array().unwrap().iter().map(|id| id.as_str().unwrap()).chain([&id[..]])
            {
                if client.thread(line, "").await.status == 200 {
                    for turn in client.turns(line).await.as_array().unwrap() {
                        wanted.remove(turn["content"].as_str().unwrap());
                    }
                }
            }
            wanted
                .iter()
                .for_each(|text| self.flaw("a turn that object storage had is lost", text));
        }
    }
}

fn long_thread(place: usize) -> Value {
    json!({"key": place.to_string(), "project_id": "long", "max_turns": 10, "ttl": "1s", "archive_for": "7d"})
}

async fn strike(loss: Loss, rig: &mut Rig, node: usize) {
    let server = match rig {
        Rig::Redis(redis) => redis,
        Rig::Group(group) => &mut group.servers[node],
        Rig::Embedded(_) => unreachable!(),
    };
    match loss {
        Loss::FlushAll => rig.wipe(),
        Loss::FlushAllTwice => {
            rig.wipe();
            sleep(Duration::from_millis(fastrand::u64(50..600))).await;
            rig.wipe();
        }
        Loss::OldSnapshot => server.crash(),
        Loss::Disk => server.lose_disk(),
    }
}

async fn run(mut shop: Workshop, mut losses: Vec<Loss>) {
    let (seed, rounds) = (setting("CHAOS_SEED", 1), setting("CHAOS_ROUNDS", 1));
    let (mut random, bucket) = (Rng::with_seed(seed), shop.bucket());
    let replicas = [(); 3].map(|()| shop.replica());
    let mut threads = Vec::new();
    for place in 0..4 {
        threads.push(replicas[0].create(long_thread(place)).await);
    }
    eventually("they are archived", async || bucket.held().await.threads.len() == 4).await;
    let clients = replicas.iter().map(|replica| (**replica).clone()).collect();
    let scene =
        Arc::new(Scene { clients, threads, notes: Mutex::default(), stopped: false.into() });
    let mut actors = JoinSet::new();
    for role in
        ["w".repeat(4), "k".into(), "r".repeat(2), "d".repeat(24), "e".repeat(8)].concat().chars()
    {
        let (scene, mut random) = (scene.clone(), random.fork());
        actors.spawn(async move {
            while !scene.stopped.load(SeqCst) {
                match role {
                    'w' => scene.write(&mut random).await,
                    'k' => scene.keep(&mut random).await,
                    'r' => scene.read(&mut random).await,
                    'd' => scene.delete(&mut random).await,
                    _ => scene.erase(&mut random).await,
                }
                sleep(Duration::from_millis(random.u64(50..150))).await;
            }
        });
    }
    for _ in 0..rounds {
        random.shuffle(&mut losses);
        for loss in &losses {
            let node = random.usize(..3);
            sleep(CALM / 2).await;
            match &shop.rig {
                Rig::Redis(redis) => redis.say("SAVE"),
                Rig::Group(group) => group.servers[node].say("SAVE"),
                Rig::Embedded(_) => unreachable!(),
            }
            sleep(CALM).await;
            scene.take_stock(&bucket.held().await);
            println!("seed {seed}: {loss:?}");
            strike(*loss, &mut shop.rig, node).await;
        }
    }
    sleep(CALM / 2).await;
    scene.stopped.store(true, SeqCst);
    actors.abort_all();
    while let Some(ended) = actors.join_next().await {
        assert!(!ended.is_err_and(|error| error.is_panic()));
    }
    scene.check_all().await;
    let notes = scene.notes.lock().unwrap();
    let turns: usize = notes.turns.values().map(HashSet::len).sum();
    println!(
        "{} losses; {} records and {turns} turns were held, {} deleted, by {} erasures too",
        losses.len() as u64 * rounds,
        notes.held.len(),
        notes.deleted.len(),
        notes.erasures
    );
    assert!(notes.flaws.is_empty(), "{:#?}", notes.flaws);
    let kinds: HashSet<_> = notes.held.iter().map(std::mem::discriminant).collect();
    assert!(kinds.len() == 3 && turns > 20 && notes.deleted.len() > 20 && notes.erasures > 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn one_server() {
    run(Workshop::redis_and_folder(), vec![Loss::FlushAllTwice, Loss::OldSnapshot]).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs SeaweedFS: scripts/test s3"]
async fn with_s3() {
    run(Workshop::redis_and_s3(), vec![Loss::FlushAll, Loss::OldSnapshot, Loss::Disk]).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "slow to start: scripts/test cluster"]
async fn on_cluster() {
    run(
        Workshop::with_folder(Backend::Cluster),
        vec![Loss::FlushAll, Loss::OldSnapshot, Loss::Disk],
    )
    .await;
}
