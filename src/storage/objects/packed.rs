//! Objects that are JSON lines in one zstd frame with a checksum. The first line says what they are.

use futures_util::TryStreamExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Objects, Path, tenant_folder};
use crate::base::cpu;
use crate::{Error, RawJson, Result, TenantId};

/// Of an object's lines. A segment may end in the largest turn, and a head holds the pinned ones.
const LARGEST: usize = 128 << 20;

pub(crate) enum Packed<Label> {
    Missing,
    Damaged,
    /// With the lines after the first.
    Whole(Label, Vec<u8>),
}

impl Objects {
    /// What a label's `format` is.
    pub const FORMAT: u32 = 2;
    pub const EXTENSION: &str = ".jsonl.zst";

    pub async fn write_packed(
        &self,
        path: &Path,
        label: &(impl Serialize + Sync),
        lines: Vec<u8>,
    ) -> Result<()> {
        let label = RawJson::encode(label);
        let packed = cpu::run(lines.len(), move || {
            let pack = || {
                let mut packer = zstd::bulk::Compressor::new(3)?;
                packer.include_checksum(true)?;
                packer.compress(&[label.as_str().as_bytes(), b"\n", &lines].concat())
            };
            pack().map_err(|_| Error::unreadable("record"))
        });
        self.write_whole(path, packed.await?).await
    }

    pub async fn read_packed<Label: DeserializeOwned>(&self, path: &Path) -> Result<Packed<Label>> {
        let Some(packed) = self.read_whole(path).await? else { return Ok(Packed::Missing) };
        let size = zstd::zstd_safe::get_frame_content_size(&packed).ok().flatten();
        let size = size.filter(|size| *size <= LARGEST as u64).unwrap_or(0) as usize;
        let unpack = move || Ok(zstd::bulk::decompress(&packed, size).unwrap_or_default());
        let mut lines = cpu::run(size, unpack).await?;
        let Some(end) = memchr::memchr(b'\n', &lines) else { return Ok(Packed::Damaged) };
        crate::base::json::check_version(&lines[..end], "format", Self::FORMAT, "archive")?;
        let Ok(label) = serde_json::from_slice(&lines[..end]) else { return Ok(Packed::Damaged) };
        lines.drain(..=end);
        Ok(Packed::Whole(label, lines))
    }

    /// Each tenant that has objects, with its folder, in the order of those.
    pub async fn tenants(&self) -> Result<Vec<(Path, TenantId)>> {
        let mut tenants = Vec::new();
        for folder in self.top_folders().await? {
            tenants.extend(self.tenant_of(&folder).await?.map(|tenant| (folder, tenant)));
        }
        Ok(tenants)
    }

    /// Whose a top folder is. Where its name is a hash, the labels of its objects say.
    async fn tenant_of(&self, folder: &Path) -> Result<Option<TenantId>> {
        #[derive(Deserialize)]
        struct Label {
            tenant: String,
        }
        let owner =
            |name: &str| name.parse().ok().filter(|tenant| tenant_folder(tenant) == *folder);
        if let Some(tenant) = owner(folder.as_ref()) {
            return Ok(Some(tenant));
        }
        for part in ["ledger", "threads", "erased", "tasks"] {
            let mut paths = self.below(&folder.clone().join(part));
            while let Some(path) = paths.try_next().await? {
                if let Packed::Whole(Label { tenant }, _) = self.read_packed(&path).await? {
                    return Ok(owner(&tenant));
                }
            }
        }
        Ok(None)
    }
}
