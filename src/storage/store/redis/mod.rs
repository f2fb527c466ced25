//! Runs scripts on Redis, repeating them within a deadline and saying honestly how they ended.

mod address;
mod confirm;
mod credentials;
mod dial;
mod exchange;
mod inspect;
mod listen;
mod node;
mod routes;
mod sentinel;
mod setback;
#[cfg(feature = "tls")]
mod tls;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout, timeout_at};

use self::address::{Address, Topology};
pub(crate) use self::credentials::Credentials;
use self::credentials::Renewal;
pub(crate) use self::inspect::Server;
use self::node::Lease;
use self::routes::Routes;
use self::setback::Setback;
use super::epoch::Guard;
use super::{Answer, Call, Effect, Fault, Keyspace, PING, Partition, Promise, Script, Store};
use crate::Result;
use crate::base::policy::Durability;
use crate::base::together::join_all;
use crate::storage::store::Word;

static ALLOWED: LazyLock<Script> =
    LazyLock::new(|| Script::bare("allowed", Effect::Reads, include_str!("../lua/allowed.lua")));

/// How long one call may take, over all its attempts.
const DEADLINE: Duration = Duration::from_secs(4);
/// The pause before each further attempt, in milliseconds.
const PAUSES: [u64; 10] = [10, 100, 200, 300, 400, 500, 500, 500, 500, 500];
/// How many of those are made when waiting is unlikely to help.
const FEW: usize = 2;
const WARN_EVERY: Duration = Duration::from_secs(5);
/// Redirections that are followed with no pause.
const HOPS: usize = 4;
/// Less than a probe of readiness waits.
const PROBE_PATIENCE: Duration = Duration::from_millis(1_500);

/// What is needed to reach Redis, besides its URL.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub credentials: Credentials,
    pub renewal: Option<Renewal>,
    pub durability: Durability,
}

pub(super) struct Redis {
    address: Address,
    routes: Routes,
    /// For each partition, the number of the last change of its server or connection.
    last_changes: Vec<AtomicU64>,
    /// Whether the primaries have been asked about their replicas.
    probed: AtomicBool,
    /// When a failure was last logged.
    warned: Mutex<Option<Instant>>,
}

impl Redis {
    pub fn new(url: &str, settings: &Settings, keyspace: &Keyspace) -> Result<Self> {
        let address = Address::parse(url)?;
        Ok(Self {
            routes: Routes::new(&address, settings, keyspace)?,
            address,
            last_changes: keyspace.partitions().iter().map(|_| AtomicU64::new(0)).collect(),
            probed: AtomicBool::new(false),
            warned: Mutex::default(),
        })
    }

    /// Says where Redis is, without the credentials.
    pub fn place(&self) -> String {
        self.address.to_string()
    }

    pub fn is_cluster(&self) -> bool {
        self.address.topology == Topology::Cluster
    }

    /// The commands of our scripts that the ACL denies.
    pub async fn denied(&self, partition: &Partition) -> Result<Vec<String>, Fault> {
        let denied =
            self.run(&ALLOWED.on(partition), None).await.map_err(Fault::harmless)?.values.strings();
        Ok(denied.iter().flatten().map(|name| String::from_utf8_lossy(name).into()).collect())
    }

    /// The first time, waits until each primary that answers has been probed for replicas.
    pub async fn await_probes(&self, keyspace: &Keyspace) {
        if !self.probed.load(Ordering::Relaxed) {
            let probes: Vec<_> = keyspace.partitions().iter().map(|one| self.waits(one)).collect();
            join_all(probes).await;
            self.probed.store(true, Ordering::Relaxed);
        }
    }

    /// Whether writes to a partition wait for a Redis replica, if that can be told soon.
    async fn waits(&self, partition: &Partition) -> Option<bool> {
        let probing = async {
            let ping = PING.on(partition);
            self.run(&ping, None).await.ok()?;
            let (node, _) = self.routes.find(ping.partition()).await.ok()?;
            let confirmer = node.confirmer(&node.lease(false).await.ok()?).clone();
            confirmer.waits().await
        };
        timeout(PROBE_PATIENCE, probing).await.ok()?
    }

    pub fn database(&self) -> i64 {
        self.address.login.db()
    }

    /// The number of the last event after which this partition, or any, may be served from other data.
    pub fn last_change(&self, partition: Option<usize>) -> u64 {
        let all = &self.routes.dialer.changes;
        partition.map_or(all, |number| &self.last_changes[number]).load(Ordering::SeqCst)
    }

