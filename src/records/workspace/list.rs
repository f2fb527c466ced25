//! Listing a workspace.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Artifact;
use super::artifact::Pointer;
use crate::base::limits;
use crate::base::together::try_join_all;
use crate::records::sessions::{Place, SessionId};
use crate::storage::backend::Backend;
use crate::storage::store::{Call, Reader, reader};
use crate::{Caller, Page, Result};

static LIST: Reader =
    reader!("list_artifacts", "records/sessions": "session", "records/workspace": "list");

const DEFAULT_LIMIT: u32 = 100;

/// Lists a session's artifacts.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ListArtifacts {
    /// The session.
    pub session_id: SessionId,
    /// Only names that start with this.
    pub prefix: Option<String>,
    /// Also give each a signed URL.
    #[serde(default)]
    pub urls: bool,
    /// At most this many: 100 if omitted.
    pub limit: Option<u32>,
    /// The next_cursor of the page before.
    pub cursor: Option<String>,
    /// Do not renew the session.
    #[serde(default)]
    pub peek: bool,
    /// The user to act for.
    pub user_id: Option<String>,
}

impl ListArtifacts {
    /// Lists the first page of all of them.
    pub fn new(session_id: SessionId) -> Self {
        Self {
            session_id,
            prefix: None,
            urls: false,
            limit: None,
            cursor: None,
            peek: false,
            user_id: None,
        }
    }
}

pub(crate) async fn list_artifacts(
    keep: &Backend,
    caller: &Caller,
    request: ListArtifacts,
) -> Result<Page<Artifact>> {
    let place = Place { keep, scope: caller.reading(&request.user_id)?, id: request.session_id };
    limits::check_size("prefix", request.prefix.as_deref(), limits::NAME_BYTES)?;
    let prefix = request.prefix.as_deref().unwrap_or_default().as_bytes();
    let limit = Page::<Artifact>::limit(request.limit, DEFAULT_LIMIT)?;
    let ours = |name: &[u8]| name.starts_with(prefix) && str::from_utf8(name).is_ok();
    let from = match Page::<Artifact>::position(request.cursor.as_deref(), ours)? {
        Some(last) => [b"(", &last[..]].concat(),
        None => [b"[", prefix].concat(),
    };
    let objects = keep.objects().await?;
    // No UTF-8 holds the byte 0xff.
    let arguments =
        |call: Call| call.arg(from.clone()).arg([b"(", prefix, b"\xff"].concat()).number(limit + 1);
    let mut values = place.read(&LIST, request.peek, &arguments).await?.values;
    let found: Vec<_> = values.strings()?.into_iter().zip(values.strings()?).collect();

    let mut page = Page::empty();
    // Some clouds sign over the network.
    for chunk in found[..limit.min(found.len())].chunks(16) {
        let locate = |(name, pointer): (bytes::Bytes, bytes::Bytes)| async move {
            Pointer::decode(pointer)?
                .locate(place, objects, &String::from_utf8_lossy(&name), request.urls)
                .await
        };
        let locating: Vec<_> = chunk.iter().cloned().map(locate).collect();
        for ((name, _), artifact) in chunk.iter().zip(try_join_all(locating).await?) {
            page.push(artifact, name);
        }
    }
    Ok(if found.len() > limit { page.continued() } else { page })
}
