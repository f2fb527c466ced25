//! The counters and policy of a thread, packed into the one field that every script reads.

use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use serde::{Deserialize, Deserializer, Serialize};

use super::archive::Incarnation;
use crate::storage::store::codec::PLAIN;
use crate::storage::store::shared::{self, UNLIMITED};
use crate::{Error, Result};

/// The codec byte, seventeen doubles and four bytes, as `STATE` in `lua/thread.lua` has them. Doubles
/// are Lua's own numbers, and exact for whole numbers up to 2^53.
const FIXED_BYTES: usize = 1 + 17 * 8 + 4;

/// What a thread's cap means.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "u8", from = "Small")]
pub(super) enum Keeping {
    /// It drops the oldest turns, unless the thread is archived.
    #[default]
    AsSet = shared::KEEPING_AS_SET,
    /// Unless the thread is archived, an append that would pass it is refused.
    Whole = shared::KEEPING_WHOLE,
    /// The thread is archived only because nobody has asked for a limit, or for more than a time to live
    /// once it was past its cap.
    ByDefault = shared::KEEPING_BY_DEFAULT,
    /// Someone has asked for a limit since, or for no archive. It drops the oldest turns, and the archive goes as soon as
    /// Redis has all that are left.
    Capped = shared::KEEPING_CAPPED,
}

/// In a head of version 1 it is true or false.
#[derive(Deserialize)]
#[serde(untagged)]
enum Small {
    Flag(bool),
    Number(u8),
}

impl Small {
    fn get(self) -> u8 {
        match self {
            Self::Flag(flag) => flag.into(),
            Self::Number(number) => number,
        }
    }

    fn read<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
        Self::deserialize(from).map(|small| small.get().into())
    }
}

impl From<Small> for Keeping {
    fn from(number: Small) -> Self {
        let (all, number) = ([Self::Whole, Self::ByDefault, Self::Capped], number.get());
        all.into_iter().find(|keeping| *keeping as u8 == number).unwrap_or_default()
    }
}

impl From<Keeping> for u8 {
    fn from(keeping: Keeping) -> Self {
        keeping as Self
    }
}

/// An archive's head holds it as JSON, under these fields' names.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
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
    /// The retention, or 0. The next four mean something only once the thread has had one.
    pub keep_millis: u64,
    /// The first turn in the archive.
    pub oldest: u64,
    /// The last one there.
    pub archived: u64,
    /// The stored size of the turns after that. For a thread that is not archived, the tombstones in its list.
    pub backlog: u64,
    /// The revision in the archive.
    pub saved: u64,
    /// How many turns have become tombstones.
    pub removals: u64,
    /// The last of the system turns that the thread starts with, or 0.
    #[serde(deserialize_with = "Small::read")]
    pub lead: u64,
    /// The key of paths should exist.
    pub files: bool,
    /// The last turn is reasoning, or output that follows it.
    pub reasoned: bool,
    /// `PAST_INTACT`, `PAST_EDITED`, or 0 for a thread that has been copied or is older than those.
    #[serde(default)]
    pub past: u8,
    #[serde(alias = "whole")]
    pub keeping: Keeping,
    /// Nobody has asked for its time to live or its cap. That is not known of older threads.
    #[serde(default)]
    pub unlimited: bool,
    /// The thread's claim and facets, from which a script derives its index entries. Those of
    /// an archived thread end in its incarnation, and in the seconds from `indexed_micros` to its end.
    #[serde(with = "as_list")]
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
            keep_millis: bytes.get_f64() as u64,
            oldest: bytes.get_f64() as u64,
            archived: bytes.get_f64() as u64,
            backlog: bytes.get_f64() as u64,
            saved: bytes.get_f64() as u64,
            removals: bytes.get_f64() as u64,
            lead: bytes.get_u8().into(),
            files: bytes.get_u8() == 1,
            past: bytes[0] >> 1,
            reasoned: bytes.get_u8() & 1 == 1,
            unlimited: bytes[0] & UNLIMITED != 0,
            keeping: Small::Number(bytes.get_u8() & !UNLIMITED).into(),
            names: bytes,
        })
    }

    /// The appends that are left before the cap drops a turn, as `lua/append.lua` reports them.
    pub fn room(&self) -> u64 {
        let holes = if self.incarnation().is_some() { 0 } else { self.backlog };
        let tombstones = if matches!(self.keeping, Keeping::Whole | Keeping::Capped) {
            self.removals
        } else {
            holes
        };
        let counted = (self.last + 1 - self.oldest()).saturating_sub(tombstones);
        self.cap.saturating_sub(if self.drops_none() { 0 } else { counted })
    }

    /// Whether the archive keeps the turns that the cap passes.
    pub fn drops_none(&self) -> bool {
        self.incarnation().is_some() && self.keeping != Keeping::Capped
    }

    /// Whether the next turn will be the first after an edit, as `lua/push.lua` decides it.
    pub fn is_edited(&self) -> bool {
        self.past == shared::PAST_EDITED
            || (self.past != shared::PAST_INTACT && self.summary + self.removals > 0)
    }

    pub fn is_pinned(&self, seq: u64) -> bool {
        seq <= self.lead || seq == self.human
    }

    /// The field of the thread's hash that holds a pinned turn, as `lua/thread.lua` names it.
    pub fn pin_field(&self, seq: u64) -> String {
        match seq {
            _ if seq == self.human => "question".into(),
            1 => "lead".into(),
            _ => format!("lead{seq}"),
        }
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
            self.keep_millis,
            self.oldest,
            self.archived,
            self.backlog,
            self.saved,
            self.removals,
        ] {
            bytes.put_f64(number as f64);
        }
        bytes.extend([
            self.lead as u8,
            self.files.into(),
            u8::from(self.reasoned) | self.past << 1,
            u8::from(self.keeping) | if self.unlimited { UNLIMITED } else { 0 },
        ]);
        bytes.extend_from_slice(&self.names);
        bytes
    }

    /// The end of an archived thread's names.
    pub fn trailer(&self) -> Option<&[u8; 8]> {
        self.names.last_chunk().filter(|_| self.names.len() % 9 == (16 + 8) % 9)
    }

    pub fn incarnation(&self) -> Option<Incarnation> {
        self.trailer()?.first_chunk().copied()
    }

    fn seconds(&self) -> u32 {
        self.trailer()
            .and_then(|trailer| trailer.last_chunk())
            .map_or(0, |bytes| u32::from_be_bytes(*bytes))
    }

    /// Gives a new thread an incarnation if it has a retention. Its claim and facets come later.
    pub fn begin_archive(&mut self) {
        if self.keep_millis > 0 {
            self.names = [&[0; 16][..], &new_incarnation(), &[0; 4]].concat().into();
        }
    }

    /// From this turn on, all are kept.
    pub fn oldest(&self) -> u64 {
        if self.trailer().is_some() { self.oldest } else { self.first }
    }

    /// The retention of a copy. One that has been switched off still keeps turns past the cap.
    pub fn keep_of_a_copy(&self) -> u64 {
        if self.keep_millis == 0 && self.drops_none() { self.ttl_millis } else { self.keep_millis }
    }

    pub fn keeping_of_a_copy(&self) -> Keeping {
        if self.keeping == Keeping::Capped { Keeping::AsSet } else { self.keeping }
    }

    /// When an archived thread may go cold, in milliseconds.
    pub fn idle_from(&self) -> i64 {
        (self.activity_micros / 1_000 + self.ttl_millis) as i64
    }

    /// When an archived thread ends, in milliseconds.
    pub fn retained_until(&self) -> i64 {
        (self.indexed_micros / 1_000) as i64 + i64::from(self.seconds()) * 1_000
    }

    /// Applies the server's ceiling.
    pub fn limit(&mut self, ceiling: Option<Duration>) {
        let Some(most) = ceiling.map(|ceiling| ceiling.as_millis() as u64) else { return };
        let excess = self.ttl_millis.max(self.keep_millis).saturating_sub(most);
        (self.ttl_millis, self.keep_millis) =
            (self.ttl_millis.min(most), self.keep_millis.min(most));
        if self.trailer().is_some() {
            // Those of an imported thread also count the time before its import.
            let seconds = self.seconds().saturating_sub((excess / 1_000) as u32);
            self.names =
                [&self.names[..self.names.len() - 4], &seconds.to_be_bytes()].concat().into();
        }
    }
}

