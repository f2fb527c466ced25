//! What a cold thread costs Redis, and how long one takes to come back.
//!
//! `cargo bench --bench archive` starts its own servers and prints tables of
//! `docs/performance.md`. It needs SeaweedFS's `weed` on the path.

#[path = "../tests/it/support/clock.rs"]
mod clock;
#[path = "../tests/it/support/redis.rs"]
#[expect(dead_code, reason = "the integration tests use the rest")]
mod redis_server;
#[path = "../tests/it/support/seaweed.rs"]
#[expect(dead_code, reason = "the integration tests use the rest")]
mod seaweed;

use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
use serde_json::{Value, json};
use threadkeep::threads::{AddTurn, BuildHistory, Retention, ThreadId};
use threadkeep::{Caller, Config, RawJson, Threadkeep};

use self::clock::ManualClock;
use self::redis_server::RedisServer;

const PROSE: &str = include_str!("../LICENSE-APACHE");
const COLD_THREADS: usize = 20_000;
const PASSES: usize = 21;

struct Bench {
    redis: RedisServer,
    clock: Arc<ManualClock>,
    keep: Threadkeep,
}

fn turn(n: usize) -> Value {
    let text = &PROSE[n * 997 % (PROSE.len() - 1_024)..][..1_024];
    json!({"role": (["user", "assistant"][n % 2]), "content": text})
}

impl Bench {
    async fn new(objects: &str, options: &[(&str, &str)]) -> Self {
        let (redis, clock) = (RedisServer::start(&[]), ManualClock::new());
        let config = Config::redis(redis.url()).objects_url(objects).clock(clock.clone());
        let config = options
            .iter()
            .fold(config, |config, (name, value)| config.objects_option(*name, *value));
        let retention: Retention = "90d".parse().unwrap();
        Self { keep: Threadkeep::open(config.archive_for(retention)).await.unwrap(), redis, clock }
    }

    async fn create(&self, request: Value) -> ThreadId {
        let request = serde_json::from_str(&request.to_string()).unwrap();
        self.keep.create_thread(&Caller::local(), request).await.unwrap().thread.thread_id
    }

    /// Passes the time to live, and then all that follows it.
    async fn cool(&self) {
        for seconds in [4 * 3_600, 60] {
            self.clock.advance(seconds);
            self.keep.run_due_jobs().await.unwrap();
        }
        assert!(!self.redis.keys().concat().contains(":t:"));
    }

    fn used_memory(&self) -> f64 {
        let info: String = self.redis.run(&["INFO", "memory"]);
        info.lines().find_map(|line| line.strip_prefix("used_memory:")).unwrap().parse().unwrap()
    }
}

async fn memory(name: &str, labels: impl Fn(usize) -> Value) {
    let folder = tempfile::tempdir().unwrap();
    let bench = Bench::new(&format!("file://{}", folder.path().display()), &[]).await;
    let fill = async |numbers: std::ops::Range<usize>| {
        let create = async |n| {
            let mut request = labels(n);
            request["turns"] = json!([turn(2 * n), turn(2 * n + 1)]);
            bench.create(request).await
        };
        futures_util::stream::iter(numbers).map(create).buffer_unordered(32).count().await;
        bench.cool().await;
        bench.used_memory()
    };
    // Scripts and buffers are there however many threads are.
    let before = fill(0..64).await;
    let bytes = (fill(64..64 + COLD_THREADS).await - before) / COLD_THREADS as f64;
    println!("| {name} | {bytes:.0} |");
}

async fn revival(name: &str, objects: &str, options: &[(&str, &str)]) {
    let (bench, caller) = (Bench::new(objects, options).await, Caller::local());
    let mut threads = Vec::new();
    for length in [500, 5_000, 50_000] {
        let id = bench.create(json!({})).await;
        for start in (0..length).step_by(500) {
            let turns = (start..start + 500).map(|n| RawJson::new(&turn(n)).unwrap());
            bench.keep.add_turn(&caller, AddTurn::new(id, turns)).await.unwrap();
        }
        threads.push((id, Vec::new()));
    }
    for _ in 0..PASSES {
        bench.cool().await;
        for (id, times) in &mut threads {
            let start = Instant::now();
            let history =
                bench.keep.build_conversation_history(&caller, BuildHistory::new(*id)).await;
            times.push(start.elapsed());
            assert_eq!(history.unwrap().messages.unwrap().len(), 50);
        }
    }
    print!("| {name} |");
    for (_, mut times) in threads {
        times.sort();
        print!(" {:.1} ms |", times[PASSES / 2].as_secs_f64() * 1e3);
    }
    println!();
}

#[tokio::main]
async fn main() {
    println!("| A cold thread with | Bytes in Redis |\n|---|---|");
    memory("No label", |_| json!({})).await;
    let labels = |n: usize| json!({"user_id": format!("user-{}", n % 500), "project_id": "acme/checkout", "title": format!("Why is build {n} red?")});
    memory("A user, a project and a title", labels).await;
    let keyed = |n| {
        let mut all = labels(n);
        all["key"] = json!(format!("ticket-{n}"));
        all
    };
    memory("Those and a key", keyed).await;

    println!("\n| Objects | 500 turns | 5,000 | 50,000 |\n|---|---|---|---|");
    let folder = tempfile::tempdir().unwrap();
    revival("A folder", &format!("file://{}", folder.path().display()), &[]).await;
    revival("S3 (SeaweedFS)", "s3://bucket", &seaweed::Seaweed::start().variables()).await;
}
