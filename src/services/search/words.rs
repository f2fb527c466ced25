//! How text becomes terms. A query goes the same way as what it is to find, so it has no syntax.

use std::borrow::Cow;
use std::ops::Range;

use chrono::{DateTime, Datelike, Month, Utc};
use frostem::{Algorithm, Stemmer};
use indexmap::IndexSet;
use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// A longer word is known by its start.
const WORD_BYTES: usize = 80;
const QUERY_TERMS: usize = 128;

/// English words that say little. They are indexed, and count in a query that has no others.
const COMMON: &str = "a about after again all also am an and any are as at be because been before \
    being both but by can could d did do does doing during each for from had has have having he her \
    here hers him his how i if in into is it its just ll m me more most my no nor not of on or other \
    our ours re s she should so some such t than that the their them then there these they this \
    those to too us ve very was we were what when where which while who whom whose why will with \
    would you your";

/// The text with its accents and syllables composed, as `each_term` needs it.
pub(super) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc_quick(text.chars()) == IsNormalized::Yes {
        text.into()
    } else {
        text.nfc().collect::<String>().into()
    }
}

/// The words by which a date is found. Its day counts only together with its month.
pub(super) fn date(time: DateTime<Utc>) -> String {
    format!("{} {}", time.format("%B %Y"), day_term(time.day(), time.month()))
}

fn day_term(day: u32, month: u32) -> String {
    format!("0{month}x{day}")
}

/// The terms to look for, each once.
pub(super) fn query_terms(query: &str) -> IndexSet<String> {
    let (query, mut telling, mut common) = (composed(query), IndexSet::new(), IndexSet::new());
    let mut previous = (None, None);
    each_term(&query, true, |place, term| {
        let word = &query[place];
        let is_common =
            word == "may" || COMMON.split(' ').any(|common| common.eq_ignore_ascii_case(word));
        let terms = if is_common { &mut common } else { &mut telling };
        terms.extend((terms.len() < QUERY_TERMS).then(|| term.to_owned()));
        // As in `8 May` and `May 8th`.
        let day = word.trim_end_matches(char::is_alphabetic).parse().ok().filter(|day| *day <= 31);
        let month = word.parse().ok().map(|month: Month| month.number_from_month());
        let date = day
            .zip(previous.1)
            .or(Option::zip(previous.0, month))
            .filter(|_| telling.len() < QUERY_TERMS);
        telling.extend(date.map(|(day, month)| day_term(day, month)));
        previous = (day, month);
    });
    if telling.is_empty() { common } else { telling }
}

pub(super) fn has_any(text: &str, terms: &IndexSet<String>) -> bool {
    let mut is_found = false;
    each_term(&composed(text), false, |_, term| is_found |= terms.contains(term));
    is_found
}

/// Gives the place and the stem of each word; of an identifier its parts too; and of a script without spaces
/// each pair of characters. Single ones would match nearly everything, so a query has none beside a pair.
pub(super) fn each_term(text: &str, of_query: bool, mut take: impl FnMut(Range<usize>, &str)) {
    let mut runs = Runs { text, of_query, at: 0, waiting: Vec::new() };
    let (stemmer, mut plain) = (Stemmer::new(Algorithm::English), String::new());
    while runs.read_run().is_some() {
        for (from, to) in runs.waiting.drain(..) {
            simplify(&text[from..to], &mut plain);
            take(from..to, &stemmer.stem(&plain));
        }
    }
}

/// Writes a word in small letters, without underscores and accents.
fn simplify(word: &str, plain: &mut String) {
    let word = &word[..word.floor_char_boundary(WORD_BYTES)];
    plain.clear();
    if word.is_ascii() {
        plain.extend(word.split('_'));
    } else {
        let kept = |c: &char| *c != '_' && !('\u{300}'..='\u{36f}').contains(c);
        for c in word.nfkd().flat_map(char::to_lowercase).filter(kept).nfc() {
            match c {
                'ς' => plain.push('σ'),
                // Latin letters that are no other with an accent, such as ß and ł.
                '\u{df}'..='\u{2af}' => plain.extend(deunicode::deunicode_char(c)),
                _ => plain.push(c),
            }
        }
    }
    plain.make_ascii_lowercase();
}

struct Runs<'a> {
    text: &'a str,
    of_query: bool,
    /// Where the next run starts, at the earliest.
    at: usize,
    /// The words of the last run, as offsets.
    waiting: Vec<(usize, usize)>,
}

/// Chinese, Japanese, Korean, Thai, Lao, Burmese and Khmer.
fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c), 0x0e00..=0x0eff | 0x1000..=0x109f | 0x1780..=0x17ff | 0x3005..=0x3007
        | 0x3040..=0x30ff | 0x3400..=0x9fff | 0xac00..=0xd7af | 0xf900..=0xfaff | 0xff66..=0xff9f | 0x20000..=0x323af)
}

