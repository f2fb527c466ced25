//! Tasks and notifications. `tests/clients/test_tasks.py` runs an rmcp server's as several processes.

mod ending;
mod lifecycle;
mod notifications;
mod tools;

use serde_json::{Value, json};

use crate::support::{Client, Reply};

/// A task and its worker's token, through one replica.
#[derive(Clone)]
struct Job {
    server: Client,
    id: String,
    token: Value,
}

impl Job {
    async fn start(server: &Client, body: Value) -> Self {
        let mut made = server.post("/v1/tasks", body).await.ok();
        let id = made["task_id"].as_str().unwrap().into();
        Self { server: server.clone(), id, token: made["token"].take() }
    }

    fn through(&self, server: &Client) -> Self {
        Self { server: server.clone(), ..self.clone() }
    }

    async fn get(&self, query: &str) -> Reply {
        self.server.get(&format!("/v1/tasks/{}?{query}", self.id)).await
    }

    async fn send(&self, action: &str, mut body: Value) -> Reply {
        if ["progress", "finish"].contains(&action) && body.get("token").is_none() {
            body["token"] = self.token.clone();
        }
        self.server.post(&format!("/v1/tasks/{}/{action}", self.id), body).await
    }

    async fn answer(&self, responses: Value) -> Value {
        self.send("input", json!({"input_responses": responses})).await.ok()
    }
}

async fn listed(server: &Client, query: &str) -> Vec<String> {
    let page = server.get(&format!("/v1/tasks?{query}")).await.ok();
    let id = |task: &Value| task["task_id"].as_str().unwrap().into();
    page["items"].as_array().unwrap().iter().map(id).collect()
}

/// Too large for Redis.
fn large() -> Value {
    json!({"content": "long result ".repeat(100_000)})
}
