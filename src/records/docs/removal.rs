//! Removing pages, whole books and the objects that they leave.

use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::TryStreamExt;

use super::COPIER;
use super::book::{Book, OWNED};
use crate::base::hex_id;
use crate::storage::backend::Backend;
use crate::storage::index::{Direction, Fence, Range};
use crate::storage::jobs::{Job, Lease};
use crate::storage::ledger::{delete_for_good, settle};
use crate::storage::objects::{Objects, docs_folder};
use crate::storage::operation::Operation;
use crate::storage::store::{Partition, Script, Word, script};
use crate::{Result, TenantId};

static REMOVE: LazyLock<Script> = script!("remove_from_book", Maintains, "storage/operation": "replay", "storage/index": "fence", "records/docs": "book" "remove");
static DOOM: LazyLock<Script> = script!("doom", Maintains, "records/docs": "book" "doom");
static STRAYS: LazyLock<Script> = script!("stray_docs", Reads, "records/docs": "book" "strays");

/// Removes one object that no entry points at. Its subject is the ids of the book and the object.
pub(crate) const UNSHELVE_JOB: u8 = b'd';

impl Book<'_> {
    /// Removes one page, or a folder's, or with neither the whole book. It counts the pages.
    pub async fn remove(
        &self,
        folder: Option<&str>,
        filename: Option<&str>,
        operation: &Operation,
    ) -> Result<u64> {
        let field = match (folder, filename) {
            (None, None) => String::new(),
            (_, None) => super::Address::start(folder)?,
            (_, Some(filename)) => {
                super::Address::new(folder.unwrap_or_default(), filename)?.field()
            }
        };
        let call =
            self.call(&REMOVE, Some(operation)).arg(field).flag(filename.is_none()).promised();
        let deletion = async {
            let answer =
                self.keep.store().run(&call).await.map_err(|fault| operation.failed(fault))?;
            super::book::accepted(answer)?.values.count()
        };
        delete_for_good(self.keep, (&COPIER, self.tenant, &self.id), operation, deletion).await
    }
}

pub(crate) async fn unshelve(keep: &Backend, objects: &Objects, job: Job) -> Result<()> {
    let (book, object) = (Book::by_id(keep, &job.tenant, &job.subject)?, &job.subject[8..]);
    // Neither a failover nor a recovery must bring back an entry for what is removed next.
    settle(keep, &COPIER, &job.tenant, &book.id).await?;
    let call = book.call(&DOOM, None).arg(object.to_vec()).number(job.token).promised();
    if keep.store().run(&call).await?.word != Word::Ok {
        return Ok(());
    }
    objects.remove(&book.folder(), &hex::encode(object), true).await?;
    Lease::of(keep, book.partition(), book.partition().object_jobs(), &job).finish().await
}

/// Removes the objects that no book of a tenant knows of.
pub(crate) async fn sweep_docs(keep: &Backend, tenant: &TenantId) -> Result<()> {
    let objects = keep.objects().await?;
    let id = |text: &str| hex_id::parse::<8>(text.split('/').next()?);
    let mut folders = objects.subfolders(&docs_folder(tenant));
    while let Some((name, paths)) = folders.try_next().await? {
        let Some(book) = id(&name) else { continue };
        let book = Book::by_id(keep, tenant, &book)?;
        let found = paths.iter().filter_map(|path| id(path)).map(bytes::Bytes::from_owner);
        let mut answer = keep.store().run(&book.call(&STRAYS, None).args(found)).await?;
        for object in answer.values.strings().unwrap_or_default() {
            objects.remove(&book.folder(), &hex::encode(&object), true).await?;
        }
    }
    Ok(())
}

/// Removes some of a user's books. For each, it counts the pages, or says `None` if the erasure
/// has been finished by someone else.
pub(crate) async fn erase_books(
    keep: &Backend,
    fence: Fence<'_>,
    partition: &Partition,
    objects_failed: &AtomicBool,
) -> Result<Vec<Option<u64>>> {
    let (owned, mut counts) = ([&[OWNED][..], &fence.user].concat(), Vec::new());
    for id in Range::new(keep.store(), partition, fence.tenant)
        .read(&owned, None, Direction::Up, 16)
        .await?
    {
        let book = Book::by_id(keep, fence.tenant, &id)?;
        let call = book.call_within(fence, &REMOVE, None).arg("").flag(true);
        let mut answer = keep.store().run(&call.arg([&owned[..], &id].concat()).promised()).await?;
        let pages = (answer.word == Word::Ok).then(|| answer.values.count()).transpose()?;
        if pages.is_some() && !objects_failed.load(Relaxed) {
            let all = docs_folder(fence.tenant);
            let removing =
                async { keep.objects().await?.remove(&all, &hex::encode(book.id), true).await };
            objects_failed.fetch_or(removing.await.is_err(), Relaxed);
        }
        counts.push(pages);
    }
    Ok(counts)
}
