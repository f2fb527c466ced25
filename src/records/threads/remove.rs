//! Deleting one turn, or all after one. A deleted turn's `seq` is never used again.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use futures_util::FutureExt;

use super::append::as_expected;
use super::batch::{self, Preview};
use super::context::Description;
use super::history::parse;
use super::peek::{Peeked, peek};
use super::place::{Place, ROUNDS, accepted, contended};
use super::record::{Kind, Record};
use super::walk::{Kept, Walk};
use super::{Dialect, Order, ThreadContext, archive};
use crate::base::json::Object;
use crate::storage::hints::Text;
use crate::storage::operation::Operation;
use crate::storage::store::{Script, Word, script};
use crate::{Error, ErrorCode, Result};

static REMOVE: LazyLock<Script> = script!("remove", Maintains, "storage/operation": "replay", "storage/leases": "lease", "records/threads": "thread" "runs" "edited" "remove");

/// How far back a new preview is looked for.
const PREVIEW_TURNS: u64 = 1_000;

#[derive(Clone, Copy)]
pub(crate) enum Removal {
    Turn(u64),
    /// All turns after this one, if the thread's last is still the other.
    After(u64, Option<u64>),
}

/// What the turns that are to go hold.
#[derive(Default)]
struct Doomed {
    /// As doubles.
    seqs: Vec<u8>,
    paths: HashSet<String>,
    follows_edit: bool,
    last: Option<Record>,
}

pub(super) fn no_turn() -> Error {
    Error::about(ErrorCode::NotFound, "seq", "is no turn of this thread")
}

impl Walk<'_> {
    /// `None` if the thread has changed too much since this walk began.
    pub async fn remove(
        mut self,
        removal: Removal,
        operation: &Operation,
    ) -> Result<Option<ThreadContext>> {
        let (place, state): (Place<'_>, _) = (self.place, self.description.state.clone());
        let (seqs, expected) = match removal {
            Removal::Turn(seq) => (seq..=seq, None),
            Removal::After(seq, expected) => (seq + 1..=state.last, expected),
        };
        let doomed = self.survey(&seqs).await?;
        let tombstone = match (removal, &doomed.last) {
            (Removal::Turn(_), Some(turn)) => turn.buried()?,
            _ => Record::tombstone("{}", 0, Dialect::OpenaiChat, 0)?,
        };
        let (question, preview) = self.latest_words(&seqs).await?;
        let mentions = self.earlier_mentions(*seqs.start(), doomed.paths).await?;
        let call =
            place.call(&REMOVE).arg(operation.stamp()).number(seqs.start()).number(seqs.end());
        let call = call.arg(doomed.seqs).arg(tombstone.unnumbered()).number(state.removals);
        let call = call
            .flag(matches!(removal, Removal::After(..)))
            .optional(expected)
            .flag(doomed.follows_edit);
        let call = call.arg(question.map(|turn| turn.packed()).unwrap_or_default()).arg(preview);
        let (store, partition) = (place.keep.store(), place.partition());
        let deletion = async {
            let answer = as_expected(
                place.write(call.args(batch::path_arguments(&mentions)), operation).await?,
            )?;
            let changed = match answer.word {
                Word::Absent => return Err(no_turn()),
                Word::Stale => None,
                _ => Some(Description::read(place.id, &mut accepted(answer)?.values)?),
            };
            let archived = changed.as_ref().filter(|thread| thread.state.incarnation().is_some());
            let revision = archived.map(|thread| thread.state.revision);
            // Until the archive has the tombstone, a recovery could undo this. A flush that is under way
            // may be taking the turn there.
            let recording = async move {
                let Some(revision) = revision else { return Ok(()) };
                store.even_if_full(|| flush_through(place, revision).boxed()).await
            };
            Ok((changed.map(Into::into), recording))
        };
        let outcome = store.delete_and_record(partition, deletion, || operation.unknown()).await?;
        // The turns that shared a block of embeddings with these need theirs again.
        place.keep.hints().note(place.scope.tenant, Text::WholeThread, place.id.as_bytes());
        Ok(outcome)
    }

    async fn survey(&mut self, seqs: &RangeInclusive<u64>) -> Result<Doomed> {
        let mut doomed = Doomed::default();
        self.restart(Order::OldestFirst, Some(*seqs.start()));
        while let Some(Kept(turn)) = self.next().await?.filter(|turn| seqs.contains(&turn.seq())) {
            if !turn.is_deleted() {
                doomed.seqs.extend((turn.seq as f64).to_be_bytes());
                doomed.paths.extend(batch::paths_of(&turn)?.into_iter().map(|(_, path)| path));
                doomed.follows_edit |= turn.follows_edit;
                doomed.last = Some(turn);
            }
        }
        Ok(doomed)
    }

    /// For each of the paths, its latest mention in the turns that Redis has before this one.
    async fn earlier_mentions(
        &mut self,
        seq: u64,
        mut paths: HashSet<String>,
    ) -> Result<Vec<(u64, String)>> {
        let (mut mentions, first) = (Vec::new(), self.description.state.first);
        self.restart(Order::NewestFirst, Some(seq.saturating_sub(1)));
        while !paths.is_empty()
            && seq > first
            && let Some(Kept(turn)) = self.next().await?.filter(|turn| turn.seq() >= first)
        {
            mentions.extend(
                batch::paths_of(&turn)?.into_iter().rev().filter(|(_, path)| paths.remove(path)),
            );
        }
        Ok(mentions)
    }

    /// The latest human turn and the preview that the thread has without some turns, as the script takes them.
    async fn latest_words(
        &mut self,
        without: &RangeInclusive<u64>,
    ) -> Result<(Option<Record>, Vec<u8>)> {
        let (human, mut question, mut other) = (self.description.state.human, None, Vec::new());
        let from = if without.contains(&human) { without.start().saturating_sub(1) } else { human };
        self.restart(Order::NewestFirst, (human > 0).then_some(from));
        let mut passed = 0;
        while let Some(Kept(turn)) = self.next().await? {
            let (asks, seq) = (turn.is(Kind::Human), turn.seq);
            if !without.contains(&seq) && (asks || other.is_empty()) {
                let (json, mut preview) = (turn.json()?, Preview::default());
                let fields = Object::parse(&json).unwrap_or_default();
                preview
                    .consider(&parse::messages(&fields, turn.header.dialect).unwrap_or_default());
                question = question.or(asks.then_some(turn));
                match preview.encode() {
                    words if words.is_empty() => {}
                    _ if asks && seq > *without.end() => return Ok((question, b"=".into())),
                    words if asks || human == 0 => return Ok((question, words)),
                    words => other = words,
                }
            }
            passed += u64::from(human == 0 || question.is_some());
            if passed > PREVIEW_TURNS {
                break;
            }
        }
        Ok((question, other))
    }
}

/// A flush may be overtaken by one that began before the revision.
async fn flush_through(place: Place<'_>, revision: u64) -> Result<()> {
    for _ in 0..ROUNDS {
        archive::catch_up(place).await?;
        if !matches!(peek(place).await?, Peeked::Hot(thread, _) if thread.state.saved < revision) {
            return Ok(());
        }
    }
    Err(contended())
}
