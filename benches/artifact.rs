//! How much the server's memory grows while a 1 GiB artifact goes up and comes down.
//!
//! `cargo bench --bench artifact` starts its own servers and prints a table of
//! `docs/performance.md`. It needs Linux, curl, and SeaweedFS's `weed` on the path.

#[path = "../tests/it/support/redis.rs"]
#[expect(dead_code, reason = "the integration tests use the rest")]
mod redis_server;
#[path = "../tests/it/support/seaweed.rs"]
#[expect(dead_code, reason = "the integration tests use the rest")]
mod seaweed;

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use serde_json::Value;
use sha2::{Digest, Sha256};

const MIB: usize = 1 << 20;
const SIZE_MIB: usize = 1_024;

struct Server(Child);

impl Server {
    /// A figure of the process's memory, in MiB.
    fn memory(&self, name: &str) -> f64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with(name)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1_024.0
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn curl(arguments: &[&str]) -> Child {
    let mut command = Command::new("curl");
    command.args(["-sSf", "--noproxy", "*"]).args(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

fn reply(curl: Child) -> Value {
    serde_json::from_slice(&curl.wait_with_output().unwrap().stdout).unwrap()
}

fn measure(name: &str, objects: &str, variables: &[(&str, &str)]) {
    let redis = redis_server::RedisServer::start(&[]);
    let mut command = Command::new(env!("CARGO_BIN_EXE_threadkeep"));
    command.args([
        "serve",
        "--log",
        "warn",
        "--listen",
        "127.0.0.1:0",
        "--redis-url",
        &redis.url(),
        "--objects-url",
        objects,
    ]);
    let mut server = Server(
        command.env_clear().envs(variables.iter().copied()).stdout(Stdio::piped()).spawn().unwrap(),
    );
    let mut line = String::new();
    BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    let base = line.split([' ', '"', '\n']).find(|word| word.starts_with("http://"));
    let sessions = format!("{}/v1/sessions", base.unwrap());
    let session = reply(curl(&["-X", "POST", &sessions]));
    let url = format!("{sessions}/{}/artifacts/large", session["session_id"].as_str().unwrap());
    let before = server.memory("VmRSS");

    let (start, mut sent, mut chunk) = (Instant::now(), Sha256::new(), vec![0; MIB]);
    let (mut upload, mut random) = (curl(&["-T", "-", &url]), fastrand::Rng::with_seed(1));
    for _ in 0..SIZE_MIB {
        random.fill(&mut chunk);
        sent.update(&chunk);
        upload.stdin.as_mut().unwrap().write_all(&chunk).unwrap();
    }
    assert_eq!(reply(upload)["size"], SIZE_MIB * MIB);
    let up = start.elapsed().as_secs_f64();

    let (start, mut received, mut download) = (Instant::now(), Sha256::new(), curl(&[&url]));
    for _ in 0..SIZE_MIB {
        download.stdout.as_mut().unwrap().read_exact(&mut chunk).unwrap();
        received.update(&chunk);
    }
    assert!(download.wait().unwrap().success() && received.finalize() == sent.finalize());
    let (down, growth) = (start.elapsed().as_secs_f64(), server.memory("VmHWM") - before);
    println!("| {name} | {before:.0} MiB | {growth:.0} MiB | {up:.1} s | {down:.1} s |");
}

fn main() {
    println!("| Objects | Memory before | Peak growth | Up | Down |\n|---|---|---|---|---|");
    let folder = tempfile::tempdir().unwrap();
    measure("A folder", &format!("file://{}", folder.path().display()), &[]);
    drop(folder);
    measure("S3 (SeaweedFS)", "s3://bucket", &seaweed::Seaweed::start().variables());
}
