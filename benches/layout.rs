//! What the key layout costs Redis: bytes for each thread, and CPU for each call.
//!
//! `cargo bench --bench layout` starts its own Redis and prints the tables of
//! `docs/performance.md`.

#[path = "../tests/it/support/redis.rs"]
#[expect(dead_code, reason = "the integration tests use the rest")]
mod server;

use futures_util::future::join_all;
use serde_json::json;
use threadkeep::threads::{AddTurn, BuildHistory, CreateThread, ListThreads, ThreadId};
use threadkeep::{Caller, Config, RawJson, Threadkeep};

use self::server::RedisServer;

const CONCURRENCY: usize = 32;
const TURN_BYTES: usize = 1_024;
const PASSES: usize = 3;

struct Bench {
    redis: RedisServer,
    keep: Threadkeep,
    caller: Caller,
    prose: String,
}

/// Runs `work` for each number below `count`, 32 at a time.
async fn repeat<T>(count: usize, work: impl AsyncFn(usize) -> T) -> Vec<T> {
    let lanes = (0..CONCURRENCY).map(async |lane| {
        let mut results = Vec::new();
        for n in (lane..count).step_by(CONCURRENCY) {
            results.push(work(n).await);
        }
        results
    });
    join_all(lanes).await.into_iter().flatten().collect()
}

impl Bench {
    async fn new() -> Self {
        let redis = RedisServer::start(&[]);
        let keep = Threadkeep::open(Config::redis(redis.url())).await.unwrap();
        let caller = Caller::local().with_user("user").unwrap().with_project("project").unwrap();
        let words: Vec<_> = include_str!("../LICENSE-APACHE").split_whitespace().collect();
        Self { redis, keep, caller, prose: words.join(" ") }
    }

    fn text(&self, n: usize) -> &str {
        &self.prose[n * 997 % (self.prose.len() - TURN_BYTES)..][..TURN_BYTES]
    }

    fn turn(n: usize, text: &str) -> RawJson {
        let role = ["user", "assistant"][n % 2];
        RawJson::new(&json!({"role": role, "content": text})).unwrap()
    }

    fn info(&self, section: &str, field: &str) -> f64 {
        let info: String = self.redis.run(&["INFO", section]);
        let value = info.lines().find_map(|line| line.strip_prefix(&format!("{field}:")));
        value.unwrap().parse().unwrap()
    }

    /// A thread that is at its cap.
    async fn thread(&self, cap: u32, turns: usize) -> ThreadId {
        let mut request = CreateThread::default();
        request.max_turns = Some(cap);
        let id = self.keep.create_thread(&self.caller, request).await.unwrap().thread.thread_id;
        for start in (0..turns).step_by(500) {
            let batch = (start..turns.min(start + 500)).map(|n| Self::turn(n, self.text(n)));
            self.keep.add_turn(&self.caller, AddTurn::new(id, batch)).await.unwrap();
        }
        id
    }

    async fn append(&self, id: ThreadId, turn: RawJson) {
        let mut request = AddTurn::new(id, [turn]);
        request.idempotency_key = Some(fastrand::u128(..).to_string());
        assert!(!self.keep.add_turn(&self.caller, request).await.unwrap().replayed);
    }

    /// Prints Redis's own CPU time for one call, as the median of a few passes.
    async fn cpu(&self, name: &str, count: usize, work: impl AsyncFn(usize)) {
        let spent = || self.info("cpu", "used_cpu_user") + self.info("cpu", "used_cpu_sys");
        let mut passes = Vec::new();
        for _ in 0..PASSES {
            let before = spent();
            repeat(count, &work).await;
            passes.push((spent() - before) * 1e6 / count as f64);
        }
        passes.sort_by(f64::total_cmp);
        println!("| {name} | {:.0} µs |", passes[PASSES / 2]);
    }

    async fn appends(&self, name: &str, ids: &[ThreadId]) {
        let append = async |n| {
            self.append(ids[n % ids.len()], Self::turn(n / ids.len(), self.text(n))).await
        };
        self.cpu(name, 32_000, append).await;
    }

    async fn histories(&self, name: &str, ids: &[ThreadId], budget: Option<u64>) {
        let read = async |n: usize| {
            let mut request = BuildHistory::new(ids[n % ids.len()]);
            request.max_tokens = budget;
            let history = self.keep.build_conversation_history(&self.caller, request).await;
            assert!(history.unwrap().messages.unwrap().len() >= 15);
        };
        self.cpu(name, 8_000, read).await;
    }

    async fn listings(&self, name: &str) {
        let list = async |_| {
            let page = self.keep.list_threads(&self.caller, ListThreads::default()).await;
            assert_eq!(page.unwrap().items.len(), 20);
        };
        self.cpu(name, 320, list).await;
    }

    async fn bare_commands(&self) {
        let client = redis::Client::open(self.redis.url()).unwrap();
        let connection = client.get_multiplexed_async_connection().await.unwrap();
        let send = async |words: &[&str]| {
            redis::cmd(words[0])
                .arg(&words[1..])
                .exec_async(&mut connection.clone())
                .await
                .unwrap();
        };
        self.cpu("Bare `RPUSH`", 32_000, async |n| send(&["RPUSH", "bare", self.text(n)]).await)
            .await;
        self.cpu("Bare `LRANGE` of 20", 8_000, async |_| {
            send(&["LRANGE", "bare", "0", "19"]).await
        })
        .await;
        send(&["DEL", "bare"]).await;
    }
}

async fn memory(name: &str, text: impl Fn(&Bench, usize) -> String) {
    const THREADS: usize = 2_000;
    let bench = Bench::new().await;
    let fill = async |thread: usize| {
        let id = bench.thread(50, 0).await;
        for n in 0..20 {
            bench.append(id, Bench::turn(n, &text(&bench, thread * 20 + n))).await;
        }
    };
    // Scripts and buffers are there however many threads are.
    repeat(CONCURRENCY, &fill).await;
    let before = bench.info("memory", "used_memory");
    repeat(THREADS, &fill).await;
    let bytes = (bench.info("memory", "used_memory") - before) / THREADS as f64;
    println!("| {name} | {bytes:.0} | {:.2} |", bytes / (20 * TURN_BYTES) as f64);
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    println!("| Thread of 20 turns | Bytes in Redis | Times its text |\n|---|---|---|");
    memory("English prose", |bench, n| bench.text(n).to_owned()).await;
    memory("Random letters and digits", |_, _| {
        (0..TURN_BYTES).map(|_| fastrand::alphanumeric()).collect()
    })
    .await;

    println!("\n| Call | Redis CPU |\n|---|---|");
    let bench = Bench::new().await;
    bench.bare_commands().await;
    let ids = repeat(1_000, async |_| bench.thread(20, 20).await).await;
    bench.appends("Append, 1,000 threads stored", &ids).await;
    bench.histories("History of 20 turns", &ids, None).await;
    bench.listings("Listing of 20, 1,000 threads stored").await;
    repeat(99_000, async |_| bench.thread(20, 1).await).await;
    bench.appends("Append, 100,000 threads stored", &ids).await;
    bench.listings("Listing of 20, 100,000 threads stored").await;

    for (turns, label) in [(100, "100"), (10_000, "10,000")] {
        let bench = Bench::new().await;
        let ids = repeat(CONCURRENCY, async |_| bench.thread(turns, turns as usize).await).await;
        bench.appends(&format!("Append to {label} turns, 1,000 writes remembered"), &ids).await;
        bench
            .histories(&format!("History of 4,000 tokens from {label} turns"), &ids, Some(4_000))
            .await;
    }
}
