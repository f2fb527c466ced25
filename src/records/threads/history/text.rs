//! A message's text. Most is written out as it was stored, so its escapes are read only on demand.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::base::json;

#[derive(Debug, Clone)]
pub(super) struct Text {
    /// As a JSON string, just as we would write it.
    quoted: Option<Arc<RawValue>>,
    plain: OnceLock<String>,
}

impl Text {
    /// `None` unless `raw` is a string.
    pub fn of(raw: &RawValue) -> Option<Self> {
        let bytes = raw.get().as_bytes();
        // To a model that reads a reply as JSON, a letter is worth more than its escape.
        let is_needless = |at: usize| matches!(bytes.get(at + 1), Some(b'u' | b'/'));
        if bytes.first() != Some(&b'"') || memchr::memchr_iter(b'\\', bytes).any(is_needless) {
            return json::string(raw).map(Self::from);
        }
        Some(Self { quoted: Some(raw.to_owned().into()), plain: OnceLock::new() })
    }

    pub fn is_blank(&self) -> bool {
        let start = self.quoted.as_ref().map(|quoted| quoted.get().trim_start_matches(['"', ' ']));
        let is_plainly_not =
            |start: &str| start.starts_with(|c: char| c != '\\' && !c.is_whitespace());
        !start.is_some_and(is_plainly_not) && self.trim().is_empty()
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut String)) {
        let mut plain = self.plain.take().unwrap_or_else(|| self.unquote());
        change(&mut plain);
        *self = plain.into();
    }

    fn unquote(&self) -> String {
        self.quoted.as_deref().and_then(json::string).unwrap_or_default()
    }
}

impl<Plain: Into<String>> From<Plain> for Text {
    fn from(plain: Plain) -> Self {
        Self { quoted: None, plain: plain.into().into() }
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        self.plain.get_or_init(|| self.unquote())
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match &self.quoted {
            Some(quoted) => (**quoted).serialize(to),
            None => to.serialize_str(self),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Text;
    use crate::RawJson;

    #[test]
    fn however_it_was_written_it_reads_and_writes_as_a_string_does() {
        let pieces = [
            "a", " ", "é", "\u{a0}", r"\n", r"\\", r#"\""#, r"\/", "u", r"\u00e9", r"\u0001", r"\b",
        ];
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..5_000 {
            let inside: String =
                (0..random.usize(..5)).map(|_| random.choice(pieces).unwrap()).collect();
            let json: RawJson = format!("\"{inside}\"").parse().unwrap();
            let (text, plain) = (Text::of(json.raw()).unwrap(), json.decode::<String>().unwrap());
            assert_eq!(text.is_blank(), plain.trim().is_empty(), "{json}");
            assert_eq!((RawJson::encode(&text), &*text), (RawJson::encode(&plain), &*plain));
        }
    }
}
