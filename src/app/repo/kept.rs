//! A project's docs apart from any session: listing, reading and deleting them, and taking in a
//! checkout's.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::offer::{Offer, Verdict};
use crate::base::{limits, time};
use crate::records::docs::{Address, Book, Entry};
use crate::records::sessions::{SessionId, one_project};
use crate::services::projects::no_project;
use crate::storage::operation::{Fingerprint, Operation};
use crate::{Caller, Error, ErrorCode, Page, Result, Threadkeep};

/// Lists a project's docs.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ListDocs {
    /// The project; the current one if omitted.
    pub project_id: Option<String>,
    /// Only this docs_folder's.
    pub folder: Option<String>,
    /// At most this many: 100 if omitted.
    pub limit: Option<u32>,
    /// The next_cursor of the page before.
    pub cursor: Option<String>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// Every user's, and not only those that have no user.
    #[serde(default)]
    pub all_users: bool,
}

/// Reads one doc.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReadDoc {
    /// The project; the current one if omitted.
    pub project_id: Option<String>,
    /// Its session's docs_folder.
    pub folder: String,
    /// Its name in that folder.
    pub filename: String,
    /// The user to act for.
    pub user_id: Option<String>,
}

/// Says what a checkout has.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct OfferDoc {
    /// The project; the current one if omitted.
    pub project_id: Option<String>,
    /// Its session's docs_folder.
    pub folder: String,
    /// Its name in that folder.
    pub filename: String,
    /// The checkout's file.
    #[schemars(extend("x-may-be-empty" = true))]
    pub content: String,
    /// Any name for the checkout, which may then replace the versions that it has had.
    pub checkout: Option<String>,
    /// The sha256 of a version that this one is to replace in any case.
    pub replaces: Option<String>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

/// Deletes one doc, a folder's, or all of a project's with its searchable code.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DeleteDocs {
    /// The project.
    pub project_id: String,
    /// Only this docs_folder's.
    #[schemars(extend("x-may-be-empty" = true))]
    pub folder: Option<String>,
    /// Only this one of that folder.
    #[schemars(extend("x-may-be-empty" = true))]
    pub filename: Option<String>,
    /// The user to act for.
    pub user_id: Option<String>,
    /// A unique string that makes a retry apply once.
    pub idempotency_key: Option<String>,
}

/// A page of documentation, or one of the two JSON files beside the pages.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Doc {
    pub folder: String,
    pub filename: String,
    pub size: u64,
    pub sha256: String,
    #[serde(serialize_with = "time::write_time", deserialize_with = "time::read_time")]
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub updated_at: DateTime<Utc>,
    /// The session that wrote it last.
    pub session_id: Option<SessionId>,
    /// Whether a checkout has had this version.
    pub pulled: bool,
    /// The first that has, if it gave a name.
    pub checkout: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Doc")]
