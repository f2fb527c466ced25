//! Sessions: a piece of work that any replica can pick up.
//!
//! A session has a live part (its state and its [workspace](crate::records::workspace)), which ends when it
//! is closed, unused for its time to live, or evicted. Its record (how it began and ended, its
//! summary and its log) outlives that.

mod arrival;
mod close;
mod copy;
mod counters;
mod departure;
mod erase;
mod events;
mod fill;
mod get;
mod id;
mod lines;
mod list;
mod place;
mod project;
mod recall;
mod record;
mod start;
mod state;
mod state_keys;
mod strays;
mod summary;
mod tend;

pub(crate) use self::arrival::Arrival;
pub(crate) use self::close::close_session;
pub use self::close::{CloseSession, Outcome};
pub(crate) use self::copy::COPIER;
pub(crate) use self::departure::Departure;
pub(crate) use self::erase::erase_session;
pub use self::events::{Event, EventKind, ListEvents, LogDelegation, LogToolCall, Logged};
pub(crate) use self::events::{list_events, log_delegation, log_tool_call};
pub(crate) use self::fill::fill_session;
pub use self::get::GetSession;
pub(crate) use self::get::{get_session, peek_session, session_origin};
pub use self::id::SessionId;
pub(crate) use self::lines::{EventLine, SessionLine, StateLine};
pub use self::list::ListSessions;
pub(crate) use self::list::list_sessions;
pub(crate) use self::place::{Place, accepted};
pub(crate) use self::project::{NoProject, any_project, one_project};
pub(crate) use self::recall::{keep_summary_embedding, latest_summary, summary_embedding};
pub use self::record::{Repository, Session, Status};
pub(crate) use self::start::start_session;
pub use self::start::{StartSession, StartedSession};
pub use self::state::{DeleteState, GetState, SetState, StateValue};
pub(crate) use self::state::{delete_state, get_state, set_state};
pub(crate) use self::state_keys::list_state;
pub use self::state_keys::{ListState, StateKey};
pub use self::summary::{SummarizeSession, Summary};
pub(crate) use self::summary::{prune_summary, summarize_session};
pub(crate) use self::tend::{SESSION_JOB, tend_session};
