//! Where one book is, and how its entries are read and written.

use std::sync::LazyLock;

use bytes::Bytes;
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::entry::{Entry, ObjectId};
use super::removal::UNSHELVE_JOB;
use crate::base::caller::Scope;
use crate::base::hash::digest;
use crate::base::limits;
use crate::storage::backend::Backend;
use crate::storage::index::{self, Facet, Fence};
use crate::storage::jobs::{self, Lease};
use crate::storage::objects::{Path, docs_folder};
use crate::storage::operation::Operation;
use crate::storage::store::{Answer, Call, Needs, Partition, Script, Word, codec, script};
use crate::{Error, ErrorCode, RawJson, Result, TenantId};

static READ: LazyLock<Script> =
    script!("read_book", Reads, "storage/operation": "replay", "records/docs": "book" "read");
static PUT: LazyLock<Script> = script!("put_in_book", Grows, "storage/operation": "replay", "storage/index": "fence", "records/docs": "book" "put");

/// The letters of a book's index entries: its owner's, and its code's in its project.
pub(super) const OWNED: u8 = b'$';
pub(super) const CODE: u8 = b'%';

/// After this, a job removes an object that no entry has come to point at.
const WRITE_MILLIS: i64 = 60_000;

/// The first byte is the partition's number, which all books of a project share.
pub(crate) type BookId = [u8; 8];

/// Scripts compare its JSON as bytes, so its fields and their order never change.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct About {
    pub user_id: Option<String>,
    pub project_id: String,
}

#[derive(Clone)]
pub(crate) struct Book<'a> {
    pub(super) keep: &'a Backend,
    pub(super) tenant: &'a TenantId,
    pub(super) id: BookId,
    /// Background work knows only the id.
    about: Option<About>,
}

/// What a field must hold for a write to apply.
#[derive(Clone, Copy)]
pub(super) enum Over<'a> {
    Anything,
    Exactly(Option<&'a Entry>),
}

pub(super) struct Found {
    pub about: Option<About>,
    pub entries: Vec<Option<Entry>>,
    /// The write that was asked about has been applied.
    pub is_repeat: bool,
}

pub(super) fn facets(user: Option<&str>, project: &str) -> [Facet; 2] {
    [index::facet(OWNED, user.unwrap_or_default()), index::facet(CODE, project)]
}

pub(super) fn partition_number(project: &str) -> u8 {
    index::hash(project)[0]
}

impl<'a> Book<'a> {
    /// Records with no user have one book between them: the tenant's.
    pub fn of(keep: &'a Backend, scope: Scope<'a>, project: &str) -> Self {
        let mut id: BookId =
            digest(&[scope.user.unwrap_or_default().as_bytes(), project.as_bytes()]);
        id[0] = partition_number(project);
        let about = About { user_id: scope.user.map(String::from), project_id: project.into() };
        Self { keep, tenant: scope.tenant, id, about: Some(about) }
    }

    pub fn by_id(keep: &'a Backend, tenant: &'a TenantId, id: &[u8]) -> Result<Self> {
        let id = *id.first_chunk().ok_or_else(|| Error::unreadable("index"))?;
        Ok(Self { keep, tenant, id, about: None })
    }

    /// Every owner's book of a project, in the order of their ids, from the one with this id on.
    pub async fn ids(
        keep: &Backend,
        tenant: &TenantId,
        project: &str,
        from: BookId,
    ) -> Result<Vec<BookId>> {
        const STEP: usize = 1_000;
        let (number, [_, of_project]) = (partition_number(project), facets(None, project));
        let rows = index::Range::new(keep.store(), keep.store().keyspace.numbered(number), tenant);
        let (mut ids, mut past) = (Vec::new(), Bytes::copy_from_slice(&from[1..]));
        loop {
            let mut found = rows
                .read(&[index::kind::BOOK_ROW, number], Some(&past), index::Direction::Up, STEP)
                .await?;
            let id = |row: &Bytes| BookId::try_from([&[number], &row[..7]].concat()).ok();
            ids.extend(found.iter().filter(|row| row.ends_with(&of_project)).filter_map(id));
            match found.pop().filter(|_| found.len() + 1 == STEP) {
                Some(last) => past = last,
                None => return Ok(ids),
            }
        }
    }

    /// Whose it is, as the store says. `None` if there is no such book.
    pub async fn stored_about(&self) -> Result<Option<About>> {
        Ok(self.find(&["code".into()], None).await?.about)
    }

    pub fn id(&self) -> BookId {
        self.id
    }

    pub(super) fn about(&self) -> Option<&About> {
        self.about.as_ref()
    }

