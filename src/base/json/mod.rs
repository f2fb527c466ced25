//! The caller's JSON, kept as text so that key order and numbers of any size survive.

mod canonical;
mod lines;
mod object;
mod refusal;
mod scan;
mod version;

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

pub(crate) use self::lines::{BLANK_BYTES, LINE_BYTES, Lines};
pub(crate) use self::object::{Object, merge_patch};
pub(crate) use self::refusal::{complaint, explained, refuse};
pub(crate) use self::scan::{has_more_items, is_deeper, mend_surrogates, pretty};
pub(crate) use self::version::check_version;
use crate::{Error, ErrorCode, Result};

/// A JSON value that belongs to the caller: a turn, metadata, an initial context.
///
/// It comes back as it was given, with two exceptions: spaces between tokens are dropped, and an
/// escape for half of a surrogate pair becomes U+FFFD.
///
/// ```
/// # fn main() -> threadkeep::Result<()> {
/// let json: threadkeep::RawJson = r#"{"z": [], "a": 123456789012345678901234567890}"#.parse()?;
/// assert_eq!(json.as_str(), r#"{"z":[],"a":123456789012345678901234567890}"#);
/// # Ok(()) }
/// ```
#[derive(Clone, Serialize)]
#[serde(transparent)]
pub struct RawJson(Box<RawValue>);

impl RawJson {
    /// Encodes any serialisable value, such as one made by `serde_json::json!`.
    pub fn new(value: &(impl Serialize + ?Sized)) -> Result<Self> {
        let raw = serde_json::value::to_raw_value(value).map_err(not_json)?;
        Self::tidy(raw).map_err(not_json)
    }

    /// The JSON text.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    /// Decodes the value, for example into a `serde_json::Value`.
    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        serde_json::from_str(self.as_str()).map_err(not_json)
    }

    pub(crate) fn raw(&self) -> &RawValue {
        &self.0
    }

    /// The same bytes for any two ways to write one value.
    pub(crate) fn canonical(&self) -> Vec<u8> {
        let mut form = Vec::with_capacity(self.as_str().len());
        canonical::write(self.as_str(), &mut form);
        form
    }

    pub(crate) fn is_object(&self) -> bool {
        self.as_str().starts_with('{')
    }

    /// Encodes a value of our own: one whose keys are strings and whose parts are already tidy.
    #[inline(never)]
    pub(crate) fn encode(value: &(impl Serialize + ?Sized)) -> Self {
        let raw = serde_json::value::to_raw_value(value);
        Self(raw.unwrap_or_else(|_| RawValue::NULL.to_owned()))
    }

    /// The same as text, which spares a second pass over it.
    #[inline(never)]
    pub(crate) fn text(value: &impl Serialize) -> String {
        serde_json::to_string(value).unwrap_or_else(|_| "null".into())
    }

    /// Takes what [`Self::text`] has made.
    pub(crate) fn ours(text: String) -> Self {
        Self(RawValue::from_string(text).unwrap_or_default())
    }

    fn tidy(raw: Box<RawValue>) -> Result<Self, String> {
        let mended = mend_surrogates(raw.get());
        let compact = scan::minify(&mended, crate::base::limits::DEPTH)?;
        if compact == raw.get() {
            return Ok(Self(raw));
        }
        let raw = RawValue::from_string(compact.into_owned());
        raw.map(Self).map_err(|error| error.to_string())
    }
}

fn not_json(problem: impl fmt::Display) -> Error {
    let message = format!("The value is not usable as JSON: {problem}.");
    Error::new(ErrorCode::Invalid, message)
}

impl From<RawJson> for String {
    fn from(json: RawJson) -> Self {
        Box::<str>::from(json.0).into()
    }
}

impl FromStr for RawJson {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        serde_json::from_str(text).map_err(not_json)
    }
}

impl<'de> Deserialize<'de> for RawJson {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::tidy(Deserialize::deserialize(from)?).map_err(refuse)
    }
}

impl PartialEq for RawJson {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for RawJson {}

impl fmt::Debug for RawJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl fmt::Display for RawJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl JsonSchema for RawJson {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "RawJson".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "additionalProperties": true})
    }
}

/// The text of a JSON string; `None` for any other value.
pub(crate) fn string(raw: &RawValue) -> Option<String> {
    // Asking first spares the parser an error message, in which it would quote all of a string.
    raw.get().starts_with('"').then(|| serde_json::from_str(raw.get()).ok())?
}

/// The items of a JSON array; `None` for any other value.
pub(crate) fn array(raw: &RawValue) -> Option<Vec<&RawValue>> {
    raw.get().starts_with('[').then(|| serde_json::from_str(raw.get()).ok())?
}

/// The values of a JSON text with their escapes read, or the text itself if it is no JSON.
pub(crate) fn plain(text: &str) -> String {
    use serde_json::Value;
    fn values(value: Value) -> Vec<String> {
        match value {
            Value::String(text) => vec![text],
            Value::Array(items) => items.into_iter().flat_map(values).collect(),
            Value::Object(fields) => fields.into_values().flat_map(values).collect(),
            other => vec![other.to_string()],
        }
    }
    serde_json::from_str(text).map_or_else(|_| text.to_owned(), |value| values(value).join(" "))
}
