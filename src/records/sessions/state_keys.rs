//! Listing the keys of a live session's state.

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Place, SessionId};
use crate::storage::backend::Backend;
use crate::storage::store::{Reader, reader};
use crate::{Caller, Page, Result};

static LIST: Reader = reader!("list_state", "records/sessions": "session" "versions" "list_state");

/// What the fields that hold values begin with.
const VALUE: &str = "v:";

/// Lists the keys of a session's state, in the order of their bytes.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ListState {
    /// The session.
    pub session_id: SessionId,
    /// Only keys that begin with this.
    pub prefix: Option<String>,
    /// At most this many: 100 if omitted, 1,000 at most.
    pub limit: Option<u32>,
    /// The next_cursor of the page before.
    pub cursor: Option<String>,
    /// Do not renew the session.
    #[serde(default)]
    pub peek: bool,
    /// The user to act for.
    pub user_id: Option<String>,
}

impl ListState {
    /// Lists the first keys.
    pub fn new(session_id: SessionId) -> Self {
        Self { session_id, prefix: None, limit: None, cursor: None, peek: false, user_id: None }
    }
}

/// One key of a session's state.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct StateKey {
    /// The value's name.
    pub key: String,
    /// The value's version.
    pub version: u64,
}

pub(crate) async fn list_state(
    keep: &Backend,
    caller: &Caller,
    request: ListState,
) -> Result<Page<StateKey>> {
    let place = Place { keep, scope: caller.reading(&request.user_id)?, id: request.session_id };
    let limit = Page::<StateKey>::limit(request.limit, 100)?;
    let after = Page::<StateKey>::position(request.cursor.as_deref(), |field| {
        field.starts_with(VALUE.as_bytes())
    })?;
    let prefix = [VALUE, request.prefix.as_deref().unwrap_or_default()].concat();
    let mut fields = place.read(&LIST, request.peek, &|call| call).await?.values.strings()?;
    fields.retain(|field| {
        field.starts_with(prefix.as_bytes()) && after.as_ref().is_none_or(|after| field > after)
    });
    fields.sort_unstable();
    let (has_more, mut page) = (fields.len() > limit, Page::empty());
    fields.truncate(limit);
    if fields.is_empty() {
        return Ok(page);
    }
    let mut versions =
        place.read(&LIST, true, &|call| call.args(fields.iter().cloned())).await?.values.list()?;
    let key = |field: &Bytes| String::from_utf8_lossy(&field[VALUE.len()..]).into_owned();
    for field in &fields {
        page.push(StateKey { key: key(field), version: versions.count()? }, field);
    }
    page.next_cursor = page.cursors.last().cloned().filter(|_| has_more);
    // Those have been deleted between the two reads.
    page.items.retain(|item| item.version > 0);
    Ok(page)
}
