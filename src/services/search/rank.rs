//! Scores a project's documents for one query.
//!
//! Only what passes the filters is scored. BM25 is divided by the best, cosines are spread from
//! their mean to the best, and the two are blended. A turn then shares in the scores around it.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::Kind;
use super::corpus::{Corpus, Document, Mark};
use super::passage::{Name, Source, name};
use crate::Result;
use crate::records::docs::BookId;
use crate::records::memory::Filter;
use crate::records::threads::ThreadId;
use crate::services::embeddings::Probe;

/// The share of meaning in a hybrid score.
const MEANING: f32 = 0.5;
/// Beside a weight of 1 for a turn's own score: that of each turn up to two away, and that of its
/// thread's best.
const NEIGHBOUR: f32 = 0.2;
const THREAD: f32 = 0.5;
/// What a turn gains, in proportion, where the query names its speaker.
const SPEAKER: f32 = 0.4;

pub(super) struct Ask {
    pub terms: IndexSet<String>,
    pub probe: Option<Probe>,
    pub viewer: Option<Name>,
    pub kinds: Vec<Kind>,
    pub filter: Filter,
    /// What has been found to be gone.
    pub gone: HashSet<Source>,
    pub gone_threads: HashSet<ThreadId>,
    /// The books whose code is indexed as the store has it now.
    pub books: Vec<BookId>,
}

pub(super) struct Candidate {
    pub source: Source,
    pub score: f32,
    pub millis: i64,
    pub text: Box<[u8]>,
    pub line: u32,
}

pub(super) struct Ranking {
    pub best: Vec<Candidate>,
    /// Documents that pass the filters and have no vector.
    pub bare: u64,
}

impl Ask {
    pub fn wants(&self, kind: Kind) -> bool {
        let of_memories = !self.filter.tags.is_empty() || !self.filter.memory_types.is_empty();
        (self.kinds.is_empty() || self.kinds.contains(&kind))
            && (kind == Kind::Memory || !of_memories)
    }

    /// For each slot, whether it passes the filters and the permissions.
    fn admitted(&self, corpus: &Corpus) -> Vec<bool> {
        let wanted =
            [Kind::Memory, Kind::Summary, Kind::Turn, Kind::Code].map(|kind| self.wants(kind));
        let is_seen = |mark: &Mark| {
            mark.kind.is_some_and(|kind| wanted[kind as usize])
                && (mark.shared || self.viewer.is_none_or(|viewer| viewer == mark.owner))
        };
        let mut admitted: Vec<_> = corpus.marks.iter().map(is_seen).collect();
        let code = corpus.slots.range(Source::Code([0; 8], 0)..=Source::Code([!0; 8], !0));
        for (source, slot) in code.take_while(|_| wanted[Kind::Code as usize]) {
            admitted[*slot as usize] &=
                matches!(source, Source::Code(book, _) if self.books.contains(book));
        }
        if self.filter == Filter::default() && self.gone.is_empty() && self.gone_threads.is_empty()
        {
            return admitted;
        }
        let tags: Vec<_> = self.filter.tags.iter().map(|tag| name(Some(tag))).collect();
        let (session, types) = (name(self.filter.session_id.as_deref()), &self.filter.memory_types);
        let since = self.filter.since.map_or(i64::MIN, |since| since.timestamp_millis());
        let passes = |Document { source, traits, .. }: &Document| {
            traits.millis >= since
                && (session == 0 || session == traits.session)
                && (types.is_empty() || traits.memory_type.is_some_and(|own| types.contains(&own)))
                && tags.iter().all(|tag| traits.tags.contains(tag))
                && !self.gone.contains(source)
                && !matches!(source, Source::Turn(id, _) if self.gone_threads.contains(id))
        };
        for (admitted, document) in admitted.iter_mut().zip(&corpus.documents) {
            *admitted = *admitted && document.as_ref().is_some_and(passes);
        }
        admitted
    }
}

