//! Cuts text into the pieces that no token crosses. ASCII needs no regular expression for that, and each
//! thread remembers the counts of short pieces.

use std::cell::RefCell;
use std::sync::LazyLock;

use regex::Regex;

use super::merges;

/// o200k's pattern, but for its rule that the last of several spaces goes with what follows.
static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    let (upper, lower) = (r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]");
    let (lead, end) = (r"[^\r\n\p{L}\p{N}]?", "(?i:'s|'t|'re|'ve|'m|'ll|'d)?");
    let words = format!("{lead}{upper}*{lower}+{end}|{lead}{upper}+{lower}*{end}");
    let others = r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+";
    Regex::new(&format!("^(?:{words}|{others})")).expect("the pattern is valid")
});

/// 512 KiB for each thread that counts.
const SLOT_BITS: u32 = 15;

thread_local! {
    /// Each is a piece in 15 bytes, its length in 4 bits and its count in 4.
    static COUNTS: RefCell<Box<[u128]>> = RefCell::new(vec![0; 1 << SLOT_BITS].into());
}

pub(super) fn count(text: &str) -> usize {
    COUNTS.with_borrow_mut(|counts| {
        let (mut rest, mut total) = (text, 0);
        while !rest.is_empty() {
            let length = ascii_piece(rest.as_bytes()).unwrap_or_else(|| any_piece(rest));
            total += count_piece(rest.as_bytes(), length, counts);
            rest = &rest[length..];
        }
        total
    })
}

/// For the first `length` bytes.
fn count_piece(text: &[u8], length: usize, counts: &mut [u128]) -> usize {
    let encode = || merges::count(&text[..length]);
    let bytes = match (length, text.first_chunk()) {
        (1, _) => return 1,
        (16.., _) => return encode(),
        (_, Some(bytes)) => *bytes,
        (_, None) => std::array::from_fn(|at| text.get(at).copied().unwrap_or(0)),
    };
    let key = (u128::from_le_bytes(bytes) & ((1 << (8 * length)) - 1)) << 4 | length as u128;
    let hash = ((key >> 64) as u64 ^ key as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let slot = &mut counts[(hash >> (64 - SLOT_BITS)) as usize];
    if *slot >> 4 != key {
        *slot = key << 4 | encode() as u128;
    }
    (*slot & 15) as usize
}

fn any_piece(text: &str) -> usize {
    let piece = PIECE.find(text).map_or(text, |found| found.as_str());
    let is_spaces = piece.trim().is_empty() && !piece.ends_with(['\r', '\n']);
    match piece.char_indices().next_back() {
        Some((last @ 1.., _)) if is_spaces && piece.len() < text.len() => last,
        _ => piece.len(),
    }
}

fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

fn is_break(byte: &u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}

fn is_mark(byte: &u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric() && !is_space(byte)
}

/// Where a run ends. `None` if it ends at a character that is not ASCII, which may belong to it.
fn run(text: &[u8], from: usize, belongs: impl Fn(&u8) -> bool) -> Option<usize> {
    let end = from + text[from..].iter().take_while(|byte| belongs(byte)).count();
    text.get(end).is_none_or(u8::is_ascii).then_some(end)
}

/// The length of the first piece by o200k's pattern, if ASCII alone decides it.
fn ascii_piece(text: &[u8]) -> Option<usize> {
    let first = text.first().filter(|first| first.is_ascii())?;
    if first.is_ascii_digit() {
        return run(&text[..text.len().min(3)], 0, u8::is_ascii_digit);
    }
    let start = usize::from(!first.is_ascii_alphabetic() && !is_break(first));
    if text.get(start).is_some_and(u8::is_ascii_alphabetic) {
        let end = run(text, run(text, start, u8::is_ascii_uppercase)?, u8::is_ascii_lowercase)?;
        return Some(end + contraction(&text[end..])?);
    }
    let start = usize::from(*first == b' ');
    if text.get(start).is_some_and(is_mark) {
        return run(text, run(text, start, is_mark)?, |byte| is_break(byte) || *byte == b'/');
    }
    let end = run(text, 0, is_space)?;
    Some(match text[..end].iter().rposition(is_break) {
        Some(last) => last + 1,
        // The last space goes with what follows.
        None if end > 1 && end < text.len() => end - 1,
        None => end,
    })
}

fn contraction(text: &[u8]) -> Option<usize> {
    let [b'\'', rest @ ..] = text else { return Some(0) };
    let starts =
        |end: &&[u8]| rest.get(..end.len()).is_some_and(|own| own.eq_ignore_ascii_case(end));
    let ends: [&[u8]; 7] = [b"s", b"t", b"re", b"ve", b"m", b"ll", b"d"];
    let length = ends.into_iter().find(starts).map_or(0, |end| end.len() + 1);
    rest.first().is_none_or(u8::is_ascii).then_some(length)
}

#[cfg(test)]
mod tests {
    use bpe_openai::o200k_base;

    use super::{any_piece, ascii_piece, count};

    #[test]
    fn pieces_and_counts_are_the_tokenizers_own() {
        let odd = "the|HTTP|Server|a|'|'s|'RE|'l|'ll|'ſ| |  |\n|\r\n|\t|/|1|2345|.|é|É|会|\u{301}|٣|\u{a0}|\u{85}|—|🦀|internationalisation";
        let (odd, mut random) = (Vec::from_iter(odd.split('|')), fastrand::Rng::with_seed(11));
        for _ in 0..20_000 {
            let mut text = String::new();
            for _ in 0..random.usize(1..12) {
                match random.u8(..4) {
                    0 => text.push(random.char('\0'..='\x7f')),
                    _ => text += random.choice(&odd).unwrap(),
                }
            }
            let piece = o200k_base().split(&text).next().unwrap().len();
            assert!(
                ascii_piece(text.as_bytes()).map_or(!text.is_ascii(), |own| own == piece),
                "{text:?}"
            );
            assert_eq!(any_piece(&text), piece, "{text:?}");
            assert_eq!(count(&text), o200k_base().count(text.as_str()), "{text:?}");
        }
        let prose = include_str!("../../../LICENSE-APACHE");
        assert_eq!(count(prose), o200k_base().count(prose));
    }
}
