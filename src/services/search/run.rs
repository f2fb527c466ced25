//! Running one search.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::FutureExt;

use super::confirm::{Confirmed, confirm};
use super::passage::{Source, name};
use super::preview::preview;
use super::rank::{Ask, rank};
use super::{Hit, Kind, Mode, SearchMemory, SearchResults, Searcher, sync, words};
use crate::base::caller::{Scope, Whose};
use crate::base::{cpu, limits, time};
use crate::records::memory::Filter;
use crate::records::sessions::one_project;
use crate::services::projects::no_project;
use crate::{Caller, Error, Result};

const DEFAULT_LIMIT: u32 = 10;
const HIGHEST_LIMIT: u32 = 100;
/// How many times, and how many, candidates are checked where some turn out to be gone.
const ROUNDS: u32 = 12;
const MOST_CANDIDATES: usize = 1_000;
const TOO_LARGE: &str =
    "The project is larger than this server's --search-cache, so older records were not searched.";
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
    let filter = Filter { tags, memory_types, session_id, since }.tidied()?;
    let project =
        one_project(keep, caller, scope, project_id, filter.session_id.as_deref(), no_project)
            .await?;
    let (mut found, _) =
        search(keep, scope, &project, &query, kinds, filter, limit as usize).boxed().await?;
    found.hint = found.hint.or_else(|| scope.hint().filter(|_| found.items.is_empty()));
    Ok(found)
}

/// Also gives each hit's whole text.
pub(super) async fn search(
    keep: &Searcher,
    viewer: Scope<'_>,
    project: &str,
    query: &str,
    kinds: Vec<Kind>,
    filter: Filter,
    limit: usize,
) -> Result<(SearchResults, Vec<String>)> {
    limits::check_size("query", Some(query), limits::NOTE_BYTES)?;
    let model = match keep.embedder() {
        Some(embedder) => embedder.model_in_time().await,
        None => None,
    };
    let index = keep.search_cache().project(keep, viewer.tenant, project, model);
    let (terms, (gone, gone_threads)) =
        (words::query_terms(query), <(HashSet<_>, HashSet<_>)>::default());
    let mut ask = Ask {
        terms,
        probe: None,
        viewer: (viewer.whose() != Whose::Everybody).then(|| name(viewer.user)),
        kinds,
        filter,
        gone,
        gone_threads,
        books: Vec::new(),
    };
    let (memories, records) =
        (ask.wants(Kind::Memory), ask.wants(Kind::Turn) || ask.wants(Kind::Summary));
    let (probe, memories_synced, settled, code) = tokio::join!(
        async { keep.embedder().filter(|_| model.is_some())?.probe(query).await },
        async { if memories { sync::memories(keep, &index).await } else { Ok(()) } },
        async { if records { sync::records(keep, &index).await } else { Ok(true) } },
        async {
            if ask.wants(Kind::Code) {
                sync::code(keep, &index).await
            } else {
                Ok((Vec::new(), true))
            }
        },
    );
    let settled = memories_synced.and(settled)?;
    let unread = if records { index.unread.load(Relaxed).max((!settled).into()) } else { 0 };
    let has_all_code;
    (ask.books, has_all_code) = code?;
    let unread = unread + u64::from(!has_all_code);
    let mode = if probe.is_some() { Mode::Hybrid } else { Mode::Keyword };
    ask.probe = probe;
    sync::ask_for_missing(keep, &index).await;

    let (mut found, mut bare, mut is_partial) = (Vec::new(), 0, false);
    for round in 0..ROUNDS {
        let (corpus, count) =
            (Arc::clone(&index.corpus).read_owned().await, MOST_CANDIDATES.min(limit << round));
        let ranking;
        is_partial = corpus.is_partial();
        // A document takes about as long to score as 4 bytes take to count.
        (ranking, ask) =
            cpu::run(corpus.documents.len() * 4, move || Ok((rank(&corpus, &ask, count)?, ask)))
                .await?;
        let exhausted = ranking.best.len() < count;
        (found, bare) =
            (confirm(keep, viewer, project, ranking.best, &mut ask).await?, ranking.bare);
        if exhausted || found.len() >= limit {
            break;
        }
    }
    found.truncate(limit);
    let (items, texts) = cpu::run(found.iter().map(|found| found.text.len()).sum(), move || {
        Ok(found.into_iter().map(|found| (hit(&found, &ask), found.text)).unzip())
    })
    .await?;
    let hint = match (is_partial, unread) {
        (true, _) => Some(TOO_LARGE.into()),
        (_, 1..) => Some(UNREAD.into()),
        _ => None,
    };
    let pending = unread + if keep.embedder().is_some() { bare } else { 0 };
    Ok((SearchResults { mode, pending, items, hint }, texts))
}

fn hit(found: &Confirmed, ask: &Ask) -> Hit {
    let code = found.text.split_once('\n').filter(|_| found.source.kind() == Kind::Code);
    let preview = preview(code.map_or(&found.text, |(_, code)| code), &ask.terms);
    let (id, turn) = match found.source {
        Source::Memory(id) => (id.to_string(), None),
        Source::Code(..) => (found.text.lines().next().unwrap_or_default().into(), None),
        Source::Summary(id) => (id.to_string(), None),
        Source::Turn(id, seq) => (format!("{id}:{seq}"), Some((id, seq))),
    };
    let (continuation_id, seq) = turn.unzip();
    Hit {
        kind: found.source.kind(),
        id,
        score: (f64::from(found.score) * 1e4).ceil() / 1e4,
        preview,
        created_at: time::from_millis(found.millis),
        user_id: found.user_id.clone(),
        memory_type: found.memory_type,
        continuation_id,
        seq,
        start_line: (found.source.kind() == Kind::Code).then_some(found.line),
    }
}
