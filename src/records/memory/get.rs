//! Reading memories by their ids, and listing a project's.

use bytes::Bytes;
use chrono::{DateTime, Utc};
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Deserialize;

use super::filter::Filter;
use super::place::{BATCH, read_memories};
use super::record::Stored;
use super::shelves::{POSITION_BYTES, Shelves};
use super::{Memory, MemoryId, MemoryType};
use crate::base::caller::Scope;
use crate::base::{limits, time};
use crate::records::sessions::{NoProject, one_project};
use crate::storage::backend::Backend;
use crate::storage::index::Direction;
use crate::{Caller, Error, Page, Result};

const DEFAULT_LIMIT: u32 = 20;
/// Memories that one page looks at. After these, a short page still has a cursor.
const LOOKED_AT: usize = 20_000;

/// Reads the memories with these ids, or else lists a project's. Each filter that is given must match.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct GetMemories {
    /// The memories to read. Those that are gone are left out.
    pub ids: Option<Vec<MemoryId>>,
    /// Without ids: the project to list; the current one if omitted.
    pub project_id: Option<String>,
    /// Only those with all of these tags.
    pub tags: Vec<String>,
    /// Only those of these types.
    pub memory_types: Vec<MemoryType>,
    /// Only this session's.
    pub session_id: Option<String>,
    /// Only those from this time on, such as 2030-01-31T09:00:00Z.
    #[serde(deserialize_with = "time::read_since")]
    #[schemars(with = "Option<String>")]
    pub since: Option<DateTime<Utc>>,
    /// Only what this user sees.
    pub user_id: Option<String>,
    /// Every user's, and not only those that have no user.
    pub all_users: bool,
    /// At most this many: 20 if omitted.
    pub limit: Option<u32>,
    /// The next_cursor of the page before.
    pub cursor: Option<String>,
}

/// A page that is being filled.
struct Filling {
    page: Page<Memory>,
    limit: usize,
    bytes: usize,
}

impl Filling {
    /// False if there is no room for it.
    fn add(&mut self, memory: Memory, position: &[u8]) -> bool {
        let fits = self.page.items.len() < self.limit && self.bytes < limits::BODY_BYTES;
        if fits {
            self.bytes += memory.content.len();
            self.page.push(memory, position);
        }
        fits
    }
}

pub(crate) async fn get_memories(
    keep: &Backend,
    caller: &Caller,
    request: GetMemories,
    no_project: NoProject,
) -> Result<Page<Memory>> {
    let GetMemories { ids, project_id, tags, memory_types, session_id, since, .. } = request;
    let scope = caller.listing(&request.user_id, request.all_users)?;
    let filter = Filter { tags, memory_types, session_id, since }.tidied()?;
    let default = if ids.is_some() { limits::PAGE_ITEMS } else { DEFAULT_LIMIT };
    let limit = Page::<Memory>::limit(request.limit, default)?;
    let (filling, cursor) =
        (Filling { page: Page::empty(), limit, bytes: 0 }, request.cursor.as_deref());
    if let Some(ids) = ids {
        let project = project_id.as_deref().map(str::trim);
        let wanted = |memory: &Memory| {
            project.is_none_or(|project| project == memory.project_id) && filter.passes(memory)
        };
        return memories_by_id(keep, scope, ids, wanted, filling, cursor).await;
    }
    let project =
        one_project(keep, caller, scope, project_id, filter.session_id.as_deref(), no_project)
            .await?;
    let position = Page::<Memory>::position(cursor, |position| position.len() == POSITION_BYTES)?;
    let shelves =
        Shelves::new(keep, scope, &project).from(position.map(Bytes::from), Direction::Down);
    Ok(list(shelves, &filter, filling).await?.of(scope))
}

async fn memories_by_id(
    keep: &Backend,
    scope: Scope<'_>,
    ids: Vec<MemoryId>,
    wanted: impl Fn(&Memory) -> bool,
    mut filling: Filling,
    cursor: Option<&str>,
) -> Result<Page<Memory>> {
    if ids.len() > limits::PAGE_ITEMS as usize {
        return Err(Error::too_large("ids", format!("are at most {}", limits::PAGE_ITEMS)));
    }
    let ids = Vec::from_iter(IndexSet::<_>::from_iter(ids));
    let after = |last: &[u8]| ids.iter().position(|id| id.as_bytes() == last).map(|at| at + 1);
    let last = Page::<Memory>::position(cursor, |last| after(last).is_some())?;
    let ids = &ids[last.and_then(|last| after(&last)).unwrap_or(0)..];
    for Stored { memory, .. } in read_memories(keep, scope.tenant, ids).await?.into_iter().flatten()
    {
        let id = memory.memory_id;
        if memory.is_seen_by(scope) && wanted(&memory) && !filling.add(memory, id.as_bytes()) {
            return Ok(filling.page.continued());
        }
    }
    Ok(filling.page)
}

async fn list(
    mut shelves: Shelves<'_>,
    filter: &Filter,
    mut filling: Filling,
) -> Result<Page<Memory>> {
    // One more than the page holds shows whether there is a next page.
    let (mut step, mut looked_at) = (BATCH.min(filling.limit + 1), 0);
    while let Some(found) = shelves.next(step).await? {
        for stored in found {
            let position = stored.position();
            if filter.is_too_old(stored.micros / 1_000) {
                return Ok(filling.page);
            }
            if filter.passes(&stored.memory) && !filling.add(stored.memory, &position) {
                return Ok(filling.page.continued());
            }
        }
        (step, looked_at) = (BATCH, looked_at + step);
        if looked_at >= LOOKED_AT {
            return Ok(filling.page.continued_at(&shelves.position.unwrap_or_default()));
        }
    }
    Ok(filling.page)
}
