//! Scores an index's documents for one query.
//!
//! Only what passes the filters is scored. BM25 is divided by the best, cosines are spread from
//! their mean to the best, and the two are blended. A turn then shares in the scores around it.

use std::collections::HashSet;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use indexmap::IndexSet;

use super::Kind;
use super::corpus::{Corpus, Document, Mark};
use super::keywords::Census;
use super::passage::{Source, Traits, name};
use crate::records::docs::BookId;
use crate::records::memory::Filter;
use crate::records::threads::ThreadId;
use crate::services::embeddings::Probe;

/// The share of meaning in a hybrid score.
const MEANING: f32 = 0.45;
/// Beside a weight of 1 for a turn's own score: that of each turn one and two away, and that of its
/// thread's best.
const NEIGHBOURS: [f32; 2] = [0.35, 0.1];
const THREAD: f32 = 0.5;
/// What a turn gains of the answer to it, which often puts the same in other words.
const REPLY: f32 = 0.5;
/// What a turn gains, in proportion, where the query names its speaker.
const SPEAKER: f32 = 0.4;
/// What is left of the score of a turn that is not the user's, where speakers have no names. Long answers
/// would otherwise crowd out the turn in which the user gave the fact. The best match keeps its score.
const ANSWER: f32 = 0.6;

#[derive(Clone, Default)]
pub(super) struct Ask {
    pub terms: IndexSet<String>,
    pub probe: Option<Arc<Probe>>,
    pub kinds: Vec<Kind>,
    pub filter: Filter,
    pub until: Option<DateTime<Utc>>,
    pub thread: Option<ThreadId>,
    /// What has been found to be gone.
    pub gone: HashSet<Source>,
    pub gone_threads: HashSet<ThreadId>,
    /// The books whose code is indexed as the store has it now.
    pub books: Vec<BookId>,
}

pub(super) struct Candidate {
    pub source: Source,
    pub score: f32,
    pub traits: Traits,
    pub text: Box<[u8]>,
    /// Of its passages, the one that is nearest in meaning.
    pub passage: Option<usize>,
    /// In a part: the terms that it has, and their weight there.
    matched: (u128, f32),
}

/// What a score of 1 stands for in one index.
#[derive(Clone, Copy, Default)]
pub(super) struct Scale {
    keyword: f32,
    /// The best cosine, and the mean.
    meaning: Option<(f32, f32)>,
}

impl Scale {
    /// For one candidate. A word that is rare in all is no rarer in a small part than any other.
    pub fn corrected(self, candidate: &Candidate, all: &Census, ask: &Ask) -> Self {
        let (matched, weight) = candidate.matched;
        let factor = if matched == 0 { 1.0 } else { all.weight(&ask.terms, matched) / weight };
        Self { keyword: self.keyword * factor, ..self }
    }

    pub fn widened(self, other: Self) -> Self {
        let meaning =
            self.meaning.into_iter().chain(other.meaning).max_by(|a, b| a.0.total_cmp(&b.0));
        Self { keyword: self.keyword.max(other.keyword), meaning }
    }

    /// What brings this index's scores to the scale of several.
    pub fn share_of(self, all: Self) -> f32 {
        let keyword = self.keyword / all.keyword;
        let Some(((own, _), (best, mean))) = self.meaning.zip(all.meaning) else { return keyword };
        keyword + MEANING * (nearness(own, best, mean) - keyword)
    }
}

/// Spreads cosines from their mean to the best. Among a few documents, a tiny lead must not count as all
/// the difference.
fn nearness(cosine: f32, best: f32, mean: f32) -> f32 {
    const LEAST_SPREAD: f32 = 0.05;
    (1.0 - (best - cosine) / (best - mean).max(LEAST_SPREAD)).max(0.0)
}

pub(super) struct Ranking {
    pub best: Vec<Candidate>,
    pub scale: Scale,
    pub census: Census,
    /// Documents that pass the filters and have no vector.
    pub bare: u64,
}

impl Ask {
    pub fn wants(&self, kind: Kind) -> bool {
        let of_memories = !self.filter.tags.is_empty() || !self.filter.memory_types.is_empty();
        (self.kinds.is_empty() || self.kinds.contains(&kind))
            && (kind == Kind::Memory || !of_memories)
            && (self.thread.is_none() || matches!(kind, Kind::Turn | Kind::Thread))
    }

