//! The word that starts a script's reply. Each script's heading says what its words mean there.

use strum::EnumString;

#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumString)]
#[cfg_attr(test, derive(strum::VariantNames))]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Word {
    Absent,
    Ahead,
    Backlog,
    Behind,
    Busy,
    Changed,
    Closed,
    Cold,
    Conflict,
    Crowded,
    Damaged,
    Ended,
    Exists,
    Fenced,
    Foreign,
    Format,
    Full,
    Gap,
    Gone,
    Held,
    Idle,
    Known,
    Leaving,
    Lost,
    Missing,
    /// The only one that may follow a write.
    Ok,
    Overdue,
    Present,
    Project,
    Recovering,
    Replayed,
    Reused,
    Skipped,
    Stale,
    Taken,
    Torn,
    Unmarked,
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use strum::VariantNames;

    use super::Word;
    use crate::storage::store::trial::all_lua;

    /// The other words that scripts have in quotes: the names of fields, and arguments.
    const NO_REPLIES: &str = "about artifact_bytes artifacts calls close code context counters \
        created deadline default delegations deleted embedding expired finish floor followed headless \
        history indexed input lead life live manifest marks message origin outcome owner patched preview question released result \
        revision run start state status summarized summary top ttl uploaded used value_bytes values whole \
        wrote";

    #[test]
    fn every_word_in_a_script_is_known_and_every_known_word_is_in_one() {
        let lua = all_lua();
        let is_word = |text: &&str| {
            text.len() > 1 && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
        };
        let quoted = lua.lines().flat_map(|line| line.split('\'').skip(1).step_by(2));
        let known = Word::VARIANTS.iter().copied().chain(NO_REPLIES.split(' '));
        assert_eq!(BTreeSet::from_iter(quoted.filter(is_word)), BTreeSet::from_iter(known));
    }
}
