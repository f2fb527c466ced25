//! One empty store, and the ways to reach it.

use tempfile::TempDir;
use threadkeep::{Config, Threadkeep};

use super::{RedisServer, Replica};

pub enum Backend {
    Redis,
    Embedded,
}

pub enum Rig {
    Redis(RedisServer),
    Embedded(TempDir),
}

impl Rig {
    pub fn new(backend: Backend) -> Self {
        match backend {
            Backend::Redis => Self::Redis(RedisServer::start(&[])),
            Backend::Embedded => Self::Embedded(tempfile::tempdir().unwrap()),
        }
    }

    pub fn arguments(&self) -> [String; 2] {
        match self {
            Self::Redis(redis) => ["--redis-url".into(), redis.url()],
            Self::Embedded(folder) => ["--data-dir".into(), folder.path().display().to_string()],
        }
    }

    pub fn replica(&self) -> Replica {
        self.replica_with(&[])
    }

    pub fn replica_with(&self, more: &[&str]) -> Replica {
        let [flag, value] = self.arguments();
        Replica::start(&[&[flag.as_str(), &value], more].concat())
    }

    pub fn config(&self) -> Config {
        match self {
            Self::Redis(redis) => Config::redis(redis.url()),
            Self::Embedded(folder) => Config::embedded(folder.path()),
        }
    }

    pub async fn library(&self) -> Threadkeep {
        Threadkeep::open(self.config()).await.unwrap()
    }

    /// How many keys the store holds, its two markers aside.
    pub fn key_count(&self) -> usize {
        match self {
            Self::Redis(redis) => redis.keys().len(),
            Self::Embedded(folder) => {
                let database =
                    rusqlite::Connection::open(folder.path().join("threadkeep.db")).unwrap();
                let count = |table: &str| -> u32 {
                    let sql = format!("SELECT count(*) FROM {table}");
                    database.query_row(&sql, [], |row| row.get(0)).unwrap()
                };
                let strays = ["fields", "elements", "members"]
                    .map(|table| count(&format!("{table} WHERE key NOT IN (SELECT id FROM keys)")));
                assert_eq!(strays, [0; 3], "rows outlive their key");
                count("keys") as usize - 2
            }
        }
    }
}
