//! An artifact as callers see it, and the pointer that it is stored as.

use std::path::PathBuf;

use bytes::{Buf, BufMut, Bytes};
use chrono::{DateTime, Utc};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::location::Subject;
use super::measure::Measured;
use crate::base::time;
use crate::records::sessions::Place;
use crate::storage::objects::Objects;
use crate::storage::store::codec::PLAIN;
use crate::{Error, ErrorCode, Result};

/// What is percent-encoded in an artifact's URI.
const RESERVED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b'/');

/// One version of a named file in a session's workspace.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Artifact {
    /// Its name, which may hold `/`.
    pub name: String,
    /// Its length in bytes.
    pub size: u64,
    /// Its SHA-256, in hex.
    pub sha256: String,
    /// Grows by 1 with each write. A name never has the same version twice, even if it is deleted.
    pub version: u64,
    /// When this version was written.
    #[serde(serialize_with = "time::write_time")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub updated_at: DateTime<Utc>,
    /// Its URI as an MCP resource.
    pub uri: String,
    /// The file that holds this version, where objects are in a folder on the caller's host. It is
    /// for reading only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    /// A URL that reads this version for up to 15 minutes, where object storage can sign one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

/// A codec byte, the version and the size as doubles, the subject, the SHA-256, whether it is
/// text, and the time in milliseconds. `lua/artifact.lua` writes the first four.
#[derive(Debug, Clone, Copy)]
pub(super) struct Pointer {
    pub version: u64,
    pub subject: Subject,
    pub content: Measured,
    pub millis: i64,
}

impl Pointer {
    /// The part that scripts do not look into.
    pub fn rest(&self) -> Vec<u8> {
        let mut rest = self.content.sha256.to_vec();
        rest.put_u8(self.content.is_text.into());
        rest.put_i64(self.millis);
        rest
    }

    pub fn decode(mut bytes: Bytes) -> Result<Self> {
        if bytes.len() < 1 + 8 + 8 + 16 + 32 + 1 + 8 || bytes.get_u8() != PLAIN {
            return Err(Error::unreadable("artifact"));
        }
        let (version, size) = (bytes.get_f64() as u64, bytes.get_f64() as u64);
        let subject = Subject::from_bytes(&bytes.split_to(16))?;
        let sha256 = std::array::from_fn(|_| bytes.get_u8());
        let content = Measured { size, sha256, is_text: bytes.get_u8() == 1 };
        Ok(Self { version, subject, content, millis: bytes.get_i64() })
    }

    /// The artifact, with no way to its object.
    pub fn describe(&self, place: Place<'_>, name: &str) -> Artifact {
        let encoded = utf8_percent_encode(name, RESERVED);
        Artifact {
            name: name.to_owned(),
            size: self.content.size,
            sha256: hex::encode(self.content.sha256),
            version: self.version,
            updated_at: time::from_millis(self.millis),
            uri: format!("threadkeep://sessions/{}/artifacts/{encoded}", place.id),
            path: None,
            url: None,
        }
    }

    /// The artifact with its file, and if asked its signed URL.
    pub async fn locate(
        &self,
        place: Place<'_>,
        objects: &Objects,
        name: &str,
        sign: bool,
    ) -> Result<Artifact> {
        let object = self.subject.object(place.scope.tenant, name)?;
        // JSON cannot hold a path that is not UTF-8.
        let path = objects.file(&object).filter(|path| path.to_str().is_some());
        let url = if sign { objects.signed_url(&object).await } else { None };
        Ok(Artifact { path, url, ..self.describe(place, name) })
    }
}

pub(super) fn absent() -> Error {
    Error::about(
        ErrorCode::NotFound,
        "name",
        "is no artifact of this session; list_artifacts names them",
    )
}

#[cfg(all(test, feature = "embedded"))]
mod layout {
    use super::{Measured, Pointer, Subject};
    use crate::storage::store::trial::run_lua;

    #[tokio::test]
    async fn both_read_what_lua_writes() {
        let content = Measured { size: 1 << 35, sha256: [3; 32], is_text: true };
        let pointer = Pointer {
            version: 12,
            subject: Subject::from_bytes(&[5; 16]).unwrap(),
            content,
            millis: 77,
        };
        let helpers = [
            include_str!("../sessions/lua/session.lua"),
            include_str!("../sessions/lua/versions.lua"),
            include_str!("lua/artifact.lua"),
        ];
        let action = "local pointer = pointer_to(ARGV[6], 12, 2 ^ 35, ARGV[7])
            return { 'ok', { pointer, int(version_of(pointer)), int(size_of(pointer)), subject_of(pointer) } }";
        let read = run_lua(&helpers, action, &[&[5; 16], &pointer.rest()]).await;
        assert_eq!(
            format!("{:?}", Pointer::decode(read[0].clone()).unwrap()),
            format!("{pointer:?}")
        );
        assert_eq!(read[1..], ["12", "34359738368", &"\x05".repeat(16)]);
    }
}
