//! The numbers of a session, packed into the one field that every script reads.
//!
//! After a codec byte come 19 big-endian doubles, in the order of `FIELDS` in `lua/session.lua`,
//! and then the claim and the facets, the owner's first. Those that only scripts use:
//!
//! | Field | Holds |
//! |---|---|
//! | `revision`, `wrote` | the count of writes, and the time of the last |
//! | `life` | how often the session has been opened, which keeps each life's objects apart |
//! | `uploaded` | 1 if this life may have objects |
//! | `values`, `value_bytes`, `artifacts`, `artifact_bytes` | what counts against the limits |
//! | `floor`, `top` | the highest version that has been deleted, and the highest of all |

use bytes::{Buf, BufMut, Bytes};

use crate::store::codec::PLAIN;
use crate::{Error, Result};

const FIELDS: usize = 19;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Counters {
    /// A [`Status`](super::Status), by its number.
    pub status: i64,
    pub created_micros: i64,
    pub used_micros: i64,
    /// When the live part ends unless it is used, by the store's clock.
    pub deadline_millis: i64,
    /// 0 while it is live.
    pub ended_millis: i64,
    pub ttl_millis: i64,
    /// How long the record is kept after the end.
    pub history_millis: i64,
    pub calls: i64,
    pub delegations: i64,
}

impl Counters {
    pub fn decode(mut bytes: Bytes) -> Result<Self> {
        if bytes.len() <= FIELDS * 8 || bytes.get_u8() != PLAIN {
            return Err(Error::unreadable("session"));
        }
        let mut next = || bytes.get_f64() as i64;
        Ok(Self {
            status: next(),
            created_micros: next(),
            used_micros: next(),
            deadline_millis: next(),
            ended_millis: next(),
            ttl_millis: next(),
            history_millis: next(),
            calls: next(),
            delegations: next(),
        })
    }

    /// The counters of a session that is about to start.
    pub fn initial(ttl_millis: u64, history_millis: u64, names: &[u8]) -> Bytes {
        let mut numbers = [0; FIELDS];
        (numbers[5], numbers[6]) = (ttl_millis, history_millis);
        let mut bytes = vec![PLAIN];
        numbers.into_iter().for_each(|number| bytes.put_f64(number as f64));
        bytes.extend_from_slice(names);
        bytes.into()
    }
}
