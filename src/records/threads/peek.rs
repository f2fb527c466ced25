//! Describing a thread without reading its turns or renewing it.

use std::sync::LazyLock;

use futures_util::FutureExt;

use super::archive::{self, Cold, Stub};
use super::context::Description;
use super::place::{Place, accepted, contended};
use super::{ThreadContext, ThreadId};
use crate::Result;
use crate::base::caller::Scope;
use crate::storage::backend::Backend;
use crate::storage::store::{Script, Word, codec, script};

static PEEK: LazyLock<Script> = script!("peek", Reads, "records/threads": "thread" "peek");

pub(super) enum Peeked {
    /// With its preview.
    Hot(Description, String),
    Cold(Stub),
}

pub(super) async fn peek(place: Place<'_>) -> Result<Peeked> {
    let mut answer = place.run(&place.call(&PEEK)).await?;
    if answer.word == Word::Cold {
        return Stub::decode(place.id, answer.values.bytes()?).map(Peeked::Cold);
    }
    let mut values = accepted(answer)?.values;
    let description = Description::read(place.id, &mut values)?;
    let preview = values.optional()?.and_then(|packed| codec::unpack(&packed));
    Ok(Peeked::Hot(description, preview.unwrap_or_default()))
}

/// Describes a thread whose context is to be changed, and brings it back first if it is cold.
pub(super) async fn hot(place: Place<'_>) -> Result<Description> {
    let mut found = peek(place).await?;
    if matches!(found, Peeked::Cold(_)) {
        archive::revive(place).boxed().await?;
        found = peek(place).await?;
    }
    let Peeked::Hot(description, _) = found else { return Err(contended()) };
    Ok(description)
}

/// A cold thread's may lack `metadata` and `initial_context`.
pub(crate) async fn peek_thread(
    keep: &Backend,
    scope: Scope<'_>,
    id: ThreadId,
) -> Result<ThreadContext> {
    Ok(match peek(Place::new(keep, scope, id)).await? {
        Peeked::Hot(description, _) | Peeked::Cold(Stub { description, .. }) => description.into(),
    })
}

/// A thread and its preview for a listing, which must answer without object storage too.
pub(super) async fn listed(place: Place<'_>) -> Result<(Description, String)> {
    let mut stub = match peek(place).await? {
        Peeked::Hot(description, preview) => return Ok((description, preview)),
        Peeked::Cold(stub) if stub.whole => return Ok((stub.description, stub.preview)),
        Peeked::Cold(stub) => stub,
    };
    let preview = std::mem::take(&mut stub.preview);
    let whole = Cold::of(place, &stub).await.map(|cold| cold.description());
    Ok((whole.unwrap_or_else(|_| stub.with_gaps_marked()), preview))
}
