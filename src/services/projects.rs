//! Projects. They have no record of their own: a project is a name that other records share.

use std::collections::BTreeMap;

use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::caller::{Scope, Whose};
use crate::base::error::excerpt;
use crate::base::together::try_join_all;
use crate::base::{limits, time};
use crate::records::memory::{MemoryId, read_memory, shelves};
use crate::records::sessions::{SessionId, peek_session};
use crate::records::threads::{self, ThreadId, peek_thread};
use crate::storage::backend::Backend;
use crate::storage::index::{self, Facet, Listing, NameHash, Names, Spread, kind};
use crate::{Caller, Error, ErrorCode, Page, Result};

const DEFAULT_LIMIT: u32 = 100;
/// Projects that are named at once.
const READS: usize = 32;
/// Pages of the newest records in which to look for one of projects.
const PAGES: usize = 8;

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
/// The start of a position.
type Time = [u8; 8];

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
    let (mut projects, mut horizon) = ranked(keep, scope, below.as_deref(), Some(limit)).await?;
    if horizon.is_some() && projects.len() <= limit {
        // A few busy projects have all the newest records.
        (projects, horizon) = ranked(keep, scope, below.as_deref(), None).await?;
    }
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
    Ok(match horizon {
        Some(time) => page.continued_at(&[time, [0xff; 8]].concat()),
        None => page,
    })
}

/// One kind of record that has projects.
struct Source<'a> {
    names: Names<'a>,
    /// Its records by time, if the index has them so.
    listing: Option<Listing<'a>>,
}

async fn sources<'a>(keep: &'a Backend, scope: Scope<'a>) -> Result<Vec<Source<'a>>> {
    let (store, tenant) = (keep.store(), scope.tenant);
    let source = |letter, owner: Option<Facet>, everyones: &[Facet], id_bytes| {
        let any_of = owner.map_or(everyones.to_vec(), |owner| vec![owner]).into_iter();
        let any_of = any_of.map(|facet| vec![facet]).collect();
        let listing = Some(Listing { store, tenant, any_of, spread: Spread::Even, id_bytes });
        Source { names: Names { store, tenant, start: vec![letter], owner }, listing }
    };
    let of_sessions = (!scope.all_users)
        .then(|| index::facet(kind::SESSION_USER, scope.user.unwrap_or_default()));
    let of_threads = match scope.whose() {
        Whose::User(user) => Some(index::facet(kind::THREAD_USER, user)),
        Whose::Nobody => Some(threads::class(false)),
        Whose::Everybody => None,
    };
    let all_sessions = [index::facet(kind::SESSION_ANY, "")];
    let mut sources = vec![
        source(kind::THREAD_PROJECT, of_threads, &[false, true].map(threads::class), 16),
        source(kind::SESSION_PROJECT, of_sessions, &all_sessions, 6),
        source(kind::SUMMARY_PROJECT, of_sessions, &all_sessions, 6),
    ];
    for start in shelves(keep, scope, store.keyspace.partitions()).await? {
        sources.push(Source { names: Names { store, tenant, start, owner: None }, listing: None });
    }
    Ok(sources)
}

/// The projects below a position, newest first, each with its position and its witnesses. Where there are
/// many and only some are `wanted`, it goes by the newest records, and gives the time at which it stopped.
async fn ranked(
    keep: &Backend,
    scope: Scope<'_>,
    below: Option<&[u8]>,
    wanted: Option<usize>,
) -> Result<(Vec<(Vec<u8>, Vec<Witness>)>, Option<Time>)> {
    let (mut witnesses, mut horizon, mut walked) =
        (BTreeMap::<_, Vec<Witness>>::new(), None, Vec::new());
    let add =
        |witnesses: &mut BTreeMap<_, Vec<_>>, found: Vec<(NameHash, Bytes)>, names: &Names| {
            for (hash, position) in found.into_iter().filter(|(_, position)| position.len() > 8) {
                witnesses.entry(hash).or_default().push((position, names.start[0]));
            }
        };
    for Source { names, listing } in sources(keep, scope).await? {
        match listing.zip(wanted) {
            Some((listing, wanted)) if names.are_many().await? => {
                let (found, time) =
                    newest(keep, scope, &listing, names.start[0], below, wanted).await?;
                add(&mut witnesses, found, &names);
                horizon = horizon.max(time);
                walked.push(names);
            }
            _ => add(&mut witnesses, names.find(None).await?, &names),
        }
    }
    let position = |hash: &NameHash, list: &mut Vec<Witness>| {
        list.sort_unstable_by(|a, b| b.cmp(a));
        let position = [&list[0].0[..8], hash].concat();
        let is_known = horizon.is_none_or(|horizon| position[..8] > horizon[..]);
        (is_known && below.is_none_or(|below| position[..] < *below)).then_some(position)
    };
    witnesses.retain(|hash, list| position(hash, list).is_some());
    // A project that also has a newer record was on an earlier page.
    for names in walked.iter().filter(|_| below.is_some()) {
        let found = names.find(Some(&Vec::from_iter(witnesses.keys().copied()))).await?;
        add(&mut witnesses, found, names);
    }
    let placed = |(hash, mut list)| Some((position(&hash, &mut list)?, list));
    let mut projects = Vec::from_iter(witnesses.into_iter().filter_map(placed));
    projects.sort_unstable_by(|a, b| b.0.cmp(&a.0));
    Ok((projects, horizon))
}

/// The projects of the newest records up to a position's time, and the time of the last unless it is the end.
async fn newest(
    keep: &Backend,
    scope: Scope<'_>,
    listing: &Listing<'_>,
    letter: u8,
    below: Option<&[u8]>,
    wanted: usize,
) -> Result<(Vec<(NameHash, Bytes)>, Option<Time>)> {
    let start = below.map(|below| [&below[..8], &vec![0xff; listing.id_bytes]].concat());
    let (mut cursor, mut found) = (
        start.and_then(|start| Page::<()>::empty().continued_at(&start).next_cursor),
        BTreeMap::new(),
    );
    let position = |cursor: Option<&str>| Page::<()>::position(cursor, |_| true);
    let limit = (wanted as u32 * 5 / 4 + 2).min(limits::PAGE_ITEMS);
    for _ in 0..PAGES {
        let peek = |id: Bytes| async move {
            Ok(Some((project_of(keep, scope, letter, &id).boxed().await?, 0)))
        };
        let page = listing.page(Some(limit), cursor.as_deref(), peek).await?;
        for (project, cursor) in page.items.iter().zip(&page.cursors) {
            if let (Some(project), Some(position)) = (project, position(Some(cursor))?) {
                found.entry(index::hash(project)).or_insert(position.into());
            }
        }
        cursor = page.next_cursor;
        if cursor.is_none() || found.len() > wanted * 9 / 8 + 1 {
            break;
        }
    }
    let horizon = position(cursor.as_deref())?.and_then(|position| position.first_chunk().copied());
    Ok((found.into_iter().collect(), horizon))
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
