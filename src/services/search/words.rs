//! How text becomes terms. A query goes the same way as what it is to find, so it has no syntax.

use std::borrow::Cow;

use chrono::{DateTime, Datelike, Month, Utc};
use indexmap::IndexSet;
use tantivy::tokenizer::{
    AsciiFoldingFilter, Stemmer, TextAnalyzer, Token, TokenStream, Tokenizer,
};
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

pub(super) fn analyzer() -> TextAnalyzer {
    analyzer_for(Words { of_query: false })
}

fn analyzer_for(words: Words) -> TextAnalyzer {
    TextAnalyzer::builder(words).filter(AsciiFoldingFilter).filter(Stemmer::default()).build()
}

/// The text with its accents and syllables composed, as the analyzer needs it.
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
    analyzer_for(Words { of_query: true }).token_stream(&query).process(&mut |token| {
        let word = &query[token.offset_from..token.offset_to];
        let is_common =
            word == "may" || COMMON.split(' ').any(|common| common.eq_ignore_ascii_case(word));
        let terms = if is_common { &mut common } else { &mut telling };
        terms.extend((terms.len() < QUERY_TERMS).then(|| token.text.clone()));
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

/// Gives each word in small letters; of an identifier its parts too; and of a script without spaces
/// each character and each pair.
#[derive(Clone)]
struct Words {
    /// Single characters would match nearly everything.
    of_query: bool,
}

impl Tokenizer for Words {
    type TokenStream<'a> = Stream<'a>;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Stream<'a> {
        Stream {
            text,
            of_query: self.of_query,
            at: 0,
            waiting: Vec::new(),
            token: Token::default(),
        }
    }
}

struct Stream<'a> {
    text: &'a str,
    of_query: bool,
    /// Where the next run starts, at the earliest.
    at: usize,
    /// What is left of the last run, as offsets, last first.
    waiting: Vec<(usize, usize)>,
    token: Token,
}

/// Chinese, Japanese, Korean, Thai, Lao, Burmese and Khmer.
fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c), 0x0e00..=0x0eff | 0x1000..=0x109f | 0x1780..=0x17ff | 0x3005..=0x3007
        | 0x3040..=0x30ff | 0x3400..=0x9fff | 0xac00..=0xd7af | 0xf900..=0xfaff | 0xff66..=0xff9f | 0x20000..=0x323af)
}

fn continues_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || (!c.is_ascii() && is_combining_mark(c))
}

impl Stream<'_> {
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
            self.add_characters(run, start)
        } else {
            self.add_parts(run, start)
        }
        self.waiting.reverse();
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

impl TokenStream for Stream<'_> {
    fn advance(&mut self) -> bool {
        let Some((from, to)) =
            self.waiting.pop().or_else(|| self.read_run().and_then(|()| self.waiting.pop()))
        else {
            return false;
        };
        let (word, token) = (&self.text[from..to], &mut self.token);
        let word = &word[..word.floor_char_boundary(WORD_BYTES)];
        token.text.clear();
        if word.is_ascii() {
            token.text.extend(word.split('_'));
            token.text.make_ascii_lowercase();
        } else {
            let kept = |c: &char| *c != '_' && !('\u{300}'..='\u{36f}').contains(c);
            token.text.extend(
                word.nfkd()
                    .flat_map(char::to_lowercase)
                    .map(|c| if c == 'ς' { 'σ' } else { c })
                    .filter(kept)
                    .nfc(),
            );
        }
        (token.offset_from, token.offset_to, token.position) =
            (from, to, token.position.wrapping_add(1));
        true
    }

    fn token(&self) -> &Token {
        &self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.token
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{analyzer, composed, query_terms};

    fn terms(text: &str) -> Vec<String> {
        let mut terms = Vec::new();
        analyzer()
            .token_stream(&composed(text))
            .process(&mut |token| terms.push(token.text.clone()));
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
