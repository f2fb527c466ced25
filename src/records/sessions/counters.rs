//! The numbers of a session, packed into the one field that every script reads.
//!
//! After a codec byte come 20 big-endian doubles, in the order of `FIELDS` in `lua/session.lua`,
//! and then the claim and the facets, the owner's first and the summary's two last. Some need a word:
//!
//! | Field | Holds |
//! |---|---|
//! | `revision`, `wrote` | the count of writes, and the time of the last |
//! | `life` | how often the session has been opened, which keeps each life's objects apart |
//! | `uploaded` | 1 if this life may have objects |
//! | `values`, `value_bytes`, `artifacts`, `artifact_bytes` | what counts against the limits |
//! | `floor`, `top` | the highest version that has been deleted, and the highest of all |
//! | `summarized` | when the summary was written, or 0 |

use bytes::{Buf, BufMut, Bytes};

use crate::storage::store::codec::PLAIN;
use crate::{Error, Result};

const FIELDS: usize = 20;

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
    pub life: i64,
    pub values: i64,
    pub value_bytes: i64,
    pub artifacts: i64,
    pub artifact_bytes: i64,
    pub floor: i64,
    pub top: i64,
    pub summarized_micros: i64,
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
            life: [next(), next(), next()][2],
            values: [next(), next()][1],
            value_bytes: next(),
            artifacts: next(),
            artifact_bytes: next(),
            floor: next(),
            top: next(),
            summarized_micros: next(),
        })
    }

    /// For a session that is about to appear, and so has had no write.
    pub fn encode(&self, names: &[u8]) -> Bytes {
        let Self { status, calls, delegations, life, values, artifacts, floor, top, .. } = *self;
        let numbers: [i64; FIELDS] = [
            status,
            self.created_micros,
            self.used_micros,
            self.deadline_millis,
            self.ended_millis,
            self.ttl_millis,
            self.history_millis,
            calls,
            delegations,
            0,
            0,
            life,
            (artifacts > 0).into(),
            values,
            self.value_bytes,
            artifacts,
            self.artifact_bytes,
            floor,
            top,
            self.summarized_micros,
        ];
        let mut bytes = vec![PLAIN];
        numbers.into_iter().for_each(|number| bytes.put_f64(number as f64));
        bytes.extend_from_slice(names);
        bytes.into()
    }
}

#[cfg(all(test, feature = "embedded"))]
mod layout {
    use super::Counters;
    use crate::storage::store::trial::run_lua;

    #[tokio::test]
    async fn rust_reads_each_field_under_luas_name_and_lua_reads_what_rust_writes() {
        let names = "status created used deadline ended ttl history calls delegations life values \
            value_bytes artifacts artifact_bytes floor top summarized";
        let action = "local s, number = decode(ARGV[6]), 100
            for name in string.gmatch(ARGV[7], '%S+') do
              s[name], number = s[name] + number, number + 1
            end
            return { 'ok', { encode(s), s.names } }";
        let mut counters = Counters::default();
        for round in 1..=2 {
            let read = run_lua(
                &[include_str!("lua/session.lua")],
                action,
                &[&counters.encode(b"facets"), names.as_bytes()],
            )
            .await;
            counters = Counters::decode(read[0].clone()).unwrap();
            assert_eq!(read[1], "facets");
            let shown = format!("{counters:?}").replace("_micros", "").replace("_millis", "");
            let fields = names
                .split(' ')
                .zip(100..)
                .map(|(name, number)| format!("{name}: {}", number * round));
            assert_eq!(shown, format!("Counters {{ {} }}", fields.collect::<Vec<_>>().join(", ")));
        }
    }
}
