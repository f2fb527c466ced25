//! A page as a line of an export.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::book::{self, About, Book};
use super::entry::Entry;
use super::page::{Address, Page};
use crate::base::caller::Scope;
use crate::base::{limits, time};
use crate::storage::backend::Backend;
use crate::storage::index::Walk;
use crate::storage::kinds::Records;
use crate::storage::operation::Operation;
use crate::{Result, TenantId};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct DocLine {
    user_id: Option<String>,
    project_id: String,
    folder: String,
    filename: String,
    #[serde(serialize_with = "time::write_time", deserialize_with = "time::read_time")]
    updated_at: DateTime<Utc>,
    /// Whether a checkout has had this version.
    pulled: bool,
    earlier: Vec<String>,
    content: String,
}

impl<'a> Book<'a> {
    /// The ids of the books that may be of this user and this project.
    pub fn all(
        keep: &'a Backend,
        tenant: &'a TenantId,
        user: Option<&str>,
        project: Option<&str>,
    ) -> Walk<'a> {
        let [owner, own_project] = book::facets(user, project.unwrap_or_default());
        let facets = user.map(|_| owner).into_iter().chain(project.map(|_| own_project));
        Walk::new(keep.store(), tenant, Records::Docs, facets.collect())
    }

    /// `None` if the page has gone, or is not of this user and this project after all.
    pub async fn line(
        &self,
        address: Address,
        user: Option<&str>,
        project: Option<&str>,
    ) -> Result<Option<DocLine>> {
        let is_wanted = |about: &About| {
            user.is_none_or(|user| about.user_id.as_deref() == Some(user))
                && project.is_none_or(|project| about.project_id == project)
        };
        let Some(About { user_id, project_id }) =
            self.find(&[address.field()], None).await?.about.filter(is_wanted)
        else {
            return Ok(None);
        };
        Ok(self.page(&address, None).await?.0.map(|stored| DocLine {
            user_id,
            project_id,
            folder: address.folder,
            filename: address.filename,
            updated_at: time::from_millis(stored.entry.millis),
            pulled: stored.entry.copy.is_some(),
            earlier: stored.page.earlier,
            content: stored.page.content,
        }))
    }
}

impl DocLine {
    /// False if its owner has that page already.
    pub async fn admit(self, keep: &Backend, tenant: &TenantId) -> Result<bool> {
        limits::check_names([("user_id", &self.user_id)])?;
        limits::check_name("project_id", &self.project_id)?;
        let scope = Scope { user: self.user_id.as_deref(), ..Scope::housekeeping(tenant) };
        let (book, address) =
            (Book::of(keep, scope, &self.project_id), Address::new(&self.folder, &self.filename)?);
        if book.find(&[address.field()], None).await?.entries.iter().any(Option::is_some) {
            return Ok(false);
        }
        let copy = self.pulled.then(String::new);
        let entry = Entry { copy, ..Entry::at(self.updated_at) };
        let page = Page { content: self.content, earlier: self.earlier, undo: Vec::new() };
        book.put_page(&address, None, entry, page, &Operation::unnamed()).await
    }
}
