//! Finding the forks of a thread, and theirs, that have one of its turns.

use indexmap::IndexMap;

use super::context::{Context, Description};
use super::peek::{Peeked, peek};
use super::place::Place;
use super::walk::{Kept, Walk, walk};
use super::{ThreadId, archive};
use crate::base::limits;
use crate::storage::index::{Listing, Spread};
use crate::{ErrorCode, Result};

/// By id, oldest first.
type Family = IndexMap<ThreadId, Context>;

pub(super) async fn copies(mut thread: Walk<'_>, seq: u64) -> Result<Vec<ThreadId>> {
    let (place, own) = (thread.place, thread.description.context.clone());
    let (family, mut copies) = (family(place, &own).await?, Vec::new());
    for id in family.keys().copied().filter(|id| *id != place.id) {
        let descends = descends(&family, id, place.id, own.root, seq);
        if descends == Some(false) {
            continue;
        }
        let reading = async { walk(place.keep, place.scope, id, false).await?.at(seq).await };
        let has_copy = match reading.await {
            Ok(Some(Kept(turn))) if !turn.is_deleted() && descends.is_none() => {
                let original = thread.at(seq).await?;
                original.is_some_and(|Kept(original)| original.header.millis == turn.header.millis)
            }
            Ok(turn) => turn.is_some_and(|turn| !turn.is_deleted()),
            // A fork that cannot be read cannot be ruled out.
            Err(error) => error.code() != ErrorCode::NotFound,
        };
        copies.extend(has_copy.then_some(id));
    }
    Ok(copies)
}

/// Whether `id` has turn `seq` by way of `ancestor`. `None` if a fork between them has ended.
fn descends(
    family: &Family,
    mut id: ThreadId,
    ancestor: ThreadId,
    root: Option<ThreadId>,
    seq: u64,
) -> Option<bool> {
    // An import may hold a circle.
    for _ in 0..=family.len() {
        if id == ancestor || Some(id) == root {
            return Some(id == ancestor);
        }
        let fork = family.get(&id)?;
        if fork.forked_at_seq < Some(seq) {
            break;
        }
        id = fork.parent_thread_id?;
    }
    Some(false)
}

/// The forks that share a thread's root. They all have its owner.
async fn family(place: Place<'_>, own: &Context) -> Result<Family> {
    let (store, tenant, mut family) = (place.keep.store(), place.scope.tenant, Family::new());
    let mut pending = vec![(own.root.unwrap_or(place.id), None::<String>)];
    let read = |id: bytes::Bytes| async move {
        let place = Place::new(place.keep, place.scope, ThreadId::from_bytes(&id)?);
        let (Peeked::Hot(found, _) | Peeked::Cold(archive::Stub { description: found, .. })) =
            peek(place).await?;
        let Description { id, context, .. } = found;
        let is_kin = context.forked_at_seq.is_some() && context.user_id == own.user_id;
        Ok(is_kin
            .then_some(((id, Context { initial_context: None, metadata: None, ..context }), 0)))
    };
    while let Some((root, cursor)) = pending.pop() {
        let any_of = vec![Context { parent_thread_id: Some(root), ..Context::default() }.facets()];
        let listing = Listing { store, tenant, any_of, spread: Spread::Even, id_bytes: 16 };
        let page = listing.page(Some(limits::PAGE_ITEMS), cursor.as_deref(), read).await?;
        pending.extend(page.next_cursor.map(|cursor| (root, Some(cursor))));
        for (id, fork) in page.items {
            // Those of version 1 have no root, and so are the root of their own forks.
            let is_root = fork.root.is_none();
            pending.extend((family.insert(id, fork).is_none() && is_root).then_some((id, None)));
        }
    }
    family.sort_by(|_, one, _, other| one.created_millis.cmp(&other.created_millis));
    Ok(family)
}
