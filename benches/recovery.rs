//! How long a server takes to restore an emptied Redis from S3, in how much memory, and how soon a
//! thread that is asked for answers meanwhile.
//!
//! `cargo bench --bench recovery` starts its own servers and prints a table of `docs/performance.md`.
//! It needs SeaweedFS's `weed` on the path. Numbers after `--` are other counts of records.

#[path = "../tests/it/support/clock.rs"]
mod clock;
#[path = "../tests/it/support/seaweed.rs"]
#[expect(dead_code, reason = "the integration tests use the rest")]
mod seaweed;
#[expect(dead_code, reason = "other benchmarks use the rest")]
mod server;

use std::time::{Duration, Instant};

use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use threadkeep::{Caller, Config, Threadkeep};

use self::clock::ManualClock;
use self::seaweed::Seaweed;
use self::server::{RedisServer, Server};

const PROSE: &str = include_str!("../LICENSE-APACHE");
const OBJECTS: &str = "s3://bucket";

fn request<T: DeserializeOwned>(fields: Value) -> T {
    serde_json::from_str(&fields.to_string()).unwrap()
}

/// Five in ten are threads, four are memories and one is a session. Returns a thread's id.
async fn make(keep: &Threadkeep, n: usize) -> Option<String> {
    let (caller, text) = (&Caller::local(), &PROSE[n * 997 % (PROSE.len() - 500)..][..500]);
    let mut fields = json!({"user_id": format!("user-{}", n / 10 % 500), "project_id": format!("p{}", n / 10 % 50)});
    match n % 10 {
        0..5 => {
            fields["turns"] =
                json!([{"role": "user", "content": text}, {"role": "assistant", "content": text}]);
            let made = keep.create_thread(caller, request(fields)).await.unwrap();
            return Some(made.thread.thread_id.to_string());
        }
        5..9 => {
            fields["content"] = json!(format!("{n} {text}"));
            keep.store_memory(caller, request(fields)).await.unwrap();
        }
        _ => {
            fields["prompt_summary"] = json!(text);
            keep.start_session(caller, request(fields)).await.unwrap();
        }
    }
    None
}

/// Returns the threads' ids, once all records are in object storage.
async fn fill(redis: &RedisServer, s3: &Seaweed, records: usize) -> Vec<String> {
    let clock = ManualClock::new();
    let config = Config::redis(redis.url()).objects_url(OBJECTS).clock(clock.clone());
    let config = s3
        .variables()
        .into_iter()
        .fold(config, |all, (name, value)| all.objects_option(name, value));
    let keep = Threadkeep::open(config).await.unwrap();
    let made = futures_util::stream::iter(0..records).map(|n| make(&keep, n)).buffer_unordered(32);
    let threads = made.filter_map(std::future::ready).collect().await;
    clock.advance(11);
    while keep.run_due_jobs().await.is_err() {
        clock.advance(11);
    }
    threads
}

async fn measure(records: usize) {
    let (redis, s3) = (RedisServer::start(&[]), Seaweed::start());
    let mut threads = fill(&redis, &s3, records).await;
    fastrand::Rng::with_seed(1).shuffle(&mut threads);
    let server = Server::start_in(&s3.variables(), &redis, &["--objects-url", OBJECTS]);
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let get = async |path: &str| http.get(format!("{}{path}", server.base)).send().await.unwrap();
    let history = async |id: String| {
        let began = Instant::now();
        let reply: Value = get(&format!("/v1/threads/{id}/history")).await.json().await.unwrap();
        assert_eq!(reply["messages"].as_array().map(Vec::len), Some(2), "{reply}");
        began.elapsed().as_secs_f64() * 1e3
    };
    history(threads.pop().unwrap()).await;
    let before = server.peak_mebibytes();

    redis.say("FLUSHALL");
    let (began, mut times) = (Instant::now(), Vec::new());
    // The first of these is the call that notices the loss.
    while times.is_empty() || get("/v1/threads?limit=1").await.status() != 200 {
        times.push(history(threads.pop().unwrap()).await);
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let (seconds, peak, first) = (began.elapsed().as_secs_f64(), server.peak_mebibytes(), times[0]);
    times.sort_by(f64::total_cmp);
    let rows = |key: &String| {
        ["0", "I", "i"].map(|row| {
            redis.run::<usize>(&[
                "ZLEXCOUNT",
                key,
                &format!("[{row}"),
                &format!("({}", char::from(row.as_bytes()[0] + 1)),
            ])
        })
    };
    let indexes: Vec<String> = redis.run(&["KEYS", "*:index"]);
    assert_eq!(indexes.iter().flat_map(rows).sum::<usize>(), records);
    println!(
        "| {records} | {seconds:.1} s | {:.2} ms | {before:.0} MiB | {peak:.0} MiB | {first:.0} ms | {:.0} ms | {:.0} ms |",
        seconds * 1e3 / records as f64,
        times[times.len() / 2],
        times[times.len() - 1],
    );
}

#[tokio::main]
async fn main() {
    let chosen: Vec<usize> = std::env::args().filter_map(|word| word.parse().ok()).collect();
    println!(
        "| Records | All are back | Each | Memory before | Peak | First thread | Median | Slowest |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    for records in if chosen.is_empty() { vec![10_000, 100_000] } else { chosen } {
        measure(records).await;
    }
}
