//! The names under which a thread is in its tenant's index.
//!
//! The index is one lexically ordered set for each partition, with three kinds of entry:
//!
//! | Entry | Finds |
//! |---|---|
//! | facet, time, id | threads with that facet, by last activity |
//! | `c`, claim, id | the thread that a key or a write stands for |
//! | `i`, id, time, claim, facets | a thread's other entries, after its hash has expired |
//!
//! Callers' names enter only as hashes, so entries have fixed sizes and hold no user text.

use bytes::Bytes;

use super::context::Context;
use crate::operation::{Operation, digest};

/// Something that threads can be listed by: a letter for its kind, and 8 bytes of hash.
pub(super) type Facet = [u8; 9];

fn facet(kind: u8, name: &str) -> Facet {
    let mut facet: Facet = digest(&[name.as_bytes()]);
    facet[0] = kind;
    facet
}

/// The facet that every thread has.
pub(super) fn everything() -> Facet {
    facet(b'a', "")
}

/// The other facets of a thread, or of a filter. The user's comes first.
pub(super) fn facets(context: &Context) -> impl Iterator<Item = Facet> {
    [
        (b'u', &context.user_id),
        (b'k', &context.key),
        (b's', &context.session_id),
        (b'p', &context.project_id),
        (b't', &context.tool_name),
    ]
    .into_iter()
    .filter_map(|(kind, name)| Some(facet(kind, name.as_ref()?)))
}

/// How scripts are told whose threads they may see.
pub(super) fn viewer(user: Option<&str>) -> Vec<u8> {
    user.map(|user| [&facet(b'u', user), user.as_bytes()].concat()).unwrap_or_default()
}

/// What only one live thread may hold: an owner's key, or else the write that makes the thread.
#[derive(Debug, Clone, Copy)]
pub(super) struct Claim {
    pub hash: [u8; 16],
    pub is_key: bool,
}

impl Claim {
    pub fn new(user: Option<&str>, key: Option<&str>, operation: &Operation) -> Self {
        let owner = user.unwrap_or_default().as_bytes();
        let hash = match key {
            Some(key) => digest(&[b"key", owner, key.as_bytes()]),
            None => digest(&[b"write", owner, operation.id()]),
        };
        Self { hash, is_key: key.is_some() }
    }

    /// The claim and the facets of a new thread, as its state keeps them.
    pub fn names(&self, context: &Context) -> Bytes {
        let facets = std::iter::once(everything()).chain(facets(context));
        self.hash.into_iter().chain(facets.flatten()).collect()
    }
}
