//! The objects of one thread, at `<tenant>/threads/<id>/<incarnation>/`, and its tombstone beside them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::manifest;
use super::removal::Grave;
use crate::base::hex_id;
use crate::records::threads::ThreadId;
use crate::records::threads::place::Place;
use crate::storage::objects::{self, Objects, Packed, Path};
use crate::{Error, ErrorCode, Result, TenantId};

/// Tells a thread's objects from those of an earlier thread with its id, as after an import.
pub(in crate::records::threads) type Incarnation = [u8; 4];

#[derive(Serialize, Deserialize)]
struct Label {
    format: u32,
    tenant: String,
    thread_id: ThreadId,
    name: String,
}

/// What object storage has of one incarnation.
#[derive(Clone, Default)]
pub(super) struct Contents {
    pub names: Vec<String>,
    pub grave: Option<Grave>,
}

impl Contents {
    /// Sorts the paths below a thread's id.
    pub fn of_each(paths: &[String]) -> BTreeMap<Incarnation, Self> {
        let mut all = BTreeMap::<_, Self>::new();
        for path in paths.iter().filter_map(|path| path.strip_suffix(Objects::EXTENSION)) {
            let Some((start, name)) = path.split_once(['/', '.']) else { continue };
            let Some(incarnation) = hex_id::parse(start) else { continue };
            let contents = all.entry(incarnation).or_default();
            // Version 1 put its tombstones inside.
            match path[start.len()..].starts_with('/') {
                true => contents.names.push(name.into()),
                false => contents.grave = contents.grave.max(Grave::named(name)),
            }
        }
        all
    }

    /// Its tombstone, of either version.
    pub fn any_grave(&self) -> Option<Grave> {
        self.grave.or_else(|| self.names.iter().filter_map(|name| Grave::named(name)).max())
    }

    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.names.iter().filter_map(|name| name.strip_prefix("head."))
    }

    /// Of the newest head.
    pub fn generation(&self) -> Option<u64> {
        self.tags().filter_map(manifest::generation).max()
    }
}

pub(super) fn threads_folder(tenant: &TenantId) -> Path {
    objects::tenant_folder(tenant).join("threads")
}

/// The folder of all of a thread's incarnations.
pub(super) fn parent(place: Place<'_>) -> Path {
    threads_folder(place.scope.tenant).join(place.id.to_string())
}

#[derive(Clone, Copy)]
pub(in crate::records::threads) struct Folder<'a> {
    pub place: Place<'a>,
    pub(super) incarnation: Incarnation,
    pub(super) objects: &'a Objects,
}

impl<'a> Folder<'a> {
    pub async fn open(place: Place<'a>, incarnation: Option<Incarnation>) -> Result<Self> {
        let incarnation = incarnation.ok_or_else(|| Error::unreadable("thread"))?;
        Ok(Self { place, incarnation, objects: place.keep.objects().await? })
    }

    pub(super) fn path(&self) -> Path {
        parent(self.place).join(hex::encode(self.incarnation))
    }

    fn object(&self, name: &str) -> Path {
        self.path().join([name, Objects::EXTENSION].concat())
    }

    pub(super) fn tombstone(&self, grave: Grave) -> Path {
        parent(self.place).join(format!(
            "{}.{grave}{}",
            hex::encode(self.incarnation),
            Objects::EXTENSION
        ))
    }

    pub async fn write(&self, name: &str, lines: Vec<u8>) -> Result<()> {
        self.write_at(&self.object(name), name.into(), lines).await
    }

    pub(super) async fn write_at(&self, path: &Path, name: String, lines: Vec<u8>) -> Result<()> {
        let (tenant, thread_id) = (self.place.scope.tenant.to_string(), self.place.id);
        self.objects
            .write_packed(path, &Label { format: Objects::FORMAT, tenant, thread_id, name }, lines)
            .await
    }

    /// The lines after the first. An object that is missing or changed is `damaged`.
    pub async fn read(&self, name: &str) -> Result<Vec<u8>> {
        let Packed::<Label>::Whole(label, lines) =
            self.objects.read_packed(&self.object(name)).await?
        else {
            return Err(damaged());
        };
        let ours =
            label.thread_id == self.place.id && label.tenant == self.place.scope.tenant.as_str();
        if ours && label.format > 0 && label.name == name { Ok(lines) } else { Err(damaged()) }
    }

    pub(super) async fn contents(&self) -> Result<Contents> {
        let paths = self.objects.names(&parent(self.place)).await?;
        Ok(Contents::of_each(&paths).remove(&self.incarnation).unwrap_or_default())
    }

    pub async fn remove(&self, name: &str) -> Result<()> {
        self.objects.remove_one(&self.object(name)).await
    }

    pub(super) async fn remove_all(&self) -> Result<()> {
        self.objects.remove(&parent(self.place), &hex::encode(self.incarnation), true).await
    }
}

pub(super) fn damaged() -> Error {
    let message = "Part of this conversation's archive is missing from object storage, or was changed \
                   there. Put its objects back from a backup, or delete the thread.";
    Error::new(ErrorCode::Damaged, message)
}
