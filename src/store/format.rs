//! The version of the stored format.
//!
//! The first partition's marker is written when a store is first used. A release that changes the
//! format writes the marker of every partition, which stops older processes' scripts there.

use super::{Fault, Keyspace};

/// `lua/prelude.lua` holds the same number.
const VERSION: u32 = 1;

pub(super) fn marker(keyspace: &Keyspace) -> String {
    format!("\0{VERSION} {}", keyspace.partitions().len())
}

pub(super) fn mismatch() -> Fault {
    Fault::Misconfigured(format!(
        "the store is not in format {VERSION}, which this release uses; \
         upgrade Threadkeep, or choose another --key-prefix"
    ))
}
