//! Writes an object from a stream, in bounded memory.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use object_store::{Attribute, Attributes, ObjectStoreExt, PutPayload};

use super::{Cloud, Objects, Path, Place, failed};
use crate::base::buffers::before_upload;
use crate::base::shares::{Share, Shares};
use crate::{Error, ErrorCode, Result, TenantId};

/// Some S3 servers need all parts but the last to be of one size.
const PART_BYTES: usize = 8 << 20;
/// An upload past this size waits for memory.
pub(crate) const UNQUEUED_BYTES: usize = 256 << 10;
const PATIENCE: Duration = Duration::from_secs(60);

/// The bytes that uploads may hold at once. Those of a known size under one part have their own
/// share, so that they never wait for long ones. One tenant has at most seven eighths of each.
pub(super) struct Memory {
    short: Arc<Shares>,
    long: Arc<Shares>,
}

impl Memory {
    pub fn new() -> Self {
        Self {
            short: Shares::new(6 * PART_BYTES, Some(7)),
            long: Shares::new(16 * PART_BYTES, Some(7)),
        }
    }

    /// In a server they also count against its budget for all requests.
    async fn reserve(
        &self,
        tenant: &TenantId,
        size: Option<u64>,
    ) -> Result<(Share, Option<Share>)> {
        let (shares, bytes) = match size.filter(|size| *size < PART_BYTES as u64) {
            Some(size) => (&self.short, size as usize),
            None => (&self.long, 2 * PART_BYTES),
        };
        let message = "Too many large uploads are running. Try again shortly.";
        let own = shares.take_within(tenant, bytes, PATIENCE).await;
        let own = own.ok_or_else(|| Error::new(ErrorCode::Unavailable, message))?;
        Ok((own, before_upload(bytes, PATIENCE).await?))
    }
}

/// Cuts a stream into parts.
struct Parts<S> {
    body: S,
    rest: Bytes,
}

impl<S: Stream<Item = Result<Bytes>> + Unpin> Parts<S> {
    /// Fills `part` up to `size` bytes. It stays shorter only at the stream's end.
    async fn fill(&mut self, mut part: Vec<u8>, size: usize) -> Result<Vec<u8>> {
        while part.len() < size {
            if self.rest.is_empty() {
                let Some(chunk) = self.body.next().await else { break };
                self.rest = chunk?;
            }
            part.extend_from_slice(&self.rest.split_to(self.rest.len().min(size - part.len())));
        }
        Ok(part)
    }

    /// Reads the next part while `sending` sends the one before.
    async fn next_during<T>(
        &mut self,
        sending: impl Future<Output = object_store::Result<T>>,
    ) -> Result<(T, Vec<u8>)> {
        let sending = async { sending.await.map_err(failed) };
        tokio::try_join!(sending, self.fill(Vec::with_capacity(PART_BYTES), PART_BYTES))
    }
}

/// Keeps a browser from running an object that it gets by a signed URL.
fn labels() -> Attributes {
    Attributes::from_iter([
        (Attribute::ContentType, "application/octet-stream"),
        (Attribute::ContentDisposition, "attachment"),
    ])
}

impl Objects {
    /// Writes `body` to `path`. Before it sends a cloud any part, it has `record` keep the upload's
    /// id, without which the parts of an interrupted upload could never be freed.
    pub async fn write<Recording: Future<Output = Result<()>>>(
        &self,
        tenant: &TenantId,
        path: &Path,
        size: Option<u64>,
        body: impl Stream<Item = Result<Bytes>> + Unpin,
        record: impl FnOnce(String) -> Recording,
    ) -> Result<()> {
        super::observed("write", self.put(tenant, path, size, body, record)).await
    }

    async fn put<Recording: Future<Output = Result<()>>>(
        &self,
        tenant: &TenantId,
        path: &Path,
        size: Option<u64>,
        body: impl Stream<Item = Result<Bytes>> + Unpin,
        record: impl FnOnce(String) -> Recording,
    ) -> Result<()> {
        let mut parts = Parts { body: body.fuse(), rest: Bytes::new() };
        let mut first = parts.fill(Vec::new(), UNQUEUED_BYTES).await?;
        let mut _memory = None;
        if first.len() == UNQUEUED_BYTES {
            _memory = Some(self.memory.reserve(tenant, size).await?);
            first = parts.fill(first, PART_BYTES).await?;
        }
        match &self.place {
            Place::Cloud(_) if first.len() < PART_BYTES => self
                .store
                .put_opts(path, first.into(), labels().into())
                .await
                .map(drop)
                .map_err(failed),
            Place::Cloud(cloud) => {
                let labels = if cloud.labels_parts { labels() } else { Attributes::new() };
                let id =
                    cloud.parts.create_multipart_opts(path, labels.into()).await.map_err(failed)?;
                record(id.clone()).await?;
                send_parts(cloud, path, &id, first, parts).await
            }
            Place::Folder(_) => self.write_file(path, first, parts).await,
        }
    }

    async fn write_file(
        &self,
        path: &Path,
        mut part: Vec<u8>,
        mut parts: Parts<impl Stream<Item = Result<Bytes>> + Unpin>,
    ) -> Result<()> {
        // A job may remove an empty folder on the path just as this makes it.
        let mut opened = self.store.put_multipart(path).await;
        for _ in 0..3 {
            if opened.is_err() {
                opened = self.store.put_multipart(path).await;
            }
        }
        let mut file = opened.map_err(failed)?;
        while part.len() == PART_BYTES {
            ((), part) = parts.next_during(file.put_part(part.into())).await?;
        }
        file.put_part(part.into()).await.map_err(failed)?;
        file.complete().await.map(drop).map_err(failed)
    }
}

async fn send_parts(
    cloud: &Cloud,
    path: &Path,
    id: &String,
    mut part: Vec<u8>,
    mut parts: Parts<impl Stream<Item = Result<Bytes>> + Unpin>,
) -> Result<()> {
    let mut sent = Vec::new();
    while !part.is_empty() {
        let sending = cloud.parts.put_part(path, id, sent.len(), PutPayload::from(part));
        let (receipt, next) = parts.next_during(sending).await?;
        sent.push(receipt);
        part = next;
    }
    cloud.parts.complete_multipart(path, id, sent).await.map(drop).map_err(failed)
}
