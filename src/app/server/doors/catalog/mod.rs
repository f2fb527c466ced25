//! Every endpoint, once.

mod admin;
mod capture;
mod conversations;
mod docs;
mod identity;
mod memory;
mod runs;
mod sessions;
mod tasks;
mod threads;
mod workspace;

use std::sync::LazyLock;

pub(super) use self::admin::LINES;
pub(super) use self::threads::get_thread;
use super::endpoint::Endpoint;

pub(super) static ENDPOINTS: LazyLock<Vec<Endpoint>> = LazyLock::new(|| {
    [
        threads::endpoints(),
        runs::endpoints(),
        tasks::endpoints(),
        sessions::endpoints(),
        workspace::endpoints(),
        memory::endpoints(),
        docs::endpoints(),
        conversations::endpoints(),
        capture::endpoints(),
        identity::endpoints(),
        admin::endpoints(),
    ]
    .into_iter()
    .flatten()
    .collect()
});
