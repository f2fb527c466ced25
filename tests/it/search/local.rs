//! The embedding model that runs in the process.

use serde_json::json;
use threadkeep::memory::StoreMemory;
use threadkeep::search::Embeddings;
use threadkeep::{Caller, Threadkeep};

use crate::support::{Backend, Model, Outcome, Replica, Rig, binary, each};

/// The model is downloaded on the first run.
#[tokio::test]
async fn the_real_model_finds_a_paraphrase_that_shares_no_word() {
    let (rig, cache) =
        (Rig::new(Backend::Embedded), concat!(env!("CARGO_MANIFEST_DIR"), "/.tools/models"));
    let keep = Threadkeep::open(rig.config().embeddings(Embeddings::local(cache))).await.unwrap();
    let caller = Caller::local().with_project("p").unwrap();
    let cases = [
        ("My automobile needs new tyres.", "car wheel replacement"),
        ("Maria is allergic to peanuts.", "who can't eat nuts"),
        ("The database password rotates monthly.", "how often are SQL credentials changed"),
    ];
    for (content, _) in cases {
        keep.store_memory(&caller, StoreMemory::new(content)).await.unwrap();
    }
    keep.run_due_jobs().await.unwrap();
    let (plain, hybrid) =
        (rig.replica(), rig.replica_with(&["--embeddings", &format!("{cache}/e5-small-v2")]));
    for (content, query) in cases {
        assert_eq!(plain.found(query, json!({})).await, json!([]));
        assert_eq!(hybrid.settled(query, "hybrid").await[0]["preview"], content);
    }
}

#[tokio::test]
async fn a_model_that_cannot_be_had_is_told_by_the_doctor_and_stops_no_search() {
    let (rig, folder, hub) =
        (Rig::new(Backend::Embedded), tempfile::tempdir().unwrap(), Model::start());
    let path = folder.path().to_str().unwrap();
    let command = |name: &str, more: &[&str]| {
        let mut command = binary();
        command.arg(name).args(rig.arguments()).args(more).env("HF_ENDPOINT", &hub.url);
        command
    };
    for (more, why) in [
        (&["--embeddings", path][..], "config.json"),
        (&["--embeddings", "local", "--models-dir", path], "404"),
    ] {
        let server = Replica::spawn(&mut command("serve", more));
        server.remember("still found", json!({})).await;
        let reply = server.search("found", json!({})).await.ok();
        assert_eq!(
            (&reply["mode"], each(&reply["items"], "preview")),
            (&json!("keyword"), json!(["still found"]))
        );
        let told = Outcome::of(&mut command("doctor", more));
        assert!(!told.succeeded && told.stdout.contains(why), "{told:?}");
    }
    for (more, flag) in [
        (&["--embeddings", "yes"][..], "--embeddings"),
        (&["--embeddings", "ftp://u:hunter2@127.0.0.1"], "--embeddings"),
        (&["--embeddings", "local", "--embeddings-model", "m"], "--embeddings-model"),
        (&["--search-cache", "5"], "--search-cache"),
    ] {
        let refusal = Outcome::of(&mut command("serve", more)).refusal();
        assert!(refusal.contains(flag) && !refusal.contains("hunter2"), "{refusal}");
    }
}
