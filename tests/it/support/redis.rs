//! A Redis of the test's own. `THREADKEEP_TEST_SERVER` names another program than `redis-server`.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use redis::FromRedisValue;
use tempfile::TempDir;

pub struct RedisServer {
    child: Child,
    pub port: u16,
    folder: TempDir,
    options: Vec<String>,
}

/// A port below those that the system hands out, so that it stays free while its server is down.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| fastrand::u32(..20_000).into());
    let next = || 10_000 + (NEXT.fetch_add(1, Ordering::Relaxed) % 20_000) as u16;
    std::iter::repeat_with(next)
        .find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok())
        .unwrap()
}

pub fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

impl RedisServer {
    pub fn start(options: &[&str]) -> Self {
        Self::start_in(tempfile::tempdir().unwrap(), options)
    }

    /// It loads a `dump.rdb` that is in the folder.
    pub fn start_in(folder: TempDir, options: &[&str]) -> Self {
        let options: Vec<String> = options.iter().map(|option| option.to_string()).collect();
        let port = free_port();
        // A Sentinel keeps its state there.
        std::fs::write(folder.path().join("redis.conf"), "").unwrap();
        Self { child: spawn(port, &folder, &options), port, folder, options }
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    #[allow(dead_code, reason = "a benchmark uses it")]
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// As `kill -9`.
    pub fn stop(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }

    pub fn start_again(&mut self) {
        self.child = spawn(self.port, &self.folder, &self.options);
    }

    /// Kills it, and starts it with what it last saved.
    pub fn crash(&mut self) {
        self.stop();
        self.start_again();
    }

    /// Kills it, and starts it with no data.
    pub fn lose_disk(&mut self) {
        self.stop();
        let _ = std::fs::remove_file(self.folder.path().join("dump.rdb"));
        self.start_again();
    }

    /// While it is frozen, it takes connections and answers nothing.
    pub fn freeze(&self, frozen: bool) {
        signal(&self.child, if frozen { "STOP" } else { "CONT" });
    }

    pub fn connect(&self) -> redis::Connection {
        redis::Client::open(self.url()).unwrap().get_connection().unwrap()
    }

    pub fn try_run<T: FromRedisValue>(&self, words: &[&str]) -> redis::RedisResult<T> {
        let mut connection = redis::Client::open(self.url())?.get_connection()?;
        redis::cmd(words[0]).arg(&words[1..]).query(&mut connection)
    }

    /// Each Sentinel closes a server's connections when it changes that server's role.
    #[track_caller]
    pub fn run<T: FromRedisValue>(&self, words: &[&str]) -> T {
        let mut outcome = self.try_run(words);
        for _ in 0..3 {
            if outcome.as_ref().is_err_and(redis::RedisError::is_io_error) {
                outcome = self.try_run(words);
            }
        }
        outcome.unwrap()
    }

    /// Runs a command whose words have no spaces.
    #[track_caller]
    pub fn say(&self, line: &str) {
        self.run(&line.split(' ').collect::<Vec<_>>())
    }

    pub fn is_primary(&self) -> bool {
        self.run::<String>(&["INFO", "replication"]).contains("role:master")
    }

    pub fn replicas_online(&self) -> usize {
        self.run::<String>(&["INFO", "replication"]).matches("state=online").count()
    }

    /// Whether so many replicas are online and confirm a write. One that has just synced may not yet.
    pub fn confirming(&self, replicas: usize) -> bool {
        let mut commands = redis::pipe();
        commands.publish("nobody", "").ignore().cmd("WAIT").arg(replicas).arg(100);
        let confirmed = redis::Client::open(self.url())
            .and_then(|client| commands.query::<(usize,)>(&mut client.get_connection()?));
        self.replicas_online() == replicas && confirmed.is_ok_and(|count| count == (replicas,))
    }

    /// Every key but the markers, in order.
    pub fn keys(&self) -> Vec<String> {
        let mut keys: Vec<String> = self.run(&["KEYS", "*"]);
        keys.retain(|key| !key.contains("}:format") && !key.ends_with("}:objects"));
        keys.sort();
        keys
    }
}

fn spawn(port: u16, folder: &TempDir, options: &[String]) -> Child {
    let program = std::env::var_os("THREADKEEP_TEST_SERVER").unwrap_or("redis-server".into());
    let mut child = Command::new(program)
        .arg(folder.path().join("redis.conf"))
        .args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", "", "--dir"])
        .arg(folder.path())
        .args(options)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .spawn()
        .expect("redis-server is installed; scripts/test installs it");
    let mut log = BufReader::new(child.stdout.take().unwrap()).lines().map_while(Result::ok);
    let mut said = Vec::new();
    while let Some(line) = log.next() {
        if line.contains("Ready to accept connections") || line.contains("Sentinel ID is") {
            std::thread::spawn(move || log.count());
            return child;
        }
        said.push(line);
    }
    child.wait().unwrap();
    panic!("redis-server did not start: {said:#?}");
}

impl Drop for RedisServer {
    fn drop(&mut self) {
        self.stop();
    }
}
