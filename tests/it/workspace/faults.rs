//! Crashes, stalls and wrong set-ups never leave a pointer to a missing object.

use reqwest::Method;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::{half_an_upload, start_upload, status_of};
use crate::support::{
    Fault, Objects, Proxy, Replica, Reply, Rig, Workshop, each, eventually, noise, on_all_objects,
};

on_all_objects!(
    an_upload_whose_job_has_run_cannot_commit,
    a_lost_object_is_damage,
    a_replica_with_other_objects_refuses_to_start,
);

fn through_proxy(shop: &Workshop) -> (Proxy, Replica) {
    let Rig::Redis(redis) = &shop.rig else { unreachable!() };
    let proxy = Proxy::start(redis.port);
    let server = Replica::spawn(shop.command().args(["--redis-url", &proxy.url()]));
    (proxy, server)
}

async fn an_upload_whose_job_has_run_cannot_commit(shop: Workshop) {
    let server = shop.replica();
    let id = server.start(json!({})).await;
    let mut stream = half_an_upload(&shop, &server, &id).await;
    // As if the uploader had been paused for longer than its lease.
    eventually("its job has run", async || {
        shop.run_jobs().await;
        shop.contents().is_empty()
    })
    .await;
    let _ = stream.write_all(&noise(3 << 20)).await;
    assert!(status_of(&mut stream).await >= 400);
    assert_eq!(server.session(&id, "/artifacts").await.ok()["items"], json!([]));
    eventually("nothing is left", async || shop.contents().is_empty()).await;
}

async fn a_lost_object_is_damage(shop: Workshop) {
    let server = shop.replica();
    let id = server.start(json!({})).await;
    server.upload(&id, "a", "x").await.ok();
    if let Some(path) = server.session(&id, "/artifacts").await.ok()["items"][0]["path"].as_str() {
        std::fs::write(path, "").unwrap();
        Reply::of(server.artifact(Method::GET, &id, "a")).await.error(500, "damaged");
    }
    shop.lose(&shop.contents()[0]);
    Reply::of(server.artifact(Method::GET, &id, "a")).await.error(500, "damaged");
    Reply::of(server.artifact(Method::DELETE, &id, "a")).await.ok();
    shop.run_jobs().await;
    assert_eq!(shop.contents(), [""; 0]);
}

async fn a_replica_with_other_objects_refuses_to_start(shop: Workshop) {
    drop(shop.replica());
    let folder = tempfile::tempdir().unwrap();
    let other = match shop.objects {
        Objects::S3(_) => "s3://bucket/another/prefix".into(),
        _ => format!("file://{}", folder.path().display()),
    };
    let mut command = tokio::process::Command::from(shop.command());
    command
        .args(shop.rig.arguments())
        .args(["--listen", "127.0.0.1:0", "--objects-url", &other])
        .kill_on_drop(true);
    let output = tokio::time::timeout(std::time::Duration::from_secs(30), command.output())
        .await
        .unwrap()
        .unwrap();
    let message = String::from_utf8(output.stderr).unwrap();
    assert!(
        !output.status.success()
            && message.contains("--objects-url")
            && message.contains("other objects"),
        "{message}"
    );
    shop.replica().get("/readyz").await.ok();
}

/// Stops a replica between the steps of a cleanup, by holding back Redis's replies, and kills it.
async fn a_replica_killed_during_a_cleanup_leaves_no_orphan(shop: Workshop) {
    // The job's two scripts end in the flags 0 and 1, after the subject, which ends in zeros.
    for (step, objects_left) in [("0", 3), ("1", 0)] {
        let (proxy, mut doomed) = through_proxy(&shop);
        let id = doomed.start(json!({})).await;
        for name in ["a", "b", "c"] {
            doomed.upload(&id, name, "x").await.ok();
        }
        proxy.inject(Fault::DropRequest, &format!("\0\0\0\0\0\0\r\n$1\r\n{step}\r\n"), 1_000);
        doomed.close(&id).await;
        eventually("the cleanup reaches that step", async || proxy.pending() < 1_000).await;
        doomed.kill();
        assert_eq!(shop.contents().len(), objects_left);

        shop.run_jobs().await;
        let Rig::Redis(redis) = &shop.rig else { unreachable!() };
        assert!(shop.contents().is_empty() && !redis.keys().concat().contains("jobs:objects"));
    }
}

