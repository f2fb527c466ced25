//! Events between replicas.

use futures_util::StreamExt;
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use threadkeep::notifications::{Listen, Publish};
use threadkeep::{Caller, ErrorCode, RawJson, Threadkeep};

use crate::support::{
    Backend, Client, Follower, Keys, ManualClock, Rig, encoded, eventually, on_every_store,
};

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

fn remove(rig: &Rig, keys: impl Fn(&str) -> bool) {
    let Rig::Redis(redis) = rig else { unreachable!() };
    redis.keys().iter().filter(|key| keys(key)).for_each(|key| redis.say(&format!("DEL {key}")));
}

fn holds_events(key: &str) -> bool {
    key.contains(":topic:") && !key.ends_with(":state")
}

#[tokio::test]
async fn a_listener_outlasts_its_topics_keys_and_is_ended_by_an_outage() {
    let mut rig = Rig::new(Backend::Redis);
    let server = rig.replica();
    let mut listener = listen(&server, "t").await;
    for event in 0..3 {
        let body = json!({"topic": "t", "event": event, "idempotency_key": "the same"});
        server.post("/v1/notifications", body).await.ok();
        assert_eq!(listener.next().await.unwrap().1, event);
        let Rig::Redis(redis) = &rig else { unreachable!() };
        match event {
            0 => {
                eventually("it has expired", async || {
                    !redis.keys().iter().any(|key| holds_events(key))
                })
                .await
            }
            _ => remove(&rig, |key| key.contains(":topic:")),
        }
    }
    let Rig::Redis(redis) = &mut rig else { unreachable!() };
    redis.stop();
    eventually("the stream has ended", async || server.metric("followers").await == 0.0).await;
    assert_eq!(listener.next().await, None);
}

#[tokio::test]
async fn a_slow_listener_gets_each_event_or_an_error_and_a_flood_is_refused() {
    let rig = Rig::new(Backend::Redis);
    // It stands still, so that no event is old.
    let keep = Threadkeep::open(rig.config().clock(ManualClock::new())).await.unwrap();
    let caller = Caller::local();
    let send = async |event: Value| {
        keep.publish(&caller, Publish::new("t", RawJson::new(&event).unwrap())).await
    };
    let [slow, late] = [0, 1].map(|_| keep.listen(&caller, Listen::new("t")));
    let (slow, late) = (slow.await.unwrap(), late.await.unwrap());
    for n in 0..1_200 {
        send(json!(n)).await.unwrap();
    }
    let number = |event: threadkeep::Result<RawJson>| event.unwrap().decode::<usize>().unwrap();
    assert_eq!(slow.take(1_200).map(number).collect::<Vec<_>>().await, Vec::from_iter(0..1_200));
    remove(&rig, holds_events);
    let mut heard: Vec<_> = late.collect().await;
    assert_eq!(heard.pop().unwrap().unwrap_err().code(), ErrorCode::Unavailable);
    assert!(heard.into_iter().map(number).enumerate().all(|(place, event)| place == event));

    let noise: String = std::iter::repeat_with(fastrand::alphanumeric).take(65_000).collect();
    let sent = join_all((0..400).map(|_| send(json!(noise)))).await;
    let refused: Vec<_> = sent.into_iter().filter_map(Result::err).collect();
    assert!(
        (1..150).contains(&refused.len())
            && refused.iter().all(|error| error.code() == ErrorCode::RateLimited)
    );
}
