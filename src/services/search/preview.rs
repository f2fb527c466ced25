//! The part of a text that shows why it was found.

use indexmap::IndexSet;

use super::words;

const BYTES: usize = 300;
/// Shown before the first match.
const LEAD_BYTES: usize = 60;
const WORD_BYTES: usize = 30;

/// The stretch with the most different terms, on one line.
pub(super) fn preview(text: &str, terms: &IndexSet<String>) -> String {
    let text = words::composed(text);
    let pieces =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|piece| !piece.is_empty());
    let line = pieces.collect::<Vec<_>>().join(" ");
    if line.len() <= BYTES {
        return line;
    }
    let mut matches = Vec::new();
    words::each_term(&line, false, |place, term| {
        matches.extend(terms.get_index_of(term).map(|term| (place.start, term)));
    });
    let variety = |first: &usize| {
        let near = matches[*first..]
            .iter()
            .take_while(|(at, _)| *at < matches[*first].0 + BYTES - 2 * LEAD_BYTES);
        near.fold(0_u128, |seen, (_, term)| seen | 1 << (term % 128)).count_ones()
    };
    let best = (0..matches.len()).rev().max_by_key(variety).map_or(0, |first| matches[first].0);
    let from = line.ceil_char_boundary(best.saturating_sub(LEAD_BYTES).min(line.len() - BYTES));
    // Whole words, where there are spaces to go by.
    let is_near = |space: &usize| from > 0 && *space < WORD_BYTES && from + space < best;
    let from = line[from..].find(' ').filter(is_near).map_or(from, |space| from + space + 1);
    let to = line.floor_char_boundary(from + BYTES);
    let last_space = line[from..to].rfind(' ').map(|space| from + space);
    let to = last_space
        .filter(|space| to < line.len() && to - space < WORD_BYTES && *space > best)
        .unwrap_or(to);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", mark(from > 0), &line[from..to], mark(to < line.len()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{BYTES, preview, words};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_preview_is_short_and_full_and_shows_the_match(
            before in "(连{0,200}|[a-c🧵é \\n]{0,400})",
            after in "(|连{0,200}|[a-c🧵é \\n]{0,400})",
        ) {
            let text = format!("{before} x {after}");
            let shown = preview(&text, &words::query_terms("x"));
            prop_assert!(shown.contains('x') && shown.len() <= BYTES + 6, "{shown}");
            prop_assert!(!shown.contains('…') || shown.len() > BYTES - 70, "{shown}");
        }
    }
}
