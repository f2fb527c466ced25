//! Repository sessions: an analysis in a session's workspace, and the tools that document it.
//!
//! 1. `survey` reads a `checkout`: it finds the `changes` since the docs' baseline, and has
//!    `analysis` find the components. That happens in the server, or in a client that uploads it.
//! 2. `intake` starts the session, and fills its workspace and the project's book.
//! 3. `sources`, `view`, `edit` and `tree` are the tools. They reach the docs through a `desk`.
//! 4. `close` publishes the docs and moves the baseline.

mod analysis;
mod analyze;
mod cache;
mod changes;
mod checkout;
mod close;
mod component;
mod desk;
mod edit;
mod git;
mod intake;
mod kept;
mod leaves;
mod mirror;
mod offer;
mod output;
mod report;
mod roots;
mod sources;
mod survey;
mod tree;
mod view;
mod walk;
mod workshop;

pub(crate) use self::analyze::{AnalyzeRepo, UploadAnalysis};
pub(crate) use self::changes::{METADATA, MODULE_TREE};
pub(crate) use self::checkout::Root;
pub(crate) use self::close::Closed;
pub(crate) use self::edit::{EditDocFile, Edited, WriteDocFile, Written};
pub(crate) use self::git::{project_of_remote, repository_name};
pub(crate) use self::kept::{
    DeleteDocs, DeletedDocs, Doc, DocContent, ListDocs, ListedDoc, OfferDoc, Offered, ReadDoc,
    delete_docs, list_docs, offer_doc, read_doc,
};
pub(crate) use self::offer::Verdict;
pub(crate) use self::report::Analyzed;
pub(crate) use self::roots::Roots;
pub(crate) use self::sources::{ReadCodeComponents, Sources};
pub(crate) use self::survey::Site;
pub(crate) use self::tree::{GetProcessingOrder, SaveModuleTree, SavedTree, Step};
pub(crate) use self::view::{PageText, ReadDocFile};
pub(crate) use self::walk::Patterns;
pub(crate) use self::workshop::Host;
