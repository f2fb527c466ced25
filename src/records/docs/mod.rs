//! Books: what one owner keeps of one project's repositories, after their sessions have ended.
//!
//! A book is a hash of pointers into object storage: one for each page of documentation, one
//! for the latest analysis's code, and some for that code's embeddings.

mod book;
mod code;
mod copy;
mod entry;
mod page;
mod removal;
mod transfer;

pub(crate) use self::book::Book;
pub(crate) use self::code::{BUCKETS, BookId, CodeWriter, Edition, Excerpt, editions};
pub(crate) use self::copy::COPIER;
pub(crate) use self::entry::Entry;
pub(crate) use self::page::{Address, Page, Splice, Stored, check_filename, likeness};
pub(crate) use self::removal::{UNSHELVE_JOB, erase_books, sweep_docs, unshelve};
pub(crate) use self::transfer::DocLine;
