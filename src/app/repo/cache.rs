//! The analysis in a workspace: a JSON line for each component, and a table that finds one.
//!
//! The table is pages of 4 KiB, and a hash of an id picks its page. A page is slots of that hash in 8
//! bytes, the line's offset in 8 and its length in 4, and then zeros. So reading a component takes two
//! small reads, however many there are.

use std::collections::HashSet;

use super::component::Component;
use super::workshop::{self, Workshop, spoilt};
use crate::Result;
use crate::base::hash::digest;
use crate::records::workspace::Download;

pub(super) const LINES: &str = "analysis/components.jsonl";
pub(super) const TABLE: &str = "analysis/components.table";
pub(super) const BASIS: &str = "analysis/baseline.json";

const PAGE: usize = 4_096;
const SLOT: usize = 20;

fn hash(id: &str) -> u64 {
    u64::from_be_bytes(digest(&[id.as_bytes()]))
}

/// Takes each component's id, offset and length. `None` if the ids crowd into one page, which only
/// ids that were chosen for that do.
pub(super) fn table<'a>(lines: impl Iterator<Item = (&'a str, u64, u32)>) -> Option<Vec<u8>> {
    let slots: Vec<_> = lines.map(|(id, offset, length)| (hash(id), offset, length)).collect();
    let fill = |pages: usize| {
        let (mut table, mut used) = (vec![0; pages * PAGE], vec![0; pages]);
        for (hash, offset, length) in &slots {
            let page = (hash % pages as u64) as usize;
            let slot = table[page * PAGE..][..PAGE].get_mut(used[page]..used[page] + SLOT)?;
            slot.copy_from_slice(
                &[&hash.to_be_bytes()[..], &offset.to_be_bytes(), &length.to_be_bytes()].concat(),
            );
            used[page] += SLOT;
        }
        Some(table)
    };
    (1..=8).find_map(|more| fill(slots.len() / 128 + more))
}

pub(super) struct Cache {
    lines: Download,
    table: Download,
}

fn slots(page: &[u8]) -> impl Iterator<Item = (u64, u64, u64)> {
    let number = |bytes: &[u8]| bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte));
    let read = move |slot: &[u8]| (number(&slot[..8]), number(&slot[8..16]), number(&slot[16..]));
    page.chunks_exact(SLOT).map(read).take_while(|(.., length)| *length > 0)
}

impl Cache {
    pub async fn open(workshop: &Workshop<'_>) -> Result<Self> {
        let (lines, table) = tokio::try_join!(workshop.need(LINES), workshop.need(TABLE))?;
        Ok(Self { lines, table })
    }

    pub async fn component(&self, id: &str) -> Result<Option<Component>> {
        let (hash, size) = (hash(id), PAGE as u64);
        let page = hash.checked_rem(self.table.artifact.size / size).ok_or_else(spoilt)?;
        let page = workshop::range(&self.table, page * size, size).await?;
        let Some((_, offset, length)) = slots(&page).find(|slot| slot.0 == hash) else {
            return Ok(None);
        };
        let line = workshop::range(&self.lines, offset, length.min(32 << 20)).await?;
        let component: Component = serde_json::from_slice(&line).map_err(|_| spoilt())?;
        Ok(Some(component).filter(|component| component.id == id))
    }

    /// Tells ids from others, by the table alone.
    pub async fn known(&self) -> Result<impl Fn(&str) -> bool> {
        let table = workshop::range(&self.table, 0, 32 << 20).await?;
        let hashes: HashSet<_> = table.chunks(PAGE).flat_map(slots).map(|slot| slot.0).collect();
        Ok(move |id: &str| hashes.contains(&hash(id)))
    }
}
