//! The client's calls about sessions and artifacts.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{Client, Reply};

/// A name as one part of a path.
pub fn encoded(name: &str) -> String {
    utf8_percent_encode(name, NON_ALPHANUMERIC).to_string()
}

impl Client {
    pub async fn start(&self, body: Value) -> String {
        self.post("/v1/sessions", body).await.ok()["session_id"].as_str().unwrap().into()
    }

    /// A request to `/v1/sessions/{id}` and `rest`.
    pub fn in_session(&self, method: Method, id: &str, rest: &str) -> RequestBuilder {
        self.request(method, &format!("/v1/sessions/{id}{rest}"))
    }

    pub async fn session(&self, id: &str, rest: &str) -> Reply {
        Reply::of(self.in_session(Method::GET, id, rest)).await
    }

    pub async fn send(&self, method: Method, id: &str, rest: &str, body: impl ToString) -> Reply {
        Reply::of(self.in_session(method, id, rest).body(body.to_string())).await
    }

    pub async fn status(&self, id: &str) -> Value {
        self.session(id, "?peek").await.ok()["status"].take()
    }

    pub async fn close(&self, id: &str) -> Value {
        self.send(Method::POST, id, "/close", "").await.ok()
    }

    pub async fn set(&self, id: &str, key: &str, value: Value) -> Reply {
        self.send(Method::PUT, id, &format!("/state/{}", encoded(key)), json!({"value": value}))
            .await
    }

    pub fn artifact(&self, method: Method, id: &str, name: &str) -> RequestBuilder {
        self.in_session(method, id, &format!("/artifacts/{}", encoded(name)))
    }

    pub async fn upload(&self, id: &str, name: &str, bytes: impl Into<Vec<u8>>) -> Reply {
        Reply::of(self.artifact(Method::PUT, id, name).body(bytes.into())).await
    }

    pub async fn download(&self, id: &str, name: &str) -> Vec<u8> {
        let response = self.artifact(Method::GET, id, name).send().await.unwrap();
        assert_eq!(response.status(), 200, "{name}");
        response.bytes().await.unwrap().into()
    }
}
