//! Writers go on through three replicas while things break, and a checker then reads what is there.
//!
//! `CHAOS_ROUNDS` is how often each fault strikes. `CHAOS_SEED` decides their order, their targets
//! and the writers' choices, though not the timing.

mod checker;
mod faults;
mod writers;

use serde_json::json;

use self::checker::{Outcome, check};
use self::faults::Stage;
use self::writers::Writers;
use crate::support::Topology;

const THREADS: usize = 4;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}

async fn run(topology: Topology) {
    let (seed, rounds) = (setting("CHAOS_SEED", 1), setting("CHAOS_ROUNDS", 1));
    let (mut random, mut stage) = (fastrand::Rng::with_seed(seed), Stage::new(topology));
    for _ in 0..THREADS {
        let thread = json!({"max_turns": 1_000_000, "ttl": "7d"});
        stage.threads.push(stage.replicas[0].create(thread).await);
    }
    let writers = Writers::start(&stage.threads, stage.clients.clone(), &mut random);
    let mut faults = faults::of(topology);
    for _ in 0..rounds {
        random.shuffle(&mut faults);
        for fault in &faults {
            println!("seed {seed}: {fault:?}");
            stage.strike(*fault, &mut random);
            writers.all_advance().await;
        }
    }
    let mut writes = Vec::new();
    for (id, written) in stage.threads.iter().zip(writers.finish().await) {
        let turns = stage.replicas[0].turns(id).await;
        let turns = turns.as_array().unwrap().iter();
        let stored =
            turns.map(|turn| (turn["seq"].as_u64().unwrap(), turn["content"].as_str().unwrap()));
        assert_eq!(check(&written, &stored.collect::<Vec<_>>()), Ok(()));
        writes.extend(written);
    }
    let count = |outcome: fn(&Outcome) -> bool| {
        writes.iter().filter(|write| outcome(&write.outcome)).count()
    };
    println!(
        "{topology:?}: {} faults; {} writes acknowledged, {} refused, {} abandoned; {} repeated",
        faults.len() as u64 * rounds,
        count(|outcome| matches!(outcome, Outcome::Acknowledged { .. })),
        count(|outcome| *outcome == Outcome::Refused),
        count(|outcome| *outcome == Outcome::Abandoned),
        writes.iter().filter(|write| write.attempts > 1).count(),
    );
    assert!(count(|outcome| *outcome == Outcome::Refused) > 0, "no write was refused");
    assert!(writes.iter().any(|write| write.attempts > 1), "no write was repeated");
}

#[tokio::test(flavor = "multi_thread")]
async fn one_server() {
    run(Topology::Single).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn sentinel() {
    run(Topology::Sentinel).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn cluster() {
    run(Topology::Cluster).await;
}
