//! The real binary, serving on a free port.

use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::process::{Child, Command, ExitStatus, Stdio};

use super::Client;

/// The binary, with none of the settings of whoever runs the tests.
pub fn binary() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_threadkeep"));
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).stdin(Stdio::null());
    command
}

pub struct Replica {
    child: Child,
    client: Client,
}

impl Replica {
    pub fn start(arguments: &[&str]) -> Self {
        Self::spawn(binary().arg("serve").args(arguments))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let command =
            command.env("THREADKEEP_LISTEN", "127.0.0.1:0").env("THREADKEEP_LOG", "error");
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let base = line.split_once("listening on ").expect("the server starts").1;
        Self { client: Client::new(base.trim()), child }
    }

    /// As `kill -9`.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }

    pub fn terminate(&self) {
        let kill = format!("kill -TERM {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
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
