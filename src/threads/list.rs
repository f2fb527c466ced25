//! Listing threads by last activity, across all partitions.

use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use bytes::Bytes;
use futures_util::future::try_join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::context::{Context, Description};
use super::place::Place;
use super::{ThreadContext, ThreadId, index, script};
use crate::caller::Scope;
use crate::store::{Script, codec};
use crate::{Caller, Error, ErrorCode, Page, Result, Threadkeep, limits};

static SCAN: LazyLock<Script> = script!("scan", Reads, "scan");
static PEEK: LazyLock<Script> = script!("peek", Reads, "thread", "peek");

pub(super) const EVERY_PROJECT: &str = "*";
const DEFAULT_LIMIT: u32 = 20;
/// A time and an id, as in `lua/scan.lua`.
const POSITION_BYTES: usize = 24;
/// Passes over the partitions for one page. After these, a short page still has a cursor.
const ROUNDS: usize = 16;
/// Threads that are read at once.
const PEEKS: usize = 32;

/// Lists threads. Each filter that is given must match.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ListThreads {
    /// Only this project's. The current project if omitted; * for every project.
    pub project_id: Option<String>,
    /// Only this session's.
    pub session_id: Option<String>,
    /// Only those that this tool started.
    pub tool_name: Option<String>,
    /// Only this user's.
    pub user_id: Option<String>,
    /// Only the one that was created with this key.
    pub key: Option<String>,
    /// At most this many: 20 if omitted, 1,000 at most.
    pub limit: Option<u32>,
    /// The next_cursor of the page before.
    pub cursor: Option<String>,
}

/// A thread in a listing.
#[derive(Debug, Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ListedThread {
    /// The thread.
    #[serde(flatten)]
    pub thread: ThreadContext,
    /// The start of its latest human turn or, if it has none, of its latest text.
    pub preview: String,
    /// Where a page that ends with this thread goes on.
    #[serde(skip)]
    pub(crate) cursor: String,
}

impl Threadkeep {
    /// Lists threads, most recently active first, and renews none. A thread that is used between
    /// two pages moves to the front, and so may be missed.
    pub async fn list_threads(
        &self,
        caller: &Caller,
        request: ListThreads,
    ) -> Result<Page<ListedThread>> {
        let scope = caller.reading(&request.user_id)?;
        limits::check_names([
            ("project_id", &request.project_id),
            ("session_id", &request.session_id),
            ("tool_name", &request.tool_name),
            ("key", &request.key),
        ])?;
        let limit = request.limit.unwrap_or(DEFAULT_LIMIT);
        let limit = limits::check_count("limit", limit, limits::PAGE_ITEMS)? as usize;
        let mut below = match &request.cursor {
            Some(cursor) => read_cursor(cursor)?,
            None => Bytes::from_static(&[0xff]),
        };
        // A key or a session already says which threads are meant.
        let pinpointed = request.key.is_some() || request.session_id.is_some();
        let default_project = caller.project().filter(|_| !pinpointed).map(str::to_owned);
        let filter = Context {
            project_id: request.project_id.or(default_project).filter(|id| id != EVERY_PROJECT),
            session_id: request.session_id,
            tool_name: request.tool_name,
            key: request.key,
            user_id: scope.user.map(str::to_owned),
            ..Context::default()
        };

        let mut items: Vec<ListedThread> = Vec::new();
        let mut bytes = 0;
        for _ in 0..ROUNDS {
            // One more than the page holds shows whether there is a next page.
            let wanted = limit + 1 - items.len();
            let (positions, horizon) = self.scan(scope, &filter, &below, wanted).await?;
            for chunk in positions.chunks(wanted.min(PEEKS)) {
                let peeks = chunk.iter().map(|position| self.listed(scope, &filter, position));
                for (item, length) in try_join_all(peeks).await?.into_iter().flatten() {
                    if items.len() == limit || bytes > limits::BODY_BYTES {
                        let next_cursor = items.last().map(|last| last.cursor.clone());
                        return Ok(Page { items, next_cursor });
                    }
                    bytes += length;
                    items.push(item);
                }
            }
            match horizon {
                Some(horizon) => below = horizon,
                None => return Ok(Page { items, next_cursor: None }),
            }
        }
        let next_cursor = Some(BASE64_URL_SAFE_NO_PAD.encode(below));
        Ok(Page { items, next_cursor })
    }

    /// All matching positions, newest first, from `below` down to a horizon if there is one.
    async fn scan(
        &self,
        scope: Scope<'_>,
        filter: &Context,
        below: &Bytes,
        wanted: usize,
    ) -> Result<(Vec<Bytes>, Option<Bytes>)> {
        let mut facets: Vec<_> = index::facets(filter).map(Bytes::from_owner).collect();
        if facets.is_empty() {
            facets.push(Bytes::from_owner(index::everything()));
        }
        let partitions = self.store().keyspace.partitions();
        // Ids spread evenly, so no partition is likely to hold much more than its share of a page.
        // Asking for a few more also steps over threads that have expired but are still indexed.
        let share = 2 * wanted.div_ceil(partitions.len()) + 6;
        let scans = partitions.iter().map(|partition| {
            let call = SCAN.on(partition).key(partition.index(scope.tenant));
            let call = call.arg(below.clone()).number(share).args(facets.iter().cloned());
            async move { self.store().run(&call).await }
        });
        let (mut positions, mut horizon) = (Vec::new(), None);
        for mut answer in try_join_all(scans).await? {
            positions.extend(answer.values.strings()?);
            horizon = horizon.max(answer.values.optional()?);
        }
        positions.retain(|position| horizon.as_ref().is_none_or(|horizon| position >= horizon));
        positions.sort_unstable_by(|a, b| b.cmp(a));
        Ok((positions, horizon))
    }

    /// The thread at `position` and the size of its context, if it still exists and matches.
    async fn listed(
        &self,
        scope: Scope<'_>,
        filter: &Context,
        position: &Bytes,
    ) -> Result<Option<(ListedThread, usize)>> {
        let id = ThreadId::from_bytes(position.get(8..).unwrap_or_default())?;
        let (found, preview) = match peek(Place::new(self, scope, id)).await {
            Ok(found) => found,
            // One unreadable thread must not hide the others.
            Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::Damaged) => {
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        // Facets are hashes, and two names may share one.
        let matches = [
            (&filter.project_id, &found.context.project_id),
            (&filter.session_id, &found.context.session_id),
            (&filter.tool_name, &found.context.tool_name),
            (&filter.key, &found.context.key),
        ]
        .iter()
        .all(|(wanted, actual)| wanted.is_none() || wanted == actual);
        let (length, cursor) = (found.length, BASE64_URL_SAFE_NO_PAD.encode(position));
        Ok(matches.then(|| (ListedThread { thread: found.into(), preview, cursor }, length)))
    }
}

/// Describes a thread and gives its preview.
pub(super) async fn peek(place: Place<'_>) -> Result<(Description, String)> {
    let answer = place.keep.store().run(&place.call(&PEEK)).await?;
    let mut values = super::place::accepted(answer)?.values;
    let description = Description::read(place.id, &mut values)?;
    let preview = values.optional()?.and_then(|packed| codec::unpack(&packed));
    Ok((description, preview.unwrap_or_default()))
}

fn read_cursor(cursor: &str) -> Result<Bytes> {
    let position = BASE64_URL_SAFE_NO_PAD.decode(cursor).ok();
    let position = position.filter(|position| position.len() == POSITION_BYTES);
    position.map(Bytes::from).ok_or_else(|| {
        Error::invalid("cursor", "is not a next_cursor of this list; omit it to start again")
    })
}
