//! The SQLite file: opening it, transactions, and the life of a key.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::types::FromSql;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row};

use super::disk::Reserve;
use crate::storage::store::Fault;

const FILE: &str = "threadkeep.db";
/// "TKEP", which marks the file as ours.
const APPLICATION_ID: i64 = 0x544b_4550;
const SCHEMA_VERSION: i64 = 1;
/// How long to wait for another process to finish its transaction.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// How long other processes may keep the log from being emptied, before that is left for later.
const LOG_PATIENCE: Duration = Duration::from_millis(200);
const SWEEP_KEYS: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    String = 0,
    Hash = 1,
    List = 2,
    Sorted = 3,
}

/// A key that exists and has not expired.
#[derive(Debug, Clone, Copy)]
pub(super) struct Key {
    pub id: i64,
    kind: i64,
    pub expires: Option<i64>,
}

impl Key {
    fn read(row: &Row<'_>) -> rusqlite::Result<Self> {
        Ok(Self { id: row.get(0)?, kind: row.get(1)?, expires: row.get(2)? })
    }

    fn table(self) -> &'static str {
        match self.kind {
            kind if kind == Kind::List as i64 => "elements",
            kind if kind == Kind::Sorted as i64 => "members",
            _ => "fields",
        }
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            _ if is_full(&error) => Self::Full,
            None => Self::Broken(error.to_string()),
            Some(_) => Self::Unreachable(format!("the embedded store failed: {error}")),
        }
    }
}

fn is_full(error: &rusqlite::Error) -> bool {
    let index_cannot_grow = rusqlite::ffi::SQLITE_IOERR_SHMSIZE;
    error.sqlite_error().is_some_and(|error| {
        error.code == ErrorCode::DiskFull || error.extended_code.get() == index_cannot_grow
    })
}

thread_local! {
    static PATIENCE: Cell<Duration> = const { Cell::new(BUSY_TIMEOUT) };
}

/// SQLite's own handler backs off to 100 ms, and so loses to a busy process every time.
fn wait_while_busy(tries: i32) -> bool {
    std::thread::sleep(Duration::from_micros(fastrand::u64(500..1_500)));
    u128::from(tries.unsigned_abs()) < PATIENCE.get().as_millis()
}

pub(super) struct Database {
    connection: Connection,
    log: PathBuf,
    pub reserve: Arc<Reserve>,
}

