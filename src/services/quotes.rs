//! The summary that an editor's hooks keep of a session quotes its thread. What is deleted there must not
//! be recalled from here.

use std::ops::RangeInclusive;

use futures_util::FutureExt;

use crate::base::json::Object;
use crate::records::sessions::{Summary, peek_session, prune_summary};
use crate::records::threads::{Gist, Order, ThreadId, peek_thread, walk};
use crate::storage::backend::Backend;
use crate::{Caller, ErrorCode, Result};

/// In `origin.tool_name`, it tells such a summary from one that somebody wrote.
pub(crate) const AUTHOR: &str = "threadkeep hook";
pub(crate) const ANSWER: &str = "Latest answer: ";
pub(crate) const COMPACTION: &str = "The editor's summary: ";

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Takes out what it has of some turns, or of the whole thread. That comes before their deletion, which could
/// not be repeated after a failure here.
pub(crate) async fn unquote(
    keep: &Backend,
    caller: &Caller,
    user_id: &Option<String>,
    id: ThreadId,
    seqs: Option<RangeInclusive<u64>>,
) -> Result<()> {
    let scope = caller.writing(user_id)?;
    let unquoting = async {
        let thread = peek_thread(keep, scope, id).await?;
        let session_id = thread.session_id.filter(|_| thread.source.is_some());
        let Some(session_id) = session_id.and_then(|id| id.parse().ok()) else { return Ok(()) };
        let summary = peek_session(keep, scope, session_id).await?.summary;
        let is_hooks = |summary: &Summary| summary.origin.tool_name.as_deref() == Some(AUTHOR);
        let Some(mut summary) = summary.filter(is_hooks) else { return Ok(()) };
        let Some(seqs) = seqs else { return prune_summary(keep, scope, session_id, None).await };
        if *seqs.start() > thread.last_seq {
            return Ok(());
        }
        if thread.summary_through_seq >= Some(*seqs.start()) {
            summary.decisions.retain(|entry| !entry.starts_with(COMPACTION));
        }
        let mut walk = walk(keep, scope, id, false).await?;
        walk.restart(Order::OldestFirst, Some(*seqs.start()));
        while let Some(turn) = walk.next().await?.filter(|turn| seqs.contains(&turn.seq())) {
            let turn = turn.json()?;
            let files =
                Object::of(turn.raw()).and_then(|turn| turn.strings("files")).unwrap_or_default();
            summary.key_files.retain(|path| !files.contains(path));
            for gist in Gist::of(&turn, None)
                .unwrap_or_default()
                .iter()
                .filter(|gist| gist.answers.is_none())
            {
                let text = squeezed(&gist.texts.concat());
                let is_in = |entry: &str| text.contains(&squeezed(entry.trim_end_matches('…')));
                // A prompt and an answer are quoted whole, unless they are long.
                let is_it = |entry: &str| {
                    if entry.ends_with('…') { is_in(entry) } else { squeezed(entry) == text }
                };
                summary.topics.retain(|entry| !is_it(entry));
                summary.next_steps.retain(|entry| !is_in(entry));
                summary.decisions.retain(|entry| {
                    !entry.strip_prefix(ANSWER).map_or_else(|| is_in(entry), is_it)
                });
            }
        }
        let has_any = [&summary.topics, &summary.decisions, &summary.next_steps]
            .iter()
            .any(|list| !list.is_empty());
        prune_summary(keep, scope, session_id, has_any.then_some(summary)).await
    };
    match unquoting.boxed().await {
        // The deletion has its own answer to these.
        Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::Damaged) => Ok(()),
        outcome => outcome,
    }
}
