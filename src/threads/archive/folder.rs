//! The objects of one thread, at `<tenant>/threads/<id>/<incarnation>/`.
//!
//! Each is JSON lines in one zstd frame with a checksum, and its first line says what it is.

use serde::{Deserialize, Serialize};

use crate::hash::hex;
use crate::objects::{self, Objects, Path};
use crate::threads::ThreadId;
use crate::threads::place::Place;
use crate::{Error, ErrorCode, RawJson, Result, cpu};

const FORMAT: u32 = 2;
const EXTENSION: &str = ".jsonl.zst";
/// Of an object's lines. A segment may end in the largest turn, and a head holds the pinned ones.
const LARGEST: usize = 128 << 20;

/// Tells a thread's objects from those of an earlier thread with its id, as after an import.
pub(in crate::threads) type Incarnation = [u8; 4];

#[derive(Serialize, Deserialize)]
pub(super) struct Label {
    format: u32,
    pub tenant: String,
    pub thread_id: ThreadId,
    name: String,
}

#[derive(Clone, Copy)]
pub(in crate::threads) struct Folder<'a> {
    pub place: Place<'a>,
    pub(super) incarnation: Incarnation,
    pub(super) objects: &'a Objects,
}

impl<'a> Folder<'a> {
    pub async fn open(place: Place<'a>, incarnation: Option<Incarnation>) -> Result<Self> {
        let incarnation = incarnation.ok_or_else(|| Error::unreadable("thread"))?;
        Ok(Self { place, incarnation, objects: place.keep.objects().await? })
    }

    fn parent(&self) -> Path {
        objects::tenant_folder(self.place.scope.tenant)
            .join("threads")
            .join(self.place.id.to_string())
    }

    pub(super) fn path(&self) -> Path {
        self.parent().join(hex(&self.incarnation))
    }

    pub async fn write(&self, name: &str, lines: Vec<u8>) -> Result<()> {
        let tenant = self.place.scope.tenant.to_string();
        let label = RawJson::encode(&Label {
            format: FORMAT,
            tenant,
            thread_id: self.place.id,
            name: name.into(),
        });
        let packed = cpu::run(lines.len(), move || {
            let pack = || {
                let mut packer = zstd::bulk::Compressor::new(3)?;
                packer.include_checksum(true)?;
                packer.compress(&[label.as_str().as_bytes(), b"\n", &lines].concat())
            };
            pack().map_err(|_| Error::unreadable("thread"))
        });
        self.objects.write_whole(&object(&self.path(), name), packed.await?).await
    }

    /// The lines after the first. An object that is missing or changed is `damaged`.
    pub async fn read(&self, name: &str) -> Result<Vec<u8>> {
        let (label, lines) = read(self.objects, &self.path(), name).await?;
        let ours =
            label.thread_id == self.place.id && label.tenant == self.place.scope.tenant.as_str();
        if ours { Ok(lines) } else { Err(damaged()) }
    }

    pub(super) async fn names(&self) -> Result<Vec<String>> {
        names(self.objects, &self.path()).await
    }

    pub async fn remove(&self, name: &str) -> Result<()> {
        self.objects.remove_one(&object(&self.path(), name)).await
    }

    pub(super) async fn remove_all(&self) -> Result<()> {
        self.objects.remove(&self.parent(), &hex(&self.incarnation), true).await
    }
}

fn object(folder: &Path, name: &str) -> Path {
    folder.clone().join([name, EXTENSION].concat())
}

pub(super) async fn names(objects: &Objects, folder: &Path) -> Result<Vec<String>> {
    let found = objects.names(folder).await?;
    Ok(found.iter().filter_map(|name| name.strip_suffix(EXTENSION)).map(String::from).collect())
}

pub(super) async fn read(objects: &Objects, folder: &Path, name: &str) -> Result<(Label, Vec<u8>)> {
    let packed = objects.read_whole(&object(folder, name)).await?.ok_or_else(damaged)?;
    let size = zstd::zstd_safe::get_frame_content_size(&packed).ok().flatten();
    let size = size.filter(|size| *size <= LARGEST as u64).ok_or_else(damaged)? as usize;
    let mut lines =
        cpu::run(size, move || zstd::bulk::decompress(&packed, size).map_err(|_| damaged()))
            .await?;
    let end = memchr::memchr(b'\n', &lines).ok_or_else(damaged)?;
    crate::json::check_version(&lines[..end], "format", FORMAT, "archive")?;
    let label: Label = serde_json::from_slice(&lines[..end]).map_err(|_| damaged())?;
    lines.drain(..=end);
    if label.format > 0 && label.name == name { Ok((label, lines)) } else { Err(damaged()) }
}

pub(super) fn damaged() -> Error {
    let message = "Part of this conversation's archive is missing from object storage, or was changed \
                   there. Put its objects back from a backup, or delete the thread.";
    Error::new(ErrorCode::Damaged, message)
}
