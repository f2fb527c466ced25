//! What search and recall need of summaries: the latest one, and a place for their embeddings.

use std::sync::LazyLock;

use bytes::Bytes;

use super::get::peek_session;
use super::record::Context;
use super::{Place, SessionId, Summary, accepted};
use crate::base::caller::Scope;
use crate::storage::backend::Backend;
use crate::storage::index::{Listing, Spread};
use crate::storage::store::{Script, script};
use crate::{Result, TenantId};

static EMBEDDING: LazyLock<Script> =
    script!("summary_embedding", Reads, "records/sessions": "session" "embedding");
static EMBED: LazyLock<Script> =
    script!("embed_summary", Grows, "records/sessions": "session" "embedding");

/// A user's summaries are listed by the starts of their sessions, and this many are compared.
const COMPARED: u32 = 20;

pub(crate) async fn latest_summary(
    keep: &Backend,
    scope: Scope<'_>,
    project: &str,
) -> Result<Option<Summary>> {
    let [by_start, by_writing] = Summary::facets(project);
    let (store, tenant) = (keep.store(), scope.tenant);
    let newest = |facets, count| async move {
        let any_of = vec![facets];
        let listing = Listing { store, tenant, any_of, spread: Spread::ByOwner, id_bytes: 6 };
        let listed = |id: Bytes| async move {
            let session = peek_session(keep, scope, SessionId::from_bytes(&id)?).await?;
            let summary = session.summary.filter(|summary| summary.project_id == project);
            Ok(summary.map(|summary| ((summary, scope.lists(session.user_id.as_deref())), 0)))
        };
        listing.page(Some(count), None, listed).await.map(|page| page.items)
    };
    if scope.user.is_none() {
        // Where there are no users, the project's latest is the one.
        match newest(vec![by_writing], 1).await?.pop() {
            Some((_, false)) => {}
            found => return Ok(found.map(|(summary, _)| summary)),
        }
    }
    let found = newest(vec![Context::owner(scope.user), by_start], COMPARED).await?;
    let listed = found.into_iter().filter_map(|(summary, lists)| lists.then_some(summary));
    Ok(listed.rev().max_by_key(|summary| summary.updated_at))
}

pub(crate) async fn summary_embedding(
    keep: &Backend,
    tenant: &TenantId,
    id: SessionId,
) -> Result<Option<Bytes>> {
    let place = Place { keep, scope: Scope::housekeeping(tenant), id };
    accepted(keep.store().run(&place.call(&EMBEDDING, None)).await?)?.values.optional()
}

pub(crate) async fn keep_summary_embedding(
    keep: &Backend,
    tenant: &TenantId,
    id: SessionId,
    embedding: Vec<u8>,
) -> Result<()> {
    let place = Place { keep, scope: Scope::housekeeping(tenant), id };
    let call = place.call(&EMBED, None).arg(embedding).unpromised();
    accepted(keep.store().run(&call).await?).map(drop)
}
