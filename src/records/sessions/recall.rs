//! What search and recall need of summaries: the latest one, and a place for their embeddings.

use std::sync::LazyLock;

use bytes::Bytes;

use super::get::peek_session;
use super::record::Context;
use super::{Place, SessionId, Summary, accepted};
use crate::base::caller::{Scope, Whose};
use crate::storage::backend::Backend;
use crate::storage::index::{Listing, Spread};
use crate::storage::store::{Script, script};
use crate::{Result, TenantId};

static EMBEDDING: LazyLock<Script> =
    script!("summary_embedding", Reads, "records/sessions": "session" "embedding");
static EMBED: LazyLock<Script> =
    script!("embed_summary", Grows, "records/sessions": "session" "embedding");

pub(crate) async fn latest_summary(
    keep: &Backend,
    scope: Scope<'_>,
    project: &str,
) -> Result<Option<Summary>> {
    let [by_start, by_writing] = Summary::facets(project);
    let (store, tenant) = (keep.store(), scope.tenant);
    // The latest of the first page that has any, or of all pages.
    let latest = |facets, limit: u32| async move {
        let listing =
            Listing { store, tenant, any_of: vec![facets], spread: Spread::ByOwner, id_bytes: 6 };
        let listed = |id: Bytes| async move {
            let session = peek_session(keep, scope, SessionId::from_bytes(&id)?).await?;
            let is_ours = |summary: &Summary| {
                summary.project_id == project && scope.lists(session.user_id.as_deref())
            };
            Ok(session.summary.clone().filter(is_ours).map(|summary| (summary, 0)))
        };
        let (mut found, mut cursor) = (None::<Summary>, None);
        loop {
            let page = listing.page(Some(limit), cursor.as_deref(), listed).await?;
            found =
                page.items.into_iter().rev().chain(found).max_by_key(|summary| summary.updated_at);
            cursor = page.next_cursor.filter(|_| limit > 1 || found.is_none());
            if cursor.is_none() {
                return Ok::<_, crate::Error>(found);
            }
        }
    };
    if scope.whose() == Whose::Everybody {
        return latest(vec![by_writing], 1).await;
    }
    match latest(vec![Summary::of_owner(Some(scope.user.unwrap_or_default())), by_writing], 1)
        .await?
    {
        // Those of format version 1 are listed only by the starts of their sessions.
        None => latest(vec![Context::owner(scope.user), by_start], 100).await,
        found => Ok(found),
    }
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
