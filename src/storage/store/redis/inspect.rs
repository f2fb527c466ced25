//! Asks each primary how it is set up. Nothing here is needed to serve.

use std::collections::HashMap;

use redis::aio::MultiplexedConnection;

use super::{ALLOWED, Redis, dial};
use crate::storage::store::{Fault, Keyspace};

/// What one primary says of itself.
pub(crate) struct Server {
    pub address: String,
    /// Such as `redis` or `valkey`.
    pub product: String,
    pub version: String,
    pub is_replica: bool,
    /// Whether writes wait for one of its replicas, if that could be told.
    pub waits: Option<bool>,
    pub offers_wait: bool,
    /// The fields of `INFO`, unless that is denied.
    pub info: Option<HashMap<String, String>>,
    /// Commands that are needed and that the ACL denies.
    pub denied: Vec<String>,
}

impl Redis {
    pub async fn inspect(&self, keyspace: &Keyspace) -> Result<Vec<Server>, Fault> {
        let mut servers: Vec<Server> = Vec::new();
        for partition in keyspace.partitions() {
            let mut denied = self.denied(partition).await?;
            let (node, _) = self.routes.find(ALLOWED.on(partition).partition()).await?;
            if servers.iter().any(|server| server.address == node.at.to_string()) {
                continue;
            }
            // On a connection of its own, since some proxies hang up on it.
            let wait = redis::cmd("WAIT").arg(0).arg(1).clone();
            let offers_wait = match node.lease(true).await {
                Ok(mut own) => wait.exec_async(own.connection()).await.is_ok(),
                Err(_) => false,
            };
            let mut lease = node.lease(false).await?;
            let connection = lease.connection();
            // Some services refuse a script that names no key.
            for words in [&["EVAL", "return 1", "1", &partition.key("format")][..], &["PING"]] {
                if redis::cmd(words[0]).arg(&words[1..]).exec_async(connection).await.is_err() {
                    denied.push(words[0].into());
                }
            }
            let mut hello = dial::hello(connection).await?;
            let mut said = |field| hello.remove(field).unwrap_or_default();
            servers.push(Server {
                address: node.at.to_string(),
                product: said("server"),
                version: said("version"),
                is_replica: said("role") != "master",
                waits: self.waits(partition).await,
                offers_wait,
                info: info(connection).await,
                denied,
            });
        }
        Ok(servers)
    }
}

async fn info(connection: &mut MultiplexedConnection) -> Option<HashMap<String, String>> {
    let text: String = redis::cmd("INFO").query_async(connection).await.ok()?;
    let fields = text.lines().filter_map(|line| line.split_once(':'));
    Some(fields.map(|(name, value)| (name.into(), value.into())).collect())
}
