//! How soon a chunk, a cancel or an event arrives, what idle followers cost, and what an item's id costs to find.
//!
//! `cargo bench --bench live` starts its own servers and prints the figures of `docs/performance.md`.
//! It needs Linux, and a limit of more than 5,100 open files.

#[expect(dead_code, reason = "the other benchmarks use the rest")]
mod server;

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::{Value, json};
use server::{RedisServer, Server};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::TcpStream;

const ANSWERS: u32 = 100;
const PACE: Duration = Duration::from_millis(50);
const CHUNKS: u32 = 400;
const IDLE_FOLLOWERS: usize = 5_000;
/// Each follower reads twice in this time, although nothing wakes it.
const IDLE_TIME: Duration = Duration::from_secs(60);

async fn create(server: &Server, path: &str, id: &str) -> String {
    format!("{path}/{}", server.post(path, json!({})).await[id].as_str().unwrap())
}

async fn follow(server: &Server, path: &str) -> Lines<BufReader<TcpStream>> {
    let host = server.base.trim_start_matches("http://");
    let mut stream = TcpStream::connect(host).await.unwrap();
    let request = format!("GET {path} HTTP/1.1\r\nHost: {host}\r\n\r\n");
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut lines = BufReader::with_capacity(1_024, stream).lines();
    assert_eq!(lines.next_line().await.unwrap().unwrap(), "HTTP/1.1 200 OK");
    lines
}

fn percentile(times: &mut [f64], share: f64) -> f64 {
    times.sort_by(f64::total_cmp);
    times[((times.len() - 1) as f64 * share) as usize]
}

async fn chunks() {
    let redis = RedisServer::start(&[]);
    let (writer, reader) = (Server::start(&redis, &[]), Server::start(&redis, &[]));
    let start = Instant::now() + Duration::from_secs(2);
    let answer = async |number: u32| {
        let thread = create(&writer, "/v1/threads", "thread_id").await;
        let mut lines = follow(&reader, &format!("{thread}/events")).await;
        let path = create(&writer, &format!("{thread}/runs"), "run_id").await + "/chunks";
        let writing = async {
            for offset in 0..CHUNKS {
                tokio::time::sleep_until((start + PACE * offset + PACE * number / ANSWERS).into())
                    .await;
                let chunk = json!({"text": "a few words ", "sent": start.elapsed().as_secs_f64()});
                writer.post(&path, json!({"offset": offset, "chunks": [chunk]})).await;
            }
        };
        let reading = async {
            let mut times = Vec::new();
            while times.len() < CHUNKS as usize {
                let line = lines.next_line().await.unwrap().unwrap();
                let event: Value = line
                    .strip_prefix("data: ")
                    .map_or(Value::Null, |data| serde_json::from_str(data).unwrap());
                times.extend(
                    event["chunk"]["sent"]
                        .as_f64()
                        .map(|sent| (start.elapsed().as_secs_f64() - sent) * 1e3),
                );
            }
            times
        };
        tokio::join!(writing, reading).1
    };
    let mut times = join_all((0..ANSWERS).map(answer)).await.concat();
    let [p50, p99, most] = [0.5, 0.99, 1.0].map(|share| percentile(&mut times, share));
    println!(
        "{} chunks, from before the POST to the follower: p50 {p50:.2} ms, p99 {p99:.2} ms, most {most:.1} ms",
        times.len()
    );
}

async fn tasks() {
    let redis = RedisServer::start(&[]);
    let (client, worker) = (Server::start(&redis, &[]), Server::start(&redis, &[]));
    let (mut cancels, mut lapses) = (Vec::new(), Vec::new());
    for _ in 0..1_000 {
        let task = create(&worker, "/v1/tasks", "task_id").await;
        let cancelling = async {
            tokio::time::sleep(Duration::from_millis(5)).await;
            let began = Instant::now();
            client.post(&format!("{task}/cancel"), json!({})).await;
            began
        };
        let hearing = async {
            let heard = worker.get(&format!("{task}?wait=30&after_revision=1")).await;
            assert_eq!(heard["cancel_requested"], true);
            Instant::now()
        };
        let (began, heard) = tokio::join!(cancelling, hearing);
        cancels.push((heard - began).as_secs_f64() * 1e3);
    }
    for _ in 0..20 {
        let began = Instant::now();
        let made = worker.post("/v1/tasks", json!({"lease": "1s"})).await;
        let path = format!("/v1/tasks/{}?wait=30", made["task_id"].as_str().unwrap());
        assert_eq!(client.get(&path).await["status"], "failed");
        lapses.push((began.elapsed().as_secs_f64() - 1.0) * 1e3);
    }
    let [p50, p99, most] = [0.5, 0.99, 1.0].map(|share| percentile(&mut cancels, share));
    println!(
        "A cancel, from before the POST to the worker: p50 {p50:.2} ms, p99 {p99:.2} ms, most {most:.1} ms"
    );
    println!("A lapse is seen at most {:.0} ms after the lease", percentile(&mut lapses, 1.0));
}

