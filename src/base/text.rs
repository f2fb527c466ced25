//! From bytes to text. A byte-order mark is followed and left out, and without one the bytes are UTF-8.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};

/// With U+FFFD for what cannot be read.
pub(crate) fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

/// `None` if anything cannot be read.
pub(crate) fn exact(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (text, _, has_errors) = UTF_8.decode(bytes);
    (!has_errors).then_some(text)
}

/// The length of the mark at the start of some UTF-8, for text that must keep it or stay in its buffer.
pub(crate) fn mark_length(bytes: &[u8]) -> usize {
    Encoding::for_bom(bytes)
        .filter(|(encoding, _)| *encoding == UTF_8)
        .map_or(0, |(_, length)| length)
}

pub(crate) fn unmarked(text: &str) -> &str {
    &text[mark_length(text.as_bytes())..]
}
