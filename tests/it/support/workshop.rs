//! An empty store with empty object storage.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use threadkeep::{Config, Threadkeep};

use super::{Backend, ManualClock, Outcome, Replica, Rig, Seaweed, binary};

pub struct Workshop {
    pub rig: Rig,
    pub objects: Objects,
}

pub enum Objects {
    /// The embedded store's default.
    Beside(PathBuf),
    Folder(TempDir),
    S3(Seaweed),
}

/// Makes each scenario, an `async fn(Workshop)`, a test on each kind of object storage.
macro_rules! on_all_objects {
    ($($scenario:ident),+ $(,)?) => {
        $(mod $scenario {
            use crate::support::{Backend, Workshop};

            #[tokio::test]
            async fn embedded() {
                super::$scenario(Workshop::embedded()).await;
            }

            #[tokio::test]
            async fn redis_and_folder() {
                super::$scenario(Workshop::redis_and_folder()).await;
            }

            #[tokio::test]
            #[ignore = "slow to start: scripts/test sentinel"]
            async fn on_sentinel() {
                super::$scenario(Workshop::with_folder(Backend::Sentinel)).await;
            }

            #[tokio::test]
            #[ignore = "slow to start: scripts/test cluster"]
            async fn on_cluster() {
                super::$scenario(Workshop::with_folder(Backend::Cluster)).await;
            }

            #[tokio::test]
            #[ignore = "needs SeaweedFS: scripts/test s3"]
            async fn redis_and_s3() {
                super::$scenario(Workshop::redis_and_s3()).await;
            }
        })+
    };
}
pub(crate) use on_all_objects;

impl Workshop {
    pub fn embedded() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { objects: Objects::Beside(folder.path().join("objects")), rig: Rig::Embedded(folder) }
    }

    pub fn redis_and_folder() -> Self {
        Self::with_folder(Backend::Redis)
    }

    pub fn with_folder(backend: Backend) -> Self {
        Self { rig: Rig::new(backend), objects: Objects::Folder(tempfile::tempdir().unwrap()) }
    }

    pub fn redis_and_s3() -> Self {
        Self { rig: Rig::new(Backend::Redis), objects: Objects::S3(Seaweed::start()) }
    }

    pub fn url(&self) -> Option<String> {
        match &self.objects {
            Objects::Beside(_) => None,
            Objects::Folder(folder) => Some(format!("file://{}", folder.path().display())),
            Objects::S3(_) => Some("s3://bucket/some/prefix".into()),
        }
    }

    fn variables(&self) -> Vec<(&str, &str)> {
        match &self.objects {
            Objects::S3(server) => server.variables().into(),
            _ => Vec::new(),
        }
    }

    /// `threadkeep serve` with the objects, and with no store yet.
    pub fn command(&self) -> std::process::Command {
        self.subcommand("serve")
    }

    /// Runs a command on this store and these objects.
    pub fn run(&self, name: &str, more: &[&str]) -> Outcome {
        Outcome::of(self.subcommand(name).args(self.rig.arguments()).args(more))
    }

    /// Where the objects are, if in a folder.
    pub fn root(&self) -> &Path {
        match &self.objects {
            Objects::Beside(root) => root,
            Objects::Folder(root) => root.path(),
            Objects::S3(_) => panic!("no folder"),
        }
    }

    fn subcommand(&self, name: &str) -> std::process::Command {
        let mut command = binary();
        command
            .arg(name)
            .envs(self.variables())
            .envs(self.url().map(|url| ("THREADKEEP_OBJECTS_URL", url)));
        command
    }

    pub fn replica(&self) -> Replica {
        self.replica_with(&[])
    }

    pub fn replica_with(&self, more: &[&str]) -> Replica {
        Replica::spawn(self.command().args(self.rig.arguments()).args(more))
    }

    /// Runs the jobs that a replica would run within the next 20 seconds.
    pub async fn run_jobs(&self) {
        let clock = ManualClock::new();
        clock.advance(20);
        self.library(clock).await.run_due_jobs().await.unwrap();
    }

    pub fn config(&self) -> Config {
        let mut config = self.rig.config();
        config = self.url().into_iter().fold(config, |config, url| config.objects_url(url));
        self.variables()
            .into_iter()
            .fold(config, |config, (name, value)| config.objects_option(name, value))
    }

    pub async fn library(&self, clock: Arc<ManualClock>) -> Threadkeep {
        Threadkeep::open(self.config().clock(clock)).await.unwrap()
    }

    /// As `everything`, without the ledger and the tombstones, which outlast their records.
    pub fn contents(&self) -> Vec<String> {
        let lasts = |path: &String| {
            ["/ledger", ".deleted.", ".released."].iter().any(|part| path.contains(part))
        };
        self.everything().into_iter().filter(|path| !lasts(path)).collect()
    }

    /// Every object, half-written object and empty folder, from its tenant on. The markers aside.
    pub fn everything(&self) -> Vec<String> {
        let mut found = match &self.objects {
            Objects::Beside(root) => leaves(root, root),
            Objects::Folder(root) => leaves(root.path(), root.path()),
            Objects::S3(server) => server
                .keys()
                .iter()
                .map(|key| key.strip_prefix("some/prefix/").unwrap().to_owned())
                .collect(),
        };
        found.retain(|path| !path.starts_with(".threadkeep/"));
        found.sort();
        found
    }

    /// Removes an object behind the server's back.
    pub fn lose(&self, path: &str) {
        match &self.objects {
            Objects::Beside(root) => std::fs::remove_file(root.join(path)).unwrap(),
            Objects::Folder(root) => std::fs::remove_file(root.path().join(path)).unwrap(),
            Objects::S3(server) => {
                drop(server.send("DELETE", &format!("/some/prefix/{path}"), "").unwrap())
            }
        }
    }
}

fn leaves(root: &Path, path: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
    let below: Vec<_> = entries.flat_map(|entry| leaves(root, &entry.path())).collect();
    if below.is_empty() && path != root {
        vec![path.strip_prefix(root).unwrap().display().to_string()]
    } else {
        below
    }
}
