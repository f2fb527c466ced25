//! Artifacts inside JSON: written whole, and read in pages.

use std::convert::Infallible;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use bytes::Bytes;
use futures_util::{TryStreamExt, stream};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::download::download_artifact;
use super::upload::upload_artifact;
use super::{Artifact, DownloadArtifact, UploadArtifact};
use crate::base::{limits, tokens};
use crate::records::sessions::SessionId;
use crate::storage::backend::Backend;
use crate::{Caller, Error, RawJson, Result};

/// The size of a page for which no limit is given.
const DEFAULT_TOKENS: usize = 3_000;
const DEFAULT_BYTES: u32 = 24 * 1_024;

/// How bytes are written in a JSON string.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Encoding {
    /// As the UTF-8 text that they are.
    Text,
    /// In base64.
    Base64,
}

/// Writes an artifact whose content is at hand.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct WriteArtifact {
    /// The session.
    pub session_id: SessionId,
    /// A relative path, such as notes/plan.md.
    pub name: String,
    /// The whole content.
    #[schemars(extend("x-may-be-empty" = true))]
    pub content: String,
    /// base64 for binary content; text if omitted.
    pub encoding: Option<Encoding>,
    /// Write it only if this is still its version; 0 if it must not exist.
    pub expected_version: Option<u64>,
    /// Refuse it unless its SHA-256, in hex, is this.
    pub sha256: Option<String>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

impl WriteArtifact {
    /// Writes text under `name`, whatever its version.
    pub fn new(session_id: SessionId, name: impl Into<String>, content: impl Into<String>) -> Self {
        Self {
            session_id,
            name: name.into(),
            content: content.into(),
            encoding: None,
            expected_version: None,
            sha256: None,
            user_id: None,
            idempotency_key: None,
        }
    }
}

/// Reads a page of an artifact.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ReadArtifact {
    /// The session.
    pub session_id: SessionId,
    /// The artifact's name.
    pub name: String,
    /// The byte to start at: the next_offset of the page before.
    pub offset: Option<u64>,
    /// At most this many bytes, up to 4 MiB; about 3,000 tokens if omitted.
    pub limit: Option<u32>,
    /// base64 to get even text that way.
    pub encoding: Option<Encoding>,
    /// Read it only if this is still its version.
    pub expected_version: Option<u64>,
    /// The user to act for.
    pub user_id: Option<String>,
}

impl ReadArtifact {
    /// Reads the first page.
    pub fn new(session_id: SessionId, name: impl Into<String>) -> Self {
        Self {
            session_id,
            name: name.into(),
            offset: None,
            limit: None,
            encoding: None,
            expected_version: None,
            user_id: None,
        }
    }
}

/// An artifact and a page of its content.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ArtifactContent {
    /// The artifact.
    #[serde(flatten)]
    pub artifact: Artifact,
    /// The page.
    pub content: String,
    /// `text` if the artifact is text and the page starts at a character, and otherwise `base64`.
    pub encoding: Encoding,
    /// The byte at which the page starts.
    pub offset: u64,
    /// Where the next page starts, if there is one.
    pub next_offset: Option<u64>,
    /// With `next_offset`: how to get the rest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

pub(crate) async fn write_artifact(
    keep: &Backend,
    caller: &Caller,
    request: WriteArtifact,
) -> Result<Artifact> {
    let WriteArtifact {
        session_id,
        name,
        mut content,
        expected_version,
        sha256,
        user_id,
        idempotency_key,
        ..
    } = request;
    let bytes: Bytes = if request.encoding == Some(Encoding::Base64) {
        content.retain(|c| !c.is_ascii_whitespace());
        let decoded = BASE64_STANDARD_NO_PAD.decode(content.trim_end_matches('='));
        decoded
            .map_err(|_| {
                Error::invalid("content", "is not base64; mend it, or omit encoding for text")
            })?
            .into()
    } else {
        content.into()
    };
    let size = Some(bytes.len() as u64);
    let upload = UploadArtifact {
        expected_version,
        sha256,
        size,
        user_id,
        idempotency_key,
        ..UploadArtifact::new(session_id, name)
    };
    upload_artifact(keep, caller, upload, stream::iter([Ok::<_, Infallible>(bytes)])).await
}

pub(crate) async fn read_artifact(
    keep: &Backend,
    caller: &Caller,
    request: ReadArtifact,
) -> Result<ArtifactContent> {
    let ReadArtifact { session_id, name, expected_version, user_id, .. } = request;
    let limit = limits::check_count(
        "limit",
        request.limit.unwrap_or(DEFAULT_BYTES),
        limits::ARTIFACT_PAGE_BYTES,
    )?;
    let find =
        DownloadArtifact { expected_version, user_id, ..DownloadArtifact::new(session_id, &name) };
    let found = download_artifact(keep, caller, find).await?;
    let (offset, size) = (request.offset.unwrap_or(0), found.artifact.size);
    if offset > size {
        return Err(Error::invalid(
            "offset",
            format!("is past the artifact's end, which is {size}"),
        ));
    }
    let bytes: Vec<Bytes> =
        found.bytes(offset..offset + u64::from(limit)).await?.try_collect().await?;
    let as_text = found.pointer.content.is_text && request.encoding != Some(Encoding::Base64);
    let (content, encoding, length) = page(&bytes.concat(), as_text, request.limit.is_none());

    let next_offset = Some(offset + length as u64).filter(|next| *next < size);
    let hint = next_offset
        .map(|next| format!("More follows. For it, repeat this call with offset {next}."));
    let artifact = found.pointer.locate(found.place()?, keep.objects().await?, &name, true).await?;
    Ok(ArtifactContent { artifact, content, encoding, offset, next_offset, hint })
}

/// The page for a start of `bytes`, and how many of them it holds.
fn page(bytes: &[u8], as_text: bool, by_tokens: bool) -> (String, Encoding, usize) {
    let fitting = |text: &str| {
        let quoted = |start: &str| RawJson::encode(start).into();
        if by_tokens {
            tokens::longest_start(text, DEFAULT_TOKENS, quoted).map_or(0, str::len)
        } else {
            text.len()
        }
    };
    let text = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    if as_text && text.is_empty() == bytes.is_empty() {
        let length = fitting(text);
        return (text[..length].to_owned(), Encoding::Text, length);
    }
    // Text that is entered inside a character is base64 only up to the next one.
    let inside = bytes.iter().take_while(|byte| as_text && (0x80..0xc0).contains(*byte)).count();
    let bytes = if inside > 0 { &bytes[..inside] } else { bytes };
    let length = bytes.len().min(fitting(&BASE64_STANDARD.encode(bytes)) / 4 * 3);
    (BASE64_STANDARD.encode(&bytes[..length]), Encoding::Base64, length)
}
