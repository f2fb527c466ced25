//! Follows one thread.

use bytes::Bytes;

use crate::records::threads::{Outline, Prose, ThreadId, outline, prose};
use crate::services::search::Searcher;
use crate::services::search::cache::Index;
use crate::services::search::corpus::Change;
use crate::services::search::passage::{Name, Passage, Source, name};
use crate::{ErrorCode, Result};

const STEP_TURNS: u64 = 500;

/// How far the index has a thread.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    identity: (i64, Option<[u8; 4]>),
    revision: u64,
    removals: u64,
    /// The last turn that was read or left out.
    through: u64,
    /// Of that turn, if it was read. After a failover, another may have its `seq`.
    hash: Option<Name>,
}

impl Progress {
    pub fn restart(&mut self) {
        (self.through, self.hash) = (0, None);
    }
}

#[derive(Default)]
pub(super) struct Step {
    pub changes: Vec<Change>,
    /// `None` if the index has nothing of it.
    pub progress: Option<Progress>,
    pub unread: u64,
    /// Texts that it has passed over, since a part of the thread is missing.
    pub damaged: u64,
    /// The rest needs object storage, which does not answer.
    pub blocked: bool,
}

/// Reads one page of what the index lacks.
pub(super) async fn step(
    keep: &Searcher,
    index: &Index,
    id: ThreadId,
    known: Option<Progress>,
    use_archive: bool,
) -> Result<Step> {
    let afresh =
        |unread| Step { changes: vec![Change::RemoveThread(id)], unread, ..Step::default() };
    let thread = match outline(keep, &index.tenant, id).await {
        Ok(thread) if index.extent.has(thread.project_id.as_deref(), thread.user_id.as_deref()) => {
            thread
        }
        Err(error) if error.code() == ErrorCode::Damaged => {
            return Ok(Step { damaged: 1, ..afresh(0) });
        }
        Err(error) if error.code() != ErrorCode::NotFound => return Err(error),
        _ => return Ok(afresh(0)),
    };
    let Outline { identity, revision, removals, last, .. } = thread;
    let mut progress =
        known.unwrap_or(Progress { identity, revision, removals, through: 0, hash: None });
    if (progress.identity, progress.removals) != (identity, removals)
        || progress.revision > revision
        || progress.through > last
    {
        return Ok(afresh(1));
    }
    let unread = |through: u64| last.saturating_sub(through.max(thread.oldest.saturating_sub(1)));
    let title = Passage::of_title(&thread)
        .map_or(Change::Remove(Source::Title(id)), |title| Change::Put(title, Bytes::new()));
    let mut step = Step {
        changes: vec![Change::Trim(thread.clone()), title],
        progress: Some(progress),
        ..Step::default()
    };
    if unread(progress.through) == 0 && (progress.hash.is_none() || last < thread.hot_from) {
        return Ok(step);
    }

    // The last turn is read again where that is cheap.
    let after = progress.through
        - u64::from(progress.hash.is_some() && progress.through >= thread.hot_from);
    let is_archived = (after + 1).max(thread.oldest) < thread.hot_from;
    let blocked = |step| Step { unread: unread(progress.through), blocked: true, ..step };
    if is_archived && !use_archive {
        return Ok(blocked(step));
    }
    let limit = (unread(after) + 8).min(STEP_TURNS) as u32;
    let (read, turns) = match prose(keep, &index.tenant, id, after, limit).await {
        Ok(page) => page,
        Err(error) if error.code() == ErrorCode::NotFound => return Ok(afresh(0)),
        Err(error) if error.code() == ErrorCode::Damaged => {
            let page_end = after.max(thread.oldest.saturating_sub(1)) + u64::from(limit);
            let through = if is_archived { page_end.min(thread.hot_from - 1) } else { last };
            let damaged = unread(progress.through) - unread(through);
            let progress = Some(Progress { revision, through, hash: None, ..progress });
            return Ok(Step { progress, unread: unread(through), damaged, ..step });
        }
        Err(_) if is_archived => return Ok(blocked(step)),
        Err(error) => return Err(error),
    };
    let is_another =
        |turn: &Prose| turn.seq == progress.through && progress.hash != Some(hash(turn));
    if read.identity != identity || turns.iter().any(is_another) {
        return Ok(afresh(1));
    }
    let before = progress.through;
    progress = turns.last().map_or(progress, |turn| Progress {
        revision,
        through: turn.seq,
        hash: Some(hash(turn)),
        ..progress
    });
    let passages = turns
        .into_iter()
        .filter(|turn| turn.seq > before)
        .filter_map(|turn| Passage::of_turn(&read, turn));
    step.changes.extend(passages.map(|passage| Change::Put(passage, Bytes::new())));
    // A page that brought nothing would not bring more if it were asked for again.
    let unread = if progress.through > before { unread(progress.through) } else { 0 };
    Ok(Step { progress: Some(progress), unread, ..step })
}

fn hash(turn: &Prose) -> Name {
    name(Some(&turn.text)) ^ turn.millis as u64
}