    pub(super) fn partition(&self) -> &'a Partition {
        self.keep.store().keyspace.numbered(self.id[0])
    }

    /// The folder of all its objects, each of which is in a folder of its own.
    pub(super) fn folder(&self) -> Path {
        docs_folder(self.tenant).join(hex::encode(self.id))
    }

    fn path(&self, object: &ObjectId) -> Path {
        self.folder().join(hex::encode(object)).join("content")
    }

    /// A call with the keys and arguments that `lua/book.lua` takes.
    pub(super) fn call(&self, script: &'static Script, operation: Option<&Operation>) -> Call {
        let user = self.about.as_ref().and_then(|about| about.user_id.as_deref());
        self.call_within(Fence::around(self.tenant, user), script, operation)
    }

    pub(super) fn call_within(
        &self,
        fence: Fence<'_>,
        script: &'static Script,
        operation: Option<&Operation>,
    ) -> Call {
        let (partition, tenant) = (self.partition(), self.tenant);
        let keys = [
            partition.book(tenant, &hex::encode(self.id)),
            partition.index(tenant),
            partition.object_jobs(),
            fence.key(partition),
            partition.ledger_jobs(),
        ];
        // Scripts compare its bytes, so it is never compressed.
        let about = |about| [&[codec::PLAIN], RawJson::encode(about).as_str().as_bytes()].concat();
        keys.into_iter()
            .fold(script.on(partition).needs(Needs::Ledger), Call::key)
            .arg(self.id.to_vec())
            .arg(self.about.as_ref().map(about).unwrap_or_default())
            .number(self.keep.now().timestamp_micros())
            .arg(operation.map_or_else(|| Operation::unnamed().stamp(), Operation::stamp))
            .arg(tenant.to_string())
    }

    /// The fields that start so, in order.
    pub(super) async fn fields(&self, start: &str) -> Result<Vec<String>> {
        let mut values = accepted(self.keep.store().run(&self.call(&READ, None)).await?)?.values;
        values.optional()?;
        let names = values.strings()?.into_iter().filter(|name| name.starts_with(start.as_bytes()));
        let mut names: Vec<_> =
            names.map(|name| String::from_utf8_lossy(&name).into_owned()).collect();
        names.sort_unstable();
        Ok(names)
    }

    /// There is at least one field.
    pub(super) async fn find(
        &self,
        fields: &[String],
        operation: Option<&Operation>,
    ) -> Result<Found> {
        let call = self.call(&READ, operation).args(fields.iter().cloned().map(Bytes::from));
        let Answer { word, mut values, .. } = accepted(self.keep.store().run(&call).await?)?;
        let about =
            values.optional()?.map(|about| codec::unpack_json(&about, "doc")).transpose()?;
        let mut values = values.list()?;
        let entries = fields.iter().map(|_| values.optional()?.map(Entry::decode).transpose());
        Ok(Found {
            about,
            entries: entries.collect::<Result<_>>()?,
            is_repeat: word == Word::Replayed,
        })
    }

    /// One field, with its object's bytes.
    pub(super) async fn load(
        &self,
        field: &str,
        operation: Option<&Operation>,
    ) -> Result<(Found, Vec<u8>)> {
        let mut missed = None;
        loop {
            let found = self.find(&[field.into()], operation).await?;
            let [Some(Entry { object, object_bytes: size, .. })] = found.entries[..] else {
                return Ok((found, Vec::new()));
            };
            if let Some(bytes) =
                self.keep.objects().await?.read(&self.path(&object), size, 0..size).await?
            {
                return Ok((found, bytes.try_collect::<Vec<_>>().await?.concat()));
            }
            // It may have been replaced and removed meanwhile.
            if missed.replace(object) == Some(object) {
                let message = "A doc is missing from object storage. Delete it with DELETE /v1/docs, and write it again.";
                return Err(Error::new(ErrorCode::Damaged, message));
            }
        }
    }

    /// Writes an object, if there are bytes, and then the entry. False if the field holds something else.
    pub(super) async fn put(
        &self,
        field: &str,
        over: Over<'_>,
        mut entry: Entry,
        bytes: Option<Vec<u8>>,
        operation: &Operation,
    ) -> Result<bool> {
        let Some(bytes) = bytes else {
            return self.point(field, over, &entry, None, operation).await;
        };
        let (objects, partition) = (self.keep.objects().await?, self.partition());
        (entry.object, entry.object_bytes) = (crate::base::hex_id::draw(0), bytes.len() as u64);
        let job = jobs::name(UNSHELVE_JOB, &[self.id, entry.object].concat(), self.tenant);
        let lease =
            Lease::take(self.keep, partition, partition.object_jobs(), job, WRITE_MILLIS).await?;
        let outcome = match objects.write_whole(&self.path(&entry.object), bytes).await {
            Ok(()) => self.point(field, over, &entry, Some(lease.token), operation).await,
            // A write that was given up may still land, so its job keeps its time.
            Err(error) => return Err(error),
        };
        // The script has cancelled the job if the object is in use.
        let _ = lease.postpone(self.keep.now().timestamp_millis()).await;
        outcome
    }

    async fn point(
        &self,
        field: &str,
        over: Over<'_>,
        entry: &Entry,
        token: Option<i64>,
        operation: &Operation,
    ) -> Result<bool> {
        let expected = match over {
            Over::Anything => b"*".to_vec(),
            Over::Exactly(old) => old.map(|old| old.object.to_vec()).unwrap_or_default(),
        };
        let facets = self
            .about
            .as_ref()
            .map(|about| facets(about.user_id.as_deref(), &about.project_id).concat());
        let call = self
            .call(&PUT, Some(operation))
            .arg(field.to_owned())
            .arg(expected)
            .arg(entry.encode());
        let call = call.optional(token).arg(facets.unwrap_or_default()).number(limits::DOCS);
        let answer = self.keep.store().run(&call).await.map_err(|fault| operation.failed(fault))?;
        match answer.word {
            Word::Changed | Word::Lost | Word::Missing => Ok(false),
            Word::Crowded => {
                let problem = format!(
                    "would be one more than the {} docs that a project may have; delete some",
                    limits::DOCS
                );
                Err(Error::too_large("filename", problem))
            }
            _ => accepted(answer).map(|_| true),
        }
    }
}

pub(super) fn accepted(answer: Answer) -> Result<Answer> {
    match answer.word {
        Word::Ok | Word::Replayed => Ok(answer),
        Word::Reused => Err(Operation::reused()),
        Word::Fenced => Err(Fence::refusal()),
        _ => Err(Error::about(
            ErrorCode::Conflict,
            "project_id",
            "has a name whose hash is taken; choose another",
        )),
    }
}
