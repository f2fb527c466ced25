//! Writes the stream.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryStreamExt, future};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::mpsc;

use super::line::{Line, Totals, VERSION};
use crate::base::caller::Scope;
use crate::base::limits::{self, EVERY_PROJECT};
use crate::records::docs::Book;
use crate::records::memory::{MemoryId, MemoryLine, read_memories};
use crate::records::{sessions, threads, workspace};
use crate::storage::backend::Backend;
use crate::storage::index::Walk;
use crate::storage::kinds::Records;
use crate::{Caller, Error, ErrorCode, RawJson, Result, TenantId};

/// Of an artifact in one line. It is fixed, so that equal records give equal streams.
const PIECE_BYTES: usize = 768 << 10;
const CHUNK_BYTES: usize = 64 << 10;
/// How often a record is begun before it is given up.
const ATTEMPTS: usize = 4;

/// Chooses what to export. With no field, it is the whole tenant.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Export {
    /// Only this user's records.
    pub user_id: Option<String>,
    /// Only this project's.
    pub project_id: Option<String>,
}

pub(crate) async fn export(
    keep: &Backend,
    caller: &Caller,
    mut request: Export,
) -> Result<BoxStream<'static, Result<Bytes>>> {
    let scope = caller.administering(&request.user_id)?;
    let tenant = scope.tenant.clone();
    request.user_id = scope.user.map(String::from);
    limits::check_names([("project_id", &request.project_id)])?;
    request.project_id.take_if(|project| project == EVERY_PROJECT);
    // An outage is better told before the stream has begun.
    threads::Departure::all(keep, &tenant, None, None).next().await?;
    let (sender, mut chunks) = mpsc::channel(1);
    let exporter = Exporter { keep: keep.clone(), tenant, request };
    let writing = exporter.run(Output { sender, waiting: Vec::new(), in_record: false });
    let writing = writing.into_stream().filter_map(|()| future::ready(None));
    Ok(stream::select(stream::poll_fn(move |context| chunks.poll_recv(context)), writing).boxed())
}

struct Output {
    sender: mpsc::Sender<Result<Bytes>>,
    waiting: Vec<u8>,
    /// Some of a record has been written.
    in_record: bool,
}

impl Output {
    async fn write(&mut self, lines: impl IntoIterator<Item = Line, IntoIter: Send>) {
        for line in lines {
            self.in_record = true;
            self.waiting.extend_from_slice(RawJson::encode(&line).as_str().as_bytes());
            self.waiting.push(b'\n');
            if self.waiting.len() >= CHUNK_BYTES {
                self.flush().await;
            }
        }
    }

    /// The receiver is dropped only together with this.
    async fn flush(&mut self) {
        let _ = self.sender.send(Ok(std::mem::take(&mut self.waiting).into())).await;
    }
}

struct Exporter {
    keep: Backend,
    tenant: TenantId,
    request: Export,
}

impl Exporter {
    async fn run(self, mut output: Output) {
        output.write([Line::ThreadkeepExport { version: VERSION }]).await;
        let outcome = self.records(&mut output).boxed().await;
        let error = outcome.as_ref().err().cloned();
        output
            .write([outcome.map_or_else(|error| Line::Error(RawJson::encode(&error)), Line::End)])
            .await;
        output.flush().await;
        if let Some(error) = error {
            let _ = output.sender.send(Err(error)).await;
        }
    }

    async fn records(&self, output: &mut Output) -> Result<Totals> {
        let (user, project) = (self.request.user_id.as_deref(), self.request.project_id.as_deref());
        let (keep, tenant, mut totals) = (&self.keep, &self.tenant, Totals::default());
        for records in Records::ALL {
            match records {
                Records::Threads => {
                    let walk = threads::Departure::all(keep, tenant, user, project);
                    totals.threads = self.each(true, walk, output, &mut totals.damaged).await?;
                }
                Records::Sessions => {
                    let walk = sessions::Departure::all(keep, tenant, user, project);
                    totals.sessions = self.each(false, walk, output, &mut totals.damaged).await?;
                }
                Records::Memories => self.memories(output, &mut totals).await?,
                Records::Docs => self.docs(output, &mut totals).await?,
                // They last a day, and editors send them again.
                Records::Models => {}
                // They mean nothing without the workers and listeners of this store.
                Records::Tasks | Records::Notifications => {}
            }
        }
        Ok(totals)
    }

    /// Writes threads or sessions, and counts them.
    async fn each(
        &self,
        is_thread: bool,
        mut walk: Walk<'_>,
        output: &mut Output,
        damaged: &mut Vec<String>,
    ) -> Result<u64> {
        let mut count = 0;
        while let Some(ids) = walk.next().await? {
            for id in ids {
                match self.record(is_thread, &id, output).await {
                    Ok(written) => count += u64::from(written),
                    Err(error) if error.code() != ErrorCode::Damaged => return Err(error),
                    Err(_) if is_thread => {
                        damaged.push(threads::ThreadId::from_bytes(&id)?.to_string())
                    }
                    Err(_) => damaged.push(sessions::SessionId::from_bytes(&id)?.to_string()),
                }
            }
        }
        Ok(count)
    }

