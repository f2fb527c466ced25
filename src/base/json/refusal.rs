//! Why a value could not be decoded.

use std::cell::Cell;

thread_local! {
    /// serde's errors carry only text, so what one of our own types wants travels beside them.
    static PROBLEM: Cell<Option<String>> = const { Cell::new(None) };
}

/// For one of our own types. `problem` continues a sentence about the value, and says how to mend it.
pub(crate) fn refuse<E: serde::de::Error>(problem: impl std::fmt::Display) -> E {
    PROBLEM.set(Some(problem.to_string()));
    E::custom(problem)
}

/// Runs `decode`, and adds to its error the problem that one of our own types has found.
pub(crate) fn explained<T, E>(
    decode: impl FnOnce() -> Result<T, E>,
) -> Result<T, (E, Option<String>)> {
    PROBLEM.take();
    decode().map_err(|error| (error, PROBLEM.take()))
}

/// What serde says of one line of a file, without a place that it counts from that line.
pub(crate) fn complaint(error: &serde_json::Error) -> String {
    let place = format!(" at line {} column {}", error.line(), error.column());
    crate::base::error::excerpt(error.to_string().trim_end_matches(&place))
}
