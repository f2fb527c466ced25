//! Redis under Sentinel, as a cluster, over TLS and behind an ACL.

mod cluster;
mod durability;
mod managed;
mod outage;
mod security;
mod sentinel;

use serde_json::{Value, json};

use crate::support::{Client, eventually, user};

/// Appends as a careful client does: with a key, until it is acknowledged.
async fn persist(server: &Client, id: &str, text: &str) {
    let body: Value = json!({"turns": [user(text)], "idempotency_key": text});
    eventually("the turn is acknowledged", async || match server.append(id, &body).await {
        reply if [503, 504].contains(&reply.status) => false,
        reply => reply.ok().is_object(),
    })
    .await;
}
