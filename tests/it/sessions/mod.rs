//! Sessions, their state, summaries and logs. Each scenario runs on both stores.

mod cap;
mod lifecycle;
mod records;
mod state;
