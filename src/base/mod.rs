//! What every layer uses. It imports no other.

pub(crate) mod buffers;
pub(crate) mod caller;
pub(crate) mod clock;
pub(crate) mod cpu;
pub(crate) mod deleted;
pub(crate) mod effects;
pub(crate) mod error;
pub(crate) mod hash;
pub(crate) mod hex_id;
pub(crate) mod host;
pub(crate) mod json;
pub(crate) mod limits;
pub(crate) mod origin;
pub(crate) mod policy;
pub(crate) mod progress;
pub(crate) mod retention;
pub(crate) mod retry;
pub(crate) mod shares;
pub(crate) mod text;
pub(crate) mod time;
pub(crate) mod together;
pub(crate) mod tokens;
