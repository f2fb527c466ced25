//! Gets vectors for the documents that lack one. A memory's comes with the memory, and `code` reads
//! those of components.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::Result;
use crate::base::together::join_all;
use crate::records::sessions::summary_embedding;
use crate::records::threads::{BLOCK_TURNS, outline, turn_embeddings};
use crate::services::search::Searcher;
use crate::services::search::cache::Index;
use crate::services::search::corpus::Change;
use crate::services::search::passage::Source;
use crate::storage::hints::Text;

const READS: usize = 16;
const ASK_EVERY: Duration = Duration::from_secs(10);

/// When each place that should hold vectors was last read. For turns it is a block's first.
#[derive(Default)]
pub(super) struct Pickup(HashMap<Source, Instant>);

impl Pickup {
    pub async fn run(&mut self, keep: &Searcher, index: &Index) -> Result<()> {
        let place = |source: &Source| match *source {
            Source::Memory(_) | Source::Code(..) | Source::Title(_) => None,
            Source::Turn(id, seq) => Some(Source::Turn(id, seq - seq % BLOCK_TURNS)),
            summary => Some(summary),
        };
        let mut places: Vec<_> =
            index.corpus.read().await.bare.iter().rev().map_while(place).collect();
        places.dedup();
        // The more there are, the less often each is read.
        let pause = Duration::from_millis(100 + 10 * places.len() as u64);
        self.0.retain(|_, read| read.elapsed() < pause);
        places.retain(|place| !self.0.contains_key(place));
        for chunk in places.chunks(READS) {
            let reads: Vec<_> = chunk.iter().map(|place| read(keep, index, *place)).collect();
            let found = join_all(reads).await;
            self.0.extend(chunk.iter().map(|place| (*place, Instant::now())));
            // Those documents are found by keyword meanwhile.
            let failed = found.iter().all(Result::is_err);
            index
                .apply(keep.search_cache(), found.into_iter().flatten().flatten().collect())
                .await?;
            if failed {
                break;
            }
        }
        Ok(())
    }
}

async fn read(keep: &Searcher, index: &Index, place: Source) -> Result<Vec<Change>> {
    Ok(match place {
        Source::Turn(id, first) => {
            let thread = outline(keep, &index.tenant, id).await?;
            let block = turn_embeddings(keep, &index.tenant, &thread, first / BLOCK_TURNS).await?;
            block
                .into_iter()
                .map(|(seq, embedding)| Change::Embed(Source::Turn(id, seq), embedding))
                .collect()
        }
        Source::Summary(id) => {
            let embedding = summary_embedding(keep, &index.tenant, id).await?;
            Vec::from_iter(embedding.map(|embedding| Change::Embed(place, embedding)))
        }
        Source::Memory(_) | Source::Code(..) | Source::Title(_) => Vec::new(),
    })
}

/// Has jobs embed what no write has asked for: text from before this model, or whose hint was lost.
pub(in crate::services::search) async fn ask_for_missing(keep: &Searcher, index: &Index) {
    let corpus = index.corpus.read().await;
    let Ok(mut asked) = index.asked.try_lock() else { return };
    let (last, asked) = &mut *asked;
    // A long backlog is not gone through for every search.
    if last.is_some_and(|last| last.elapsed() < Duration::from_micros(100) * asked.len() as u32) {
        return;
    }
    *last = Some(Instant::now());
    asked.retain(|_, when| when.elapsed() < ASK_EVERY);
    for source in &corpus.bare {
        let (record, text, id) = match source {
            Source::Memory(id) => (*source, Text::Memory, id.as_bytes()),
            Source::Code(book, _) => (Source::Code(*book, 0), Text::Code, &book[..]),
            Source::Summary(id) => (*source, Text::Summary, id.as_bytes()),
            Source::Title(_) => continue,
            Source::Turn(id, _) => (Source::Turn(*id, 0), Text::WholeThread, &id.as_bytes()[..]),
        };
        asked.entry(record).or_insert_with(|| {
            keep.hints().note(&index.tenant, text, id);
            Instant::now()
        });
    }
}
