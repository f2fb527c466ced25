//! Notifications: events that reach whoever listens to their topic at that moment, on any replica.

mod listen;
mod publish;
mod topic;

pub(crate) use self::listen::listen;
pub use self::listen::{Listen, Notifications};
pub(crate) use self::publish::publish;
pub use self::publish::{Publish, Published};
pub(crate) use self::topic::erase_notifications;
