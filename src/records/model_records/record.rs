//! A model record and its rules. Hooks, importers and the server all check with this.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::time;
use crate::{Error, Result};

/// That a conversation ran on a model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ModelRecord {
    pub editor: String,
    /// It may be empty.
    #[serde(default)]
    #[schemars(extend("x-may-be-empty" = true))]
    pub conversation: String,
    pub model: String,
    #[serde(serialize_with = "time::write_time", deserialize_with = "time::read_time")]
    #[schemars(with = "String")]
    pub timestamp: DateTime<Utc>,
}

/// Trims an `editor`, a `conversation` or a `model`, which must then be printable ASCII.
pub(crate) fn checked<'a>(field: &str, text: &'a str) -> Result<&'a str> {
    let (text, lengths) = match field {
        "editor" => (text.trim(), 1..=20),
        "conversation" => (text.trim(), 0..=128),
        _ => (text.trim(), 1..=256),
    };
    if lengths.contains(&text.len()) && text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return Ok(text);
    }
    Err(Error::invalid(
        field,
        format!("must be {} to {} printable ASCII characters", lengths.start(), lengths.end()),
    ))
}

/// `None` for what names no model: `auto`, which `default` also means, and Claude Code's mark on
/// messages that it makes up.
pub(crate) fn model_name(text: &str) -> Option<String> {
    let is_none = |name: &&str| {
        ["auto", "default", "<synthetic>"].iter().any(|word| name.eq_ignore_ascii_case(word))
    };
    checked("model", text).ok().filter(|name| !is_none(name)).map(String::from)
}

impl ModelRecord {
    /// `None` if it names no model.
    pub fn trimmed(&self) -> Result<Option<Self>> {
        let (editor, conversation) = (
            checked("editor", &self.editor)?.into(),
            checked("conversation", &self.conversation)?.into(),
        );
        Ok(model_name(checked("model", &self.model)?).map(|model| Self {
            editor,
            conversation,
            model,
            ..*self
        }))
    }
}
