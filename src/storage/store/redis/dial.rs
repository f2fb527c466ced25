//! Opens a connection to one server.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use deadpool_redis::{Manager, Pool, Runtime};
use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncConnectionConfig, ErrorKind, IntoConnectionInfo, RedisConnectionInfo, RedisError, Value,
};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

use super::Settings;
use super::address::{Address, Endpoint, Topology};
use super::setback::{self, password_refused};
use crate::base::policy::Durability;
use crate::storage::store::{Fault, Keyspace};
use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_millis(1_500);
/// Half of a call's deadline, so that a stalled connection leaves time to try a fresh one.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(2);
const POOL_SIZE: usize = 4;

#[derive(Clone)]
pub(super) struct Link {
    pub connection: MultiplexedConnection,
    /// Ends when Redis closes the connection. Knowing that before sending is what tells a write
    /// that did not apply from one that may have.
    pub driver: Arc<JoinHandle<()>>,
}

/// What every connection is made with.
pub(super) struct Dialer {
    pub login: RedisConnectionInfo,
    topology: Topology,
    #[cfg(feature = "tls")]
    tls: Option<super::tls::Tls>,
    pub durability: Durability,
    /// Whether the process has written. One that only looks, as `doctor` does, leaves no key.
    pub is_writer: AtomicBool,
    /// Numbers new shared connections, and changes of a partition's server.
    pub changes: AtomicU64,
    /// A key that stands for each partition.
    pub partitions: Arc<[String]>,
}

impl Dialer {
    pub fn new(address: &Address, settings: &Settings, keyspace: &Keyspace) -> Result<Self> {
        if address.tls && !cfg!(feature = "tls") {
            return Err(Error::invalid(
                "redis_url",
                "asks for TLS, which this build does not have",
            ));
        }
        if !address.tls && (settings.ca.is_some() || settings.identity.is_some()) {
            return Err(Error::invalid(
                "redis_url",
                "must start with rediss for certificates to be used",
            ));
        }
        let login = address.login.clone();
        Ok(Self {
            login: settings.password.iter().fold(login, RedisConnectionInfo::set_password),
            topology: address.topology.clone(),
            #[cfg(feature = "tls")]
            tls: address.tls.then(|| super::tls::Tls::new(settings)).transpose()?,
            durability: settings.durability,
            is_writer: AtomicBool::new(false),
            changes: AtomicU64::new(0),
            partitions: keyspace.partitions().iter().map(|one| one.key("format")).collect(),
        })
    }

    pub fn next_change(&self) -> u64 {
        self.changes.fetch_add(1, Ordering::SeqCst) + 1
    }

    /// Connects to a server that holds data, and checks that it is what the URL says.
    pub async fn primary(&self, at: &Endpoint) -> Result<Link, Fault> {
        in_time(at, async {
            let mut link = self.open(at, &self.login).await?;
            if self.topology == Topology::Single {
                // A proxy takes connections while Redis is down, and a write that is sent into one
                // may have applied for all we know. Any answer will do, also a refusal.
                return match redis::cmd("PING").exec_async(&mut link.connection).await {
                    Err(error) if error.code().is_none() => Err(refusal(at, &error)),
                    _ => Ok(link),
                };
            }
            let hello = hello(&mut link.connection).await?;
            let says =
                |field: &str, value: &str| hello.get(field).is_some_and(|found| found == value);
            match self.topology {
                // Separate servers would each take writes for every key.
                Topology::Cluster if !says("mode", "cluster") => Err(Fault::Misconfigured(
                    format!("Redis at {at} is in no cluster; start --redis-url with redis://"),
                )),
                // A replica would answer reads from the past.
                Topology::Sentinel(_) if !says("role", "master") => {
                    Err(Fault::Unreachable(format!("Redis at {at} is not the primary now")))
                }
                _ => Ok(link),
            }
        })
        .await
    }

    pub async fn sentinel(
        &self,
        at: &Endpoint,
        login: &RedisConnectionInfo,
    ) -> Result<Link, Fault> {
        in_time(at, self.open(at, login)).await
    }

