//! Sends what a thread lacks of one conversation.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use super::standing::is_older_copy;
use super::tally::Tally;
use crate::app::capture::formats::{Body, Conversation, Entry, Found, Whereabouts};
use crate::app::capture::{Alignment, CaptureTurns, FindCapture, Position, Standing, UNDONE_TURNS};
use crate::app::cli::target::Reached;
use crate::app::cli::{Stop, project};
use crate::app::repo::project_of_remote;
use crate::base::json::Object;
use crate::base::retry;
use crate::records::model_records::{NoteModels, NotedModels};
use crate::{Error, ErrorCode, RawJson};

/// The title of a thread that has lost all its words.
const UNDONE: &str = "Undone";
const BATCH_TURNS: usize = 500;
const BATCH_BYTES: usize = 1 << 20;
/// How often in a row a call may fail for a reason that may pass.
const ATTEMPTS: u32 = 6;

pub(super) struct Uploader<'a> {
    pub reached: &'a Reached,
    project: Option<String>,
    pub user: Option<String>,
    /// By folder.
    projects: RefCell<HashMap<String, Option<String>>>,
}

/// A turn or a summary, made of one entry or of several, and the position after it.
struct Piece {
    body: Body,
    line: u64,
    position: Position,
}

impl Piece {
    fn size(&self) -> usize {
        match &self.body {
            Body::Turn(turn) => turn.as_str().len(),
            Body::Summary(text) => text.len(),
        }
    }
}

/// Why one attempt at a conversation has ended.
pub(super) enum Setback {
    Call(Error),
    Fatal(Stop),
}

impl<E: Into<Stop>> From<E> for Setback {
    fn from(error: E) -> Self {
        Self::Fatal(error.into())
    }
}

/// One message with the content of both.
fn joined(first: &RawJson, second: &RawJson) -> Option<RawJson> {
    let (one, other) = (Object::of(first.raw())?, Object::of(second.raw())?);
    Some(
        one.clone()
            .with("content", &[one.array("content")?, other.array("content")?].concat())
            .to_json(),
    )
}

/// The entries that are to be added, with the parts of each message joined.
fn pieces(
    entries: impl Iterator<Item = std::io::Result<Entry>>,
    from: Alignment,
) -> impl Iterator<Item = std::io::Result<Piece>> {
    let is_due = move |index: usize| index >= from.start || from.calls.contains(&index);
    let mut entries =
        entries.zip(1..).filter(move |(_, number)| is_due(*number as usize - 1)).peekable();
    std::iter::from_fn(move || {
        let (entry, number) = entries.next()?;
        Some(entry.map(|Entry { body, digest, line, message, .. }| {
            let mut piece = Piece { body, line, position: Position { entries: number, digest } };
            while let (Some((Ok(next), number)), Body::Turn(turn)) = (entries.peek(), &piece.body)
                && let Body::Turn(part) = &next.body
                && message.is_some()
                && next.message == message
                && piece.size() + part.as_str().len() < BATCH_BYTES
                && let Some(turn) = joined(turn, part)
            {
                (piece.body, piece.position) =
                    (Body::Turn(turn), Position { entries: *number, digest: next.digest });
                entries.next();
            }
            piece
        }))
    })
}

/// A file may get its title long after its turns. An older copy has no say in that, and its first words
/// replace only a title that was made of the editor's or of undone ones.
fn new_title(conversation: &Conversation, standing: &Standing, has_undone: bool) -> Option<String> {
    let given = standing.given_title.as_ref();
    let has_grown =
        standing.position.is_none_or(|position| position.entries <= conversation.entries);
    let is_editors =
        given.is_some_and(|title| title.starts_with(['<', '[', '#']) || title == UNDONE);
    let is_latest = !is_older_copy(conversation, standing)
        && (standing.hooked || has_grown || has_undone || is_editors);
    let opening =
        conversation.opening.as_ref().filter(|_| given.is_none() || has_undone || is_editors);
    let title = conversation.title.as_ref().or(opening).cloned();
    let title = title.or_else(|| has_undone.then(|| UNDONE.into()));
    title.filter(|title| is_latest && !title.is_empty() && Some(title) != given)
}

