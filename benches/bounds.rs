//! What heavy and careless callers cost a server with default settings, as `docs/performance.md` has it.
//!
//! Each load has a server of its own, which is killed if it passes the chart's memory limit. It needs Linux.

#[expect(dead_code, reason = "other benchmarks use the rest")]
mod server;

use std::process::Command;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use serde_json::{Value, json};
use server::{RedisServer, Server};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

const BINARY: &str = env!("CARGO_BIN_EXE_threadkeep");
const CAP_MEBIBYTES: f64 = 1_024.0;
const BOUND_MEBIBYTES: f64 = 640.0;

fn head(line: &str, length: usize, more: &str) -> String {
    format!("{line} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n{more}\r\n")
}

/// Sends all of it before it reads, as simple clients do.
async fn send(server: &Server, head: &str, body: &str) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4_096).unwrap();
    let address = server.base.trim_start_matches("http://").parse().unwrap();
    let mut stream = socket.connect(address).await.unwrap();
    for part in [head, body] {
        stream.write_all(part.as_bytes()).await.unwrap();
    }
    stream
}

/// The status, and the connection with the rest of the reply unread.
async fn ask(server: &Server, line: &str, body: &str, more: &str) -> (u16, TcpStream) {
    let (mut stream, mut start) =
        (send(server, &head(line, body.len(), more), body).await, [0; 12]);
    stream.read_exact(&mut start).await.unwrap();
    (str::from_utf8(&start[9..]).unwrap().parse().unwrap(), stream)
}

async fn thread(server: &Server) -> String {
    format!(
        "/v1/threads/{}",
        server.post("/v1/threads", json!({})).await["thread_id"].as_str().unwrap()
    )
}

/// Words that no tokenizer knows, and that hardly pack.
fn turns(count: usize, bytes: usize) -> Value {
    let mut random = fastrand::Rng::with_seed(1);
    let mut letter = || if random.u8(..8) == 0 { ' ' } else { random.alphanumeric() };
    let turn =
        |_| json!({"role": "user", "content": String::from_iter((0..bytes).map(|_| letter()))});
    json!({"turns": Vec::from_iter((0..count).map(turn))})
}

