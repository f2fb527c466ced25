//! Takes a file's conversation, a batch at a time.

use chrono::{DateTime, Utc};
use futures_util::FutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::trail::FileTrail;
use super::{Position, Trail};
use crate::base::caller::Scope;
use crate::base::json::Object;
use crate::base::time;
use crate::records::threads::{
    CreateThread, DeleteTurn, Dialect, Extension, ThreadContext, ThreadId, capturing,
    extend_thread, keyed_thread, thread_if_there,
};
use crate::storage::operation::{Fingerprint, Operation};
use crate::{Caller, Error, ErrorCode, RawJson, Result, Threadkeep};

/// The most that one call takes back.
pub(crate) const UNDONE_TURNS: usize = 50;

/// Names a conversation by one of `key` and `continuation_id`.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct FindCapture {
    /// Its thread's key.
    pub key: Option<String>,
    /// Its thread's id.
    pub continuation_id: Option<ThreadId>,
    /// The user to act for.
    pub user_id: Option<String>,
}

/// How far a conversation has come.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Standing {
    /// Null if it has no thread yet.
    pub continuation_id: Option<ThreadId>,
    pub last_seq: u64,
    /// Where the last import stopped.
    pub position: Option<Position>,
    /// The latest time in its file then, in milliseconds.
    pub ended_millis: Option<i64>,
    /// Whether hooks have written to it.
    pub hooked: bool,
    /// Its title, unless somebody has chosen that. A later import may replace it.
    pub given_title: Option<String>,
}

/// The next turns of a conversation. The fields from `tool_name` on matter only if it is new.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct CaptureTurns {
    /// Its thread's key.
    pub key: Option<String>,
    /// In place of a key, the id that its thread has or is to get. That needs a whole tenant's credential.
    pub continuation_id: Option<ThreadId>,
    /// The last_seq that the sender has seen. If the thread has moved on, that is a conflict.
    pub expected_seq: u64,
    /// The seqs of up to 50 turns that the file shows to have been undone. They are deleted first.
    pub undone: Option<Vec<u64>>,
    /// The turns, as add_turn takes them.
    pub turns: Vec<RawJson>,
    /// Their format. It is detected if omitted.
    pub dialect: Option<Dialect>,
    /// Stands for all turns, these included.
    pub summary: Option<String>,
    /// Where the file goes on after them.
    pub position: Position,
    /// When the file had been read.
    #[serde(
        default,
        serialize_with = "time::write_optional_time",
        deserialize_with = "time::read_optional_time"
    )]
    #[schemars(with = "Option<String>")]
    pub read_at: Option<DateTime<Utc>>,
    /// When the last of them was said.
    #[serde(
        default,
        serialize_with = "time::write_optional_time",
        deserialize_with = "time::read_optional_time"
    )]
    #[schemars(with = "Option<String>")]
    pub last_activity: Option<DateTime<Utc>>,
    /// The user to act for.
    pub user_id: Option<String>,
    pub title: Option<String>,
    pub tool_name: Option<String>,
    pub project_id: Option<String>,
    pub parent_thread_id: Option<ThreadId>,
    #[schemars(extend("x-also" = "any"))]
    pub initial_context: Option<RawJson>,
    pub metadata: Option<RawJson>,
    #[serde(
        default,
        serialize_with = "time::write_optional_time",
        deserialize_with = "time::read_optional_time"
    )]
    #[schemars(with = "Option<String>")]
    pub created_at: Option<DateTime<Utc>>,
}

/// A summary with no turn before it is all that is known of them, and becomes a turn itself.
pub(super) fn place_summary(
    thread: Option<&ThreadContext>,
    turns: &mut Vec<RawJson>,
    summary: &mut Option<String>,
) {
    summary.take_if(|text| text.trim().is_empty());
    let is_first = turns.is_empty() && thread.is_none_or(|thread| thread.last_seq == 0);
    let as_turn =
        |text: String| Object::default().with("role", "user").with("content", &text).to_json();
    turns.extend(summary.take_if(|_| is_first).map(as_turn));
}

fn moved_on() -> Error {
    Error::about(
        ErrorCode::Conflict,
        "expected_seq",
        "is not the thread's last_seq; ask how far it has come, and go on from there",
    )
}

async fn captured(
    keep: &Threadkeep,
    scope: Scope<'_>,
    key: Option<&str>,
    id: Option<ThreadId>,
) -> Result<Option<ThreadContext>> {
    match (key, id) {
        (Some(key), None) => keyed_thread(keep.backend(), scope, key).await,
        (None, Some(id)) => thread_if_there(keep.backend(), scope, id).await,
        _ => Err(Error::invalid("key", "or else `continuation_id` must be given")),
    }
}

