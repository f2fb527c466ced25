//! One empty store, and the ways to reach it.

use tempfile::TempDir;
use threadkeep::{Config, Threadkeep};

use super::{Front, Group, RedisServer, Replica, Topology, binary};

pub enum Backend {
    Redis,
    Embedded,
    Sentinel,
    Cluster,
}

pub enum Rig {
    Redis(RedisServer),
    Embedded(TempDir),
    Group(Group),
}

impl Rig {
    pub fn new(backend: Backend) -> Self {
        match backend {
            Backend::Redis => Self::Redis(RedisServer::start(&[])),
            Backend::Embedded => Self::Embedded(tempfile::tempdir().unwrap()),
            Backend::Sentinel => Self::Group(Group::start(Topology::Sentinel, Front::Plain, &[])),
            Backend::Cluster => Self::Group(Group::start(Topology::Cluster, Front::Plain, &[])),
        }
    }

    pub fn arguments(&self) -> Vec<String> {
        match self {
            Self::Redis(redis) => vec!["--redis-url".into(), redis.url()],
            Self::Embedded(folder) => {
                vec!["--data-dir".into(), folder.path().display().to_string()]
            }
            Self::Group(group) => group.arguments(),
        }
    }

    pub fn replica(&self) -> Replica {
        self.replica_with(&[])
    }

    pub fn replica_with(&self, more: &[&str]) -> Replica {
        Replica::spawn(binary().arg("serve").args(self.arguments()).args(more))
    }

    pub fn config(&self) -> Config {
        match self {
            Self::Redis(redis) => Config::redis(redis.url()),
            Self::Embedded(folder) => Config::embedded(folder.path()),
            Self::Group(group) => Config::redis(group.url()),
        }
    }

    pub async fn library(&self) -> Threadkeep {
        Threadkeep::open(self.config()).await.unwrap()
    }

    /// Whether a thread has keys of its own. A cold one has only entries in the index.
    pub fn is_hot(&self, id: &str) -> bool {
        let keys = match self {
            Self::Redis(redis) => redis.keys(),
            Self::Group(group) => group.keys(),
            Self::Embedded(folder) => {
                let database =
                    rusqlite::Connection::open(folder.path().join("threadkeep.db")).unwrap();
                let mut names = database.prepare("SELECT CAST(name AS TEXT) FROM keys").unwrap();
                names.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
            }
        };
        keys.iter().any(|key| key.ends_with(id) || key.ends_with(&format!("{id}:turns")))
    }

    /// Loses all that the store holds.
    pub fn wipe(&self) {
        match self {
            Self::Redis(redis) => redis.say("FLUSHALL"),
            // A Redis replica refuses, and follows its primary.
            Self::Group(group) => {
                group.servers.iter().for_each(|redis| drop(redis.try_run::<()>(&["FLUSHALL"])))
            }
            Self::Embedded(folder) => {
                for end in ["", "-wal", "-shm"] {
                    let _ = std::fs::remove_file(folder.path().join(format!("threadkeep.db{end}")));
                }
            }
        }
    }

    /// How many keys the store holds, aside from its markers and the jobs that its first start queues.
    pub fn key_count(&self) -> usize {
        let counted =
            |keys: Vec<String>| keys.iter().filter(|key| !key.ends_with(":reviews")).count();
        match self {
            Self::Redis(redis) => counted(redis.keys()),
            Self::Group(group) => counted(group.keys()),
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
                count("keys WHERE CAST(name AS TEXT) NOT LIKE '%:reviews'") as usize - 2
            }
        }
    }
}
