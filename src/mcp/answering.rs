//! An answer that a tool streams into its thread.

use serde::Serialize;
use tokio::task::JoinHandle;

use super::Conversation;
use crate::base::together;
use crate::records::threads::{AddChunks, AddTurn, AddedTurns, FinishRun, OneRun, RunId, StartRun};
use crate::storage::leases::{DEFAULT_LEASE, keep_renewing};
use crate::{RawJson, Result};

/// A run that renews its own lease. If it is dropped before its [`finish`](Self::finish), it is
/// cancelled before the tool replies, and what it has said stays in the thread.
#[derive(Debug)]
pub struct Answering<'a> {
    conversation: &'a mut Conversation,
    run_id: RunId,
    offset: u64,
    /// `None` once it has finished.
    renewing: Option<JoinHandle<()>>,
}

impl Conversation {
    /// Adds turns, such as the question, and holds the thread for their answer. While another call holds
    /// it, this is a `conflict`.
    pub async fn run(
        &mut self,
        turns: impl IntoIterator<Item = impl Serialize>,
    ) -> Result<Answering<'_>> {
        let (session, id) = (self.session.clone(), self.thread().thread_id);
        let request = StartRun::new(id, encoded(turns)?);
        session.settle().await;
        let run_id = session.threadkeep().start_run(session.caller(), request).await?.run_id;
        let renewing = together::spawn(async move {
            let (keep, caller) = (session.threadkeep(), session.caller());
            keep_renewing(DEFAULT_LEASE, || {
                keep.add_chunks(caller, AddChunks::new(id, run_id, 0, []))
            })
            .await;
        });
        Ok(Answering { conversation: self, run_id, offset: 0, renewing: Some(renewing) })
    }
}

fn encoded(turns: impl IntoIterator<Item = impl Serialize>) -> Result<Vec<RawJson>> {
    turns.into_iter().map(|turn| RawJson::new(&turn)).collect()
}

impl Answering<'_> {
    /// The run's id, by which anyone can cancel it.
    pub fn run_id(&self) -> RunId {
        self.run_id
    }

    /// The conversation that it is in.
    pub fn conversation(&self) -> &Conversation {
        self.conversation
    }

    /// Adds a piece of the answer, which followers see at once. After a cancel it is a `conflict`.
    pub async fn say(&mut self, text: &str) -> Result<()> {
        let Conversation { session, thread, .. } = &*self.conversation;
        let chunk = RawJson::new(&serde_json::json!({"text": text}))?;
        let request = AddChunks::new(thread.thread_id, self.run_id, self.offset, [chunk]);
        self.offset = session.threadkeep().add_chunks(session.caller(), request).await?.offset;
        Ok(())
    }

    /// Adds turns and goes on, as a tool loop does. An assistant's turn stands for what has been said so far.
    pub async fn add_turns(
        &mut self,
        turns: impl IntoIterator<Item = impl Serialize>,
    ) -> Result<AddedTurns> {
        let Conversation { session, thread, .. } = &*self.conversation;
        let mut request = AddTurn::new(thread.thread_id, encoded(turns)?);
        request.run_id = Some(self.run_id);
        session.threadkeep().add_turn(session.caller(), request).await
    }

    /// Stores these turns as the answer or, if there are none, what has been said.
    pub async fn finish(
        mut self,
        turns: impl IntoIterator<Item = impl Serialize>,
    ) -> Result<AddedTurns> {
        let Conversation { session, thread, remaining_turns, .. } = &mut *self.conversation;
        let request = FinishRun::new(thread.thread_id, self.run_id, encoded(turns)?);
        let added = session.threadkeep().finish_run(session.caller(), request).await?;
        *remaining_turns = added.remaining_turns;
        self.renewing.take().inspect(|renewing| renewing.abort());
        Ok(added)
    }
}

impl Drop for Answering<'_> {
    fn drop(&mut self) {
        let Some(renewing) = self.renewing.take() else { return };
        renewing.abort();
        let (session, run) = (
            self.conversation.session.clone(),
            OneRun::new(self.conversation.thread.thread_id, self.run_id),
        );
        // Without a runtime, or if this fails, the run lapses.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            self.conversation.session.await_later(runtime.spawn(async move {
                drop(session.threadkeep().cancel_run(session.caller(), run).await);
            }));
        }
    }
}
