//! How much of a question's evidence search finds, on conversations in LoCoMo's or BEAM's format.
//!
//! `cargo bench --bench recall -- FILE [EMBEDDINGS]` starts its own servers and prints a table of
//! `docs/performance.md`. `EMBEDDINGS` is a value of `--embeddings`; `local` by default.

#[expect(dead_code, reason = "the other benchmarks use the rest")]
mod server;

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use chrono::NaiveDateTime;
use serde_json::{Value, json};

use crate::server::{RedisServer, Server};

/// Threads of turns that each have a label, and questions with the labels of their evidence.
struct Conversation {
    threads: Vec<Vec<(String, Value)>>,
    questions: Vec<(Value, HashSet<String>)>,
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Each session is a thread.
fn locomo(sample: &Value) -> Conversation {
    let conversation = &sample["conversation"];
    let thread = |(name, session): (&String, &Value)| {
        let date = conversation[format!("{name}_date_time")].as_str()?;
        let date = NaiveDateTime::parse_from_str(date, "%I:%M %p on %d %B, %Y")
            .unwrap()
            .and_utc()
            .to_rfc3339();
        let turn = |said: &Value| {
            let parts: Vec<_> =
                ["text", "blip_caption"].iter().filter_map(|part| said[part].as_str()).collect();
            let role =
                if said["speaker"] == conversation["speaker_a"] { "user" } else { "assistant" };
            let turn = json!({"role": role, "name": said["speaker"], "content": parts.join(" "), "timestamp": date});
            (said["dia_id"].as_str().unwrap().into(), turn)
        };
        Some(list(session).map(turn).collect())
    };
    let question = |asked: &Value| {
        let cited = list(&asked["evidence"]).filter_map(Value::as_str);
        let labels = cited
            .flat_map(|labels| labels.split([';', ',', ' ']))
            .filter(|label| !label.is_empty());
        (asked["question"].clone(), labels.map(String::from).collect())
    };
    // Those of category 5 have no answer.
    let questions =
        list(&sample["qa"]).filter(|asked| asked["category"] != 5).map(question).collect();
    Conversation {
        threads: conversation.as_object().unwrap().iter().filter_map(thread).collect(),
        questions,
    }
}

fn beam(chat: &Value) -> Conversation {
    let turn = |said: &Value| {
        (said["id"].to_string(), json!({"role": said["role"], "content": said["content"]}))
    };
    let question = |asked: &Value| {
        (asked["question"].clone(), list(&asked["evidence"]).map(Value::to_string).collect())
    };
    Conversation {
        threads: list(&chat["threads"]).map(|thread| list(thread).map(turn).collect()).collect(),
        questions: list(&chat["questions"]).map(question).collect(),
    }
}

/// Returns each turn's label, by the id of its hit.
async fn load(
    server: &Server,
    project: &str,
    conversation: &Conversation,
) -> HashMap<String, String> {
    let mut labels = HashMap::new();
    for thread in &conversation.threads {
        let turns = Vec::from_iter(thread.iter().map(|(_, turn)| turn));
        let made = server
            .post("/v1/threads", json!({"project_id": project, "max_turns": 1_000, "turns": turns}))
            .await;
        let id = made["thread_id"].as_str().unwrap();
        labels.extend(
            (1..).zip(thread).map(|(seq, (label, _))| (format!("{id}:{seq}"), label.clone())),
        );
    }
    labels
}

async fn measure(samples: &[Value], embeddings: &str) {
    let redis = RedisServer::start(&[]);
    let (server, mode) = (
        Server::start(&redis, &["--embeddings", embeddings]),
        if embeddings == "off" { "keyword" } else { "hybrid" },
    );
    let (mut shares, mut turns, mut loading, mut asking) = (Vec::new(), 0, 0.0, 0.0);
    for (number, sample) in samples.iter().enumerate() {
        let (project, start) = (format!("conversation-{number}"), Instant::now());
        let conversation = if sample["qa"].is_null() { beam(sample) } else { locomo(sample) };
        let labels = load(&server, &project, &conversation).await;
        server.settle(&project).await;
        (turns, loading) = (turns + labels.len(), loading + start.elapsed().as_secs_f64());
        for (question, evidence) in
            conversation.questions.iter().filter(|asked| !asked.1.is_empty())
        {
            let (search, start) =
                (json!({"project_id": project, "query": question, "limit": 10}), Instant::now());
            let reply = server.post("/v1/search", search).await;
            asking += start.elapsed().as_secs_f64();
            assert_eq!(reply["mode"], mode);
            let hits = reply["items"]
                .as_array()
                .unwrap()
                .iter()
                .map(|hit| &labels[hit["id"].as_str().unwrap()]);
            shares.push(
                hits.filter(|label| evidence.contains(label.as_str())).count() as f64
                    / evidence.len() as f64,
            );
        }
    }
    let (count, recall) = (shares.len() as f64, 100.0 * shares.iter().sum::<f64>());
    let (per_turn, per_query) = (1e3 * loading / turns as f64, 1e3 * asking / count);
    println!(
        "| {mode} | {turns} | {count} | {:.1} | {per_turn:.1} ms | {per_query:.1} ms |",
        recall / count
    );
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let Some(path) = arguments.next() else {
        return eprintln!("Usage: cargo bench --bench recall -- FILE [EMBEDDINGS]");
    };
    let samples: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    println!(
        "| Mode | Turns | Questions | Recall@10 | Indexing a turn | A query |\n|---|---|---|---|---|---|"
    );
    measure(&samples, "off").await;
    match arguments.next().as_deref().unwrap_or("local") {
        "off" => {}
        embeddings => measure(&samples, embeddings).await,
    }
}
