//! The counters and policy of a thread, packed into the one field that every script reads.

use bytes::{Buf, BufMut, Bytes};

use crate::store::codec::PLAIN;
use crate::{Error, Result};

/// The codec byte, eleven doubles and three flags, as `STATE` in `lua/thread.lua` has them. Doubles
/// are Lua's own numbers, and exact for whole numbers up to 2^53.
const FIXED_BYTES: usize = 1 + 11 * 8 + 3;

#[derive(Debug, Clone, Default)]
pub(super) struct State {
    /// The oldest turn in the list; `last + 1` while the list is empty.
    pub first: u64,
    pub last: u64,
    pub revision: u64,
    /// The latest human turn, or 0.
    pub human: u64,
    /// The last turn that the summary covers, or 0.
    pub summary: u64,
    pub cap: u64,
    pub ttl_millis: u64,
    pub activity_micros: u64,
    /// The time in the index entries, kept apart so that the format lets them lag behind activity.
    pub indexed_micros: u64,
    /// The stored size of the largest turn so far, which bounds how many are read at once.
    pub largest: u64,
    /// Changes of the context, for compare-and-set.
    pub edits: u64,
    /// Turn 1 is a system turn.
    pub lead: bool,
    /// The key of paths should exist.
    pub files: bool,
    /// The last turn is reasoning, or output that follows it.
    pub reasoned: bool,
    /// The thread's claim and facets, from which a script derives its index entries.
    pub names: Bytes,
}

impl State {
    pub fn decode(mut bytes: Bytes) -> Result<Self> {
        if bytes.len() < FIXED_BYTES || bytes.get_u8() != PLAIN {
            return Err(Error::unreadable("thread"));
        }
        Ok(Self {
            first: bytes.get_f64() as u64,
            last: bytes.get_f64() as u64,
            revision: bytes.get_f64() as u64,
            human: bytes.get_f64() as u64,
            summary: bytes.get_f64() as u64,
            cap: bytes.get_f64() as u64,
            ttl_millis: bytes.get_f64() as u64,
            activity_micros: bytes.get_f64() as u64,
            indexed_micros: bytes.get_f64() as u64,
            largest: bytes.get_f64() as u64,
            edits: bytes.get_f64() as u64,
            lead: bytes.get_u8() == 1,
            files: bytes.get_u8() == 1,
            reasoned: bytes.get_u8() == 1,
            names: bytes,
        })
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = vec![PLAIN];
        for number in [
            self.first,
            self.last,
            self.revision,
            self.human,
            self.summary,
            self.cap,
            self.ttl_millis,
            self.activity_micros,
            self.indexed_micros,
            self.largest,
            self.edits,
        ] {
            bytes.put_f64(number as f64);
        }
        bytes.extend([self.lead, self.files, self.reasoned].map(u8::from));
        bytes.extend_from_slice(&self.names);
        bytes
    }
}
