//! Lists archived threads again after the store has been lost.

use std::collections::HashMap;
use std::sync::LazyLock;

use bytes::Bytes;
use futures_util::{TryStreamExt, future};
use serde::Serialize;

use super::head::Head;
use super::{Folder, Stub, folder, manifest, removal};
use crate::caller::Scope;
use crate::effects::as_one_write;
use crate::index::Fence;
use crate::objects::{Objects, Path};
use crate::store::{Script, script};
use crate::threads::peek::{self, Peeked};
use crate::threads::place::Place;
use crate::{ErrorCode, Result, TenantId, Threadkeep};

static RESTORE: LazyLock<Script> =
    script!("restore", Grows, index: "holder" "fence", threads: "thread" "forget" "restore");

const AT_ONCE: usize = 16;

/// What a restore has found.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Restored {
    /// Threads that are listed again.
    pub restored: u64,
    /// Threads that the store still had.
    pub present: u64,
    /// Threads that had been deleted or erased, or have expired. Their objects go.
    pub ended: u64,
    /// The folders that were left alone, since objects are missing from them or were changed, or
    /// their id is another thread's now.
    pub skipped: Vec<String>,
}

enum Found {
    Restored,
    Present,
    Ended,
    Skipped,
}

impl Threadkeep {
    /// Lists every thread of every tenant that is in the archive and not in the store. It may be
    /// repeated, and run while replicas serve. `progress` is told after each thread.
    pub async fn restore(&self, progress: impl FnMut(&Restored) + Send) -> Result<Restored> {
        as_one_write(self.restore_all(progress)).await
    }

    async fn restore_all(&self, mut progress: impl FnMut(&Restored) + Send) -> Result<Restored> {
        let (objects, mut tally) = (self.objects().await?, Restored::default());
        for tenant in objects.top_folders().await? {
            let erased = &crate::index::erasures(objects, &tenant).await?;
            let mut last = None;
            let folders =
                objects.below(&tenant.clone().join("threads")).try_filter_map(move |path| {
                    let folder = Path::from_iter(path.parts().take(4));
                    future::ready(Ok(
                        (last.replace(folder.clone()).as_ref() != Some(&folder)).then_some(folder)
                    ))
                });
            let restore = |path: Path| async move {
                match self.restore_one(objects, &path, erased).await {
                    Err(error) if error.code() == ErrorCode::Damaged => Ok((Found::Skipped, path)),
                    outcome => outcome.map(|found| (found, path)),
                }
            };
            let mut outcomes =
                std::pin::pin!(folders.map_ok(restore).try_buffer_unordered(AT_ONCE));
            while let Some((found, path)) = outcomes.try_next().await? {
                match found {
                    Found::Restored => tally.restored += 1,
                    Found::Present => tally.present += 1,
                    Found::Ended => tally.ended += 1,
                    Found::Skipped => tally.skipped.push(path.into()),
                }
                progress(&tally);
            }
        }
        Ok(tally)
    }

    async fn restore_one(
        &self,
        objects: &Objects,
        path: &Path,
        erased: &HashMap<String, i64>,
    ) -> Result<Found> {
        let mut names = folder::names(objects, path).await?;
        // Tombstones and heads are the smallest.
        names.sort_by(|a, b| b.cmp(a));
        let Some(any) = names.first() else { return Ok(Found::Ended) };
        let label = folder::read(objects, path, any).await?.0;
        let tenant: TenantId = label.tenant.parse().map_err(|_| folder::damaged())?;
        let place = Place::new(self, Scope::housekeeping(&tenant), label.thread_id);
        let incarnation = path.filename().and_then(|name| u32::from_str_radix(name, 16).ok());
        let folder = Folder::open(place, incarnation.map(u32::to_be_bytes)).await?;
        if folder.path() != *path {
            return Err(folder::damaged());
        }

        let deleted = names.iter().any(|name| removal::deleted_at(name).is_some());
        let mut head = if deleted { None } else { newest_head(folder, &names).await? };
        head.iter_mut().for_each(|head| head.state.limit(self.policy().max_retention));
        let fence =
            Fence::around(&tenant, head.as_ref().and_then(|head| head.context.user_id.as_deref()));
        let lives = |head: &Head| {
            head.state.retained_until() > self.now().timestamp_millis()
                && erased.get(&fence.name()).is_none_or(|time| head.manifest.flushed_millis > *time)
        };
        let call =
            place.call(&RESTORE).key(fence.key(place.partition())).arg(folder.incarnation.to_vec());
        let call = match head {
            None => call.arg(if deleted { "deleted" } else { "headless" }),
            Some(head) if !lives(&head) => call.arg("ended"),
            Some(head) => {
                let call = call
                    .arg("whole")
                    .arg(Stub::encode(place.id, &head))
                    .number(head.state.revision);
                call.arg(stub_behind(place, &head).await?)
            }
        };
        let mut answer = self.store().run(&call).await?;
        Ok(match answer.word.as_str() {
            "ok" if answer.values.int()? == 1 => Found::Restored,
            "present" => Found::Present,
            "skipped" => Found::Skipped,
            _ => Found::Ended,
        })
    }
}

/// The store's stub if it names an earlier head, as after a restart from a snapshot; else nothing.
async fn stub_behind(place: Place<'_>, head: &Head) -> Result<Bytes> {
    match peek::peek(place).await {
        Ok(Peeked::Cold(stub))
            if manifest::generation(&stub.tag) < manifest::generation(&head.manifest.tag) =>
        {
            Ok(stub.entry)
        }
        Err(error) if error.code() == ErrorCode::Unavailable => Err(error),
        _ => Ok(Bytes::new()),
    }
}

/// Flushes that raced leave several heads of one generation, and any that is whole is true. An
/// older generation would be a shorter history.
async fn newest_head(folder: Folder<'_>, names: &[String]) -> Result<Option<Head>> {
    let tags: Vec<_> = names.iter().filter_map(|name| name.strip_prefix("head.")).collect();
    let Some(newest) = tags.iter().filter_map(|tag| manifest::generation(tag)).max() else {
        return Ok(None);
    };
    let mut heads = Vec::new();
    for tag in tags.into_iter().filter(|tag| manifest::generation(tag) == Some(newest)) {
        heads.push(Head::read(folder, tag).await?);
    }
    heads.retain(|head| {
        head.manifest.segments.iter().all(|segment| names.contains(&segment.name()))
    });
    let best =
        heads.into_iter().max_by_key(|head| (head.state.revision, head.state.activity_micros));
    best.map(Some).ok_or_else(folder::damaged)
}
