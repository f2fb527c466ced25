//! One page of a list.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::caller::Scope;
use crate::base::limits;
use crate::{Error, Result};

/// One page of a list.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
#[non_exhaustive]
pub struct Page<T> {
    /// The items.
    pub items: Vec<T>,
    /// Pass it as `cursor` for the next page. Only its absence means the end: a page may be short.
    pub next_cursor: Option<String>,
    /// Says why the list may lack what you expect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// For each item, the cursor of a page that ends with it.
    #[serde(skip)]
    pub(crate) cursors: Vec<String>,
}

impl<T> Page<T> {
    pub(crate) fn empty() -> Self {
        Self { items: Vec::new(), next_cursor: None, hint: None, cursors: Vec::new() }
    }

    /// The `limit` of a request, checked.
    pub(crate) fn limit(limit: Option<u32>, default: u32) -> Result<usize> {
        Ok(limits::check_count("limit", limit.unwrap_or(default), limits::PAGE_ITEMS)? as usize)
    }

    /// The position in a request's `cursor`, which `valid` has to accept.
    pub(crate) fn position(
        cursor: Option<&str>,
        valid: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<Vec<u8>>> {
        let read = |cursor| {
            let position =
                BASE64_URL_SAFE_NO_PAD.decode(cursor).ok().filter(|position| valid(position));
            position.ok_or_else(|| {
                Error::invalid(
                    "cursor",
                    "is not a next_cursor of this list; omit it to start again",
                )
            })
        };
        cursor.map(read).transpose()
    }

    pub(crate) fn push(&mut self, item: T, position: &[u8]) {
        self.items.push(item);
        self.cursors.push(BASE64_URL_SAFE_NO_PAD.encode(position));
    }

    /// Says whose records an empty page is of.
    pub(crate) fn of(mut self, scope: Scope<'_>) -> Self {
        self.hint = self.hint.or_else(|| scope.hint().filter(|_| self.items.is_empty()));
        self
    }

    /// Says that more follows the last item.
    pub(crate) fn continued(mut self) -> Self {
        self.next_cursor = self.cursors.last().cloned();
        self
    }

    /// Says that more may follow `position`.
    pub(crate) fn continued_at(mut self, position: &[u8]) -> Self {
        self.next_cursor = Some(BASE64_URL_SAFE_NO_PAD.encode(position));
        self
    }
}
