//! Adding the pieces of an answer as they come.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::RunId;
use super::{as_holder, no_run, settle};
use crate::base::json::Object;
use crate::base::limits;
use crate::records::threads::ThreadId;
use crate::records::threads::place::{Place, accepted};
use crate::storage::backend::Backend;
use crate::storage::store::{Script, Word, script};
use crate::{Caller, Error, ErrorCode, RawJson, Result};

static CHUNKS: LazyLock<Script> = script!("chunks", Grows, "storage/leases": "lease", "records/threads": "thread" "runs" "chunks");

const BATCH_CHUNKS: usize = 1_000;
/// All of a run's chunks, with 16 bytes more for each.
const RUN_BYTES: usize = 16 << 20;
/// What the turn of a run that was stopped has beside its text.
const FRAME_BYTES: usize =
    r#"{"role":"assistant","content":"","metadata":{"interrupted":"cancelled"}}"#.len();

/// Adds chunks to a run, and renews its lease.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AddChunks {
    /// The thread.
    pub continuation_id: ThreadId,
    /// The run.
    pub run_id: RunId,
    /// How many chunks the run has before these, so that a repeat adds nothing.
    pub offset: u64,
    /// JSON objects, at most 1,000. Their `text` fields, joined, are the answer.
    #[serde(default)]
    pub chunks: Vec<RawJson>,
    /// The user to act for.
    pub user_id: Option<String>,
}

impl AddChunks {
    /// With no chunks, it only renews the lease.
    pub fn new(
        continuation_id: ThreadId,
        run_id: RunId,
        offset: u64,
        chunks: impl IntoIterator<Item = RawJson>,
    ) -> Self {
        Self {
            continuation_id,
            run_id,
            offset,
            chunks: chunks.into_iter().collect(),
            user_id: None,
        }
    }
}

/// The outcome of adding chunks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct AddedChunks {
    /// That of the run's next chunk.
    pub offset: u64,
}

pub(crate) async fn add_chunks(
    keep: &Backend,
    caller: &Caller,
    request: AddChunks,
) -> Result<AddedChunks> {
    let place = Place::new(keep, caller.writing(&request.user_id)?, request.continuation_id);
    if request.chunks.len() > BATCH_CHUNKS {
        return Err(Error::too_large(
            "chunks",
            "holds more than 1,000 chunks; send them in several calls",
        ));
    }
    let turn_bytes = keep.policy().batch.turn_bytes;
    let call = place.call(&CHUNKS).arg(request.run_id.as_bytes().to_vec()).number(request.offset);
    let mut call = call.number(turn_bytes.saturating_sub(FRAME_BYTES)).number(RUN_BYTES);
    for (index, chunk) in request.chunks.into_iter().enumerate() {
        let fields = Object::of(chunk.raw()).ok_or_else(|| {
            Error::invalid(
                &format!("chunks[{index}]"),
                r#"must be an object, such as {"text":"Hi"}"#,
            )
        })?;
        let text_bytes =
            fields.string("text").map_or(0, |text| RawJson::encode(&text).as_str().len() - 2);
        call = call.number(text_bytes).arg(String::from(chunk));
    }
    let mut answer = place.run(&call).await?;
    if answer.word == Word::Overdue {
        settle(place, None).await?;
        answer = place.run(&call).await?;
    }
    let conflict = |problem: String| Err(Error::about(ErrorCode::Conflict, "offset", problem));
    match answer.word {
        Word::Cold => Err(no_run()),
        Word::Gap => conflict(format!(
            "leaves a gap; the run's next chunk is number {}",
            answer.values.count()?
        )),
        Word::Taken => conflict(format!(
            "is taken: the run has another chunk as number {}",
            answer.values.count()?
        )),
        Word::Crowded => {
            let size = limits::format_size(turn_bytes);
            let problem = format!(
                "would take the answer past the {size} that a turn may be, or the run's chunks past 16 MiB"
            );
            Err(Error::too_large("chunks", problem))
        }
        _ => Ok(AddedChunks { offset: accepted(as_holder(answer)?)?.values.count()? }),
    }
}
