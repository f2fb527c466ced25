//! Brings the store's thread into line with what object storage has of it.
//!
//! Objects are always listed before the store is asked. A head that is then ahead of the store is not
//! the work of a flush that has raced with the listing.

use std::collections::HashMap;
use std::sync::LazyLock;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::branch::{self, Kinship};
use super::flush::Snapshot;
use super::folder::{self, Contents};
use super::head::Head;
use super::removal::Grave;
use super::{Folder, Stub, manifest};
use crate::base::caller::Scope;
use crate::records::threads::peek::{Peeked, peek};
use crate::records::threads::place::{Place, ROUNDS, contended};
use crate::storage::index::{self, Fence};
use crate::storage::objects::tenant_folder;
use crate::storage::operation::Operation;
use crate::storage::restoring::Found;
use crate::storage::store::{Call, Fault, Recovery, Script, Word, script, vouching};
use crate::{Error, ErrorCode, Result};

static RESTORE: LazyLock<Script> = script!("restore", Grows, "storage/index": "holder" "fence", "records/threads": "thread" "push" "forget" "restore");

/// What a thread is judged by, besides its own objects.
#[derive(Clone, Copy)]
pub(super) struct Past<'a> {
    /// When each user was last erased, by the name of the user's fence.
    pub erased: &'a HashMap<String, i64>,
    /// That of the thread's partition, which keeps callers from writing meanwhile.
    pub recovery: Option<&'a Recovery>,
}

impl Past<'_> {
    fn erasure(&self, place: Place<'_>, user: Option<&str>) -> Option<i64> {
        self.erased.get(&Fence::around(place.scope.tenant, user).name()).copied()
    }

    fn has_erased(&self, place: Place<'_>, head: &Head) -> bool {
        let erasure = self.erasure(place, head.context.user_id.as_deref());
        erasure.is_some_and(|millis| head.manifest.flushed_millis <= millis)
    }

    /// Whether the partition is from before an erasure at this millisecond, and had threads then.
    pub fn predates(&self, millis: i64) -> bool {
        self.recovery.is_some_and(|recovery| (1..millis as u64 * 1_000).contains(&recovery.base))
    }
}

fn as_housekeeper(place: Place<'_>) -> Place<'_> {
    Place { scope: Scope::housekeeping(place.scope.tenant), ..place }
}

/// Restores one thread for a call that cannot wait for the recovery to come by.
pub(in crate::records::threads) fn fetch(
    place: Place<'_>,
    recovery: Recovery,
) -> BoxFuture<'_, Result<()>> {
    let fetching = async move {
        let (place, objects) = (as_housekeeper(place), place.keep.objects().await?);
        let (parent, noted) = (
            folder::parent(place),
            place.keep.noted_erasures().of(place.scope.tenant, recovery.era),
        );
        let tenant = tenant_folder(place.scope.tenant);
        let erased = noted.get_or_try_init(|| index::erasures(objects, &tenant));
        let (paths, erased) = tokio::try_join!(objects.names(&parent), erased)?;
        if paths.is_empty() {
            objects.check_reached().await?;
        }
        let past = Past { erased, recovery: Some(&recovery) };
        erase_again(place, past).await?;
        for (incarnation, contents) in graves_first(&paths) {
            reconcile(Folder::open(place, Some(incarnation)).await?, contents, past).await?;
        }
        Ok(())
    };
    vouching(fetching).boxed()
}

/// An earlier thread with the id has to make way for the later.
pub(super) fn graves_first(paths: &[String]) -> Vec<(folder::Incarnation, Contents)> {
    let mut all = Vec::from_iter(Contents::of_each(paths));
    all.sort_by_key(|(_, contents)| contents.any_grave().is_none());
    all
}

/// Deletes a thread that a store has got back from before its user's erasure.
pub(super) async fn erase_again(place: Place<'_>, past: Past<'_>) -> Result<()> {
    if !past.erased.values().any(|millis| past.predates(*millis)) {
        return Ok(());
    }
    let thread = match peek(place).await {
        Ok(Peeked::Hot(description, _) | Peeked::Cold(Stub { description, .. })) => description,
        Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::Damaged) => {
            return Ok(());
        }
        Err(error) => return Err(error),
    };
    let erasure = past.erasure(place, thread.context.user_id.as_deref());
    let used = (thread.state.indexed_micros / 1_000) as i64;
    if erasure.is_some_and(|millis| past.predates(millis) && used <= millis) {
        place.run(&place.deletion(&Operation::unnamed())).await?;
    }
    Ok(())
}

