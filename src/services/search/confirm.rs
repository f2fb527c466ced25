//! Checks hits against the store, which alone knows what is still there and whose it is.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;

use super::Searcher;
use super::extent::Extent;
use super::passage::{Passage, Source};
use super::rank::{Ask, Candidate};
use crate::base::together::try_join_all;
use crate::records::docs::Book;
use crate::records::memory::{Stored, read_memories};
use crate::records::sessions::peek_session;
use crate::records::threads::{Outline, has_turn, outline};
use crate::storage::store::codec;
use crate::{ErrorCode, Result};

pub(super) struct Confirmed {
    pub best: Candidate,
    pub text: String,
    pub user_id: Option<String>,
    pub project_id: Option<String>,
    /// Of its thread.
    pub title: Option<String>,
}

/// `None` for a record that is gone or cannot be read, which must not hide the others.
pub(super) fn if_there<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::Damaged) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Gives those that hold, and notes the others in `ask`.
pub(super) async fn confirm(
    keep: &Searcher,
    extent: &Extent,
    candidates: Vec<Candidate>,
    ask: &mut Ask,
) -> Result<Vec<Confirmed>> {
    let (mut memories, mut sessions, mut threads) = (Vec::new(), Vec::new(), IndexSet::new());
    let (mut books, viewer) = (IndexSet::new(), extent.viewer());
    for candidate in &candidates {
        match candidate.source {
            Source::Memory(id) => memories.push(id),
            Source::Code(book, _) => drop(books.insert(book)),
            Source::Summary(id) => sessions.push(id),
            Source::Title(id) | Source::Turn(id, _) => drop(threads.insert(id)),
        }
    }
    let owners = books.iter().map(|id| async move {
        let about = Book::by_id(keep, viewer.tenant, id)?.stored_about().await?;
        Ok::<_, crate::Error>(about.map(|about| (*id, (about.user_id, Some(about.project_id)))))
    });
    let owners: Vec<_> = owners.collect();
    let sessions = sessions
        .into_iter()
        .map(|id| async move { if_there(peek_session(keep, viewer, id).await) });
    let outlines = threads
        .iter()
        .copied()
        .map(|id| async move { if_there(outline(keep, viewer.tenant, id).await) });
    let (sessions, outlines): (Vec<_>, Vec<_>) = (sessions.collect(), outlines.collect());
    let (memories, sessions, outlines, owners) = tokio::try_join!(
        read_memories(keep, viewer.tenant, &memories),
        try_join_all(sessions),
        try_join_all(outlines),
        try_join_all(owners)
    )?;

    let memories = memories.into_iter().flatten().map(|Stored { memory, .. }| memory);
    let memories = memories
        .filter(|memory| extent.is_in(Some(&memory.project_id)) && memory.is_searched_by(viewer))
        .map(|memory| {
            ((memory.user_id.clone(), Some(memory.project_id.clone())), Passage::of_memory(memory))
        });
    let summaries = sessions.into_iter().flatten().filter_map(|session| {
        let summary = session.summary.filter(|summary| extent.is_in(Some(&summary.project_id)))?;
        let passage = Passage::of_summary(&summary);
        let is_seen = viewer.lists(session.user_id.as_deref());
        is_seen.then_some(((session.user_id, Some(summary.project_id)), passage))
    });
    let mut passages: HashMap<_, _> = memories
        .chain(summaries)
        .map(|(place, passage)| (passage.source, (place, passage)))
        .collect();
    let outlines = outlines.into_iter().flatten();
    let outlines = outlines
        .filter(|thread| extent.has(thread.project_id.as_deref(), thread.user_id.as_deref()));
    let outlines: HashMap<_, _> = outlines.map(|thread| (thread.id, thread)).collect();
    ask.gone_threads.extend(threads.iter().filter(|id| !outlines.contains_key(*id)));
    let owners: HashMap<_, _> = owners
        .into_iter()
        .flatten()
        .filter(|(_, (user, _))| viewer.lists(user.as_deref()))
        .collect();

    let place = |thread: &Outline| (thread.user_id.clone(), thread.project_id.clone());
    let (mut confirmed, mut components) = (Vec::new(), HashSet::new());
    for best in candidates {
        let thread = best.source.thread().and_then(|id| outlines.get(&id));
        let title = thread.and_then(|thread| thread.title.clone());
        let found = match (best.source, thread) {
            (Source::Turn(_, seq), Some(thread))
                if has_turn(keep, viewer.tenant, thread, seq).await? =>
            {
                codec::unpack(&best.text).map(|text| (text, place(thread)))
            }
            (Source::Title(_), Some(thread)) => title.clone().map(|text| (text, place(thread))),
            // Several owners may have analysed one repository.
            (Source::Code(book, hash), _)
                if let Some(place) = owners.get(&book)
                    && components.insert(hash) =>
            {
                codec::unpack(&best.text).map(|text| (text, place.clone()))
            }
            _ => passages.remove(&best.source).map(|(place, passage)| (passage.text, place)),
        };
        match found {
            Some((text, (user_id, project_id))) => {
                confirmed.push(Confirmed { best, text, user_id, project_id, title });
            }
            None => drop(ask.gone.insert(best.source)),
        }
    }
    Ok(confirmed)
}
