//! SIGTERM.

use tokio::io::AsyncWriteExt;

use super::{admitted, rest_of};
use crate::support::{Backend, Outcome, Rig, binary, each, eventually, user};
use serde_json::json;

#[tokio::test]
async fn it_fails_readiness_serves_on_and_then_drains() {
    let rig = Rig::new(Backend::Embedded);
    let mut server = rig.replica_with(&["--shutdown-delay", "1h"]);
    let id = server.create(json!({})).await;
    let body = user("last words").to_string();
    let mut slow = admitted(&server, &format!("/v1/threads/{id}/turns"), body.len()).await;

    let listen = server.base.replace("http://127.0.0.1", "0.0.0.0");
    let probe = || Outcome::of(binary().arg("probe").env("THREADKEEP_LISTEN", &listen));
    probe().success();

    server.terminate();
    eventually("it is not ready", async || server.get("/readyz").await.status == 503).await;
    assert!(probe().refusal().contains("503"));
    server.get("/healthz").await.ok();
    let late = server.append(&id, user("late")).await;
    assert_eq!((late.status, late.header("Connection")), (200, "close"));

    // A second signal ends the pause, and not the drain.
    server.terminate();
    eventually("it stops listening", async || server.connect().await.is_err()).await;
    slow.write_all(body.as_bytes()).await.unwrap();
    assert!(rest_of(slow).await.starts_with("HTTP/1.1 200"));
    eventually("it exits", async || server.exit_status().is_some()).await;
    assert!(server.exit_status().unwrap().success());
    assert_eq!(each(&rig.replica().turns(&id).await, "content"), json!(["late", "last words"]));
}

#[tokio::test]
async fn the_pause_ends_by_itself_with_redis_silent_and_a_client_idle() {
    let rig = Rig::new(Backend::Redis);
    let (Rig::Redis(redis), mut server) = (&rig, rig.replica_with(&["--shutdown-delay", "200ms"]))
    else {
        unreachable!()
    };
    server.get("/readyz").await.ok();
    redis.freeze(true);
    server.terminate();
    eventually("it exits", async || server.exit_status().is_some()).await;
    assert!(server.exit_status().unwrap().success());
}