    /// `store` guards each attempt.
    pub async fn run(&self, call: &Call, store: Option<&Store>) -> Result<Answer, Fault> {
        let deadline = Instant::now() + DEADLINE;
        let (mut pauses, mut hops, mut resent) = (0, 0, false);
        self.routes
            .dialer
            .is_writer
            .fetch_or(call.script.effect != Effect::Reads, Ordering::Relaxed);
        let fault = loop {
            let setback = match self.attempt(call, store, resent, deadline).await {
                Ok(answer) => return Ok(answer),
                Err(Setback::Moved(_)) if hops < HOPS => {
                    hops += 1;
                    continue;
                }
                Err(setback) => setback,
            };
            let patience = self.patience(call, &setback);
            let fault = setback.into_fault();
            tracing::debug!(script = call.script.name, %fault, "an attempt failed");
            resent |= matches!(fault, Fault::Unconfirmed(_));
            match PAUSES[..patience].get(pauses).map(|millis| Duration::from_millis(*millis)) {
                // An attempt that is cut off by the deadline would turn a refusal into a doubt.
                Some(pause) if Instant::now() + pause + DEADLINE / 16 < deadline => {
                    sleep(pause).await
                }
                _ => break fault,
            }
            metrics::counter!("threadkeep_store_retries_total").increment(1);
            (pauses, hops) = (pauses + 1, 0);
        };
        if let Ok(mut warned) = self.warned.try_lock()
            && warned.is_none_or(|last| last.elapsed() > WARN_EVERY)
        {
            *warned = Some(Instant::now());
            tracing::warn!(script = call.script.name, %fault, "a call to Redis failed");
        }
        // A later refusal says nothing about an attempt that went unanswered.
        Err(if resent { Fault::Unconfirmed(fault.to_string()) } else { fault })
    }

    /// How many pauses a setback is worth.
    fn patience(&self, call: &Call, setback: &Setback) -> usize {
        match setback {
            Setback::Final(_) => 0,
            // A read has a way on that needs no write, and a job comes back by itself.
            Setback::Wait(Fault::ReadOnly(_)) if call.promise == Promise::None => 0,
            Setback::Leave(Fault::Misconfigured(_)) => FEW,
            _ if self.routes.fails_over() => PAUSES.len(),
            _ => FEW,
        }
    }

    async fn attempt(
        &self,
        call: &Call,
        store: Option<&Store>,
        resent: bool,
        deadline: Instant,
    ) -> Result<Answer, Setback> {
        let late = || Fault::Unreachable("no connection to Redis in time".into());
        let node = timeout_at(deadline, self.routes.find(call.partition())).await;
        let (node, moved) = node.unwrap_or_else(|_| Err(late())).map_err(Setback::Leave)?;
        let lease = timeout_at(deadline, node.lease(call.bulk)).await;
        let mut lease = lease.unwrap_or_else(|_| Err(late())).map_err(|fault| {
            self.routes.doubt(&node);
            Setback::Leave(fault)
        })?;
        self.last_changes[call.number].fetch_max(moved.max(lease.change()), Ordering::SeqCst);
        // Only now, since the lease may be of a new connection.
        let guard = match store {
            Some(store) => store.guard(call).await.map_err(Setback::Final)?,
            None => Guard::NONE,
        };
        let outcome = timeout_at(deadline, converse(&mut lease, call, guard, resent)).await;
        let silent = || Setback::Leave(Fault::Unconfirmed("Redis did not answer in time".into()));
        let mut outcome = outcome.unwrap_or_else(|_| Err(silent()));
        if let Ok(answer) = &outcome {
            let confirmer = node.confirmer(&lease);
            // That there is nothing left to delete may be the work of an attempt that was not confirmed.
            let counts =
                resent || call.deletes() || matches!(answer.word, Word::Ok | Word::Replayed);
            if counts && call.promise != Promise::None {
                let confirmed = timeout_at(deadline, confirmer.confirm(call.partition())).await;
                let late = || Setback::Wait(confirm::unconfirmed("none answered in time"));
                outcome = confirmed.unwrap_or_else(|_| Err(late())).and(outcome);
            }
        }
        match &outcome {
            Err(Setback::Moved(to)) => {
                let host = if to.host.is_empty() { &node.at.host } else { &to.host };
                self.routes.moved(
                    call.partition(),
                    address::Endpoint { host: host.clone(), port: to.port },
                );
            }
            Err(Setback::Leave(_)) => {
                node.discard(lease);
                self.routes.doubt(&node);
            }
            _ => {}
        }
        outcome
    }
}

async fn converse(
    lease: &mut Lease,
    call: &Call,
    guard: Guard,
    resent: bool,
) -> Result<Answer, Setback> {
    let connection = lease.connection();
    let mut answer = match exchange::evaluate(connection, call, guard).await {
        Ok(reply) => Answer::new(reply, false).map_err(Setback::Final)?,
        Err(refusal @ (Setback::Final(Fault::Full) | Setback::Wait(Fault::ReadOnly(_))))
            if call.script.effect == Effect::Grows =>
        {
            exchange::recognise(connection, call, guard).await.ok_or(refusal)?
        }
        Err(setback) => return Err(setback),
    };
    (answer.resent, answer.is_unchecked) = (resent, guard.is_unchecked);
    Ok(answer)
}
