//! Threads: conversations that any replica can continue.
//!
//! Each operation has a file here, with its request, its reply and the method on
//! [`Threadkeep`](crate::Threadkeep), and a script in `lua/`.

mod append;
mod batch;
mod compact;
mod context;
mod create;
mod delete;
mod excerpt;
mod fork;
mod get;
mod history;
mod id;
mod list;
mod place;
mod prune;
mod record;
mod state;
mod turn;
mod update;

pub use self::append::{AddTurn, AddedTurns};
pub use self::compact::CompactThread;
pub use self::context::ThreadContext;
pub use self::create::{CreateThread, CreatedThread};
pub use self::delete::DeleteThread;
pub use self::fork::ForkThread;
pub use self::get::{GetThread, ThreadPage};
pub use self::history::{BuildHistory, History, HistoryFormat, HistoryOptions, Repair, RepairKind};
pub use self::id::ThreadId;
pub use self::list::{ListThreads, ListedThread};
pub(crate) use self::prune::PRUNE_JOB;
pub use self::turn::{ConversationTurn, Dialect};
pub use self::update::UpdateThread;
