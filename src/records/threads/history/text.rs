//! A message's text. Most is written out as it was stored, so its escapes are read only on demand.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::ser::Error;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::message::Role;
use crate::RawJson;
use crate::base::json;

#[derive(Debug, Clone)]
pub(super) struct Text {
    quoted: Option<Arc<Quoted>>,
    plain: OnceLock<String>,
}

/// The text as a JSON string, just as we would write it.
#[derive(Debug)]
enum Quoted {
    Alone(Box<RawValue>),
    /// As the last field of a whole message of OpenAI Chat.
    InMessage(Role, RawJson),
}

#[derive(Serialize)]
struct Said<'a> {
    role: &'static str,
    content: &'a Text,
}

impl Quoted {
    fn get(&self) -> &str {
        match self {
            Self::Alone(raw) => raw.get(),
            Self::InMessage(role, message) => {
                let (start, message) =
                    (r#"{"role":"","content":"#.len() + role.as_str().len(), message.as_str());
                &message[start..message.len() - 1]
            }
        }
    }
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
        Some(Self { quoted: Some(Quoted::Alone(raw.to_owned()).into()), plain: OnceLock::new() })
    }

    /// Keeps it within the message that most histories show, which then need not be written each time.
    pub fn put_in_message(&mut self, role: Role) {
        let message = RawJson::encode(&Said { role: role.as_str(), content: self });
        *self =
            Self { quoted: Some(Quoted::InMessage(role, message).into()), plain: OnceLock::new() };
    }

    pub fn as_message(&self, role: Role) -> Option<&RawJson> {
        match self.quoted.as_deref()? {
            Quoted::InMessage(own, message) if *own == role => Some(message),
            _ => None,
        }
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
        self.quoted
            .as_ref()
            .and_then(|quoted| serde_json::from_str(quoted.get()).ok())
            .unwrap_or_default()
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
        match self.quoted.as_deref() {
            Some(Quoted::Alone(raw)) => raw.serialize(to),
            Some(quoted) => serde_json::from_str::<&RawValue>(quoted.get())
                .map_err(S::Error::custom)?
                .serialize(to),
            None => to.serialize_str(self),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Role, Text};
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
            let (mut text, plain) =
                (Text::of(json.raw()).unwrap(), json.decode::<String>().unwrap());
            if random.bool() {
                text.put_in_message(random.choice([Role::User, Role::Assistant]).unwrap());
            }
            assert_eq!(text.is_blank(), plain.trim().is_empty(), "{json}");
            assert_eq!((RawJson::encode(&text), &*text), (RawJson::encode(&plain), &*plain));
        }
    }
}
