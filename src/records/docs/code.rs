//! The components of a project's latest analysis, as search takes them, and their embeddings.
//!
//! The code is one object of JSON lines in a zstd frame, after [`HEADING`]. Embeddings are in
//! [`BUCKETS`] blocks by a hash of their component's id, so those of unchanged components outlast an
//! analysis.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

pub(crate) use super::book::BookId;
use super::book::{self, Book, Over};
use super::entry::{Entry, ObjectId};
use crate::base::hash::digest;
use crate::base::together::try_join_all;
use crate::base::{cpu, json};
use crate::storage::backend::Backend;
use crate::storage::index::{self, Direction, Range};
use crate::storage::operation::Operation;
use crate::storage::store::block;
use crate::{Error, Result, TenantId};

pub(crate) const BUCKETS: u64 = 64;
/// Owners whose code one project's search covers.
const EDITIONS: usize = 1_000;
const HEADING: &str = r#"{"threadkeep_code":1}"#;
const FIELD: &str = "code";

/// One analysis's code in one book.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Edition {
    pub book: BookId,
    object: ObjectId,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Excerpt {
    pub id: String,
    pub start_line: u32,
    pub text: String,
}

impl Excerpt {
    pub fn hash(&self) -> u64 {
        u64::from_be_bytes(digest(&[self.id.as_bytes()]))
    }
}

pub(crate) struct Code {
    pub edition: Edition,
    pub entry: Entry,
    pub excerpts: Vec<Excerpt>,
}

pub(crate) struct CodeWriter(zstd::Encoder<'static, Vec<u8>>);

impl CodeWriter {
    pub fn new() -> std::io::Result<Self> {
        let mut encoder = zstd::Encoder::new(Vec::new(), 3)?;
        encoder.include_checksum(true)?;
        std::io::Write::write_all(&mut encoder, [HEADING, "\n"].concat().as_bytes())?;
        Ok(Self(encoder))
    }

    pub fn add(&mut self, excerpt: &Excerpt) -> std::io::Result<()> {
        std::io::Write::write_all(
            &mut self.0,
            (String::from(crate::RawJson::encode(excerpt)) + "\n").as_bytes(),
        )
    }

    pub fn finish(self) -> std::io::Result<Vec<u8>> {
        self.0.finish()
    }
}

pub(crate) async fn editions(
    keep: &Backend,
    tenant: &TenantId,
    project: Option<&str>,
) -> Result<Vec<Edition>> {
    let (store, facet) = (keep.store(), project.map(|project| index::facet(book::CODE, project)));
    let own = project.map(|project| store.keyspace.numbered(book::partition_number(project)));
    let start = facet.as_ref().map_or(&[book::CODE][..], |facet| facet);
    let partitions = own.map_or(store.keyspace.partitions(), std::slice::from_ref).iter();
    let reads = partitions
        .map(|one| Range::new(store, one, tenant).read(start, None, Direction::Up, EDITIONS));
    let edition = |entry: &Bytes| {
        let rest = entry.get(size_of::<index::Facet>() - start.len()..)?;
        Some(Edition { book: *rest.first_chunk()?, object: *rest.last_chunk()? })
    };
    Ok(try_join_all(reads).await?.iter().flatten().filter_map(edition).collect())
}

impl Book<'_> {
    /// Takes what a [`CodeWriter`] has made, in place of the analysis before.
    pub async fn put_code(
        &self,
        session: crate::records::sessions::SessionId,
        code: Vec<u8>,
    ) -> Result<()> {
        let entry = Entry { session: Some(session), ..Entry::at(self.keep.now()) };
        if !self.put(FIELD, Over::Anything, entry, Some(code), &Operation::unnamed()).await? {
            return Err(Error::new(
                crate::ErrorCode::Unavailable,
                "Storing the analysis stalled; try again.",
            ));
        }
        self.keep.hints().note(self.tenant, crate::storage::hints::Text::Code, &self.id);
        Ok(())
    }

    pub async fn code(&self) -> Result<Option<Code>> {
        let (mut found, bytes) = self.load(FIELD, None).await?;
        let Some(entry) = found.entries.pop().flatten() else {
            return Ok(None);
        };
        let unpack = move || {
            let unreadable = || Error::unreadable("analysis");
            let decoder = zstd::Decoder::new(&bytes[..]).map_err(|_| unreadable())?;
            let mut lines = BufReader::new(decoder).lines().map(Result::ok);
            let heading = lines.next().flatten().unwrap_or_default();
            json::check_version(heading.as_bytes(), "threadkeep_code", 1, "analysis")?;
            let excerpts = lines.map(|line| serde_json::from_str(&line?).ok());
            excerpts
                .collect::<Option<Vec<_>>>()
                .filter(|_| heading == HEADING)
                .ok_or_else(unreadable)
        };
        let excerpts = cpu::run(usize::MAX, unpack).await?;
        Ok(Some(Code { edition: Edition { book: self.id, object: entry.object }, entry, excerpts }))
    }

    /// For each bucket, something that changes when it does.
    pub async fn bucket_versions(&self) -> Result<Vec<Option<[u8; 8]>>> {
        let found = self.find(&(0..BUCKETS).map(bucket_field).collect::<Vec<_>>(), None).await?;
        Ok(found.entries.into_iter().map(|entry| Some(entry?.object)).collect())
    }

    /// By their components' hashes. What cannot be read is left out, and so is made again.
    pub async fn embeddings(&self, bucket: u64) -> Result<BTreeMap<u64, Bytes>> {
        let packed = match self.load(&bucket_field(bucket), None).await {
            Err(error) if error.code() == crate::ErrorCode::Damaged => Bytes::new(),
            loaded => Bytes::from(loaded?.1),
        };
        Ok(block::unpack(packed).unwrap_or_default())
    }

    /// False if the book has gone.
    pub async fn put_embeddings(
        &self,
        bucket: u64,
        embeddings: &BTreeMap<u64, Bytes>,
    ) -> Result<bool> {
        self.put(
            &bucket_field(bucket),
            Over::Anything,
            Entry::default(),
            Some(block::pack(embeddings)),
            &Operation::unnamed(),
        )
        .await
    }
}

fn bucket_field(bucket: u64) -> String {
    format!("v:{bucket}")
}
