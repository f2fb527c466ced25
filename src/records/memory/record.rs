//! A memory, as callers see it and as it is stored.
//!
//! | Bytes | Holds |
//! |---|---|
//! | 1 | codec |
//! | 8 | its place in the project's order: a time in microseconds, as a double |
//! | 8 | when it ends in milliseconds, as a double, or 0 |
//! | 1 | whether it is shared |
//! | 3 × 4 | the lengths of the next three |
//! | any | the owner, as scripts know a viewer |
//! | any | the tags, each after 4 bytes of length |
//! | any | the embedding, if it has one yet |
//! | any | the [`Body`], as a packed value |

use bytes::{Buf, Bytes};
use chrono::{DateTime, Utc};
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::MemoryId;
use crate::base::caller::Scope;
use crate::base::{limits, time};
use crate::storage::store::codec;
use crate::{Error, Origin, Result};

/// What kind of observation a memory is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MemoryType {
    /// A fact about the code.
    Code,
    /// What was decided.
    Decision,
    /// Anything else that is worth knowing.
    #[default]
    Context,
    /// A fault, or its cure.
    Error,
    /// A digest of other things.
    Summary,
    /// How a run went.
    Execution,
    /// The outcome of a check.
    QualityGate,
    /// Something that is so, such as about a person.
    Fact,
    /// How someone likes things.
    Preference,
}

/// One observation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Memory {
    /// The memory's id.
    pub memory_id: MemoryId,
    /// What was observed.
    pub content: String,
    /// What kind of observation it is.
    pub memory_type: MemoryType,
    /// Its tags, in the order in which they came.
    pub tags: Vec<String>,
    /// The project that it belongs to.
    pub project_id: String,
    /// Whether every user of the tenant sees it.
    pub shared: bool,
    /// The user who owns it.
    pub user_id: Option<String>,
    /// Where it comes from.
    pub origin: Origin,
    /// When it was first stored.
    #[serde(serialize_with = "time::write_time")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub created_at: DateTime<Utc>,
    /// When it ends, or null if it does not.
    #[serde(serialize_with = "time::write_optional_time")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub expires_at: Option<DateTime<Utc>>,
    /// The memory that was stored in its place, if one was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<MemoryId>,
}

impl Memory {
    pub(crate) fn is_seen_by(&self, viewer: Scope<'_>) -> bool {
        self.shared || viewer.user.is_none() || viewer.user == self.user_id.as_deref()
    }

    /// Whether the viewer finds it without its id.
    pub(crate) fn is_listed_for(&self, viewer: Scope<'_>) -> bool {
        self.shared || viewer.lists(self.user_id.as_deref())
    }

    pub(crate) fn is_searched_by(&self, viewer: Scope<'_>) -> bool {
        self.is_listed_for(viewer) && self.replaced_by.is_none()
    }
}

/// What scripts never look into. The origin holds the project.
#[derive(Serialize, Deserialize)]
pub(super) struct Body {
    pub content: String,
    pub memory_type: MemoryType,
    pub origin: Origin,
    /// Its place may be later, if some replica's clock has been ahead.
    pub created_millis: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<MemoryId>,
}

impl Body {
    pub fn check_content(content: &str) -> Result<()> {
        if content.trim().is_empty() {
            return Err(Error::invalid("content", "is blank; say what is to be remembered"));
        }
        limits::check_size("content", Some(content), limits::NOTE_BYTES)
    }
}

pub(crate) struct Stored {
    pub memory: Memory,
    pub(super) micros: i64,
    /// Empty if it has none.
    pub embedding: Bytes,
}

impl Stored {
    pub(super) fn decode(memory_id: MemoryId, bytes: Bytes) -> Result<Self> {
        Self::read(memory_id, bytes).ok_or_else(|| Error::unreadable("memory"))
    }

