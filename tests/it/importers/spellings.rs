//! Files as people really save them give what clean ones do.

use serde_json::{Value, json};

use super::{Dock, SAMPLES, fixture, skipped};
use crate::support::each;

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect()
}

/// Without what differs between any two imports.
fn essence(thread: &Value) -> Value {
    let mut turns = thread["turns"].clone();
    for turn in turns.as_array_mut().unwrap() {
        let time: chrono::DateTime<chrono::Utc> =
            turn["timestamp"].as_str().unwrap().parse().unwrap();
        turn["timestamp"] =
            json!((chrono::Utc::now() - time).num_days().gt(&0).then_some(time.timestamp()));
    }
    let is_dated = thread["tool_name"] != "cursor";
    json!([thread["title"], is_dated.then_some(&thread["created_at"]), turns])
}

#[tokio::test]
async fn every_format_in_every_spelling() {
    let dock = Dock::new();
    for name in SAMPLES {
        let clean = fixture(name);
        let spellings = [
            clean.clone().into_bytes(),
            format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
            utf16(&clean.replace('\n', "\r\n"), u16::to_le_bytes),
            utf16(clean.trim_end(), u16::to_be_bytes),
            format!("\n \n{}", clean.replace('\n', " \n\t\n")).into(),
            clean.replace('\n', "\r").into(),
            clean
                .replace("2026-03-02T", "2026/03/02 ")
                .replace("Z\"", " UTC\"")
                .replace("1772445601", "\"1772445601000\"")
                .into(),
            clean.replace("\"user\"", "\"User\"").replace("\"assistant\"", "\"ASSISTANT \"").into(),
        ];
        let mut expected = None;
        for (index, bytes) in spellings.iter().enumerate() {
            dock.write(name, bytes);
            dock.run(&[name]).success();
            let thread = dock.thread().await;
            assert_eq!(
                &essence(&thread),
                expected.get_or_insert_with(|| essence(&thread)),
                "{name}, spelling {index}"
            );
            dock.server.delete(thread["thread_id"].as_str().unwrap(), "").await.ok();
        }
    }
}

#[tokio::test]
async fn what_is_unclear_is_named_by_its_line_and_not_guessed() {
    let dock = Dock::new();
    let lines: [&[u8]; 5] = [
        b"Exported on Monday",
        br#"{"Role":"Human","Content":"a","timestamp":"01/02/2026"}"#,
        b"{\"role\":\"user\",\"content\":\"caf\xe9\"}",
        br#"{"role":"user","content":"torn"#,
        br#"{"role":"assistant","content":"b"}"#,
    ];
    let report = dock.import("a.jsonl", lines.join(&b'\n'));
    assert_eq!(
        json!(["not valid JSON", "unclear", "not UTF-8"].map(|words| skipped(&report, words))),
        json!([[1, 1], [1, 2], [1, 3]])
    );
    assert_eq!(each(&dock.thread().await["turns"], "content"), json!(["a", "b"]));
    dock.write("bare.json", &utf16(&fixture("zen.json"), u16::to_le_bytes)[2..]);
    assert!(dock.run(&["bare.json"]).refusal().contains("UTF-16 without a byte-order mark"));
}
