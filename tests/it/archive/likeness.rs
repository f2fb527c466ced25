//! Wherever its turns are, an archived thread answers as one that Redis holds whole.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use super::Desk;
use crate::history::conversations::{Conversation, steps};
use crate::support::Workshop;

async fn compare(desk: &Desk, turns: &[Value], cap: u32, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let whole = json!({"archive_for": "off", "max_turns": 10_000, "ttl": "1000d"});
    let mut ids = [desk.create(json!({"max_turns": cap})).await, desk.create(whole).await];
    let (mut rest, mut last) = (turns, 0);
    while !rest.is_empty() {
        let batch;
        (batch, rest) = rest.split_at(random.usize(1..=rest.len().min(8)));
        let both = async |ids: &[String; 2], name, fields: Value| {
            [desk.call(name, &ids[0], fields.clone()).await, desk.call(name, &ids[1], fields).await]
        };
        both(&ids, "append", json!({"turns": batch})).await;
        last += batch.len() as u64;
        match random.u8(..8) {
            0 => drop(
                both(
                    &ids,
                    "compact",
                    json!({"summary": "so far", "through_seq": random.u64(1..=last)}),
                )
                .await,
            ),
            1 => {
                last = random.u64(1..=last);
                ids = both(&ids, "fork", json!({"at_seq": last}))
                    .await
                    .map(|child| child["thread_id"].as_str().unwrap().into());
            }
            _ => {}
        }
        desk.pass(random.choice([0, 11, 3_601]).unwrap()).await;

        let format = random.choice(["openai_chat", "openai_responses", "anthropic", "text"]);
        let history =
            json!({"max_tokens": random.u64(5..2_000), "format": format, "peek": random.bool()});
        let [mut archived, mut expected] = both(&ids, "history", history.clone()).await;
        // The paths of archived turns are known only as far back as they are read.
        let [some, all] = [&mut archived, &mut expected].map(|history| history["files"].take());
        assert!(some.as_array().unwrap().iter().all(|path| all.as_array().unwrap().contains(path)));
        assert_eq!(archived, expected, "{history}");
        let page = json!({"after_seq": random.u64(..=last), "limit": random.u32(1..20), "peek": random.bool()});
        let fields = ["turns", "has_more", "summary", "first_seq", "last_seq", "revision"];
        let [archived, expected] =
            both(&ids, "get", page).await.map(|page| fields.map(|field| page[field].clone()));
        assert_eq!(archived, expected);
    }
}

#[test]
fn pages_and_budgeted_histories_are_those_of_a_thread_with_no_cap() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let desk = runtime.block_on(Desk::new(Workshop::redis_and_folder()));
    let cases = std::env::var("PROPTEST_CASES").map_or(40, |count| count.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    };
    let outcome =
        TestRunner::new(config).run(&(steps(), 1..8_u32, any::<u64>()), |(steps, cap, seed)| {
            runtime.block_on(compare(&desk, &Conversation::of(&steps).turns, cap, seed));
            Ok(())
        });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}
