//! Clients that delete archived threads while those are being flushed, cooled and revived.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use reqwest::Method;
use serde_json::json;
use tokio::task::JoinSet;

use super::writers::Clients;
use crate::support::{Reply, numbered, user};

pub struct Deleters {
    stopped: Arc<AtomicBool>,
    tasks: JoinSet<Vec<String>>,
}

impl Deleters {
    pub fn start(clients: &Clients, random: &mut fastrand::Rng) -> Self {
        let (stopped, mut tasks) = (Arc::<AtomicBool>::default(), JoinSet::new());
        for _ in 0..8 {
            let (clients, stopped, mut random) = (clients.clone(), stopped.clone(), random.fork());
            tasks.spawn(async move {
                let mut deleted = Vec::new();
                while !stopped.load(SeqCst) {
                    deleted.extend(one_life(&clients, random.u64(500..4_000)).await);
                }
                deleted
            });
        }
        Self { stopped, tasks }
    }

    /// The threads whose delete was acknowledged.
    pub async fn finish(self) -> Vec<String> {
        self.stopped.store(true, SeqCst);
        let deleted = self.tasks.join_all().await.concat();
        assert!(deleted.len() > 20);
        deleted
    }
}

async fn one_life(clients: &Clients, millis: u64) -> Option<String> {
    let request =
        |replica: usize, method, path: &str| clients.lock().unwrap()[replica].request(method, path);
    let thread =
        json!({"ttl": "200ms", "max_turns": 2, "archive_for": "7d", "turns": numbered(1..=5)});
    let made = Reply::try_of(request(0, Method::POST, "/v1/threads").json(&thread)).await;
    tokio::time::sleep(Duration::from_millis(millis)).await;
    let id =
        made.ok().filter(|reply| reply.status == 200)?.json()["thread_id"].as_str()?.to_owned();
    let path = format!("/v1/threads/{id}");
    let delete = async {
        tokio::time::sleep(Duration::from_millis(millis % 25)).await;
        Reply::try_of(request(2, Method::DELETE, &path)).await
    };
    let (read, append, delete) = tokio::join!(
        Reply::try_of(request(0, Method::GET, &path)),
        Reply::try_of(request(1, Method::POST, &format!("{path}/turns")).json(&user("late"))),
        delete,
    );
    for reply in [read, append].into_iter().flatten() {
        assert!([200, 404, 503, 504, 507].contains(&reply.status), "{reply:?}");
    }
    delete.is_ok_and(|reply| reply.status == 200).then_some(id)
}
