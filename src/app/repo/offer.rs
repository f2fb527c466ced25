//! Taking a checkout's version of a doc, without losing one that the checkout has never seen.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::desk::{Desk, is_known, successor};
use super::kept::Doc;
use crate::records::docs::{Address, Book, Entry, likeness};
use crate::storage::operation::Operation;
use crate::{Result, Threadkeep};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verdict {
    /// It is the project's version now.
    Stored,
    /// It was that already.
    Same,
    /// It is an earlier version, and the project's stays.
    Behind,
    /// The project has another version that this checkout has not had, which stays.
    Diverged,
}

#[derive(Clone, Copy)]
pub(super) struct Offer<'a> {
    pub content: &'a str,
    /// Empty if it has no name.
    pub checkout: &'a str,
    pub replaces: Option<&'a str>,
}

impl Offer<'_> {
    pub async fn make(
        self,
        keep: &Threadkeep,
        book: &Book<'_>,
        address: &Address,
        operation: &Operation,
    ) -> Result<Verdict> {
        let (stored, is_repeat) = book.page(address, Some(operation)).await?;
        let has_had = |entry: &Entry| {
            !self.checkout.is_empty() && entry.copy.as_deref() == Some(self.checkout)
        };
        match &stored {
            _ if is_repeat => return Ok(Verdict::Stored),
            Some(stored) if likeness(&stored.page.content) == likeness(self.content) => {
                if stored.entry.copy.is_none() {
                    book.note_copy(address, &stored.entry, self.checkout).await?;
                }
                return Ok(Verdict::Same);
            }
            Some(stored)
                if has_had(&stored.entry) || self.replaces == Some(&stored.entry.sha256) => {}
            Some(stored) if is_known(stored, Some(self.content)) => return Ok(Verdict::Behind),
            Some(_) => return Ok(Verdict::Diverged),
            None => {}
        }
        let mut entry = Entry::at(keep.backend().now());
        entry.copy = Some(self.checkout.into());
        let page = successor(stored.as_ref(), None, self.content.into(), Vec::new());
        let over = stored.as_ref().map(|stored| &stored.entry);
        let is_stored = book.put_page(address, over, entry, page, operation).await?;
        Ok(if is_stored { Verdict::Stored } else { Verdict::Diverged })
    }
}

impl Desk<'_> {
    /// Offers the checkout's docs to the book, so that a replica without that checkout can edit them.
    pub(super) async fn take_in(&self) -> Result<()> {
        let Some(output) = &self.output else { return Ok(()) };
        let entries = self.book.entries(&self.book.addresses(Some(self.folder)).await?).await?;
        let docs: Vec<_> =
            entries.into_iter().map(|(address, entry)| Doc::new(address, entry)).collect();
        for filename in output.filenames().await? {
            // A file that cannot be read says why when it is edited.
            let Ok(Some(content)) = output.read(&filename).await else { continue };
            if docs.iter().any(|doc| doc.filename == filename && doc.is_settled_by(&content)) {
                continue;
            }
            let address = Address::new(self.folder, &filename)?;
            let offer = Offer { content: &content, checkout: &output.copy, replaces: None };
            if offer.make(self.keep, &self.book, &address, &Operation::unnamed()).await?
                == Verdict::Diverged
                && let (Some(stored), _) = self.book.page(&address, None).await?
                && output.is_in_git(stored.page.content).await?
            {
                let offer = Offer { replaces: Some(&stored.entry.sha256), ..offer };
                offer.make(self.keep, &self.book, &address, &Operation::unnamed()).await?;
            }
        }
        Ok(())
    }
}
