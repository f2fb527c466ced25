//! Clients that append without pause, and note what they are told.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::Method;
use serde_json::json;
use tokio::task::JoinHandle;

use super::checker::{Outcome, Write};
use super::faults::Stage;
use crate::support::{Client, Reply, eventually, user};

const PER_THREAD: usize = 3;

pub type Clients = Arc<Mutex<Vec<Client>>>;

struct Writer {
    number: usize,
    path: String,
    clients: Clients,
    acknowledged: AtomicUsize,
    stopped: AtomicBool,
    resting: Arc<AtomicBool>,
}

pub struct Writers(Vec<(Arc<Writer>, JoinHandle<Vec<Write>>)>);

impl Writers {
    pub fn start(stage: &Stage, random: &mut fastrand::Rng) -> Self {
        let Stage { threads, clients, resting, .. } = stage;
        let start = |number| {
            let path = format!("/v1/threads/{}/turns", threads[number / PER_THREAD]);
            let (acknowledged, stopped) = Default::default();
            let writer = Arc::new(Writer {
                number,
                path,
                clients: clients.clone(),
                acknowledged,
                stopped,
                resting: resting.clone(),
            });
            (writer.clone(), tokio::spawn(writer.run(random.fork())))
        };
        Self((0..threads.len() * PER_THREAD).map(start).collect())
    }

    pub async fn all_advance(&self) {
        let goals: Vec<_> =
            self.0.iter().map(|(writer, _)| writer.acknowledged.load(SeqCst) + 5).collect();
        for ((writer, task), goal) in self.0.iter().zip(goals) {
            eventually("every writer goes on", async || {
                assert!(!task.is_finished(), "a writer failed");
                writer.acknowledged.load(SeqCst) >= goal
            })
            .await;
        }
    }

    /// The writes to each thread.
    pub async fn finish(self) -> Vec<Vec<Write>> {
        self.0.iter().for_each(|(writer, _)| writer.stopped.store(true, SeqCst));
        let mut threads: Vec<Vec<Write>> = Vec::new();
        for (writer, task) in self.0 {
            threads.resize_with(writer.number / PER_THREAD + 1, Vec::new);
            threads.last_mut().unwrap().extend(task.await.unwrap());
        }
        threads
    }
}

impl Writer {
    async fn run(self: Arc<Self>, mut random: fastrand::Rng) -> Vec<Write> {
        let mut writes = Vec::new();
        while !self.stopped.load(SeqCst) {
            while self.resting.load(SeqCst) {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            let write =
                self.write(&format!("w{}-{}", self.number, writes.len()), &mut random).await;
            self.acknowledged
                .fetch_add(matches!(write.outcome, Outcome::Acknowledged { .. }).into(), SeqCst);
            writes.push(write);
        }
        writes
    }

    /// A refused write is never repeated, so that the checker can look for it.
    async fn write(&self, name: &str, random: &mut fastrand::Rng) -> Write {
        let texts: Vec<_> =
            (0..random.usize(1..=3)).map(|part| format!("chaos {name}-{part}")).collect();
        let key = (random.u8(..4) > 0).then_some(name);
        let mut body =
            json!({"turns": texts.iter().map(user).collect::<Vec<_>>(), "idempotency_key": key});
        let mut attempts = 0;
        let outcome = loop {
            // At this pace a write is still remembered when it is repeated after a long fault.
            tokio::time::sleep(Duration::from_millis(random.u64(25..75))).await;
            attempts += 1;
            let request =
                self.clients.lock().unwrap()[random.usize(..3)].request(Method::POST, &self.path);
            match Reply::try_of(request.json(&body)).await {
                Ok(reply) if [503, 507].contains(&reply.status) => {
                    // Later, it says nothing about the attempt that was left in doubt.
                    if attempts == 1 {
                        break Outcome::Refused;
                    }
                }
                Ok(reply) if reply.status == 504 => {
                    body["idempotency_key"] = reply.json()["error"]["idempotency_key"].take()
                }
                Ok(reply) => {
                    break Outcome::Acknowledged {
                        last_seq: reply.ok()["last_seq"].as_u64().unwrap(),
                    };
                }
                Err(_) if body["idempotency_key"].is_null() => break Outcome::Abandoned,
                Err(_) => {}
            }
        };
        Write { writer: self.number, texts, outcome, attempts }
    }
}
