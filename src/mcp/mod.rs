//! Sessions for the tools of your own [`rmcp`] server, which any replica can continue.
//!
//! The server says where sessions are kept and who is calling, as a [`SessionHost`]. A tool then
//! takes a [`SessionContext`], as a `#[tool]` function in [`tools!`] or as a [`SessionTool`].
//!
//! ```
//! use rmcp::service::RequestContext;
//! use rmcp::{RoleServer, ServerHandler, tool, tool_handler};
//! use threadkeep::mcp::{SessionContext, SessionHost, tools};
//! use threadkeep::{Caller, Result, Threadkeep};
//!
//! struct Server(Threadkeep);
//!
//! impl Server {
//!     /// Count one more visit.
//!     #[tool]
//!     async fn visit(&self, session: SessionContext) -> Result<String> {
//!         let visits = session.update_state("visits", |n: Option<u64>| n.unwrap_or(0) + 1).await?;
//!         Ok(visits.to_string())
//!     }
//! }
//!
//! impl SessionHost for Server {
//!     fn threadkeep(&self) -> &Threadkeep {
//!         &self.0
//!     }
//!
//!     fn caller(&self, _: &RequestContext<RoleServer>) -> Result<Caller> {
//!         Ok(Caller::local())
//!     }
//! }
//!
//! #[tool_handler(router = tools![visit])]
//! impl ServerHandler for Server {}
//! ```
//!
//! [`Replicated`] adds tasks and subscriptions.
//!
//! # Which session a call gets
//!
//! 1. The one that its `session_id` argument names. If that has ended, the call fails.
//! 2. Else that of its transport session, which revisions before 2026-07-28 have over HTTP.
//! 3. Else, on any transport but HTTP, that of its [connection](SessionHost::connection).
//! 4. Else a new one, whose id is added to the result. An `Option<SessionContext>` is `None` here.

mod answering;
mod changes;
mod context;
mod conversation;
mod failure;
mod find;
mod function;
mod progress;
mod replicated;
mod route;
mod task_tool;
pub(crate) mod tasks;
mod tool;
mod transport_sessions;
mod workers;

pub use self::answering::Answering;
pub use self::changes::Change;
pub use self::context::SessionContext;
pub use self::conversation::{ContinuationOffer, Conversation};
pub use self::failure::ToolError;
pub use self::find::SessionHost;
pub(crate) use self::find::{HANDLE, of_process};
pub(crate) use self::progress::Progress;
pub use self::replicated::Replicated;
pub use self::task_tool::TaskOptions;
pub use self::tasks::TaskContext;
pub use self::tool::SessionTool;
pub use self::transport_sessions::TransportSessions;
pub use self::workers::SessionWorkers;
#[doc(inline)]
pub use crate::__tools as tools;

/// For the expansion of [`tools!`]. It is no part of the API.
#[doc(hidden)]
pub mod __private {
    pub use pastey::paste;
    pub use rmcp::handler::server::tool::ToolRouter;

    pub use super::function::route;
}
