//! One level of a JSON object, with its values left as text.

use std::borrow::Cow;
use std::fmt;

use hashlink::DefaultHashBuilder;
use indexmap::IndexMap;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use super::RawJson;

/// An object's fields in order. A value that is not replaced is written back byte for byte.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(transparent)]
pub(crate) struct Object<'a>(IndexMap<Cow<'a, str>, Cow<'a, RawValue>, DefaultHashBuilder>);

/// Reads an [`Object`] and copies nothing but names with escapes. Every call parses several.
struct Borrowing;

impl<'a> Visitor<'a> for Borrowing {
    type Value = Object<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut given: A) -> Result<Object<'a>, A::Error> {
        #[derive(Deserialize)]
        #[serde(transparent)]
        struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

        let mut fields = IndexMap::with_capacity_and_hasher(7, DefaultHashBuilder::default());
        while let Some((Name(name), value)) = given.next_entry()? {
            fields.insert(name, Cow::Borrowed(value));
        }
        Ok(Object(fields))
    }
}

impl<'a> Object<'a> {
    pub fn parse(text: &'a str) -> serde_json::Result<Self> {
        let mut reader = serde_json::Deserializer::from_str(text);
        let object = reader.deserialize_map(Borrowing)?;
        reader.end().map(|()| object)
    }

    /// `None` if `raw` is not an object.
    pub fn of(raw: &'a RawValue) -> Option<Self> {
        raw.get().starts_with('{').then(|| Self::parse(raw.get()).ok())?
    }

    /// A field's value. `null` counts as absent.
    pub fn get(&self, name: &str) -> Option<&RawValue> {
        // Most objects are small, and most fields are absent: comparing is quicker than hashing.
        let value = match self.0.len() {
            ..=8 => self.0.iter().find(|(own, _)| *own == name)?.1,
            _ => self.0.get(name)?,
        };
        (value.get() != "null").then_some(value)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn string(&self, name: &str) -> Option<String> {
        self.get(name).and_then(super::string)
    }

    pub fn object(&self, name: &str) -> Option<Object<'_>> {
        self.get(name).and_then(Object::of)
    }

    pub fn array(&self, name: &str) -> Option<Vec<&RawValue>> {
        self.get(name).and_then(super::array)
    }

    /// `None` unless the field is a list of nothing but strings.
    pub fn strings(&self, name: &str) -> Option<Vec<String>> {
        serde_json::from_str(self.get(name)?.get()).ok()
    }

    /// Every field, those that are `null` included.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &RawValue)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    /// Replaces a field in place, or adds it at the end.
    pub fn set(&mut self, name: &str, value: &(impl Serialize + ?Sized)) {
        self.put(name, RawJson::encode(value));
    }

    #[inline(never)]
    fn put(&mut self, name: &str, value: RawJson) {
        self.0.insert(name.to_owned().into(), Cow::Owned(value.0));
    }

    #[must_use]
    pub fn with(mut self, name: &str, value: &(impl Serialize + ?Sized)) -> Self {
        self.set(name, value);
        self
    }

    #[must_use]
    pub fn with_some(self, name: &str, value: Option<impl Serialize>) -> Self {
        match value {
            Some(value) => self.with(name, &value),
            None => self,
        }
    }

    /// As `with_some`, without reading the value again.
    #[must_use]
    pub fn with_json(mut self, name: &str, value: Option<RawJson>) -> Self {
        value.into_iter().for_each(|value| self.put(name, value));
        self
    }

    pub fn remove(&mut self, name: &str) -> Option<Cow<'a, RawValue>> {
        self.0.shift_remove(name)
    }

    pub fn retain(&mut self, keep: impl Fn(&str, &RawValue) -> bool) {
        self.0.retain(|name, value| keep(name, value));
    }

    pub fn to_json(&self) -> RawJson {
        RawJson::encode(self)
    }
}

/// Applies an RFC 7396 merge patch.
pub(crate) fn merge_patch(target: Option<&RawValue>, patch: &RawValue) -> RawJson {
    let Some(changes) = Object::of(patch) else {
        return RawJson::encode(patch);
    };
    let mut merged = target.and_then(Object::of).unwrap_or_default();
    for (name, change) in changes.iter().filter(|(name, _)| changes.has(name)) {
        let value = merge_patch(merged.get(name), change);
        merged.set(name, &value);
    }
    merged.retain(|name, _| changes.has(name) || !changes.0.contains_key(name));
    merged.to_json()
}
