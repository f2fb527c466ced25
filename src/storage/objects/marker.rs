//! The objects in `.threadkeep/`, which say whose the others are. `store/tie.rs` and `store/epoch.rs`
//! decide what follows from them.

use std::collections::HashMap;

use futures_util::TryStreamExt;
use object_store::ObjectStoreExt;
use serde::{Deserialize, Serialize};

use super::whole::{READ_PATIENCE, within};
use super::{Objects, Path, failed};
use crate::{RawJson, Result};

const FOLDER: &str = ".threadkeep";
const QUESTION: &str = "anyone-";

/// The store that a marker is of.
#[derive(PartialEq, Serialize, Deserialize)]
pub(crate) struct Owner {
    pub key_prefix: String,
    /// `None` for the embedded store.
    pub database: Option<i64>,
}

pub(crate) enum Marker {
    /// As those of version 1 are.
    Empty,
    Of(Owner),
}

/// Which other stores' markers count.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Others {
    /// Those of version 2 that may have objects here. One with no witness has none.
    Witnessed,
    /// Also those of version 1. It had each store use a prefix of its own, so these are most likely what
    /// earlier losses of this store have left.
    All,
}

/// The name of each object in the folder, and whether it is empty.
pub(crate) struct Survey(Vec<(String, bool)>);

impl Survey {
    /// The partition and the epoch of each of a store's witnesses.
    pub fn witnesses(&self, marker: &str) -> impl Iterator<Item = (usize, u64)> {
        self.0.iter().filter_map(move |(name, _)| {
            let (number, epoch) = name.strip_prefix(marker)?.strip_prefix('.')?.split_once('.')?;
            Some((number.parse().ok()?, epoch.parse().ok()?))
        })
    }

    pub fn outdone(&self, marker: &str) -> impl Iterator<Item = Path> {
        let mut highest = HashMap::new();
        for (number, epoch) in self.witnesses(marker) {
            highest.entry(number).and_modify(|known| *known = epoch.max(*known)).or_insert(epoch);
        }
        let outdone =
            self.witnesses(marker).filter(move |(number, epoch)| *epoch < highest[number]);
        outdone.map(move |(number, epoch)| witness(marker, number, epoch))
    }

    pub fn others(&self, ours: &str, which: Others) -> impl Iterator<Item = &str> {
        let is_marker =
            |name: &str| name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let markers = self.0.iter().filter(move |(name, _)| name != ours && is_marker(name));
        let used = markers.filter(move |(name, is_empty)| {
            *is_empty && which == Others::All || self.witnesses(name).next().is_some()
        });
        used.map(|(name, _)| name.as_str())
    }

    /// Those that other stores have asked.
    pub fn questions(&self, ours: &str) -> impl Iterator<Item = Path> {
        let names = self.0.iter().map(|(name, _)| name.as_str());
        names.filter(move |name| name.starts_with(QUESTION) && !name.ends_with(ours)).map(path)
    }
}

fn path(name: &str) -> Path {
    Path::from_iter([FOLDER, name])
}

/// A later one sorts later, so that a listing has one or the other while it takes the earlier's place.
fn witness(marker: &str, number: usize, epoch: u64) -> Path {
    path(&format!("{marker}.{number}.{epoch:016}"))
}

impl Objects {
    pub async fn survey(&self) -> Result<Survey> {
        let found = self.store.list(Some(&FOLDER.into())).map_err(failed);
        let named =
            found.map_ok(|one| (one.location.filename().unwrap_or_default().into(), one.size == 0));
        let survey = Survey(within("list", READ_PATIENCE, named.try_collect()).await?);
        if survey.0.is_empty() {
            self.check_reached().await?;
        }
        Ok(survey)
    }

    pub async fn read_marker(&self, name: &str) -> Result<Option<Marker>> {
        let read =
            |bytes: bytes::Bytes| serde_json::from_slice(&bytes).map_or(Marker::Empty, Marker::Of);
        Ok(self.read_whole(&path(name)).await?.map(read))
    }

    pub async fn write_marker(&self, name: &str, owner: &Owner) -> Result<()> {
        self.write_whole(&path(name), String::from(RawJson::encode(owner)).into()).await
    }

    pub async fn remove_marker(&self, name: &str, survey: &Survey) -> Result<()> {
        self.remove_one(&path(name)).await?;
        for (number, epoch) in survey.witnesses(name) {
            self.remove_witness(name, number, epoch).await?;
        }
        Ok(())
    }

    pub async fn write_witness(&self, marker: &str, number: usize, epoch: u64) -> Result<()> {
        self.write_whole(&witness(marker, number, epoch), Vec::new()).await
    }

    pub async fn remove_witness(&self, marker: &str, number: usize, epoch: u64) -> Result<()> {
        self.remove_one(&witness(marker, number, epoch)).await
    }

    /// A store that is running answers by removing it.
    pub async fn write_question(&self, asker: &str) -> Result<Path> {
        let path = path(&format!("{QUESTION}{}-{asker}", uuid::Uuid::new_v4().as_fields().0));
        self.write_whole(&path, Vec::new()).await.map(|()| path)
    }

    pub fn expect_marker(&self, name: &str) {
        self.marker.get_or_init(|| path(name));
    }

    /// Before an object is taken to be missing: a folder that is not mounted, and a gateway with no
    /// route to the bucket, say that of every object.
    pub async fn check_reached(&self) -> Result<()> {
        let Some(marker) = self.marker.get() else { return Ok(()) };
        self.store.head(marker).await.map(drop).map_err(failed)
    }
}
