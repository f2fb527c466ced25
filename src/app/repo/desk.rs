//! One folder of docs, as it is in the project's book and, where there is one, in a checkout.
//!
//! Every change is made in the book first, as a compare-and-set, and then in the checkout. People
//! change a checkout too, so its file counts unless it is only behind the book.

use super::output::Output;
use crate::base::retry;
use crate::records::docs::{Address, Book, Entry, Page, Splice, Stored, likeness};
use crate::records::sessions::SessionId;
use crate::storage::operation::Operation;
use crate::{Error, ErrorCode, Result, Threadkeep};

/// How often a change is made again on top of someone else's.
const ROUNDS: u64 = 60;

pub(super) struct Desk<'a> {
    pub keep: &'a Threadkeep,
    pub book: Book<'a>,
    pub folder: &'a str,
    pub output: Option<Output>,
    pub session: Option<SessionId>,
}

/// Whether a checkout's file is nothing that the book has not had.
pub(super) fn is_known(stored: &Stored, file: Option<&str>) -> bool {
    file.map(likeness).is_none_or(|own| {
        own == likeness(&stored.page.content) || stored.page.earlier.contains(&own)
    })
}

/// A page with new content, which remembers the book's version and the one that it was made from.
pub(super) fn successor(
    stored: Option<&Stored>,
    from: Option<&str>,
    content: String,
    undo: Vec<Splice>,
) -> Page {
    let mut earlier = stored.map(|stored| stored.page.earlier.clone()).unwrap_or_default();
    for old in
        stored.map(|stored| stored.page.content.as_str()).into_iter().chain(from).map(likeness)
    {
        earlier.retain(|known| *known != old);
        earlier.push(old);
    }
    Page { content, earlier, undo }
}

impl Desk<'_> {
    /// Whether this checkout has yet to get a version: one that this session wrote elsewhere, or
    /// that no checkout has had.
    fn awaits(&self, entry: &Entry) -> bool {
        let is_this_sessions = entry.session.is_some() && entry.session == self.session;
        entry.copy.as_ref().is_none_or(|copy| {
            is_this_sessions && self.output.as_ref().is_some_and(|output| output.copy != *copy)
        })
    }

    async fn current(&self, address: &Address, stored: Option<&Stored>) -> Result<Option<String>> {
        let kept = stored.map(|stored| stored.page.content.clone());
        let Some(output) = &self.output else { return Ok(kept) };
        let file = output.read(&address.filename).await?;
        let is_behind = stored
            .is_some_and(|stored| self.awaits(&stored.entry) && is_known(stored, file.as_deref()));
        Ok(if is_behind { kept } else { file })
    }

    pub async fn read(&self, filename: &str) -> Result<Option<String>> {
        let address = Address::new(self.folder, filename)?;
        self.current(&address, self.book.page(&address, None).await?.0.as_ref()).await
    }

    /// Makes new content from what is there, and from what takes back this session's edits of that.
    /// It returns the content.
    pub async fn change(
        &self,
        filename: &str,
        operation: &Operation,
        mut make: impl FnMut(Option<&str>, &mut Vec<Splice>) -> Result<String>,
    ) -> Result<String> {
        let address = Address::new(self.folder, filename)?;
        let _lock = match &self.output {
            Some(output) => output.lock().await?,
            None => None,
        };
        for round in 0..ROUNDS {
            let (stored, is_repeat) = self.book.page(&address, Some(operation)).await?;
            if is_repeat {
                // The first attempt may have ended between the book and the checkout.
                if let Some(stored) = &stored {
                    self.publish_one(&address, stored).await?;
                }
                return Ok(stored.map(|stored| stored.page.content).unwrap_or_default());
            }
            let current = self.current(&address, stored.as_ref()).await?;
            let is_as_left = |stored: &&Stored| {
                stored.entry.session == self.session
                    && current.as_ref() == Some(&stored.page.content)
            };
            let mut undo = stored
                .as_ref()
                .filter(is_as_left)
                .map(|stored| stored.page.undo.clone())
                .unwrap_or_default();
            let content = make(current.as_deref(), &mut undo)?;
            let staged = match &self.output {
                Some(output) => Some((output, output.stage(filename, &content).await?)),
                None => None,
            };
            let mut entry = Entry::at(self.keep.backend().now());
            (entry.session, entry.copy) =
                (self.session, self.output.as_ref().map(|output| output.copy.clone()));
            let page = successor(stored.as_ref(), current.as_deref(), content.clone(), undo);
            if self
                .book
                .put_page(
                    &address,
                    stored.as_ref().map(|stored| &stored.entry),
                    entry,
                    page,
                    operation,
                )
                .await?
            {
                if let Some((output, staged)) = staged {
                    output.put(filename, staged).await.map_err(|_| operation.unknown())?;
                }
                return Ok(content);
            }
            retry::pause(10, round).await;
        }
        Err(Error::unchanged(ErrorCode::Conflict, "Others kept changing this doc.", "try again"))
    }

    /// Brings the checkout up to date, and names the files that it has left as people changed them.
    pub async fn publish(&self) -> Result<Vec<String>> {
        let (Some(output), mut kept) = (&self.output, Vec::new()) else { return Ok(Vec::new()) };
        let entries = self.book.entries(&self.book.addresses(Some(self.folder)).await?).await?;
        for (address, _) in entries.into_iter().filter(|(_, entry)| self.awaits(entry)) {
            let _lock = output.lock().await?;
            if let (Some(stored), _) = self.book.page(&address, None).await?
                && !self.publish_one(&address, &stored).await?
            {
                kept.push(address.filename);
            }
        }
        Ok(kept)
    }

    /// False if the checkout's file has changes of its own, or cannot be used.
    async fn publish_one(&self, address: &Address, stored: &Stored) -> Result<bool> {
        let Some(output) = &self.output else { return Ok(true) };
        if !output.read(&address.filename).await.is_ok_and(|file| is_known(stored, file.as_deref()))
        {
            return Ok(false);
        }
        output.write(&address.filename, &stored.page.content).await?;
        self.book.note_copy(address, &stored.entry, &output.copy).await.map(|()| true)
    }
}
