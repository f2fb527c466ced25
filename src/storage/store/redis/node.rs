//! The connections to one server: one that ordinary calls share, and a pool for the others.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use deadpool_redis::Pool;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use redis::aio::MultiplexedConnection;

use super::address::Endpoint;
use super::confirm::Confirmer;
use super::dial::{Dialer, Link};
use crate::storage::store::Fault;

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
    pool: OnceLock<Option<Pool>>,
}

pub(super) struct Lease {
    shared: Line,
    own: Option<Box<deadpool_redis::Connection>>,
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
        Arc::new(Self { at, dialer, shared: Mutex::new(None), pool: OnceLock::new() })
    }

    pub async fn lease(&self, exclusive: bool) -> Result<Lease, Fault> {
        // Always, since making this one is what checks the server's role.
        let shared = self.attempt().await?;
        if !exclusive {
            return Ok(Lease { shared, own: None });
        }
        let pool = self.pool.get_or_init(|| self.dialer.pool(&self.at)).as_ref();
        let pool =
            pool.ok_or_else(|| Fault::Misconfigured(format!("{} cannot be used", self.at)))?;
        let own = pool.get().await.map_err(|error| Fault::Unreachable(error.to_string()))?;
        Ok(Lease { shared, own: Some(Box::new(own)) })
    }

    pub fn confirmer<'a>(&self, lease: &'a Lease) -> &'a Confirmer {
        let Line { link, confirmer, .. } = &lease.shared;
        confirmer
            .get_or_init(|| Confirmer::start(self.dialer.clone(), self.at.clone(), link.clone()))
    }

    /// Makes sure that no later call uses this connection, or an idle one that may share its fate.
    pub fn discard(&self, lease: Lease) {
        drop(lease.own.map(|own| deadpool_redis::Connection::take(*own)));
        let same = |line: &Line| Arc::ptr_eq(&line.confirmer, &lease.shared.confirmer);
        let taken =
            self.shared().take_if(|attempt| matches!(attempt.peek(), Some(Ok(now)) if same(now)));
        if let (Some(_), Some(Some(pool))) = (taken, self.pool.get()) {
            drop(pool.retain(|_, _| false));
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
