//! A session's id.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::caller::Scope;
use crate::operation::digest;
use crate::{Error, Result};

const FORM: &str = "is not a session's id; pass the 12 hex digits that start_session returned";
/// The bits of the first byte that number the partition.
const PARTITION: u8 = 0x3f;

/// A session's id: 12 hex digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SessionId([u8; 6]);

impl SessionId {
    /// A random id in its owner's partition, where one script can count all the owner's sessions.
    pub(super) fn draw(owner: Scope<'_>) -> Self {
        let [home] =
            digest(&[owner.tenant.as_str().as_bytes(), owner.user.unwrap_or_default().as_bytes()]);
        // The first six bytes of a version 4 UUID are all random.
        let random = uuid::Uuid::new_v4().into_bytes();
        let mut bytes: [u8; 6] = std::array::from_fn(|i| random[i]);
        bytes[0] = (bytes[0] & !PARTITION) | (home & PARTITION);
        Self(bytes)
    }

    /// The id that `bytes` start with.
    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        bytes.first_chunk().copied().map(Self).ok_or_else(|| Error::unreadable("index"))
    }

    pub(super) fn as_bytes(&self) -> &[u8; 6] {
        &self.0
    }

    pub(super) fn partition(self) -> u8 {
        self.0[0] & PARTITION
    }
}

impl FromStr for SessionId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = Some(text.trim()).filter(|text| text.len() == 12 && !text.starts_with('+'));
        let number = text.and_then(|text| u64::from_str_radix(text, 16).ok());
        let number = number.ok_or_else(|| Error::invalid("session_id", FORM))?;
        Self::from_bytes(&number.to_be_bytes()[2..])
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl Serialize for SessionId {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for SessionId {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(|_| de::Error::custom(FORM))
    }
}

impl JsonSchema for SessionId {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "SessionId".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string"})
    }
}
