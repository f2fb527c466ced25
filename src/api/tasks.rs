//! The public methods for tasks and notifications.

use crate::records::notifications::{self, Listen, Notifications, Publish, Published};
use crate::records::tasks::{
    self, CancelTask, CreateTask, CreatedTask, FinishTask, GetTask, ListTasks, ReportProgress,
    SendInput, Task,
};
use crate::{Caller, Page, Result, Threadkeep};

impl Threadkeep {
    /// Makes a task, or finds the one that has its idempotency key. Do the work only if `created` says so.
    pub async fn create_task(&self, caller: &Caller, request: CreateTask) -> Result<CreatedTask> {
        tasks::create_task(self.backend(), caller, request).await
    }

    /// Reads a task, at once or when it has changed.
    pub async fn get_task(&self, caller: &Caller, request: GetTask) -> Result<Task> {
        tasks::get_task(self.backend(), caller, request).await
    }

    /// Lists tasks, the newest first and without their results.
    pub async fn list_tasks(&self, caller: &Caller, request: ListTasks) -> Result<Page<Task>> {
        tasks::list_tasks(self.backend(), caller, request).await
    }

    /// Renews a task's lease. The reply says whether to stop, and has the input so far.
    pub async fn report_progress(&self, caller: &Caller, request: ReportProgress) -> Result<Task> {
        tasks::report_progress(self.backend(), caller, request).await
    }

    /// Answers what a task's worker has asked. A task that has ended is returned as it is.
    pub async fn send_input(&self, caller: &Caller, request: SendInput) -> Result<Task> {
        tasks::send_input(self.backend(), caller, request).await
    }

    /// Asks a task's worker to stop. A task that has ended is returned as it is.
    pub async fn cancel_task(&self, caller: &Caller, request: CancelTask) -> Result<Task> {
        tasks::cancel_task(self.backend(), caller, request).await
    }

    /// Ends a task. A repeat with the same outcome succeeds again.
    pub async fn finish_task(&self, caller: &Caller, request: FinishTask) -> Result<Task> {
        tasks::finish_task(self.backend(), caller, request).await
    }

    /// Sends an event to those who listen now, on any replica.
    pub async fn publish(&self, caller: &Caller, request: Publish) -> Result<Published> {
        notifications::publish(self.backend(), caller, request).await
    }

    /// Gives every event of a topic that is published after this has returned.
    pub async fn listen(&self, caller: &Caller, request: Listen) -> Result<Notifications> {
        notifications::listen(self.backend(), caller, request).await
    }
}
