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

use bytes::Bytes;

pub(crate) use self::keys::{Keyspace, Partition, RecordKeys};
use self::reply::Reply;
pub(crate) use self::reply::{Answer, Fault, Values};
pub(crate) use self::script::{Call, Effect, Reader, Script, reader, script};
use crate::Result;

static ONCE: Reader = reader!("once", store: "once");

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
        let ours = format::marker(&self.keyspace);
        if self.marker("format", Some(ours.clone())).await?.is_some_and(|found| found != ours) {
            return Err(format::mismatch());
        }
        self.verified.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// A fact about the whole store. If it has none by this name and takes writes, `proposal`
    /// becomes it.
    pub async fn marker(
        &self,
        name: &str,
        proposal: Option<String>,
    ) -> Result<Option<Bytes>, Fault> {
        let first = &self.keyspace.partitions()[0];
        let call = |script: &'static Script| script.on(first).key(first.key(name));
        let recorded = match proposal {
            Some(proposal) => Some(self.send(&call(&ONCE.renewing).arg(proposal)).await),
            None => None,
        };
        let outcome = match recorded {
            None | Some(Err(Fault::ReadOnly(_) | Fault::Full)) => {
                self.send(&call(&ONCE.peeking)).await
            }
            Some(outcome) => outcome,
        };
        match outcome {
            Ok(mut answer) => answer.values.optional().map_err(|_| format::mismatch()),
            // Nothing of a caller's was sent.
            Err(Fault::Unconfirmed(why)) => Err(Fault::Unreachable(why)),
            Err(fault) => Err(fault),
        }
    }

    /// Reads, and renews if asked and possible: where Redis refuses writes, the read still answers.
    pub async fn read(
        &self,
        reader: &'static Reader,
        renew: bool,
        call: impl Fn(&'static Script) -> Call,
    ) -> Result<Answer, Fault> {
        if renew {
            match self.run(&call(&reader.renewing).flag(true)).await {
                Err(Fault::ReadOnly(_) | Fault::Full) => {}
                outcome => return outcome,
            }
        }
        self.run(&call(&reader.peeking).flag(false)).await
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