/// Runs `load` beside a caller who makes small appends, and prints a row.
async fn row(
    name: &str,
    server: &Server,
    allowed: &[u16],
    load: impl Future<Output = Vec<(u16, TcpStream)>>,
) {
    let (line, start) = (format!("POST {}/turns", thread(server).await), Instant::now());
    let (mut slowest, mut refused) = (Duration::ZERO, 0);
    let bystander = async {
        loop {
            let asked = Instant::now();
            refused += usize::from(
                ask(server, &line, r#"{"role":"user","content":"Hi"}"#, "").await.0 != 200,
            );
            slowest = slowest.max(asked.elapsed());
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let cap = async {
        while server.peak_mebibytes() < CAP_MEBIBYTES {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    let replies = tokio::select! {
        replies = load => replies,
        () = cap => panic!("{name}: the server has passed its memory limit"),
        _ = bystander => unreachable!(),
    };
    let (seconds, peak) = (start.elapsed().as_secs_f64(), server.peak_mebibytes());
    let count = |status: &u16| replies.iter().filter(|reply| reply.0 == *status).count();
    let counts =
        Vec::from_iter(allowed.iter().map(|status| format!("{} of {status}", count(status))));
    let slowest = slowest.as_millis();
    println!(
        "| {name} | {} | {seconds:.2} s | {peak:.0} MiB | {slowest} ms, {refused} refused |",
        counts.join(", ")
    );
    let statuses = Vec::from_iter(replies.iter().map(|reply| reply.0));
    assert!(
        count(&allowed[0]) > 0 && statuses.iter().all(|status| allowed.contains(status)),
        "{statuses:?}"
    );
    assert!(peak < BOUND_MEBIBYTES);
}

/// So many of one request at once, on a thread with these turns.
async fn burst(
    name: &str,
    stored: Option<Value>,
    count: usize,
    line: &str,
    body: &str,
    allowed: &[u16],
) {
    let redis = RedisServer::start(&[]);
    let other = Server::start(&redis, &[]);
    let path = thread(&other).await;
    if let Some(turns) = stored {
        other.post(&format!("{path}/turns"), turns).await;
    }
    for _ in 0..if line == "GET /v1/threads" { 1_000 } else { 0 } {
        thread(&other).await;
    }
    let (server, line) = (Server::start(&redis, &[]), line.replace("THREAD", &path));
    row(name, &server, allowed, join_all((0..count).map(|_| ask(&server, &line, body, "")))).await;
}

async fn half_sent() {
    let (redis, folder) = (RedisServer::start(&[]), tempfile::tempdir().unwrap());
    let file = folder.path().join("keys.json").display().to_string();
    let [greedy, other] = ["greedy", "other"].map(|tenant| {
        let adding = Command::new(BINARY)
            .args(["keys", "add", "--keys-file", &file, "--tenant", tenant])
            .output();
        format!(
            "Authorization: Bearer {}\r\n",
            String::from_utf8(adding.unwrap().stdout).unwrap().trim()
        )
    });
    let server = Server::start(&redis, &["--keys-file", &file]);
    let mut held = Vec::new();
    for length in [16_000_000; 30].into_iter().chain([100; 1_000]) {
        held.push(send(&server, &head("POST /v1/threads", length, &greedy), "{").await);
    }
    let (large, start) = (turns(3, 3_000_000).to_string(), Instant::now());
    for body in ["{}", &large] {
        assert_eq!(ask(&server, "POST /v1/threads", body, &other).await.0, 200);
    }
    let (seconds, peak) = (start.elapsed().as_secs_f64(), server.peak_mebibytes());
    println!(
        "| Another tenant's small and large call, beside 1,030 half-sent | 2 of 200 | {seconds:.2} s | {peak:.0} MiB | |"
    );
}

fn blank_lines() {
    let folder = tempfile::tempdir().unwrap();
    for start in ["", "{\"threadkeep_export\":2}\n"] {
        let text = std::io::Read::chain(
            start.as_bytes(),
            std::io::Read::take(std::io::repeat(b'\n'), 512 << 20),
        );
        std::fs::write(folder.path().join("blank.jsonl.zst"), zstd::encode_all(text, 1).unwrap())
            .unwrap();
        let (mut import, began) = (Command::new(BINARY), Instant::now());
        let done = import
            .args(["import", "blank.jsonl.zst", "--data-dir", "data"])
            .current_dir(&folder)
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&done.stderr).contains("blank"), "{done:?}");
        let kind = if start.is_empty() { "A file" } else { "An export" };
        println!(
            "| {kind} that unpacks to 512 MiB of blank lines | Refused | {:.2} s | | |",
            began.elapsed().as_secs_f64()
        );
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    println!(
        "| Load | Replies | Takes | Peak memory | Slowest small append meanwhile |\n|---|---|---|---|---|"
    );
    let (append, large, or_retry) =
        ("POST THREAD/turns", turns(4, 4_000_000).to_string(), &[200, 503]);
    for count in [16, 128] {
        burst(&format!("{count} appends of 16 MB"), None, count, append, &large, or_retry).await;
    }
    for (name, count, stored, line) in [
        ("101 slow readers of a 10 MB history", 101, turns(10, 1_000_000), "GET THREAD/history"),
        ("101 of a 10 MB page", 101, turns(10, 1_000_000), "GET THREAD"),
        ("101 of one 4 MB turn", 101, turns(1, 4_000_000), "GET THREAD"),
        ("101 forks of 10 MB", 101, turns(10, 1_000_000), "POST THREAD/fork"),
        ("2,000 of a 1 MB history", 2_000, turns(10, 100_000), "GET THREAD/history"),
        ("2,000 of a 1 MB page", 2_000, turns(10, 100_000), "GET THREAD"),
        ("2,000 connections listing", 2_000, turns(1, 10), "GET /v1/threads"),
    ] {
        burst(name, Some(stored), count, line, "", or_retry).await;
    }
    half_sent().await;

    let items = format!(r#"{{"turns":[{}0]}}"#, "0,".repeat(8_000_000));
    burst("A list of 8 million items", None, 1, append, &items, &[413]).await;
    let tags = format!("GET /v1/memories?project_id=p{}", "&tags=a".repeat(7_000));
    burst("A query with 7,000 `tags`", None, 1, &tags, "", &[200]).await;
    let rule = json!({"role": "user", "content": "=".repeat(500_000)}).to_string();
    burst("Half a megabyte of `=`", None, 1, append, &rule, &[200]).await;
    burst("A body of 100 MB", None, 1, append, &" ".repeat(100_000_000), &[413]).await;
    blank_lines();
}
