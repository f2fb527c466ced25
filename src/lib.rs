//! Conversation memory for MCP servers and agents.
//!
//! A thread lives in Redis or in an embedded store, and any process with the same store continues
//! it by its `continuation_id`.
//!
//! ```
//! # #[cfg(not(feature = "embedded"))] fn main() {}
//! # #[cfg(feature = "embedded")] #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> threadkeep::Result<()> {
//! use threadkeep::threads::{AddTurn, BuildHistory, CreateThread};
//! use threadkeep::{Caller, Config, Threadkeep};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! let keep = Threadkeep::open(Config::embedded(folder.path())).await?;
//! let caller = Caller::local();
//!
//! let id = keep.create_thread(&caller, CreateThread::default()).await?.thread.continuation_id;
//! keep.add_turn(&caller, AddTurn::text(id, "user", "Why is the build red?")).await?;
//!
//! let mut request = BuildHistory::new(id);
//! request.max_tokens = Some(4_000);
//! let history = keep.build_conversation_history(&caller, request).await?;
//! assert_eq!(
//!     history.messages.unwrap()[0].as_str(),
//!     r#"{"role":"user","content":"Why is the build red?"}"#
//! );
//! # Ok(()) }
//! ```
//!
//! For the tools of an rmcp server, [`mcp`] makes a session one parameter.
//!
//! # Map of the crate
//!
//! Imports point down only.
//!
//! | Layer | Modules | Job |
//! |---|---|---|
//! | Doors | [`mcp`], `cli`, `doors`, `formats`, `auth`, `telemetry` | Admit and decode a request, call a domain, encode the reply |
//! | Domains | `capture`, `conversations`, `repo`, [`threads`], [`sessions`], [`workspace`], [`memory`], `search`, [`projects`], [`transfer`], [`users`], `books`, `models`, `quota`, `ledger`, `recovery`, `worker` | Types, rules and the Lua that applies them |
//! | Infrastructure | `store`, `operation`, `index`, `jobs`, `objects`, `embeddings` | Run a script; apply a write once; list; lease work that is due; keep bytes; run a model |
//! | Shared | `handle`, `config`, `caller`, `origin`, `error`, `limits`, `json`, `tokens`, `time`, `clock`, `cpu`, `progress`, `effects`, `hash`, `hex_id`, `deleted`, `records` | What every layer uses |
//!
//! [`Threadkeep`] owns the infrastructure, and every call on a tenant's records takes a [`Caller`].
//! Types of `rmcp` 3, `chrono` 0.4, `bytes` 1 and `futures` 0.3 are part of the interface.
//!
//! # Features
//!
//! - `embedded` (default): the store that needs no Redis.
//! - `s3`, `gcs`, `azure` (default): those object stores. A local folder is always there.
//! - `search` (default): search and `inject_context`. With `semantic` (default) an embedding model can
//!   run in the process.
//! - `tls` (default): TLS to Redis.
//! - `cli` (default): the `threadkeep` binary. With `otlp` (default) it can export traces.
//!   `formats` and `repo` are parts of it, and offer nothing alone.

// Much of what the lower layers offer is used by the binary alone. The default build finds dead code.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod api;
#[cfg(feature = "cli")]
mod auth;
mod backend;
mod books;
mod caller;
#[cfg(feature = "formats")]
mod capture;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod clock;
mod config;
mod context;
#[cfg(feature = "cli")]
mod conversations;
mod copiers;
mod counts;
mod cpu;
mod deleted;
#[cfg(feature = "cli")]
mod doors;
mod effects;
#[cfg(feature = "search")]
mod embeddings;
mod error;
#[cfg(feature = "formats")]
#[doc(hidden)]
pub mod formats;
mod handle;
mod hash;
mod hex_id;
mod hints;
mod index;
mod jobs;
mod json;
mod kinds;
mod ledger;
mod limits;
pub mod mcp;
pub mod memory;
mod models;
mod objects;
mod operation;
mod origin;
mod policy;
mod progress;
pub mod projects;
#[cfg(feature = "cli")]
mod rates;
mod recovery;
#[cfg(feature = "cli")]
mod repo;
mod restoring;
mod retention;
#[cfg(feature = "search")]
pub mod search;
pub mod sessions;
mod store;
mod sweep;
#[cfg(feature = "cli")]
mod telemetry;
pub mod threads;
mod time;
mod tokens;
pub mod transfer;
pub mod users;
mod witness;
mod worker;
pub mod workspace;

pub use crate::caller::{Caller, TenantId};
pub use crate::clock::Clock;
pub use crate::config::Config;
pub use crate::deleted::Deleted;
pub use crate::error::{Error, ErrorCode, Result};
pub use crate::handle::Threadkeep;
pub use crate::index::Page;
pub use crate::json::RawJson;
pub use crate::origin::Origin;
pub use crate::policy::Durability;
