//! The version of a stored JSON object, which is read before anything else of it.

use super::Object;
use crate::{Error, Result};

/// Fails if `field` is a number above `known`. Any other flaw is left to whoever reads the rest.
pub(crate) fn check_version(json: &[u8], field: &str, known: u32, what: &str) -> Result<()> {
    let version = || Object::parse(str::from_utf8(json).ok()?).ok()?.get(field)?.get().parse().ok();
    match version().is_some_and(|version: u32| version > known) {
        true => Err(Error::of_later_release(what)),
        false => Ok(()),
    }
}
