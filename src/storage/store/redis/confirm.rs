//! Waits until a Redis replica has a write, and finds out whether there is one to wait for.
//!
//! `WAIT` stalls its connection, so each primary has one task with a connection for nothing else. The
//! task writes there and waits, which confirms all that the server had done before. Writes that are
//! answered meanwhile share its next round.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::FutureExt;
use redis::aio::MultiplexedConnection;
use redis::{RedisError, RedisResult};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::time::{Instant, sleep_until};

use super::address::Endpoint;
use super::dial::{Dialer, Link};
use super::setback::Setback;
use crate::base::policy::Durability;
use crate::base::together;
use crate::storage::store::{Effect, Fault, Script};

static BARRIER: LazyLock<Script> = LazyLock::new(|| {
    Script::bare("barrier", Effect::Maintains, include_str!("../lua/barrier.lua"))
});
static CONFIRMED: LazyLock<Script> = LazyLock::new(|| {
    Script::bare("confirmed", Effect::Maintains, include_str!("../lua/confirmed.lua"))
});

/// How long a write or a probe waits, and how often one probes. Less than a connection waits for a reply.
const WAIT_MILLIS: u64 = 1_000;
/// The first probe is short, since the first write of a process waits for it.
const FIRST_PROBE_MILLIS: u64 = 100;
/// Under `auto`, writes wait for this long after a replica has confirmed anything.
const EXPECTED_FOR: Duration = Duration::from_secs(30);

/// A key that stands for a write's partition, and who waits for it.
type Ask = (String, oneshot::Sender<Result<(), Setback>>);

/// The task of one connection to a primary. It ends with the last of these.
#[derive(Clone)]
pub(super) struct Confirmer {
    asks: mpsc::UnboundedSender<Ask>,
    /// Whether writes wait for a replica, once that is known.
    waits: watch::Receiver<Option<bool>>,
}

impl Confirmer {
    pub fn start(dialer: Arc<Dialer>, at: Endpoint, link: Link) -> Self {
        let ((asks, asked), (told, waits)) = (mpsc::unbounded_channel(), watch::channel(None));
        let mut task =
            Task { dialer, at, link, own: None, home: Some(0), confirmed: None, waits: told };
        match task.dialer.durability {
            Durability::Auto => {}
            fixed => task.tell(Some(fixed == Durability::Replicated)),
        }
        together::spawn(task.run(asked));
        Self { asks, waits }
    }

    /// Returns once all that the server has answered so far is as durable as it has to be.
    pub async fn confirm(&self, partition: &str) -> Result<(), Setback> {
        if *self.waits.borrow() == Some(false) {
            return Ok(());
        }
        let (reply, replied) = oneshot::channel();
        let _ = self.asks.send((partition.to_owned(), reply));
        let (mut waits, lost) = (self.waits.clone(), || unconfirmed("the connection was lost"));
        tokio::select! {
            outcome = replied => outcome.unwrap_or_else(|_| Err(Setback::Leave(lost()))),
            // The task may by now be in a long probe.
            true = waits.wait_for(|waits| *waits == Some(false)).map(|seen| seen.is_ok()) => Ok(()),
        }
    }

    /// Whether writes wait for a replica. It returns after the first probe that works.
    pub async fn waits(mut self) -> Option<bool> {
        *self.waits.wait_for(Option::is_some).await.ok()?
    }
}

pub(super) fn unconfirmed(why: impl std::fmt::Display) -> Fault {
    Fault::Unconfirmed(format!("no Redis replica confirmed the write: {why}"))
}

fn failed(error: RedisError) -> Setback {
    Setback::Wait(unconfirmed(error))
}

struct Task {
    dialer: Arc<Dialer>,
    at: Endpoint,
    /// The connection whose writes are confirmed.
    link: Link,
    own: Option<Link>,
    /// The first partition that this server has, which holds its note. In a cluster it may have none.
    home: Option<usize>,
    /// When this task last had a confirmation.
    confirmed: Option<Instant>,
    waits: watch::Sender<Option<bool>>,
}

impl Task {
    async fn run(mut self, mut asks: mpsc::UnboundedReceiver<Ask>) {
        let (probes, mut due) = (self.dialer.durability == Durability::Auto, Instant::now());
        let mut is_first = true;
        while !self.link.driver.is_finished() {
            let mut waiting = Vec::new();
            tokio::select! {
                biased;
                count = asks.recv_many(&mut waiting, usize::MAX) => if count == 0 { break },
                () = sleep_until(due), if probes && self.home.is_some() => {}
            }
            let waits = *self.waits.borrow();
            let outcome = match waiting.last() {
                _ if probes && (waits.is_none() || Instant::now() >= due) => {
                    let millis = if is_first { FIRST_PROBE_MILLIS } else { WAIT_MILLIS };
                    (due, is_first) = (Instant::now() + Duration::from_millis(millis), false);
                    self.probe(millis).await
                }
                Some((partition, _)) if waits == Some(true) => self.wait(partition).await,
                _ => Ok(()),
            };
            for (_, reply) in waiting {
                let _ = reply.send(outcome.clone());
            }
        }
        self.tell(None);
    }

