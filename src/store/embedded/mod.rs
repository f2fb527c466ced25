//! The store that needs no Redis: the same scripts, on Lua 5.1 over SQLite.
//!
//! One thread owns the database. It runs the calls that are waiting in one transaction, and
//! replies only after the commit has reached the disk.

mod commands;
#[cfg(test)]
mod comparison;
mod database;
mod lua;
mod packing;
mod sorted;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use self::database::Database;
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

struct Request {
    call: Call,
    queued: Instant,
    reply: oneshot::Sender<Result<Reply, Fault>>,
}

pub(super) struct Embedded(SyncSender<Request>);

impl Embedded {
    pub async fn open(folder: PathBuf, clock: Arc<dyn Clock>) -> Result<Self> {
        let (requests, queue) = sync_channel(QUEUE);
        let (report, opened) = oneshot::channel();
        let shown = folder.display().to_string();
        let work = move || match Worker::open(&folder, clock) {
            Ok(worker) => {
                let _ = report.send(Ok(()));
                worker.serve(&queue);
            }
            Err(why) => drop(report.send(Err(why))),
        };
        let thread = std::thread::Builder::new().name("embedded-store".into());
        let outcome = match thread.spawn(work) {
            Ok(_) => opened.await.unwrap_or_else(|error| Err(error.to_string())),
            Err(error) => Err(error.to_string()),
        };
        outcome.map(|()| Self(requests)).map_err(|why| {
            Error::invalid("data_dir", format!("cannot hold the store at {shown}: {why}"))
        })
    }

    pub async fn run(&self, call: &Call) -> Result<Reply, Fault> {
        let (reply, answered) = oneshot::channel();
        let request = Request { call: call.clone(), queued: Instant::now(), reply };
        self.0.try_send(request).map_err(|_| overloaded())?;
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
}

impl Worker {
    fn open(folder: &std::path::Path, clock: Arc<dyn Clock>) -> Result<Self, String> {
        Ok(Self {
            database: Database::open(folder)?,
            interpreter: Interpreter::new().map_err(|error| error.to_string())?,
            clock,
        })
    }

    fn serve(mut self, queue: &Receiver<Request>) {
        let mut next_sweep = Instant::now();
        loop {
            if Instant::now() >= next_sweep {
                let more = self.database.sweep(self.now()).unwrap_or_else(|error| {
                    tracing::warn!(%error, "could not remove expired keys");
                    false
                });
                next_sweep = Instant::now() + if more { SWEEP_EVERY / 50 } else { SWEEP_EVERY };
            }
            match queue.recv_timeout(next_sweep.saturating_duration_since(Instant::now())) {
                Ok(first) => self.answer(std::iter::once(first).chain(queue.try_iter())),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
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
        let outcomes = self.transact(&group).unwrap_or_else(|fault| {
            self.database.abandon();
            vec![Err(fault); group.len()]
        });
        for (request, outcome) in group.into_iter().zip(outcomes) {
            let _ = request.reply.send(outcome);
        }
    }

    fn transact(&mut self, group: &[Request]) -> Result<Vec<Result<Reply, Fault>>, Fault> {
        let writes = group.iter().any(|request| request.call.script.effect != Effect::Reads);
        self.database.begin(writes)?;
        let mut outcomes = Vec::with_capacity(group.len());
        for request in group {
            self.database.mark()?;
            let outcome = self.interpreter.run(&self.database, &request.call, self.now());
            match &outcome {
                Ok(_) => self.database.keep()?,
                Err(Fault::Broken(_)) => self.database.undo()?,
                // After a failure of its own, SQLite may have ended the whole transaction.
                Err(fault) => return Err(fault.clone()),
            }
            outcomes.push(outcome);
        }
        self.database.commit()?;
        Ok(outcomes)
    }

    fn now(&self) -> i64 {
        self.clock.now().timestamp_millis()
    }
}