    async fn open(&self, at: &Endpoint, login: &RedisConnectionInfo) -> Result<Link, Fault> {
        let stream = TcpStream::connect((at.host.as_str(), at.port)).await;
        let stream = stream
            .and_then(|stream| stream.set_nodelay(true).map(|()| stream))
            .map_err(|error| refusal(at, &error.into()))?;
        #[cfg(feature = "tls")]
        if let Some(tls) = &self.tls {
            let stream = tls.wrap(&at.host, stream).await;
            let stream = stream.map_err(|error| super::tls::refusal(at, &error))?;
            // TLS 1.3 refuses a client after the handshake, which only the first reply shows.
            let greeted = async {
                let mut link = log_in(at, login, stream).await?;
                hello(&mut link.connection).await.map(|_| link)
            };
            return greeted.await.map_err(|fault| match fault {
                Fault::Unreachable(why) => Fault::Unreachable(format!(
                    "{why}; if it wants a client certificate, check --redis-cert-file"
                )),
                other => other,
            });
        }
        log_in(at, login, stream).await
    }

    /// Connections for work that must have one to itself. It makes them as they are needed.
    pub fn pool(&self, at: &Endpoint) -> Option<Pool> {
        let info = (at.host.clone(), at.port).into_connection_info().ok()?;
        let info = info.set_redis_settings(self.login.clone());
        let info = info.set_tcp_settings(TcpSettings::default().set_nodelay(true));
        #[cfg(feature = "tls")]
        let info = match &self.tls {
            Some(tls) => tls.for_pool(info, at).ok()?,
            None => info,
        };
        let builder = Pool::builder(Manager::new_with_config(info, config()).ok()?);
        builder.max_size(POOL_SIZE).runtime(Runtime::Tokio1).build().ok()
    }
}

fn config() -> AsyncConnectionConfig {
    AsyncConnectionConfig::new()
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(RESPONSE_TIMEOUT))
}

async fn in_time(
    at: &Endpoint,
    connecting: impl Future<Output = Result<Link, Fault>>,
) -> Result<Link, Fault> {
    let late = |_| Err(Fault::Unreachable(format!("connecting to Redis at {at} timed out")));
    tokio::time::timeout(CONNECT_TIMEOUT, connecting).await.unwrap_or_else(late)
}

async fn log_in<S>(at: &Endpoint, login: &RedisConnectionInfo, stream: S) -> Result<Link, Fault>
where
    S: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let made = MultiplexedConnection::new_with_config(login, stream, config());
    let (connection, driver) = made.await.map_err(|error| refusal(at, &error))?;
    Ok(Link { connection, driver: Arc::new(tokio::spawn(driver)) })
}

/// A server's name, version, mode and role. Unlike `INFO` and `ROLE`, no ACL can deny it.
pub(super) async fn hello(
    connection: &mut MultiplexedConnection,
) -> Result<HashMap<String, String>, Fault> {
    let reply = redis::cmd("HELLO").query_async::<HashMap<String, Value>>(connection).await;
    let fields = reply.map_err(|error| setback::classify(&error).into_fault());
    let fields = fields.map_err(|fault| match fault {
        Fault::Unconfirmed(why) => Fault::Unreachable(why),
        other => other,
    })?;
    let text = |(name, value)| Some((name, redis::from_redis_value(value).ok()?));
    Ok(fields.into_iter().filter_map(text).collect())
}

fn refusal(at: &Endpoint, error: &RedisError) -> Fault {
    let text = error.to_string();
    if error.kind() == ErrorKind::AuthenticationFailed || text.contains("NOAUTH") {
        password_refused()
    } else if text.contains("DB index is out of range") || text.contains("SELECT is not allowed") {
        Fault::Misconfigured("Redis has no database of the number in --redis-url".into())
    } else {
        Fault::Unreachable(format!("cannot connect to Redis at {at}: {error}"))
    }
}
