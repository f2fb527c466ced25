//! Opens a connection to one server.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, ErrorKind, RedisConnectionInfo, RedisError, Value};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

use super::Settings;
use super::address::{Address, Endpoint, Topology};
use super::credentials::{Pass, Passes};
use super::setback::{self, password_refused};
use crate::Result;
use crate::base::policy::Durability;
use crate::base::together;
use crate::storage::store::{Fault, Keyspace};

const CONNECT_TIMEOUT: Duration = Duration::from_millis(1_500);
/// Half of a call's deadline, so that a stalled connection leaves time to try a fresh one.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(super) struct Link {
    pub connection: MultiplexedConnection,
    /// Ends when Redis closes the connection. Knowing that before sending is what tells a write
    /// that did not apply from one that may have.
    pub driver: Arc<JoinHandle<()>>,
}

/// What every connection is made with.
pub(super) struct Dialer {
    pub passes: Passes,
    topology: Topology,
    /// The URL's hosts that are not IP addresses.
    #[cfg(feature = "tls")]
    names: Vec<String>,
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
        Ok(Self {
            passes: Passes::new(address, settings)?,
            topology: address.topology.clone(),
            #[cfg(feature = "tls")]
            names: address
                .hosts
                .iter()
                .filter(|at| !at.is_ip())
                .map(|at| at.host.clone())
                .collect(),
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
            let pass = self.passes.current();
            let mut link = self.open(at, &pass, &pass.login).await?;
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
        pass: &Pass,
        login: &RedisConnectionInfo,
    ) -> Result<Link, Fault> {
        in_time(at, self.open(at, pass, login)).await
    }

    #[cfg_attr(not(feature = "tls"), expect(unused_variables))]
    async fn open(
        &self,
        at: &Endpoint,
        pass: &Pass,
        login: &RedisConnectionInfo,
    ) -> Result<Link, Fault> {
        #[cfg(feature = "tls")]
        if let Some(tls) = &pass.tls {
            let mut stream = tls.wrap(at, &at.host, reach(at).await?).await;
            // Some services' nodes announce IP addresses, under the certificate of the URL's name.
            for name in self.names.iter().filter(|_| at.is_ip()) {
                if matches!(stream, Err(Fault::Misconfigured(_))) {
                    stream = tls.wrap(at, name, reach(at).await?).await;
                }
            }
            let stream = stream?;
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
        log_in(at, login, reach(at).await?).await
    }
}

async fn reach(at: &Endpoint) -> Result<TcpStream, Fault> {
    let stream = TcpStream::connect((at.host.as_str(), at.port)).await;
    let stream = stream.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
    stream.map_err(|error| refusal(at, &error.into()))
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
    let config = AsyncConnectionConfig::new().set_response_timeout(Some(RESPONSE_TIMEOUT));
    let made = MultiplexedConnection::new_with_config(login, stream, config);
    let (connection, driver) = made.await.map_err(|error| refusal(at, &error))?;
    Ok(Link { connection, driver: Arc::new(together::spawn(driver)) })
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