pub(super) fn new_incarnation() -> Incarnation {
    uuid::Uuid::new_v4().as_fields().0.to_be_bytes()
}

mod as_list {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        bytes.serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<bytes::Bytes, D::Error> {
        Vec::deserialize(from).map(Into::into)
    }
}

#[cfg(all(test, feature = "embedded"))]
mod layout {
    use super::State;
    use crate::storage::store::trial::run_lua;

    #[tokio::test]
    async fn lua_reads_each_field_under_its_name_and_writes_the_same_bytes() {
        let numbers = "first last revision human summary cap ttl_millis activity_micros indexed_micros \
            largest edits keep_millis oldest archived backlog saved removals";
        let mut random = fastrand::Rng::with_seed(1);
        for keeping in 0..8 {
            let mut fields = serde_json::json!({
                "lead": random.u8(..), "files": random.bool(), "reasoned": random.bool(), "past": keeping % 3,
                "keeping": keeping / 2, "unlimited": keeping % 2 == 1, "names": vec![random.u8(..); 33],
            });
            numbers.split(' ').for_each(|name| fields[name] = random.u64(..1 << 53).into());
            let state: State = serde_json::from_value(fields.clone()).unwrap();
            let action = "local t, read = decode(ARGV[6]), {}
                t.files, t.reasoned = t.files == 1, t.reasoned == 1
                for name in string.gmatch(ARGV[7], '([a-z]+)[_a-z]*') do
                  read[#read + 1] = type(t[name]) == 'number' and int(t[name]) or tostring(t[name])
                end
                read[#read + 1] = encode(decode(ARGV[6]))
                return { 'ok', read }";
            let names = format!("{numbers} lead files reasoned past keeping unlimited");
            let mut read = run_lua(
                &[include_str!("lua/thread.lua")],
                action,
                &[&state.encode(), names.as_bytes()],
            )
            .await;
            assert_eq!(serde_json::json!(State::decode(read.pop().unwrap()).unwrap()), fields);
            assert_eq!(
                read,
                names.split(' ').map(|name| fields[name].to_string()).collect::<Vec<_>>()
            );
        }
    }
}
