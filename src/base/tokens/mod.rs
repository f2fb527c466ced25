//! Token counts in OpenAI's o200k encoding.

mod merges;
mod pieces;
mod slots;

/// In bytes. None is shorter than one.
const LONGEST_TOKEN: usize = 128;

/// Counts `text`. Special tokens such as `<|endoftext|>` count as the ordinary text they are.
pub(crate) fn count(text: &str) -> usize {
    pieces::count(text)
}

/// Whether `text` counts at most `budget` tokens, without reading far past that.
pub(crate) fn fits(text: &str, budget: usize) -> bool {
    text.len() <= budget
        || (text.len() <= budget.saturating_mul(LONGEST_TOKEN) && count(text) <= budget)
}

/// A long start of `text`, cut between characters, that `wrap` turns into at most `budget`
/// tokens. `None` if even the empty start is too much.
pub(crate) fn longest_start(
    text: &str,
    budget: usize,
    wrap: impl Fn(&str) -> String,
) -> Option<&str> {
    let start = |end: usize| &text[..text.floor_char_boundary(end)];
    let passes = |end: usize| fits(&wrap(start(end)), budget);
    if !passes(0) {
        return None;
    }
    // Doubling first keeps the work in proportion to the budget, not to the text.
    let (mut good, mut bad) = (0, budget.max(1).saturating_mul(4));
    while passes(bad) {
        if bad >= text.len() {
            return Some(text);
        }
        (good, bad) = (bad, bad.saturating_mul(2));
    }
    // The last half percent is not worth more passes over a large text.
    while bad - good > (good / 200).max(1) {
        let middle = good + (bad - good) / 2;
        if passes(middle) {
            good = middle;
        } else {
            bad = middle;
        }
    }
    Some(start(good))
}

/// How many of the first `items` count at most `budget` tokens as a JSON list.
pub(crate) fn how_many_fit(items: &[impl serde::Serialize], budget: usize) -> usize {
    let mut spent = 0;
    let fitting = items.iter().take_while(|item| {
        spent += count(crate::RawJson::encode(item).as_str()) + 1;
        spent <= budget
    });
    fitting.count()
}
