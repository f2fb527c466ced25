//! A hot thread beside a head that it does not know: how the two are related, and keeping both if each
//! has writes of its own.

use super::Folder;
use super::flush::Snapshot;
use super::head::Head;
use crate::base::limits;
use crate::records::threads::assembly::Assembly;
use crate::records::threads::creation::{Creation, Published};
use crate::records::threads::get::{self, Purpose};
use crate::records::threads::place::{Place, contended};
use crate::records::threads::record::Record;
use crate::records::threads::state::State;
use crate::storage::operation::{Fingerprint, Operation};
use crate::{RawJson, Result};

/// Of the store's thread to the head.
pub(super) enum Kinship {
    /// It has all that the head has, which a flush has written and not yet recorded.
    Ahead,
    Behind,
    /// It has been written to since the store went back.
    Apart,
    /// It is not archived, and no earlier state of the head's thread.
    Unrelated,
}

pub(super) async fn kinship(folder: Folder<'_>, hot: &Snapshot, head: &Head) -> Result<Kinship> {
    let (ours, theirs) = (&hot.description.state, &head.state);
    let counts = |state: &State| [state.revision, state.last, state.removals, state.edits];
    let within = |a, b| counts(a).into_iter().zip(counts(b)).all(|(a, b)| a <= b);
    // Turns have their millisecond, so two lines do not meet again once they have parted.
    let seq = ours.last.min(theirs.last);
    let agree = seq < ours.first.max(theirs.oldest) || {
        let own = hot_turns(folder.place, seq - 1, 1).await?;
        is_same(&own[0], &head.manifest.oldest(folder, seq..=seq, 0).await?[0])?
    };
    let has_own_context = ours.summary > theirs.summary
        || ours.edits == theirs.edits
            && RawJson::encode(&hot.description.context) != RawJson::encode(&head.context);
    Ok(match ours.incarnation() {
        Some(_) if agree && within(theirs, ours) && ours.saved <= theirs.revision => Kinship::Ahead,
        Some(_) if ours.revision == ours.saved => Kinship::Behind,
        _ if agree && within(ours, theirs) && !has_own_context => Kinship::Behind,
        Some(_) => Kinship::Apart,
        None => Kinship::Unrelated,
    })
}

fn is_same(one: &Record, other: &Record) -> Result<bool> {
    let is_deleted = one.is_deleted() || other.is_deleted();
    let said = |turn: &Record| turn.with_metadata(None)?.json();
    Ok(one.header.millis == other.header.millis && (is_deleted || said(one)? == said(other)?))
}

/// At least one, from the one after `after` on.
async fn hot_turns(place: Place<'_>, after: u64, limit: u32) -> Result<Vec<Record>> {
    let turns = get::hot(place, after, limit, Purpose::Peek, crate::base::limits::BODY_BYTES)
        .await?
        .map(|(page, _)| page.turns);
    turns
        .filter(|turns| turns.first().is_some_and(|turn| turn.seq == after + 1))
        .ok_or_else(contended)
}

/// Makes a fork of the store's line, so that the head's can go on under the id. Several may try at
/// once, and make one between them.
pub(super) async fn fork(folder: Folder<'_>, hot: &Snapshot, head: &Head) -> Result<()> {
    let (place, ours) = (folder.place, &hot.description.state);
    let name = format!("{} {} {}", place.id, ours.revision, head.manifest.tag);
    let operation = Operation::new(Some(&name), Fingerprint::of("branch"))?;
    let mut creation = Creation::new(place.keep, place.scope, None, operation);
    if creation.find().await?.is_some() {
        return Ok(());
    }
    let child = Place { id: creation.draw(), ..place };
    let first = ours.oldest.max(head.state.oldest).min(ours.archived + 1);
    let mut assembly =
        Assembly::new(child, State { first, summary: ours.summary, ..ours.of_a_copy() });
    hot.pins.iter().filter(|pin| pin.seq < first).for_each(|pin| assembly.pin(pin));
    let mut shared = ours.archived;
    while let after = assembly.last()
        && after < ours.last
    {
        // The segments that the store names may be gone, and the head's have the same turns.
        let theirs = after + 1..=ours.last.min(head.state.last);
        let mut turns = head.manifest.oldest(folder, theirs, limits::BODY_BYTES).await?;
        if after < ours.archived {
            turns.retain(|turn| turn.seq <= ours.archived);
        } else {
            let mut own = hot_turns(place, after, limits::PAGE_ITEMS).await?;
            own.retain(|turn| turn.seq <= ours.last);
            own.truncate(if turns.is_empty() { own.len() } else { turns.len() });
            for (own, theirs) in own.iter_mut().zip(turns) {
                if own.seq == shared + 1 && is_same(own, &theirs)? {
                    shared += 1;
                    if theirs.is_deleted() {
                        *own = theirs;
                    }
                }
            }
            turns = own;
        }
        let turns = turns
            .into_iter()
            .map(|turn| hot.manifest.amends.apply(turn))
            .collect::<Result<Vec<_>>>()?;
        if turns.is_empty() || !assembly.push(turns).await? {
            return Err(contended());
        }
    }
    let context = hot.description.context.clone().of_a_fork(place, shared);
    let born = hot.description.context.created_millis;
    let draft = assembly.finish(context, hot.fields.get("summary").cloned(), born).await?;
    let Published::Thread(made) = creation.publish(child.id, draft.ok_or_else(contended)?).await?
    else {
        return Err(contended());
    };
    if made.thread.thread_id == child.id {
        metrics::counter!("threadkeep_recovery_forks_total").increment(1);
        tracing::warn!(
            tenant = place.scope.tenant.as_str(),
            // Enough to tell them by, and not to call on them.
            thread = &place.id.to_string()[..8],
            fork = &child.id.to_string()[..8],
            at_seq = shared,
            "a thread was written to after the store had gone back: the archive's turns go on under its id, and the others in a fork"
        );
    }
    Ok(())
}
