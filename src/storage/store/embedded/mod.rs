//! The store that needs no Redis: the same scripts, on Lua 5.1 over SQLite.
//!
//! One thread owns the database. It runs the calls that are waiting in one transaction, and
//! replies only after the commit has reached the disk.

mod commands;
#[cfg(test)]
mod comparison;
mod database;
mod disk;
mod lua;
mod packing;
mod sorted;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use self::database::Database;
use self::disk::Reserve;
use self::lua::Interpreter;
use super::{Call, Effect, Fault, Reply};
use crate::{Clock, Error, Result};

/// Calls that may wait. More are refused.
const QUEUE: usize = 4_096;
/// Calls in one transaction.
const GROUP: usize = 128;
/// A call that has waited this long is refused without running.
const PATIENCE: Duration = Duration::from_secs(10);
const SWEEP_EVERY: Duration = Duration::from_secs(1);
/// What is deleted leaves the files within 10 seconds, even if an attempt or two are blocked.
const SCRUB_EVERY: Duration = Duration::from_secs(2);
const REBUILD_EVERY: Duration = Duration::from_secs(300);

struct Request {
    call: Call,
    queued: Instant,
    reply: oneshot::Sender<Result<Reply, Fault>>,
}

pub(super) struct Embedded {
    pub reserve: Arc<Reserve>,
    requests: SyncSender<Request>,
    /// It is dropped after `requests`, whose end stops the worker.
    ending: Ending,
}

/// A process that has deleted something waits for the worker to scrub the files.
struct Ending {
    worker: Option<JoinHandle<()>>,
    has_deleted: AtomicBool,
}

impl Drop for Ending {
    fn drop(&mut self) {
        if let Some(worker) = self.worker.take().filter(|_| self.has_deleted.load(Relaxed)) {
            let _ = worker.join();
        }
    }
}

impl Embedded {
    pub async fn open(folder: PathBuf, clock: Arc<dyn Clock>) -> Result<Self> {
        let (requests, queue) = sync_channel(QUEUE);
        let (report, opened) = oneshot::channel();
        let shown = folder.display().to_string();
        let work = move || match Worker::open(&folder, clock) {
            Ok(worker) => {
                let _ = report.send(Ok(worker.database.reserve.clone()));
                worker.serve(&queue);
            }
            Err(why) => drop(report.send(Err(why))),
        };
        let thread = std::thread::Builder::new().name("embedded-store".into());
        let outcome = match thread.spawn(work) {
            Ok(worker) => opened
                .await
                .unwrap_or_else(|error| Err(error.to_string()))
                .map(|reserve| (worker, reserve)),
            Err(error) => Err(error.to_string()),
        };
        let ending = |worker| Ending { worker: Some(worker), has_deleted: AtomicBool::new(false) };
        outcome.map(|(worker, reserve)| Self { reserve, requests, ending: ending(worker) }).map_err(
            |why| Error::invalid("data_dir", format!("cannot hold the store at {shown}: {why}")),
        )
    }

    pub async fn run(&self, call: Call) -> Result<Reply, Fault> {
        let (reply, answered) = oneshot::channel();
        self.ending.has_deleted.fetch_or(call.deletes(), Relaxed);
        let request = Request { call, queued: Instant::now(), reply };
        self.requests.try_send(request).map_err(|_| overloaded())?;
        let stopped = |_| Err(Fault::Unconfirmed("the embedded store stopped".into()));
        answered.await.unwrap_or_else(stopped)
    }
}

fn overloaded() -> Fault {
    Fault::Unreachable("too many calls are waiting for the embedded store".into())
}

struct Worker {
    database: Database,
    interpreter: Interpreter,
    clock: Arc<dyn Clock>,
    next_rebuild: Instant,
}

impl Worker {
    fn open(folder: &std::path::Path, clock: Arc<dyn Clock>) -> Result<Self, String> {
        Ok(Self {
            database: Database::open(folder)?,
            interpreter: Interpreter::new().map_err(|error| error.to_string())?,
            clock,
            next_rebuild: Instant::now(),
        })
    }

