//! Search, its embeddings, and the context that is built on it.

mod context;
mod following;
mod hybrid;
mod keyword;
#[cfg(feature = "semantic")]
mod local;
mod reach;
