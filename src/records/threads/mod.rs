//! Threads: conversations that any replica can continue.
//!
//! Each operation has a file here, with its request, its reply and the function behind its
//! method on [`Threadkeep`](crate::Threadkeep), and a script in `lua/`.

mod append;
mod archive;
mod assembly;
mod batch;
mod compact;
mod context;
mod copies;
mod create;
mod creation;
mod delete;
mod edit;
mod embeddings;
mod erase;
mod excerpt;
mod extend;
mod follow;
mod fork;
mod get;
mod gist;
mod history;
mod id;
mod item_ids;
mod line;
mod list;
mod page;
mod peek;
mod place;
mod prose;
mod prune;
mod record;
mod remove;
mod repin;
mod retention;
mod review;
mod runs;
mod state;
mod transfer;
mod turn;
mod update;
mod walk;

pub use self::append::{AddTurn, AddedTurns};
pub(crate) use self::append::{add_turn, add_turn_within};
pub(crate) use self::archive::{
    ARCHIVE_JOBS, erase_unknown_threads, restore_threads, run_archive_job, sweep_threads,
};
pub use self::compact::CompactThread;
pub(crate) use self::compact::compact_thread;
pub use self::context::ThreadContext;
pub(crate) use self::create::create_thread;
pub use self::create::{CreateThread, CreatedThread};
pub use self::delete::DeleteThread;
pub(crate) use self::delete::delete_thread;
pub use self::edit::{DeleteTurn, DeletedTurn, RewindThread, UpdateTurn};
pub(crate) use self::edit::{delete_turn, rewind_thread, update_turn};
pub(crate) use self::embeddings::{keep_turn_embeddings, turn_embeddings};
pub(crate) use self::erase::erase_thread;
pub(crate) use self::extend::{Extension, capturing, extend_thread, keyed_thread, thread_if_there};
pub(crate) use self::follow::follow_thread;
pub use self::follow::{EventData, FollowThread, ThreadEvent, ThreadEvents};
pub use self::fork::ForkThread;
pub(crate) use self::fork::fork_thread;
pub(crate) use self::gist::Gist;
pub use self::history::{
    BuildHistory, Dialect, History, HistoryFormat, HistoryOptions, Omitted, Repair, RepairKind,
};
pub(crate) use self::history::{
    build_conversation_history, get_transcript, history_within, id_prefix, is_linked_by_id,
};
pub use self::id::ThreadId;
pub(crate) use self::line::TurnLine;
pub use self::list::{ListThreads, ListedThread};
pub(crate) use self::list::{class, list_threads};
pub(crate) use self::page::get_thread;
pub use self::page::{GetThread, ThreadPage};
pub(crate) use self::peek::peek_thread;
pub(crate) use self::prose::{Outline, Prose, has_turn, outline, prose};
pub(crate) use self::prune::{PRUNE_JOB, prune_thread};
pub(crate) use self::remove::Removal;
pub(crate) use self::retention::{retention_millis, what_is_kept};
pub(crate) use self::review::{REVIEW_JOB, queue_ceiling, review_threads};
pub use self::runs::{
    AddChunks, AddedChunks, FinishRun, OnBusy, OneRun, Run, RunId, RunStatus, StartRun, StartedRun,
};
pub(crate) use self::runs::{
    RUN_JOB, add_chunks, cancel_run, finish_run, get_run, start_run, tend_runs,
};
pub(crate) use self::transfer::{Arrival, Departure, ThreadLine};
pub use self::turn::ConversationTurn;
pub use self::update::UpdateThread;
pub(crate) use self::update::update_thread;
pub use self::walk::Order;
pub(crate) use self::walk::{Kept, Walk, walk};
pub use crate::base::retention::Retention;
pub use crate::storage::restoring::Restored;
pub(crate) use crate::storage::store::shared::BLOCK_TURNS;
