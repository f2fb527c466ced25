//! Runs a script with its keys and arguments, on Redis or on the embedded store.

pub(crate) mod block;
pub(crate) mod codec;
#[cfg(feature = "embedded")]
mod embedded;
mod epoch;
mod era;
mod format;
mod keys;
mod redis;
mod reply;
mod script;
pub(crate) mod shared;
mod tie;
#[cfg(test)]
pub(crate) mod trial;
mod wakes;
mod word;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::future::select_ok;
use tracing::Instrument;

use self::epoch::Epochs;
pub(crate) use self::epoch::vouching;
use self::era::Eras;
pub(crate) use self::era::Recovery;
pub(crate) use self::keys::{Keyspace, Partition, RecordKeys};
pub(crate) use self::redis::{Credentials as RedisCredentials, Server, Settings as RedisSettings};
use self::reply::Reply;
pub(crate) use self::reply::{Answer, Fault, Values};
pub(crate) use self::script::{
    Arguments, Call, Effect, Needs, Promise, Reader, Script, reader, script,
};
use self::tie::Tie;
pub(crate) use self::wakes::Subject;
use self::wakes::Wakes;
pub(crate) use self::word::Word;
use crate::storage::objects::Objects;
use crate::{Clock, ErrorCode, Result, TenantId};

static ONCE: Reader = reader!("once", "storage/store": "once");
static PING: LazyLock<Script> = script!("ping", Reads, "storage/store": "ping");
static INDEXES: LazyLock<Script> = script!("indexes", Reads, "storage/store": "indexes");

pub(crate) struct Store {
    engine: Engine,
    pub keyspace: Keyspace,
    /// Whether the format has been found to be ours. Until then no other script runs.
    verified: AtomicBool,
    /// Whether every partition is in that format. Until then no script writes.
    marked: AtomicBool,
    /// Held while they are marked. It has the last failure.
    marking: tokio::sync::Mutex<Option<(Instant, Fault)>>,
    bucket: Option<Bucket>,
    pub wakes: Wakes,
    turns: tokio::sync::Semaphore,
}

/// Object storage, and what this process knows of how the store stands to it.
struct Bucket {
    objects: Objects,
    clock: Arc<dyn Clock>,
    tie: Tie,
    epochs: Epochs,
    eras: Eras,
}

enum Engine {
    Redis(Box<redis::Redis>),
    #[cfg(feature = "embedded")]
    Embedded(embedded::Embedded),
}

impl Store {
    /// Connects on first use, and again whenever the connection is lost.
    pub fn redis(url: &str, settings: &RedisSettings, prefix: &str) -> Result<Self> {
        let keyspace = Keyspace::sharded(prefix)?;
        let redis = Box::new(redis::Redis::new(url, settings, &keyspace)?);
        Ok(Self::new(Engine::Redis(redis), keyspace))
    }

    #[cfg(feature = "embedded")]
    pub async fn embedded(
        folder: std::path::PathBuf,
        clock: Arc<dyn Clock>,
        prefix: &str,
    ) -> Result<Self> {
        let keyspace = Keyspace::single(prefix)?;
        let embedded = embedded::Embedded::open(folder, clock).await?;
        Ok(Self::new(Engine::Embedded(embedded), keyspace))
    }

    fn new(engine: Engine, keyspace: Keyspace) -> Self {
        let (verified, marked, marking) = Default::default();
        let is_sharded = matches!(&engine, Engine::Redis(redis) if redis.is_cluster());
        let wakes = Wakes::new(if is_sharded { keyspace.partitions().len() } else { 1 });
        Self {
            engine,
            keyspace,
            verified,
            marked,
            marking,
            bucket: None,
            wakes,
            turns: tokio::sync::Semaphore::new(16),
        }
    }

    /// `is_beside` says that the objects are in the store's own folder, where no other store is.
    pub fn with_objects(self, objects: Objects, is_beside: bool, clock: Arc<dyn Clock>) -> Self {
        let (tie, epochs) = (Tie::new(is_beside), Epochs::new(&self.keyspace));
        Self { bucket: Some(Bucket { objects, clock, tie, epochs, eras: Eras::default() }), ..self }
    }

