//! Tasks: tool calls that outlive their requests.
//!
//! A task is a record and a signal. Its work runs in the process that made it, which holds it by a token
//! and a lease. Any replica can read it, give it input or ask it to stop.

mod client;
mod create;
mod input;
mod list;
mod place;
mod record;
mod removal;
mod results;
mod worker;

pub use self::client::{CancelTask, GetTask, SendInput};
pub(crate) use self::client::{cancel_task, get_task, send_input};
pub(crate) use self::create::create_task;
pub use self::create::{CreateTask, CreatedTask};
pub use self::list::ListTasks;
pub(crate) use self::list::list_tasks;
pub use self::record::{Task, TaskId, TaskStatus};
pub(crate) use self::removal::{TASK_JOB, erase_tasks, tend_task};
pub(crate) use self::results::{RESULT_JOB, remove_result, sweep_results};
pub use self::worker::{FinishTask, ReportProgress};
pub(crate) use self::worker::{finish_task, report_progress};
