//! The version of the stored format.
//!
//! The first partition's marker is written when a store is first used. A release that changes the
//! format writes the marker of every partition, which stops older processes' scripts there.

use std::sync::LazyLock;

use super::{Answer, Call, Effect, Fault, Keyspace, Script};

/// `prelude.lua` holds the same number.
const VERSION: u32 = 1;

static RECORD: LazyLock<Script> =
    LazyLock::new(|| Script::new("format", Effect::Maintains, &[include_str!("format.lua")]));

static READ: LazyLock<Script> =
    LazyLock::new(|| Script::new("format", Effect::Reads, &[include_str!("format.lua")]));

fn marker(keyspace: &Keyspace) -> String {
    format!("\0{VERSION} {}", keyspace.partitions().len())
}

pub(super) fn record(keyspace: &Keyspace) -> Call {
    RECORD.on(&keyspace.partitions()[0]).arg(marker(keyspace))
}

/// For a store that takes no writes.
pub(super) fn read(keyspace: &Keyspace) -> Call {
    READ.on(&keyspace.partitions()[0])
}

pub(super) fn verify(keyspace: &Keyspace, mut answer: Answer) -> Result<(), Fault> {
    match answer.values.optional() {
        Ok(found) if found.as_ref().is_none_or(|found| *found == marker(keyspace)) => Ok(()),
        _ => Err(mismatch()),
    }
}

pub(super) fn mismatch() -> Fault {
    Fault::Misconfigured(format!(
        "the store is not in format {VERSION}, which this release uses; \
         upgrade Threadkeep, or choose another --key-prefix"
    ))
}
