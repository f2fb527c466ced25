//! All that one replica has indexed of one extent.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use bytes::Bytes;

use super::Kind;
use super::keywords::{Edits, Keywords};
use super::passage::{Name, Passage, Source, Traits, name};
use crate::records::docs::BookId;
use crate::records::threads::{Outline, ThreadId};
use crate::services::embeddings::{ModelId, TextHash, Vector, passages, text_hash};
use crate::storage::index::NameHash;
use crate::storage::store::codec;

/// What an empty index takes, and what a document takes in the tables here.
const BASE_BYTES: usize = 24 << 10;
const DOCUMENT_BYTES: usize = size_of::<Document>() + 160;

pub(super) enum Change {
    /// With its stored embedding, or with nothing.
    Put(Passage, Bytes),
    Embed(Source, Bytes),
    Remove(Source),
    /// Removes a project's memories, but for these.
    KeepMemories(NameHash, HashSet<Source>),
    RemoveThread(ThreadId),
    /// Removes a book's components, but for those with these hashes.
    KeepCode(BookId, HashSet<u64>),
    /// Removes the turns that the thread no longer holds.
    Trim(Outline),
}

impl Change {
    /// About what it adds, with room for a vector of this size.
    pub fn bytes(&self, dimensions: usize) -> usize {
        match self {
            Self::Put(passage, _) => DOCUMENT_BYTES + dimensions + passage.text.len(),
            _ => 0,
        }
    }
}

pub(super) struct Document {
    pub source: Source,
    pub traits: Traits,
    pub vector: Option<Vector>,
    /// A turn's or a component's, packed, since it may take object storage to read it again.
    pub text: Box<[u8]>,
    text_hash: TextHash,
    words_hash: Name,
    /// The bytes of its text, and of the vectors after its first.
    weight: u32,
}

/// What every search asks of every document, kept apart so that a pass over all of them is quick.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    /// `None` for a free slot.
    pub kind: Option<Kind>,
    /// A title needs none.
    pub lacks_vector: bool,
}

#[derive(Default)]
pub(super) struct Corpus {
    pub keywords: Keywords,
    /// By slot.
    pub documents: Vec<Option<Document>>,
    pub marks: Vec<Mark>,
    pub slots: BTreeMap<Source, u32>,
    /// Those that lack a vector, if there is a model.
    pub bare: BTreeSet<Source>,
    free: Vec<u32>,
    /// With its dimensions.
    model: Option<(ModelId, usize)>,
    text_bytes: usize,
}

impl Corpus {
    pub fn new(model: Option<(ModelId, usize)>) -> Self {
        Self { model, ..Self::default() }
    }

    /// An estimate, which counts the vectors that are still to come.
    pub fn bytes(&self) -> usize {
        let each = DOCUMENT_BYTES + self.model.map_or(0, |(_, dimensions)| dimensions);
        BASE_BYTES + self.keywords.bytes() + self.text_bytes + self.slots.len() * each
    }

    pub fn apply(&mut self, changes: Vec<Change>) {
        let mut edits = Edits::new();
        for change in changes {
            let turns = |id| self.slots.range(Source::turns(id)).map(|(source, _)| *source);
            let gone: Vec<_> = match change {
                Change::Put(passage, embedding) => {
                    let source = passage.source;
                    self.put(passage, &mut edits);
                    self.embed(source, &embedding);
                    continue;
                }
                Change::Embed(source, embedding) => {
                    self.embed(source, &embedding);
                    continue;
                }
                Change::Remove(source) => vec![source],
                Change::KeepMemories(project, kept) => {
                    let own =
                        self.documents.iter().flatten().filter(|one| one.traits.project == project);
                    own.map(|one| one.source).filter(|source| !kept.contains(source)).collect()
                }
                Change::RemoveThread(id) => turns(id).chain([Source::Title(id)]).collect(),
                Change::KeepCode(book, kept) => {
                    let own =
                        self.slots.range(Source::Code(book, 0)..=Source::Code(book, u64::MAX));
                    let is_gone = |source: &Source| !matches!(source, Source::Code(_, hash) if kept.contains(hash));
                    own.map(|(source, _)| *source).filter(is_gone).collect()
                }
                Change::Trim(thread) => {
                    let older = turns(thread.id)
                        .take_while(|turn| *turn < Source::Turn(thread.id, thread.oldest));
                    older
                        .filter(|turn| !matches!(turn, Source::Turn(_, seq) if thread.holds(*seq)))
                        .collect()
                }
            };
            gone.into_iter().for_each(|source| self.remove(source, &mut edits));
        }
        self.keywords.edit(edits);
    }

    /// A thread is one record, with all its turns.
    pub fn has_several_records(&self) -> bool {
        let mut threads = self.slots.keys().map(|source| source.thread());
        threads.next().is_some_and(|first| threads.any(|thread| first.is_none() || thread != first))
    }

    fn document(&mut self, source: Source) -> Option<&mut Document> {
        self.documents[*self.slots.get(&source)? as usize].as_mut()
    }

    fn put(&mut self, passage: Passage, edits: &mut Edits) {
        let (source, words) = (passage.source, passage.words());
        let words_hash = name(Some(&words));
        if let Some(known) = self.document(source).filter(|known| known.words_hash == words_hash) {
            known.traits = passage.traits;
            return;
        }
        self.remove(source, edits);
        let text = if matches!(source.kind(), Kind::Turn | Kind::Code) {
            codec::pack(&passage.text)
        } else {
            Vec::new()
        };
        let vectors =
            self.model.map_or(0, |(_, size)| size * (passages(&passage.text).count() - 1));
        let weight = text.len() + vectors;
        self.text_bytes += weight;
        let slot = self.free.pop().unwrap_or_else(|| {
            self.documents.push(None);
            self.marks.push(Mark::default());
            self.documents.len() as u32 - 1
        });
        self.documents[slot as usize] = Some(Document {
            source,
            traits: passage.traits,
            vector: None,
            text: text.into(),
            text_hash: self.model.map(|_| text_hash(&passage.text)).unwrap_or_default(),
            words_hash,
            weight: weight as u32,
        });
        self.slots.insert(source, slot);
        self.bare.extend(self.model.filter(|_| source.kind() != Kind::Thread).map(|_| source));
        edits.insert(slot, Some(words));
    }

    /// Takes the embedding if it is the right one, and brings the mark up to date.
    fn embed(&mut self, source: Source, embedding: &[u8]) {
        let Some(slot) = self.slots.get(&source).map(|slot| *slot as usize) else { return };
        let Some(Document { vector, text_hash, .. }) = &mut self.documents[slot] else {
            return;
        };
        if let Some(found) =
            self.model.and_then(|(model, _)| Vector::unpack(embedding, model, *text_hash))
        {
            *vector = Some(found);
            self.bare.remove(&source);
        }
        let lacks_vector = vector.is_none() && source.kind() != Kind::Thread;
        self.marks[slot] = Mark { kind: Some(source.kind()), lacks_vector };
    }

    fn remove(&mut self, source: Source, edits: &mut Edits) {
        if let Some(slot) = self.slots.remove(&source) {
            self.text_bytes -=
                self.documents[slot as usize].take().map_or(0, |document| document.weight as usize);
            self.bare.remove(&source);
            self.marks[slot as usize] = Mark::default();
            self.free.push(slot);
            edits.insert(slot, None);
        }
    }
}
