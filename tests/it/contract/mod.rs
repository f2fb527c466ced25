//! What a store must do. Each scenario runs on the embedded store, and on Redis in each topology.

mod appending;
mod branching;
mod expiry;
mod isolation;
mod lifecycle;
mod listing;
mod model;
mod racing;
mod retrying;
