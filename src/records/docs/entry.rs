//! A pointer to one of a book's objects: a codec byte, the object's id (8 bytes), and JSON.

use bytes::Bytes;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::records::sessions::SessionId;
use crate::storage::store::codec::{self, PLAIN};
use crate::{Error, Result};

pub(super) type ObjectId = [u8; 8];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Entry {
    #[serde(skip)]
    pub(super) object: ObjectId,
    pub(super) object_bytes: u64,
    /// Of a page's content.
    pub size: u64,
    pub sha256: String,
    pub millis: i64,
    /// The session that wrote it.
    pub session: Option<SessionId>,
    /// A checkout that has had this version. With none, the book's may be the only copy.
    pub copy: Option<String>,
}

impl Entry {
    pub fn at(time: DateTime<Utc>) -> Self {
        Self { millis: time.timestamp_millis(), ..Self::default() }
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        [&[PLAIN][..], &self.object, &codec::pack_json(self)].concat()
    }

    pub(super) fn decode(bytes: Bytes) -> Result<Self> {
        let parts = bytes.strip_prefix(&[PLAIN]).and_then(<[u8]>::split_first_chunk);
        let (object, rest) = parts.ok_or_else(|| Error::unreadable("doc"))?;
        Ok(Self { object: *object, ..codec::unpack_json(rest, "doc")? })
    }
}
