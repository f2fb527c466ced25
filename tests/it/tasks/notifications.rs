//! Events between replicas.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use threadkeep::notifications::{Listen, Publish};
use threadkeep::{Caller, ErrorCode, RawJson};

use crate::support::{Backend, Client, Follower, Keys, Rig, encoded, eventually, on_every_store};

on_every_store!(
    every_listener_hears_each_event_once_and_in_one_order,
    only_the_same_owner_and_topic_hear_and_nothing_is_replayed,
);

pub async fn listen(server: &Client, topic: &str) -> Follower {
    let path = format!("/v1/notifications?topic={}", encoded(topic));
    Follower::open(server.request(Method::GET, &path)).await.unwrap()
}

async fn publish(server: &Client, topic: &str, event: Value) {
    server.post("/v1/notifications", json!({"topic": topic, "event": event})).await.ok();
}

async fn every_listener_hears_each_event_once_and_in_one_order(rig: Rig) {
    let replicas = [rig.replica(), rig.replica(), rig.replica()];
    let listeners = join_all(replicas.iter().map(|server| listen(server, "t"))).await;
    let sending = join_all(replicas.iter().enumerate().map(async |(sender, server)| {
        for n in 0..60 {
            let body = json!({"topic": "t", "event": [sender, n, "line\n\ndata: x".repeat(n * 20)], "idempotency_key": format!("{sender} {n}")});
            for _ in 0..=usize::from(n % 10 == 0) {
                server.post("/v1/notifications", &body).await.ok();
            }
        }
    }));
    let hearing = join_all(listeners.into_iter().map(async |mut listener| {
        let mut heard = Vec::new();
        while heard.len() < 180 {
            let (_, event) = listener.next().await.unwrap();
            heard.push([0, 1].map(|at| event[at].as_u64().unwrap()));
        }
        heard
    }));
    let heard = tokio::join!(sending, hearing).1;
    assert!(heard[1] == heard[0] && heard[2] == heard[0]);
    for sender in 0..3 {
        assert!(heard[0].iter().filter(|event| event[0] == sender).map(|event| event[1]).eq(0..60));
    }
}

async fn only_the_same_owner_and_topic_hear_and_nothing_is_replayed(rig: Rig) {
    let keys = Keys::new();
    let (acme, other) = (keys.add("acme", &[]), keys.add("other", &[]));
    let replicas = [0, 1].map(|_| rig.replica_with(&["--keys-file", &keys.path]));
    let parties = |server: &Client| {
        let (own, foreign) = (server.with(&acme), server.with(&other));
        [
            (own.pinned("a"), "b c"),
            (own.pinned("a b"), "c"),
            (own.pinned("a"), "B c"),
            (foreign.pinned("a"), "b c"),
            (own, "b c"),
            (foreign, "b c"),
        ]
    };
    let mut listeners = Vec::new();
    for ((sender, topic), (hearer, _)) in parties(&replicas[0]).iter().zip(parties(&replicas[1])) {
        publish(sender, topic, json!("too early")).await;
        listeners.push(listen(&hearer, topic).await);
    }
    for event in [None, Some(Value::Null)] {
        for (n, (sender, topic)) in parties(&replicas[0]).iter().enumerate() {
            publish(sender, topic, event.clone().unwrap_or(json!(n))).await;
        }
    }
    for (n, listener) in listeners.iter_mut().enumerate() {
        assert_eq!(
            [listener.next().await.unwrap().1, listener.next().await.unwrap().1],
            [json!(n), Value::Null]
        );
    }
    let server = replicas[0].with(&acme);
    server.get("/v1/notifications").await.invalid("topic");
    let large = json!({"topic": "t", "event": "x".repeat(70_000)});
    server.post("/v1/notifications", large).await.error(413, "too_large");
}

#[tokio::test]
async fn a_listener_outlasts_its_topics_key_and_is_ended_by_an_outage() {
    let mut rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let mut listener = listen(&server, "t").await;
    for event in 1..=2 {
        eventually("no event waits", async || rig.key_count() == 0).await;
        publish(&server, "t", json!(event)).await;
        assert_eq!(listener.next().await.unwrap().1, event);
    }
    let Rig::Redis(redis) = &mut rig else { unreachable!() };
    redis.stop();
    eventually("the stream has ended", async || server.metric("followers").await == 0.0).await;
    assert_eq!(listener.next().await, None);
}

#[tokio::test]
async fn a_slow_listener_gets_every_event_or_an_error() {
    let rig = Rig::new(Backend::Redis);
    let (keep, caller) = (rig.library().await, Caller::local());
    let mut listeners = Vec::new();
    for (topic, count) in [("few", 5), ("many", 200), ("flood", 1_500)] {
        listeners.push(keep.listen(&caller, Listen::new(topic)).await.unwrap());
        for n in 0..count {
            keep.publish(&caller, Publish::new(topic, RawJson::new(&n).unwrap())).await.unwrap();
        }
    }
    for (place, listener) in listeners.into_iter().enumerate().rev() {
        let limited = listener.take(if place == 0 { 5 } else { usize::MAX });
        let mut heard: Vec<_> =
            tokio::time::timeout(Duration::from_secs(20), limited.collect()).await.unwrap();
        if place > 0 {
            assert_eq!(heard.pop().unwrap().unwrap_err().code(), ErrorCode::Unavailable);
        }
        let count = heard.len();
        assert!(
            count >= 5
                && heard
                    .into_iter()
                    .map(|event| event.unwrap().decode::<usize>().unwrap())
                    .eq(0..count)
        );
        eventually("no event waits", async || rig.key_count() == 0).await;
    }
}
