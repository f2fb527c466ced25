//! Counts the tokens of one piece. Libraries keep 25 to 75 MiB of tables for that, and this keeps 5.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::LONGEST_TOKEN;
use super::slots::{self, MARK_SHIFT, RANK_BITS};

static TEXTS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/texts"));
static SLOTS: &[[u8; 8]] = include_bytes!(concat!(env!("OUT_DIR"), "/slots")).as_chunks().0;

/// A longer piece is taken in stretches of this size, so that time and memory stay in proportion.
const STRETCH: usize = 16_384;
/// The tokens this close to a stretch's end may change with what follows, and are made again.
const OVERLAP: usize = 1_024;

fn rank(token: &[u8]) -> Option<u64> {
    if token.len() > LONGEST_TOKEN {
        return None;
    }
    let (places, mark) = slots::search(token);
    for place in places {
        let slot = u64::from_le_bytes(SLOTS[place]);
        let (rest, at) = (slot ^ mark, ((slot ^ mark) >> RANK_BITS) as usize);
        if slot == 0 {
            break;
        } else if rest >> MARK_SHIFT == 0 && TEXTS[at..at + token.len()] == *token {
            return Some(rest & ((1 << RANK_BITS) - 1));
        }
    }
    None
}

pub(super) fn count(mut piece: &[u8]) -> usize {
    let (mut total, mut last) = (0, (&piece[..0], (0, 0)));
    while piece.len() > STRETCH {
        // Most pieces of this length repeat one character.
        if last.0 != &piece[..STRETCH] {
            last = (&piece[..STRETCH], tokens_up_to(&piece[..STRETCH], STRETCH - OVERLAP));
        }
        let (tokens, length) = last.1;
        (total, piece) = (total + tokens, &piece[length..]);
    }
    total + if rank(piece).is_some() { 1 } else { tokens_up_to(piece, piece.len()).0 }
}

/// How many of the text's tokens start before `bound`, and where the last of those ends.
fn tokens_up_to(text: &[u8], bound: usize) -> (usize, usize) {
    // For each byte that starts a token: where that ends, and where the one before starts.
    let (mut ends, mut before) = (vec![0; text.len() + 1], vec![0; text.len() + 1]);
    // The lowest rank is merged first, and of equals the leftmost.
    let mut pairs = BinaryHeap::with_capacity(text.len());
    let offer = |pairs: &mut BinaryHeap<_>, start: usize, end: usize| {
        if let Some(rank) = rank(&text[start..end]) {
            pairs.push(Reverse(rank << 32 | (start as u64) << 16 | end as u64));
        }
    };
    for start in 0..text.len() {
        (ends[start], before[start + 1]) = (start + 1, start);
        if start > 0 {
            offer(&mut pairs, start - 1, start + 1);
        }
    }
    while let Some(Reverse(pair)) = pairs.pop() {
        let (start, end) = ((pair >> 16) as u16 as usize, pair as u16 as usize);
        let middle = ends[start];
        if middle == 0 || ends[middle] != end {
            continue;
        }
        (ends[start], ends[middle], before[end]) = (end, 0, start);
        if start > 0 {
            offer(&mut pairs, before[start], end);
        }
        if end < text.len() {
            offer(&mut pairs, start, ends[end]);
        }
    }
    let (mut tokens, mut end) = (0, 0);
    while end < bound {
        (tokens, end) = (tokens + 1, ends[end]);
    }
    (tokens, end)
}

#[cfg(test)]
mod tests {
    use bpe_openai::o200k_base;

    use super::{STRETCH, count, rank};

    #[test]
    fn every_token_has_its_rank() {
        let bpe = &o200k_base().bpe;
        for id in 0..bpe.num_tokens() as u32 {
            assert_eq!(rank(bpe.token_bytes(id)), Some(id.into()));
        }
    }

    #[test]
    fn a_piece_of_several_stretches_counts_as_it_does_whole() {
        let mut random = fastrand::Rng::with_seed(3);
        for letters in ["=", " ", "-=", "ab", "etaoinshr", "会议的记录"] {
            let letters = Vec::from_iter(letters.chars());
            let length = random.usize(STRETCH + 1..3 * STRETCH);
            let piece: String = (0..length).map(|_| random.choice(&letters).unwrap()).collect();
            assert_eq!(
                count(piece.as_bytes()),
                o200k_base().bpe.count(piece.as_bytes()),
                "{letters:?}"
            );
        }
    }
}
