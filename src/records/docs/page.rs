//! A page of documentation. Its object is a line of JSON that says whose it is and what it has
//! been, and then its content.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::book::{About, Book, Over};
use super::entry::Entry;
use crate::base::limits;
use crate::base::text::unmarked;
use crate::storage::operation::Operation;
use crate::{Error, RawJson, Result};

const VERSION: u32 = 1;
/// How many of its versions a page knows again.
const EARLIER: usize = 256;

/// Tells a page from the others of its book.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Address {
    /// Names a repository's output folder, the same in each of its clones.
    pub folder: String,
    pub filename: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Page {
    #[serde(skip)]
    pub content: String,
    /// The likenesses of its versions before this one, oldest first.
    pub earlier: Vec<String>,
    /// What takes back each of the writing session's edits, oldest first.
    pub undo: Vec<Splice>,
}

/// Replaces `length` bytes from `at` on.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Splice {
    pub at: usize,
    pub length: usize,
    pub text: String,
}

pub(crate) struct Stored {
    pub entry: Entry,
    pub page: Page,
}

#[derive(Serialize)]
struct Heading<'a> {
    threadkeep_doc: u32,
    #[serde(flatten)]
    about: Option<&'a About>,
    #[serde(flatten)]
    address: &'a Address,
    #[serde(flatten)]
    page: &'a Page,
}

/// A short hash, which is the same however a checkout ends its lines.
pub(crate) fn likeness(content: &str) -> String {
    hex::encode(&Sha256::digest(unmarked(content).replace("\r\n", "\n"))[..8])
}

/// Refuses a name that could leave its folder, hide in it, or be anything but documentation.
pub(crate) fn check_filename(name: &str) -> Result<()> {
    limits::check_name("filename", name)?;
    let is_plain = |part: &str| !part.is_empty() && part.len() <= 255 && !part.starts_with('.');
    if !name.split('/').all(is_plain) || name.contains(|c: char| c.is_control() || c == '\\') {
        let problem = "must be a path within the output folder, such as api/cart.md, with no part that starts with a dot or is over 255 bytes";
        return Err(Error::invalid("filename", problem));
    }
    let is_known = name.to_ascii_lowercase().ends_with(".md")
        || ["metadata.json", "module_tree.json"].contains(&name);
    is_known.then_some(()).ok_or_else(|| Error::invalid("filename", "must end in .md"))
}

impl Address {
    pub fn new(folder: &str, filename: &str) -> Result<Self> {
        check_filename(filename)?;
        Self::start(Some(folder)).map(|_| Self { folder: folder.into(), filename: filename.into() })
    }

    /// What the fields of a folder's pages start with, or those of all.
    pub(super) fn start(folder: Option<&str>) -> Result<String> {
        let Some(folder) = folder else { return Ok("p:".into()) };
        limits::check_name("folder", folder)?;
        if folder.contains(char::is_control) {
            return Err(Error::invalid("folder", "must hold no control characters"));
        }
        Ok(format!("p:{folder}\n"))
    }

    pub(super) fn field(&self) -> String {
        format!("p:{}\n{}", self.folder, self.filename)
    }
}

impl Book<'_> {
    /// In order.
    pub async fn addresses(&self, folder: Option<&str>) -> Result<Vec<Address>> {
        let address = |field: String| {
            let (folder, filename) = field[2..].split_once('\n')?;
            Some(Address { folder: folder.into(), filename: filename.into() })
        };
        Ok(self.fields(&Address::start(folder)?).await?.into_iter().filter_map(address).collect())
    }

    /// Of those that are still there.
    pub async fn entries(&self, addresses: &[Address]) -> Result<Vec<(Address, Entry)>> {
        let mut entries = Vec::new();
        for some in addresses.chunks(500) {
            let found =
                self.find(&some.iter().map(Address::field).collect::<Vec<_>>(), None).await?;
            let both = some.iter().zip(found.entries);
            entries.extend(both.filter_map(|(address, entry)| Some((address.clone(), entry?))));
        }
        Ok(entries)
    }

    /// Also says whether `operation` has been applied.
    pub async fn page(
        &self,
        address: &Address,
        operation: Option<&Operation>,
    ) -> Result<(Option<Stored>, bool)> {
        let (mut found, bytes) = self.load(&address.field(), operation).await?;
        let first = bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
        crate::base::json::check_version(first, "threadkeep_doc", VERSION, "doc")?;
        let read = |entry: Entry| {
            let (heading, content) = str::from_utf8(&bytes).ok()?.split_once('\n')?;
            let page = Page { content: content.into(), ..serde_json::from_str(heading).ok()? };
            (hex::encode(Sha256::digest(content)) == entry.sha256).then_some(Stored { entry, page })
        };
        let stored = found
            .entries
            .pop()
            .flatten()
            .map(|entry| read(entry).ok_or_else(|| Error::unreadable("doc")));
        Ok((stored.transpose()?, found.is_repeat))
    }

    /// False if the page is no longer `over`.
    pub async fn put_page(
        &self,
        address: &Address,
        over: Option<&Entry>,
        entry: Entry,
        mut page: Page,
        operation: &Operation,
    ) -> Result<bool> {
        limits::check_size("content", Some(&page.content), limits::DOC_BYTES)?;
        page.earlier.drain(..page.earlier.len().saturating_sub(EARLIER));
        let heading =
            Heading { threadkeep_doc: VERSION, about: self.about(), address, page: &page };
        let bytes = [RawJson::encode(&heading).as_str(), "\n", &page.content].concat().into_bytes();
        let entry = Entry {
            size: page.content.len() as u64,
            sha256: hex::encode(Sha256::digest(&page.content)),
            ..entry
        };
        self.put(&address.field(), Over::Exactly(over), entry, Some(bytes), operation).await
    }

    /// Notes that a checkout has this version.
    pub async fn note_copy(&self, address: &Address, entry: &Entry, copy: &str) -> Result<()> {
        let noted = Entry { copy: Some(copy.into()), ..entry.clone() };
        self.put(&address.field(), Over::Exactly(Some(entry)), noted, None, &Operation::unnamed())
            .await
            .map(drop)
    }
}
