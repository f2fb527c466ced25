//! The numbers that both Rust and Lua use. A script writes `SHARED.NAME`, which becomes digits.

macro_rules! shared {
    ($($(#[$about:meta])* $name:ident: $type:ty = $value:expr;)+) => {
        $($(#[$about])* pub(crate) const $name: $type = $value;)+

        const ALL: &[(&str, i64)] = &[$((concat!("SHARED.", stringify!($name)), $name as i64)),+];
    };
}

shared! {
    /// How long an idempotency key is remembered.
    REMEMBER_MILLIS: i64 = 900_000;
    /// How long a write waits for the archive.
    ARCHIVE_LAG_MILLIS: i64 = 10_000;
    /// How long the record of an editor's model lasts.
    MODEL_LIFE_MILLIS: i64 = 86_400_000;
    /// How many system turns at a thread's start are pinned.
    MOST_LEADING: u64 = 100;
    /// The scores that each turn has for its paths.
    FILE_PLACES: u64 = 1_024;
    /// The paths in one history.
    HISTORY_FILES: usize = 10_000;
    /// The turns whose embeddings are kept together.
    BLOCK_TURNS: u64 = 128;
    /// The tombstones that take no room under a thread's cap.
    MOST_HOLES: u64 = 10_000;
    /// The entries that a stream of wake-ups keeps.
    MOST_WAKES: usize = 1_000;
    /// How long a topic remembers that it has had events.
    TOPIC_LIFE_MILLIS: u64 = 60_000;
    /// The chunks in one field.
    PAGE_CHUNKS: u64 = 32;

    RUN_RUNNING: u8 = 0;
    RUN_FINISHED: u8 = 1;
    RUN_CANCELLED: u8 = 2;
    RUN_LAPSED: u8 = 3;

    TASK_COMPLETED: isize = 2;
    TASK_FAILED: isize = 3;
    TASK_CANCELLED: isize = 4;

    KEEPING_AS_SET: isize = 0;
    KEEPING_WHOLE: isize = 1;
    KEEPING_BY_DEFAULT: isize = 2;
    KEEPING_CAPPED: isize = 3;
    /// A bit in the same byte as those.
    UNLIMITED: u8 = 4;

    /// Whether a thread's earlier turns have been edited since its last append. 0 is for unknown.
    PAST_INTACT: u8 = 1;
    PAST_EDITED: u8 = 2;
    /// A bit in a turn's last byte.
    FOLLOWS_EDIT: u8 = 2;

    TURN_HUMAN: isize = 1;
    TURN_SYSTEM: isize = 2;
    TURN_REASONING: isize = 3;
    TURN_OUTPUT: isize = 4;
    TURN_RESULT: isize = 5;
    TURN_TOMBSTONE: isize = 6;

    SESSION_ACTIVE: isize = 0;
    SESSION_EXPIRED: isize = 3;
    SESSION_EVICTED: isize = 4;
}

pub(super) fn fill_in(source: String) -> String {
    ALL.iter().fold(source, |source, (name, value)| source.replace(name, &value.to_string()))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::ALL;

    #[test]
    fn scripts_use_all_of_them_and_no_other() {
        let lua = crate::storage::store::trial::all_lua();
        let names = lua.split(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c));
        let used = BTreeSet::from_iter(names.filter(|name| name.starts_with("SHARED")));
        assert_eq!(used, ALL.iter().map(|(name, _)| *name).collect());
        // Otherwise filling in one would change the other.
        assert!(
            used.iter().all(|one| used.iter().filter(|other| other.starts_with(one)).count() == 1)
        );
    }
}
