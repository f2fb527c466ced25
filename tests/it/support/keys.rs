//! A file of API keys, kept by the real command.

use tempfile::TempDir;

use super::{Outcome, binary};

pub struct Keys {
    pub path: String,
    _folder: TempDir,
}

impl Keys {
    /// The file is there once it has a key.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: folder.path().join("keys.json").display().to_string(), _folder: folder }
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(binary().arg("keys").args(arguments).args(["--keys-file", &self.path]))
    }

    pub fn add(&self, tenant: &str, more: &[&str]) -> String {
        self.run(&[&["add", "--tenant", tenant], more].concat()).success().trim_end().into()
    }
}
