//! Which of an index's documents have each term. Documents are known by their slots.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexSet;

use super::words;

/// BM25's constants: how soon repeats stop counting, and how much length counts.
const SATURATION: f32 = 1.2;
const LENGTH_WEIGHT: f32 = 0.6;
/// How much more a form such as `C++` or `1.2.3` counts than a word.
const EXACT: f32 = 3.0;
/// What the table takes for a term, beside its postings.
const TERM_BYTES: usize = 96;

/// The words that some slots now have, or `None` for those that have been emptied.
pub(super) type Edits = BTreeMap<u32, Option<String>>;

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct Posting {
    slot: u32,
    count: u8,
}

#[derive(Default)]
pub(super) struct Keywords {
    postings: HashMap<Box<str>, Vec<Posting>>,
    /// Of all terms together.
    posted: usize,
    /// The number of terms in each slot.
    lengths: Vec<u32>,
}

fn rarity(term: &str, documents: f32, holders: f32) -> f32 {
    ((documents - holders + 0.5) / (holders + 0.5)).ln_1p()
        * if term.contains(['+', '#', '.']) { EXACT } else { 1.0 }
}

/// How rare a query's terms are in one part of what is searched, or in several.
#[derive(Default)]
pub(super) struct Census {
    documents: usize,
    /// For each term.
    holders: Vec<usize>,
}

impl Census {
    pub fn absorb(&mut self, other: &Self) {
        self.documents += other.documents;
        self.holders.resize(self.holders.len().max(other.holders.len()), 0);
        self.holders.iter_mut().zip(&other.holders).for_each(|(own, more)| *own += more);
    }

    /// Of the terms whose bits are set.
    pub fn weight(&self, terms: &IndexSet<String>, matched: u128) -> f32 {
        let own =
            terms.iter().zip(&self.holders).enumerate().filter(|(at, _)| matched >> at & 1 == 1);
        own.map(|(_, (term, holders))| rarity(term, self.documents as f32, *holders as f32)).sum()
    }
}

impl Keywords {
    /// Also gives, for each slot, a bit for each of the terms that it has.
    pub fn census(&self, terms: &IndexSet<String>, admitted: &[bool]) -> (Census, Vec<u128>) {
        let mut matched = vec![0; admitted.len()];
        let holders = terms.iter().zip(0..u128::BITS).map(|(term, bit)| {
            let slots =
                self.postings.get(term.as_str()).into_iter().flatten().map(|one| one.slot as usize);
            slots
                .filter(|slot| admitted.get(*slot) == Some(&true))
                .inspect(|slot| matched[*slot] |= 1 << bit)
                .count()
        });
        let holders = holders.collect();
        (
            Census { documents: admitted.iter().filter(|admitted| **admitted).count(), holders },
            matched,
        )
    }

    /// An estimate, with the room that growing lists keep.
    pub fn bytes(&self) -> usize {
        self.postings.len() * TERM_BYTES + self.posted * size_of::<Posting>() * 3 / 2
    }

    pub fn edit(&mut self, edits: Edits) {
        let is_taken =
            |slot: &u32| self.lengths.get(*slot as usize).is_some_and(|length| *length > 0);
        self.empty(edits.keys().copied().filter(is_taken).collect());
        for (slot, text) in edits {
            text.inspect(|text| self.add(slot, text));
        }
    }

    /// It goes through the whole index, once for all of them.
    fn empty(&mut self, slots: HashSet<u32>) {
        if slots.is_empty() {
            return;
        }
        slots.into_iter().for_each(|slot| self.lengths[slot as usize] = 0);
        self.posted = 0;
        self.postings.retain(|_, postings| {
            postings.retain(|posting| self.lengths[posting.slot as usize] > 0);
            postings.shrink_to(postings.len() * 2);
            self.posted += postings.len();
            !postings.is_empty()
        });
    }

    fn add(&mut self, slot: u32, text: &str) {
        self.lengths.resize(self.lengths.len().max(slot as usize + 1), 0);
        words::each_term(&words::composed(text), false, |_, term| {
            self.lengths[slot as usize] += 1;
            let postings = match self.postings.get_mut(term) {
                Some(postings) => postings,
                None => self.postings.entry(term.into()).or_default(),
            };
            match postings.last_mut().filter(|last| { last.slot } == slot) {
                Some(last) => last.count = last.count.saturating_add(1),
                None => {
                    postings.push(Posting { slot, count: 1 });
                    self.posted += 1;
                }
            }
        });
    }

    /// The BM25 score of each slot that is admitted. Rarity and length are measured among those alone.
    pub fn scores(&self, terms: &IndexSet<String>, admitted: &[bool]) -> Vec<f32> {
        let lengths = self.lengths.iter().zip(admitted).filter(|(_, admitted)| **admitted);
        let (count, total) = lengths.fold((0_u64, 0), |(count, total), (length, _)| {
            (count + 1, total + u64::from(*length))
        });
        let (mut scores, mean_length) = (vec![0.0; admitted.len()], total as f32 / count as f32);
        for (term, postings) in
            terms.iter().filter_map(|term| self.postings.get_key_value(term.as_str()))
        {
            let found =
                postings.iter().filter(|one| admitted.get(one.slot as usize) == Some(&true));
            let holders = found.clone().count() as f32;
            let rarity = rarity(term, count as f32, holders);
            for posting in found {
                let (slot, repeats) = (posting.slot as usize, f32::from(posting.count));
                let length =
                    1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * self.lengths[slot] as f32 / mean_length;
                scores[slot] += rarity * repeats / (repeats + SATURATION * length);
            }
        }
        scores
    }
}

#[cfg(test)]
mod tests {
    use super::{Edits, Keywords};

    #[test]
    fn scores_are_bm25s() {
        let mut keywords = Keywords::default();
        keywords.edit(
            (0..)
                .zip(["red red car", "red", "blue car", "red"].map(|text| Some(text.into())))
                .collect(),
        );
        let scores = keywords.scores(&["red".into()].into(), &[true, true, true, false]);
        // Two of three have it, and the mean length is 2.
        let expected = [1.6_f32.ln() * 2.0 / 3.56, 1.6_f32.ln() / 1.84, 0.0, 0.0];
        assert!(
            scores.iter().zip(expected).all(|(ours, right)| (ours - right).abs() < 1e-6),
            "{scores:?}"
        );
    }

    #[test]
    fn after_any_edits_it_is_as_one_that_was_built_afresh() {
        let (mut random, mut edited, mut all) =
            (fastrand::Rng::with_seed(3), Keywords::default(), Edits::new());
        for _ in 0..300 {
            let mut edit = |_| {
                let text: String =
                    (0..random.u8(..5)).map(|_| format!("w{} ", random.u8(..30))).collect();
                (random.u32(..20), random.bool().then_some(text))
            };
            let edits: Edits = (0..4).map(&mut edit).collect();
            all.extend(edits.clone());
            edited.edit(edits);
            let (mut fresh, terms) =
                (Keywords::default(), (0..30).map(|n| format!("w{n}")).collect());
            fresh.edit(all.clone());
            let admitted: Vec<_> =
                (0..20).map(|slot| matches!(all.get(&slot), Some(Some(_)))).collect();
            assert_eq!(edited.scores(&terms, &admitted), fresh.scores(&terms, &admitted));
            assert_eq!(edited.bytes(), fresh.bytes());
        }
    }
}
