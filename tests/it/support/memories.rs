//! The client's calls about memories and search. They are in the project `p` unless they name one.

use reqwest::Method;
use serde_json::{Value, json};

use super::{Client, Reply, each, eventually};

fn with(mut body: Value, more: Value) -> Value {
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    body
}

impl Client {
    pub async fn store(&self, content: &str, more: Value) -> Reply {
        self.post("/v1/memories", with(json!({"project_id": "p", "content": content}), more)).await
    }

    /// Returns the memory's id.
    pub async fn remember(&self, content: &str, more: Value) -> String {
        self.store(content, more).await.ok()["memory_id"].as_str().unwrap().into()
    }

    pub async fn memory(&self, id: &str) -> Value {
        self.get(&format!("/v1/memories?ids={id}")).await.ok()["items"][0].clone()
    }

    /// The contents of one page.
    pub async fn memories(&self, query: &str) -> Value {
        each(
            &self.get(&format!("/v1/memories?project_id=p&{}", self.widened(query))).await.ok()["items"],
            "content",
        )
    }

    pub async fn forget(&self, id: &str, query: &str) -> Reply {
        Reply::of(self.request(Method::DELETE, &format!("/v1/memories/{id}?{query}"))).await
    }

    pub async fn search(&self, query: &str, more: Value) -> Reply {
        let all_users = self.sees_all(&more.to_string());
        self.post(
            "/v1/search",
            with(json!({"project_id": "p", "query": query, "all_users": all_users}), more),
        )
        .await
    }

    /// The previews of the hits.
    pub async fn found(&self, query: &str, more: Value) -> Value {
        each(&self.search(query, more).await.ok()["items"], "preview")
    }

    /// A search, once nothing is pending.
    pub async fn settled(&self, query: &str, mode: &str) -> Value {
        let mut reply = Value::Null;
        eventually("nothing is pending", async || {
            reply = self.search(query, json!({})).await.ok();
            reply["pending"] == 0 && reply["mode"] == mode
        })
        .await;
        reply["items"].take()
    }

    pub async fn context(&self, more: Value) -> Value {
        let all_users = self.sees_all(&more.to_string());
        self.post("/v1/context", with(json!({"project_id": "p", "all_users": all_users}), more))
            .await
            .ok()
    }
}
