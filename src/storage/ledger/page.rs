//! The ledger's objects, at `<tenant>/ledger/<marker>/<shard>/<first>-<last>.<random>`.
//!
//! A page has the lines whose keys lie from its first to its last. To change one, a writer reads every
//! page that may have it, writes their lines anew, and removes them. Writers that race or crash leave
//! pages that overlap, which lose nothing and are merged in the same way.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::{cpu, retry};
use crate::storage::objects::{Objects, Packed, Path, tenant_folder};
use crate::{RawJson, Result, TenantId};

/// Lines of twice this size are split into pages of about this.
const PAGE_BYTES: usize = 128 << 10;
/// How long the mark of a deleted record stays at least.
const MARK_MILLIS: i64 = 90 * 86_400_000;
/// How often pages are listed again, when others' writes come between.
const ROUNDS: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Line {
    /// The kind's letter, and the id in hex.
    pub key: String,
    pub epoch: u64,
    /// When it was copied.
    pub millis: i64,
    /// When the record ends, or 0.
    pub ends: i64,
    /// The hash of its user, in hex.
    pub owner: String,
    /// In base64. A mark has none.
    pub image: Vec<String>,
}

impl Line {
    pub fn has_ended(&self, now_millis: i64) -> bool {
        (1..=now_millis).contains(&self.ends)
    }
}

pub(super) type Lines = BTreeMap<String, Line>;

fn merge(lines: &mut Lines, line: Line) {
    if lines.get(&line.key).is_none_or(|known| known.epoch < line.epoch) {
        lines.insert(line.key.clone(), line);
    }
}

#[derive(Serialize, Deserialize)]
struct Label {
    format: u32,
    tenant: String,
    name: String,
}

/// Pages whose keys overlap, which is nearly always one.
#[derive(Clone, Default)]
pub(super) struct Run {
    first: String,
    last: String,
    names: Vec<String>,
}

/// The pages of the ids that share a partition, however many the store has.
pub(super) struct Shard<'a> {
    objects: &'a Objects,
    tenant: &'a TenantId,
    path: Path,
    /// Pages that cannot be read, and are left as they are.
    pub damaged: Vec<Path>,
}

pub(super) fn shards(tenant_folder: &Path, marker: &str) -> Path {
    tenant_folder.clone().join("ledger").join(marker)
}

