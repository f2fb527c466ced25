//! What search costs as one project grows.
//!
//! `cargo bench --bench search` starts its own servers and prints a table of `docs/performance.md`.
//! It needs Linux. A stand-in gives the vectors, so that no model's time is counted.

#[path = "../tests/it/support/model.rs"]
#[expect(dead_code, reason = "the integration tests use the rest")]
mod model;
#[expect(dead_code, reason = "the other benchmarks use the rest")]
mod server;

use std::cell::Cell;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use serde_json::json;

use crate::server::{RedisServer, Server};

const VOCABULARY: f64 = 50_000.0;
const QUERIES: usize = 500;

/// Made-up words whose frequencies follow Zipf's law. With no `v`, none is one that the stand-in fails on.
fn words(random: &mut fastrand::Rng, count: usize) -> String {
    let word = |_| {
        let rank = VOCABULARY.powf(random.f64()) as usize;
        let syllable = |n: usize| [b"bdfgklmnprstwz"[n % 14] as char, b"aeiou"[n / 14 % 5] as char];
        [rank, rank / 70, rank / 4_900].into_iter().flat_map(syllable).collect::<String>()
    };
    (0..count).map(word).collect::<Vec<_>>().join(" ")
}

async fn millis(work: impl Future) -> f64 {
    let start = Instant::now();
    work.await;
    start.elapsed().as_secs_f64() * 1e3
}

async fn measure(redis: &RedisServer, count: usize, mode: &str, settings: &[&str]) {
    let (server, mut random) = (Server::start(redis, settings), fastrand::Rng::with_seed(2));
    let mut search = async || {
        let reply = server
            .post("/v1/search", json!({"project_id": "p", "query": words(&mut random, 5)}))
            .await;
        assert!(
            reply["mode"] == mode && reply["pending"] == 0 && reply["hint"].is_null(),
            "{reply}"
        );
    };
    let thread = server.post("/v1/threads", json!({})).await;
    let turns = format!("/v1/threads/{}/turns", thread["thread_id"].as_str().unwrap());
    let append = || server.post(&turns, json!({"role": "user", "content": "Are you there?"}));
    append().await;

    let (before, indexed) = (server.peak_mebibytes(), Cell::new(false));
    let appending = async {
        let mut slowest = 0.0;
        while !indexed.get() {
            slowest = millis(append()).await.max(slowest);
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        slowest
    };
    let (first, slowest) =
        tokio::join!(millis(async { (search().await, indexed.set(true)) }), appending);
    let mut times = Vec::new();
    for _ in 0..QUERIES {
        times.push(millis(search()).await);
    }
    times.sort_by(f64::total_cmp);
    let (median, high, growth) =
        (times[QUERIES / 2], times[QUERIES * 95 / 100], server.peak_mebibytes() - before);
    println!(
        "| {count} | {mode} | {median:.1} ms | {high:.1} ms | {:.2} s | {slowest:.0} ms | {growth:.0} MiB |",
        first / 1e3
    );
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    println!(
        "| Memories | Mode | Median | p95 | First query | Slowest append meanwhile | Memory |"
    );
    println!("|---|---|---|---|---|---|---|");
    for count in [10_000, 100_000] {
        let (redis, model, mut random) =
            (RedisServer::start(&[]), model::Model::start(), fastrand::Rng::with_seed(1));
        let used = || {
            let info: String = redis.run(&["INFO", "memory"]);
            info.lines()
                .find_map(|line| line.strip_prefix("used_memory:")?.parse::<usize>().ok())
                .unwrap()
        };
        let (empty, writer) = (used(), Server::start(&redis, &[]));
        let store = |_| {
            writer.post(
                "/v1/memories",
                json!({"project_id": "p", "content": words(&mut random, 30), "tags": ["t"]}),
            )
        };
        stream::iter(0..count).map(store).buffer_unordered(16).count().await;
        let plain = used() - empty;
        measure(&redis, count, "keyword", &[]).await;

        let hybrid = ["--embeddings", &model.url];
        Server::start(&redis, &hybrid).settle("p").await;
        measure(&redis, count, "hybrid", &hybrid).await;
        eprintln!(
            "A memory takes {} bytes in Redis, and {} with its vector.",
            plain / count,
            (used() - empty) / count
        );
    }
}
