//! Running one search.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::FutureExt;
use tokio::sync::OnceCell;

use super::cache::Index;
use super::confirm::{Confirmed, confirm};
use super::extent::Extent;
use super::keywords::Census;
use super::passage::Source;
use super::preview::preview;
use super::rank::{Ask, Scale, rank};
use super::{Hit, Kind, Mode, SearchMemory, SearchResults, Searcher, sync, words};
use crate::base::caller::Scope;
use crate::base::{cpu, limits, time};
use crate::records::memory::Filter;
use crate::records::sessions::any_project;
use crate::records::threads::peek_thread;
use crate::services::embeddings::{Probe, passages};
use crate::{Caller, Error, Result};

const DEFAULT_LIMIT: u32 = 10;
const HIGHEST_LIMIT: u32 = 100;
/// How many times, and how many, candidates are checked where some turn out to be gone.
const ROUNDS: u32 = 12;
const MOST_CANDIDATES: usize = 1_000;
/// Of hits beyond the page, which are held while further parts are searched.
const SPARE_BYTES: usize = 32 << 20;
const UNREAD: &str = "Some records were not searched: they are still being indexed, or cannot be \
                      read now. Try again shortly.";

pub(crate) async fn search_memory(
    keep: &Searcher,
    caller: &Caller,
    request: SearchMemory,
) -> Result<SearchResults> {
    let SearchMemory { query, project_id, kinds, tags, memory_types, session_id, since, .. } =
        request;
    let scope = caller.listing(&request.user_id, request.all_users)?;
    if query.trim().is_empty() {
        return Err(Error::invalid(
            "query",
            "is blank; give some words, or list with get_memories",
        ));
    }
    let limit =
        limits::check_count("limit", request.limit.unwrap_or(DEFAULT_LIMIT), HIGHEST_LIMIT)?;
    let skipped = request.cursor.map_or(Some(0), |cursor| cursor.parse().ok());
    let skipped: usize = skipped.filter(|skipped| *skipped < MOST_CANDIDATES).ok_or_else(|| {
        Error::invalid("cursor", "is not a next_cursor of a search; omit it to start again")
    })?;
    let filter = Filter { tags, memory_types, session_id, since }.tidied()?;
    let extent = match request.continuation_id {
        Some(id) => {
            let thread = peek_thread(keep, scope, id).await?;
            let owner = Scope { user: thread.user_id.as_deref(), all_users: false, ..scope };
            Extent::new(owner, thread.project_id.as_deref())
        }
        None => {
            let project =
                any_project(keep, caller, scope, project_id, filter.session_id.as_deref());
            Extent::new(scope, project.await?.as_deref())
        }
    };
    let ask = Ask {
        kinds,
        filter,
        until: request.until,
        thread: request.continuation_id,
        ..Ask::default()
    };
    let page = skipped..MOST_CANDIDATES.min(skipped + limit as usize);
    let (mut found, _) = search(keep, extent, &query, ask, page).boxed().await?;
    found.hint = found.hint.or_else(|| scope.hint().filter(|_| found.items.is_empty()));
    Ok(found)
}

/// What one index, or several, have given.
#[derive(Default)]
struct Findings {
    /// Best first, each with the scale of its own index, and what brings its score to that of all.
    hits: Vec<(Confirmed, Scale, f32)>,
    census: Census,
    unread: u64,
    bare: u64,
}

impl Findings {
    fn absorb(&mut self, other: Self, ask: &Ask, count: usize) {
        (self.unread, self.bare) = (self.unread + other.unread, self.bare + other.bare);
        self.census.absorb(&other.census);
        self.hits.extend(other.hits);
        let scales =
            self.hits.iter().map(|(hit, own, _)| own.corrected(&hit.best, &self.census, ask));
        let scales = Vec::from_iter(scales);
        let all = scales.iter().copied().fold(Scale::default(), Scale::widened);
        self.hits.iter_mut().zip(scales).for_each(|((.., share), own)| *share = own.share_of(all));
        let score = |(hit, _, share): &(Confirmed, Scale, f32)| hit.best.score * share;
        self.hits.sort_by(|a, b| score(b).total_cmp(&score(a)));
        // Later parts may still change their order.
        let mut bytes = 0;
        let spare = self.hits.iter().take(MOST_CANDIDATES).skip(count).take_while(|(hit, ..)| {
            bytes += hit.text.len();
            bytes <= SPARE_BYTES
        });
        self.hits.truncate(count + spare.count());
    }
}