    /// As `wait`, but it also decides whether writes wait from now on.
    async fn probe(&mut self, millis: u64) -> Result<(), Setback> {
        let (home, is_noted) = self.read_note().await?;
        let is_expected =
            is_noted || self.confirmed.is_some_and(|time| time.elapsed() < EXPECTED_FOR);
        if is_expected {
            self.tell(Some(true));
        }
        // Where there is no replica, an idle store is not written to.
        if is_expected || self.has_replica(millis).await? {
            match self.wait(&home).await {
                Ok(()) => {
                    self.tell(Some(true));
                    if self.dialer.is_writer.load(Relaxed) {
                        let mut note = redis::cmd("EVAL");
                        note.arg(&CONFIRMED.source).arg(1).arg(note_key(&home));
                        let note = note.arg(EXPECTED_FOR.as_millis() as u64);
                        let _ = note.exec_async(self.connection().await?).await;
                    }
                    return Ok(());
                }
                Err(setback) if is_expected => return Err(setback),
                Err(_) => {}
            }
        }
        self.tell(Some(false));
        Ok(())
    }

    /// The key of the home partition, and whether any process has had a confirmation lately.
    async fn read_note(&mut self) -> Result<(String, bool), Setback> {
        let partitions = self.dialer.partitions.clone();
        for number in self.home.into_iter().chain(0..partitions.len()) {
            let mut exists = redis::cmd("EXISTS");
            let exists = exists.arg(note_key(&partitions[number]));
            let found = exists.query_async(self.connection().await?).await;
            match self.watched(found) {
                Err(error) if matches!(error.code(), Some("MOVED" | "ASK")) => {}
                found => {
                    self.home = Some(number);
                    return Ok((partitions[number].clone(), found.map_err(failed)?));
                }
            }
        }
        (self.home, self.confirmed) = (None, None);
        self.tell(None);
        Err(Setback::Wait(unconfirmed("this node has no partition")))
    }

    /// A server that refuses `WAIT`, or hangs up on it, has none that could confirm.
    async fn has_replica(&mut self, millis: u64) -> Result<bool, Setback> {
        let mut wait = redis::cmd("WAIT");
        let count = wait.arg(1).arg(millis).query_async(self.connection().await?).await;
        match self.watched::<u32>(count) {
            Err(error) if error.is_timeout() => Err(failed(error)),
            count => Ok(count.is_ok_and(|count| count > 0)),
        }
    }

    async fn wait(&mut self, partition: &str) -> Result<(), Setback> {
        let mut commands = redis::pipe();
        commands.cmd("EVAL").arg(&BARRIER.source).arg(1).arg(format!("{partition}:barrier"));
        commands.ignore().cmd("WAIT").arg(1).arg(WAIT_MILLIS);
        let count = commands.query_async::<(u32,)>(self.connection().await?).await;
        if self.watched(count).map_err(failed)? == (0,) {
            return Err(Setback::Wait(unconfirmed("none answered in time")));
        }
        self.confirmed = Some(Instant::now());
        Ok(())
    }

    async fn connection(&mut self) -> Result<&mut MultiplexedConnection, Setback> {
        let own = match self.own.take().filter(|own| !own.driver.is_finished()) {
            Some(own) => own,
            None => {
                let lost = |why: String| Setback::Leave(unconfirmed(why));
                let own =
                    self.dialer.primary(&self.at).await.map_err(|why| lost(why.to_string()))?;
                // While the writes' connection is open too, no restart has come between them.
                match redis::cmd("PING").exec_async(&mut self.link.connection).await {
                    Err(error) if error.code().is_none() => return Err(lost(error.to_string())),
                    _ => own,
                }
            }
        };
        Ok(&mut self.own.insert(own).connection)
    }

    /// Gives up a connection that has not answered.
    fn watched<T>(&mut self, outcome: RedisResult<T>) -> RedisResult<T> {
        self.own.take_if(|_| outcome.as_ref().is_err_and(RedisError::is_io_error));
        outcome
    }

    fn tell(&mut self, waits: Option<bool>) {
        let before = self.waits.send_replace(waits);
        if before == waits {
            return;
        }
        let gauge = |waits| metrics::gauge!("threadkeep_durability", "mode" => if waits { "replicated" } else { "primary" });
        before.into_iter().for_each(|waits| gauge(waits).decrement(1));
        waits.into_iter().for_each(|waits| gauge(waits).increment(1));
        let redis = self.at.to_string();
        match (before, waits) {
            (_, Some(true)) => tracing::info!(redis, "writes wait for a Redis replica"),
            (None, Some(false)) => tracing::info!(redis, "the primary alone acknowledges writes"),
            (_, Some(false)) => tracing::warn!(
                redis,
                "no Redis replica has answered for {EXPECTED_FOR:?}, so the primary alone acknowledges writes"
            ),
            (_, None) => {}
        }
    }
}

fn note_key(partition: &str) -> String {
    format!("{partition}:confirmed")
}