/// An erasure has gone by the store's index, and so missed a thread that is not in it.
pub(super) async fn erase_if_unknown(
    folder: Folder<'_>,
    contents: Contents,
    past: Past<'_>,
) -> Result<()> {
    let is_gone = |error: &Error| matches!(error.code(), ErrorCode::NotFound | ErrorCode::Damaged);
    if contents.any_grave().is_some() {
        return Ok(());
    }
    match peek(folder.place).await {
        Err(error) if is_gone(&error) => {}
        outcome => return outcome.map(drop),
    }
    match newest_head(folder, &contents, true).await {
        Ok(Some(head)) if past.has_erased(folder.place, &head) => {
            folder.erase().await?;
            // That gives the tombstone its job.
            reconcile(folder, folder.contents().await?, past).await.map(drop)
        }
        Err(error) if !is_gone(&error) => Err(error),
        _ => Ok(()),
    }
}

/// Comes before a flush, and before garbage is collected. Returns the names of objects that hold
/// nothing that the store's thread lacks, and that thread if it is hot.
pub(super) fn look(folder: Folder<'_>) -> BoxFuture<'_, Result<(Vec<String>, Option<Snapshot>)>> {
    let looking = async move {
        let (contents, place) = (folder.contents().await?, folder.place);
        let is_current = |tag: &str| {
            contents.any_grave().is_none() && contents.generation() <= manifest::generation(tag)
        };
        match Snapshot::take(place).await {
            Ok(Some(hot)) if is_current(&hot.manifest.tag) => {
                return Ok((contents.names, Some(hot)));
            }
            Err(error) if error.code() != ErrorCode::NotFound => return Err(error),
            _ => {}
        }
        let erased = match contents.generation() {
            // It only matters to a thread that the store does not have.
            Some(_) if peek(place).await.is_err() => {
                index::erasures(folder.objects, &tenant_folder(place.scope.tenant)).await?
            }
            _ => HashMap::new(),
        };
        let past = Past { erased: &erased, recovery: None };
        let names = match reconcile(
            Folder { place: as_housekeeper(place), ..folder },
            contents.clone(),
            past,
        )
        .await
        {
            // New turns must still be kept, and what is left of the other head with them.
            Err(error) if error.code() == ErrorCode::Damaged => Vec::new(),
            outcome => outcome.map(|_| contents.names)?,
        };
        Ok((names, Snapshot::take(place).await?))
    };
    looking.boxed()
}

pub(super) async fn reconcile(
    folder: Folder<'_>,
    contents: Contents,
    past: Past<'_>,
) -> Result<Found> {
    let is_damaged = |outcome: &Result<Found>| {
        outcome.as_ref().is_err_and(|error| error.code() == ErrorCode::Damaged)
    };
    let first = try_once(folder, &contents, past, false).await;
    if !is_damaged(&first) {
        return first;
    }
    // A flush may have replaced what was listed.
    let contents = folder.contents().await?;
    let second = try_once(folder, &contents, past, false).await;
    if is_damaged(&second) && matches!(Ours::of(folder.place).await?, Ours::Nothing) {
        // Listed without some of its turns, it answers `damaged`, and can be deleted and erased.
        try_once(folder, &contents, past, true).await?;
    }
    second
}

async fn try_once(
    folder: Folder<'_>,
    contents: &Contents,
    past: Past<'_>,
    in_part: bool,
) -> Result<Found> {
    let (place, now) = (folder.place, folder.place.keep.now().timestamp_millis());
    let call = |user: Option<&str>, found: &'static str, due: i64| {
        let call = place
            .call(&RESTORE)
            .key(Fence::around(place.scope.tenant, user).key(place.partition()));
        call.arg(folder.incarnation.to_vec()).arg(found).number((due - now).max(0))
    };
    if let Some(grave) = contents.any_grave() {
        let due = if contents.names.is_empty() { grave.ends_millis() } else { now };
        return send(place, call(None, Grave::word(grave.kind), due).number(grave.millis)).await;
    }

    let ours = Ours::of(place).await?;
    if ours.has(folder, contents.generation()) {
        return Ok(Found::Present);
    }
    let Some(mut head) = newest_head(folder, contents, in_part).await? else {
        return send(place, call(None, "headless", now)).await;
    };
    let replaced = match ours {
        Ours::Hot(hot)
            if hot.description.state.incarnation().is_none_or(|own| own == folder.incarnation) =>
        {
            match branch::kinship(folder, &hot, &head).await? {
                Kinship::Ahead => return hot.adopt(folder, &head).await.map(|()| Found::Present),
                Kinship::Unrelated => Bytes::new(),
                Kinship::Behind => hot.description.state.revision.to_string().into(),
                Kinship::Apart if past.recovery.is_some() => {
                    branch::fork(folder, &hot, &head).await?;
                    hot.description.state.revision.to_string().into()
                }
                Kinship::Apart => {
                    // Only a recovery holds writers off, and other records may be behind too.
                    place.keep.store().distrust(place.partition()).await?;
                    return Err(Fault::Unreachable("it has been rolled back".into()).into());
                }
            }
        }
        Ours::Cold(stub) if stub.description.state.incarnation() == Some(folder.incarnation) => {
            stub.entry
        }
        _ => Bytes::new(),
    };

    head.state.limit(place.keep.policy().max_retention);
    let user = head.context.user_id.as_deref();
    let call = if past.has_erased(place, &head) {
        call(user, "erased", now)
    } else if head.state.retained_until() <= now {
        call(user, "expired", now)
    } else {
        let others = contents.names.iter().filter_map(|name| manifest::generation(name));
        let is_tidy = others.count() == head.manifest.segments.len() + 1;
        let due = if is_tidy { head.state.retained_until() + 1 } else { now };
        call(user, "whole", due).arg(Stub::encode(place.id, &head)).arg(replaced)
    };
    send(place, call).await
}