impl Database {
    pub fn open(folder: &Path) -> Result<Self, String> {
        let mut builder = std::fs::DirBuilder::new();
        let mut options = std::fs::OpenOptions::new();
        // Conversations are private. SQLite gives its other files the mode of this one.
        #[cfg(unix)]
        {
            std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        builder.recursive(true).create(folder).map_err(|error| error.to_string())?;
        // An absolute path cannot be taken for a `file:` URI.
        let path = std::path::absolute(folder.join(FILE)).map_err(|error| error.to_string())?;
        // Only a new file is opened here: closing any handle drops this process's locks on it.
        drop(options.write(true).create_new(true).open(&path));

        let reserve = Reserve::open(folder).map_err(|error| error.to_string())?;
        let (give_up, mut has_released) = (Instant::now() + BUSY_TIMEOUT, false);
        let connection = loop {
            match Self::prepare(&path) {
                // Switching to WAL does not wait for a process that is doing the same.
                Err(error)
                    if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                        && Instant::now() < give_up =>
                {
                    std::thread::sleep(Duration::from_millis(fastrand::u64(1..20)));
                }
                Err(error) if is_full(&error) && !has_released => {
                    reserve.release();
                    has_released = true;
                }
                outcome => break outcome.map_err(|error| error.to_string())??,
            }
        };
        Ok(Self { connection, log: path.with_extension("db-wal"), reserve: Arc::new(reserve) })
    }

    fn prepare(path: &Path) -> rusqlite::Result<Result<Connection, String>> {
        let mut connection = Connection::open(path)?;
        connection.busy_handler(Some(wait_while_busy))?;
        connection.set_prepared_statement_cache_capacity(64);
        let identity = || {
            let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) \
                       FROM pragma_application_id, pragma_user_version";
            connection.query_row(sql, [], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))
        };
        match identity()? {
            (0, 0, 0_i64) => connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL")?,
            (APPLICATION_ID, SCHEMA_VERSION, _) => {}
            (APPLICATION_ID, ..) => return Ok(Err("a later release wrote it; upgrade".into())),
            _ => return Ok(Err(format!("{FILE} belongs to another program"))),
        }
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA journal_size_limit = 67108864; PRAGMA temp_store = MEMORY;
             PRAGMA secure_delete = ON; BEGIN IMMEDIATE",
        )?;
        if identity()? == (0, 0, 0) {
            connection.execute_batch(include_str!("schema.sql"))?;
            connection.pragma_update(None, "application_id", APPLICATION_ID)?;
            connection.pragma_update(None, "user_version", SCHEMA_VERSION)?;
        }
        connection.execute_batch("COMMIT")?;
        Ok(Ok(connection))
    }

    pub fn begin(&self, writes: bool) -> Result<(), Fault> {
        self.execute(if writes { "BEGIN IMMEDIATE" } else { "BEGIN" }, []).map(drop)
    }

    pub fn commit(&self) -> Result<(), Fault> {
        match self.execute("COMMIT", []) {
            Ok(_) => Ok(()),
            Err(Fault::Full) => Err(Fault::Full),
            // After a failed sync, the log may still hold the whole transaction.
            Err(fault) => Err(Fault::Unconfirmed(fault.to_string())),
        }
    }

    pub fn abandon(&self) {
        if !self.connection.is_autocommit() {
            let _ = self.execute("ROLLBACK", []);
        }
    }

    /// Moves the log into the database, and cuts it to nothing.
    pub fn empty_log(&self) -> Result<(), Fault> {
        if self.log.metadata().is_ok_and(|log| log.len() == 0) {
            return Ok(());
        }
        PATIENCE.set(LOG_PATIENCE);
        let blocked = self.value::<bool>("PRAGMA wal_checkpoint(TRUNCATE)", []);
        PATIENCE.set(BUSY_TIMEOUT);
        match blocked? {
            Some(true) => Err(Fault::Unreachable("another process is using the log".into())),
            _ => Ok(()),
        }
    }

    /// Starts the work of one script, to be ended by `keep` or `undo`.
    pub fn mark(&self) -> Result<(), Fault> {
        self.execute("SAVEPOINT script", []).map(drop)
    }

    pub fn keep(&self) -> Result<(), Fault> {
        self.execute("RELEASE script", []).map(drop)
    }

    pub fn undo(&self) -> Result<(), Fault> {
        self.execute("ROLLBACK TO script", [])?;
        self.keep()
    }

    /// Removes some of the expired keys, and says whether more may be left.
    pub fn sweep(&self, now: i64) -> Result<bool, Fault> {
        let sql = "SELECT id, kind, expires FROM keys WHERE expires < ? LIMIT ?";
        let expired = || self.rows(sql, (now, SWEEP_KEYS as i64), Key::read);
        if expired()?.is_empty() {
            return Ok(false);
        }
        let remove = || {
            self.begin(true)?;
            let keys = expired()?;
            keys.iter().try_for_each(|key| self.remove(*key))?;
            self.commit().map(|()| keys.len() == SWEEP_KEYS)
        };
        remove().inspect_err(|_| self.abandon())
    }

    pub fn find(&self, name: &[u8], now: i64) -> Result<Option<Key>, Fault> {
        let alive = |key: &Key| key.expires.is_none_or(|expires| expires >= now);
        Ok(self.stored(name)?.filter(alive))
    }

    pub fn find_kind(&self, name: &[u8], kind: Kind, now: i64) -> Result<Option<Key>, Fault> {
        match self.find(name, now)? {
            Some(key) if key.kind != kind as i64 => Err(Fault::Broken("WRONGTYPE".into())),
            found => Ok(found),
        }
    }

    pub fn find_or_make(&self, name: &[u8], kind: Kind, now: i64) -> Result<Key, Fault> {
        match self.find_kind(name, kind, now)? {
            Some(key) => Ok(key),
            None => self.replace(name, kind),
        }
    }

    /// Makes an empty key in place of whatever had the name.
    pub fn replace(&self, name: &[u8], kind: Kind) -> Result<Key, Fault> {
        if let Some(old) = self.stored(name)? {
            self.remove(old)?;
        }
        self.execute("INSERT INTO keys (name, kind) VALUES (?, ?)", (name, kind as i64))?;
        Ok(Key { id: self.connection.last_insert_rowid(), kind: kind as i64, expires: None })
    }

    pub fn remove(&self, key: Key) -> Result<(), Fault> {
        self.execute(&format!("DELETE FROM {} WHERE key = ?", key.table()), [key.id])?;
        self.execute("DELETE FROM keys WHERE id = ?", [key.id]).map(drop)
    }

    /// As in Redis, a key goes with its last field, element or member.
    pub fn remove_if_empty(&self, key: Key) -> Result<(), Fault> {
        let sql = format!("SELECT 1 FROM {} WHERE key = ? LIMIT 1", key.table());
        match self.value::<i64>(&sql, [key.id])? {
            Some(_) => Ok(()),
            None => self.remove(key),
        }
    }

    fn stored(&self, name: &[u8]) -> Result<Option<Key>, Fault> {
        let sql = "SELECT id, kind, expires FROM keys WHERE name = ?";
        Ok(self.connection.prepare_cached(sql)?.query_row([name], Key::read).optional()?)
    }

    pub fn batch(&self, sql: &str) -> Result<(), Fault> {
        Ok(self.connection.execute_batch(sql)?)
    }

    /// Runs a statement and counts the rows that it changed.
    pub fn execute(&self, sql: &str, params: impl Params) -> Result<i64, Fault> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)? as i64)
    }

    pub fn value<T: FromSql>(&self, sql: &str, params: impl Params) -> Result<Option<T>, Fault> {
        Ok(self.connection.prepare_cached(sql)?.query_row(params, |row| row.get(0)).optional()?)
    }

    pub fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, Fault> {
        let mut statement = self.connection.prepare_cached(sql)?;
        Ok(statement.query_map(params, read)?.collect::<Result<_, _>>()?)
    }
}
