//! How many commands Redis gets for each call.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::support::{Backend, RedisServer, Rig, Workshop, user};

/// The commands that clients send, without those by which a replica looks for jobs, losses and Redis's replicas.
async fn commands(redis: &RedisServer, work: impl Future) -> usize {
    let mut monitor = std::net::TcpStream::connect(("127.0.0.1", redis.port)).unwrap();
    monitor.write_all(b"MONITOR\r\n").unwrap();
    let mut lines = BufReader::new(monitor).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "+OK");
    work.await;
    redis.say("ECHO the-end");
    let is_a_poll = |line: &str| {
        line.contains("\"WAIT\"")
            || !line.contains("}:default:")
                && (line.contains("}:jobs") || line.contains(":format"))
                && !line.contains("barrier")
    };
    let lines = lines.take_while(|line| !line.contains("the-end"));
    lines
        .filter(|line| !line.contains(" lua] ") && !is_a_poll(line) && !line.contains("SETINFO"))
        .count()
}

#[tokio::test]
async fn a_call_on_one_record_is_one_round_trip_however_much_it_holds() {
    // Threads are then archived, and every script checks its partition's epoch.
    let shop = Workshop::redis_and_folder();
    let Rig::Redis(redis) = &shop.rig else { unreachable!() };
    let server = shop.replica_with(&["--archive-for", "1d"]);
    shop.run_jobs().await;
    let session = server.start(json!({"project_id": "p"})).await;
    for turns in [1, 900] {
        let id =
            server.create(json!({"max_turns": turns, "turns": vec![user("Hello"); turns]})).await;
        let with = |mut more: Value| {
            (more["role"], more["content"]) = (json!("user"), json!("Hello"));
            more
        };
        let call = async |name| match name {
            "append" => server.append(&id, with(json!({"files": ["a"]}))).await.ok(),
            "replay" => server.append(&id, with(json!({"idempotency_key": "k"}))).await.ok(),
            "append and read" => server.append(&id, with(json!({"history": {}}))).await.ok(),
            "tool" => server.brief("add_turn", with(json!({"continuation_id": id}))).await,
            "history" => server.history(&id, "").await.ok(),
            "budgeted history" => server.history(&id, "max_tokens=100").await.ok(),
            "thread" => server.thread(&id, "").await.ok(),
            "set" => server.set(&session, "k", json!(1)).await.ok(),
            _ => server.session(&session, "/state/k").await.ok(),
        };
        for name in [
            "append",
            "replay",
            "append and read",
            "tool",
            "history",
            "budgeted history",
            "thread",
            "set",
            "get",
        ] {
            // The first call of a script also sends its text.
            call(name).await;
            assert_eq!(commands(redis, call(name)).await, 1, "{name} with {turns} turns");
        }
    }
}

#[tokio::test]
async fn a_listing_asks_each_partition_and_then_reads_its_page() {
    let rig = Rig::new(Backend::Redis);
    let Rig::Redis(redis) = &rig else { unreachable!() };
    let server = rig.replica();
    for _ in 0..10 {
        server.create(json!({})).await;
    }
    server.list("").await.ok();
    // One that has two of the threads is asked again.
    assert!((74..=79).contains(&commands(redis, server.get("/v1/threads")).await));
    // Once for the threads that have a user, and once for the others.
    assert!((138..=143).contains(&commands(redis, server.list("all_users")).await));
}
