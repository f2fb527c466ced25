//! The real binary on a Redis of its own, and a client for its public routes.

#[path = "../../tests/it/support/redis.rs"]
#[expect(dead_code, reason = "the integration tests use the rest")]
mod redis;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

pub use self::redis::RedisServer;

pub struct Server {
    pub process: Child,
    pub base: String,
    http: reqwest::Client,
}

impl Server {
    pub fn start(redis: &RedisServer, more: &[&str]) -> Self {
        Self::start_in(&[], redis, more)
    }

    pub fn start_in(environment: &[(&str, &str)], redis: &RedisServer, more: &[&str]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_threadkeep"));
        command.envs(environment.iter().copied()).args([
            "serve",
            "--log",
            "error",
            "--listen",
            "127.0.0.1:0",
            "--redis-url",
            &redis.url(),
        ]);
        let (mut process, mut line) =
            (command.args(more).stdout(Stdio::piped()).spawn().unwrap(), String::new());
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let base = line.split([' ', '"', '\n']).find(|word| word.starts_with("http://"));
        let base = base.expect("the server starts").into();
        Self { process, base, http: reqwest::Client::builder().no_proxy().build().unwrap() }
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        let request = self.http.post(format!("{}{path}", self.base)).json(&body);
        let response =
            request.header("Accept", "application/json, text/event-stream").send().await.unwrap();
        let (status, reply) = (response.status(), response.json().await.unwrap());
        assert!(status.is_success(), "{reply}");
        reply
    }

    pub async fn get(&self, path: &str) -> Value {
        let response = self.http.get(format!("{}{path}", self.base)).send().await.unwrap();
        response.error_for_status().unwrap().json().await.unwrap()
    }

    pub async fn tool(&self, name: &str, arguments: Value) -> Value {
        let params = json!({"name": name, "arguments": arguments});
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let mut result = self.post("/mcp", call).await["result"].take();
        assert_eq!(result["isError"], false, "{result}");
        result["structuredContent"].take()
    }

    pub fn peak_mebibytes(&self) -> f64 {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("VmHWM")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1_024.0
    }

    /// Waits until all of a project is indexed and embedded.
    pub async fn settle(&self, project: &str) {
        let deadline = Instant::now() + Duration::from_secs(3_600);
        while self.post("/v1/search", json!({"project_id": project, "query": "ready"})).await["pending"]
            != 0
        {
            assert!(Instant::now() < deadline, "{project} is still pending");
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
