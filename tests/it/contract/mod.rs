//! What a store must do. Each scenario runs on Redis and on the embedded store.

mod appending;
mod branching;
mod expiry;
mod isolation;
mod lifecycle;
mod listing;
mod model;
mod racing;
mod retrying;
