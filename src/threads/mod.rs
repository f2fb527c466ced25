//! Threads: conversations that any replica can continue.
//!
//! Each operation has a file here, with its request, its reply and the method on
//! [`Threadkeep`](crate::Threadkeep), and a script in `lua/`.

mod append;
mod archive;
mod assembly;
mod batch;
mod compact;
mod context;
mod create;
mod creation;
mod delete;
mod embeddings;
mod erase;
mod excerpt;
mod extend;
mod fork;
mod get;
mod gist;
mod history;
mod id;
mod line;
mod list;
mod peek;
mod place;
mod prose;
mod prune;
mod record;
mod remove;
mod retention;
mod review;
mod state;
mod transfer;
mod turn;
mod update;
mod walk;

pub use self::append::{AddTurn, AddedTurns};
pub(crate) use self::archive::ARCHIVE_JOBS;
pub use self::compact::CompactThread;
pub use self::context::ThreadContext;
pub use self::create::{CreateThread, CreatedThread};
pub use self::delete::DeleteThread;
pub(crate) use self::embeddings::BLOCK_TURNS;
pub(crate) use self::extend::Extension;
pub use self::fork::ForkThread;
pub use self::get::{GetThread, ThreadPage};
pub(crate) use self::gist::Gist;
pub use self::history::{BuildHistory, History, HistoryFormat, HistoryOptions, Repair, RepairKind};
pub use self::id::ThreadId;
pub(crate) use self::line::TurnLine;
pub(crate) use self::list::unowned;
pub use self::list::{ListThreads, ListedThread};
pub(crate) use self::prose::{Outline, Prose};
pub(crate) use self::prune::PRUNE_JOB;
pub use self::retention::Retention;
pub(crate) use self::review::REVIEW_JOB;
pub(crate) use self::transfer::{Arrival, Departure, ThreadLine};
pub use self::turn::{ConversationTurn, Dialect};
pub use self::update::UpdateThread;
pub(crate) use self::walk::{Kept, Order, Walk};
pub use crate::recovery::Restored;