impl<'a> Uploader<'a> {
    pub fn new(reached: &'a Reached, project: Option<String>, user: Option<String>) -> Self {
        Self { reached, project, user, projects: RefCell::default() }
    }

    pub async fn send(&self, mut found: Found) -> Result<Tally, Stop> {
        let (mut tally, mut failures) = (Tally::default(), 0);
        loop {
            let before = tally.turns;
            let outcome = match &mut found {
                Found::Conversation(conversation) => {
                    self.conversation(conversation, &mut tally).await
                }
                Found::Models(records) => {
                    let request =
                        NoteModels { records: records.clone(), user_id: self.user.clone() };
                    self.call("note_models", &request).await.map(|NotedModels { expired }| {
                        (tally.models, tally.records.expired) =
                            (records.len() as u64 - expired, expired);
                    })
                }
                Found::Export(_) => Ok(()),
            };
            let error = match outcome {
                Ok(()) => return Ok(tally),
                Err(Setback::Fatal(stop)) => return Err(stop),
                Err(Setback::Call(error)) => error,
            };
            failures = if tally.turns > before { 1 } else { failures + 1 };
            match (error.code(), &mut found) {
                (ErrorCode::Conflict | ErrorCode::Unavailable | ErrorCode::OutcomeUnknown, _)
                    if failures < ATTEMPTS =>
                {
                    retry::pause(75, failures).await;
                }
                (ErrorCode::RateLimited, _) if failures < 120 => {
                    tokio::time::sleep(Duration::from_secs(1)).await
                }
                (
                    ErrorCode::Conflict
                    | ErrorCode::Invalid
                    | ErrorCode::TooLarge
                    | ErrorCode::Damaged
                    | ErrorCode::StoreFull,
                    Found::Conversation(conversation),
                ) => {
                    let line = conversation.read()?.flatten().next().map_or(1, |entry| entry.line);
                    tally.skipped.add(
                        &format!("is a conversation that was refused: {}", error.clause()),
                        line,
                        1,
                        true,
                    );
                    tally.refused += 1;
                    return Ok(tally);
                }
                _ => {
                    return Err(Stop(format!(
                        "{} Importing again adds only the rest.",
                        Stop::said(error).0
                    )));
                }
            }
        }
    }

    pub(super) async fn call<Reply: serde::de::DeserializeOwned>(
        &self,
        name: &str,
        request: &impl serde::Serialize,
    ) -> Result<Reply, Setback> {
        self.reached.call(name, request).await.map_err(Setback::Call)
    }

    pub(super) fn project_of(&self, conversation: &Conversation) -> String {
        let Whereabouts { folder, remote } = conversation.whereabouts.clone();
        let of_folder = || {
            self.projects
                .borrow_mut()
                .entry(folder?)
                .or_insert_with_key(|folder| project::of(folder.as_ref()))
                .clone()
        };
        let found = self.project.clone().or_else(|| project_of_remote(&remote?)).or_else(of_folder);
        found.unwrap_or_else(|| conversation.format.into())
    }