pub(crate) struct ListedDoc {
    #[serde(flatten)]
    doc: Doc,
    /// The user who owns it.
    user_id: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct DocContent {
    #[serde(flatten)]
    pub doc: Doc,
    pub content: String,
    /// For earlier versions, 16 hex digits of the SHA-256 with plain line ends.
    pub earlier: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Offered {
    pub verdict: Verdict,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct DeletedDocs {
    /// How many there were.
    pub docs: u64,
}

impl Doc {
    pub(super) fn new(Address { folder, filename }: Address, entry: Entry) -> Self {
        let (updated_at, pulled) = (time::from_millis(entry.millis), entry.copy.is_some());
        Self {
            folder,
            filename,
            size: entry.size,
            sha256: entry.sha256,
            updated_at,
            session_id: entry.session,
            pulled,
            checkout: entry.copy.filter(|name| !name.is_empty()),
        }
    }

    /// Whether a checkout with this file has nothing to tell.
    pub fn is_settled_by(&self, content: &str) -> bool {
        self.pulled && self.sha256 == hex::encode(Sha256::digest(content))
    }
}

async fn book<'a>(
    keep: &'a Threadkeep,
    caller: &'a Caller,
    user_id: &'a Option<String>,
    project: Option<String>,
) -> Result<Book<'a>> {
    let scope = caller.reading(user_id)?;
    Ok(Book::of(
        keep.backend(),
        scope,
        &one_project(keep.backend(), caller, scope, project, None, no_project).await?,
    ))
}

pub(crate) async fn list_docs(
    keep: &Threadkeep,
    caller: &Caller,
    request: ListDocs,
) -> Result<Page<ListedDoc>> {
    let scope = caller.listing(&request.user_id, request.all_users)?;
    let limit = Page::<Doc>::limit(request.limit, 100)?;
    // A position is a book's id and an address.
    let is_whole = |position: &[u8]| position.iter().skip(8).any(|byte| *byte == b'\n');
    let after = Page::<Doc>::position(request.cursor.as_deref(), is_whole)?.unwrap_or_default();
    let project =
        one_project(keep.backend(), caller, scope, request.project_id, None, no_project).await?;
    let from = after.first_chunk().copied().unwrap_or_default();
    let ids = match scope.all_users {
        true => Book::ids(keep.backend(), scope.tenant, &project, from).await?,
        false => vec![Book::of(keep.backend(), scope, &project).id()],
    };
    let mut page = Page::empty();
    for id in ids {
        let book = Book::by_id(keep.backend(), scope.tenant, &id)?;
        let mut addresses = book.addresses(request.folder.as_deref()).await?;
        let about = book.stored_about().await?;
        let about = about.filter(|about| about.project_id == project);
        let Some(about) = about.filter(|about| scope.lists(about.user_id.as_deref())) else {
            continue;
        };
        let position = |Address { folder, filename }: &Address| {
            [&id[..], folder.as_bytes(), b"\n", filename.as_bytes()].concat()
        };
        addresses.retain(|address| position(address) > after);
        // One more than the page holds shows whether there is a next page.
        for some in addresses.chunks(limit + 1) {
            for (address, entry) in book.entries(some).await? {
                if page.items.len() == limit {
                    return Ok(page.continued());
                }
                let (position, user_id) = (position(&address), about.user_id.clone());
                page.push(ListedDoc { doc: Doc::new(address, entry), user_id }, &position);
            }
        }
    }
    Ok(page.of(scope))
}

pub(crate) async fn read_doc(
    keep: &Threadkeep,
    caller: &Caller,
    request: ReadDoc,
) -> Result<DocContent> {
    let address = Address::new(&request.folder, &request.filename)?;
    let (stored, _) = book(keep, caller, &request.user_id, request.project_id)
        .await?
        .page(&address, None)
        .await?;
    let stored = stored.ok_or_else(|| {
        Error::about(
            ErrorCode::NotFound,
            "filename",
            "is no doc of that folder; GET /v1/docs lists them",
        )
    })?;
    Ok(DocContent {
        doc: Doc::new(address, stored.entry),
        content: stored.page.content,
        earlier: stored.page.earlier,
    })
}

pub(crate) async fn offer_doc(
    keep: &Threadkeep,
    caller: &Caller,
    request: OfferDoc,
) -> Result<Offered> {
    caller.writing(&request.user_id)?;
    limits::check_names([("checkout", &request.checkout), ("replaces", &request.replaces)])?;
    let address = Address::new(&request.folder, &request.filename)?;
    let fingerprint = Fingerprint::of("offer")
        .text("checkout", request.checkout.as_ref())
        .text("replaces", request.replaces.as_ref())
        .text("folder", Some(&address.folder))
        .text("filename", Some(&address.filename));
    let operation = Operation::new(
        request.idempotency_key.as_deref(),
        fingerprint.text("content", Some(&request.content)),
    )?;
    let book = book(keep, caller, &request.user_id, request.project_id).await?;
    let offer = Offer {
        content: &request.content,
        checkout: request.checkout.as_deref().unwrap_or_default(),
        replaces: request.replaces.as_deref(),
    };
    Ok(Offered { verdict: offer.make(keep, &book, &address, &operation).await? })
}

pub(crate) async fn delete_docs(
    keep: &Threadkeep,
    caller: &Caller,
    request: DeleteDocs,
) -> Result<DeletedDocs> {
    caller.writing(&request.user_id)?;
    limits::check_name("project_id", &request.project_id)?;
    let (folder, filename) = (request.folder.as_deref(), request.filename.as_deref());
    let fingerprint = Fingerprint::of("delete").text("folder", folder).text("filename", filename);
    let operation = Operation::new(request.idempotency_key.as_deref(), fingerprint)?;
    let book = book(keep, caller, &request.user_id, Some(request.project_id)).await?;
    Ok(DeletedDocs { docs: book.remove(folder, filename, &operation).await? })
}