async fn send(place: Place<'_>, call: Call) -> Result<Found> {
    let mut answer = place.run(&call.unpromised()).await?;
    Ok(match answer.word {
        Word::Ok if answer.values.int()? == 1 => Found::Restored,
        Word::Present => Found::Present,
        Word::Skipped => Found::Skipped,
        _ => Found::Ended,
    })
}

/// What the store has under a thread's id.
enum Ours {
    Nothing,
    Hot(Box<Snapshot>),
    Cold(Box<Stub>),
}

impl Ours {
    /// A thread that has lost a key counts as nothing.
    async fn of(place: Place<'_>) -> Result<Self> {
        let finding = async {
            for _ in 0..ROUNDS {
                if let Peeked::Cold(stub) = peek(place).await? {
                    return Ok(Self::Cold(stub.into()));
                } else if let Some(hot) = Snapshot::take(place).await? {
                    return Ok(Self::Hot(hot.into()));
                }
            }
            Err(contended())
        };
        match finding.await {
            Err(error) if matches!(error.code(), ErrorCode::NotFound | ErrorCode::Damaged) => {
                Ok(Self::Nothing)
            }
            outcome => outcome,
        }
    }

    /// Whether it is this folder's thread, and knows this generation.
    fn has(&self, folder: Folder<'_>, generation: Option<u64>) -> bool {
        let (state, tag) = match self {
            Self::Nothing => return false,
            Self::Hot(hot) => (&hot.description.state, &hot.manifest.tag),
            Self::Cold(stub) => (&stub.description.state, &stub.tag),
        };
        state.incarnation() == Some(folder.incarnation) && manifest::generation(tag) >= generation
    }
}

/// Flushes that raced leave several heads of one generation, and any that is whole is true. An
/// older generation would be a shorter history.
async fn newest_head(
    folder: Folder<'_>,
    contents: &Contents,
    in_part: bool,
) -> Result<Option<Head>> {
    let Some(newest) = contents.generation() else { return Ok(None) };
    let mut heads = Vec::new();
    for tag in contents.tags().filter(|tag| manifest::generation(tag) == Some(newest)) {
        heads.push(Head::read(folder, tag).await?);
    }
    heads.retain(|head| {
        in_part
            || head.manifest.segments.iter().all(|segment| contents.names.contains(&segment.name()))
    });
    let best =
        heads.into_iter().max_by_key(|head| (head.state.revision, head.state.activity_micros));
    best.map(Some).ok_or_else(folder::damaged)
}
