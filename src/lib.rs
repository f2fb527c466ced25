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
//! Each folder of `src/` is a layer, which imports only from those below it. No modules import each other in a
//! circle.
//!
//! | Folder | Holds | Modules |
//! |---|---|---|
//! | `app` | The binary: commands, hooks, the server and the analysis of repositories | `capture`, `cli`, `repo`, `server` |
//! | `mcp` | The library for other people's rmcp servers | `answering`, `changes`, `context`, `conversation`, `failure`, `find`, `function`, `progress`, `replicated`, `route`, `task_tool`, `tasks`, `tool`, `transport_sessions`, `workers` |
//! | `api` | `Threadkeep`, `Config`, and the public methods, one line each | `config`, `handle`, `memory`, `runs`, `search`, `services`, `sessions`, `tasks`, `threads`, `workspace` |
//! | `services` | Work across the kinds of record | `context`, `embeddings`, `erasure`, `projects`, `quotes`, `recovery`, `search`, `sweep`, `transfer`, `worker` |
//! | `records` | Each kind's types, its rules and the Lua that applies them | `copiers`, `docs`, `memory`, `model_records`, `notifications`, `sessions`, `tasks`, `threads`, `workspace` |
//! | `storage` | Scripts, indexes, jobs and objects, and the `Backend` that owns them | `backend`, `cache`, `counts`, `hints`, `index`, `jobs`, `kinds`, `leases`, `ledger`, `objects`, `operation`, `restoring`, `store`, `watch`, `witness` |
//! | `base` | What every layer uses | `buffers`, `caller`, `clock`, `cpu`, `deleted`, `effects`, `error`, `hash`, `hex_id`, `host`, `json`, `limits`, `origin`, `policy`, `progress`, `retention`, `retry`, `shares`, `text`, `time`, `together`, `tokens` |
//!
//! Every call on a tenant's records takes a [`Caller`].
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
#[cfg(feature = "formats")]
mod app;
mod base;
pub mod mcp;
mod records;
mod services;
mod storage;

pub use crate::api::config::Config;
pub use crate::api::handle::Threadkeep;
#[cfg(feature = "formats")]
#[doc(hidden)]
pub use crate::app::capture::formats;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use crate::app::cli;
pub use crate::base::caller::{Caller, TenantId};
pub use crate::base::clock::Clock;
pub use crate::base::deleted::Deleted;
pub use crate::base::error::{Error, ErrorCode, Result};
pub use crate::base::json::RawJson;
pub use crate::base::origin::Origin;
pub use crate::base::policy::Durability;
pub use crate::records::{memory, notifications, sessions, tasks, threads, workspace};
#[cfg(feature = "search")]
pub use crate::services::search;
pub use crate::services::{erasure as users, projects, transfer};
pub use crate::storage::index::Page;
