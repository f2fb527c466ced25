//! Compares what writers were told with what a thread holds.

use std::collections::HashMap;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    Acknowledged {
        last_seq: u64,
    },
    /// The writer was told that nothing had changed.
    Refused,
    /// The writer never learned. It may have applied, even after the writer's later writes.
    Abandoned,
}

#[derive(Debug)]
pub struct Write {
    pub writer: usize,
    /// Each is unique.
    pub texts: Vec<String>,
    pub outcome: Outcome,
    pub attempts: usize,
}

/// Each writer's writes are in the order in which it made them. `stored` has each turn's `seq`.
pub fn check(writes: &[Write], stored: &[(u64, &str)]) -> Result<(), String> {
    let mut places = HashMap::new();
    for (expected, &(seq, text)) in (1..).zip(stored) {
        if seq != expected {
            return Err(format!("turn {expected} is numbered {seq}"));
        }
        if let Some(first) = places.insert(text, seq) {
            return Err(format!("`{text}` is doubled, at {first} and {seq}"));
        }
    }
    let mut latest = HashMap::new();
    for write in writes {
        let found: Vec<u64> =
            write.texts.iter().filter_map(|text| places.remove(&text[..])).collect();
        let whole = found.len() == write.texts.len() && found.is_sorted_by(|a, b| a + 1 == *b);
        let flaw = match (write.outcome, found.last()) {
            (Outcome::Refused | Outcome::Abandoned, None) => continue,
            (Outcome::Refused, Some(_)) => "applied although it was refused",
            (_, None) => "is lost",
            _ if !whole => "is torn",
            (Outcome::Abandoned, _) => continue,
            (_, Some(end)) if latest.insert(write.writer, *end) > Some(*end) => "is out of order",
            (Outcome::Acknowledged { last_seq }, Some(end)) if last_seq != *end => "is misplaced",
            _ => continue,
        };
        return Err(format!("{write:?} {flaw}: {found:?}"));
    }
    places.keys().next().map_or(Ok(()), |text| Err(format!("`{text}` was never written")))
}

#[test]
fn it_finds_each_kind_of_flaw() {
    let write = |texts: &str, outcome| Write {
        writer: 0,
        texts: texts.split(' ').map(String::from).collect(),
        outcome,
        attempts: 1,
    };
    let verdict = |first_ends: u64, stored: &str| {
        let writes = [
            write("a b", Outcome::Acknowledged { last_seq: first_ends }),
            write("r", Outcome::Refused),
            write("x y", Outcome::Abandoned),
            write("c", Outcome::Acknowledged { last_seq: 3 }),
        ];
        check(&writes, &(1..).zip(stored.split(' ')).collect::<Vec<_>>())
    };
    assert_eq!((verdict(2, "a b c"), verdict(2, "a b c x y")), (Ok(()), Ok(())));
    for (first_ends, stored, flaw) in [
        (2, "a b", "lost"),
        (2, "a b c c", "doubled"),
        (2, "a b c r", "refused"),
        (2, "a c b", "torn"),
        (2, "a b c x", "torn"),
        (5, "x y c a b", "out of order"),
        (2, "a b x y c", "misplaced"),
        (2, "a b c z", "never written"),
    ] {
        assert!(verdict(first_ends, stored).unwrap_err().contains(flaw), "{stored}");
    }
    assert!(check(&[], &[(2, "a")]).unwrap_err().contains("numbered"));
}