    /// For each slot, whether it passes the filters.
    fn admitted(&self, corpus: &Corpus) -> Vec<bool> {
        let wanted = [Kind::Memory, Kind::Summary, Kind::Turn, Kind::Code, Kind::Thread]
            .map(|kind| self.wants(kind));
        let is_seen = |mark: &Mark| mark.kind.is_some_and(|kind| wanted[kind as usize]);
        let mut admitted: Vec<_> = corpus.marks.iter().map(is_seen).collect();
        let code = corpus.slots.range(Source::Code([0; 8], 0)..=Source::Code([!0; 8], !0));
        for (source, slot) in code.take_while(|_| wanted[Kind::Code as usize]) {
            admitted[*slot as usize] &=
                matches!(source, Source::Code(book, _) if self.books.contains(book));
        }
        let is_open =
            self.filter == Filter::default() && self.until.is_none() && self.thread.is_none();
        if is_open && self.gone.is_empty() && self.gone_threads.is_empty() {
            return admitted;
        }
        let tags: Vec<_> = self.filter.tags.iter().map(|tag| name(Some(tag))).collect();
        let (session, types) = (name(self.filter.session_id.as_deref()), &self.filter.memory_types);
        let since = self.filter.since.map_or(i64::MIN, |since| since.timestamp_millis());
        let until = self.until.map_or(i64::MAX, |until| until.timestamp_millis());
        let passes = |Document { source, traits, .. }: &Document| {
            (since..until).contains(&traits.millis)
                && (self.thread.is_none() || source.thread() == self.thread)
                && (session == 0 || session == traits.session)
                && (types.is_empty() || traits.memory_type.is_some_and(|own| types.contains(&own)))
                && tags.iter().all(|tag| traits.tags.contains(tag))
                && !self.gone.contains(source)
                && source.thread().is_none_or(|id| !self.gone_threads.contains(&id))
        };
        for (admitted, document) in admitted.iter_mut().zip(&corpus.documents) {
            *admitted = *admitted && document.as_ref().is_some_and(passes);
        }
        admitted
    }
}

pub(super) fn rank(corpus: &Corpus, ask: &Ask, count: usize, is_part: bool) -> Ranking {
    let admitted = ask.admitted(corpus);
    let (census, matched) =
        if is_part { corpus.keywords.census(&ask.terms, &admitted) } else { Default::default() };
    let mut scores = corpus.keywords.scores(&ask.terms, &admitted);
    let best = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
    scores.iter_mut().for_each(|score| *score /= best);
    let meaning = ask.probe.as_ref().and_then(|probe| blend(&mut scores, corpus, &admitted, probe));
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
        matched: (corpus.slots.get(&document.source).and_then(|slot| matched.get(*slot as usize)))
            .map_or((0, 0.0), |matched| (*matched, census.weight(&ask.terms, *matched))),
        score,
        traits: document.traits.clone(),
        text: document.text.clone(),
        passage: ask
            .probe
            .as_ref()
            .zip(document.vector.as_ref())
            .and_then(|(probe, vector)| probe.nearest(vector))
            .map(|(at, _)| at),
    };
    let bare = corpus
        .marks
        .iter()
        .zip(admitted)
        .filter(|(mark, admitted)| *admitted && mark.lacks_vector)
        .count() as u64;
    Ranking {
        scale: Scale { keyword: best, meaning },
        best: scored.into_iter().map(candidate).collect(),
        census,
        bare,
    }
}

/// A document without a vector keeps its keyword score, so that what is new is found at once.
fn blend(
    scores: &mut [f32],
    corpus: &Corpus,
    admitted: &[bool],
    probe: &Probe,
) -> Option<(f32, f32)> {
    let cosine = |(document, admitted): (&Option<Document>, &bool)| {
        Some(probe.nearest(document.as_ref().filter(|_| *admitted)?.vector.as_ref()?)?.1)
    };
    let cosines: Vec<_> = corpus.documents.iter().zip(admitted).map(cosine).collect();
    let (count, sum, best) =
        cosines.iter().flatten().fold((0, 0.0, f32::MIN), |(count, sum, best), cosine| {
            (count + 1, sum + f64::from(*cosine), best.max(*cosine))
        });
    let mean = (sum / f64::from(count)) as f32;
    for (score, cosine) in scores.iter_mut().zip(cosines) {
        if let Some(cosine) = cosine {
            *score += MEANING * (nearness(cosine, best, mean) - *score);
        }
    }
    (count > 0).then_some((best, mean))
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
    let highest = turns.iter().map(|(.., score)| *score).fold(0.0, f32::max);
    let is_answer = |slot: usize| {
        let traits = corpus.documents[slot].as_ref().map(|document| &document.traits);
        traits.is_some_and(|traits| traits.speaker == 0 && traits.role != Some("user"))
    };
    let whole = 1.0 + 2.0 * NEIGHBOURS.iter().sum::<f32>() + THREAD;
    for thread in turns.chunk_by(|a, b| a.0 == b.0) {
        let best = thread.iter().map(|(.., score)| *score).fold(0.0, f32::max);
        for (at, &(_, slot, own)) in thread.iter().enumerate().filter(|(_, (.., own))| *own > 0.0) {
            let score = |at: usize| thread.get(at).map_or(0.0, |(.., score)| *score);
            let pair = |(away, weight)| weight * (score(at.wrapping_sub(away)) + score(at + away));
            let neighbours: f32 = (1..).zip(NEIGHBOURS).map(pair).sum();
            // The turns are in the order from the newest.
            let reply =
                at.checked_sub(1).map(|next| thread[next]).filter(|(_, slot, _)| is_answer(*slot));
            let around = neighbours + REPLY * reply.map_or(0.0, |(.., score)| score);
            let mean = (own + around + THREAD * best) / whole;
            let Some(Document { traits, .. }) = &corpus.documents[slot] else { continue };
            let weight = if named.contains(&traits.speaker) { 1.0 + SPEAKER } else { 1.0 };
            scores[slot] = mean * if is_answer(slot) && own < highest { ANSWER } else { weight };
        }
    }
}
