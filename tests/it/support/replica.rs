//! The real binary, serving on a free port.

use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::Client;

/// The binary, with none of the settings of whoever runs the tests.
pub fn binary() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_threadkeep"));
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).stdin(Stdio::null());
    command
}

/// How a command ended.
#[derive(Debug)]
pub struct Outcome {
    pub succeeded: bool,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// It must end by itself.
    pub fn of(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
        let command = command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        let mut running = Replica {
            child: command.spawn().unwrap(),
            client: Client::new(""),
            banner: String::new(),
        };
        let deadline = Instant::now() + Duration::from_secs(60);
        while running.exit_status().is_none() {
            assert!(Instant::now() < deadline, "the command does not exit");
            std::thread::sleep(Duration::from_millis(5));
        }
        let [stdout, stderr] = [stdout, stderr].map(|file| std::fs::read_to_string(file).unwrap());
        Self { succeeded: running.exit_status().unwrap().success(), stdout, stderr }
    }

    /// As `of`, with this on its standard input.
    pub fn given(command: &mut Command, input: impl AsRef<[u8]>) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, input).unwrap();
        Self::of(command.stdin(file.reopen().unwrap()))
    }

    /// Its standard output.
    #[track_caller]
    pub fn success(self) -> String {
        assert!(self.succeeded, "{self:?}");
        self.stdout
    }

    /// Its standard error, which must be all that it said.
    #[track_caller]
    pub fn refusal(self) -> String {
        assert!(!self.succeeded && self.stdout.is_empty(), "{self:?}");
        self.stderr
    }
}

pub struct Replica {
    child: Child,
    client: Client,
    /// What it printed at its start.
    pub banner: String,
}

impl Replica {
    pub fn start(arguments: &[&str]) -> Self {
        Self::spawn(binary().arg("serve").args(arguments))
    }

    pub fn spawn(command: &mut Command) -> Self {
        if command.get_envs().all(|(name, _)| name != "THREADKEEP_LOG") {
            command.env("THREADKEEP_LOG", "error");
        }
        command.env("THREADKEEP_LISTEN", "127.0.0.1:0");
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let banner = lines.next().expect("the server starts");
        let base = banner.split_once("listening on ").unwrap().1.split('"').next().unwrap();
        Self { client: Client::new(base), child, banner }
    }

    /// As `kill -9`.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }

    pub fn terminate(&self) {
        super::redis::signal(&self.child, "TERM");
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }
}

impl Deref for Replica {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.kill();
    }
}