pub(super) fn rank(corpus: &Corpus, ask: &Ask, count: usize) -> Result<Ranking> {
    let admitted = ask.admitted(corpus);
    let mut scores = corpus.keywords.scores(&ask.terms, &admitted);
    let best = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    scores.iter_mut().for_each(|score| *score /= best);
    if let Some(probe) = &ask.probe {
        blend(&mut scores, corpus, &admitted, probe);
    }
    if ask.wants(Kind::Turn) {
        add_context(&mut scores, corpus, ask);
    }

    let mut positive: Vec<_> = scores.iter().copied().filter(|score| *score > 0.0).collect();
    let least = match positive.len().checked_sub(count) {
        Some(others) => *positive.select_nth_unstable_by(others, f32::total_cmp).1,
        None => f32::MIN_POSITIVE,
    };
    let scored = scores.into_iter().zip(&corpus.documents).filter(|(score, _)| *score >= least);
    let mut scored: Vec<_> =
        scored.filter_map(|(score, document)| Some((score, document.as_ref()?))).collect();
    // Among equals the newer comes first, and every replica has the same order.
    let order = |(a, one): &(f32, &Document), (b, other): &(f32, &Document)| {
        b.total_cmp(a)
            .then_with(|| (other.traits.millis, other.source).cmp(&(one.traits.millis, one.source)))
    };
    if scored.len() > count {
        scored.select_nth_unstable_by(count, order);
        scored.truncate(count);
    }
    scored.sort_unstable_by(order);
    let candidate = |(score, document): (f32, &Document)| Candidate {
        source: document.source,
        score,
        millis: document.traits.millis,
        text: document.text.clone(),
        line: document.traits.line,
    };
    let bare = corpus
        .marks
        .iter()
        .zip(admitted)
        .filter(|(mark, admitted)| *admitted && !mark.has_vector)
        .count() as u64;
    Ok(Ranking { best: scored.into_iter().map(candidate).collect(), bare })
}

/// A document without a vector keeps its keyword score, so that what is new is found at once.
fn blend(scores: &mut [f32], corpus: &Corpus, admitted: &[bool], probe: &Probe) {
    let cosine = |(document, admitted): (&Option<Document>, &bool)| {
        probe.cosine(document.as_ref().filter(|_| *admitted)?.vector.as_ref()?)
    };
    let cosines: Vec<_> = corpus.documents.iter().zip(admitted).map(cosine).collect();
    let (count, sum, best) =
        cosines.iter().flatten().fold((0, 0.0, f32::MIN), |(count, sum, best), cosine| {
            (count + 1, sum + f64::from(*cosine), best.max(*cosine))
        });
    // Among a few documents, a tiny lead must not count as all the difference.
    const LEAST_SPREAD: f32 = 0.05;
    let spread = (best - (sum / f64::from(count)) as f32).max(LEAST_SPREAD);
    for (score, cosine) in scores.iter_mut().zip(cosines) {
        if let Some(cosine) = cosine {
            *score += MEANING * ((1.0 - (best - cosine) / spread).max(0.0) - *score);
        }
    }
}

/// Gives each turn a weighted mean, which stays comparable with the scores of other kinds. A turn
/// that does not match at all gains nothing.
fn add_context(scores: &mut [f32], corpus: &Corpus, ask: &Ask) {
    let named: Vec<_> = ask.terms.iter().map(|term| name(Some(term))).collect();
    let turn = |(source, slot): (&Source, &u32)| match source {
        Source::Turn(id, _) => Some((*id, *slot as usize, scores[*slot as usize])),
        _ => None,
    };
    let turns: Vec<_> = corpus.slots.iter().rev().map_while(turn).collect();
    for thread in turns.chunk_by(|a, b| a.0 == b.0) {
        let best = thread.iter().map(|(.., score)| *score).fold(0.0, f32::max);
        for (at, &(_, slot, own)) in thread.iter().enumerate().filter(|(_, (.., own))| *own > 0.0) {
            let around = &thread[at.saturating_sub(2)..thread.len().min(at + 3)];
            let neighbours = around.iter().map(|(.., score)| score).sum::<f32>() - own;
            let mean =
                (own + NEIGHBOUR * neighbours + THREAD * best) / (1.0 + 4.0 * NEIGHBOUR + THREAD);
            let is_named = corpus.documents[slot]
                .as_ref()
                .is_some_and(|turn| named.contains(&turn.traits.speaker));
            scores[slot] = if is_named { mean * (1.0 + SPEAKER) } else { mean };
        }
    }
    let best = turns.iter().map(|(_, slot, _)| scores[*slot]).fold(1.0, f32::max);
    if best > 1.0 {
        scores.iter_mut().for_each(|score| *score /= best);
    }
}
