//! Checks hits against the store, which alone knows what is still there and whose it is.

use std::collections::{HashMap, HashSet};

use futures_util::future::try_join_all;
use indexmap::IndexSet;

use super::Searcher;
use super::passage::{Passage, Source};
use super::rank::{Ask, Candidate};
use crate::base::caller::Scope;
use crate::records::docs::Book;
use crate::records::memory::{MemoryType, Stored, read_memories};
use crate::records::sessions::peek_session;
use crate::records::threads::{has_turn, outline};
use crate::storage::store::codec;
use crate::{ErrorCode, Result};

pub(super) struct Confirmed {
    pub source: Source,
    pub score: f32,
    pub millis: i64,
    pub text: String,
    pub memory_type: Option<MemoryType>,
    pub user_id: Option<String>,
    pub line: u32,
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
    viewer: Scope<'_>,
    project: &str,
    candidates: Vec<Candidate>,
    ask: &mut Ask,
) -> Result<Vec<Confirmed>> {
    let (mut memories, mut sessions, mut threads) = (Vec::new(), Vec::new(), IndexSet::new());
    let mut books = IndexSet::new();
    for candidate in &candidates {
        match candidate.source {
            Source::Memory(id) => memories.push(id),
            Source::Code(book, _) => drop(books.insert(book)),
            Source::Summary(id) => sessions.push(id),
            Source::Turn(id, _) => drop(threads.insert(id)),
        }
    }
    let owners = books.iter().map(|id| async move {
        let about = Book::by_id(keep, viewer.tenant, id)?.stored_about().await?;
        Ok::<_, crate::Error>(about.map(|about| (*id, about.user_id)))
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
        .filter(|memory| memory.project_id == project && memory.is_listed_for(viewer))
        .map(|memory| (memory.user_id.clone(), Passage::of_memory(memory)));
    let summaries = sessions.into_iter().flatten().filter_map(|session| {
        let summary = session.summary.filter(|summary| summary.project_id == project)?;
        let passage = Passage::of_summary(&summary, None);
        viewer.lists(session.user_id.as_deref()).then_some((session.user_id, passage))
    });
    let mut passages: HashMap<_, _> = memories
        .chain(summaries)
        .map(|(user, passage)| (passage.source, (user, passage)))
        .collect();
    let outlines = outlines.into_iter().flatten();
    let outlines =
        outlines.filter(|thread| thread.is_in(project) && viewer.lists(thread.user_id.as_deref()));
    let outlines: HashMap<_, _> = outlines.map(|thread| (thread.id, thread)).collect();
    ask.gone_threads.extend(threads.iter().filter(|id| !outlines.contains_key(*id)));
    let owners: HashMap<_, _> =
        owners.into_iter().flatten().filter(|(_, user)| viewer.lists(user.as_deref())).collect();

    let (mut confirmed, mut components) = (Vec::new(), HashSet::new());
    for Candidate { source, score, millis, text, line } in candidates {
        let found = match source {
            Source::Turn(id, seq)
                if let Some(thread) = outlines.get(&id)
                    && has_turn(keep, viewer.tenant, thread, seq).await? =>
            {
                codec::unpack(&text).map(|text| (text, None, thread.user_id.clone()))
            }
            // Several owners may have analysed one repository.
            Source::Code(book, hash)
                if let Some(user) = owners.get(&book)
                    && components.insert(hash) =>
            {
                codec::unpack(&text).map(|text| (text, None, user.clone()))
            }
            _ => passages
                .remove(&source)
                .map(|(user, passage)| (passage.text, passage.traits.memory_type, user)),
        };
        match found {
            Some((text, memory_type, user_id)) => confirmed.push(Confirmed {
                source,
                score,
                millis,
                text,
                memory_type,
                user_id,
                line,
            }),
            None => drop(ask.gone.insert(source)),
        }
    }
    Ok(confirmed)
}
