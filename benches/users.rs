//! What one user's search costs among many users, and whether a small cache loses a record.
//!
//! `cargo bench --bench users` starts its own servers and prints tables of `docs/performance.md`. It needs Linux.

#[expect(dead_code, reason = "the other benchmarks use the rest")]
mod server;

use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};

use crate::server::{RedisServer, Server};

const THREADS_EACH: usize = 5;
const SAMPLES: usize = 200;

fn turn(role: &str, start: &str) -> Value {
    let words = String::from_iter((0..30).map(|_| format!(" w{}", fastrand::u32(..2_000))));
    json!({"role": role, "content": start.to_owned() + &words})
}

/// In milliseconds. It has to find the user's first message, and be complete.
async fn search(server: &Server, user: usize, all_users: bool) -> f64 {
    let mut request =
        json!({"project_id": "p", "query": format!("first{user} w1 w2"), "all_users": all_users});
    request["user_id"] = json!(format!("user-{user}"));
    request.as_object_mut().unwrap().retain(|name, _| !all_users || name != "user_id");
    let (start, reply) = (Instant::now(), server.post("/v1/search", request).await);
    let is_first =
        |hit: &Value| hit["preview"].as_str().unwrap().starts_with(&format!("first{user} "));
    assert!(
        reply["pending"] == 0 && reply["items"].as_array().unwrap().iter().any(is_first),
        "{reply}"
    );
    start.elapsed().as_secs_f64() * 1e3
}

async fn median(server: &Server) -> f64 {
    let mut times =
        stream::iter(0..SAMPLES).then(|user| search(server, user, false)).collect::<Vec<_>>().await;
    times.sort_by(f64::total_cmp);
    times[SAMPLES / 2]
}

async fn measure(users: usize) {
    let redis = RedisServer::start(&[]);
    let writer = Server::start(&redis, &[]);
    let create = |at: usize| {
        let (user, start) =
            (at % users, if at < users { format!("first{at}") } else { "later".into() });
        let turns = [turn("user", &start), turn("assistant", "answer")];
        writer.post(
            "/v1/threads",
            json!({"project_id": "p", "user_id": format!("user-{user}"), "turns": turns}),
        )
    };
    stream::iter(0..users * THREADS_EACH).map(create).buffer_unordered(16).count().await;

    let server = Server::start(&redis, &[]);
    let (very_first, first, later) =
        (search(&server, users - 1, false).await, median(&server).await, median(&server).await);
    let writing = async {
        for at in users.. {
            create(at * 7).await;
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    };
    let beside = tokio::select! {
        median = median(&server) => median,
        () = writing => unreachable!(),
    };
    stream::iter(0..users)
        .map(|user| search(&server, user, false))
        .buffer_unordered(4)
        .count()
        .await;
    let peak = server.peak_mebibytes();
    println!(
        "| {users} | {very_first:.1} ms | {first:.1} ms | {later:.1} ms | {beside:.1} ms | {peak:.0} MiB |"
    );
    if users <= 2_000 {
        let small = Server::start(&redis, &["--search-cache", "1MB"]);
        let times: Vec<f64> =
            stream::iter(0..5).then(|user| search(&small, user * 399, true)).collect().await;
        eprintln!(
            "All users' records with a cache of 1 MB: {times:.0?} ms, {:.0} MiB.",
            small.peak_mebibytes()
        );
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    println!(
        "| Users | A replica's first | A user's first | A later one | Beside a writer | Peak, once all have searched |\n|---|---|---|---|---|---|"
    );
    for users in [2_000, 20_000] {
        measure(users).await;
    }
}