/// It renews nothing.
pub(crate) async fn find_capture(
    keep: &Threadkeep,
    caller: &Caller,
    request: FindCapture,
) -> Result<Standing> {
    let thread = captured(
        keep,
        caller.reading(&request.user_id)?,
        request.key.as_deref(),
        request.continuation_id,
    )
    .await?;
    let trail = Trail::of(thread.as_ref())?;
    Ok(Standing {
        given_title: thread
            .as_ref()
            .filter(|thread| trail.owns_title(thread))
            .and_then(|thread| thread.title.clone()),
        continuation_id: thread.as_ref().map(|thread| thread.thread_id),
        last_seq: thread.map_or(0, |thread| thread.last_seq),
        position: trail.file.map(|file| file.position),
        ended_millis: trail.file.and_then(|file| file.ended_millis),
        hooked: !trail.spools.is_empty(),
    })
}

pub(crate) async fn capture_turns(
    keep: &Threadkeep,
    caller: &Caller,
    request: CaptureTurns,
) -> Result<Standing> {
    let CaptureTurns { key, continuation_id: id, mut turns, mut summary, user_id, title, .. } =
        request;
    let scope = caller.writing(&user_id)?;
    let mut thread = match captured(keep, scope, key.as_deref(), id).await? {
        Some(thread) => thread,
        // A user could otherwise learn which ids are others', or take one that has expired.
        None if id.is_some() && caller.user().is_some() => {
            let problem =
                "can be kept only with a whole tenant's credential; use one, and name the user";
            return Err(Error::about(ErrorCode::Forbidden, "continuation_id", problem));
        }
        None if request.expected_seq > 0 => return Err(moved_on()),
        None => {
            let create = CreateThread {
                key,
                tool_name: request.tool_name,
                project_id: request.project_id,
                parent_thread_id: request.parent_thread_id,
                initial_context: request.initial_context,
                metadata: request.metadata,
                user_id: user_id.clone(),
                ..capturing(keep.backend(), id, request.created_at)?
            };
            keep.create_thread(caller, create).boxed().await?.thread
        }
    };
    if thread.last_seq != request.expected_seq {
        return Err(moved_on());
    }
    if let Some(seqs) = &request.undone {
        if seqs.len() > UNDONE_TURNS {
            return Err(Error::too_large(
                "undone",
                "holds more than 50; send them in several calls",
            ));
        }
        for seq in seqs.iter().rev() {
            let request =
                DeleteTurn { user_id: user_id.clone(), ..DeleteTurn::new(thread.thread_id, *seq) };
            match keep.delete_turn(caller, request).boxed().await {
                Err(error) if error.code() != ErrorCode::NotFound => return Err(error),
                _ => {}
            }
        }
        let now = thread_if_there(keep.backend(), scope, thread.thread_id).await?;
        thread = now.filter(|now| now.last_seq == thread.last_seq).ok_or_else(moved_on)?;
    }
    place_summary(Some(&thread), &mut turns, &mut summary);
    let (mut trail, seq) = (Trail::of(Some(&thread))?, thread.last_seq + turns.len() as u64);
    let read_millis = request.read_at.unwrap_or_else(|| keep.backend().now()).timestamp_millis();
    let follows_on = trail.file.filter(|file| file.seq == thread.last_seq);
    let matched = follows_on.map_or(thread.last_seq, |file| file.matched);
    let ended_millis = request.last_activity.map(|time| time.timestamp_millis());
    let ended_millis = ended_millis.max(trail.file.and_then(|file| file.ended_millis));
    trail.file =
        Some(FileTrail { position: request.position, seq, read_millis, matched, ended_millis });
    let title = trail.entitle(&thread, title);
    let extension = Extension {
        turns,
        dialect: request.dialect,
        revision: Some(thread.revision),
        source: Some(RawJson::encode(&trail)),
        title: title.clone(),
        summary,
        said: request.last_activity,
        ..Extension::default()
    };
    let operation = Operation::new(None, Fingerprint::of("capture"))?;
    extend_thread(keep.backend(), scope, thread.thread_id, extension, &operation)
        .boxed()
        .await?
        .ok_or_else(moved_on)?;
    Ok(Standing {
        continuation_id: Some(thread.thread_id),
        last_seq: seq,
        given_title: title,
        position: Some(request.position),
        ended_millis,
        hooked: !trail.spools.is_empty(),
    })
}