    async fn docs(&self, output: &mut Output, totals: &mut Totals) -> Result<()> {
        let (user, project) = (self.request.user_id.as_deref(), self.request.project_id.as_deref());
        let mut walk = Book::all(&self.keep, &self.tenant, user, project);
        while let Some(ids) = walk.next().await? {
            for id in ids {
                let book = Book::by_id(&self.keep, &self.tenant, &id)?;
                for address in book.addresses(None).await? {
                    let name = format!("{}/{}", address.folder, address.filename);
                    match book.line(address, user, project).await {
                        Err(error) if error.code() == ErrorCode::Damaged => {
                            totals.damaged.push(name)
                        }
                        line => {
                            let line = line?.map(|line| Line::Doc(line.into()));
                            totals.docs += u64::from(line.is_some());
                            output.write(line).await;
                        }
                    }
                }
            }
        }
        Ok(())
    }

    async fn memories(&self, output: &mut Output, totals: &mut Totals) -> Result<()> {
        let (user, project) = (self.request.user_id.as_deref(), self.request.project_id.as_deref());
        let mut walk = MemoryLine::all(&self.keep, &self.tenant, user, project);
        while let Some(ids) = walk.next().await? {
            let ids: Vec<_> =
                ids.iter().map(|id| MemoryId::from_bytes(id)).collect::<Result<_>>()?;
            for ids in ids.chunks(64) {
                for (id, found) in
                    ids.iter().zip(read_memories(&self.keep, &self.tenant, ids).await?)
                {
                    match found.map(|stored| MemoryLine::of(stored, user, project)) {
                        Ok(Some(line)) => {
                            output.write([Line::Memory(line.into())]).await;
                            totals.memories += 1;
                        }
                        Err(error) if error.code() == ErrorCode::Damaged => {
                            totals.damaged.push(id.to_string())
                        }
                        _ => {}
                    }
                }
            }
        }
        Ok(())
    }

    /// False if it is gone, or does not match after all.
    async fn record(&self, is_thread: bool, id: &[u8], output: &mut Output) -> Result<bool> {
        let mut last: Option<Error> = None;
        for _ in 0..ATTEMPTS {
            output.in_record = false;
            let outcome = if is_thread {
                self.thread(id, output).await
            } else {
                self.session(id, output).await
            };
            let Err(error) = outcome else { return outcome };
            match error.code() {
                ErrorCode::NotFound if !output.in_record => return Ok(false),
                ErrorCode::NotFound | ErrorCode::Conflict | ErrorCode::Damaged => {
                    last = Some(error)
                }
                _ => return Err(error),
            }
            output.write(output.in_record.then_some(Line::Cancel {})).await;
        }
        last.map_or(Ok(false), Err)
    }

    fn scope(&self) -> Scope<'_> {
        Scope { user: self.request.user_id.as_deref(), ..Scope::housekeeping(&self.tenant) }
    }

    fn wants(&self, project: &Option<String>) -> bool {
        self.request.project_id.is_none() || self.request.project_id == *project
    }

    async fn thread(&self, id: &[u8], output: &mut Output) -> Result<bool> {
        let (line, mut thread) = threads::Departure::open(&self.keep, self.scope(), id).await?;
        if !self.wants(&line.project_id) {
            return Ok(false);
        }
        output.write([Line::Thread(line.into())]).await;
        while let turns = thread.next().await?
            && !turns.is_empty()
        {
            output.write(turns.into_iter().map(Line::Turn).collect::<Vec<_>>()).await;
        }
        Ok(true)
    }

    async fn session(&self, id: &[u8], output: &mut Output) -> Result<bool> {
        let (line, mut session) = sessions::Departure::open(&self.keep, self.scope(), id).await?;
        if !self.wants(&line.origin.project_id) {
            return Ok(false);
        }
        output.write([Line::Session(line.into())]).await;
        while let events = session.events().await?
            && !events.is_empty()
        {
            output.write(events.into_iter().map(Line::Event).collect::<Vec<_>>()).await;
        }
        while let Some(state) = session.state().await? {
            output.write(state.into_iter().map(Line::State).collect::<Vec<_>>()).await;
        }
        while let Some(found) = session.artifact().await? {
            for (name, pointer) in found {
                let (line, bytes) = workspace::outgoing(session.place, name, pointer).await?;
                output.write([Line::Artifact(line)]).await;
                pieces(bytes, output).await?;
            }
        }
        Ok(true)
    }
}

async fn pieces(mut bytes: BoxStream<'static, Result<Bytes>>, output: &mut Output) -> Result<()> {
    let mut piece = Vec::new();
    while let Some(chunk) = bytes.try_next().await? {
        piece.extend_from_slice(&chunk);
        while piece.len() >= PIECE_BYTES {
            output.write([Line::Bytes(BASE64_STANDARD.encode(&piece[..PIECE_BYTES]))]).await;
            piece.drain(..PIECE_BYTES);
        }
    }
    output.write((!piece.is_empty()).then(|| Line::Bytes(BASE64_STANDARD.encode(piece)))).await;
    Ok(())
}
