//! A store that is lost or rolled back, and what comes back by itself.

mod costs;
mod ledger;
mod ownership;
mod records;
mod threads;
mod upgrade;

use crate::support::{Client, RedisServer, Rig, Workshop, eventually};

pub fn redis(shop: &mut Workshop) -> &mut RedisServer {
    let Rig::Redis(redis) = &mut shop.rig else { unreachable!() };
    redis
}

/// Waits until a server lists again.
pub async fn restored(server: &Client) {
    eventually("it has been restored", async || server.list("").await.status == 200).await;
}

/// Removes every witness, so that no epoch shows what the store lacks.
async fn remove_witnesses(shop: &Workshop) {
    let bucket = shop.bucket();
    for path in bucket.paths().await {
        if path.starts_with(".threadkeep/") && path.matches('.').count() > 1 {
            bucket.remove(&path).await;
        }
    }
}
