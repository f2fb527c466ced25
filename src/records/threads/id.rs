//! A thread's id.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use uuid::Uuid;

use crate::base::json::refuse;
use crate::{Error, Result};

const FORM: &str = "is not a thread's id; pass the UUID that create_thread returned";

/// What the id starts with in OpenAI's Conversations API.
const CONVERSATION: &str = "conv_";

/// A thread's id, and so its `continuation_id`: a random UUID. It is also read from the `conv_…` form
/// that OpenAI's Conversations API gives it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(Uuid);

impl ThreadId {
    pub(super) fn random() -> Self {
        Self(Uuid::new_v4())
    }

    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Uuid::from_slice(bytes).map(Self).map_err(|_| Error::unreadable("index"))
    }

    pub(crate) fn as_conversation(&self) -> String {
        format!("{CONVERSATION}{}", self.0.simple())
    }

    pub(crate) fn as_bytes(&self) -> &[u8; 16] {
        self.0.as_bytes()
    }
}

impl FromStr for ThreadId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let id = Uuid::try_parse(text.trim().strip_prefix(CONVERSATION).unwrap_or(text.trim()));
        id.map(Self).map_err(|_| Error::invalid("continuation_id", FORM))
    }
}

impl fmt::Display for ThreadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.hyphenated().fmt(f)
    }
}

impl Serialize for ThreadId {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for ThreadId {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(|_| refuse(FORM))
    }
}

impl JsonSchema for ThreadId {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "ThreadId".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "uuid"})
    }
}