    async fn conversation(
        &self,
        conversation: &mut Conversation,
        tally: &mut Tally,
    ) -> Result<(), Setback> {
        let (find, mut standing) = self.standing(conversation).await?;
        let (from, undone) = self.alignment(conversation, &standing, &mut tally.skipped).await?;
        let title = new_title(conversation, &standing, !undone.is_empty());
        let is_whole =
            standing.continuation_id.is_some() && from.start as u64 == conversation.entries;
        let chunks = Vec::from_iter(undone.chunks(UNDONE_TURNS).map(Some));
        let is_renamed = is_whole && title.is_some() && chunks.is_empty();
        for seqs in chunks.into_iter().chain(is_renamed.then_some(None)) {
            let FindCapture { key, continuation_id, user_id } = find.clone();
            let amendment = CaptureTurns {
                key,
                continuation_id,
                user_id,
                undone: seqs.map(Vec::from),
                title: title.clone(),
                // Its turns no longer are those of the last import.
                position: standing.position.filter(|_| seqs.is_none()).unwrap_or_default(),
                expected_seq: standing.last_seq,
                last_activity: conversation.ended,
                ..CaptureTurns::default()
            };
            self.call::<Standing>("capture_turns", &amendment).await?;
            tally.deleted += seqs.map_or(0, |seqs| seqs.len() as u64);
        }
        if is_whole {
            tally.records.present += u64::from(tally.records.threads + tally.continued == 0);
            return Ok(());
        }
        let is_new = standing.continuation_id.is_none();
        if conversation.entries == 0 && conversation.id.is_none() {
            return Ok(());
        }
        // Its subagent has come first.
        let is_blank = standing.last_seq == 0 && conversation.tree.is_some();
        let mut request = CaptureTurns {
            key: find.key,
            continuation_id: find.continuation_id,
            user_id: find.user_id,
            dialect: conversation.dialect,
            read_at: Some(chrono::Utc::now()),
            last_activity: conversation.ended,
            title,
            tool_name: conversation.tool_name.clone(),
            project_id: is_new.then(|| self.project_of(conversation)),
            parent_thread_id: if is_new { self.parent(conversation).await? } else { None },
            initial_context: conversation.initial_context.clone(),
            metadata: conversation.metadata.clone(),
            created_at: conversation.began,
            ..CaptureTurns::default()
        };
        let (mut pieces, mut waiting, mut most) =
            (pieces(conversation.read()?, from), VecDeque::new(), BATCH_TURNS);
        // A turn that was too large is left out of the next call, which still passes it.
        let mut passing = None;
        loop {
            let is_open = |waiting: &VecDeque<Piece>| {
                waiting.back().is_none_or(|piece| matches!(piece.body, Body::Turn(_)))
            };
            let mut bytes: usize = waiting.iter().map(Piece::size).sum();
            while waiting.len() < most
                && bytes < BATCH_BYTES
                && is_open(&waiting)
                && let Some(piece) = pieces.next().transpose()?
            {
                bytes += piece.size();
                waiting.push_back(piece);
            }
            let count = waiting.len().min(most);
            if count == 0 && passing.is_none() && standing.continuation_id.is_some() {
                return Ok(());
            }
            (request.turns, request.summary, request.expected_seq) =
                (Vec::new(), None, standing.last_seq);
            request.position = passing.unwrap_or(request.position);
            for piece in waiting.iter().take(count) {
                request.position = piece.position;
                match &piece.body {
                    Body::Turn(turn) => request.turns.push(turn.clone()),
                    Body::Summary(text) => request.summary = Some(text.clone()),
                }
            }
            match self.call("capture_turns", &request).await {
                Err(Setback::Call(error)) if error.code() == ErrorCode::TooLarge && count > 1 => {
                    most = count / 2
                }
                Err(Setback::Call(error)) if error.code() == ErrorCode::TooLarge && count == 1 => {
                    let line = waiting.pop_front().map_or(0, |piece| piece.line);
                    tally.skipped.add("is larger than a turn may be", line, 1, true);
                    (passing, most) = (Some(request.position), BATCH_TURNS);
                }
                outcome => {
                    let last = std::mem::replace(&mut standing, outcome?).last_seq;
                    if tally.records.threads + tally.continued == 0 {
                        *if request.project_id.is_some() || is_blank {
                            &mut tally.records.threads
                        } else {
                            &mut tally.continued
                        } = 1;
                    }
                    tally.projects.extend(request.project_id.take());
                    (request.initial_context, request.metadata, passing) = (None, None, None);
                    tally.turns += standing.last_seq - last;
                    waiting.drain(..count);
                }
            }
        }
    }
}
