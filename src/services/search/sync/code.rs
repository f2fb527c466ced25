//! Follows the latest analysis in each of a project's books.

use std::collections::HashMap;

use crate::Result;
use crate::records::docs::{Book, BookId, Edition};
use crate::services::search::Searcher;
use crate::services::search::cache::Index;
use crate::services::search::confirm::if_there;
use crate::services::search::corpus::Change;
use crate::services::search::passage::{Passage, Source, Traits, name};

/// Components that are indexed at once.
const STEP: usize = 4_000;

#[derive(Default)]
pub(in crate::services::search) struct Editions(HashMap<BookId, Followed>);

struct Followed {
    edition: Edition,
    /// The versions of the embeddings that have been read.
    buckets: Vec<Option<[u8; 8]>>,
}

impl Editions {
    pub(super) async fn catch_up(
        &mut self,
        keep: &Searcher,
        index: &Index,
        current: &[Edition],
    ) -> Result<()> {
        let gone = self.0.extract_if(|book, _| current.iter().all(|edition| edition.book != *book));
        let gone = gone.map(|(book, _)| Change::KeepCode(book, Default::default())).collect();
        index.apply(keep.search_cache(), gone).await?;
        for edition in current {
            let book = Book::by_id(keep, &index.tenant, &edition.book)?;
            if self.0.get(&edition.book).is_none_or(|known| known.edition != *edition) {
                let edition = read_in(keep, index, &book, *edition).await?;
                self.0.insert(edition.book, Followed { edition, buckets: Vec::new() });
            }
            let own = Source::Code(edition.book, 0)..=Source::Code(edition.book, u64::MAX);
            let lacks_vectors = index.corpus.read().await.bare.range(own).next().is_some();
            if let Some(followed) = self.0.get_mut(&edition.book).filter(|_| lacks_vectors) {
                // Those components are found by keyword meanwhile.
                let _ = followed.pick_up(keep, index, &book).await;
            }
        }
        Ok(())
    }

    pub(super) fn has(&self, edition: &Edition) -> bool {
        self.0.get(&edition.book).is_some_and(|known| known.edition == *edition)
    }
}

/// Returns the edition that it has found, which may be a later one.
async fn read_in(
    keep: &Searcher,
    index: &Index,
    book: &Book<'_>,
    sought: Edition,
) -> Result<Edition> {
    let extent = &index.extent;
    let about = book.stored_about().await?;
    let code =
        match about.filter(|about| extent.has(Some(&about.project_id), about.user_id.as_deref())) {
            Some(_) => if_there(book.code().await)?.flatten(),
            None => None,
        };
    let kept = code.iter().flat_map(|code| &code.excerpts).map(|excerpt| excerpt.hash()).collect();
    index.apply(keep.search_cache(), vec![Change::KeepCode(sought.book, kept)]).await?;
    let Some(code) = code else { return Ok(sought) };
    let traits = Traits {
        session: name(code.entry.session.map(|id| id.to_string()).as_deref()),
        millis: code.entry.millis,
        ..Traits::default()
    };
    for some in code.excerpts.chunks(STEP) {
        let put = |excerpt| {
            Change::Put(Passage::of_code(sought.book, &traits, excerpt), Default::default())
        };
        index
            .apply(
                keep.search_cache(),
                some.iter()
                    .filter(|one| extent.takes(&one.hash().to_be_bytes()))
                    .map(put)
                    .collect(),
            )
            .await?;
    }
    Ok(code.edition)
}

impl Followed {
    async fn pick_up(&mut self, keep: &Searcher, index: &Index, book: &Book<'_>) -> Result<()> {
        let versions = book.bucket_versions().await?;
        self.buckets.resize(versions.len(), None);
        for (bucket, version) in versions.into_iter().enumerate() {
            if self.buckets[bucket] != version {
                let embed = |(hash, embedding)| {
                    Change::Embed(Source::Code(self.edition.book, hash), embedding)
                };
                let changes =
                    book.embeddings(bucket as u64).await?.into_iter().map(embed).collect();
                index.apply(keep.search_cache(), changes).await?;
                self.buckets[bucket] = version;
            }
        }
        Ok(())
    }
}
