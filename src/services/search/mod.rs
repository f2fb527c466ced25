//! One search over memories, summaries, threads and code, and the context that is built on it.
//!
//! Each replica keeps an index for each `extent` that it is asked about. It is only a cache:
//!
//! 1. `sync` brings it up to date from the store, before each search.
//! 2. `rank` scores its texts, by `keywords` and by the vectors that `embed` made.
//! 3. `confirm` checks each hit against the store.

mod cache;
mod confirm;
mod context;
mod corpus;
mod embed;
mod extent;
mod keywords;
mod passage;
mod preview;
mod rank;
mod run;
mod searcher;
mod sync;
mod types;
mod words;

pub(crate) use self::context::inject_context;
pub use self::context::{InjectContext, InjectedContext};
pub(crate) use self::embed::{EMBEDDINGS, embedding_jobs, forward_hints, queue_hints};
pub(crate) use self::run::search_memory;
pub(crate) use self::searcher::Searcher;
pub use self::types::{Hit, Kind, Mode, SearchMemory, SearchResults};
pub use crate::services::embeddings::Embeddings;