fn continues_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || (!c.is_ascii() && is_combining_mark(c))
}

impl Runs<'_> {
    fn read_run(&mut self) -> Option<()> {
        let (skipped, first) =
            self.text[self.at..].char_indices().find(|(_, c)| c.is_alphanumeric())?;
        let (start, unspaced) = (self.at + skipped, is_unspaced(first));
        let rest = &self.text[start..];
        let run = &rest[..rest
            .find(|c| !continues_word(c) || is_unspaced(c) != unspaced)
            .unwrap_or(rest.len())];
        self.at = start + run.len();
        if unspaced {
            self.add_characters(run, start);
        } else {
            self.add_parts(run, start);
            self.add_exact_form(run, start);
        }
        Some(())
    }

    fn add_characters(&mut self, run: &str, start: usize) {
        let mut previous = None;
        for (at, c) in run.char_indices() {
            let (from, to) = (start + at, start + at + c.len_utf8());
            self.waiting.extend(previous.replace(from).map(|previous| (previous, to)));
            self.waiting
                .extend((!self.of_query || run.len() == c.len_utf8()).then_some((from, to)));
        }
    }

    /// As in `C++`, `F#` and `go1.2.3`. A version is known without the letters before it.
    fn add_exact_form(&mut self, run: &str, start: usize) {
        let rest = &self.text[self.at..];
        let number = &run[run.trim_end_matches(|c: char| c.is_ascii_digit()).len()..];
        if let Some(sign) = ["++", "#"].into_iter().find(|sign| rest.starts_with(sign)) {
            self.waiting.push((start, self.at + sign.len()));
        } else if rest.starts_with('.')
            && number.parse::<u64>().is_ok()
            && !self.text[..start].ends_with('.')
        {
            let digits = rest
                .bytes()
                .take(WORD_BYTES)
                .take_while(|byte| byte.is_ascii_digit() || *byte == b'.');
            let length = rest[..digits.count()].trim_end_matches('.').len();
            self.waiting.extend((length > 0).then_some((self.at - number.len(), self.at + length)));
        }
    }

    /// As in `parse_HTTPHeader`: `parse`, `HTTP`, `Header`, and then the whole.
    fn add_parts(&mut self, run: &str, start: usize) {
        let (mut from, mut previous) = (0, '_');
        let mut add = |from: usize, to: usize| {
            self.waiting.extend((from < to).then_some((start + from, start + to)))
        };
        for (at, c) in run.char_indices() {
            // The `s` of `URLs` starts no word.
            let word_follows =
                || run[at..].chars().skip(1).take(2).filter(|c| c.is_lowercase()).count() == 2;
            if c == '_' {
                add(from, at);
                from = at + 1;
            } else if c.is_uppercase()
                && (previous.is_lowercase() || (previous != '_' && word_follows()))
            {
                add(from, at);
                from = at;
            }
            previous = c;
        }
        add(from, run.len());
        if self.waiting.len() > 1 {
            self.waiting.push((start, start + run.len()));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{composed, each_term, query_terms};

    fn terms(text: &str) -> Vec<String> {
        let mut terms = Vec::new();
        each_term(&composed(text), false, |_, term| terms.push(term.to_owned()));
        terms
    }

    #[test]
    fn words_identifiers_and_unspaced_scripts_have_these_terms() {
        for (text, expected) in [
            ("Running tests!", "run test"),
            ("parse_HTTPHeader", "pars http header parsehttphead"),
            ("__init__ URLs sha256 HTTP2Server", "init url sha256 http2 server http2server"),
            ("src/db.rs::open()", "src db rs open"),
            ("Café CAFE\u{301} ＡＰＩ İstanbul", "cafe cafe api istanbul"),
            ("C++, C# and v1.20.3. In 2.", "c c++ c c# and v1 1.20.3 20 3 in 2"),
            ("python3.11 file2.txt", "python3 3.11 11 file2 txt"),
            ("Straße Łódź Ærø", "strass lodz aero"),
            ("ΟΔΟΣ οδός Ёлка デ 배", "οδοσ οδοσ елка デ 배"),
            ("连接池redis", "连 连接 接 接池 池 redi"),
        ] {
            assert_eq!(terms(text).join(" "), expected);
        }
        assert_eq!(Vec::from_iter(query_terms("What is the 连接池?")), ["连接", "接池"]);
        assert_eq!(Vec::from_iter(query_terms("The Who")), ["the", "who"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_finds_itself(text in "(\\PC|[a-cA-C_ 连接\u{301}]){0,40}") {
            let (held, wanted) = (terms(&text), query_terms(&text));
            prop_assert!(wanted.iter().all(|term| held.contains(term)));
            prop_assert_eq!(held.is_empty(), wanted.is_empty());
        }
    }
}