    /// The objects, whether or not they are this store's.
    pub fn unchecked_objects(&self) -> Option<&Objects> {
        self.bucket.as_ref().map(|bucket| &bucket.objects)
    }

    /// Checks that the store answers and is in our format.
    pub async fn check(&self) -> Result<(), Fault> {
        if let (Engine::Redis(redis), false) = (&self.engine, self.verified.load(Ordering::Relaxed))
            && let denied @ [_, ..] =
                &self.needed(redis.denied(&self.keyspace.partitions()[0]).boxed().await?)[..]
        {
            // A script that met one of them would stop in the middle of a write.
            return Err(Fault::Denied(format!("Redis's ACL denies {}", denied.join(", "))));
        }
        self.check_format(true).await?;
        self.verified.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Only the job that first fills the ledger goes through keys.
    fn needed(&self, mut commands: Vec<String>) -> Vec<String> {
        commands.retain(|command| command != "SCAN" || self.bucket.is_some());
        commands
    }

    /// As `check`, but any shard of a cluster will do: while one is down, the others can serve.
    pub async fn ready(&self) -> Result<(), Fault> {
        if !self.is_sharded() || !self.verified.load(Ordering::Relaxed) {
            self.check().await?;
        } else {
            let ping = |partition| {
                async move { self.run(&PING.on(partition).needs(Needs::Nothing)).await }.boxed()
            };
            select_ok(self.keyspace.partitions().iter().step_by(21).map(ping)).await?;
        }
        match &self.engine {
            Engine::Redis(redis) => redis.await_probes(&self.keyspace).boxed().await,
            #[cfg(feature = "embedded")]
            Engine::Embedded(_) => {}
        }
        Ok(())
    }

    /// As `check`, but a store that is not yet in use stays so.
    pub async fn look(&self) -> Result<(), Fault> {
        self.check_format(false).await
    }

    /// Says where Redis is, if this is Redis.
    pub fn place(&self) -> Option<String> {
        match &self.engine {
            Engine::Redis(redis) => Some(redis.place()),
            #[cfg(feature = "embedded")]
            Engine::Embedded(_) => None,
        }
    }

    /// What each of Redis's primaries says of itself.
    pub async fn inspect(&self) -> Result<Vec<Server>, Fault> {
        match &self.engine {
            Engine::Redis(redis) => {
                let sift = |server: Server| Server { denied: self.needed(server.denied), ..server };
                Ok(redis.inspect(&self.keyspace).await?.into_iter().map(sift).collect())
            }
            #[cfg(feature = "embedded")]
            Engine::Embedded(_) => Ok(Vec::new()),
        }
    }

    /// Runs `work` with the room that the embedded store keeps on its disk for deletes.
    async fn with_reserve<T>(&self, work: impl Future<Output = T>) -> T {
        match &self.engine {
            Engine::Redis(_) => work.await,
            #[cfg(feature = "embedded")]
            Engine::Embedded(embedded) => embedded.reserve.lend(work).await,
        }
    }

    /// Writes an object that a delete needs, and again with that room if the disk is full.
    pub async fn even_if_full<T, Write: Future<Output = Result<T>>>(
        &self,
        write: impl Fn() -> Write,
    ) -> Result<T> {
        match write().await {
            Err(error) if error.code() == ErrorCode::StoreFull => self.with_reserve(write()).await,
            outcome => outcome,
        }
    }

    /// Every tenant that has a record. It goes through all keys.
    pub async fn tenants(&self) -> Result<HashSet<TenantId>> {
        let (partitions, mut tenants) = (self.keyspace.partitions(), HashSet::new());
        for partition in if self.is_sharded() { partitions } else { &partitions[..1] } {
            let mut cursor = Bytes::from("0");
            loop {
                let call = INDEXES.on(partition).needs(Needs::Nothing).arg(cursor);
                let mut values = self.run(&call).await?.values;
                cursor = values.bytes()?;
                for key in values.strings()? {
                    let found =
                        str::from_utf8(&key).ok().and_then(|key| self.keyspace.tenant_in(key));
                    tenants.extend(found.filter(|(_, rest)| *rest == "index").map(|found| found.0));
                }
                if cursor == "0" {
                    break;
                }
            }
        }
        Ok(tenants)
    }

    fn is_sharded(&self) -> bool {
        matches!(&self.engine, Engine::Redis(redis) if redis.is_cluster())
    }

    /// A fact about the whole store. If it has none by this name and takes writes, `proposal`
    /// becomes it.
    pub async fn marker(
        &self,
        name: &str,
        proposal: Option<String>,
    ) -> Result<Option<Bytes>, Fault> {
        let first = &self.keyspace.partitions()[0];
        let call =
            |script: &'static Script| script.on(first).needs(Needs::Nothing).key(first.key(name));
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
        // A later format's answer has no value.
        outcome.map_err(Fault::harmless)?.values.optional().map_err(|_| format::mismatch())
    }

    /// Runs work that asks every partition at once. Few do at a time, which bounds their memory and what
    /// other calls wait behind. One that is slow gives up its turn, and goes on.
    pub async fn in_turn<T>(&self, work: impl Future<Output = T>) -> T {
        let (turn, mut work) = (self.turns.acquire().await, std::pin::pin!(work));
        if let Ok(outcome) =
            tokio::time::timeout(std::time::Duration::from_secs(1), &mut work).await
        {
            return outcome;
        }
        drop(turn);
        work.await
    }

    /// Reads, and renews if asked and possible: where Redis refuses writes, the read still answers.
    pub async fn read(
        &self,
        reader: &'static Reader,
        renew: bool,
        call: &(dyn Fn(&'static Script) -> Call + Sync),
    ) -> Result<Answer, Fault> {
        if renew {
            match self.run(&call(&reader.renewing).flag(true)).await {
                Err(Fault::ReadOnly(_) | Fault::Full) => {}
                outcome => return outcome,
            }
        }
        self.run(&call(&reader.peeking).flag(false)).await
    }

    /// Boxed, so that callers' futures are neither large nor too deep for the compiler.
    pub fn run<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Answer, Fault>> {
        self.run_checked(call).boxed()
    }

    async fn run_checked(&self, call: &Call) -> Result<Answer, Fault> {
        if !self.verified.load(Ordering::Relaxed) {
            self.check().boxed().await?;
        }
        if call.script.effect != Effect::Reads && !self.marked.load(Ordering::Relaxed) {
            self.mark().boxed().await?;
        }
        let is_callers = call.promise == Promise::ToCaller;
        let outcome = self.send_guarded(call).await.and_then(|answer| match answer.word {
            Word::Format if answer.resent => {
                Err(Fault::Unconfirmed(format::mismatch().to_string()))
            }
            Word::Format => Err(format::mismatch()),
            _ => Ok(answer),
        });
        if is_callers
            && outcome.as_ref().is_ok_and(|answer| answer.word == Word::Ok || answer.resent)
        {
            crate::base::effects::note_write();
        }
        outcome.map_err(|fault| if is_callers { fault } else { fault.harmless() })
    }

    async fn send(&self, call: &Call) -> Result<Answer, Fault> {
        let (script, start) = (call.script.name, Instant::now());
        let running = async {
            match &self.engine {
                Engine::Redis(redis) => redis.run(call, Some(self)).await,
                #[cfg(feature = "embedded")]
                Engine::Embedded(embedded) => {
                    let guard = self.guard(call).await?;
                    let reply = embedded.run(call.clone().arg(guard.encode())).await?;
                    if let (Some(subject), Promise::ToCaller) = (&call.subject, call.promise) {
                        self.wakes.ring(call.number, Some(subject));
                    }
                    Ok(Answer { is_unchecked: guard.is_unchecked, ..Answer::new(reply, false)? })
                }
            }
        };
        let span = tracing::debug_span!("store", otel.kind = "client", script);
        let outcome = running.instrument(span).boxed().await;
        let ended = outcome.as_ref().map_or_else(Fault::label, |_| "ok");
        metrics::counter!("threadkeep_store_calls_total", "script" => script, "outcome" => ended)
            .increment(1);
        metrics::histogram!("threadkeep_store_call_duration_seconds", "script" => script)
            .record(start.elapsed());
        outcome
    }
}
