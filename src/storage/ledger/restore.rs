//! Putting the ledger's records back into the store.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::backfill::note_change;
use super::page::{Line, Shard, shards};
use super::{Copiers, lettered};
use crate::base::hex_id;
use crate::storage::objects::tenant_folder;
use crate::storage::restoring::{Found, Task};
use crate::storage::store::Recovery;
use crate::{Error, Result};

/// Shards that are read at once, and records of each that are put back at once.
const SHARDS: usize = 8;
const RECORDS: usize = 32;

pub(crate) async fn restore_ledger(task: &Task<'_>, copiers: Copiers) -> Result<()> {
    let (objects, marker) = task.keep.store().objects().await?;
    let folders = objects.subfolders(&shards(&tenant_folder(task.tenant), marker));
    let numbers: Vec<u8> = folders
        .try_filter_map(|(name, _)| async move { Ok(name.parse::<u8>().ok()) })
        .try_collect()
        .await?;
    let restores = stream::iter(numbers).map(|number| restore_shard(task, copiers, number));
    restores.buffer_unordered(SHARDS).boxed().try_collect().await
}

async fn restore_shard(task: &Task<'_>, copiers: Copiers, number: u8) -> Result<()> {
    let store = task.keep.store();
    let recovery = task.recovery(store.keyspace.numbered(number)).filter(|one| one.done.is_none());
    if recovery.is_none() && !task.by_hand {
        return Ok(());
    }
    let mut shard = Shard::new(store.objects().await?, task.tenant, number);
    'listing: loop {
        for run in shard.runs().await? {
            let Some(lines) = shard.read(&run).await? else { continue 'listing };
            let puts = stream::iter(lines.into_values())
                .map(|line| put_back(task, copiers, line, recovery));
            puts.buffer_unordered(RECORDS).boxed().try_collect::<()>().await?;
        }
        shard.damaged.into_iter().for_each(|path| task.skip(path));
        return Ok(());
    }
}

async fn put_back(
    task: &Task<'_>,
    copiers: Copiers,
    line: Line,
    recovery: Option<&Recovery>,
) -> Result<()> {
    let (letter, id) = line.key.split_at_checked(1).unwrap_or_default();
    let (Some(copier), Some(id)) =
        (letter.bytes().next().and_then(|letter| lettered(copiers, letter)), hex_id::parse(id))
    else {
        return Err(Error::of_later_release("ledger"));
    };
    let erasure = task.erased.get(&line.owner).filter(|time| line.millis <= **time);
    // Epochs are microseconds, so this is later than any state from before the erasure.
    let epoch = line.epoch.max(erasure.map_or(0, |millis| *millis as u64 * 1_000));
    let has_ended = erasure.is_some() || line.has_ended(task.keep.now().timestamp_millis());
    let decode = |part| {
        BASE64_STANDARD.decode(part).map(Bytes::from).map_err(|_| Error::unreadable("ledger"))
    };
    let mut arguments: Vec<_> =
        line.image.iter().filter(|_| !has_ended).map(decode).collect::<Result<_>>()?;
    let lives = !arguments.is_empty();
    arguments
        .extend([recovery.map_or(0, |one| one.era), epoch].map(|number| number.to_string().into()));
    if (copier.put_back)(task.keep, task.tenant, id, arguments).await? && lives {
        task.count(copier.records, Found::Restored);
    }
    if has_ended && !line.image.is_empty() {
        note_change(task.keep, copier, task.tenant, &id).await?;
    }
    Ok(())
}
