//! The server: its doors, who may come in and how often, and what it reports.

pub(crate) mod auth;
pub(crate) mod conversations;
pub(crate) mod doors;
pub(crate) mod rates;
pub(crate) mod telemetry;
