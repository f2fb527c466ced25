//! A project's terms, in a tantivy index in memory. Documents are known by their slots.

use indexmap::IndexSet;
use tantivy::directory::RamDirectory;
use tantivy::fieldnorm::FieldNormReader;
use tantivy::indexer::{IndexWriterOptions, LogMergePolicy};
use tantivy::postings::Postings;
use tantivy::query::Bm25Weight;
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::store::Compressor;
use tantivy::{DocSet, TERMINATED};
use tantivy::{
    Index, IndexReader, IndexSettings, IndexWriter, ReloadPolicy, TantivyDocument, TantivyError,
    Term,
};

use super::words;
use crate::{Error, ErrorCode};

const SLOT: &str = "slot";
const WORDS: &str = "words";

pub(super) enum Edit {
    Add(u32, String),
    Remove(u32),
}

pub(super) struct Keywords {
    directory: RamDirectory,
    index: Index,
    reader: IndexReader,
    slot: Field,
    words: Field,
    /// Those of each segment's documents; the highest number for one that is deleted.
    slots: Vec<Vec<u32>>,
    /// By slot, in tantivy's encoding.
    lengths: Vec<u8>,
}

impl Keywords {
    pub fn new() -> tantivy::Result<Self> {
        let (mut schema, directory) = (Schema::builder(), RamDirectory::create());
        let indexing = TextFieldIndexing::default()
            .set_tokenizer(WORDS)
            .set_index_option(IndexRecordOption::WithFreqs);
        let slot = schema.add_u64_field(SLOT, FAST | INDEXED);
        let words =
            schema.add_text_field(WORDS, TextOptions::default().set_indexing_options(indexing));
        let settings = IndexSettings {
            docstore_compression: Compressor::None,
            docstore_compress_dedicated_thread: false,
            ..IndexSettings::default()
        };
        let index = Index::create(directory.clone(), schema.build(), settings)?;
        index.tokenizers().register(WORDS, words::analyzer());
        let reader = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
        Ok(Self { directory, index, reader, slot, words, slots: Vec::new(), lengths: Vec::new() })
    }

    /// Without the share of deleted documents, which a merge soon frees.
    pub fn bytes(&self) -> usize {
        let all: usize = self.slots.iter().map(Vec::len).sum();
        self.directory.total_mem_usage() * self.reader.searcher().num_docs() as usize / all.max(1)
    }

    /// Applies them in order. A writer has threads and an arena, so none is kept in between.
    pub fn edit(&mut self, edits: Vec<Edit>) -> tantivy::Result<()> {
        if edits.is_empty() {
            return Ok(());
        }
        let options =
            IndexWriterOptions::builder().num_worker_threads(1).num_merge_threads(1).build();
        let mut writer: IndexWriter = self.index.writer_with_options(options)?;
        let mut merging = LogMergePolicy::default();
        merging.set_del_docs_ratio_before_merge(0.25);
        writer.set_merge_policy(Box::new(merging));
        for edit in edits {
            match edit {
                Edit::Remove(slot) => {
                    writer.delete_term(Term::from_field_u64(self.slot, slot.into()))
                }
                Edit::Add(slot, text) => {
                    let mut document = TantivyDocument::new();
                    document.add_u64(self.slot, slot.into());
                    document.add_text(self.words, words::composed(&text));
                    writer.add_document(document)?
                }
            };
        }
        writer.commit()?;
        writer.wait_merging_threads()?;
        self.reader.reload()?;
        self.slots.clear();
        for segment in self.reader.searcher().segment_readers() {
            let (column, lengths) =
                (segment.fast_fields().u64(SLOT)?, segment.get_fieldnorms_reader(self.words)?);
            let mut slots = vec![u32::MAX; segment.max_doc() as usize];
            for document in segment.doc_ids_alive() {
                let slot = column.first(document).unwrap_or_default() as usize;
                self.lengths.resize(self.lengths.len().max(slot + 1), 0);
                (slots[document as usize], self.lengths[slot]) =
                    (slot as u32, lengths.fieldnorm_id(document));
            }
            self.slots.push(slots);
        }
        Ok(())
    }

    /// The BM25 score of each slot that is admitted. Rarity and length are measured among those alone,
    /// so that a score tells nothing of what its reader may not see.
    pub fn scores(&self, terms: &IndexSet<String>, admitted: &[bool]) -> tantivy::Result<Vec<f32>> {
        let (searcher, mut scores) = (self.reader.searcher(), vec![0.0; admitted.len()]);
        let lengths = self.lengths.iter().zip(admitted).filter(|(_, admitted)| **admitted);
        let (count, total) = lengths.fold((0, 0), |(count, total), (length, _)| {
            (count + 1, total + u64::from(FieldNormReader::id_to_fieldnorm(*length)))
        });
        for term in terms.iter().map(|term| Term::from_field_text(self.words, term)) {
            let mut found = Vec::new();
            for (segment, slots) in searcher.segment_readers().iter().zip(&self.slots) {
                let postings = segment
                    .inverted_index(self.words)?
                    .read_postings(&term, IndexRecordOption::WithFreqs)?;
                let Some(mut postings) = postings else { continue };
                while postings.doc() != TERMINATED {
                    let slot = slots[postings.doc() as usize] as usize;
                    found.extend(
                        (admitted.get(slot) == Some(&true)).then(|| (slot, postings.term_freq())),
                    );
                    postings.advance();
                }
            }
            let weight =
                Bm25Weight::for_one_term(found.len() as u64, count, total as f32 / count as f32);
            for (slot, frequency) in found {
                scores[slot] += weight.score(self.lengths[slot], frequency);
            }
        }
        Ok(scores)
    }
}

pub(super) fn failed(error: TantivyError) -> Error {
    tracing::error!(%error, "a search index failed");
    Error::new(
        ErrorCode::Unavailable,
        "The search index failed, and will be built again; try again.",
    )
}
