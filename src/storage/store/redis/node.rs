//! The connections to one server: one that ordinary calls share, and a pool for the others.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use deadpool::managed::{self, Metrics, Object, Pool, PoolError, RecycleError, RecycleResult};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use redis::aio::MultiplexedConnection;

use super::address::Endpoint;
use super::confirm::Confirmer;
use super::dial::{Dialer, Link};
use crate::storage::store::Fault;

const POOL_SIZE: usize = 4;

/// Callers that arrive during an attempt to connect share its outcome.
type Attempt = Shared<BoxFuture<'static, Result<Line, Fault>>>;

/// The shared connection, and what confirms its writes. That starts with the first answer.
#[derive(Clone)]
struct Line {
    link: Link,
    change: u64,
    confirmer: Arc<OnceLock<Confirmer>>,
}

pub(super) struct Node {
    pub at: Endpoint,
    dialer: Arc<Dialer>,
    shared: Mutex<Option<Attempt>>,
    pool: Pool<Maker>,
}

/// Makes the pool's connections as they are needed.
struct Maker(Arc<Dialer>, Endpoint);

impl managed::Manager for Maker {
    type Type = MultiplexedConnection;
    type Error = Fault;

    async fn create(&self) -> Result<Self::Type, Fault> {
        // Unboxed, a handshake would be part of the future of every call to the store.
        Ok(self.0.primary(&self.1).boxed().await?.connection)
    }

    async fn recycle(&self, connection: &mut Self::Type, _: &Metrics) -> RecycleResult<Fault> {
        let answer = redis::cmd("PING").exec_async(connection).await;
        answer.map_err(|error| RecycleError::message(error.to_string()))
    }
}

pub(super) struct Lease {
    shared: Line,
    own: Option<Box<Object<Maker>>>,
}

impl Lease {
    /// The number of the change that its shared connection was.
    pub fn change(&self) -> u64 {
        self.shared.change
    }

    pub fn connection(&mut self) -> &mut MultiplexedConnection {
        match &mut self.own {
            Some(connection) => connection,
            None => &mut self.shared.link.connection,
        }
    }
}

impl Node {
    pub fn new(at: Endpoint, dialer: Arc<Dialer>) -> Arc<Self> {
        let pool = Pool::builder(Maker(dialer.clone(), at.clone())).max_size(POOL_SIZE).build();
        let pool = pool.expect("a pool without timeouts needs no runtime");
        Arc::new(Self { at, dialer, shared: Mutex::new(None), pool })
    }

    pub async fn lease(&self, exclusive: bool) -> Result<Lease, Fault> {
        // Always, since making this one is what checks the server's role.
        let shared = self.attempt().await?;
        if !exclusive {
            return Ok(Lease { shared, own: None });
        }
        let own = self.pool.get().await.map_err(|error| match error {
            PoolError::Backend(fault) => fault,
            other => Fault::Unreachable(other.to_string()),
        })?;
        Ok(Lease { shared, own: Some(Box::new(own)) })
    }

    pub fn confirmer<'a>(&self, lease: &'a Lease) -> &'a Confirmer {
        let Line { link, confirmer, .. } = &lease.shared;
        confirmer
            .get_or_init(|| Confirmer::start(self.dialer.clone(), self.at.clone(), link.clone()))
    }

    /// Makes sure that no later call uses this connection, or an idle one that may share its fate.
    pub fn discard(&self, lease: Lease) {
        drop(lease.own.map(|own| Object::take(*own)));
        let same = |line: &Line| Arc::ptr_eq(&line.confirmer, &lease.shared.confirmer);
        let taken =
            self.shared().take_if(|attempt| matches!(attempt.peek(), Some(Ok(now)) if same(now)));
        if taken.is_some() {
            drop(self.pool.retain(|_, _| false));
        }
    }

    fn attempt(&self) -> Attempt {
        let mut shared = self.shared();
        shared.take_if(|attempt| match attempt.peek() {
            Some(Ok(line)) => line.link.driver.is_finished(),
            Some(Err(_)) => true,
            None => false,
        });
        let start = || {
            let (dialer, at) = (self.dialer.clone(), self.at.clone());
            let connecting = async move {
                let link = dialer.primary(&at).await?;
                Ok(Line { link, change: dialer.next_change(), confirmer: Arc::default() })
            };
            connecting.boxed().shared()
        };
        shared.get_or_insert_with(start).clone()
    }

    fn shared(&self) -> MutexGuard<'_, Option<Attempt>> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
