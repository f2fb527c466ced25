//! Connections to Redis: one that all ordinary calls share, and a small pool for bulk work.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use deadpool_redis::{Manager, Pool, Runtime};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, ConnectionAddr, ConnectionInfo, ErrorKind, RedisError};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

use crate::store::Fault;
use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_millis(1_500);
/// Half of a call's deadline, so that a stalled connection leaves time to try a fresh one.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(2);
const BULK_CONNECTIONS: usize = 4;

/// Callers that arrive during an attempt to connect share its outcome.
type Attempt = Shared<BoxFuture<'static, Result<Link, Fault>>>;

pub(super) struct Links {
    info: ConnectionInfo,
    shared: Mutex<Option<Attempt>>,
    pool: Pool,
}

#[derive(Clone)]
pub(super) struct Link {
    connection: MultiplexedConnection,
    /// Ends when Redis closes the connection. Knowing that before sending is what tells a write
    /// that did not apply from one that may have.
    driver: Arc<JoinHandle<()>>,
}

pub(super) enum Lease {
    Shared(Link),
    Pooled(Box<deadpool_redis::Connection>),
}

impl Lease {
    pub fn connection(&mut self) -> &mut MultiplexedConnection {
        match self {
            Self::Shared(link) => &mut link.connection,
            Self::Pooled(connection) => connection,
        }
    }
}

impl Links {
    pub fn new(info: ConnectionInfo) -> Result<Self> {
        let pool = Manager::new_with_config(info.clone(), config())
            .ok()
            .and_then(|manager| {
                let builder = Pool::builder(manager).max_size(BULK_CONNECTIONS);
                builder.runtime(Runtime::Tokio1).build().ok()
            })
            .ok_or_else(|| Error::invalid("redis_url", "does not name a Redis server"))?;
        Ok(Self { info, shared: Mutex::new(None), pool })
    }

    pub async fn lease(&self, bulk: bool) -> Result<Lease, Fault> {
        if bulk {
            let pooled = self.pool.get().await;
            let pooled = pooled.map_err(|error| Fault::Unreachable(error.to_string()))?;
            return Ok(Lease::Pooled(Box::new(pooled)));
        }
        self.attempt().await.map(Lease::Shared)
    }

    /// Makes sure that no later call uses this connection.
    pub fn discard(&self, lease: Lease) {
        match lease {
            Lease::Pooled(connection) => drop(deadpool_redis::Connection::take(*connection)),
            Lease::Shared(link) => {
                self.shared().take_if(|attempt| {
                    matches!(attempt.peek(), Some(Ok(now)) if Arc::ptr_eq(&now.driver, &link.driver))
                });
            }
        }
    }

    fn attempt(&self) -> Attempt {
        let mut shared = self.shared();
        shared.take_if(|attempt| match attempt.peek() {
            Some(Ok(link)) => link.driver.is_finished(),
            Some(Err(_)) => true,
            None => false,
        });
        let start = || {
            let connecting = tokio::time::timeout(CONNECT_TIMEOUT, connect(self.info.clone()));
            let late = |_| Err(Fault::Unreachable("connecting to Redis timed out".into()));
            connecting.map(move |made| made.unwrap_or_else(late)).boxed().shared()
        };
        shared.get_or_insert_with(start).clone()
    }

    fn shared(&self) -> MutexGuard<'_, Option<Attempt>> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn config() -> AsyncConnectionConfig {
    AsyncConnectionConfig::new()
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(RESPONSE_TIMEOUT))
}

async fn connect(info: ConnectionInfo) -> Result<Link, Fault> {
    let ConnectionAddr::Tcp(host, port) = info.addr() else {
        return Err(Fault::Misconfigured("--redis-url names no TCP address".into()));
    };
    let stream = TcpStream::connect((host.as_str(), *port)).await;
    let stream = stream
        .and_then(|stream| stream.set_nodelay(true).map(|()| stream))
        .map_err(|error| refusal(&error.into()))?;
    let made = MultiplexedConnection::new_with_config(info.redis_settings(), stream, config());
    let (connection, driver) = made.await.map_err(|error| refusal(&error))?;
    Ok(Link { connection, driver: Arc::new(tokio::spawn(driver)) })
}

fn refusal(error: &RedisError) -> Fault {
    if error.kind() == ErrorKind::AuthenticationFailed {
        password_refused()
    } else if error.to_string().contains("DB index is out of range") {
        Fault::Misconfigured("Redis has no database of the number in --redis-url".into())
    } else {
        Fault::Unreachable(format!("cannot connect to Redis: {error}"))
    }
}

pub(super) fn password_refused() -> Fault {
    Fault::Misconfigured(
        "Redis wants another user or password; check --redis-url and --redis-password-file, \
         in which spaces count and only line breaks at the end do not"
            .into(),
    )
}
