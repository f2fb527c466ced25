//! Reads the stream into the store.

use bytes::Bytes;
use futures_util::{FutureExt, Stream, StreamExt, TryStreamExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::line::{Line, VERSION};
use super::reader::{Reader, invalid};
use crate::records::memory::Admission;
use crate::records::{sessions, threads};
use crate::storage::backend::Backend;
use crate::storage::kinds::Records;
use crate::{Caller, Error, ErrorCode, Result, TenantId};

/// What an import has done.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Imported {
    /// Threads that were added.
    pub threads: u64,
    /// Sessions that were added.
    pub sessions: u64,
    /// Memories that were added.
    pub memories: u64,
    /// Pages of documentation that were added.
    #[serde(default)]
    pub docs: u64,
    /// Records that were left out, since the tenant has one with that id, key or content.
    pub present: u64,
    /// Ended sessions and memories that were left out for being past their end.
    pub expired: u64,
}

/// The record that the lines are of.
enum Open<'a> {
    Nothing,
    /// Its lines are passed over, and it is counted at its end.
    Skipped(fn(&mut Imported) -> &mut u64),
    Thread(Box<threads::Arrival<'a>>),
    Session(Box<sessions::Arrival<'a>>),
}

struct Importer<'a> {
    keep: &'a Backend,
    tenant: &'a TenantId,
    open: Open<'a>,
    done: Imported,
}

pub(crate) async fn import<E: std::fmt::Display>(
    keep: &Backend,
    caller: &Caller,
    body: impl Stream<Item = Result<Bytes, E>> + Send,
) -> Result<Imported> {
    let scope = caller.administering(&None)?;
    if scope.user.is_some() {
        let problem = "cannot confine an import, which adds every user's records; omit it";
        return Err(Error::about(ErrorCode::Forbidden, "X-User-Id", problem));
    }
    let tenant = scope.tenant;
    // An outage is told as such, whatever the stream holds.
    keep.store().check().await?;
    let body = body.map_err(|error| invalid(format!("It did not arrive whole: {error}.")));
    let mut reader = Reader::new(body.boxed());
    let mut importer = Importer { keep, tenant, open: Open::Nothing, done: Imported::default() };
    let outcome = importer.run(&mut reader).boxed().await;
    outcome.map(|()| importer.done.clone()).map_err(|error| {
        let why = error.cause();
        let Imported { threads, sessions, memories, docs, .. } = importer.done;
        let (line, added) = (reader.lines.number, threads + sessions + memories + docs);
        let message = format!(
            "The import stopped at line {line}. {why} Records added before it: {added}. \
             Importing again adds only the rest."
        );
        let is_midway = added > 0 && error.code() == ErrorCode::Unavailable;
        Error::new(if is_midway { ErrorCode::OutcomeUnknown } else { error.code() }, message)
    })
}

impl Importer<'_> {
    async fn run(&mut self, reader: &mut Reader<'_>) -> Result<()> {
        let mut first = reader.next().await?;
        // Several exports may be joined.
        loop {
            match first {
                Some(Line::ThreadkeepExport { version: 1..=VERSION }) => {}
                Some(Line::ThreadkeepExport { .. }) => {
                    return Err(invalid("The export is of another version; upgrade Threadkeep."));
                }
                _ => return Err(invalid("An export starts with a `threadkeep_export` line.")),
            }
            while self.step(reader).await? {}
            first = reader.next().await?;
            if first.is_none() {
                return Ok(());
            }
        }
    }

    /// Takes one line. False after the last.
    async fn step(&mut self, reader: &mut Reader<'_>) -> Result<bool> {
        let line = reader
            .next()
            .await?
            .ok_or_else(|| invalid("The export is cut short: it has no `end` line."))?;
        if matches!(line, Line::End(_)) || Records::ALL.into_iter().any(|kind| line.begins(kind)) {
            self.finish().await?;
        }
        let present = || Open::Skipped(|done| &mut done.present);
        match (line, &mut self.open) {
            (Line::End(_), _) => return Ok(false),
            (Line::Error(_), _) => {
                return Err(invalid("The export failed there, and is not whole."));
            }
            (Line::Cancel {}, _) => self.open = Open::Nothing,
            (Line::Thread(line), _) => {
                let begun = threads::Arrival::begin(self.keep, self.tenant, *line).await?;
                self.open = begun.map_or_else(present, |thread| Open::Thread(thread.into()));
            }
            (Line::Session(line), _) if line.has_expired(self.keep) => {
                self.open = Open::Skipped(|done| &mut done.expired)
            }
            (Line::Session(line), _) => {
                let begun = sessions::Arrival::begin(self.keep, self.tenant, *line).await?;
                self.open = begun.map_or_else(present, |session| Open::Session(session.into()));
            }
            (Line::Memory(line), _) => match line.admit(self.keep, self.tenant).await? {
                Admission::Added => self.done.memories += 1,
                Admission::Present => self.done.present += 1,
                Admission::Expired => self.done.expired += 1,
            },
            (Line::Doc(line), _) => match line.admit(self.keep, self.tenant).await? {
                true => self.done.docs += 1,
                false => self.done.present += 1,
            },
            (Line::Turn(turn), Open::Thread(thread)) => thread.add(turn).await?,
            (Line::Event(event), Open::Session(session)) => session.add_event(event).await?,
            (Line::State(state), Open::Session(session)) => session.add_state(state).await?,
            (Line::Artifact(artifact), Open::Session(session)) => {
                let size = artifact.size;
                let outcome = artifact.receive(session, reader.bytes(size)).await;
                if !matches!(reader.unread, Some(Line::Cancel {} | Line::Error(_))) {
                    outcome?;
                }
            }
            (line, Open::Skipped(_)) if !matches!(line, Line::ThreadkeepExport { .. }) => {}
            _ => return Err(invalid("It does not belong to the record above it.")),
        }
        Ok(true)
    }

    async fn finish(&mut self) -> Result<()> {
        let (made, count) = match std::mem::replace(&mut self.open, Open::Nothing) {
            Open::Nothing => return Ok(()),
            Open::Skipped(count) => (true, count(&mut self.done)),
            Open::Thread(thread) => (thread.finish().await?, &mut self.done.threads),
            Open::Session(session) => (session.finish().await?, &mut self.done.sessions),
        };
        *count += u64::from(made);
        self.done.present += u64::from(!made);
        Ok(())
    }
}
