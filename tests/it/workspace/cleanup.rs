//! However a session or an upload ends, its objects go.

use futures_util::future::join_all;
use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::{half_an_upload, status_of};
use crate::support::{Workshop, each, eventually, noise, on_all_objects};

on_all_objects!(
    fifty_sessions_under_a_cap_of_ten_leave_ten,
    a_session_that_expires_with_no_replica_up_is_cleaned_later,
    a_replica_killed_during_an_upload_leaves_no_orphan,
    a_session_closed_during_an_upload_keeps_nothing_of_it,
    cleaning_an_old_life_spares_the_reopened_session,
);

async fn fifty_sessions_under_a_cap_of_ten_leave_ten(shop: Workshop) {
    let replicas = [(); 2].map(|()| shop.replica_with(&["--max-sessions", "10"]));
    let work = async |n: usize| {
        let id = replicas[n % 2].start(json!({})).await;
        // It may be evicted before, during or after this.
        let status = replicas[(n + 1) % 2].upload(&id, "a", noise(n)).await.status;
        assert!(status == 200 || status == 404, "{status}");
        (id, n)
    };
    // Ten have their objects for certain before the others arrive at once.
    let mut sessions = join_all((50..60).map(work)).await;
    sessions.extend(join_all((0..50).map(work)).await);

    let mut live = Vec::new();
    for (id, size) in &sessions {
        match replicas[0].status(id).await.as_str().unwrap() {
            "active" => live.push((id, *size)),
            other => assert_eq!(other, "evicted"),
        }
    }
    assert_eq!(live.len(), 10);
    let listed = replicas[1].get("/v1/sessions?all_users&status=active").await.ok();
    assert_eq!(each(&listed["items"], "session_id").as_array().unwrap().len(), 10);
    eventually("ten objects are left", async || shop.contents().len() == 10).await;
    for (id, size) in live {
        assert_eq!(replicas[0].download(id, "a").await, noise(size));
    }
}

async fn a_session_that_expires_with_no_replica_up_is_cleaned_later(shop: Workshop) {
    // The second session's record is gone too by the time that a replica looks.
    let mut deadline = String::new();
    for history in ["90d", "1ms"] {
        let server = shop.replica_with(&["--session-history", history]);
        let id = server.start(json!({"ttl": "3s"})).await;
        server.upload(&id, "deep/in/a/folder", "x").await.ok();
        deadline = server.session(&id, "?peek").await.ok()["expires_at"].as_str().unwrap().into();
    }
    assert_eq!(shop.contents().len(), 2);
    let deadline = chrono::DateTime::parse_from_rfc3339(&deadline).unwrap();
    eventually("both have expired", async || {
        chrono::Utc::now() > deadline + chrono::TimeDelta::milliseconds(50)
    })
    .await;
    let _server = shop.replica();
    eventually("nothing is left", async || shop.contents().is_empty()).await;
}

async fn a_replica_killed_during_an_upload_leaves_no_orphan(shop: Workshop) {
    let mut doomed = shop.replica();
    let id = doomed.start(json!({})).await;
    doomed.upload(&id, "whole", "before").await.ok();
    let _stream = half_an_upload(&shop, &doomed, &id).await;
    doomed.kill();
    assert_eq!(shop.contents().len(), 2);

    let server = shop.replica();
    assert_eq!(
        each(&server.session(&id, "/artifacts").await.ok()["items"], "name"),
        json!(["whole"])
    );
    eventually("the half is gone", async || shop.contents().len() == 1).await;
    assert_eq!(server.download(&id, "whole").await, b"before");

    drop(half_an_upload(&shop, &server, &id).await);
    eventually("a client's abandoned half is gone too", async || shop.contents().len() == 1).await;
}

async fn a_session_closed_during_an_upload_keeps_nothing_of_it(shop: Workshop) {
    let server = shop.replica();
    let id = server.start(json!({})).await;
    let mut stream = half_an_upload(&shop, &server, &id).await;
    server.close(&id).await;
    let _ = stream.write_all(&noise(3 << 20)).await;
    assert!(status_of(&mut stream).await >= 400);
    eventually("nothing is left", async || shop.contents().is_empty()).await;
}

async fn cleaning_an_old_life_spares_the_reopened_session(shop: Workshop) {
    let server = shop.replica();
    let id = server.start(json!({"key": "k"})).await;
    // Eleven lives, so that the first one's folders are told from the eleventh's.
    for life in 1..=11 {
        server.upload(&id, "a", life.to_string()).await.ok();
        if life < 11 {
            server.close(&id).await;
            server.start(json!({"key": "k"})).await;
            assert_eq!(server.session(&id, "/artifacts").await.ok()["items"], json!([]));
        }
    }
    eventually("one object is left", async || shop.contents().len() == 1).await;
    shop.run_jobs().await;
    assert_eq!(server.download(&id, "a").await, b"11");
}
