//! Runs a script with its keys and arguments, on Redis or on the embedded store.

pub(crate) mod codec;
#[cfg(feature = "embedded")]
mod embedded;
mod format;
mod keys;
mod redis;
mod reply;
mod script;

use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use self::keys::{Keyspace, Partition, ThreadKeys};
use self::reply::Reply;
pub(crate) use self::reply::{Answer, Fault, Values};
pub(crate) use self::script::{Call, Effect, Script};
use crate::Result;

pub(crate) struct Store {
    backend: Backend,
    pub keyspace: Keyspace,
    /// Whether the format has been found to be ours. Until then no other script runs.
    verified: AtomicBool,
}

enum Backend {
    Redis(Box<redis::Redis>),
    #[cfg(feature = "embedded")]
    Embedded(embedded::Embedded),
}

impl Store {
    /// Connects on first use, and again whenever the connection is lost.
    pub fn redis(url: &str, password: Option<&str>, prefix: &str) -> Result<Self> {
        let keyspace = Keyspace::sharded(prefix)?;
        let redis = Box::new(redis::Redis::new(url, password)?);
        Ok(Self::new(Backend::Redis(redis), keyspace))
    }

    #[cfg(feature = "embedded")]
    pub async fn embedded(
        folder: std::path::PathBuf,
        clock: std::sync::Arc<dyn crate::Clock>,
        prefix: &str,
    ) -> Result<Self> {
        let keyspace = Keyspace::single(prefix)?;
        let embedded = embedded::Embedded::open(folder, clock).await?;
        Ok(Self::new(Backend::Embedded(embedded), keyspace))
    }

    fn new(backend: Backend, keyspace: Keyspace) -> Self {
        Self { backend, keyspace, verified: AtomicBool::new(false) }
    }

    /// Checks that the store answers and is in our format.
    pub async fn check(&self) -> Result<(), Fault> {
        let outcome = match self.send(&format::record(&self.keyspace)).await {
            Err(Fault::ReadOnly(_) | Fault::Full) => self.send(&format::read(&self.keyspace)).await,
            outcome => outcome,
        };
        let answer = match outcome {
            // Nothing of a caller's was sent.
            Err(Fault::Unconfirmed(why)) => return Err(Fault::Unreachable(why)),
            other => other?,
        };
        format::verify(&self.keyspace, answer)?;
        self.verified.store(true, Ordering::Relaxed);
        Ok(())
    }

    pub async fn run(&self, call: &Call) -> Result<Answer, Fault> {
        if !self.verified.load(Ordering::Relaxed) {
            self.check().await?;
        }
        let answer = self.send(call).await?;
        match answer.word.as_str() {
            "format" if answer.resent => Err(Fault::Unconfirmed(format::mismatch().to_string())),
            "format" => Err(format::mismatch()),
            _ => Ok(answer),
        }
    }

    async fn send(&self, call: &Call) -> Result<Answer, Fault> {
        match &self.backend {
            Backend::Redis(redis) => redis.run(call).await,
            #[cfg(feature = "embedded")]
            Backend::Embedded(embedded) => Answer::new(embedded.run(call).await?, false),
        }
    }
}
