//! Threadkeep as it is deployed: API keys, and its usual logs and metrics.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::load::Target;
use crate::redis::RedisServer;

pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// `THREADKEEP_BIN` names another build, to compare with.
fn binary() -> String {
    std::env::var("THREADKEEP_BIN").unwrap_or(env!("CARGO_BIN_EXE_threadkeep").into())
}

pub struct Site {
    binary: String,
    replicas: Vec<Running>,
    pub redis: Vec<RedisServer>,
    pub target: Target,
    /// A user's key, and a project.
    pub headers: String,
    folder: TempDir,
}

impl Site {
    pub fn on_redis(options: &[&str]) -> Self {
        Self::new(vec![RedisServer::start(options)]).with_replicas(1)
    }

    /// With no Redis it is embedded, and with several a cluster.
    pub fn new(redis: Vec<RedisServer>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let adding = "keys add --keys-file keys.json --tenant acme --user someone".split(' ');
        let key = String::from_utf8(
            Command::new(binary()).args(adding).current_dir(&folder).output().unwrap().stdout,
        )
        .unwrap();
        let headers = format!(
            "Authorization: Bearer {}\r\nX-Project-Id: example.com/acme/shop\r\n",
            key.trim()
        );
        let target =
            Target { redis: redis.iter().map(RedisServer::pid).collect(), ..Target::default() };
        Self { binary: binary(), replicas: Vec::new(), redis, target, headers, folder }
    }

    pub fn running(self, binary: String) -> Self {
        Self { binary, ..self }
    }

    pub fn with_replicas(self, count: usize) -> Self {
        self.with_flags(count, &[])
    }

    pub fn with_flags(mut self, count: usize, flags: &[&str]) -> Self {
        let store = match &self.redis[..] {
            [] => ["--data-dir".into(), "data".into()],
            [one] => ["--redis-url".into(), one.url()],
            [first, ..] => ["--redis-url".into(), first.url().replace("redis:", "redis+cluster:")],
        };
        for _ in 0..count {
            let mut command = Command::new(&self.binary);
            command
                .args("serve --listen 127.0.0.1:0 --keys-file keys.json".split(' '))
                .args(&store)
                .args(flags);
            command
                .env_remove("REDIS_URL")
                .current_dir(&self.folder)
                .stdout(Stdio::piped())
                .stderr(Stdio::null());
            let (mut replica, mut line) = (Running(command.spawn().unwrap()), String::new());
            BufReader::new(replica.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
            self.target.addresses.push(
                line.split([' ', '"', '\n'])
                    .find_map(|word| word.strip_prefix("http://"))
                    .expect("the server starts")
                    .into(),
            );
            self.target.servers.push(replica.0.id());
            self.replicas.push(replica);
        }
        self
    }

    /// The first replica's `VmRSS` or `VmHWM`.
    pub fn mebibytes(&self, field: &str) -> f64 {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.target.servers[0])).unwrap();
        let line = status.lines().find(|line| line.starts_with(field)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1_024.0
    }
}

/// The number after `start` in a section of `INFO`.
pub fn info(redis: &RedisServer, section: &str, start: &str) -> f64 {
    let info: String = redis.run(&["INFO", section]);
    let rest = info.lines().find_map(|line| line.strip_prefix(start)).unwrap();
    rest.split(',').next().unwrap().parse().unwrap()
}
