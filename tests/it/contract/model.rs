//! Seeded random operations, compared after each step with a plain list of what should be kept.

use serde_json::{Value, json};

use crate::support::{Client, Rig, each, on_every_store};

on_every_store!(random_operations_keep_what_a_simple_model_keeps);

#[derive(Clone)]
struct Model {
    id: String,
    cap: usize,
    /// Every turn ever added.
    turns: Vec<Value>,
    /// How many of them the cap has passed.
    passed: usize,
    /// The seqs that are still kept.
    kept: Vec<usize>,
}

impl Model {
    /// Applies the cap, and says how many turns that loses.
    fn settle(&mut self) -> usize {
        self.passed = self.passed.max(self.turns.len().saturating_sub(self.cap));
        let role = |seq: usize| self.turns[seq - 1]["role"].as_str().unwrap();
        let question = self.kept.iter().copied().rfind(|seq| role(*seq) == "user");
        let before = self.kept.len();
        let keeps = |seq: &usize| {
            *seq > self.passed || Some(*seq) == question || (*seq, role(*seq)) == (1, "system")
        };
        self.kept = self.kept.iter().copied().filter(keeps).collect();
        before - self.kept.len()
    }

    async fn check(&self, server: &Client) {
        let kept: Vec<&Value> = self.kept.iter().map(|seq| &self.turns[seq - 1]).collect();
        let stored = server.turns(&self.id).await;
        assert_eq!(each(&stored, "seq"), json!(self.kept));
        assert_eq!(each(&stored, "content"), each(&json!(kept), "content"));

        let mut files = Vec::new();
        for path in kept.iter().rev().flat_map(|turn| turn["files"].as_array().unwrap()) {
            if !files.contains(&path) {
                files.push(path);
            }
        }
        let history = server.history(&self.id, "").await.ok();
        assert_eq!(history["files"], json!(files));
        assert_eq!(each(&history["messages"], "content"), each(&stored, "content"));
    }
}

async fn random_operations_keep_what_a_simple_model_keeps(rig: Rig) {
    let server = rig.replica();
    for seed in 0..8 {
        let mut random = fastrand::Rng::with_seed(seed);
        let cap = random.usize(1..8);
        let id = server.create(json!({"max_turns": cap})).await;
        let mut model = Model { id, cap, turns: Vec::new(), passed: 0, kept: Vec::new() };
        for _ in 0..30 {
            match random.u8(0..8) {
                0 => {
                    model.cap = random.usize(1..8);
                    server.patch(&model.id, json!({"max_turns": model.cap})).await.ok();
                    model.settle();
                }
                1 if !model.turns.is_empty() => {
                    let at = random.usize(model.passed + 1..=model.turns.len());
                    let fork = server.act(&model.id, "fork", json!({"at_seq": at})).await.ok();
                    server.delete(&model.id, "").await.ok();
                    model.id = fork["thread_id"].as_str().unwrap().into();
                    model.turns.truncate(at);
                    model.kept.retain(|seq| *seq <= at);
                }
                _ => {
                    let before = model.turns.len();
                    for seq in before + 1..=before + random.usize(1..5) {
                        let role =
                            random.choice(["system", "user", "assistant", "assistant"]).unwrap();
                        let files: Vec<_> =
                            (0..random.u8(0..3)).map(|_| random.u8(0..9).to_string()).collect();
                        model.turns.push(json!({"role": role, "content": random.u32(..).to_string(), "files": files}));
                        model.kept.push(seq);
                    }
                    let added = server
                        .append(&model.id, json!({"turns": model.turns[before..]}))
                        .await
                        .ok();
                    assert_eq!(added["dropped_turns"], model.settle(), "seed {seed}");
                }
            }
            model.check(&server).await;
        }
        server.delete(&model.id, "").await.ok();
    }
    assert_eq!(rig.key_count(), 0);
}
