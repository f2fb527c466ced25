//! Deleting one turn. Its `seq` is never used again.

use std::sync::LazyLock;

use futures_util::FutureExt;

use super::batch::Preview;
use super::context::Description;
use super::history::parse;
use super::peek::{Peeked, peek};
use super::place::{Place, ROUNDS, accepted, contended};
use super::record::{Kind, Record};
use super::walk::{Kept, Walk};
use super::{Order, ThreadContext, archive};
use crate::Result;
use crate::base::json::Object;
use crate::storage::operation::{Fingerprint, Operation};
use crate::storage::store::{Script, Word, script};

static REMOVE: LazyLock<Script> = script!("remove", Maintains, "storage/operation": "replay", "records/threads": "thread" "remove");

impl Walk<'_> {
    /// Deletes a turn that this walk has given. `None` if another was deleted since it began.
    pub async fn remove(mut self, turn: &Kept) -> Result<Option<ThreadContext>> {
        let (place, state): (Place<'_>, _) = (self.place, self.description.state.clone());
        let seq = turn.seq();
        let (question, preview) = match state.human == 0 || state.human == seq {
            true => self.latest_words(seq, state.human != 0).await?,
            false => Default::default(),
        };
        let operation = Operation::new(None, Fingerprint::of("remove").value("seq", Some(seq)))?;
        let call =
            place.call(&REMOVE).arg(operation.stamp()).number(seq).arg(turn.0.buried()?.bytes);
        let call =
            call.number(state.removals).arg(question.map(|turn| turn.packed()).unwrap_or_default());
        let (store, partition) = (place.keep.store(), place.partition());
        let deletion = async {
            let answer = place.write(call.arg(preview.encode()), &operation).await?;
            let changed = (answer.word != Word::Stale)
                .then(|| Description::read(place.id, &mut accepted(answer)?.values))
                .transpose()?;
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
        store.delete_and_record(partition, deletion, || operation.unknown()).await
    }

    /// The latest human turn, if there may be one, and the preview that the thread has without a turn.
    async fn latest_words(
        &mut self,
        without: u64,
        may_ask: bool,
    ) -> Result<(Option<Record>, Preview)> {
        let mut latest = Preview::default();
        self.restart(Order::NewestFirst, None);
        while let Some(Kept(turn)) = self.next().await? {
            let asks = turn.is(Kind::Human);
            if turn.seq == without || !(asks || latest.encode().is_empty()) {
                continue;
            }
            let json = turn.json()?;
            let fields = Object::parse(&json).unwrap_or_default();
            latest = Preview::default();
            latest.consider(&parse::messages(&fields, turn.header.dialect).unwrap_or_default());
            if asks || !(may_ask || latest.encode().is_empty()) {
                return Ok((asks.then_some(turn), latest));
            }
        }
        Ok((None, latest))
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