impl<'a> Shard<'a> {
    pub fn new((objects, marker): (&'a Objects, &str), tenant: &'a TenantId, number: u8) -> Self {
        let path = shards(&tenant_folder(tenant), marker).join((number % 64).to_string());
        Self { objects, tenant, path, damaged: Vec::new() }
    }

    fn page(&self, name: &str) -> Path {
        self.path.clone().join(name)
    }

    /// In the order of their keys.
    pub async fn runs(&self) -> Result<Vec<Run>> {
        let (mut names, mut runs) = (self.objects.names(&self.path).await?, Vec::<Run>::new());
        names.retain(|name| !self.damaged.contains(&self.page(name)));
        names.sort();
        for name in names {
            let keys = name.split_once('.').and_then(|(keys, _)| keys.split_once('-'));
            let Some((first, last)) = keys else { continue };
            if runs.last().is_none_or(|run| *run.last < *first) {
                runs.push(Run { first: first.into(), ..Run::default() });
            }
            if let Some(run) = runs.last_mut() {
                run.last = last.max(&run.last).into();
                run.names.push(name);
            }
        }
        Ok(runs)
    }

    /// The latest line of each key. `None` if a page has been replaced since it was listed.
    pub async fn read(&mut self, run: &Run) -> Result<Option<Lines>> {
        let mut lines = Lines::new();
        for name in &run.names {
            let found = match self.objects.read_packed::<Label>(&self.page(name)).await? {
                Packed::Missing => return Ok(None),
                Packed::Whole(label, text)
                    if label.name == *name && label.tenant == self.tenant.as_str() =>
                {
                    let parse = |text: Vec<u8>| {
                        serde_json::Deserializer::from_slice(&text)
                            .into_iter()
                            .collect::<Result<Vec<Line>, _>>()
                    };
                    cpu::run(text.len(), move || Ok(parse(text).ok())).await?
                }
                _ => None,
            };
            match found {
                Some(found) => found.into_iter().for_each(|line| merge(&mut lines, line)),
                None => {
                    tracing::error!(
                        tenant = self.tenant.as_str(),
                        "a page of the ledger is damaged"
                    );
                    self.damaged.push(self.page(name));
                }
            }
        }
        Ok(Some(lines))
    }

    /// Records lines. False if other writers' pages may still hold earlier ones.
    pub async fn write(&mut self, lines: Vec<Line>, now_millis: i64) -> Result<bool> {
        let mut waiting = lines;
        for round in 0..ROUNDS {
            // Writers that merge the same pages in step would go on for ever.
            if round > 1 {
                retry::pause(5, round).await;
            }
            let runs = self.runs().await?;
            let place =
                |key: &str| runs.partition_point(|run| *run.first <= *key).saturating_sub(1);
            // Not only where these lines go: what this has rewritten may be another writer's too.
            let overlaps = runs.iter().enumerate().filter(|(_, run)| run.names.len() > 1);
            let mut work: BTreeMap<_, _> = overlaps.map(|(at, _)| (at, Vec::new())).collect();
            for line in waiting.drain(..) {
                work.entry(place(&line.key)).or_default().push(line);
            }
            if work.is_empty() {
                return Ok(true);
            }
            for (at, added) in work {
                let run = runs.get(at).cloned().unwrap_or_default();
                match self.read(&run).await? {
                    Some(lines) => self.replace(&run, lines, added, now_millis).await?,
                    None => waiting.extend(added),
                }
            }
        }
        // As a page of their own, they are recorded whatever the others do.
        self.replace(&Run::default(), Lines::new(), waiting, now_millis).await.map(|()| false)
    }

    async fn replace(
        &self,
        run: &Run,
        mut lines: Lines,
        added: Vec<Line>,
        now_millis: i64,
    ) -> Result<()> {
        for line in added {
            // No snapshot brings back what has expired, so that needs no mark.
            let has_expired = lines.get(&line.key).is_some_and(|known| known.has_ended(now_millis));
            if has_expired && line.image.is_empty() {
                lines.remove(&line.key);
            } else {
                merge(&mut lines, line);
            }
        }
        lines.retain(|_, line| !line.image.is_empty() || line.millis + MARK_MILLIS > now_millis);
        let size = lines.values().flat_map(|line| &line.image).map(String::len).sum();
        for (name, text) in cpu::run(size, move || Ok(paginate(lines))).await? {
            let (path, tenant) = (self.page(&name), self.tenant.to_string());
            self.objects
                .write_packed(&path, &Label { format: Objects::FORMAT, tenant, name }, text)
                .await?;
        }
        for path in run.names.iter().map(|name| self.page(name)) {
            if !self.damaged.contains(&path) {
                self.objects.remove_one(&path).await?;
            }
        }
        Ok(())
    }
}

/// Each page's name and text.
fn paginate(lines: Lines) -> Vec<(String, Vec<u8>)> {
    let encode = |(key, line): (String, Line)| (key, String::from(RawJson::encode(&line)) + "\n");
    let lines: Vec<_> = lines.into_iter().map(encode).collect();
    let total: usize = lines.iter().map(|(_, text)| text.len()).sum();
    let room = total.div_ceil((total / PAGE_BYTES).max(1));
    let mut pages: Vec<(&str, &str, Vec<u8>)> = Vec::new();
    for (key, text) in &lines {
        match pages.last_mut().filter(|(.., page)| page.len() < room && text.len() < 2 * PAGE_BYTES)
        {
            Some((_, last, page)) => {
                *last = key;
                page.extend_from_slice(text.as_bytes());
            }
            None => pages.push((key, key, text.clone().into())),
        }
    }
    let random = || uuid::Uuid::new_v4().as_fields().0;
    let named = |(first, last, page)| {
        (format!("{first}-{last}.{:08x}{}", random(), Objects::EXTENSION), page)
    };
    pages.into_iter().map(named).collect()
}
