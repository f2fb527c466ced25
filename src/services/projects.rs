//! Projects. They have no record of their own: a project is a name that other records share.

use std::collections::BTreeMap;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, try_join_all};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::caller::{Scope, Whose};
use crate::base::error::excerpt;
use crate::base::time;
use crate::records::memory::{MemoryId, read_memory, shelves};
use crate::records::sessions::{SessionId, peek_session};
use crate::records::threads::{self, ThreadId, peek_thread};
use crate::storage::backend::Backend;
use crate::storage::index::{self, NameHash, kind};
use crate::{Caller, Error, ErrorCode, Page, Result};

const DEFAULT_LIMIT: u32 = 100;
/// Projects that are named at once.
const READS: usize = 32;

/// Lists the projects in which the caller sees any record.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ListProjects {
    /// Only this user's.
    pub user_id: Option<String>,
    /// Every user's, and not only those that have no user.
    pub all_users: bool,
    /// At most this many: 100 if omitted.
    pub limit: Option<u32>,
    /// The next_cursor of the page before.
    pub cursor: Option<String>,
}

/// A project in a listing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Project {
    /// Its name.
    pub project_id: String,
    /// When a thread of it was last used, a session started or a memory stored.
    #[serde(serialize_with = "time::write_time")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub last_activity: DateTime<Utc>,
}

/// A record that can say a project's name: its position, and the letter of the facet.
type Witness = (Bytes, u8);

pub(crate) async fn list_projects(
    keep: &Backend,
    caller: &Caller,
    request: ListProjects,
) -> Result<Page<Project>> {
    let limit = Page::<Project>::limit(request.limit, DEFAULT_LIMIT)?;
    let below =
        Page::<Project>::position(request.cursor.as_deref(), |position| position.len() == 16)?;
    let scope = caller.listing(&request.user_id, request.all_users)?;
    Ok(projects(keep, scope, limit, below).await?.of(scope))
}

async fn projects(
    keep: &Backend,
    scope: Scope<'_>,
    limit: usize,
    below: Option<Vec<u8>>,
) -> Result<Page<Project>> {
    let position = |(hash, witnesses): (NameHash, Vec<Witness>)| {
        ([&witnesses[0].0[..8], &hash].concat(), witnesses)
    };
    let mut projects: Vec<_> = witnesses(keep, scope).await?.into_iter().map(position).collect();
    projects.retain(|(position, _)| below.as_ref().is_none_or(|below| position < below));
    projects.sort_unstable_by(|a, b| b.0.cmp(&a.0));
    let mut page = Page::empty();
    for chunk in projects.chunks(READS.min(limit + 1)) {
        let reads: Vec<_> =
            chunk.iter().map(|(_, witnesses)| project(keep, scope, witnesses)).collect();
        for ((position, _), project) in chunk.iter().zip(try_join_all(reads).await?) {
            match project {
                Some(_) if page.items.len() == limit => return Ok(page.continued()),
                Some(project) => page.push(project, position),
                None => {}
            }
        }
    }
    Ok(page)
}

/// For each project at least one, newest first.
async fn witnesses(keep: &Backend, scope: Scope<'_>) -> Result<BTreeMap<NameHash, Vec<Witness>>> {
    let of_sessions = (!scope.all_users)
        .then(|| index::facet(kind::SESSION_USER, scope.user.unwrap_or_default()));
    let of_threads = match scope.whose() {
        Whose::User(user) => Some(index::facet(kind::THREAD_USER, user)),
        Whose::Nobody => Some(threads::unowned()),
        Whose::Everybody => None,
    };
    let mut kinds = vec![
        (vec![kind::THREAD_PROJECT], of_threads),
        (vec![kind::SESSION_PROJECT], of_sessions),
        (vec![kind::SUMMARY_PROJECT], of_sessions),
    ];
    let shelves = shelves(keep, scope, keep.store().keyspace.partitions()).await?;
    kinds.extend(shelves.into_iter().map(|shelf| (shelf, None)));
    let mut witnesses = BTreeMap::<_, Vec<_>>::new();
    for (start, owner) in kinds {
        for (hash, position) in index::names(keep.store(), scope.tenant, &start, owner).await? {
            if position.len() > 8 {
                witnesses.entry(hash).or_default().push((position, start[0]));
            }
        }
    }
    witnesses.values_mut().for_each(|list| list.sort_unstable_by(|a, b| b.cmp(a)));
    Ok(witnesses)
}

/// `None` if all the witnesses have just ended.
async fn project(
    keep: &Backend,
    scope: Scope<'_>,
    witnesses: &[Witness],
) -> Result<Option<Project>> {
    for (position, letter) in witnesses {
        let Some((time, id)) = position.split_first_chunk() else { continue };
        match project_of(keep, scope, *letter, id).boxed().await {
            Ok(Some(project_id)) => {
                let last_activity = time::from_millis(f64::from_be_bytes(*time) as i64 / 1_000);
                return Ok(Some(Project { project_id, last_activity }));
            }
            Err(error) if !matches!(error.code(), ErrorCode::NotFound | ErrorCode::Damaged) => {
                return Err(error);
            }
            _ => {}
        }
    }
    Ok(None)
}

async fn project_of(
    keep: &Backend,
    scope: Scope<'_>,
    letter: u8,
    id: &[u8],
) -> Result<Option<String>> {
    let session = || async { peek_session(keep, scope, SessionId::from_bytes(id)?).await };
    Ok(match letter {
        kind::THREAD_PROJECT => {
            let thread = peek_thread(keep, scope, ThreadId::from_bytes(id)?).await?;
            thread.project_id.filter(|_| scope.lists(thread.user_id.as_deref()))
        }
        kind::SESSION_PROJECT => session().await?.project_id,
        kind::SUMMARY_PROJECT => session().await?.summary.map(|summary| summary.project_id),
        _ => Some(read_memory(keep, scope, MemoryId::from_bytes(id)?).await?.memory.project_id),
    })
}

/// The error for a call that needs one project. It lists the caller's latest.
pub(crate) fn no_project<'a>(keep: &'a Backend, scope: Scope<'a>) -> BoxFuture<'a, Error> {
    naming_the_latest(keep, scope).boxed()
}

async fn naming_the_latest(keep: &Backend, scope: Scope<'_>) -> Error {
    let page = match projects(keep, scope, 20, None).await {
        Ok(page) => page,
        Err(error) => return error,
    };
    let known: Vec<_> = page.items.iter().map(|project| excerpt(&project.project_id)).collect();
    let advice = match &known[..] {
        [] => "name it".to_owned(),
        known => format!("give one of yours ({}) or a new name", known.join(", ")),
    };
    Error::invalid(
        "project_id",
        format!("is needed, since this call is about one project; {advice}"),
    )
}
