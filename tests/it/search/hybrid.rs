//! Embeddings: who makes them, where they are kept, and what happens without them.

use reqwest::Method;
use serde_json::json;
use threadkeep::memory::StoreMemory;
use threadkeep::search::{Embeddings, Mode, SearchMemory};
use threadkeep::{Caller, Threadkeep};

use crate::support::{
    Backend, ManualClock, Model, Mood, Replica, Rig, Workshop, binary, eventually, numbered,
    on_all_objects, user,
};

on_all_objects!(each_text_is_embedded_once_for_all_replicas_and_its_vector_ends_with_it);

const DEFAULT: &str = "text-embedding-3-small";

async fn each_text_is_embedded_once_for_all_replicas_and_its_vector_ends_with_it(shop: Workshop) {
    let model = Model::start();
    let replica = || shop.replica_with(&["--embeddings", &model.url]);
    let (a, b) = (replica(), replica());
    let memory = a.remember("the car is red", json!({})).await;
    let session = a.start(json!({"project_id": "p", "user_id": "ada"})).await;
    a.send(Method::PUT, &session, "/summary", json!({"topics": ["see a doctor"]})).await.ok();
    let turns = [vec![user("feed the cat")], numbered(2..=140)].concat();
    let cold = a
        .create(json!({"project_id": "p", "archive_for": "1d", "ttl": "1s", "turns": turns}))
        .await;
    let hot = a.create(json!({"project_id": "p", "archive_for": "off"})).await;
    a.append(&hot, user("a cat in a car")).await.ok();
    let texts = ["the car is red", "see a doctor", "feed the cat", "t140", "a cat in a car"];
    eventually("jobs embed them unasked", async || {
        texts.iter().all(|text| model.count(DEFAULT, text) > 0)
    })
    .await;
    eventually("the thread is cold", async || !shop.rig.is_hot(&cold)).await;

    for server in [&b, &replica()] {
        for (query, id) in [
            ("red automobile", &memory),
            ("physician", &session),
            ("feed feline", &format!("{cold}:1")),
        ] {
            assert_eq!(server.settled(query, "hybrid").await[0]["id"], **id, "{query}");
        }
    }
    assert_eq!(texts.map(|text| model.count(DEFAULT, text)), [1; 5]);
    let vectors = || shop.contents().iter().filter(|path| path.contains("/embeddings.")).count();
    assert_eq!(vectors(), 2);
    b.delete(&cold, "").await.ok();
    eventually("its vectors are gone", async || vectors() == 0).await;
}

#[tokio::test]
async fn another_model_embeds_again_and_so_does_one_that_comes_late() {
    let (rig, model) = (Rig::new(Backend::Redis), Model::start());
    let plain = rig.replica();
    plain.remember("the car is red", json!({})).await;
    plain.create(json!({"project_id": "p", "max_turns": 200, "turns": ([vec![user("feed the cat")], numbered(2..=140)].concat())})).await;
    assert_eq!(plain.settled("automobile feline", "keyword").await, json!([]));
    for name in ["one", "two"] {
        let mut command = binary();
        command.arg("serve").args(rig.arguments()).args([
            "--embeddings",
            &model.url,
            "--embeddings-model",
            name,
        ]);
        let server = Replica::spawn(command.env("THREADKEEP_EMBEDDINGS_KEY", "sk-test"));
        for (query, text) in [("automobile", "the car is red"), ("feline", "feed the cat")] {
            assert_eq!(server.settled(query, "hybrid").await[0]["preview"], text);
            assert_eq!(model.count(name, text), 1);
        }
    }
    assert_eq!(model.authorization().as_deref(), Some("Bearer sk-test"));
}

#[tokio::test]
async fn while_the_model_is_away_writes_work_and_search_says_keyword() {
    let (rig, model) = (Rig::new(Backend::Embedded), Model::start());
    model.set(Mood::Failing);
    let server = rig.replica_with(&["--embeddings", &model.url]);
    let by_keyword = async |content: &str| {
        let id = server.remember(content, json!({})).await;
        let reply = server.search(content, json!({})).await.ok();
        assert_eq!((&reply["mode"], &reply["items"][0]["id"]), (&json!("keyword"), &json!(id)));
        assert!(reply["pending"].as_u64() > Some(0));
    };
    by_keyword("the car is red").await;
    server.remember("a poison that the model refuses", json!({})).await;
    model.set(Mood::Working);
    assert_eq!(server.settled("automobile", "hybrid").await[0]["preview"], "the car is red");
    assert_eq!(
        server.settled("refuses", "hybrid").await[0]["preview"],
        "a poison that the model refuses"
    );
    model.set(Mood::Hanging);
    by_keyword("feed the cat").await;
}

#[tokio::test]
async fn a_memory_without_its_vector_is_not_buried_under_those_with_one() {
    let (rig, model) = (Rig::new(Backend::Embedded), Model::start());
    let keep =
        Threadkeep::open(rig.config().embeddings(Embeddings::endpoint(&model.url, "m", None)))
            .await
            .unwrap();
    let caller = Caller::local().with_project("p").unwrap();
    for n in 0..20 {
        keep.store_memory(&caller, StoreMemory::new(format!("car number {n}"))).await.unwrap();
    }
    keep.run_due_jobs().await.unwrap();
    keep.store_memory(&caller, StoreMemory::new("automobile")).await.unwrap();
    let found = keep.search_memory(&caller, SearchMemory::new("automobile")).await.unwrap();
    assert_eq!(
        (found.mode, found.pending, &*found.items[0].preview),
        (Mode::Hybrid, 1, "automobile")
    );
}

#[tokio::test]
async fn only_a_refusal_that_names_its_length_shortens_a_text() {
    let (rig, model, clock) = (Rig::new(Backend::Embedded), Model::start(), ManualClock::new());
    let config =
        rig.config().clock(clock.clone()).embeddings(Embeddings::endpoint(&model.url, "m", None));
    let (keep, caller) =
        (Threadkeep::open(config).await.unwrap(), Caller::local().with_project("p").unwrap());
    let store =
        async |text: &str| keep.store_memory(&caller, StoreMemory::new(text)).await.unwrap();
    let [first, second] = ["a", "b"].map(|letter| letter.repeat(1_200));
    model.set(Mood::Overloaded);
    for text in [&first, "venom", "short"] {
        store(text).await;
    }
    keep.run_due_jobs().await.unwrap_err();
    assert_eq!([&first[..300], &first, "short"].map(|text| model.count("m", text)), [0, 0, 1]);

    model.set(Mood::Working);
    clock.advance(11);
    keep.run_due_jobs().await.unwrap_err();
    assert_eq!([&first[..300], &first].map(|text| model.count("m", text)), [0, 1]);

    model.set(Mood::Small);
    store(&second).await;
    keep.run_due_jobs().await.unwrap();
    assert_eq!(model.count("m", &second[..300]), 1);
}
