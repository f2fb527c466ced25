//! What holds for any file.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::{Dock, SAMPLES, fixture};
use crate::support::each;

fn config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() }
}

/// A conversation as a file of each format that grows by lines.
fn file(format: usize, id: &str, turns: &[(bool, String)]) -> String {
    let line = |(number, (asks, text)): (usize, &(bool, String))| {
        let role = if *asks { "user" } else { "assistant" };
        match format {
            0 => json!({"role": role, "content": text}),
            1 => {
                json!({"type": role, "uuid": number.to_string(), "sessionId": id, "message": {"role": role, "content": text}})
            }
            _ => {
                json!({"type": "response_item", "payload": {"type": "message", "role": role, "content": text}})
            }
        }
    };
    let head = (format == 2).then(|| json!({"type": "session_meta", "payload": {"id": id}}));
    head.into_iter()
        .chain(turns.iter().enumerate().map(line))
        .map(|line| format!("{line}\n"))
        .collect()
}

#[test]
fn a_file_that_is_imported_at_any_lengths_ends_as_if_it_had_been_imported_once() {
    let (dock, runtime) = (Dock::new(), tokio::runtime::Runtime::new().unwrap());
    let text = prop_oneof![Just("yes".to_owned()), "[x{\\]\",\\\\\n é😀]{0,9}x"];
    proptest!(config(12), |(format in 0..3_usize, mut turns in prop::collection::vec((any::<bool>(), text), 1..12), cuts: [Index; 3])| {
        let (id, name) = (uuid::Uuid::new_v4().to_string(), "growing.jsonl");
        turns.insert(0, (true, id.clone()));
        let whole = file(format, &id, &turns);
        for end in cuts.map(|cut| cut.index(whole.len())).into_iter().chain([whole.len()]) {
            dock.write(name, &whole.as_bytes()[..end]);
            dock.run(&[name, "--project", &id]);
        }
        let threads = runtime.block_on(dock.threads(&format!("project_id={id}")));
        let texts: Value = turns.iter().map(|(_, text)| text.as_str()).collect();
        prop_assert_eq!(threads.iter().map(|thread| each(&thread["turns"], "content")).collect::<Vec<_>>(), [texts]);
    });
}

proptest! {
    #![proptest_config(config(400))]

    #[test]
    fn damage_gives_no_panic_and_no_turn_that_the_server_would_refuse(
        name in select(&SAMPLES[..]),
        edits in prop::collection::vec((any::<Index>(), 0..40_usize, select(&["", "\"", "{", "}", "[", "]", "\n", "\\", "null", "\\ud83d", "\u{0}", "1e999", ",", "\"a\":"][..])), 1..5),
    ) {
        let mut bytes = fixture(name).into_bytes();
        for (place, length, text) in edits {
            let start = place.index(bytes.len());
            bytes.splice(start..(start + length.saturating_sub(20)).min(bytes.len()), text.bytes());
        }
        threadkeep::formats::fuzz(&bytes);
    }
}