    fn serve(mut self, queue: &Receiver<Request>) {
        let (mut next_sweep, mut next_scrub) = (Instant::now(), Instant::now() + SCRUB_EVERY);
        let mut has_deleted = false;
        loop {
            if Instant::now() >= next_sweep {
                let more = self.sweep();
                next_sweep = Instant::now() + if more { SWEEP_EVERY / 50 } else { SWEEP_EVERY };
            }
            if Instant::now() >= next_scrub {
                self.scrub();
                next_scrub = Instant::now() + SCRUB_EVERY;
            }
            match queue.recv_timeout(next_sweep.saturating_duration_since(Instant::now())) {
                Ok(first) => {
                    let waiting = std::iter::once(first).chain(queue.try_iter());
                    self.answer(waiting.inspect(|request| has_deleted |= request.call.deletes()));
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) if has_deleted => return self.scrub(),
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    /// Says whether more expired keys may be left.
    fn sweep(&self) -> bool {
        let sweep = || self.database.sweep(self.clock.now().timestamp_millis());
        let outcome = match sweep() {
            Err(Fault::Full) => self.database.using_reserve(sweep),
            outcome => outcome,
        };
        outcome.unwrap_or_else(|error| {
            tracing::warn!(%error, "could not remove expired keys");
            false
        })
    }

    fn scrub(&mut self) {
        if Instant::now() >= self.next_rebuild {
            if let Err(error) = self.database.rebuild() {
                tracing::warn!(%error, "could not rid the store's file of what an earlier release deleted");
            }
            self.next_rebuild = Instant::now() + REBUILD_EVERY;
        }
        if let Err(error) = self.database.scrub() {
            tracing::debug!(%error, "could not empty the store's log");
        }
    }

    fn answer(&mut self, waiting: impl Iterator<Item = Request>) {
        let mut group = Vec::new();
        for request in waiting.take(GROUP) {
            if request.queued.elapsed() < PATIENCE {
                group.push(request);
            } else {
                let _ = request.reply.send(Err(overloaded()));
            }
        }
        let (database, clock) = (&self.database, &*self.clock);
        let mut transact = |calls: &[&Call]| {
            let outcomes = transact(database, &mut self.interpreter, clock, calls);
            outcomes.inspect_err(|_| database.abandon())
        };
        let calls: Vec<_> = group.iter().map(|request| &request.call).collect();
        let outcomes = match transact(&calls) {
            // Each on its own, so that one that needs room keeps no other from running.
            Err(Fault::Full) => database.using_reserve(|| {
                let mut alone = |call: &Call| {
                    database.reserve.release();
                    match transact(&[call]) {
                        Err(Fault::Full) if call.script.effect == Effect::Maintains => {
                            database.without_overwriting(|| transact(&[call]))
                        }
                        outcomes => outcomes,
                    }
                };
                calls.iter().map(|call| alone(call)?.remove(0)).collect()
            }),
            outcomes => outcomes.unwrap_or_else(|fault| vec![Err(fault); group.len()]),
        };
        for (request, outcome) in group.into_iter().zip(outcomes) {
            let _ = request.reply.send(outcome);
        }
    }
}

fn transact(
    database: &Database,
    interpreter: &mut Interpreter,
    clock: &dyn Clock,
    calls: &[&Call],
) -> Result<Vec<Result<Reply, Fault>>, Fault> {
    database.begin(calls.iter().any(|call| call.script.effect != Effect::Reads))?;
    let (mut outcomes, mut has_grown) = (Vec::with_capacity(calls.len()), false);
    for call in calls {
        database.mark()?;
        let outcome = interpreter.run(database, call, clock.now().timestamp_millis());
        match &outcome {
            Ok(reply) => {
                has_grown |= call.script.effect == Effect::Grows && reply.is_ok();
                database.keep()?;
            }
            Err(Fault::Broken(_)) => database.undo()?,
            // After a failure of its own, SQLite may have ended the whole transaction.
            Err(fault) => return Err(fault.clone()),
        }
        outcomes.push(outcome);
    }
    if has_grown {
        database.keep_reserve()?;
    }
    database.commit()?;
    Ok(outcomes)
}