#[tokio::test]
async fn a_replica_killed_during_a_cleanup_of_a_folder_leaves_no_orphan() {
    a_replica_killed_during_a_cleanup_leaves_no_orphan(Workshop::redis_and_folder()).await;
}

#[tokio::test]
#[ignore = "needs SeaweedFS: scripts/test s3"]
async fn a_replica_killed_during_a_cleanup_of_s3_leaves_no_orphan() {
    a_replica_killed_during_a_cleanup_leaves_no_orphan(Workshop::redis_and_s3()).await;
}

#[tokio::test]
async fn an_unconfirmed_commit_keeps_the_object_exactly_if_it_applied() {
    let shop = Workshop::redis_and_folder();
    let (proxy, server) = through_proxy(&shop);
    let id = server.start(json!({})).await;
    server.upload(&id, "warm", "x").await.ok();
    // Only the commit carries the size.
    for (name, fault, times) in
        [("a", Fault::DropReply, 1), ("b", Fault::DropReply, 9), ("c", Fault::DropRequest, 9)]
    {
        proxy.inject(fault, "\r\n54321\r\n", times);
        let reply = server.upload(&id, name, noise(54_321)).await;
        assert_eq!(reply.status, if times == 1 { 200 } else { 504 }, "{}", reply.text);
    }
    shop.run_jobs().await;
    assert_eq!(
        each(&server.session(&id, "/artifacts").await.ok()["items"], "name"),
        json!(["a", "b", "warm"])
    );
    assert_eq!((shop.contents().len(), server.download(&id, "b").await), (3, noise(54_321)));
}

#[tokio::test]
#[ignore = "needs SeaweedFS: scripts/test s3"]
async fn with_s3_down_artifacts_are_unavailable_and_the_rest_works() {
    let mut shop = Workshop::redis_and_s3();
    let server = shop.replica();
    let id = server.start(json!({})).await;
    server.upload(&id, "a", "x").await.ok();
    let Objects::S3(s3) = &mut shop.objects else { unreachable!() };
    s3.kill();

    for server in [server, shop.replica()] {
        server.upload(&id, "a", "y").await.error(503, "unavailable");
        Reply::of(server.artifact(Method::GET, &id, "a")).await.error(503, "unavailable");
        server.set(&id, "k", json!(1)).await.ok();
        server.get("/readyz").await.ok();
    }
}

/// The start of an upload of `size` bytes, of which `sent` go at once.
async fn begin(server: &Replica, id: &str, size: usize, sent: usize) -> TcpStream {
    let mut stream = start_upload(server, id, size).await;
    stream.write_all(&noise(sent)).await.unwrap();
    stream
}

#[tokio::test]
async fn an_uploader_that_loses_redis_stops_and_leaves_no_orphan() {
    let shop = Workshop::redis_and_folder();
    let (proxy, server) = through_proxy(&shop);
    let id = server.start(json!({})).await;
    let Rig::Redis(redis) = &shop.rig else { unreachable!() };
    let mut streams = [begin(&server, &id, 2, 1).await, begin(&server, &id, 2, 1).await];
    let uploads = || {
        redis
            .keys()
            .iter()
            .filter(|key| key.ends_with(":uploads"))
            .map(|key| redis.run::<u32>(&["HLEN", key]))
            .sum::<u32>()
    };
    eventually("both are recorded", async || uploads() == 2).await;
    proxy.inject(Fault::DropRequest, "EVAL", usize::MAX);
    shop.run_jobs().await;

    // One finishes after its job has run. The other would go on for ever.
    streams[0].write_all(b"x").await.unwrap();
    for stream in &mut streams {
        assert!(status_of(stream).await >= 500);
    }
    proxy.inject(Fault::DropRequest, "", 0);
    eventually("nothing is left", async || shop.contents().is_empty()).await;
}

#[tokio::test]
async fn slow_uploads_keep_their_session_alive_and_hold_up_no_short_one() {
    let shop = Workshop::embedded();
    let server = shop.replica();
    let id = server.start(json!({"ttl": "2s"})).await;
    let mut slow = Vec::new();
    for _ in 0..10 {
        slow.push(begin(&server, &id, 20 << 20, 300_000).await);
    }
    let until = std::time::Instant::now() + std::time::Duration::from_secs(3);
    eventually("its time to live has passed", async || std::time::Instant::now() > until).await;
    server.upload(&id, "short", noise(1 << 20)).await.ok();
}