    fn read(memory_id: MemoryId, mut bytes: Bytes) -> Option<Self> {
        let mut head = take(&mut bytes, 30).filter(|head| head[0] == codec::PLAIN)?.slice(1..);
        let (micros, ends, shared) = (head.get_f64() as i64, head.get_f64() as i64, head.get_u8());
        let mut part = || take(&mut bytes, head.get_u32() as usize);
        let (owner, mut packed_tags, embedding) = (part()?, part()?, part()?);
        let Body { content, memory_type, origin, created_millis, replaced_by } =
            codec::unpack_json(&bytes, "memory").ok()?;
        let mut tags = Vec::new();
        while !packed_tags.is_empty() {
            let length = packed_tags.try_get_u32().ok()? as usize;
            tags.push(String::from_utf8(take(&mut packed_tags, length)?.into()).ok()?);
        }
        let memory = Memory {
            memory_id,
            content,
            memory_type,
            tags,
            project_id: origin.project_id.clone()?,
            shared: shared == 1,
            user_id: owner.get(9..).map(|name| String::from_utf8_lossy(name).into_owned()),
            origin,
            created_at: time::from_millis(created_millis),
            expires_at: (ends > 0).then(|| time::from_millis(ends)),
            replaced_by,
        };
        Some(Self { memory, micros, embedding })
    }
}

fn take(bytes: &mut Bytes, length: usize) -> Option<Bytes> {
    (length <= bytes.len()).then(|| bytes.split_to(length))
}

/// A caller's tags: trimmed, each once, and without blank ones.
pub(crate) fn tidy_tags(tags: &[String]) -> Result<Vec<String>> {
    let tags: IndexSet<_> =
        tags.iter().map(|tag| tag.trim()).filter(|tag| !tag.is_empty()).collect();
    if tags.len() > limits::TAGS || tags.iter().any(|tag| tag.len() > limits::TAG_BYTES) {
        return Err(too_many_tags());
    }
    Ok(tags.into_iter().map(String::from).collect())
}

pub(super) fn too_many_tags() -> Error {
    let (count, bytes) = (limits::TAGS, limits::TAG_BYTES);
    Error::too_large("tags", format!("of one memory are at most {count}, of {bytes} bytes each"))
}

pub(super) fn pack_tags(tags: &[String]) -> Vec<u8> {
    let packed = |tag: &String| [&(tag.len() as u32).to_be_bytes(), tag.as_bytes()].concat();
    tags.iter().flat_map(packed).collect()
}

#[cfg(all(test, feature = "embedded"))]
mod layout {
    use super::{Body, MemoryId, MemoryType, Origin, Stored, codec, pack_tags};
    use crate::storage::store::trial::run_lua;

    #[tokio::test]
    async fn both_read_what_lua_writes() {
        let origin = Origin { project_id: Some("p".into()), ..Origin::default() };
        let body = Body {
            content: "kept".into(),
            memory_type: MemoryType::default(),
            origin,
            created_millis: 3,
            replaced_by: None,
        };
        let (tags, body) = (["a".to_owned(), "é".to_owned()], codec::pack_json(&body));
        let action =
            "write({ time = 7, ends = 9000, shared = 1, owner = '123456789ada', tags = ARGV[6],
              embedding = 'vector', body = ARGV[7] })
            write(read())
            return { 'ok', { call('GET', RECORD) } }";
        let read =
            run_lua(&[include_str!("lua/memory.lua")], action, &[&pack_tags(&tags), &body]).await;
        let Stored { memory, micros, embedding } =
            Stored::decode(MemoryId::from_bytes(&[1; 8]).unwrap(), read[0].clone()).unwrap();
        assert_eq!((micros, &embedding[..], memory.shared), (7, &b"vector"[..], true));
        assert_eq!((&memory.content[..], &memory.tags[..]), ("kept", &tags[..]));
        assert_eq!(
            (memory.user_id.as_deref(), memory.expires_at.unwrap().timestamp()),
            (Some("ada"), 9)
        );
    }
}
