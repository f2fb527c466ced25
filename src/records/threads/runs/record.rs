//! A run and its chunks as they are stored.
//!
//! A run is its id, a byte for its status and ten doubles, in the order of [`RunRecord`]'s fields. A page
//! has up to `PAGE_CHUNKS` chunks: for each the thread's last `seq` when it came (a double), the bytes of
//! its text and of its JSON (4 each), and that JSON.

use bytes::{Buf, Bytes};
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::hex_id::hex_id;
use crate::storage::backend::Backend;
use crate::storage::store::{Values, shared};
use crate::{Error, RawJson, Result};

const RUN_BYTES: usize = 1 + 16 + 1 + 10 * 8;

/// The id of a run, which means something only together with its thread's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct RunId([u8; 16]);

hex_id!(RunId, "run_id", "must be the 32 hex digits that the run's start gave");

impl RunId {
    pub(super) fn draw() -> Self {
        Self(uuid::Uuid::new_v4().into_bytes())
    }
}

/// How a run stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum RunStatus {
    /// It holds its thread.
    Running,
    /// Its writer has ended it.
    Finished,
    /// Someone has stopped it.
    Cancelled,
    /// Its lease was not renewed in time.
    Lapsed,
}

#[derive(Debug, Clone, Copy)]
pub(in crate::records::threads) struct RunRecord {
    pub id: RunId,
    pub status: RunStatus,
    /// When its lease ends or, once it has ended, when it is removed.
    pub deadline_millis: i64,
    /// It is later than that of every earlier run of the thread.
    pub started_micros: u64,
    // Here comes its lease.
    pub count: u64,
    /// How many of its chunks a stored turn stands for.
    pub covered: u64,
    // Here come the bytes of text in the other chunks, and the bytes of all.
    /// The thread's last turn after its start, and after its end.
    pub start_seq: u64,
    pub end_seq: u64,
    /// The last turn that it has answered with, or 0.
    pub answer_seq: u64,
}

impl RunRecord {
    pub fn decode(bytes: Bytes) -> Result<Self> {
        let status = match bytes.get(17).filter(|_| bytes.len() == RUN_BYTES) {
            Some(&shared::RUN_RUNNING) => RunStatus::Running,
            Some(&shared::RUN_FINISHED) => RunStatus::Finished,
            Some(&shared::RUN_CANCELLED) => RunStatus::Cancelled,
            Some(&shared::RUN_LAPSED) => RunStatus::Lapsed,
            _ => return Err(Error::unreadable("run")),
        };
        let mut numbers = &bytes[18..];
        let [deadline, started_micros, _, count, covered, _, _, start_seq, end_seq, answer_seq] =
            std::array::from_fn(|_| numbers.get_f64() as u64);
        let (id, deadline_millis) = (RunId::from_bytes(&bytes[1..])?, deadline as i64);
        Ok(Self {
            id,
            status,
            deadline_millis,
            started_micros,
            count,
            covered,
            start_seq,
            end_seq,
            answer_seq,
        })
    }

    pub fn optional(values: &mut Values) -> Result<Option<Self>> {
        values.optional()?.map(Self::decode).transpose()
    }

    /// For a thread's current run: it takes no more writes, and has to be settled.
    pub fn is_overdue(&self, keep: &Backend) -> bool {
        self.status != RunStatus::Running || self.deadline_millis <= keep.now().timestamp_millis()
    }
}

pub(in crate::records::threads) struct Chunk {
    pub offset: u64,
    /// The thread's last turn when it came.
    pub after_seq: u64,
    pub json: RawJson,
}

impl Chunk {
    /// Those from `offset` on, out of the pages from the one that holds it.
    pub(super) fn decode_all(pages: Vec<Bytes>, offset: u64) -> Result<Vec<Self>> {
        let (mut chunks, mut next) = (Vec::new(), offset - offset % shared::PAGE_CHUNKS);
        for mut page in pages {
            let _codec = page.try_get_u8();
            while let (Ok(after_seq), Ok(_text_bytes), Ok(length)) =
                (page.try_get_f64(), page.try_get_u32(), page.try_get_u32())
            {
                let json = page.split_to(page.len().min(length as usize));
                if next >= offset {
                    let json =
                        serde_json::from_slice(&json).map_err(|_| Error::unreadable("run"))?;
                    chunks.push(Self { offset: next, after_seq: after_seq as u64, json });
                }
                next += 1;
            }
        }
        Ok(chunks)
    }
}

#[cfg(all(test, feature = "embedded"))]
mod layout {
    use super::{Chunk, RunRecord, RunStatus};
    use crate::storage::store::trial::run_lua;

    #[tokio::test]
    async fn rust_reads_the_run_and_the_chunks_that_lua_writes() {
        let action = r"local r = { id = ARGV[6], status = SHARED.RUN_LAPSED, deadline = 1, started = 2 ^ 50, lease = 3,
              count = 4, covered = 5, pending = 6, size = 7, start_seq = 8, end_seq = 9, answer_seq = 10 }
            local run, chunk = '\0' .. write_run(read_run(write_run(r), 1)), struct.pack(CHUNK, 11, 0, 2) .. '{}'
            return { 'ok', { run, int(RUN_SIZE + 1), int((struct.unpack('>d', run, 19))), '\0' .. chunk .. chunk } }";
        let helpers = [
            include_str!("../../../storage/leases/lua/lease.lua"),
            include_str!("../lua/thread.lua"),
            include_str!("../lua/runs.lua"),
        ];
        let read = run_lua(&helpers, action, &[&[7; 16]]).await;
        assert_eq!(read[1..3], [read[0].len().to_string(), "1".into()]);
        let run = RunRecord::decode(read[0].clone()).unwrap();
        assert_eq!(
            (run.id.as_bytes(), run.status, run.deadline_millis),
            (&[7; 16][..], RunStatus::Lapsed, 1)
        );
        assert_eq!(
            [
                run.started_micros,
                run.count,
                run.covered,
                run.start_seq,
                run.end_seq,
                run.answer_seq
            ],
            [1 << 50, 4, 5, 8, 9, 10]
        );
        let [chunk] = &Chunk::decode_all(vec![read[3].clone()], 33).unwrap()[..] else {
            panic!("not one chunk")
        };
        assert_eq!((chunk.offset, chunk.after_seq, chunk.json.as_str()), (33, 11, "{}"));
    }
}