async fn notifications(count: usize) {
    let redis = RedisServer::start(&[]);
    let (sender, hearer) = (Server::start(&redis, &[]), Server::start(&redis, &[]));
    let (mut listeners, mut times) = (Vec::new(), Vec::new());
    for _ in 0..count {
        listeners.push(follow(&hearer, "/v1/notifications?topic=t").await);
    }
    for event in 0..200 {
        let began = Instant::now();
        sender.post("/v1/notifications", json!({"topic": "t", "event": event})).await;
        for lines in &mut listeners {
            while lines.next_line().await.unwrap().unwrap() != format!("data: {event}") {}
        }
        times.push(began.elapsed().as_secs_f64() * 1e3);
    }
    let [p50, p99] = [0.5, 0.99].map(|share| percentile(&mut times, share));
    println!("An event, until all of {count} listeners have it: p50 {p50:.2} ms, p99 {p99:.2} ms");
}

async fn idle() {
    let redis = RedisServer::start(&[]);
    let server = Server::start(&redis, &[]);
    let busy = || -> f64 {
        let info = redis.run::<String>(&["INFO", "cpu"]);
        let seconds = |name| {
            info.lines().find_map(|line| line.strip_prefix(name)).unwrap().parse::<f64>().unwrap()
        };
        seconds("used_cpu_sys:") + seconds("used_cpu_user:")
    };
    let mut threads = Vec::new();
    for _ in 0..IDLE_FOLLOWERS {
        threads.push(create(&server, "/v1/threads", "thread_id").await);
    }
    let (before, mut followers) = (server.peak_mebibytes(), Vec::new());
    for thread in &threads {
        followers.push(follow(&server, &format!("{thread}/events")).await);
    }
    let began = busy();
    tokio::time::sleep(IDLE_TIME).await;
    let (share, peak) =
        ((busy() - began) / IDLE_TIME.as_secs_f64() * 100.0, server.peak_mebibytes());
    println!(
        "{} idle followers of as many threads: the replica's peak went from {before:.0} to {peak:.0} MiB, and Redis used {share:.2}% of a core",
        followers.len()
    );
}

async fn items(flags: &[&str]) {
    let redis = RedisServer::start(&[]);
    let server = Server::start(&redis, flags);
    println!("With {}:", flags[0]);
    let item = |n: usize| json!({"type": "function_call", "id": format!("fc_{n}"), "call_id": format!("c{n}"), "name": "f", "arguments": "{}"});
    for count in [1_000, 100_000] {
        let thread = create(&server, "/v1/threads", "thread_id").await;
        let (items, turns) =
            (thread.replace("threads", "conversations") + "/items", thread + "/turns");
        for batch in Vec::from_iter((0..count).map(item)).chunks(1_000) {
            server.post(&turns, json!({"turns": batch})).await;
        }
        // Time for an archive to take them.
        tokio::time::sleep(Duration::from_secs(15)).await;
        let (mut adds, mut finds) = (Vec::new(), Vec::new());
        for round in 0..200 {
            let began = Instant::now();
            server.post(&items, json!({"items": [item(count + round)]})).await;
            let added = Instant::now();
            server.get(&format!("{items}/fc_{}", round * count / 200)).await;
            adds.push((added - began).as_secs_f64() * 1e3);
            finds.push(added.elapsed().as_secs_f64() * 1e3);
        }
        let first = adds[0];
        let (add, find) = (percentile(&mut adds, 0.5), percentile(&mut finds, 0.5));
        println!(
            "{count} items: an add {add:.2} ms and a find {find:.2} ms at p50; the first add, which makes the index, {first:.0} ms"
        );
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    chunks().await;
    tasks().await;
    notifications(1).await;
    notifications(1_000).await;
    items(&["--max-turns", "200000"]).await;
    let objects = tempfile::tempdir().unwrap();
    items(&["--objects-url", &format!("file://{}", objects.path().display())]).await;
    idle().await;
}
