//! Sessions: a piece of work that any replica can pick up.
//!
//! A session has a live part (its state and its [workspace](crate::workspace)), which ends when it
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
mod recall;
mod record;
mod start;
mod state;
mod summary;
mod tend;

pub(crate) use self::arrival::Arrival;
pub use self::close::{CloseSession, Outcome};
pub(crate) use self::copy::COPIER;
pub(crate) use self::departure::Departure;
pub use self::events::{Event, EventKind, ListEvents, LogDelegation, LogToolCall, Logged};
pub use self::get::GetSession;
pub use self::id::SessionId;
pub(crate) use self::lines::{EventLine, SessionLine, StateLine};
pub use self::list::ListSessions;
pub(crate) use self::place::{Place, accepted};
pub use self::record::{Repository, Session, Status};
pub use self::start::{StartSession, StartedSession};
pub use self::state::{DeleteState, GetState, SetState, StateValue};
pub use self::summary::{SummarizeSession, Summary};
pub(crate) use self::tend::SESSION_JOB;