/// Gives the hits at these places of the ranking, and each one's whole text.
pub(super) async fn search(
    keep: &Searcher,
    extent: Extent,
    query: &str,
    mut ask: Ask,
    page: std::ops::Range<usize>,
) -> Result<(SearchResults, Vec<String>)> {
    limits::check_size("query", Some(query), limits::NOTE_BYTES)?;
    ask.terms = words::query_terms(query);
    let model = match keep.embedder() {
        Some(embedder) => embedder.model_in_time().await,
        None => None,
    };
    let probe = OnceCell::<Option<Arc<Probe>>>::new();
    let probing =
        || async { keep.embedder().filter(|_| model.is_some())?.probe(query).await.map(Arc::new) };
    // One more than the page holds shows whether there is a next page.
    let (cache, count) = (keep.search_cache(), MOST_CANDIDATES.min(page.end + 1));
    let (mut extents, mut all, mut turn) = (vec![extent], Findings::default(), None);
    while let Some(extent) = extents.pop() {
        if let Some(index) = cache.index(keep, &extent, model) {
            let (probe, unread) =
                tokio::join!(probe.get_or_init(probing), catch_up(keep, &index, &mut ask));
            if !index.is_split() {
                ask.probe.clone_from(probe);
                let found = Findings { unread: unread?, ..look(keep, &index, &ask, count).await? };
                all.absorb(found, &ask, count);
                continue;
            }
        }
        extents.extend(extent.quarters());
        if turn.is_none() {
            turn = Some(cache.in_parts.lock().await);
        }
    }
    drop(turn);

    let Findings { mut hits, unread, bare, .. } = all;
    hits.truncate(count);
    let mode = if ask.probe.is_some() { Mode::Hybrid } else { Mode::Keyword };
    let next_cursor = (hits.len() > page.end).then(|| page.end.to_string());
    let top = hits.first().map_or(1.0, |(hit, _, share)| hit.best.score * share).max(1.0);
    let hits = Vec::from_iter(hits.into_iter().take(page.end).skip(page.start));
    let (items, texts) =
        cpu::run(hits.iter().map(|(found, ..)| found.text.len()).sum(), move || {
            let shown = |(found, _, share): (Confirmed, Scale, f32)| {
                (hit(&found, share / top, &ask), found.text)
            };
            Ok(hits.into_iter().map(shown).unzip())
        })
        .await?;
    let pending = unread + if keep.embedder().is_some() { bare } else { 0 };
    let hint = (unread > 0).then(|| UNREAD.into());
    Ok((SearchResults { mode, pending, items, next_cursor, hint }, texts))
}

/// Brings an index up to date, and says how many texts it still lacks.
async fn catch_up(keep: &Searcher, index: &Arc<Index>, ask: &mut Ask) -> Result<u64> {
    let records = [Kind::Turn, Kind::Thread, Kind::Summary].into_iter().any(|kind| ask.wants(kind));
    let (memories, settled, code) = tokio::join!(
        async { if ask.wants(Kind::Memory) { sync::memories(keep, index).await } else { Ok(()) } },
        async { if records { sync::records(keep, index).await } else { Ok(true) } },
        async {
            if ask.wants(Kind::Code) {
                sync::code(keep, index).await
            } else {
                Ok((Vec::new(), true))
            }
        },
    );
    let (settled, (books, has_all_code)) = (memories.and(settled)?, code?);
    ask.books = books;
    sync::ask_for_missing(keep, index).await;
    let unread = if records { index.unread.load(Relaxed).max((!settled).into()) } else { 0 };
    Ok(unread + u64::from(!has_all_code))
}

/// The best of an index that the store still has.
async fn look(keep: &Searcher, index: &Index, ask: &Ask, wanted: usize) -> Result<Findings> {
    let (mut ask, mut findings) = (ask.clone(), Findings::default());
    // A part's order is not the final one, so it gives the same for every page.
    let is_part = !index.extent.is_whole();
    let wanted = if is_part { MOST_CANDIDATES } else { wanted };
    for round in 0..ROUNDS {
        let (corpus, count) =
            (Arc::clone(&index.corpus).read_owned().await, MOST_CANDIDATES.min(wanted << round));
        let ranking;
        // A document takes about as long to score as 4 bytes take to count.
        (ranking, ask) = cpu::run(corpus.documents.len() * 4, move || {
            Ok((rank(&corpus, &ask, count, is_part), ask))
        })
        .await?;
        let (exhausted, scale) = (ranking.best.len() < count, ranking.scale);
        let hits = confirm(keep, &index.extent, ranking.best, &mut ask).await?;
        let hits = Vec::from_iter(hits.into_iter().map(|hit| (hit, scale, 1.0)));
        findings = Findings { hits, census: ranking.census, unread: 0, bare: ranking.bare };
        if exhausted || findings.hits.len() >= wanted {
            break;
        }
    }
    Ok(findings)
}

fn hit(found: &Confirmed, factor: f32, ask: &Ask) -> Hit {
    let (best, kind) = (&found.best, found.best.source.kind());
    // The passage that is nearest in meaning is shown, unless only another has any of the words.
    let nearest = best.passage.and_then(|passage| passages(&found.text).nth(passage));
    let has_words = |text: &str| words::has_any(text, &ask.terms);
    let text = nearest
        .filter(|nearest| has_words(nearest) || !has_words(&found.text))
        .unwrap_or(&found.text);
    let first_line = found.text.lines().next().filter(|_| kind == Kind::Code).unwrap_or_default();
    let (id, continuation_id, seq) = match best.source {
        Source::Memory(id) => (id.to_string(), None, None),
        Source::Code(..) => (first_line.into(), None, None),
        Source::Summary(id) => (id.to_string(), None, None),
        Source::Title(id) => (id.to_string(), Some(id), None),
        Source::Turn(id, seq) => (format!("{id}:{seq}"), Some(id), Some(seq)),
    };
    Hit {
        kind,
        id,
        score: (f64::from(best.score * factor).min(1.0) * 1e4).ceil() / 1e4,
        preview: preview(text.strip_prefix(first_line).unwrap_or(text), &ask.terms),
        created_at: time::from_millis(best.traits.millis),
        user_id: found.user_id.clone(),
        project_id: found.project_id.clone(),
        memory_type: best.traits.memory_type,
        continuation_id,
        seq,
        role: best.traits.role.map(String::from),
        title: found.title.clone(),
        start_line: (kind == Kind::Code).then_some(best.traits.line),
    }
}
